// The exam: the standings on each test set and length, and score against cost.

// A baseline has no profile, and a player that took a test set twice has one for both rows.
function linkProfiles(exam) {
  const profiles = new Map(exam.profiles);
  for (const shown of [exam.standings, ...exam.parts, ...exam.failures, ...exam.prices]) {
    for (const row of shown.rows) row.profile = profiles.get(row.name) ?? null;
  }
}
REPORT.exams?.forEach(linkProfiles);

function examPage() {
  if (!REPORT.exams.length) return [pageHead("Exam", "Nobody here has taken the exam")];
  const choices = REPORT.exams.map((each, at) => [at, each.title]);
  const exam = REPORT.exams[chosen("test-set", choices)];
  const apart = "Each test set and length has a scale of its own, so they are ranked apart.";
  return [
    pageHead(
      exam.title,
      "Exam",
      REPORT.exams.length > 1 && el("p.note", apart),
      wordsAndGames(["cast", "pledge", "fallback"], exam.games),
    ),
    REPORT.exams.length > 1 && el("div.toolbar", picker("Test set", "test-set", choices)),
    el(
      "section.card",
      resultsTable(exam.standings),
      findings([...REPORT.provenanceNotes, ...exam.notes]),
      glossary(exam.standings),
      compareLink("exam"),
    ),
    exam.prices.map(priceCard),
    exam.parts.map((each) => resultsCard(each)),
    weakestCard(exam, exam.weakest),
    highlightsSection("match", { part: "exam" }),
  ];
}

function weakestCard(exam, weakest) {
  const line = ([name, kind, partner]) => {
    const player = new Map(exam.profiles).get(name);
    const link = el("a", { href: href("matches", "", { player, with: partner }) }, kind);
    return el("p", el("bdi", name), " does worst against ", link, ".");
  };
  const note = "A kind is named only if the player does clearly worse against it than against every other. Each links to those matches.";
  return weakest.length > 0 && card("Weakest kind of partner", note, weakest.map(line));
}

function examCards(agent) {
  const own = (shown) => shown.rows.filter((row) => row.profile === agent);
  return REPORT.exams.filter((exam) => own(exam.standings).length).map((exam) => {
    const names = own(exam.standings).map((row) => row.name);
    return [
      card("The exam", exam.title, resultsTable(exam.standings, own(exam.standings))),
      exam.failures.map((shown) =>
        own(shown).map((row) => card(shown.title, "", tiles(rowTiles(shown, row)), glossary(shown, "What these mean"))),
      ),
      weakestCard(
        exam,
        exam.weakest.filter(([name]) => names.includes(name)),
      ),
    ];
  });
}

PAGES.set("exam", { draw: examPage, tab: "exam" });
