// The viewer's page of a run: how far it is, each player's calls, and what has gone wrong.

const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString("en-GB");
const secondsText = (seconds) => `${fixed(seconds < 1 ? 2 : 1)(seconds)} s`;
const jobTitle = ({ kind, game }) =>
  !game ? "Match or episode" : kind === "match" ? spaced(game) : taskName(game);
const roundWord = ({ kind }) => (kind === "match" ? "round" : "step");
const wordsColumn = (label, key) => ({
  label,
  text: true,
  cell: (row) => el("div.words", { dir: "auto" }, key(row)),
});
const agentColumn = { label: "Player", text: true, cell: (row) => playerLink(row.agent) };

// A request that a killed run left behind looks like one in flight, so only its time is told.
function standingOf({ waiting, outages }) {
  if (outages.length) return badge("bad", "✕ broken off by ", el("bdi", outages.at(-1).agent));
  const since = Math.min(...waiting.map(({ sent }) => sent));
  const names = distinct(waiting.map(({ agent }) => agent)).join(", ");
  return names && el("span.note", "asked ", el("bdi", names), ` at ${clock(since)}`);
}

function totalsCard({ players, recordsErrors }) {
  const invalid = ({ agent, invalid, calls }) =>
    invalid
      ? [
          el("a", { href: href("run", "", { player: agent }) }, number(invalid)),
          calls > 0 && el("small", `${percent(invalid / calls)} of calls`),
        ]
      : "0";
  const spent = ({ cost, costText, unconfirmed, atRisk }) => [
    costText,
    unconfirmed > 0 && el("small", `and up to ${atRisk} unconfirmed`),
    unconfirmed === null && cost !== null && el("small", "and an unknown sum unconfirmed"),
  ];
  const columns = [
    { ...agentColumn, key: (row) => row.agent },
    figureColumn("Calls", (row) => row.calls),
    recordsErrors && { ...figureColumn("Invalid replies", (row) => row.invalid), cell: invalid },
    { ...figureColumn("Cost", (row) => row.cost), cell: spent },
    figureColumn("Failed requests", (row) => row.failed),
    recordsErrors && figureColumn("Time per call", (row) => row.pace, secondsText),
  ];
  return card(
    "Calls",
    players.length
      ? "An invalid reply is one that the game refused. A failed request brought no reply to use, " +
          "but may have been billed. One that was lost to a kill counts once no run is writing."
      : "No model or A2A agent has answered a call in this folder.",
    players.length > 0 && table("Players", columns, players),
  );
}

function unfinishedCard({ unfinished, unfinishedCount }) {
  const link = (job) => {
    const latest = { [roundWord(job)]: job.round > 2 && job.round - 1 };
    return el("a.name", { href: href(job.kind, job.id, latest) }, jobTitle(job));
  };
  const columns = [
    { label: "Replay", text: true, cell: link },
    wordsColumn("Players", (job) => job.agents.join(", ")),
    { label: "At", text: true, cell: (job) => orDash(job.round, (n) => `${roundWord(job)}\xa0${n}`) },
    { label: "Calls", cell: (job) => number(job.callCount) },
    { label: "Invalid", cell: (job) => number(job.invalid) },
    { label: "State", text: true, cell: (job) => el("span.badges", standingOf(job) || DASH) },
  ];
  const isCut = unfinishedCount > unfinished.length;
  return (
    unfinished.length > 0 &&
    card(
      "Unfinished",
      isCut && `The ${unfinished.length} of ${number(unfinishedCount)} that moved last.`,
      table("Unfinished", columns, unfinished),
    )
  );
}

function refusedCard({ refused, players, recordsErrors }) {
  if (!players.length) return null;
  if (!recordsErrors && !refused.rows.length) {
    return card("Invalid replies", "This folder’s prompts and refusals were not recorded with its calls.");
  }
  const which = (call) => [
    callLink(call.id, topicOf(call)),
    el("div.note", el("bdi.name", call.agent)),
  ];
  const columns = [
    { label: "Call", text: true, cell: which },
    wordsColumn("Why it was refused", (call) => call.error),
  ];
  const names = anyOf("All players", players.map(({ agent }) => agent));
  return card(
    "Invalid replies",
    "The latest come first.",
    el("div.toolbar", listFilter("Player", "player", names), pager(refused.hasMore)),
    refused.rows.length ? table("Invalid replies", columns, refused.rows) : el("p", "None so far."),
  );
}

function failedCard(failed) {
  const columns = [
    { label: "Sent", text: true, cell: ({ sent }) => clock(sent) },
    agentColumn,
    wordsColumn("What went wrong", ({ reason }) => reason),
  ];
  return failed.length > 0 && card("Failed requests", "", table("Failed requests", columns, failed));
}

function runPage() {
  const { totals, planned, isComplete, parts, folders } = served("overview");
  const run = served("run", { player: option("player"), page: option("page") });
  const done = totals.match + totals.episode;
  const hasMarket = parts.includes("market");
  const unit = !hasMarket ? ["match", "matches"] : [parts.length > 1 ? "result" : "episode"];
  const progress =
    planned > done ? `${number(done)} of ${counted(planned, ...unit)}` : counted(done, ...unit);
  return [
    pageHead(
      el("span.speak", isComplete ? `Complete · ${progress}` : `${progress} finished`),
      "Run",
      planned > done && el("progress", { max: planned, value: `${done}`, "aria-label": "Finished" }),
    ),
    folders > 1 &&
      el(
        "p.callout",
        `The counts and costs on this page are sums over ${number(folders)} folders, so a copied or `,
        "imported result counts each time. The leaderboard counts it once.",
      ),
    totalsCard(run),
    unfinishedCard(run),
    refusedCard(run),
    failedCard(run.failed),
  ];
}

servePage("run", "run", runPage);
