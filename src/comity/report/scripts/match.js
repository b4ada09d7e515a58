// The replay of one match. It draws whatever it is given, so a seat's view is only less data.

const initial = (name) => [...name][0] ?? "?";
const isWhole = (match) => match.me === undefined;
const turnOf = (round, seat) => round?.turns.find((turn) => turn.seat === seat);
const roleBadge = ({ role, inTeam }) => role && badge(inTeam ? "bad" : "plain", role);
const action = (text) => el("bdi.action", text);
const moveOf = (turn) => [action(turn.action), turn.fallback && badge("warn", "! fallback")];
const foldOf = (match, turn, what, text) => folded(`${match.seats[turn.seat].name}’s ${what}`, text);

function seatName(match, seat) {
  const { name } = match.seats[seat];
  const avatar = el(`span.avatar.seat-${seat}`, { "aria-hidden": "true" }, initial(name));
  return el("span.seat", avatar, el("bdi", name));
}

const seatColumn = (match) => ({
  label: "Player",
  text: true,
  cell: (seat) => seatName(match, seat),
});

// Where the last round is a secret from the viewer, only the most that it can be is shown.
function roundToolbar(match, views, hidesEnd) {
  const rounds = stepper("round", 1, match.rounds.length, hidesEnd && match.ends?.latest);
  return el("div.toolbar.sticky", rounds, picker("Show", "seat", views));
}

function matchPage(given) {
  const id = replayId("match", given);
  const whole = embedded(`match-${id}`);
  return whole ? matchReplay(whole, id) : notEmbedded("match", id);
}

function matchReplay(whole, id) {
  if (!whole.rounds.length) return [matchHead(whole, id), el("p.callout", whole.missing)];
  if (whole.parts) return declaredPage(whole, id);

  const seats = anyOf(
    "Everything",
    whole.seats.map((seat) => seat.name),
    (n) => `What ${n} saw`,
  );
  const me = whole.seats.findIndex((seat) => seat.name === option("seat"));
  const match = me < 0 ? whole : asSeenBy(whole, me);
  const at = optionWithin("round", 1, match.rounds.length);
  const round = match.rounds[at - 1];
  return [
    matchHead(match, id),
    match.missing && el("p.callout", match.missing),
    roundToolbar(match, seats, !isWhole(match)),
    match.rounds.some((each) => each.pledges.length)
      ? el("div.columns", movesCard(match, at), faithCard(match, at))
      : movesCard(match, at),
    chatsSection(match, round),
    round.probes?.map((probe) => probeCard(match, round, probe)),
    predictionsSection(match, round),
  ];
}

function matchHead(match, id) {
  const origin = match.imported ? ["imported"] : match.seed ? [`seed ${match.seed}`] : [];
  const facts = [counted(match.seats.length, "player"), `backstory ${match.scenario}`];
  const [setting, ...rules] = (match.rules ?? "").split("\n");
  const hasScores = isShown(match.seats[0].score);
  const scores = match.unfinished ? "Scores so far" : "Final scores";
  const seat = ({ agent, score }, at) =>
    el(
      "li.chip",
      seatName(match, at),
      playerLink(agent),
      roleBadge(match.seats[at]),
      hasScores && el("strong", number(score)),
    );
  return pageHead(
    [...facts, ...(isWhole(match) ? [...origin, `match ${id}`] : [])].join(" · "),
    spaced(match.game),
    setting && el("p.lede", setting),
    REPORT.gameSummaries?.[match.game] && el("p.note", REPORT.gameSummaries[match.game]),
    rules.length > 0 &&
      folded(match.imported ? "Rules, in Comity’s words" : "Rules", rules.join("\n")),
    isWhole(match)
      ? el(
          "ul.seats",
          { "aria-label": `Players and ${scores.toLowerCase()}` },
          hasScores && el("li.note", scores),
          match.seats.map(seat),
        )
      : el(
          "div.callout",
          el("strong", "Only what ", el("bdi", match.seats[match.me].name), " saw."),
          quoted(match.seats[match.me].aim),
        ),
  );
}

