// The list of matches, and the parts that it shares with the market's list of episodes.

const replayLink = (kind, id, text) => el("a.name", { href: href(kind, id) }, text);
const idColumn = { label: "Id", cell: ({ id }) => el("code", { title: id }, id.slice(0, 8)) };

function capNote(kind, many) {
  const [held, total] = [REPORT.embedded[kind].length, REPORT.totals[kind]];
  if (held === total) return el("p.note", `This file holds every ${kind} of the run.`);
  return el(
    "p.note",
    `This file holds replays of ${number(held)} of the run’s ${counted(total, kind, many)}`,
    REPORT.only.length > 0 && ` (only ${REPORT.only.join(", ")})`,
    `, under a cap of ${counted(REPORT.maxReplays, "replay")} and a file of ${number(REPORT.maxMegabytes)} MB. `,
    "The metrics count them all. To pick others, run ",
    el("code", "comity report DIR"),
    " with ",
    el("code", "--replay ID"),
    ", ",
    el("code", "--player NAME"),
    " or ",
    el("code", "--game NAME"),
    ".",
  );
}

// A link may ask for what is not among the choices, such as a player with no replay here.
const including = (wanted, choices) =>
  choices.some(([value]) => `${value}` === wanted) ? choices : [...choices, [wanted, wanted]];

// A filter is [label, option, the label for no filter, each row's values, how to show one].
function filteredTable(kind, name, filters, columns) {
  const rows = REPORT.embedded[kind];
  let kept = rows;
  const pickers = filters.map(([label, setting, all, valuesOf, show]) => {
    const choices = anyOf(all, distinct(rows.flatMap(valuesOf)).sort(), show);
    const wanted = `${choiceOf(setting, choices) ?? option(setting)}`;
    if (wanted) kept = kept.filter((row) => valuesOf(row).map(String).includes(wanted));
    return picker(label, setting, including(wanted, choices));
  });
  return [
    el("div.toolbar", pickers, el("span.note.speak", counted(kept.length, "replay"))),
    kept.length > 0 && el("div.card", table(name, columns(rows), kept)),
  ];
}

// The replays that this file holds. The viewer puts its server's in their place.
const REPLAYS = {
  has: (kind, id) => REPORT.embedded[kind].some((each) => each.id === id),
  note: capNote,
  list: filteredTable,
};

function matchesPage() {
  const results = (match) =>
    match.agents
      .map((agent, seat) => [agent, match.scores?.[seat]])
      .sort(([, a], [, b]) => b - a || 0)
      .map(([agent, score]) =>
        el("span.result", el("bdi.name", agent), " ", isShown(score) && el("strong", number(score))),
      );
  const pledged = (rows) => rows.some((match) => match.kept + match.broken);
  const columns = (rows) => [
    textColumn(
      "Replay",
      (match) => match.game,
      (game, match) => replayLink("match", match.id, spaced(game)),
    ),
    { label: "Final scores", text: true, cell: (match) => el("div.results", results(match)) },
    figureColumn("Backstory", (match) => match.scenario),
    figureColumn("Rounds", (match) => match.rounds || null),
    pledged(rows) && figureColumn("Pledges kept", (match) => match.kept),
    pledged(rows) && figureColumn("Pledges broken", (match) => match.broken),
    idColumn,
  ];
  const filters = [
    ["Game", "game", "All games", (match) => [match.game], spaced],
    ["Size", "size", "All sizes", (match) => [match.agents.length], sizeText],
    ["Player", "player", "All players", (match) => match.agents],
    ["With", "with", "Anyone", (match) => match.agents],
  ];
  return [
    pageHead(
      counted(REPORT.totals.match, "match", "matches"),
      "Matches",
      REPLAYS.note("match", "matches"),
      wordsAndGames(["pledge", "backstory", REPORT.exams?.length && "cast"]),
    ),
    REPLAYS.list("match", "Matches", filters, columns),
  ];
}

PAGES.set("matches", { draw: matchesPage, tab: "matches" });
