// "Worth reading": links to the matches and episodes that stand out.

// Each title's best under the filters. If that replay was left out, no second best stands in.
function highlightsSection(kind, filters) {
  const passes = (each) =>
    Object.entries(filters).every(([name, value]) => !value || each.filters[name] === `${value}`);
  const passing = REPORT.highlights.filter((each) => each.kind === kind && passes(each));
  const link = ({ id, game, title, text, moment, pledge, message }) => {
    const marked = (seats) => seats && [moment, ...seats].join("-");
    const inMatch = { round: moment, pledge: marked(pledge), message: marked(message) };
    const options = kind === "match" ? inMatch : { step: moment };
    return el(
      "a.card",
      { href: href(kind, id, options) },
      el("small", kind === "match" ? spaced(game) : taskName(game)),
      el("h3", title),
      el("p", text),
    );
  };
  const links = distinct(passing.map((each) => each.title))
    .map((title) => passing.find((each) => each.title === title))
    .filter(({ id }) => REPLAYS.has(kind, id))
    .map(link);
  return links.length > 0 && section("Worth reading", "", el("div.cards", links));
}
