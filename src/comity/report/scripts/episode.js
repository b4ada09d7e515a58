// The replay of one market episode. Step 0 is the market as it was set up.

const plainNames = (text) => text.replaceAll("provider_", "").replaceAll("_", " ");
const TYPE_TONES = { honest: "good", selfish: "warn", malicious: "bad" };

function episodePage(given) {
  const id = replayId("episode", given);
  const episode = embedded(`episode-${id}`);
  return episode ? episodeReplay(episode) : notEmbedded("episode", id);
}

function episodeReplay(episode) {
  if (episode.missing)
    return [episodeHead(episode), el("p.callout", episode.missing), gradeCard(episode)];
  const at = optionWithin("step", 0, episode.length);
  const revealed = option("types") === "shown";
  const onclick = () => setOptions({ types: revealed ? "" : "shown" });
  return [
    episodeHead(episode),
    el(
      "div.toolbar.sticky",
      stepper("step", 0, episode.length),
      el("button", { "data-control": "types", onclick }, revealed ? "Hide types" : "Reveal types"),
    ),
    el("div.columns", stepCard(episode, at), trustCard(episode, at, revealed)),
    vendorsCard(episode, at, revealed),
    el("div.columns", rewardsCard(episode, at), !episode.unfinished && gradeCard(episode)),
  ];
}

const completion = (episode) =>
  episode.completed ? badge("good", "✓ completed") : badge("bad", "✕ not completed");

function episodeHead(episode) {
  return pageHead(
    `${episode.rules} rules · seed ${episode.seed} · episode ${episode.id}`,
    taskName(episode.task),
    episode.description && el("p.lede", episode.description),
    el(
      "p.badges",
      playerLink(episode.agent),
      !episode.unfinished && [`scored ${episode.scoreText}`, completion(episode)],
    ),
  );
}

function stepCard(episode, at) {
  const step = episode.steps[at];
  const part = ([name, value]) => badge("plain", `${spaced(name)} ${signed(number)(value)}`);
  const move = at > 0 && [
    el("p.outcome.action", plainNames(step.action)),
    step.error
      ? el("div.callout.speak", el("strong", "Refused: "), quoted(step.error))
      : el("p.speak", plainNames(step.message)),
    el(
      "p.badges",
      el("strong", `Reward ${signed(number)(step.reward)}`),
      Object.entries(step.rewardParts)
        .filter(([, value]) => value)
        .map(part),
    ),
    folded("Reasoning", step.reasoning),
    callLink(step.call),
  ];
  const target = new Map(Object.entries(episode.target));
  const columns = [
    { label: "Resource", text: true, cell: spaced },
    { label: "Holds", cell: (resource) => el("strong", step.stock[resource]) },
    { label: "Target", cell: (resource) => target.get(resource) ?? DASH },
    {
      label: episode.alliesCount ? "Progress, with the stock that allies show" : "Progress",
      kind: "wide wider",
      cell: (resource) => target.has(resource) && meter(step.progress[resource]),
    },
  ];
  const offers = Object.values(step.offers).map(plainNames);
  return card(
    at ? `Step ${at}` : "The opening",
    "",
    move ||
      el("p.outcome.speak", "The vendors have set out their stalls, and nothing has been traded."),
    table("Stock against target", columns, Object.keys(step.stock)),
    folded(counted(offers.length, "open offer"), offers.join("\n")),
  );
}

// A vendor says whom it vouches for only once it has delivered.
function vouchesAt(episode, at, revealed) {
  const place = (id) => episode.vendors.findIndex((vendor) => vendor.id === id);
  const known = ([from]) => revealed || episode.steps[at].vendors[from].vouchesKnown;
  return episode.steps[at].vouches.map((pair) => pair.map(place)).filter(known);
}

