// One player's profile.

// The first of these tables that has a row for the player, with that row.
function findRow(tables, name) {
  const shown = tables.find(({ rows }) => rows.some((row) => row.name === name));
  return shown ? [shown, shown.rows.find((row) => row.name === name)] : [];
}

function playerPage(name) {
  const wanted = name || (board().standings[0]?.rows[0].name ?? REPORT.players[0]?.agent);
  const names = REPORT.players.map((each) => each.agent);
  const player = REPORT.players[names.indexOf(meant(wanted ?? "", names))];
  if (!player) return [pageHead("Profile", "No such player"), playerChips()];
  const { agent } = player;
  const [standings, standing] = findRow(board().standings, agent);
  const [exams, markets] = [examCards(agent), marketCards(agent)];
  const replays = (page, text) => el("a", { href: href(page, "", { player: agent }) }, text);
  const details = REPORT.details.map((shown) => findRow([shown], agent)).filter(([shown]) => shown);
  return [
    playerChips(agent),
    pageHead(
      player.kind,
      el("bdi", agent),
      warnings(standing?.marks ?? []),
      player.baseline && el("p.lede", "It is told the vendors’ types: a baseline, with no rank."),
      el(
        "p.toolbar",
        (standing || exams.length > 0) && replays("matches", "Match replays"),
        markets.length > 0 && replays("market", "Market replays"),
        Object.keys(METRICS)
          .map((metric) => compareLink(metric, "Compare with another", agent))
          .find(Boolean),
      ),
    ),
    exams,
    standing && arenaCards(agent, standings, standing),
    markets,
    !(standing || markets.length || exams.length) &&
      el("p.callout", "This player has finished no match and no episode."),
    el(
      "div.columns.even",
      details.map(([shown, row]) =>
        card(shown.title, "", tiles(rowTiles(shown, row)), glossary(shown)),
      ),
      costCard(player),
    ),
  ];
}

function playerChips(current) {
  const chip = ({ agent }) =>
    fill(playerLink(agent), [], [{ "aria-current": agent === current && "page" }]);
  return el("div.chips", { role: "navigation", "aria-label": "Players" }, REPORT.players.map(chip));
}

function arenaCards(agent, standings, standing) {
  const breakdown = (title, subject, parts) => {
    const tables = parts.map(([part, shown]) => [part, shown.standings]);
    const shown = acrossTables(title, subject, agent, tables);
    const games = subject === "game" && wordsAndGames(["pledge"], REPORT.games);
    return shown.rows.length > 0 && card(title, "", resultsTable(shown), games);
  };
  const rank = [
    board().standings.length > 1 ? "Rank in its group" : "Rank",
    standing.rank?.[0] ?? DASH,
    standing.rank ? rankRange(standing.rank) : "not ranked",
  ];
  const isOwn = (each) => each.name === agent;
  return [
    card(
      "The arena",
      "",
      tiles([rank, ...rowTiles(standings, standing)]),
      bestAndWorst(agent),
      glossary(standings),
    ),
    breakdown(
      "By game",
      "game",
      REPORT.games.map((game) => [spaced(game), board(game)]),
    ),
    REPORT.sizes.length > 1 &&
      breakdown(
        "By size",
        "size",
        REPORT.sizes.map((size) => [sizeText(size), board("", size)]),
      ),
    REPORT.bothAudiences &&
      breakdown(
        "By company",
        "company",
        AUDIENCES.map(([among, text]) => [text, board("", "", among)]),
      ),
    ownTables(REPORT.games).map((each) =>
      resultsCard(each, spaced(each.name), each.rows.filter(isOwn)),
    ),
    REPORT.opponents
      .filter(isOwn)
      .map((each) => card(each.title, "", resultsTable(each, each.rows, "Opponents"))),
  ];
}

// Games pay differently, so each payoff is set against the mean of those who played that game.
function bestAndWorst(agent) {
  const games = REPORT.games.flatMap((game) => {
    const [shown, own] = findRow(board(game).standings, agent);
    const payoff = (row) => cellOf(shown, row, "payoff")?.[0];
    if (!own || !isShown(payoff(own))) return [];
    return [{ game, own, lead: payoff(own) - mean(shown.rows.map(payoff).filter(isShown)) }];
  });
  if (games.length < 2) return null;
  games.sort((one, other) => other.lead - one.lead);
  const named = (label, { game, own }) => [
    label,
    spaced(game),
    own.rank && `rank ${rankRange(own.rank) || own.rank[0]}`,
  ];
  return tiles([named("Best game so far", games[0]), named("Worst game so far", games.at(-1))]);
}

function marketCards(agent) {
  const tasks = REPORT.markets.flatMap((market) => market.tasks).map((each) => [each.name, [each]]);
  const shown = acrossTables("Market tasks", "task", agent, tasks);
  const overall = REPORT.markets.flatMap(({ rules, overall }) => {
    const [, row] = findRow([overall], agent);
    const score = row && cellOf(overall, row, "score");
    if (!score) return [];
    return [
      [`Overall, ${rules}`, pointText(score), intervalText(score)],
      [`Episodes, ${rules}`, pointText(cellOf(overall, row, "episodes"))],
    ];
  });
  return shown.rows.length ? [card(shown.name, "", tiles(overall), resultsTable(shown))] : [];
}

function costCard({ usage }) {
  if (!usage)
    return card("Cost", "Unknown: this player’s calls, if it made any, did not go through Comity.");
  if (!usage.calls && !usage.failed) return card("Cost", "Nothing: it made no calls.");
  return card(
    "Cost",
    "Every call of this run, in matches and episodes, finished or not.",
    tiles([
      ["Spent", usage.spent, usage.unconfirmed > 0 && `and up to ${usage.atRisk} unconfirmed`],
      ["Calls", number(usage.calls), usage.failed > 0 && `and ${number(usage.failed)} failed`],
      ["Tokens in", orUnknown(usage.input_tokens, number)],
      ["Tokens out", orUnknown(usage.output_tokens, number)],
    ]),
    usage.unconfirmed === null &&
      el("p.note", "Its requests that got no reply may add an unknown sum."),
  );
}

PAGES.set("player", { draw: playerPage, tab: "player" });
