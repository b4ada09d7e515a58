// Draws the results tables of tables.py. Python declares every column, and nothing here names one.

const sizeText = (size) => counted(size, "player");
const columnsOf = (shown) => shown.columns.map((at) => REPORT.columns[at]);
const cellOf = (shown, row, key) => row.cells[columnsOf(shown).findIndex((c) => c.key === key)];
const rankRange = ([, low, high] = []) => low !== high && `${low} to ${high}`;
const labelOf = ({ label, key }) => capital(key.startsWith("in_") ? spaced(label) : label);

// A row may link to a `profile` of another name, or with null to none.
function playerCell({ name, profile = name, kind, marks = [], baseline, rank }, ranked) {
  const details = [kind, rankRange(rank) && `rank ${rankRange(rank)}`].filter(Boolean);
  const player = [
    playerLink(profile, name),
    baseline && " *",
    ranked && details.length > 0 && el("small.range", details.join(" · ")),
    warnings(marks),
  ];
  return ranked ? el("div.standing", el("span.rank", rank?.[0] ?? DASH), el("div", player)) : player;
}

function resultsTable(shown, rows = shown.rows, name = shown.name) {
  const isFew = shown.columns.length < 3;
  const column = (declared, at) => {
    const cells = rows.map((row) => row.cells[at]);
    const draw = declared.guides ? intervalDrawer(cells, declared.guides) : estimateText;
    return {
      label: labelOf(declared),
      hint: declared.meaning,
      kind: declared.guides ? (isFew ? "wide wider" : "wide") : undefined,
      key: (row) => row.cells[at]?.[0],
      cell: (row) => draw(row.cells[at]),
    };
  };
  const subject = textColumn(
    shown.subject === "agent" ? "Player" : capital(shown.subject),
    (row) => row.name,
    (_, row) => playerCell(row, shown.ranked),
  );
  return table(name, [subject, ...columnsOf(shown).map(column)], rows);
}

const HOW_TO_READ = "How to read this: ranges, bars and small numbers are 95% intervals";

function glossary(shown, title = HOW_TO_READ) {
  const ranks = "Rank: Its range holds the ranks left once those clearly above and below are counted.";
  const lines = columnsOf(shown)
    .filter(({ meaning }) => meaning)
    .map((column) => `${labelOf(column)}: ${column.meaning}`);
  return lines.length > 0 && folded(title, [...(shown.ranked ? [ranks] : []), ...lines].join("\n"));
}

const resultsCard = (shown, title = shown.name, rows = shown.rows) =>
  rows.length > 0 && card(title, shown.caption, resultsTable(shown, rows), glossary(shown));

// One player's row of a table, as a tile for each column.
const rowTiles = (shown, row) =>
  columnsOf(shown).map((column, at) => [
    labelOf(column),
    pointText(row.cells[at]),
    row.cells[at] ? intervalText(row.cells[at]) : "not measured",
  ]);

// The row of one player in each of some tables. `parts` are [a name for that row, tables].
function acrossTables(name, subject, player, parts) {
  const found = parts.flatMap(([part, tables]) =>
    tables.flatMap((shown) =>
      shown.rows.filter((row) => row.name === player).map((row) => ({ part, shown, row })),
    ),
  );
  const columns = distinct(found.flatMap(({ shown }) => shown.columns));
  const rows = found.map(({ part, shown, row }) => ({
    name: part,
    profile: null,
    marks: row.marks,
    cells: columns.map((at) => row.cells[shown.columns.indexOf(at)]),
  }));
  return { name, subject, columns, rows };
}

// A table of a score and its cost, beside a plot of the one against the other.
function priceCard(shown) {
  const [score, cost] = columnsOf(shown).map(labelOf);
  const priced = shown.rows.filter((row) => isShown(row.cells[1][0]));
  const points = priced.map(({ name, cells: [y, x] }) => ({ label: name, x, y }));
  const notes = [
    shown.caption,
    priced.length < shown.rows.length && "A player whose cost is unknown is not drawn.",
    points.some(({ y }) => isUnsure(y)) && "A hollow point has too few results for an interval.",
    points.some(({ x }) => x[2]) && "Requests that got no reply may add to a cost.",
  ];
  return card(
    capital(shown.title),
    notes.filter(Boolean).join(" "),
    el(
      "div.columns.even.centred",
      scatter(points, `${cost}, in dollars`, score, [0]),
      resultsTable(shown, shown.rows, capital(shown.name)),
    ),
  );
}
