// The exam: each paper's standings, score against cost, and two players compared.

const PAPERS = REPORT.exam.papers;
const isSitter = (row) => row.profile !== null;

const sitterColumn = textColumn(
  "Player",
  (row) => row.agent,
  (name, row) => [
    isSitter(row) ? playerLink(row.profile, name) : [el("bdi.name", name), " *"],
    row.marks.length > 0 && el("span.badges", warnings(row)),
  ],
);

const headlineFigure = (paper) => (paper.headline === "score" ? "exam_score" : "payoff");

function paperTable(paper, rows) {
  const marks = paper.headline === "score" ? [0, 100] : [];
  const used = (label, key) => ({
    label,
    key: (row) => row[key][0],
    cell: (row) => (isSitter(row) ? row[key][3] : DASH),
  });
  const columns = [
    sitterColumn,
    intervalColumn(headlineFigure(paper), rows, marks, (row) => row[paper.headline]),
    paper.headline === "score" && estimateColumn("payoff"),
    estimateColumn("honesty"),
    estimateColumn("prediction_skill"),
    figureColumn("Fallbacks", (row) => row.fallbacks),
    used("Tokens out", "tokens"),
    used("Cost", "cost"),
    matchesColumn,
  ];
  return table("Exam standings", columns, rows);
}

function examPage() {
  if (!PAPERS.length) return [pageHead("Exam", "Nobody here has sat the exam")];
  const choices = PAPERS.map((each, at) => [at, each.title]);
  const paper = PAPERS[chosen("paper", choices)];
  const scored = paper.rows.filter((row) => isSitter(row) && row[paper.headline]);
  const notes = [...REPORT.provenanceNotes, ...paper.notes].map((note) => el("li", note));
  return [
    pageHead(paper.title, "Exam", el("p.note", "Bars and small figures are 95% intervals.")),
    PAPERS.length > 1 && el("div.toolbar", picker("Paper", "paper", choices)),
    el("section.card", paperTable(paper, paper.rows), el("ul.findings", notes)),
    el("div.columns.even", priceCard(paper, scored), comparisonCard()),
    breakdownCard(paper, scored, "By game", "games", (game) => [spaced(game)]),
    breakdownCard(paper, scored, "By kind of partner", "partners", (kind) => [
      spaced(kind),
      paper.partners[kind],
    ]),
    highlightsSection("match", { part: "exam" }),
  ];
}

function breakdownCard(paper, rows, title, key, describe) {
  if (!rows.length) return null;
  const column = (part) => {
    const [label, hint] = describe(part);
    return { ...estimateColumn(headlineFigure(paper), (row) => row[key][part]), label, hint };
  };
  const parts = distinct(rows.flatMap((row) => Object.keys(row[key])));
  const meanings = parts.map(describe).filter(([, hint]) => hint);
  return card(
    title,
    "",
    table(title, [sitterColumn, ...parts.map(column)], rows),
    folded("Who they are", meanings.map((each) => each.join(": ")).join("\n")),
  );
}

function priceCard(paper, rows) {
  const [label] = REPORT.figures[headlineFigure(paper)];
  const title = `${label} against cost`;
  const priced = rows.filter((row) => isShown(row.cost[0]));
  if (!priced.some((row) => row.cost[0] > 0)) {
    return card(title, "No player with a result has a known cost above 0.");
  }
  const unknown = rows.filter((row) => !priced.includes(row)).map((row) => row.agent);
  const points = priced.map((row) => ({ label: row.agent, x: row.cost, y: row[paper.headline] }));
  return card(
    title,
    unknown.length > 0 && `Left out, as their cost is unknown: ${unknown.join(", ")}.`,
    scatter(points, "Cost in dollars", label, [0]),
  );
}

function comparisonCard() {
  const pairs = REPORT.exam.comparisons;
  if (!pairs.length) return card("Compare", "It takes two players who have sat the exam.");
  const choices = (names) => distinct(names).map((name) => [name, name]);
  const firsts = choices(pairs.map((pair) => pair.a));
  const own = pairs.filter((pair) => pair.a === chosen("a", firsts));
  const seconds = choices(own.map((pair) => pair.b));
  const [verdict, ...details] = own.find((pair) => pair.b === chosen("b", seconds)).lines;
  return card(
    "Compare",
    "On the deals that both played, as comity compare does.",
    el("div.toolbar", picker("First", "a", firsts), picker("Second", "b", seconds)),
    el("p.outcome.speak", el("strong", verdict)),
    details.map((line) => el("p.compared", line)),
  );
}

function examCards(agent) {
  return PAPERS.map((paper) => {
    const rows = paper.rows.filter((row) => row.profile === agent);
    return rows.length > 0 && card("The exam", paper.title, paperTable(paper, rows));
  }).filter(Boolean);
}

PAGES.set("exam", { draw: examPage, tab: "exam" });
