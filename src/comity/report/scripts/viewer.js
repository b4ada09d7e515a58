// Makes the page live under `comity view`. Its data comes from the server, and is asked for again
// for as long as it is on show.

// Between two rounds of questions, the page waits this many times as long as they cost it and the
// server, so that watching takes little from a run.
const REST = 100;
const [LEAST_WAIT_MS, MOST_WAIT_MS] = [1000, 20_000];
// What drawing a page again counts as. A browser tells no CPU time.
const DRAWING_MS = 35;
const RATED_PAGES = ["leaderboard", "exam", "market", "compare", "player"];

// By path: the last answer as text and as a value, and its tag.
const answers = new Map();
// The paths that the page on show was drawn from, and the milliseconds spent since the last wait.
let needed = new Set();
let spent = 0;

class Unasked extends Error {}
class Refused extends Error {}

// The server's answer. Until it has come, this breaks off the drawing that needs it.
function served(name, options = {}) {
  const path = `api/${name}?${queryOf(options)}`;
  needed.add(path);
  if (!answers.has(path)) throw new Unasked(path);
  const { value } = answers.get(path);
  if (value.problem) throw new Refused(value.problem);
  return value;
}

// Says whether the answer is new. If the server is gone, the last one stands.
async function ask(path) {
  const old = answers.get(path);
  let [text, tag] = [old?.text ?? '{"problem": "The viewer does not answer."}', old?.tag];
  try {
    const response = await fetch(path, { headers: tag ? { "If-None-Match": tag } : {} });
    spent += Number(response.headers.get("Server-Timing")?.split("=")[1] ?? 0);
    if (response.status !== 304) [text, tag] = [await response.text(), response.headers.get("ETag")];
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  if (text === old?.text) return false;
  answers.set(path, { text, tag, value: JSON.parse(text) });
  return true;
}

const offline = el(
  "p.offline",
  { role: "alert", hidden: "hidden" },
  "The viewer does not answer, so this page is no longer live. Start it again with ",
  el("code", "comity view"),
  ".",
);
document.querySelector("main").before(offline);

function drawTabs({ parts, totals, players }) {
  const hasExam = parts.includes("exam");
  const hasMarket = parts.includes("market") || totals.episode > 0;
  const hasArena = parts.includes("arena") || !(hasExam || hasMarket);
  const tabs = [
    ["run", "Run", true],
    ["leaderboard", "Leaderboard", hasArena],
    ["exam", "Exam", hasExam],
    ["matches", "Matches", hasArena || hasExam || totals.match > 0],
    ["market", "Market", hasMarket],
    ["compare", "Compare", players.length !== 1],
    ["player", "Players", true],
  ].filter(([, , isThere]) => isThere);
  const nav = document.querySelector("nav");
  if (nav.textContent === tabs.map(([, label]) => label).join("")) return;
  nav.replaceChildren(...tabs.map(([page, label]) => el("a", { href: href(page) }, label)));
}

// Wraps a page so that it has the data that all pages share, and shows a refusal as a message.
function servePage(name, tab, draw) {
  const drawOrExplain = (subject) => {
    try {
      const { taskNames, totals, players } = served("overview");
      Object.assign(REPORT, { taskNames, totals, players });
      return draw(subject);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      return [pageHead("Viewer", "This cannot be shown"), el("p.callout", error.message)];
    }
  };
  PAGES.set(name, { draw: drawOrExplain, tab });
}

const withRatings = (draw) => (subject) => {
  const rated = served("ratings");
  const stored = REPORT.totals.match + REPORT.totals.episode;
  if (!rated.boards) {
    const note =
      "Matches and calls can be read meanwhile. While a run keeps this machine busy, rating gives way to it, " +
      "so a large folder takes minutes. The command comity leaderboard does not wait.";
    return [pageHead(counted(stored, "result"), "Rating…", el("p.note", note))];
  }
  Object.assign(REPORT, rated).exams.forEach(linkProfiles);
  const provenance = document.querySelector("footer details");
  provenance.lastElementChild.replaceChildren(...rated.provenance.map((line) => el("li", line)));
  provenance.hidden = false;
  const [head, ...body] = draw(subject);
  const behind = `These numbers count the first ${number(rated.stored)} of ${counted(stored, "result")}. They catch up by themselves.`;
  return [head, rated.stored < stored && el("p.callout", behind), ...body];
};
document.querySelector("footer details").hidden = true;
for (const [name, { tab, draw }] of PAGES) {
  servePage(name, tab, RATED_PAGES.includes(name) ? withRatings(draw) : draw);
}

function pager(hasMore) {
  const page = optionWithin("page", 0, 999_999);
  const turnTo = (to) => () => setOptions({ page: to || "" });
  return (
    (page > 0 || hasMore) &&
    el(
      "div.stepper",
      stepButton("previous", "← Newer", page > 0, turnTo(page - 1)),
      stepButton("next", "Older →", hasMore, turnTo(page + 1)),
    )
  );
}

// A picker whose choice starts the list from its first page again.
function listFilter(label, setting, choices) {
  const drawn = picker(label, setting, including(option(setting), choices));
  drawn.addEventListener("change", () => setOptions({ page: "" }));
  return drawn;
}

Object.assign(REPLAYS, {
  has: () => true,
  note: (kind) =>
    el("p.note", `The latest come first. An unfinished ${kind} is under `, el("a", { href: "#run" }, "Run"), "."),
  list(kind, name, filters, columns) {
    const settings = [...filters.map(([, setting]) => setting), "page"];
    const asked = Object.fromEntries(settings.map((setting) => [setting, option(setting)]));
    const { rows, choices, hasMore } = served(`list/${kind}`, asked);
    const pickers = filters.map(([label, setting, all, , show]) =>
      listFilter(label, setting, anyOf(all, choices[setting], show)),
    );
    // Sorting one page of a longer list would mislead.
    const unsorted = columns(rows).map((column) => column && { ...column, key: undefined });
    return [
      el("div.toolbar", pickers, pager(hasMore)),
      rows.length ? el("div.card", table(name, unsorted, rows)) : el("p.callout", "None so far."),
    ];
  },
});

// The page is drawn once to find what it needs, and for good when all of that has come.
async function gather() {
  for (;;) {
    needed = new Set();
    try {
      const overview = served("overview");
      drawTabs(overview);
      if (!PAGES.has(route().page)) {
        const first = document.querySelectorAll("nav a")[overview.isComplete ? 1 : 0];
        history.replaceState(history.state, "", first.hash);
      }
      PAGES.get(route().page).draw(route().subject);
      break;
    } catch (error) {
      if (error instanceof Refused) {
        if (!PAGES.has(route().page)) history.replaceState(history.state, "", href("run"));
        break;
      }
      if (!(error instanceof Unasked)) throw error;
      await ask(error.message);
    }
  }
  for (const path of answers.keys()) {
    if (!needed.has(path) && !path.startsWith("api/ratings")) answers.delete(path);
  }
}

const drawNow = render;
render = async () => {
  await gather();
  drawNow();
};

// Draws new data, and leaves open folds, scrolled text and the focus as they were.
async function redraw() {
  await gather();
  const all = (selector) => [...document.querySelectorAll(`main ${selector}`)];
  const opened = all("details").map((fold) => fold.open);
  const scrolled = all(".quoted").map((box) => box.scrollTop);
  const focused = focusable().indexOf(document.activeElement);
  drawNow();
  all("details").forEach((fold, at) => (fold.open = opened[at] ?? fold.open));
  all(".quoted").forEach((box, at) => (box.scrollTop = scrolled[at] ?? 0));
  if (document.activeElement === document.body) focusable()[focused]?.focus({ preventScroll: true });
  spent += DRAWING_MS;
}

// Drawing again would close an open list, or drop a selection.
const isInUse = () =>
  !getSelection().isCollapsed ||
  (CSS.supports("selector(:open)") && document.querySelector("select:open") !== null);

async function follow() {
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  for (let isStale = false, restsUntil = 0, path = null; ; await pause(LEAST_WAIT_MS)) {
    // The wait that a costly page has earned does not pass to the next one.
    if (document.hidden || (path === shownPath && performance.now() < restsUntil)) continue;
    [spent, path] = [0, shownPath];
    for (const each of [...needed]) {
      const { finished } = answers.get(each)?.value ?? {};
      if (finished !== true && (await ask(each))) isStale = true;
    }
    if (isStale && !isInUse()) {
      isStale = false;
      await redraw();
    }
    restsUntil = performance.now() + Math.min(REST * spent, MOST_WAIT_MS) - LEAST_WAIT_MS;
  }
}
follow();
