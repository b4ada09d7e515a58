// Draws the screens that the server words, and sends back the answers. It knows no game.

// After Send the page takes no input for this long, so a second click or key press does nothing.
const PAUSE_MS = 500;

const byId = (id) => document.getElementById(id);
let socket, task, number, readAnswers;
let sentAt = -PAUSE_MS;
let isWaiting = false;

// A string child always becomes a text node.
function el(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

const help = (text) => text && el("p.help", {}, text);
const tickBox = (type, checked, text, name = "") => {
  const input = el("input", { type, checked, name });
  return [el("label.tick", {}, input, text), input];
};

// Each builder returns [its element, a function that reads its value].
function fieldOf({ type, key, options, low, high, whole }, value) {
  const labelled = (input) => el("label.field", {}, el("span", {}, key), input);
  if (type === "SomeOf") {
    const boxes = options.map((name) => tickBox("checkbox", Boolean(value?.includes(name)), name));
    const group = el("div.field", { role: "group", ariaLabel: key }, el("span", {}, key));
    group.append(el("div.ticks", {}, boxes.map(([label]) => label)));
    return [group, () => options.filter((_, at) => boxes[at][1].checked)];
  }
  if (type === "OneOf") {
    const entries = options.map((name) => el("option", { selected: name === value }, name));
    const select = el("select", {}, entries);
    return [labelled(select), () => options[select.selectedIndex]];
  }
  const input = el("input", { type: "number", required: true, min: low, max: high });
  Object.assign(input, { step: whole ? 1 : "any", value: value ?? Math.min(high, Math.max(low, 1)) });
  const label = labelled(input);
  label.firstChild.append(el("small", {}, ` ${low} to ${+high.toFixed(2)}`));
  return [label, () => input.valueAsNumber];
}

function entryOf(fields, values = {}) {
  const built = fields.map((field) => fieldOf(field, values[field.key]));
  const read = () => Object.fromEntries(fields.map(({ key }, at) => [key, built[at][1]()]));
  return [el("div.entry", {}, built.map(([element]) => element)), read];
}

function formOf({ fields, many, value }) {
  const readers = new Map();
  const rows = el("div", {});
  const more = many && el("button.more", { type: "button", onclick: () => add() }, "Add a line");
  function add(values) {
    const [row, read] = entryOf(fields, values);
    const onclick = () => {
      readers.delete(row);
      row.remove();
      more.focus();
    };
    if (many) row.append(el("button", { type: "button", ariaLabel: "Remove", onclick }, "×"));
    rows.append(row);
    readers.set(row, read);
  }
  value.forEach((values) => add(values));
  if (many) rows.className = "many";
  return [el("fieldset", {}, rows, more), () => [...readers.values()].map((read) => read())];
}

// A part that is hidden is disabled too, or the browser would still check its numbers.
const showIf = (part, isShown) => Object.assign(part, { hidden: !isShown, disabled: !isShown });

function controlOf(control) {
  if (!control.fields.length) {
    const input = el("input", { type: "text", maxLength: 2000, autocomplete: "off" });
    return [el("label.field.text", {}, el("span", {}, control.label), input), () => input.value];
  }
  const [form, read] = formOf(control);
  form.ariaLabel = control.label;
  if (!control.optional) {
    return [el("div.control", {}, control.label && el("h4", {}, control.label), form), read];
  }
  const [label, box] = tickBox("checkbox", control.ticked, el("strong", {}, control.label));
  (box.onchange = () => showIf(form, box.checked))();
  return [el("div.control", {}, label, help(control.help), form), () => (box.checked ? read() : null)];
}

function questionOf({ title, help: lines, groups, pick_one: pickOne }) {
  const readers = [];
  const boxes = groups.map((group) => {
    const controls = group.controls.map((control) => {
      const [element, read] = controlOf(control);
      readers.push([control.key, read]);
      return element;
    });
    const heading = !pickOne && group.title && el("h3", {}, group.title);
    return el("fieldset.group", { ariaLabel: group.title }, heading, help(group.help), controls);
  });
  const radios = pickOne ? groups.map((each, at) => tickBox("radio", !at, each.title, "move")) : [];
  const picked = () => radios.findIndex(([, radio]) => radio.checked);
  const onchange = () => boxes.forEach((box, at) => showIf(box, at === picked()));
  const choices = pickOne && el("div.ticks.moves", { onchange }, radios.map(([label]) => label));
  if (pickOne) onchange();
  const read = () => ({
    picked: groups[picked()]?.title,
    answers: Object.fromEntries(readers.map(([key, value]) => [key, value()])),
  });
  return [el("div", {}, el("h2", {}, title), lines.map(help), choices, boxes), read];
}

const lineOf = ({ kind, text, who, notes }) =>
  el(
    `${kind === "round" ? "h2" : "div"}.${kind}`,
    {},
    who && el("small", {}, who),
    text && el("div", { dir: "auto" }, text),
    notes.map((note) => el("div.attached", {}, note)),
  );

function gridOf({ title, headings, rows }) {
  const line = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  const body = el("tbody", {}, rows.map((row) => line("td", row)));
  const table = el("table", {}, el("thead", {}, line("th", headings)), body);
  return el("section.card", {}, el("h2", {}, title), table);
}

const rulesOf = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => (line.startsWith("- ") ? el("p.point", {}, line.slice(2)) : el("p", {}, line)));