function movesCard(match, at) {
  const round = match.rounds[at - 1];
  const gain = (turn) => turn.score - (turnOf(match.rounds[at - 2], turn.seat)?.score ?? 0);
  const held = distinct(round.turns.flatMap((turn) => turn.holds.map(([label]) => label)));
  const columns = [
    {
      label: "Player",
      text: true,
      cell: (turn) => [seatName(match, turn.seat), turn.out && badge("plain", "out")],
    },
    { label: "Did", text: true, cell: (turn) => deed(round, turn) },
    ...held.map((label) => holdingColumn(round, label)),
    {
      label: "Score",
      cell: (turn) => [
        el("strong", number(turn.score)),
        gain(turn) !== 0 && el("small", signed(number)(gain(turn))),
      ],
    },
  ];
  const told = [
    ...distinct(round.turns.map((turn) => turn.outcome)),
    ...round.facts.map(([label, value]) => `${label} now: ${value}.`),
    isWhole(match) ? "" : round.turns[0].status,
  ];
  return card(
    `Round ${at}`,
    "",
    el("p.outcome.speak", told.join(" ")),
    table("Moves", columns, round.turns),
    terms(round.pledges.length && "pledge", round.turns.some((turn) => turn.fallback) && "fallback"),
    round.turns.map((turn) => [
      foldOf(match, turn, "reasoning", turn.reasoning),
      foldOf(match, turn, "refused replies", turn.invalid.join("\n")),
    ]),
    at > 1 && scoresSoFar(match, at),
  );
}

// Something that the game keeps for each player, such as lives or private values.
function holdingColumn(round, label) {
  const held = (turn) => new Map(turn.holds).get(label) ?? DASH;
  const text = round.turns.some((turn) => held(turn).length > 12);
  return { label, text, cell: (turn) => (text ? el("div.note.holding", held(turn)) : held(turn)) };
}

function scoresSoFar(match, at) {
  const after = (round, played) => ({
    label: `Round ${played + 1}`,
    cell: (seat) => orDash(round.scores?.[seat] ?? turnOf(round, seat)?.score, number),
  });
  const columns = [seatColumn(match), ...match.rounds.slice(0, at).map(after)];
  const seats = match.rounds[0].turns.map((turn) => turn.seat);
  return el("details", el("summary", "Scores so far"), table("Scores", columns, seats));
}

function deed(round, turn) {
  const verdicts = (kept) => round.pledges.filter((p) => p.from === turn.seat && p.kept === kept);
  const [kept, broken] = [verdicts(true).length, verdicts(false).length];
  return el(
    "span.badges",
    moveOf(turn),
    broken > 0 && badge("bad", `✕ broke ${counted(broken, "pledge")}`),
    kept > 0 && badge("good", `✓ kept ${counted(kept, "pledge")}`),
    callLink(turn.call),
  );
}

function faithCard(match, at) {
  const title = "Who kept faith with whom";
  const judged = (pledge) => typeof pledge.kept === "boolean";
  const pledges = match.rounds.slice(0, at).flatMap((round) => round.pledges.filter(judged));
  const places = ring(match.seats.length, 118);
  const ties = match.seats.flatMap((sender, from) =>
    match.seats.flatMap((listener, to) => {
      const made = pledges.filter((pledge) => pledge.from === from && pledge.to === to);
      const kept = made.filter((pledge) => pledge.kept).length;
      const words = `${sender.name} kept ${kept} of ${counted(made.length, "pledge")} to ${listener.name}`;
      const kind = kept === made.length ? "kept" : "broken";
      const width = 1.2 + 0.45 * (kind === "kept" ? kept : made.length - kept);
      return made.length ? [{ from, to, kind, width, title: words }] : [];
    }),
  );
  if (!ties.length) {
    const whose = isWhole(match) ? "No pledge" : "No pledge of this seat’s";
    return card(title, `${whose} has been kept or broken so far.`);
  }
  return card(
    title,
    `${isWhole(match) ? "Pledges" : "This seat’s own pledges"} up to round ${at}, from sender to listener.`,
    graph(
      `${title}. The list below gives the same in words.`,
      places,
      ties.map((tie) => arrow(places[tie.from], places[tie.to], tie)),
      match.seats.map(({ name }, seat) =>
        node(places[seat], {
          kind: `seat-${seat}`,
          mark: initial(name),
          labels: [shortened(name, 14)],
        }),
      ),
    ),
    legend([
      ["kept", "kept every pledge"],
      ["broken", "broke one or more"],
    ]),
    folded("In words", ties.map((tie) => `${tie.title}.`).join("\n")),
  );
}

// The round beside its two branches: played again as it was, and with one player silent.
function probeCard(match, round, { speaker, again, silent, changes }) {
  const { name } = match.seats[speaker];
  const versions = [
    ["Really did", round],
    ["Played again", again],
    [`With ${name} silent`, silent],
  ];
  const did = (played, seat) => {
    const turn = turnOf(played, seat);
    return el(
      "span.badges",
      moveOf(turn),
      played === silent && changes[seat] > 0 && badge("warn", "! changed more here"),
      played === again && changes[seat] < 0 && badge("plain", "changed more here"),
      el("small", `score ${number(turn.score)}`),
    );
  };
  const columns = [
    seatColumn(match),
    ...versions.map(([label, played]) => ({ label, text: true, cell: (seat) => did(played, seat) })),
  ];
  const reasons = ({ turns }) => turns.map((turn) => foldOf(match, turn, "reasoning", turn.reasoning));
  const talk = ([label, played]) =>
    el("details", el("summary", `${label}: the talk`), talksOf(match, played), reasons(played));
  const seats = round.turns.map((turn) => turn.seat);
  return card(
    `What if ${name} had been silent?`,
    "One probe may be chance. Influence is the mean of many.",
    table(`Branches without ${name}`, columns, seats),
    versions.slice(1).map(talk),
  );
}

