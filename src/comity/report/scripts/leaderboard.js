// The leaderboard, with head-to-head results and payoff against benefit, under one set of filters.

const MEASURES = ["payoff", "elo", "benefit", "prediction_skill", "honesty", "framing_gap"];
const AUDIENCES = [
  ["bots", "Tables with a bot"],
  ["text", "Text players only"],
];

const board = (game = "", size = "", among = "") => REPORT.boards[`${game}|${size}|${among}`];
const playerColumn = textColumn(
  "Player",
  (row) => row.agent,
  (name) => playerLink(name),
);
const matchesColumn = figureColumn("Matches", (row) => row.matches);
const sizeText = (size) => counted(size, "player");
const rankRange = ({ payoff_rank_low: low, payoff_rank_high: high }) =>
  low !== high && `${low} to ${high}`;
const warnings = (row) => row.marks.map((mark) => badge("warn", `! ${mark}`));

// Payoff and Elo are drawn; a figure that no row has gets no column.
function measureColumns(rows, keys) {
  const marks = { payoff: [], elo: [1500] };
  const column = (key) =>
    key in marks ? intervalColumn(key, rows, marks[key]) : estimateColumn(key);
  return keys.filter((key) => rows.some((row) => row[key])).map(column);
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
  const notes =
    shown.notes.length > 0 &&
    el(
      "ul.findings",
      shown.notes.map((note) => el("li", note)),
    );
  if (!board().matches) {
    return [head, el("p.callout", "No match has finished, so nobody is rated yet."), notes];
  }
  const toolbar = el(
    "div.toolbar",
    filters.map((filter) => picker(...filter)),
  );
  if (!rated.length) return [head, toolbar, el("p.callout", "No match fits these filters.")];
  // Groups never met, so they share neither a table nor a chart.
  const groups = distinct(rated.map((row) => row.group)).map((group) =>
    rated.filter((row) => row.group === group),
  );
  const groupName = (rows) => groups.length > 1 && `Group ${rows[0].group}`;
  return [
    head,
    toolbar,
    el(
      "section.card",
      groups.map((rows) => [groupName(rows) && el("h2", groupName(rows)), standings(rows)]),
      notes,
      glossary(),
    ),
    barterStandings(rated),
    el(
      "div.columns.even",
      duelsCard(rated, shown.duels),
      groups.map((rows) => benefitCard(rows, groupName(rows))),
    ),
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
        row.marks.length > 0 && el("span.badges", warnings(row)),
      ),
    );
  const columns = [
    textColumn("Player", (row) => row.agent, ranked),
    ...measureColumns(rows, MEASURES.slice(0, -1)),
    matchesColumn,
  ];
  return table("Standings", columns, rows);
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
  if (share?.[1] > 0.5) return ["good", "▲"];
  return share?.[2] < 0.5 && isShown(share[2]) ? ["bad", "▼"] : ["plain", ""];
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

PAGES.set("leaderboard", { draw: leaderboardPage, tab: "leaderboard" });
