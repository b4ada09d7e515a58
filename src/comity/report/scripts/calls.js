// The viewer's replays, with the calls behind them, and the page of one call.

const KINDS = {
  chat: "Message",
  predict: "Prediction",
  act: "Move",
  trade: "Action",
  model: "Agent’s own call",
};
const kindOf = ({ kind }) => (Object.hasOwn(KINDS, kind) ? KINDS[kind] : capital(kind ?? "call"));
const topicOf = (call) =>
  kindOf(call) + (call.round ? `, ${call.kind === "trade" ? "step" : "round"} ${call.round}` : "");

function callsTable(name, job, calls) {
  const { replay } = job;
  const who = (call) =>
    replay?.seats && isShown(call.place) ? seatName(replay, call.place) : playerLink(call.agent);
  const reply = (call) => [
    call.error && el("div.badges", badge("bad", "✕ refused"), el("bdi.note", call.error)),
    call.excerpt || el("span.note", "(empty)"),
  ];
  const columns = [
    { label: "Call", text: true, cell: (call) => callLink(call.id, kindOf(call)) },
    { label: "Player", text: true, cell: who },
    wordsColumn("Reply", reply),
    { label: "Time", cell: (call) => orDash(call.seconds, secondsText) },
    { label: "Cost", cell: (call) => call.cost },
  ];
  return table(name, columns, calls);
}

function jobPage(given) {
  const job = served("job", { id: given });
  const { replay, kind } = job;
  const word = roundWord(job);
  const played = (kind === "match" ? replay?.rounds.length : replay?.length) ?? 0;
  if (replay && !job.finished) {
    replay.unfinished = true;
    if (kind === "match" && !played) replay.missing = "No round has ended yet.";
  }
  const [head, ...body] = !replay
    ? [pageHead(job.id, jobTitle(job), el("p", el("bdi", job.agents.join(", "))))]
    : kind === "match"
      ? matchReplay(replay, job.id)
      : episodeReplay(replay);

  // A seat's view shows only its own calls. Where roles are hidden, calls would give them away.
  const me = replay?.seats?.findIndex(({ name }) => name === option("seat")) ?? -1;
  const isVeiled = Boolean(replay?.parts && replay.seats?.[0].role && !option("seat"));
  const listed = (name, note, passes) => {
    const calls = job.calls.filter((call) => passes(call) && (me < 0 || call.place === me));
    if (!calls.length) return null;
    const drawn = callsTable(name, job, calls);
    const veil = el("summary", `${counted(calls.length, "call")}, which may give away the roles`);
    return card(name, note, isVeiled ? el("details", veil, drawn) : drawn);
  };
  const at = optionWithin(word, kind === "match" ? 1 : 0, played);
  const old = "Their prompts and rounds were not recorded.";
  return [
    head,
    !job.finished &&
      el(
        "div.callout.badges",
        el("strong", `Unfinished${job.round ? `, in ${word} ${job.round}` : ""}.`),
        standingOf(job),
        job.outages.length > 0 && el("bdi", job.outages.at(-1).reason),
      ),
    !job.finished && listed("Latest calls", "", (call) => call.round > played),
    body,
    played > 0 && listed(`Calls of ${word} ${at}`, "", (call) => call.round === at),
    listed("Calls", old, (call) => call.round === null),
    me < 0 && failedCard(job.failed),
  ];
}

const verbatim = (text) =>
  text ? el("pre.verbatim", { dir: "auto" }, text) : el("p.note", "(empty)");
const turnText = ({ role, content }) => el("div.turn", el("h3", capital(role)), verbatim(content));

function promptCard({ id, messages, prompt }) {
  if (!isShown(prompt) && !messages) {
    return card("Prompt", "Prompts were not recorded when this call was made.");
  }
  if (!messages) {
    return card("Prompt", "The messages before this one were not recorded.", verbatim(prompt));
  }
  const fresh = messages.findLastIndex(({ role }) => role !== "user") + 1;
  const earlier = messages.slice(0, Math.min(fresh, messages.length - 1));
  const raw = `api/call?${new URLSearchParams({ id })}`;
  return card(
    "Prompt",
    ["The messages exactly as they were sent (", el("a", { href: raw }, "JSON"), ")."],
    earlier.length > 0 &&
      el("details", el("summary", counted(earlier.length, "earlier message")), earlier.map(turnText)),
    messages.slice(earlier.length).map(turnText),
  );
}

function readingCard(call) {
  const line = ([label, value]) => el("div", el("dt", el("bdi", label)), el("dd", quoted(value)));
  const whyNot = [
    [call.error, ""],
    [call.kind === null, "This was not recorded. The replay shows what was played."],
    [call.kind === "model", "The agent’s code made this call, and the game did not read its reply."],
    [call.turn === null, "The game did not read this reply."],
    [!call.isPlayed, `It was accepted. What was played shows here once the ${roundWord(call.job)} ends.`],
    [true, call.kind === "chat" ? "It passed, and sent nothing." : "Nothing was played from it."],
  ].find(([holds]) => holds)[1];
  return card(
    "How it was read",
    "",
    call.error && el("div.callout.refused", el("strong", "✕ Refused"), quoted(call.error)),
    call.readAs.length ? el("dl.reading", call.readAs.map(line)) : whyNot && el("p.note", whyNot),
  );
}

function callPage(id) {
  const call = served("call", { id });
  const { job } = call;
  const step = (control, text, to) =>
    stepButton(control, text, to, () => (location.hash = href("call", to)));
  const back = href(job.kind, job.id, { [roundWord(job)]: call.round });
  const cached = call.cached_tokens > 0 && `${number(call.cached_tokens)} of them cached`;
  return [
    pageHead(
      [playerLink(call.agent), call.name && [" as ", el("bdi", call.name)], ` · call ${call.number}`],
      topicOf(call),
    ),
    el(
      "div.toolbar.sticky",
      el("div.stepper", step("previous", "← Earlier", call.previous), step("next", "Later →", call.next)),
      call.kind !== "probe" && el("a", { href: back }, `Back to the ${job.kind}`),
    ),
    el(
      "div.columns.even.top",
      promptCard(call),
      el(
        "section.stack",
        card(
          "Reply",
          Boolean(call.truncated) && "It was cut off at the limit on tokens.",
          el("div.reply", verbatim(call.text)),
          call.reasoning && el("div.turn", el("h3", "The provider’s reasoning"), verbatim(call.reasoning)),
        ),
        readingCard(call),
        card(
          "Usage",
          call.isResponse && "A text agent gave this reply. Its own calls show the tokens and cost.",
          tiles([
            ...(call.isResponse
              ? []
              : [
                  ["Input tokens", orUnknown(call.input_tokens, number), cached],
                  ["Output tokens", orUnknown(call.output_tokens, number)],
                  ["Cost", call.cost],
                ]),
            ["Time", orUnknown(call.seconds, secondsText)],
          ]),
          Object.keys(call.settings).length > 0 &&
            folded("Settings, as sent and served", JSON.stringify(call.settings, null, 2)),
        ),
      ),
    ),
  ];
}

servePage("match", "matches", jobPage);
servePage("episode", "market", jobPage);
servePage("call", "run", callPage);
