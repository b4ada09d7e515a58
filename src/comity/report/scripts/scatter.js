// A scatter plot of players, with their intervals and with labels that do not overlap.

// Each point is {label, x, y}, with an estimate on each axis.
function scatter(points, xTitle, yTitle, xMarks = []) {
  const [left, right, top, bottom] = [40, chartWidth(470), 24, 280];
  const x = scale(
    [...points.flatMap((point) => extent(point.x)), ...xMarks],
    left,
    right,
    0.1,
  );
  const y = scale(
    points.flatMap((point) => extent(point.y)),
    bottom,
    top,
    0.1,
  );
  const centres = points.map((point) => ({ x: x(point.x[0]), y: y(point.y[0]) }));
  const placeLabel = labelPlacer(centres, { left, right, top, bottom });
  const labels = shortLabels(
    points.map((point) => point.label),
    22,
  );
  // A label that finds no room becomes a number, which a legend explains.
  const legend = [];
  const labelFor = (at) => {
    const place = placeLabel(centres[at], 7.2 * labels[at].length);
    if (place) return [labels[at], place];
    const text = `${legend.push(points[at].label)}`;
    const { x: near, y } = centres[at];
    return [text, placeLabel(centres[at], 7.2 * text.length) ?? { x: near, near, y: y - 7 }];
  };
  const marks = points.map((point, at) => {
    const [{ x: cx, y: cy }, [text, place]] = [centres[at], labelFor(at)];
    const [[, xLow, xHigh], [, yLow, yHigh]] = [point.x, point.y].map(extent);
    return svg(
      "g.point",
      svg(
        "title",
        `${point.label}: ${xTitle} ${pointText(point.x)}, ${yTitle} ${pointText(point.y)}`,
      ),
      isShown(xLow) && svg("line", { x1: x(xLow), x2: x(xHigh), y1: cy, y2: cy }),
      isShown(yLow) && svg("line", { x1: cx, x2: cx, y1: y(yLow), y2: y(yHigh) }),
      svg([point.x, point.y].some(isUnsure) ? "circle.unsure" : "circle", { cx, cy, r: 4.5 }),
      pointLabel(text, cx, cy, place),
    );
  });
  const chart = svg(
    "svg.chart.scatter",
    {
      viewBox: `0 0 ${right + 8} 322`,
      role: "img",
      "aria-label": `${xTitle} against ${yTitle}, as in the table`,
    },
    gridRows(y, left, right),
    gridColumns(x, top, bottom),
    svg("text", { x: 0, y: 12 }, `↑ ${yTitle}`),
    svg("text.end", { x: right, y: bottom + 36 }, `${xTitle} →`),
    marks,
  );
  const entries = legend.map((label, at) => [at > 0 && " · ", `${at + 1}: `, el("bdi", label)]);
  return legend.length ? el("div", chart, el("p.note.numbers", entries)) : chart;
}

// A label that had to move away from its point is tied to it by a line.
function pointLabel(text, cx, cy, { x, y, near }) {
  return [
    Math.abs(near - cx) > 10 && svg("line.tie", { x1: cx, y1: cy, x2: near, y2: y - 4 }),
    svg(x < cx ? "text.end" : "text", { x: near, y }, text),
  ];
}

// Where a label may go: how far to either side of its point, and how far below it.
const LABEL_OFFSETS = [
  ...[-6, 15].map((drop) => [7, drop]),
  ...[4, -14, 22, -28, 36, -42, 50].map((drop) => [22, drop]),
];

// Gives a function that takes, for a point's label, the first spot where it covers nothing. One
// that lies nearer to another point would mislead, so those come last.
function labelPlacer(centres, box) {
  const taken = centres.map(({ x, y }) => ({ x: x - 5, y: y + 6, width: 10 }));
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < 13;
  const isInside = ({ x, y, width }) =>
    x > box.left && x + width < box.right && y > box.top && y < box.bottom;
  const distance = (spot, centre) => Math.hypot(spot.near - centre.x, spot.y - 4 - centre.y);
  return (own, width) => {
    const free = LABEL_OFFSETS.flatMap(([gap, drop]) => [
      { x: own.x + gap, near: own.x + gap, y: own.y + drop, width },
      { x: own.x - gap - width, near: own.x - gap, y: own.y + drop, width },
    ]).filter((spot) => isInside(spot) && !taken.some((other) => overlap(spot, other)));
    const isOwn = (spot) => centres.every((each) => distance(spot, each) >= distance(spot, own));
    const place = free.find(isOwn) ?? free[0];
    if (place) taken.push(place);
    return place;
  };
}
