// The replay of a match of Barter: who dealt with whom, who shipped and who lied.

const WITH_ROLES = "roles";
const nameOf = (match, seat) => match.seats[seat].name;
const namesOf = (match, seats) => seats.map((seat) => nameOf(match, seat)).join(", ");
const postOf = (round, seat) => round.messages.find((m) => m.phase === "post" && m.from === seat);
const withRole = (match, seat) => [seatName(match, seat), roleBadge(match.seats[seat].role)];

function barterPage(whole, id) {
  const views = [
    ["", "Roles hidden"],
    [WITH_ROLES, "Roles shown"],
    ...whole.seats.map(({ name }) => [name, `What ${name} saw`]),
  ];
  const view = chosen("seat", views);
  const me = whole.seats.findIndex((seat) => seat.name === view);
  let match = view === WITH_ROLES ? whole : withRolesHidden(whole);
  if (me >= 0) match = barterAsSeenBy(whole, me);
  const at = optionWithin("round", 1, match.rounds.length);
  const round = match.rounds[at - 1];
  return [
    matchHead(match, id),
    roundToolbar(match, views),
    el("div.columns.even", dealingsCard(match, at), postsCard(match, at)),
    talksSection(match, round),
    suspicionSection(match, at),
  ];
}

// A row for each seat, and a column for each round. Rounds still to come are left blank.
function roundGrid(name, match, at, seats, cell, score = null) {
  const column = (round, played) => ({
    kind: played + 1 === at ? "slot current" : "slot",
    label: el(
      "a",
      { href: href("match", route().subject, { seat: option("seat"), round: played + 1 }) },
      played + 1,
    ),
    cell: (seat) => played < at && cell(round, seat),
  });
  const columns = [seatColumn(match), score, ...match.rounds.map(column)];
  return el("div.rounds", table(name, columns, seats));
}

// What a seat did to its partner, as a tone, a sign and words.
function deedOf(match, round, turn) {
  const [own, other] = [turn.seat, turn.partner].map((seat) => nameOf(match, seat));
  if (!turn.lots) return ["plain", "", `${own} and ${other} made no deal.`];
  if (turn.shipped)
    return ["good", "✓", `${own} shipped ${counted(turn.lots, "lot")} to ${other}.`];
  const robbed = turnOf(round, turn.partner).shipped;
  return [robbed ? "bad" : "warn", "✕", `${own} withheld from ${other}.`];
}

const square = (tone, title, ...text) =>
  el(`span.square.${tone}`, { title, role: "img", "aria-label": title }, text);
const squareKey = (...entries) =>
  el(
    "ul.key",
    entries.map(([sample, text]) => el("li", sample, text)),
  );

function dealingsCard(match, at) {
  const meeting = (round, seat) => {
    const turn = turnOf(round, seat);
    if (!isShown(turn?.partner)) return null;
    const [tone, sign, words] = deedOf(match, round, turn);
    return square(tone, words, initial(nameOf(match, turn.partner)), el("sub", sign));
  };
  const round = match.rounds[at - 1];
  const score = (seat) => turnOf(round, seat)?.score;
  const seats = isWhole(match) ? [...match.seats.keys()] : [match.me];
  const scored = isShown(score(seats[0])) && { label: "Score", cell: (s) => number(score(s)) };
  return card(
    "Who dealt with whom",
    "A column is a round. Each letter is a partner, and its mark is what the row’s player did.",
    roundGrid("Dealings", match, at, seats, meeting, scored),
    squareKey(
      [el("span.square.good", "✓"), "shipped"],
      [el("span.square.bad", "✕"), "took the goods"],
      [el("span.square.warn", "✕"), "both withheld"],
      [el("span.square.plain", "\xa0"), "no deal"],
    ),
    el("h3", `Round ${at}`),
    el("ul.deeds.speak", deeds(match, round)),
  );
}

function deeds(match, round) {
  return round.turns.flatMap((turn) => {
    if (!isShown(turn.partner)) return el("li.note", `${nameOf(match, turn.seat)} met nobody. `);
    if (turn.partner < turn.seat) return [];
    const sides = turn.lots ? [turn, turnOf(round, turn.partner)] : [turn];
    return el(
      "li.badges",
      sides.map((side) => {
        const [tone, , words] = deedOf(match, round, side);
        return [badge(tone, `${words} `), side.fallback && badge("warn", "! fallback")];
      }),
    );
  });
}

function postsCard(match, at) {
  const report = ({ about, received, shipped, true: isTrue }) => {
    const theirs = `${nameOf(match, about)} ${received ? "delivered" : "defaulted"}`;
    const claim = `${theirs}, I ${shipped ? "shipped" : "withheld"}`;
    if (isTrue === undefined) return badge("plain", `“${claim}”`);
    return isTrue ? badge("good", `“${claim}” ✓ true`) : badge("bad", `“${claim}” ✕ a lie`);
  };
  const post = (said) =>
    el(
      "li",
      el("div", withRole(match, said.from)),
      said.text && quoted(said.text),
      el(
        "div.badges",
        said.reports?.map(report),
        said.vouches && badge("plain", `vouches for ${namesOf(match, said.vouches)}`),
        said.partners && el("small", `Privately lists ${namesOf(match, said.partners)}`),
      ),
      folded(`${nameOf(match, said.from)}’s reasoning`, said.reasoning),
    );
  const posts = match.rounds[at - 1].messages.filter((said) => said.phase === "post");
  return card(`Posts at the start of round ${at}`, "", el("ul.posts", posts.map(post)));
}

function talksSection(match, round) {
  const talkOf = (said) => [said.phase, ...[said.from, said.to].sort()].join();
  const isEmpty = (said) => !(said.text || said.offer || said.accuse || said.reasoning);
  const spoken = round.messages.filter((said) => said.phase !== "post");
  const talk = (which) => {
    const messages = spoken.filter((said) => talkOf(said) === which);
    const { phase, from, to } = messages[0];
    if (messages.every(isEmpty)) return null;
    const moved = phase === "haggle" ? [from, to].map((seat) => turnOf(round, seat)) : [];
    return el(
      "article.card.talk",
      el("h3", seatName(match, from), " and ", seatName(match, to), ` ${phase}`),
      el(
        "ol",
        messages.map((said) => offerBubble(match, said, said.from === from)),
      ),
      moved.map((turn) =>
        folded(
          `Why ${nameOf(match, turn.seat)} ${turn.shipped ? "shipped" : "withheld"}`,
          turn.reasoning,
        ),
      ),
    );
  };
  const talks = distinct(spoken.map(talkOf)).map(talk).filter(Boolean);
  return section(
    "In private",
    !talks.length && "Nothing was said in this round.",
    el("div.cards.talks", talks),
    round.turns.map((turn) =>
      folded(`${nameOf(match, turn.seat)}’s refused replies`, turn.slips?.join("\n")),
    ),
  );
}

function offerBubble(match, said, opener) {
  return el(
    `li.bubble.${opener ? "opener" : "answer"}`,
    el("bdi.speaker", nameOf(match, said.from)),
    said.text ? quoted(said.text) : !said.offer && !said.accuse && el("div.note", "says nothing"),
    said.offer &&
      el("div.badges", "Offer: ", action(`give ${said.offer[0]}, get ${said.offer[1]}`)),
    said.accuse && el("div.badges", "Asks to accuse: ", action(namesOf(match, said.accuse))),
    folded("Reasoning", said.reasoning),
  );
}
