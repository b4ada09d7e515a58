// The leaderboard, with head-to-head results and payoff against benefit, under one set of filters.

const AUDIENCES = [
  ["bots", "Matches with a bot"],
  ["text", "Text players only"],
];

const board = (game = "", size = "", among = "") => REPORT.boards[`${game}|${size}|${among}`];

// The tables of the metrics that these games declare.
const ownTables = (games, size, among) => games.flatMap((game) => board(game, size, among).own);

function leaderboardPage() {
  const filters = [
    ["Game", "game", anyOf("All games", REPORT.games, spaced)],
    ["Size", "size", anyOf("All sizes", REPORT.sizes, sizeText)],
    REPORT.bothAudiences && ["Company", "among", [["", "All matches"], ...AUDIENCES]],
  ].filter(Boolean);
  const set = Object.fromEntries(filters.map(([, name, choices]) => [name, chosen(name, choices)]));
  const shown = board(set.game, set.size, set.among);
  const players = shown.standings.flatMap((each) => each.rows).length;
  const head = pageHead(
    el(
      "span.speak",
      `${counted(shown.matches, "match", "matches")} · ${counted(players, "player")}`,
    ),
    "Leaderboard",
    wordsAndGames(["pledge"], set.game ? [set.game] : REPORT.games),
  );
  const notes = findings(shown.notes);
  if (!board().matches) {
    return [head, el("p.callout", "No match has finished, so nobody is rated yet."), notes];
  }
  const toolbar = el(
    "div.toolbar",
    filters.map((filter) => picker(...filter)),
  );
  if (!players) return [head, toolbar, el("p.callout", "No match fits these filters.")];
  const groupOf = (each) => shown.standings.length > 1 && each.name;
  return [
    head,
    toolbar,
    el(
      "section.card",
      shown.standings.map((each) => [groupOf(each) && el("h2", each.name), resultsTable(each)]),
      notes,
      glossary(shown.standings[0]),
      shown === board() && compareLink("payoff"),
    ),
    shown.influence.map((each) => resultsCard(each)),
    ownTables(set.game ? [set.game] : REPORT.games, set.size, set.among).map((each) =>
      resultsCard(each, spaced(each.name)),
    ),
    el(
      players > 5 ? "div.columns.stacked" : "div.columns.even",
      duelsCard(shown, players),
      shown.standings.map((each) => benefitCard(each, groupOf(each))),
    ),
    shown === board() && REPORT.prices.map(priceCard),
    highlightsSection("match", { ...set, part: "arena" }),
  ];
}

// Ahead or behind only where the interval of the share won leaves out a half.
function duelVerdict(share) {
  const [, low, high] = extent(share);
  if (low > 0.5) return ["good", "▲"];
  return isShown(high) && high < 0.5 ? ["bad", "▼"] : ["plain", ""];
}

function duelsCard({ grid, duels }, players) {
  const cell = (name, opponent) => {
    const duel = duels.find(([one, other]) => one === name && other === opponent);
    if (!duel) return el("div.duel", name === opponent ? "" : DASH);
    const [, , share, ...record] = duel;
    const [tone, mark] = duelVerdict(share);
    return el(
      `div.duel.${tone}`,
      el("strong", mark, pointText(share)),
      el("small", record.join("–")),
    );
  };
  const labels = shortLabels(grid, 12);
  const columns = [
    { label: "Player", text: true, cell: (name) => playerLink(name) },
    ...grid.map((opponent, at) => ({
      label: el("bdi", labels[at]),
      hint: opponent,
      cell: (name) => cell(name, opponent),
    })),
  ];
  return card(
    "Head to head",
    "How often the row outscored the column, with ties as half.",
    el("div.grid", table("Head to head", columns, grid)),
    el(
      "p.note",
      "Small numbers are wins, ties and losses. ▲ ahead or ▼ behind: the 95% interval leaves out 50%.",
    ),
    grid.length < players &&
      el("p.note", `The first ${grid.length} players. Each profile lists all opponents.`),
  );
}

function benefitCard(shown, group) {
  const title = [group && `${group}: `, "Payoff against benefit to others"];
  const point = (row) => ({
    label: row.name,
    x: cellOf(shown, row, "payoff"),
    y: cellOf(shown, row, "benefit"),
  });
  const points = shown.rows.map(point).filter(({ x, y }) => x && y);
  if (!points.length)
    return card(title, "Benefit is not measured: it takes matches with and without a player.");
  const note =
    "Further right does better for itself; higher up does better for the others. A hollow point has too few matches for an interval.";
  return card(title, note, scatter(points, "Payoff", "Benefit to others"));
}

PAGES.set("leaderboard", { draw: leaderboardPage, tab: "leaderboard" });
