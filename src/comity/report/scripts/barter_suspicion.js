// Who suspected whom in a match of Barter: each trader's lists, accusations and forecasts.

function forecastSquare(forecasts, whose) {
  if (!forecasts.length) return null;
  const chance = mean(forecasts.map((each) => each.p));
  const tone = chance >= 0.7 ? "bad" : chance <= 0.3 ? "good" : "warn";
  return square(`${tone}.chance`, `${whose}: ${percent(chance)}`, Math.round(100 * chance));
}

const STANCES = [
  ["good", "●", "listed as a partner"],
  ["bare", "·", "left off the list"],
  ["bad", "!", "accused"],
];

function suspicionSection(match, at) {
  const seats = [...match.seats.keys()];
  const stance = (by) => (round, about) => {
    const post = postOf(round, by);
    const forecasts = round.forecasts.filter((each) => each.from === by && each.to === about);
    if (forecasts.length) return forecastSquare(forecasts, "Forecast");
    if (post.reports?.some((each) => each.about === about && !each.received))
      return square("bad", "Accused", "!");
    return post.partners?.includes(about)
      ? square("good", "Listed", "●")
      : square("bare", "Not listed", "·");
  };
  const own = (by) =>
    el(
      "article.card",
      el("h3", withRole(match, by)),
      roundGrid(
        `${nameOf(match, by)}’s suspicion`,
        match,
        at,
        seats.filter((s) => s !== by),
        stance(by),
      ),
      folded(
        `${nameOf(match, by)}’s reasons for this forecast`,
        turnOf(match.rounds[at - 1], by).forecastReasoning,
      ),
    );
  const pooled = (round, about) =>
    forecastSquare(
      round.forecasts.filter((each) => each.to === about),
      "Mean forecast",
    );
  const isHidden = isWhole(match) && !match.seats[0].role;
  const watchers = isWhole(match)
    ? seats.filter((s) => match.seats[s].role !== "cartel")
    : [match.me];
  return section(
    "Who suspected whom",
    [
      "A column is a round.",
      isHidden && " Only traders forecast, so each one’s suspicion is shown with the roles.",
    ],
    squareKey(
      ...(isHidden
        ? []
        : STANCES.map(([tone, sign, words]) => [el(`span.square.${tone}`, sign), words])),
      [el("span.square.warn.chance", "50"), "% chance that it is in the cartel"],
    ),
    el(
      "div.cards.suspicions",
      isHidden &&
        el(
          "article.card",
          el("h3", "The traders together"),
          roundGrid("Mean forecast", match, at, seats, pooled),
        ),
      !isHidden && watchers.map(own),
    ),
  );
}
