// Nodes on a ring with curved arrows between them, for both kinds of replay.

const NODE_RADIUS = 19;
const CENTRE = { x: 0, y: 0 };

function ring(count, radius) {
  const turn = count === 2 ? Math.PI : count === 4 ? -0.75 * Math.PI : -Math.PI / 2;
  return Array.from({ length: count }, (_, at) => {
    const angle = turn + (2 * Math.PI * at) / count;
    return { x: 1.2 * radius * Math.cos(angle), y: radius * Math.sin(angle) };
  });
}

function toward(from, to, distance) {
  const share = distance / Math.hypot(to.x - from.x, to.y - from.y);
  return { x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) };
}

function aside(point, from, to, distance) {
  const share = distance / Math.hypot(to.x - from.x, to.y - from.y);
  return { x: point.x + share * (to.y - from.y), y: point.y - share * (to.x - from.x) };
}

// Each arrow bends to its own left, so the two between a pair never overlap.
function arrow(from, to, { kind, width = 2, bend = 22, title }) {
  const control = aside({ x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 }, from, to, bend);
  const start = toward(from, control, NODE_RADIUS + 3);
  const tip = toward(to, control, NODE_RADIUS + 4);
  const neck = toward(tip, control, 7 + width);
  const wings = [1, -1].map((side) => aside(neck, control, tip, side * (3 + width * 0.7)));
  const xy = (point) => `${point.x.toFixed(1)},${point.y.toFixed(1)}`;
  return svg(
    `g.arrow.${kind}`,
    svg("title", title),
    svg("path", { d: `M${xy(start)} Q${xy(control)} ${xy(neck)}`, "stroke-width": width }),
    svg("polygon", { points: [tip, ...wings].map(xy).join(" ") }),
  );
}

function node(at, { kind, mark, labels }) {
  const above = at.y < -1;
  const top = above ? at.y - NODE_RADIUS - 15 * labels.length + 7 : at.y + NODE_RADIUS + 17;
  return svg(
    `g.node.${kind}`,
    svg("circle", { cx: at.x, cy: at.y, r: NODE_RADIUS }),
    svg("text.mark", { x: at.x, y: at.y + 5 }, mark),
    labels.map((label, line) => svg("text.label", { x: at.x, y: top + 15 * line }, label)),
  );
}

function graph(label, places, ...content) {
  const heights = places.map((place) => place.y);
  const [top, bottom] = [Math.min(...heights) - 56, Math.max(...heights) + 56];
  const viewBox = `-200 ${top} 400 ${bottom - top}`;
  return svg("svg.graph", { viewBox, role: "img", "aria-label": label }, content);
}

function legend(entries) {
  const sample = (kind) =>
    svg(
      `svg.arrow.${kind}`,
      { viewBox: "0 0 28 8" },
      svg("path", { d: "M1,4 H27", "stroke-width": 2.5 }),
    );
  return el(
    "ul.legend",
    entries.map(([kind, text]) => el("li", sample(kind), text)),
  );
}
