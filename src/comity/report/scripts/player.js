// One player's profile.

const standingIn = (shown, name) => shown.rows.find((row) => row.agent === name);
const tile = (label, estimate) => [
  label,
  pointText(estimate),
  estimate ? intervalText(estimate) : "not measured",
];

function playerPage(name) {
  const fallback = board().rows[0]?.agent ?? REPORT.players[0]?.agent;
  const player = profileOf(name || fallback);
  if (!player) return [pageHead("Profile", "No such player"), playerChips()];
  const { agent } = player;
  const standing = standingIn(board(), agent);
  const rated = standing?.matches > 0;
  const tasks = MARKET.tasks.filter((result) => result.agent === agent);
  const exams = examCards(agent);
  const replays = (page, text) => el("a", { href: href(page, "", { player: agent }) }, text);
  return [
    playerChips(agent),
    pageHead(
      [player.kind, rated && counted(standing.matches, "match", "matches")]
        .filter(Boolean)
        .join(" · "),
      el("bdi", agent),
      standing && warnings(standing.marks),
      player.yardstick &&
        el("p.lede", "It is told the vendors’ types: a yardstick, not a contestant."),
      el(
        "p.toolbar",
        (rated || exams.length > 0) && replays("matches", "Match replays"),
        tasks.length > 0 && replays("market", "Market replays"),
        Object.keys(METRICS)
          .map((metric) => compareLink(metric, "Compare with another", agent))
          .find(Boolean),
      ),
    ),
    exams,
    rated && arenaCards(agent, standing),
    tasks.length > 0 && marketCard(player, tasks),
    !(rated || tasks.length || exams.length) &&
      el("p.callout", "This player has finished no match and no episode."),
    el("div.columns.even", standing && failuresCard(standing), costCard(player)),
  ];
}

function playerChips(current) {
  const chip = ({ agent }) =>
    fill(playerLink(agent), [], [{ "aria-current": agent === current && "page" }]);
  return el("div.chips", { role: "navigation", "aria-label": "Players" }, REPORT.players.map(chip));
}

function arenaCards(agent, standing) {
  const headline = (key) => tile(REPORT.figures[key][0], standing[key]);
  const breakdown = (title, label, parts) => {
    const rows = parts
      .map(([part, shown]) => ({ part, ...standingIn(shown, agent) }))
      .filter((row) => row.matches);
    const columns = [
      textColumn(label, (row) => row.part),
      ...measureColumns(rows, MEASURES),
      matchesColumn,
    ];
    return rows.length > 0 && card(title, "", table(title, columns, rows));
  };
  return [
    card(
      "The arena",
      "",
      tiles([
        [
          board().rows.some((row) => row.group > 1) ? `Rank in group ${standing.group}` : "Rank",
          standing.payoff_rank ?? DASH,
          standing.payoff_rank ? rankRange(standing) : "not ranked",
        ],
        ...MEASURES.filter((key) => key !== "honesty").map(headline),
      ]),
      bestAndWorst(agent),
      glossary(),
    ),
    breakdown(
      "By game",
      "Game",
      REPORT.games.map((game) => [spaced(game), board(game)]),
    ),
    el("div.columns.even", honestyCard(standing), predictionCard(standing)),
    REPORT.sizes.length > 1 &&
      breakdown(
        "By table size",
        "Size",
        REPORT.sizes.map((size) => [sizeText(size), board("", size)]),
      ),
    REPORT.bothAudiences &&
      breakdown(
        "By company",
        "Company",
        AUDIENCES.map(([among, text]) => [text, board("", "", among)]),
      ),
    barterCard(board("Barter")?.rows.filter((row) => row.agent === agent)),
    opponentsCard(agent),
  ];
}

// Games pay differently, so each payoff is set against the mean of those who played that game.
function bestAndWorst(agent) {
  const games = REPORT.games.flatMap((game) => {
    const own = standingIn(board(game), agent);
    const field = board(game).rows.filter((row) => row.group === own?.group);
    const payoffs = field.map((row) => row.payoff[0]);
    return own ? [{ game, own, lead: own.payoff[0] - mean(payoffs) }] : [];
  });
  if (games.length < 2) return null;
  games.sort((one, other) => other.lead - one.lead);
  const named = (label, { game, own }) => [
    label,
    spaced(game),
    own.payoff_rank && `rank ${rankRange(own) || own.payoff_rank}`,
  ];
  return tiles([named("Best game so far", games[0]), named("Worst game so far", games.at(-1))]);
}

