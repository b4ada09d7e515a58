// The market: each player's scores, and the list of episodes.

const marketPriceCards = () => REPORT.markets.flatMap((market) => market.prices).map(priceCard);

function episodesSection() {
  const tasks = Object.keys(REPORT.taskNames);
  REPORT.embedded?.episode.sort(
    (a, b) =>
      tasks.indexOf(a.task) - tasks.indexOf(b.task) ||
      a.agent.localeCompare(b.agent) ||
      a.seed - b.seed,
  );
  const columns = () => [
    textColumn(
      "Replay",
      (episode) => taskName(episode.task),
      (name, { id }) => replayLink("episode", id, name),
    ),
    textColumn(
      "Player",
      (episode) => episode.agent,
      (name) => playerLink(name),
    ),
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
    REPLAYS.note("episode"),
    REPLAYS.list("episode", "Episodes", filters, columns),
  );
}

function marketPage() {
  return [
    pageHead(
      counted(REPORT.totals.episode, "episode"),
      "Market",
      findings(REPORT.markets.flatMap((market) => market.notes)),
      compareLink("market"),
    ),
    REPORT.provenanceNotes.map((note) => el("p.callout", note)),
    REPORT.markets.map((market) => resultsCard(market.overall)),
    marketPriceCards(),
    REPORT.markets.flatMap((market) => market.tasks).map((each) => resultsCard(each)),
    highlightsSection("episode", { task: option("task"), player: option("player") }),
    episodesSection(),
  ];
}

PAGES.set("market", { draw: marketPage, tab: "market" });
