// Two players compared, in the exam, the arena or the market, as `comity compare` does it.

const METRICS = {
  exam: { label: "The exam", priceCards: () => REPORT.exams.flatMap((exam) => exam.prices).map(priceCard) },
  payoff: { label: "Payoff in the arena", priceCards: () => REPORT.prices.map(priceCard) },
  market: { label: "The market", priceCards: marketPriceCards },
};
const VERDICT_SIGNS = {
  better: ["good", "▲"],
  worse: ["bad", "▼"],
  equivalent: ["plain", "="],
  unclear: ["plain", "?"],
};

function comparePage() {
  const head = pageHead("Is one player better than another?", "Compare");
  if (!REPORT.comparisons.length) {
    return [head, el("p.callout", "It takes two players with results of the same kind.")];
  }
  const metrics = REPORT.comparisons.map(({ metric }) => [metric, METRICS[metric].label]);
  const field = REPORT.comparisons.find((each) => each.metric === chosen("metric", metrics));
  const firsts = field.players.map((name) => [name, name]);
  const first = chosen("a", firsts);
  const seconds = firsts.filter(([name]) => name !== first);
  const second = chosen("b", firsts) === first ? seconds[0][0] : chosen("b", firsts);
  const isKnown = (name, choices) => !option(name) || isShown(choiceOf(name, choices));
  const isMeant = isKnown("metric", metrics) && isKnown("a", firsts) && isKnown("b", firsts);
  const shownPair = href("compare", "", { metric: field.metric, a: first, b: second });
  const swap = { "data-control": "swap", onclick: () => setOptions({ a: second, b: first }) };
  return [
    head,
    el(
      "div.toolbar",
      picker("Results", "metric", metrics),
      picker("First", "a", firsts),
      picker("Second", "b", seconds, second),
      el("button", swap, "Swap"),
    ),
    isMeant ? comparisonCard(field, first, second) : el("p", el("a", { href: shownPair }, "Compare these two")),
    REPORT.provenanceNotes.map((note) => el("p.callout", note)),
    METRICS[field.metric].priceCards(),
  ];
}

function comparisonCard(field, first, second) {
  const places = [first, second].map((name) => field.players.indexOf(name));
  const pair = field.pairs[places.join(" ")];
  const verdict = (...text) => el("h2.speak", text);
  if (!pair) {
    const named = places.map((at) => field.arguments[at]).join(" ");
    return el(
      "section.card.comparison",
      verdict("This pair is not in this file."),
      el("p", "With so many players, it holds only some of the pairs. For this one, run:"),
      el("pre", `comity compare DIR ${named} --metric ${field.metric}`),
    );
  }
  if (pair.refusal) {
    const heading = verdict("They cannot be compared.");
    return el("section.card.comparison", heading, el("p", pair.refusal));
  }
  const [sentence, numbers, ...details] = pair.lines;
  const [tone, sign] = VERDICT_SIGNS[pair.verdict];
  return el(
    "section.card.comparison",
    el("div.verdict", el(`span.badge.${tone}`, { "aria-hidden": "true" }, sign), verdict(sentence)),
    el("p.outcome", numbers),
    el(
      "div.columns.even.centred",
      differenceChart(pair.difference, [second, first]),
      findings(details),
    ),
  );
}

// A link to the comparisons of one kind of results, if there are any. `first` may name a player.
function compareLink(metric, text = "Compare two players", first = "") {
  const players = REPORT.comparisons.find((each) => each.metric === metric)?.players;
  if (!players || (first && !players.includes(first))) return null;
  return el("a", { href: href("compare", "", { metric, a: first }) }, text);
}

PAGES.set("compare", { draw: comparePage, tab: "compare" });
