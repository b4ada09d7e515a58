// Draws figures as they are given. An estimate is [value, low, high, the value as text, the interval
// as text]. Its bounds are null where the interval says nothing. Only the dashes are restyled here.

const typeset = (text) => text?.replace(/^-/, "−").replace("-", "–");
const pointText = (estimate) => (estimate ? typeset(estimate[3]) : DASH);
const intervalText = (estimate) => typeset(estimate?.[4]);
const extent = (estimate) => estimate?.slice(0, 3) ?? [];

// A chart is drawn narrower on a phone, so that its text is not scaled down.
const chartWidth = (full) => (innerWidth < 560 ? 330 : full);

// Maps the values, with a margin on either side, onto the range from `start` to `end`.
function scale(values, start, end, margin = 0.04) {
  const known = values.filter(isShown);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const pad = (most - least) * margin || 0.1;
  const [low, high] = [least - pad, most + pad];
  return Object.assign((value) => start + ((end - start) * (value - low)) / (high - low), {
    low,
    high,
  });
}

const tickText = (tick) => withMinus(`${Number(tick.toPrecision(6))}`);

function ticks({ low, high }) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => (high - low) / each <= 6);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, at) => (first + at) * step,
  );
}

const estimateText = (estimate) =>
  estimate ? [el("strong", pointText(estimate)), el("small", intervalText(estimate))] : DASH;

function estimateColumn(figure, estimateOf = (row) => row[figure]) {
  const [label, hint] = REPORT.figures[figure];
  const key = (row) => estimateOf(row)?.[0];
  return { label, hint, key, cell: (row) => estimateText(estimateOf(row)) };
}

// A column of intervals on one scale, which takes in `marks` and draws a line at each.
function intervalColumn(figure, rows, marks = [], estimateOf = (row) => row[figure]) {
  const x = scale([...rows.map(estimateOf).flatMap(extent), ...marks], 0, 100);
  const at = (value) => `${x(value)}%`;
  const drawn = ([value, low, high]) =>
    svg(
      "svg.interval",
      { "aria-hidden": "true" },
      marks.map((mark) => svg("line.guide", { x1: at(mark), x2: at(mark), y1: 0, y2: "100%" })),
      isShown(low) && svg("line.span", { x1: at(low), x2: at(high), y1: "50%", y2: "50%" }),
      svg("circle", { cx: at(value), cy: "50%", r: 4.5 }),
    );
  const cell = (row) => {
    const estimate = estimateOf(row);
    return estimate
      ? el("div.estimate", el("span", estimateText(estimate)), drawn(estimate))
      : DASH;
  };
  return { ...estimateColumn(figure, estimateOf), cell, kind: "wide" };
}

function meter(share) {
  const bar = el("span.meter", el("span", { style: { width: `${100 * share}%` } }));
  return el("span.progress", bar, el("span", share === 1 ? "✓ met" : percent(Math.min(share, 0.99))));
}

// Clicking a bar is a shortcut for the mouse; the stepper does the same by keyboard.
function stepBars(values, current, choose) {
  const [left, right, bottom] = [40, chartWidth(600), 160];
  const y = scale([0, ...values], bottom, 6);
  const width = Math.min(70, (right - left) / values.length);
  const bars = values.map((value, at) => {
    const [step, x] = [at + 1, left + at * width];
    const [top, height] = [y(Math.max(0, value)), Math.max(1, Math.abs(y(value) - y(0)))];
    return svg(
      `g.bar.${value < 0 ? "loss" : "gain"}.${step === current ? "now" : step < current ? "past" : "future"}`,
      { onclick: () => choose(step) },
      svg("title", `Step ${step}: ${signed(number)(value)}`),
      svg("rect.reach", { x, y: 0, width, height: bottom + 20, rx: 4 }),
      svg("rect.value", { x: x + width * 0.18, y: top, width: width * 0.64, height }),
      (width > 20 || step % (width > 6 ? 5 : 10) === 0) &&
        svg("text.middle", { x: x + width / 2, y: bottom + 15 }, step),
    );
  });
  const label = `Rewards: ${values.map(number).join(", ")}`;
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${right + 8} 182`, role: "img", "aria-label": label },
    bars,
    gridRows(y, left, right),
  );
}

const gridRows = (y, left, right) =>
  ticks(y).map((tick) => [
    svg(tick ? "line.grid" : "line.guide", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
    svg("text.end", { x: left - 6, y: y(tick) + 4 }, tickText(tick)),
  ]);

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
    const unsure = [point.x, point.y].some((each) => each[4] && !isShown(each[1]));
    return svg(
      unsure ? "g.point.unsure" : "g.point",
      svg(
        "title",
        `${point.label}: ${xTitle} ${pointText(point.x)}, ${yTitle} ${pointText(point.y)}`,
      ),
      isShown(point.x[1]) && svg("line", { x1: x(point.x[1]), x2: x(point.x[2]), y1: cy, y2: cy }),
      isShown(point.y[1]) && svg("line", { x1: cx, x2: cx, y1: y(point.y[1]), y2: y(point.y[2]) }),
      svg("circle", { cx, cy, r: 4.5 }),
      place &&
        svg(
          place.x < cx ? "text.end" : "text",
          { x: place.x < cx ? cx - 7 : place.x, y: place.y },
          text,
        ),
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
    ticks(x).map((tick) => [
      svg("line.grid", { x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
      svg("text.middle", { x: x(tick), y: bottom + 16 }, tickText(tick)),
    ]),
    svg("text", { x: 0, y: 12 }, `↑ ${yTitle}`),
    svg("text.end", { x: right, y: bottom + 36 }, `${xTitle} →`),
    marks,
  );
}

// The first spot around a point where its label covers nothing, which is then taken.
function freePlace(cx, cy, width, taken, left, right) {
  const spots = [-7, 16, -21, 30].flatMap((rise) =>
    [cx + 7, cx - 7 - width].map((x) => ({ x, y: cy + rise, width })),
  );
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < 13;
  const inside = (spot) => spot.x > left && spot.x + width < right;
  const free = spots.find((spot) => inside(spot) && !taken.some((other) => overlap(spot, other)));
  if (free) taken.push(free);
  return free;
}
