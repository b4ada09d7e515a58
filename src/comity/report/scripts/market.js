// The market: each player's scores, and the list of episodes.

const MARKET = REPORT.market;
const profileOf = (name) => REPORT.players.find((each) => each.agent === name);
const UNFINISHED =
  "broke off play that has not been resumed. Its means may lack the episodes it was losing.";

function withMarks(row) {
  const { yardstick, unfinished } = profileOf(row.agent);
  return { ...row, yardstick, unfinished, marks: unfinished ? ["unfinished"] : [] };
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

function overallCard({ rules, rows }) {
  const title = `All tasks, ${rules} rules`;
  const score = intervalColumn("market", rows, [0, 1], (row) => row.score);
  const columns = [playerColumn, { ...score, kind: "wide wider" }];
  return rows.length > 0 && card(title, "", table(title, columns, rows.map(withMarks)));
}

function marketPriceCards() {
  return MARKET.overall.map(({ rules, rows, prices }) => {
    const contestants = rows.map(withMarks).filter((row) => !row.yardstick);
    const subject = MARKET.overall.length > 1 && `${rules} rules`;
    return priceCard("market", "episodes", withPrices(contestants, prices), subject);
  });
}

function taskCards(results) {
  const titleOf = (result) => `${taskName(result.task_id)}, ${result.rules} rules`;
  return distinct(results.map(titleOf)).map((title) => {
    const rows = results.filter((result) => titleOf(result) === title);
    rows.sort((one, other) => one.unfinished - other.unfinished);
    return card(title, "", table(title, [playerColumn, ...taskColumns(rows)], rows));
  });
}

function episodesSection() {
  const tasks = Object.keys(REPORT.taskNames);
  const episodes = REPORT.embedded.episode.toSorted(
    (a, b) =>
      tasks.indexOf(a.task) - tasks.indexOf(b.task) ||
      a.agent.localeCompare(b.agent) ||
      a.seed - b.seed,
  );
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
  return section(
    "Episodes",
    capNote("episode", "episode"),
    filteredTable("Episodes", filters, columns, episodes),
  );
}

function marketPage() {
  const results = MARKET.tasks.map(withMarks);
  const notes = [
    "Mean scores from 0 to 1. Bars and small figures are 95% intervals.",
    results.some((row) => row.yardstick) &&
      " * is told the vendors’ types: a yardstick, not a contestant.",
    results.some((row) => row.unfinished) && ` An unfinished player ${UNFINISHED}`,
  ];
  return [
    pageHead(
      counted(REPORT.totals.episode, "episode"),
      "Market",
      el("p.note", notes),
      findings(MARKET.notes),
      compareLink("market"),
    ),
    REPORT.provenanceNotes.map((note) => el("p.callout", note)),
    MARKET.overall.map(overallCard),
    marketPriceCards(),
    taskCards(results),
    highlightsSection("episode", { task: option("task"), player: option("player") }),
    episodesSection(),
  ];
}

PAGES.set("market", { draw: marketPage, tab: "market" });
