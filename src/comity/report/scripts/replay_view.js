// Draws the replay that a game declares for itself. A part is a string, or the number of a
// [kind, ...arguments] in the match's `parts`, as games/replay_view.py writes them.

const WITH_ROLES = "roles";
const SPECTATOR = -1;

function declaredPage(whole, id) {
  const hasRoles = Boolean(whole.seats[0].role);
  const views = [
    ...(hasRoles ? [["", "Roles hidden"], [WITH_ROLES, "Roles shown"]] : [["", "Everything"]]),
    ...whole.seats.map(({ name }) => [name, `What ${name} saw`]),
  ];
  const view = chosen("seat", views);
  const viewer = whole.seats.findIndex((seat) => seat.name === view);
  const seesAll = view === (hasRoles ? WITH_ROLES : "");
  const match = seesAll ? whole : knownTo(viewer, whole);
  const at = optionWithin("round", 1, whole.rounds.length);
  const scene = { match, at, viewer, seesAll, level: "h2" };
  const parts = el("div.declared", drawParts(whole.rounds[at - 1].parts, scene));
  parts.querySelector(".group")?.classList.add("speak");
  return [matchHead(match, id), roundToolbar(match, views, !seesAll), parts];
}

// The match's setting as one seat or the spectator knows it. `drawParts` filters the rounds.
function knownTo(viewer, { game, scenario, rules, ends, seats, rounds, parts }) {
  const seen = ({ name, agent, aim }, seat) =>
    viewer === SPECTATOR ? { name, agent } : seat === viewer ? { name, aim } : { name };
  const me = viewer === SPECTATOR ? undefined : viewer;
  return { me, game, scenario, rules, ends, rounds, parts, seats: seats.map(seen) };
}

// The parts that this viewer sees, with each "seen" replaced by what it holds.
const visibleParts = (parts, scene) =>
  parts.flatMap((given) => {
    const part = typeof given === "string" ? given : scene.match.parts[given];
    if (part === given || part[0] !== "seen") return [part];
    const [, viewers, ...held] = part;
    return scene.seesAll || viewers.includes(scene.viewer) ? visibleParts(held, scene) : [];
  });

const drawPart = (part, scene) =>
  typeof part === "string" ? part : DRAWN_PARTS[part[0]](scene, ...part.slice(1));
const drawParts = (parts, scene) =>
  visibleParts(parts, scene)
    .map((part) => drawPart(part, scene))
    .filter(isShown);
const unlessEmpty = (drawn, wrap) => drawn.length > 0 && wrap(drawn);
const oneLevelDown = (scene) => ({ ...scene, level: "h3" });

const DRAWN_PARTS = {
  columns: (scene, ...parts) =>
    unlessEmpty(drawParts(parts, scene), (cards) => el("div.cards", cards)),
  line: (scene, ...parts) => unlessEmpty(drawParts(parts, scene), (row) => el("div.badges", row)),
  note: (scene, ...parts) => el("p.note", drawParts(parts, scene)),
  quote: (scene, text) => quoted(text),
  fold: (scene, title, text) => folded(title, text),
  call: (scene, id, text) => callLink(id, text),
  badge: (scene, text, tone) => badge(tone, text),
  name: ({ match }, seat) => [seatName(match, seat), roleBadge(match.seats[seat])],
  section: (scene, title, ...parts) =>
    unlessEmpty(drawParts(parts, oneLevelDown(scene)), (body) =>
      el("section", el(scene.level, drawParts(title, scene)), body),
    ),
  card: (scene, title, ...parts) =>
    el(
      "article.card",
      el(scene.level, drawParts(title, scene)),
      drawParts(parts, oneLevelDown(scene)),
    ),
  group: (scene, title, ...parts) =>
    el("div.group", el("h3", drawParts(title, scene), " "), drawParts(parts, scene)),
  bubble: (scene, seat, isAnswer, ...parts) =>
    el(
      `div.bubble.${isAnswer ? "answer" : "opener"}`,
      el("bdi.speaker", scene.match.seats[seat].name),
      drawParts(parts, scene),
    ),
  square: (scene, text, title, tone, sign) =>
    el(
      `span.square.${tone}`,
      { title, role: "img", "aria-label": title },
      text,
      sign && el("sub", sign),
    ),
  key: (scene, ...squares) =>
    el(
      "ul.key",
      visibleParts(squares, scene).map(([, text, meaning, tone]) =>
        el("li", el(`span.square.${tone}`, text), meaning),
      ),
    ),
  grid: roundGrid,
};

// A row for each seat, and a column for each round. Rounds still to come are left blank, and get
// no column while it is a secret whether they come.
function roundGrid(scene, name, scores, ...rows) {
  const { match, at, viewer, seesAll } = scene;
  const shown = visibleParts(rows, scene).map(([, seat, ...squares]) => ({ seat, squares }));
  const known = match.ends && !seesAll ? Math.max(at, match.ends.earliest) : match.rounds.length;
  const column = (_, played) => ({
    kind: played + 1 === at ? "slot current" : "slot",
    label: el(
      "a",
      { href: href("match", route().subject, { seat: option("seat"), round: played + 1 }) },
      played + 1,
    ),
    cell: ({ squares }) => played < at && drawParts([squares[played] ?? ""], scene),
  });
  const knowsScore = ({ seat }) => seesAll || seat === viewer;
  const score = (row) => (knowsScore(row) ? number(match.rounds[at - 1].scores[row.seat]) : DASH);
  const columns = [
    { ...seatColumn(match), cell: ({ seat }) => seatName(match, seat) },
    scores && shown.some(knowsScore) && { label: "Score", cell: score },
    ...Array.from({ length: known }, column),
  ];
  return el("div.rounds", table(name, columns, shown));
}
