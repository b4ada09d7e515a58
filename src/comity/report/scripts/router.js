// The fragment holds all state, as #page/subject?option=value, so every view can be linked to.

const TITLE = document.title;
const PAGES = new Map();
let shownPath = null;
// How far each entry of the history was scrolled when the reader left it.
const scrolledTo = new Map();
// Which link or control of each entry had the focus then, by its place.
const focusedAt = new Map();
let shownEntry = null;
// What the address asks for and the page being drawn does not have.
const unknownOptions = new Set();
const focusable = () => [...document.querySelectorAll("main :is(a, button, select, summary)")];

function route() {
  const [path, query] = location.hash.slice(1).split("?");
  const [page, ...rest] = path.split("/");
  const subject = rest.join("/"); // a name such as org/model may be typed as it is
  const options = new URLSearchParams(query);
  return { path, page, options, subject: new URLSearchParams(`s=${subject}`).get("s") };
}

const queryOf = (options) =>
  `${new URLSearchParams(Object.entries(options).filter(([, value]) => isShown(value)))}`;

function href(page, subject = "", options = {}) {
  const query = queryOf(options);
  return `#${page}${subject && `/${encodeURIComponent(subject)}`}${query && `?${query}`}`;
}

const option = (name) => route().options.get(name) ?? "";

// A whole-number option, brought within its range.
function optionWithin(name, first, last) {
  return Math.max(first, Math.min(last, Number.parseInt(option(name), 10) || first));
}

function setOptions(changes) {
  const { page, subject, options } = route();
  history.replaceState(
    history.state,
    "",
    href(page, subject, { ...Object.fromEntries(options), ...changes }),
  );
  render();
}

function render() {
  const { path, page, subject } = route();
  const { draw, tab } = PAGES.get(page) ?? PAGES.get(document.querySelector("nav a").hash.slice(1));
  scrolledTo.set(shownEntry, scrollY);
  focusedAt.set(shownEntry, focusable().indexOf(document.activeElement));
  if (history.state === null) history.replaceState(Math.random(), "");
  const isNewEntry = history.state !== shownEntry;
  shownEntry = history.state;
  const main = document.querySelector("main");
  const focused = document.activeElement?.dataset.control;
  const scrolled = [...main.querySelectorAll(".scroller")].map((box) => box.scrollLeft);
  const folds = () => [...main.querySelectorAll("details:not(li *)")];
  const titleOf = (fold) => fold.firstChild.textContent;
  const opened = folds()
    .filter((fold) => fold.open)
    .map(titleOf);
  unknownOptions.clear();
  const [head, ...body] = [draw(subject)].flat();
  const unknown = [...unknownOptions].map((text) =>
    el("p.callout", { role: "alert" }, "There is no “", el("bdi", text), "” here. Pick from the lists."),
  );
  main.replaceChildren(el("div.page", head, unknown, body));

  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · ${TITLE}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  }
  if (path === shownPath) {
    // Only an option has changed, so the reader stays where it was.
    for (const fold of folds()) fold.open = opened.includes(titleOf(fold));
    main.querySelectorAll(".scroller").forEach((box, at) => (box.scrollLeft = scrolled[at] ?? 0));
    const controls = [...main.querySelectorAll("[data-control]")];
    controls.find((each) => each.dataset.control === focused)?.focus({ preventScroll: true });
    document.getElementById("spoken").textContent = main.querySelector(".speak")?.textContent ?? "";
  } else if (shownPath !== null) {
    heading.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  main.querySelectorAll("th.current").forEach(bringIntoScroller);
  if (isNewEntry) focusable()[focusedAt.get(shownEntry)]?.focus({ preventScroll: true });
  if (isNewEntry && scrolledTo.has(shownEntry)) scrollTo(0, scrolledTo.get(shownEntry));
  else if (isNewEntry) main.querySelector(".marked")?.scrollIntoView({ block: "center" });
  shownPath = path;
}
