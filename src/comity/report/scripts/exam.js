// The exam: each paper's standings, and score against cost.

const PAPERS = REPORT.papers;
const isSitter = (row) => !row.yardstick;

const headlineFigure = (paper) => (paper.headline === "score" ? "exam_score" : "payoff");

function paperTable(paper, rows) {
  const marks = paper.headline === "score" ? [0, 100] : [];
  const used = (label, key) => ({
    label,
    key: (row) => row[key][0],
    cell: (row) => (isSitter(row) ? pointText(row[key]) : DASH),
  });
  const columns = [
    playerColumn,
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
  const notes = findings([...REPORT.provenanceNotes, ...paper.notes]);
  return [
    pageHead(paper.title, "Exam", el("p.note", "Bars and small figures are 95% intervals.")),
    PAPERS.length > 1 && el("div.toolbar", picker("Paper", "paper", choices)),
    el("section.card", paperTable(paper, paper.rows), notes, compareLink("exam")),
    examPriceCard(paper),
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
    table(title, [playerColumn, ...parts.map(column)], rows),
    folded("Who they are", meanings.map((each) => each.join(": ")).join("\n")),
  );
}

function examPriceCard(paper) {
  const rows = paper.rows.filter(isSitter).map((row) => ({ ...row, score: row[paper.headline] }));
  return priceCard(headlineFigure(paper), "matches", rows, PAPERS.length > 1 && paper.title);
}

function examCards(agent) {
  return PAPERS.map((paper) => {
    const rows = paper.rows.filter((row) => row.profile === agent);
    return rows.length > 0 && card("The exam", paper.title, paperTable(paper, rows));
  }).filter(Boolean);
}

PAGES.set("exam", { draw: examPage, tab: "exam" });
