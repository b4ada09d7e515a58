// Draws metrics as they are given. An estimate is a `Cell` of tables.py: [value, its text, the
// interval's text, low, high]. Only the dashes are restyled here.

const typeset = (text) => text?.replace(/(?<!\S)-/g, "−").replace("-", "–");
const pointText = (estimate) => (estimate ? typeset(estimate[1]) : DASH);
const intervalText = (estimate) => typeset(estimate?.[2]);
// Its value, low and high. The last two are null where the interval says nothing.
const extent = (estimate) => (estimate ? [estimate[0], estimate[3], estimate[4]] : []);
const isUnsure = (estimate) => estimate[2]?.startsWith("too few");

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

const interval = (estimate) =>
  el(isUnsure(estimate) ? "small.unsure" : "small", intervalText(estimate));
const estimateText = (estimate) =>
  estimate ? [el("strong", pointText(estimate)), interval(estimate)] : DASH;

// Draws a column's estimates on one scale, which takes in `marks` and has a line at each.
function intervalDrawer(estimates, marks) {
  const x = scale([...estimates.flatMap(extent), ...marks], 0, 100);
  const at = (value) => `${x(value)}%`;
  const drawn = (estimate, [value, low, high] = extent(estimate)) =>
    svg(
      "svg.interval",
      { "aria-hidden": "true" },
      marks.map((mark) => svg("line.guide", { x1: at(mark), x2: at(mark), y1: 0, y2: "100%" })),
      isShown(low) && svg("line.span", { x1: at(low), x2: at(high), y1: "50%", y2: "50%" }),
      svg(isUnsure(estimate) ? "circle.unsure" : "circle", { cx: at(value), cy: "50%", r: 4.5 }),
    );
  return (estimate) =>
    estimate ? el("div.estimate", el("span", estimateText(estimate)), drawn(estimate)) : DASH;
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

const gridColumns = (x, top, bottom) =>
  ticks(x).map((tick) => [
    svg(tick ? "line.grid" : "line.guide", { x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
    svg("text.middle", { x: x(tick), y: bottom + 16 }, tickText(tick)),
  ]);

// A difference and its interval, on a scale with 0 in the middle. `sides` name its left and right.
function differenceChart([value, low, high], sides) {
  const [right, middle, bottom] = [chartWidth(470), 56, 78];
  const reach = Math.max(...[value, low, high].map(Math.abs));
  const x = scale([-reach, reach], 14, right - 6, 0.08);
  const [less, more] = shortLabels(sides, right > 400 ? 28 : 20);
  return svg(
    "svg.chart.difference",
    { viewBox: `0 0 ${right + 8} 100`, "aria-hidden": "true" },
    gridColumns(x, 34, bottom),
    svg("text.end", { x: x(0) - 8, y: 12 }, less),
    svg("text.end", { x: x(0) - 8, y: 27 }, "← is better"),
    svg("text", { x: x(0) + 8, y: 12 }, more),
    svg("text", { x: x(0) + 8, y: 27 }, "is better →"),
    isShown(low) && svg("line.span", { x1: x(low), x2: x(high), y1: middle, y2: middle }),
    svg(isShown(low) ? "circle" : "circle.unsure", { cx: x(value), cy: middle, r: 6.5 }),
  );
}
