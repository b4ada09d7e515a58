// Builds elements. A string child always becomes a text node, so no data is ever parsed as markup.

// Marks that reorder the text around them, and control codes, are shown and not obeyed.
const CONTROLS = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const inert = (text) => String(text).replace(CONTROLS, "\ufffd");
const isShown = (value) => value !== null && value !== undefined && value !== false && value !== "";

function fill(element, classes, parts) {
  const hasAttributes = parts[0]?.constructor === Object;
  for (const [key, value] of Object.entries(hasAttributes ? parts.shift() : {})) {
    if (!isShown(value)) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else element.setAttribute(key, value);
  }
  if (classes.length) element.classList.add(...classes);
  for (const child of parts.flat(Infinity).filter(isShown)) {
    element.append(child instanceof Node ? child : inert(child));
  }
  return element;
}

// el("p.note", {title: "..."}, child, [more, children])
function el(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, parts);
}

function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

const embedded = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
const distinct = (values) => [...new Set(values)];

const DASH = "–";
const withMinus = (text) => text.replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const fixed = (digits) => (value) => withMinus(value.toFixed(digits));
const signed = (format) => (value) => format(value).replace(/^(?=\d.*[1-9]|[1-9])/, "+");
const percent = (value) => `${fixed(0)(100 * value)}%`;
const number = (value) => withMinus(value.toLocaleString("en", { maximumFractionDigits: 2 }));
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const orDash = (value, format) => (isShown(value) ? format(value) : DASH);
const spaced = (name) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(" Of ", " of ")
    .replaceAll("_", " ");
const shortened = (text, limit) =>
  [...text].length > limit ? `${[...text].slice(0, limit - 1).join("")}…` : text;

// Names of `limit` characters at most. Each is cut from the word at which it parts from the name
// most like it, and if two are still alike, all are numbered.
function shortLabels(names, limit) {
  const words = names.map((name) => name.split(/(?<=[-/_: ])/));
  const shared = (one, other) => one.findIndex((word, at) => word !== other[at]);
  const labels = words.map((own, at) => {
    if ([...names[at]].length <= limit) return names[at];
    const from = Math.max(0, ...words.map((other) => shared(own, other)));
    return shortened(from ? `…${own.slice(from).join("")}` : names[at].split("/").pop(), limit);
  });
  if (distinct(labels).length === labels.length) return labels;
  return labels.map((label, at) => `${at + 1}. ${shortened(label, limit - 3)}`);
}
