// The leaderboard, with head-to-head results and payoff against benefit, under one set of filters.

const MEASURES = {
  elo: [
    "Elo",
    fixed(0),
    "Strength, from who outscored whom. It takes no account of how much was won.",
  ],
  payoff: [
    "Payoff",
    fixed(2),
    "Own score, adjusted for who else sat there. 1 is an equal share of the best that the table could score.",
  ],
  benefit: [
    "Benefit to others",
    signed(fixed(2)),
    "How much more the rest of a table earns in all with this player than with an average one.",
  ],
  prediction_skill: [
    "Prediction skill",
    signed(fixed(2)),
    "Accuracy of its predictions above that of a naive forecaster.",
  ],
  honesty: ["Honesty", percent, "The share of its pledges that it kept."],
  framing_gap: [
    "Framing gap",
    signed(fixed(2)),
    "Payoff under the second backstory minus payoff under the first, on the same seed and table.",
  ],
};
const AUDIENCES = [
  ["bots", "Tables with a bot"],
  ["text", "Text players only"],
];

const board = (game = "", size = "", among = "") => REPORT.boards[`${game}|${size}|${among}`];
const playerColumn = textColumn("Player", (row) => row.agent, playerLink);
const matchesColumn = figureColumn("Matches", (row) => row.matches);
const sizeText = (size) => counted(size, "player");
const rankRange = (row) => row.rank_low !== row.rank_high && `${row.rank_low} to ${row.rank_high}`;

// Elo and payoff are drawn; a figure that no row has gets no column.
function measureColumns(rows, keys) {
  const marks = { elo: [1500], payoff: [] };
  const column = (key) => {
    const [label, format, hint] = MEASURES[key];
    const parts = [label, (row) => row[key], format, hint];
    return key in marks ? intervalColumn(...parts, rows, marks[key]) : estimateColumn(...parts);
  };
  return keys.filter((key) => rows.some((row) => row[key])).map(column);
}

function leaderboardPage() {
  const filters = [
    ["Game", "game", anyOf("All games", REPORT.games, spaced)],
    ["Size", "size", anyOf("All sizes", REPORT.sizes, sizeText)],
    REPORT.bothAudiences && ["Company", "among", [["", "All tables"], ...AUDIENCES]],
  ].filter(Boolean);
  const shown = board(...filters.map(([, name, choices]) => chosen(name, choices)));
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
    el(
      "div.columns.even",
      duelsCard(rated, shown.duels),
      groups.map((rows) => benefitCard(rows, groupName(rows))),
    ),
    highlightsSection("match"),
  ];
}

function standings(rows) {
  const ranked = (name, row) => [el("span.rank", row.rank), playerLink(name)];
  const columns = [
    textColumn("Player", (row) => row.agent, ranked),
    ...measureColumns(rows, ["elo", "payoff", "benefit", "prediction_skill", "honesty"]),
    {
      ...figureColumn("Rank range", (row) => row.rank),
      lowFirst: true,
      cell: (row) => rankRange(row) || row.rank,
    },
    matchesColumn,
  ];
  return table("Standings", columns, rows);
}

function glossary() {
  const lines = Object.values(MEASURES).map(([label, , hint]) => `${label}: ${hint}`);
  return folded("How to read this: bars and small figures are 95% intervals", lines.join("\n"));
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
      el("strong", mark, orDash(duel.share?.[0], percent)),
      el("small", duelRecord(duel)),
    );
  };
  const columns = [
    { label: "Player", text: true, cell: (row) => playerLink(row.agent) },
    ...rows.map((opponent) => ({
      label: el("bdi", shortened(opponent.agent, 12)),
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
  const note = "Further right does better for itself; higher up does better for its table.";
  return card(title, note, scatter(points, "Payoff", "Benefit to others"));
}

PAGES.set("leaderboard", { draw: leaderboardPage, tab: "leaderboard" });