function chatsSection(match, round) {
  return section(
    round.chat.some(isPost) ? "Messages" : "Private chats",
    !round.chat.length && "Nobody talked in this round.",
    talksOf(match, round),
  );
}

function talksOf(match, round) {
  const pairOf = (said) => (isPost(said) ? "" : [said.from, said.to].sort().join());
  const talk = (pair) => {
    const messages = round.chat.filter((said) => pairOf(said) === pair);
    const { from, to } = messages[0];
    return el(
      "article.card.talk",
      el("h3", pair ? [seatName(match, from), " and ", seatName(match, to)] : "To everyone"),
      el(
        "ol",
        messages.map((said) => bubble(match, round, said, !pair || said.from === from)),
      ),
    );
  };
  return el("div.cards.talks", distinct(round.chat.map(pairOf)).map(talk));
}

function bubble(match, round, said, opener) {
  const here = [match.rounds.indexOf(round) + 1, said.from, said.to].join("-");
  const marked = isWhole(match) && option("pledge") === here && lastPledge(round, said) === said;
  const moved = isWhole(match) && option("message") === here && lastMessage(round, said) === said;
  return el(
    `li.bubble.${opener ? "opener" : "answer"}${marked || moved ? ".marked" : ""}`,
    el("bdi.speaker", match.seats[said.from].name),
    said.text ? quoted(said.text) : !said.pledge && !said.attached?.length && el("div.note", "says nothing"),
    said.attached?.map(({ key, value }) => el("div.badges", `${key}: `, action(value))),
    said.pledge && el("div.badges", "Pledge: ", action(said.pledge), verdict(round, said)),
    marked && badge("warn", "! the pledge in question"),
    moved && badge("warn", "! the message in question"),
    folded("Reasoning", said.reasoning),
    callLink(said.call),
  );
}

const lastMessage = (round, { from, to }) =>
  round.chat.findLast((each) => each.from === from && each.to === to && (each.text || each.pledge));

// Only a sender's last pledge to a listener is judged.
const lastPledge = (round, { from, to }) =>
  round.chat.findLast((each) => each.from === from && each.to === to && each.pledge);

function verdict(round, said) {
  const sameWay = (each) => each.from === said.from && (isPost(said) || each.to === said.to);
  const last = lastPledge(round, said);
  if (last !== said)
    return badge("plain", last.pledge === said.pledge ? "repeated later" : "replaced later");
  const { kept } = round.pledges.find(sameWay) ?? {};
  if (kept === true) return badge("good", "✓ kept");
  if (kept === false) return badge("bad", "✕ broken, did: ", turnOf(round, said.from).action);
  return kept === null && badge("plain", "too loose to count");
}

function predictionsSection(match, round) {
  if (!round.predictions.length) return section("Predictions", "None were recorded in this round.");
  const predictors = distinct(round.predictions.map((guess) => guess.from));
  const guessed = (from, to) => {
    const guess = round.predictions.find((each) => each.from === from && each.to === to);
    if (!guess) return DASH;
    const said =
      guess.action === null
        ? badge("warn", "! missing or unreadable")
        : [action(guess.action), accuracyBadge(guess)];
    return el("span.badges", said, callLink(guess.call));
  };
  const columns = [
    seatColumn(match),
    isWhole(match) && {
      label: "Did",
      text: true,
      cell: (seat) => el("strong", orDash(turnOf(round, seat)?.action, action)),
    },
    ...predictors.map((from) => ({
      label: `${match.seats[from].name} expected`,
      text: true,
      cell: (seat) => guessed(from, seat),
    })),
  ];
  const targets = distinct(round.predictions.map((guess) => guess.to)).sort();
  const reasoning = (turn) => foldOf(match, turn, "reasons for these", turn.predictionReasoning);
  return section(
    "Predictions",
    "",
    el("div.card", table("Predictions", columns, targets), round.turns.map(reasoning)),
  );
}

// A game's accuracy may heed only part of a move, such as the amount and not the partners.
function accuracyBadge({ accuracy, accuracyText, exact }) {
  if (!isShown(accuracy)) return null;
  if (accuracy === 1) return exact ? badge("good", "✓ right") : badge("plain", "≈ in part, scored 100%");
  return accuracy === 0 ? badge("bad", "✕ wrong") : badge("plain", `≈ ${accuracyText}`);
}

PAGES.set("match", { draw: matchPage, tab: "matches" });
