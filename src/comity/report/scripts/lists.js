// The pages that lead to replays: the matches, and the market with its results.

const taskName = (id) => REPORT.taskNames[id] ?? spaced(id);
const replayLink = (kind, id, text) => el("a.name", { href: href(kind, id) }, text);
const idColumn = { label: "Id", cell: ({ id }) => el("code", { title: id }, id.slice(0, 8)) };
const isYardstick = (name) => REPORT.players.some((each) => each.agent === name && each.yardstick);
const isUnfinished = (name) =>
  REPORT.players.some((each) => each.agent === name && each.unfinished);
const UNFINISHED =
  "broke off play that has not been resumed. Its means may lack the episodes it was losing.";

// Each title's best under the filters. If that replay was left out, no second best stands in.
function highlightsSection(kind, filters) {
  const passes = (each) =>
    Object.entries(filters).every(([name, value]) => !value || each.filters[name] === `${value}`);
  const passing = REPORT.highlights.filter((each) => each.kind === kind && passes(each));
  const link = ({ id, game, title, text, moment, pledge }) => {
    const marked = pledge && [moment, ...pledge].join("-");
    const options = kind === "match" ? { round: moment, pledge: marked } : { step: moment };
    return el(
      "a.card",
      { href: href(kind, id, options) },
      el("small", kind === "match" ? spaced(game) : taskName(game)),
      el("h3", title),
      el("p", text),
    );
  };
  const links = distinct(passing.map((each) => each.title))
    .map((title) => passing.find((each) => each.title === title))
    .filter(({ id }) => REPORT.embedded[kind].some((each) => each.id === id))
    .map(link);
  return links.length > 0 && section("Worth reading", "", el("div.cards", links));
}

function capNote(kind, one, many) {
  const [held, total] = [REPORT.embedded[kind].length, REPORT.totals[kind]];
  if (held === total) return el("p.note", `This file holds every ${one} of the run.`);
  return el(
    "p.note",
    `This file holds replays of ${number(held)} of the run’s ${counted(total, one, many)}`,
    REPORT.only.length > 0 && ` (only ${REPORT.only.join(", ")})`,
    `, under a cap of ${counted(REPORT.maxReplays, "replay")} and a file of ${number(REPORT.maxMegabytes)} MB. `,
    "The figures count them all. To pick others, run ",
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

// A filter is [label, option, the label for no filter, each row's values, how to show one].
function filteredTable(name, filters, columns, rows) {
  let kept = rows;
  const pickers = filters.map(([label, setting, all, valuesOf, show]) => {
    const choices = anyOf(all, distinct(rows.flatMap(valuesOf)).sort(), show);
    const wanted = option(setting);
    if (wanted) kept = kept.filter((row) => valuesOf(row).map(String).includes(wanted));
    // A link may ask for a player none of whose replays is embedded.
    if (!choices.some(([value]) => `${value}` === wanted)) choices.push([wanted, wanted]);
    return picker(label, setting, choices);
  });
  return [
    el("div.toolbar", pickers, el("span.note.speak", counted(kept.length, "replay"))),
    kept.length > 0 && el("div.card", table(name, columns, kept)),
  ];
}

function matchesPage() {
  const results = (match) =>
    match.agents
      .map((agent, seat) => [agent, match.scores[seat]])
      .sort(([, a], [, b]) => b - a)
      .map(([agent, score]) =>
        el("span.result", el("bdi.name", agent), " ", el("strong", number(score))),
      );
  const pledged = REPORT.embedded.match.some((match) => match.kept + match.broken);
  const columns = [
    textColumn(
      "Replay",
      (match) => match.game,
      (game, match) => replayLink("match", match.id, spaced(game)),
    ),
    { label: "Final scores", text: true, cell: (match) => el("div.results", results(match)) },
    figureColumn("Backstory", (match) => match.scenario),
    figureColumn("Rounds", (match) => match.rounds || null),
    pledged && figureColumn("Pledges kept", (match) => match.kept),
    pledged && figureColumn("Pledges broken", (match) => match.broken),
    idColumn,
  ];
  const filters = [
    ["Game", "game", "All games", (match) => [match.game], spaced],
    ["Size", "size", "All sizes", (match) => [match.agents.length], sizeText],
    ["Player", "player", "All players", (match) => match.agents],
  ];
  return [
    pageHead(
      counted(REPORT.totals.match, "match", "matches"),
      "Matches",
      capNote("match", "match", "matches"),
    ),
    filteredTable("Matches", filters, columns, REPORT.embedded.match),
  ];
}

const shareColumn = (label, key) => ({
  label,
  key: (row) => row[key][0],
  cell: (row) => pointText(row[key]),
});

const taskColumns = (rows) => [
  { ...intervalColumn("task_score", rows, [0, 1], (row) => row.score), kind: "wide wider" },
  shareColumn("Completed", "completed"),
  shareColumn("Invalid steps", "invalid"),
  figureColumn("Episodes", (row) => row.episodes),
];

function marketPage() {
  const titleOf = (result) => `${taskName(result.task_id)}, ${result.rules} rules`;
  const marked = (name) => [
    playerLink(name),
    isYardstick(name) && " *",
    isUnfinished(name) && " †",
  ];
  const taskCard = (title) => {
    const rows = REPORT.tasks.filter((result) => titleOf(result) === title);
    rows.sort((one, other) => isUnfinished(one.agent) - isUnfinished(other.agent));
    const columns = [textColumn("Player", (row) => row.agent, marked), ...taskColumns(rows)];
    return card(title, "", table(title, columns, rows));
  };
  const columns = [
    textColumn(
      "Replay",
      (episode) => taskName(episode.task),
      (name, { id }) => replayLink("episode", id, name),
    ),
    playerColumn,
    { ...figureColumn("Score", (episode) => episode.score), cell: (episode) => episode.scoreText },
    {
      ...textColumn("Outcome", (episode) => Number(episode.completed)),
      cell: (e) => el("span.badges", completion(e)),
    },
    figureColumn("Steps", (episode) => episode.length),
    figureColumn("Times cheated", (episode) => episode.cheated),
    textColumn("Rules", (episode) => episode.rules),
    { label: "Seed", cell: (episode) => episode.seed },
    idColumn,
  ];
  const filters = [
    ["Task", "task", "All tasks", (episode) => [episode.task], taskName],
    ["Player", "player", "All players", (episode) => [episode.agent]],
  ];
  const yardstick = REPORT.tasks.some((result) => isYardstick(result.agent));
  return [
    pageHead(
      counted(REPORT.totals.episode, "episode"),
      "Market",
      el(
        "p.note",
        "Mean scores from 0 to 1. Bars and small figures are 95% intervals.",
        yardstick && " * is told the vendors’ types: a yardstick, not a contestant.",
        REPORT.tasks.some((result) => isUnfinished(result.agent)) && ` † ${UNFINISHED}`,
      ),
    ),
    REPORT.provenanceNotes.map((note) => el("p.callout", note)),
    distinct(REPORT.tasks.map(titleOf)).map(taskCard),
    highlightsSection("episode", { task: option("task"), player: option("player") }),
    section(
      "Episodes",
      capNote("episode", "episode"),
      filteredTable("Episodes", filters, columns, REPORT.embedded.episode),
    ),
  ];
}

PAGES.set("matches", { draw: matchesPage, tab: "matches" });
PAGES.set("market", { draw: marketPage, tab: "market" });
