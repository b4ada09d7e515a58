// Builds elements. A string child always becomes a text node, so no data is ever parsed as markup.

// Marks that reorder the text around them, and control codes, are shown and not obeyed.
const CONTROLS = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const inert = (text) => String(text).replace(CONTROLS, "\ufffd");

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
