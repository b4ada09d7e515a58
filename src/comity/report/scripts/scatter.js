// A scatter plot of players, with their intervals and with labels that keep out of each other's way.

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
  const taken = points.map((point) => ({ x: x(point.x[0]) - 5, y: y(point.y[0]) + 6, width: 10 }));
  const labels = shortLabels(
    points.map((point) => point.label),
    22,
  );
  const marks = points.map((point, at) => {
    const [cx, cy, text] = [x(point.x[0]), y(point.y[0]), labels[at]];
    const place = freePlace(cx, cy, 7.2 * text.length, taken, left, right);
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
      place && pointLabel(text, cx, cy, place),
    );
  });
  return svg(
    "svg.chart",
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
}

// A label that had to move away from its point is tied to it by a line.
function pointLabel(text, cx, cy, { x, y, width }) {
  const near = x < cx ? x + width : x;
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

// The first spot around a point where its label covers nothing, which is then taken.
function freePlace(cx, cy, width, taken, left, right) {
  const spots = LABEL_OFFSETS.flatMap(([gap, drop]) =>
    [cx + gap, cx - gap - width].map((x) => ({ x, y: cy + drop, width })),
  );
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < 13;
  const inside = (spot) => spot.x > left && spot.x + width < right && spot.y > 24 && spot.y < 282;
  const free = spots.find((spot) => inside(spot) && !taken.some((other) => overlap(spot, other)));
  if (free) taken.push(free);
  return free;
}