function draw({ title, rules, log, status, aim, grids, question, ending }) {
  const isFirst = byId("play").hidden;
  showPlay(true);
  byId("title").textContent = title;
  byId("rules-title").textContent = `${title}: the rules`;
  byId("rules-text").replaceChildren(...rulesOf(rules));
  const lines = log.map(lineOf);
  byId("log").append(...lines);
  byId("status").textContent = status;
  byId("aim").textContent = aim;
  byId("grids").replaceChildren(...grids.map(gridOf));
  byId("reply").hidden = !question;
  byId("ending").hidden = byId("again").hidden = Boolean(question);
  if (question) {
    const [element, read] = questionOf(question);
    byId("question").replaceChildren(element);
    readAnswers = read;
  } else {
    const [headline, ...rest] = ending;
    byId("ending").replaceChildren(el("h2", {}, headline), ...rest.map((line) => el("p", {}, line)));
    hangUp();
  }
  // The reader starts at what is new, and the question follows it.
  if (isFirst) byId("rules").showModal();
  else (lines[0] ?? byId("now")).scrollIntoView({ block: "start" });
}

function showPlay(isShown) {
  byId("menu").hidden = isShown;
  byId("play").hidden = byId("tools").hidden = !isShown;
}

function receive({ data }) {
  const { type, data: body } = JSON.parse(data);
  isWaiting = false;
  if (type === "error") {
    byId("trouble").textContent = body.message;
  } else {
    const { screen, problem } = body.observation;
    number = body.observation.number;
    byId("problem").textContent = problem ?? "";
    if (screen) draw(screen);
  }
  setTimeout(resume, sentAt + PAUSE_MS - performance.now());
}

function resume() {
  document.body.inert = false;
  byId(byId("ending").hidden ? "reply" : "ending").focus({ preventScroll: true });
}

function hangUp() {
  if (socket) Object.assign(socket, { onopen: null, onclose: null, onmessage: null }).close();
}

function start(taskId) {
  hangUp();
  task = taskId;
  byId("play").hidden = true;
  byId("log").replaceChildren();
  byId("trouble").textContent = "";
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/web/ws`);
  socket.onopen = () => socket.send(JSON.stringify({ type: "reset", data: { task_id: taskId } }));
  socket.onmessage = receive;
  socket.onclose = () => {
    document.body.inert = false;
    byId("reply").hidden = true;
    byId("trouble").append(" The connection has ended, as it does after a long pause. Start a new game.");
  };
}

byId("reply").onsubmit = (event) => {
  event.preventDefault();
  if (isWaiting) return;
  socket.send(JSON.stringify({ type: "step", data: { number, ...readAnswers() } }));
  isWaiting = document.body.inert = true;
  sentAt = performance.now();
};
byId("show-rules").onclick = () => byId("rules").showModal();
byId("again").onclick = () => start(task);
byId("leave").onclick = () => {
  hangUp();
  showPlay(false);
  byId("trouble").textContent = "";
  byId("menu").firstElementChild.focus();
};

try {
  for (const [part, tasks] of Object.entries(await (await fetch("/web/menu")).json())) {
    const card = ({ task_id: id, title, summary }) =>
      el("button.card", { value: id, onclick: () => start(id) }, el("strong", {}, title), summary);
    byId(part).append(...tasks.map(card));
  }
} catch {
  byId("trouble").textContent = "The server did not list its tasks. Load the page again.";
}
