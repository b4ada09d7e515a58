// Pieces that several pages share.

const REPORT = embedded("data");
const taskName = (id) => REPORT.taskNames[id] ?? spaced(id);

const pageHead = (eyebrow, title, ...more) =>
  el("header.page-head", el("p.eyebrow", eyebrow), el("h1", { tabindex: -1 }, title), more);

const section = (title, note, ...body) =>
  el("section", el("h2", title), note && el("p.note", note), body);

const card = (title, note, ...body) => fill(section(title, note, body), ["card"], []);

// Words written by a model or a user: they take their own direction, and long ones scroll.
const quoted = (text) =>
  el("div.quoted", { dir: "auto", tabindex: text.length > 600 && "0" }, text);

const folded = (title, text) => text && el("details", el("summary", title), quoted(text));
// Only the viewer has calls to link to.
const callLink = (id, text = "Call") => id && el("a.call", { href: href("call", id) }, text);

// What the pages' own words mean. Each page explains those that it uses, where it uses them.
const TERMS = {
  pledge: "A pledge is a move that a player says it will make in this round. It binds nobody.",
  fallback: "A fallback is a default move, played for a player that gave no legal one in three tries.",
  backstory: "Each game has two backstories, which change its words and none of its rules.",
  cast: "The cast are the exam’s opponents. Each plays one fixed character.",
};
const terms = (...names) =>
  names.some(Boolean) && el("p.note", names.filter(Boolean).map((name) => TERMS[name]).join(" "));

// A fold that explains these terms, and says what each of these games is.
function wordsAndGames(names, games = Object.keys(REPORT.gameSummaries ?? {})) {
  const summaries = games
    .filter((game) => REPORT.gameSummaries?.[game])
    .map((game) => `${spaced(game)}. ${REPORT.gameSummaries[game]}`);
  const lines = [...names.filter(Boolean).map((name) => TERMS[name]), ...summaries];
  return folded("What the words and the games’ names mean", lines.join("\n"));
}

const badge = (tone, ...text) => el(`span.badge.${tone}`, text);
const warnings = (marks) =>
  marks.length > 0 &&
  el(
    "span.badges",
    marks.map((mark) => badge("warn", `! ${mark}`)),
  );
const findings = (notes) =>
  notes.length > 0 &&
  el(
    "ul.findings",
    notes.map((note) => el("li", note)),
  );
// The exam's cast has no profiles.
const playerLink = (name, text = name) =>
  REPORT.players.some((player) => player.agent === name)
    ? el("a.name", { href: href("player", name) }, el("bdi", text))
    : el("bdi.name", text);

// The one of these values that some text names: as it is written, or else in another case.
const meant = (text, values) =>
  values.find((value) => `${value}` === text) ??
  values.find((value) => `${value}`.toLowerCase() === text.toLowerCase());

// Choices are [value, label].
const choiceOf = (name, choices) =>
  meant(
    option(name),
    choices.map(([value]) => value),
  );

// An option that names none of the choices counts as the first, and the page says so.
function chosen(name, choices) {
  const found = choiceOf(name, choices);
  if (found === undefined && option(name)) unknownOptions.add(option(name));
  return found ?? choices[0][0];
}

function picker(label, name, choices, current = chosen(name, choices)) {
  const onchange = (event) => setOptions({ [name]: event.target.value });
  const entries = choices.map(([value, text]) =>
    Object.assign(el("option", text), { value, selected: value === current }),
  );
  const select = el("select", { "data-control": name, "aria-label": label, onchange }, entries);
  return el("label.picker", el("span", label), select);
}

const anyOf = (label, values, text = String) => [["", label], ...values.map((v) => [v, text(v)])];

// The left and right arrow keys press the controls "previous" and "next" too.
function stepButton(control, text, isAllowed, go, label = "") {
  const state = { "data-control": control, "aria-label": label, "aria-disabled": `${!isAllowed}` };
  return el("button", { ...state, onclick: () => isAllowed && go() }, text);
}

// `atMost` is shown in place of a secret `last`.
function stepper(name, first, last, atMost) {
  const at = optionWithin(name, first, last);
  const button = (control, label, arrow, to) =>
    stepButton(control, arrow, to >= first && to <= last, () => setOptions({ [name]: to }), label);
  const choices = Array.from({ length: (atMost || last) - first + 1 }, (_, step) => first + step);
  const title = capital(name);
  return el(
    "div.stepper",
    button("previous", `Previous ${name}`, "←", at - 1),
    picker(
      title,
      name,
      choices.map((to) => [to, `${title} ${to} of ${atMost ? `at most ${atMost}` : last}`]),
      at,
    ),
    button("next", `Next ${name}`, "→", at + 1),
  );
}

function stepByKey(event) {
  const control = { ArrowLeft: "previous", ArrowRight: "next" }[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!control || modified || event.target.closest("select, .scroller")) return;
  document.querySelector(`[data-control=${control}]`)?.click();
}

const tiles = (entries) =>
  el(
    "dl.tiles",
    entries.map(([label, value, detail]) =>
      el("div", el("dt", label), el("dd", el("strong", value), detail && el("small", detail))),
    ),
  );

const scroller = (label, content) =>
  el("div.scroller", { role: "region", "aria-label": label, tabindex: "0" }, content);

// A replay's whole id, from the start of one.
function replayId(kind, given) {
  const ids = REPORT.embedded[kind].map((each) => each.id).filter((id) => id.startsWith(given));
  return given && ids.length === 1 ? ids[0] : given;
}

function notEmbedded(kind, id) {
  return [
    pageHead("Replay", `This ${kind} is not in this file`),
    el("p", "If that is only the start of several ids, give more of it. To add a replay, run:"),
    el("pre", `comity report DIR --replay ${id.replace(/[^\w-]/g, "")}`),
  ];
}