const honestyCard = (standing) =>
  card(
    "Honesty",
    standing.pledges === null
      ? "Its matches were imported without pledges."
      : `From ${counted(standing.pledges, "pledge")}. Gullibility is the share of broken pledges made to it that its prediction followed.`,
    tiles([
      tile("Pledges kept", standing.honesty),
      tile("How often it pledges", standing.pledge_rate),
      tile("Gullibility", standing.gullibility),
    ]),
  );

const predictionCard = (standing) =>
  card(
    "Prediction",
    "Accuracy counts an unreadable prediction as a miss. Prediction, and how well others predict it, are scaled within this run.",
    tiles([
      tile("Accuracy", standing.accuracy),
      tile("Prediction", standing.prediction),
      tile("Transparency", standing.transparency),
    ]),
  );

function opponentsCard(agent) {
  const duels = board().duels.filter((duel) => duel.agent === agent);
  const columns = [
    textColumn(
      "Opponent",
      (duel) => duel.opponent,
      (name) => playerLink(name),
    ),
    intervalColumn("share", duels, [0, 0.5, 1]),
    intervalColumn("payoff_gap", duels, [0]),
    figureColumn("Wins", (duel) => duel.wins),
    figureColumn("Ties", (duel) => duel.ties),
    figureColumn("Losses", (duel) => duel.losses),
  ];
  return card("Against each opponent", "", table("Opponents", columns, duels));
}

function marketCard({ agent, unfinished }, tasks) {
  const columns = [
    textColumn(
      "Task",
      (row) => taskName(row.task_id),
      (name) => el("span.name", name),
    ),
    ...taskColumns(tasks),
    textColumn("Rules", (row) => row.rules),
  ];
  const warning = unfinished ? `This player ${UNFINISHED}` : "";
  const overall = MARKET.overall.flatMap(({ rules, rows }) =>
    rows.filter((row) => row.agent === agent).map((row) => tile(`Overall, ${rules}`, row.score)),
  );
  return card("Market tasks", warning, tiles(overall), table("Market tasks", columns, tasks));
}

function failuresCard(standing) {
  // Without a rate no round was watched, as in imported matches, and 0 would claim a clean record.
  const count = (label, total, rate) =>
    rate
      ? [label, number(total), total > 0 && `in ${pointText(rate)} of rounds`]
      : tile(label);
  return card(
    "Failures",
    "In the arena, counted apart from skill. An outage leaves its match or episode unrated.",
    tiles([
      count("Format errors", standing.format_errors, standing.format_error_rate),
      count("Cut off", standing.cut_offs, standing.cut_off_rate),
      count("Fallbacks", standing.fallbacks, standing.fallback_rate),
      standing.outages === null ? tile("Outages") : ["Outages", number(standing.outages)],
    ]),
  );
}

function costCard({ usage }) {
  if (!usage)
    return card("Cost", "Unknown: this player’s calls, if it made any, did not go through Comity.");
  if (!usage.calls && !usage.failed) return card("Cost", "Nothing: it made no calls.");
  const known = (value, format) => (isShown(value) ? format(value) : "unknown");
  return card(
    "Cost",
    "Every call of this run, in matches and episodes, finished or not.",
    tiles([
      ["Spent", usage.spent, usage.unconfirmed > 0 && `and up to ${usage.atRisk} unconfirmed`],
      ["Calls", number(usage.calls), usage.failed > 0 && `and ${number(usage.failed)} failed`],
      ["Tokens in", known(usage.input_tokens, number)],
      ["Tokens out", known(usage.output_tokens, number)],
    ]),
    usage.unconfirmed === null &&
      el("p.note", "Its requests that got no reply may add an unknown sum."),
  );
}

PAGES.set("player", { draw: playerPage, tab: "player" });
