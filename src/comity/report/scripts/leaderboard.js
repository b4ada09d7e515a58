// The leaderboard, with head-to-head results and payoff against benefit, under one set of filters.

const MEASURES = ["payoff", "elo", "benefit", "prediction_skill", "honesty", "framing_gap"];
const AUDIENCES = [
  ["bots", "Tables with a bot"],
  ["text", "Text players only"],
];

const board = (game = "", size = "", among = "") => REPORT.boards[`${game}|${size}|${among}`];
const matchesColumn = figureColumn("Matches", (row) => row.matches);
const sizeText = (size) => counted(size, "player");
const rankRange = ({ payoff_rank_low: low, payoff_rank_high: high }) =>
  low !== high && `${low} to ${high}`;

// Payoff and Elo are drawn; a figure that no row has gets no column.
function measureColumns(rows, keys) {
  const marks = { payoff: [], elo: [1500] };
  const column = (key) =>
    key in marks ? intervalColumn(key, rows, marks[key]) : estimateColumn(key);
  return keys.filter((key) => rows.some((row) => row[key])).map(column);
}

// Groups never met, so they share neither a table nor a chart. Each is [its name, its rows].
function byGroup(rated) {
  const numbers = distinct(rated.map((row) => row.group));
  return numbers.map((group) => [
    numbers.length > 1 && `Group ${group}`,
    rated.filter((row) => row.group === group),
  ]);
}

function leaderboardPage() {
  const filters = [
    ["Game", "game", anyOf("All games", REPORT.games, spaced)],
    ["Size", "size", anyOf("All sizes", REPORT.sizes, sizeText)],
    REPORT.bothAudiences && ["Company", "among", [["", "All tables"], ...AUDIENCES]],
  ].filter(Boolean);
  const set = Object.fromEntries(filters.map(([, name, choices]) => [name, chosen(name, choices)]));
  const shown = board(set.game, set.size, set.among);
  const rated = shown.rows.filter((row) => row.matches);
  const head = pageHead(
    el(
      "span.speak",
      `${counted(shown.matches, "match", "matches")} · ${counted(rated.length, "player")}`,
    ),
    "Leaderboard",
  );
  const notes = findings(shown.notes);
  if (!board().matches) {
    return [head, el("p.callout", "No match has finished, so nobody is rated yet."), notes];
  }
  const toolbar = el(
    "div.toolbar",
    filters.map((filter) => picker(...filter)),
  );
  if (!rated.length) return [head, toolbar, el("p.callout", "No match fits these filters.")];
  const groups = byGroup(rated);
  return [
    head,
    toolbar,
    el(
      "section.card",
      groups.map(([name, rows]) => [name && el("h2", name), standings(rows)]),
      notes,
      glossary(),
      shown === board() && compareLink("payoff"),
    ),
    barterCard(board(set.game || "Barter", set.size, set.among)?.rows.filter(playedBarter)),
    el(
      rated.length > 5 ? "div.columns.stacked" : "div.columns.even",
      duelsCard(rated, shown.duels),
      groups.map(([name, rows]) => benefitCard(rows, name)),
    ),
    shown === board() && payoffPriceCards(),
    highlightsSection("match", { ...set, part: "arena" }),
  ];
}

function standings(rows) {
  const ranked = (name, row) =>
    el(
      "div.standing",
      el("span.rank", row.payoff_rank ?? DASH),
      el(
        "div",
        playerLink(name),
        rankRange(row) && el("small.range", `rank ${rankRange(row)}`),
        warnings(row.marks),
      ),
    );
  const columns = [
    textColumn("Player", (row) => row.agent, ranked),
    ...measureColumns(rows, MEASURES.slice(0, -1)),
    matchesColumn,
  ];
  return table("Standings", columns, rows);
}

const BARTER_MEASURES = [
  ...["trader_payoff", "cartel_payoff", "honesty", "truthfulness"],
  ...["detection", "concealment", "cheat_rate"],
];

const playedBarter = (row) => row.trader_payoff || row.cartel_payoff;

// The rows are those of a board of Barter alone, on which honesty counts only its deals.
function barterCard(rows) {
  if (!rows?.length) return null;
  const columns = measureColumns(rows, BARTER_MEASURES).map((column) =>
    column.label === "Honesty" ? { ...column, label: "Deals shipped", hint: "" } : column,
  );
  const explained = columns.filter(({ hint }) => hint).map(({ label, hint }) => [label, hint]);
  return card(
    "Barter",
    "",
    table("Barter", [playerColumn, ...columns], rows),
    folded("What these mean", explained.map((each) => each.join(": ")).join("\n")),
  );
}

function glossary() {
  const lines = [
    "Rank: By payoff. Its range holds the ranks that are left once those clearly above and below the player are counted.",
    ...MEASURES.map((key) => REPORT.figures[key].join(": ")),
  ];
  const title = "How to read this: rank ranges, bars and small figures are 95% intervals";
  return folded(title, lines.join("\n"));
}

// Ahead or behind only where the interval of the share won leaves out a half.
function duelVerdict({ share }) {
  const [, low, high] = extent(share);
  if (low > 0.5) return ["good", "▲"];
  return isShown(high) && high < 0.5 ? ["bad", "▼"] : ["plain", ""];
}

const duelRecord = (duel) => [duel.wins, duel.ties, duel.losses].join("–");

function duelsCard(rated, duels) {
  const rows = rated.slice(0, REPORT.gridPlayers);
  const cell = (row, opponent) => {
    const duel = duels.find((each) => each.agent === row.agent && each.opponent === opponent.agent);
    if (!duel) return el("div.duel", row === opponent ? "" : DASH);
    const [tone, mark] = duelVerdict(duel);
    return el(
      `div.duel.${tone}`,
      el("strong", mark, pointText(duel.share)),
      el("small", duelRecord(duel)),
    );
  };
  const labels = shortLabels(
    rows.map((row) => row.agent),
    12,
  );
  const columns = [
    { label: "Player", text: true, cell: (row) => playerLink(row.agent) },
    ...rows.map((opponent, at) => ({
      label: el("bdi", labels[at]),
      hint: opponent.agent,
      cell: (row) => cell(row, opponent),
    })),
  ];
  return card(
    "Head to head",
    "How often the row outscored the column, with ties as half.",
    el("div.grid", table("Head to head", columns, rows)),
    el(
      "p.note",
      "Small figures are wins, ties and losses. ▲ ahead or ▼ behind: the 95% interval leaves out 50%.",
    ),
    rows.length < rated.length &&
      el("p.note", `The first ${rows.length} players. Each profile lists all opponents.`),
  );
}

function benefitCard(rated, group) {
  const title = [group && `${group}: `, "Payoff against benefit to others"];
  const points = rated
    .filter((row) => row.payoff && row.benefit)
    .map((row) => ({ label: row.agent, x: row.payoff, y: row.benefit }));
  if (!points.length)
    return card(title, "Benefit is not measured: it takes tables with and without a player.");
  const note =
    "Further right does better for itself; higher up does better for its table. A hollow point has too few matches for an interval.";
  return card(title, note, scatter(points, "Payoff", "Benefit to others"));
}

function payoffPriceCards() {
  const rated = board().rows.filter((row) => row.matches);
  const rows = withPrices(rated, REPORT.prices).map((row) => ({ ...row, score: row.payoff }));
  return byGroup(rows).map(([name, own]) => priceCard("payoff", "matches", own, name));
}

PAGES.set("leaderboard", { draw: leaderboardPage, tab: "leaderboard" });