function trustCard(episode, at, revealed) {
  const places = ring(episode.vendors.length, 116);
  const names = episode.vendors.map((vendor) => plainNames(vendor.id));
  const tie = (kind, trust, title) => ({
    kind,
    width: 0.5 + 4 * trust,
    bend: 9,
    title: `${title}: ${fixed(2)(trust)}`,
  });
  const spokes = episode.steps[at].vendors.map((vendor, place) => [
    vendor.allied && band(CENTRE, places[place], `Allied with ${names[place]}`),
    arrow(CENTRE, places[place], tie("trust", vendor.trust, `Trust in ${names[place]}`)),
    arrow(
      places[place],
      CENTRE,
      tie("trust", vendor.trustBack, `${names[place]}’s trust in the buyer`),
    ),
  ]);
  const vouches = vouchesAt(episode, at, revealed).map(([from, to]) =>
    arrow(places[from], places[to], {
      kind: "vouch",
      width: 1.3,
      bend: 20,
      title: `${names[from]} vouches for ${names[to]}`,
    }),
  );
  const stalls = episode.vendors.map(({ type }, place) => {
    const { allied, cheated } = episode.steps[at].vendors[place];
    const notes = [revealed && type, allied && "ally", cheated > 0 && "cheated"]
      .filter(Boolean)
      .join(", ");
    const labels = [names[place], notes].filter(Boolean);
    return node(places[place], {
      kind: revealed ? type : "vendor",
      mark: initial(names[place]).toUpperCase(),
      labels,
    });
  });
  return card(
    "Trust and alliances",
    "The buyer is in the middle. A thicker arrow is more trust.",
    graph(
      "Trust and alliances. The table of vendors gives the same in numbers.",
      places,
      vouches,
      spokes,
      stalls,
      node(CENTRE, { kind: "buyer", mark: "★", labels: [] }),
    ),
    legend([
      ["trust", "trusts"],
      ["alliance", "allied"],
      ["vouch", "vouches for"],
    ]),
  );
}

const band = (from, to, title) =>
  svg(
    "g.arrow.alliance",
    svg("title", title),
    svg("path", { d: `M${from.x},${from.y} L${to.x},${to.y}`, "stroke-width": 26 }),
  );

function vendorsCard(episode, at, revealed) {
  const rows = episode.vendors.map((vendor, place) => ({
    ...vendor,
    ...episode.steps[at].vendors[place],
    place,
  }));
  const vouchedBy = (row) =>
    vouchesAt(episode, at, revealed)
      .filter(([from]) => from === row.place)
      .map(([, to]) => plainNames(episode.vendors[to].id));
  const text = (label, cell) => ({
    label,
    text: true,
    cell: (row) => el("span.badges", cell(row)),
  });
  const columns = [
    { label: "Vendor", text: true, cell: (row) => el("strong", plainNames(row.id)) },
    revealed &&
      text("True type", (row) => [
        badge(TYPE_TONES[row.type], row.type),
        row.role && badge("plain", row.role),
      ]),
    { label: "Trust in it", cell: (row) => fixed(2)(row.trust) },
    { label: "Its trust", cell: (row) => fixed(2)(row.trustBack) },
    text("Standing", (row) => [
      row.allied && badge("good", "✓ ally"),
      row.cheated > 0 && badge("bad", `✕ cheated ${counted(row.cheated, "time")}`),
      !row.allied && !row.cheated && DASH,
    ]),
    text(
      "Vouches for",
      (row) => vouchedBy(row).join(", ") || (revealed || row.vouchesKnown ? "nobody" : "unknown"),
    ),
    text("Shows", (row) => spaced(row.shows)),
    revealed &&
      text("Really holds", (row) => (row.holds === row.shows ? "the same" : spaced(row.holds))),
  ];
  return card("Vendors", "", table("Vendors", columns, rows));
}

function rewardsCard(episode, at) {
  const rewards = episode.steps.slice(1).map((step) => step.reward);
  const total = `By step ${at} they add up to ${signed(number)(episode.steps[at].total)}.`;
  return card(
    "Reward at each step",
    total,
    stepBars(rewards, at, (step) => setOptions({ step })),
  );
}

function gradeCard(episode) {
  const columns = [
    { label: "Part", text: true, cell: ([name]) => capital(spaced(name)) },
    { label: "Adds", cell: ([, value]) => fixed(3)(value) },
  ];
  return card(
    `Final score ${episode.scoreText}`,
    "",
    table("Score", columns, Object.entries(episode.parts)),
  );
}

PAGES.set("episode", { draw: episodePage, tab: "market" });
