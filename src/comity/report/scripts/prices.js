// Score against cost, for the exam, a tournament and the market alike.

const NO_PRICE = [null, "unknown"];

// Each row is {agent, profile?, marks, score, price?}. There is no card unless somebody has paid.
function priceCard(figure, unit, rows, subject = "") {
  rows = rows.filter((row) => row.score).map((row) => ({ ...row, price: row.price ?? NO_PRICE }));
  const priced = rows.filter((row) => isShown(row.price[0]));
  if (!priced.some((row) => row.price[0] > 0)) return null;
  const [label] = REPORT.figures[figure];
  const points = priced.map((row) => ({ label: row.agent, x: row.price, y: row.score }));
  const columns = [
    playerColumn,
    estimateColumn(figure, (row) => row.score),
    {
      label: `Cost of 100 ${unit}`,
      key: (row) => row.price[0],
      cell: (row) => estimateText(row.price),
    },
  ];
  const notes = [
    `Only the calls of finished ${unit} count.`,
    priced.length < rows.length && "A player whose cost is unknown is not drawn.",
    priced.some((row) => isUnsure(row.score)) &&
      `A hollow point has too few ${unit} for an interval.`,
    priced.some((row) => row.price[2]) && "Requests that got no reply may add to a cost.",
  ];
  return card(
    [`${label} against cost`, subject && `: ${subject}`],
    notes.filter(Boolean).join(" "),
    el(
      "div.columns.even.centred",
      scatter(points, `Dollars for 100 ${unit}`, label, [0]),
      table(`${label} against cost`, columns, rows),
    ),
  );
}

const withPrices = (rows, prices) =>
  rows.map((row) => ({ ...row, price: prices.find(([agent]) => agent === row.agent)?.[1] }));
