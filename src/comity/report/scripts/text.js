// Small helpers for lists, and for numbers and names as text.
// A metric with an interval comes from Python with its text.

const isShown = (value) => value !== null && value !== undefined && value !== false && value !== "";
const distinct = (values) => [...new Set(values)];
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

const DASH = "–";
const withMinus = (text) => text.replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const fixed = (digits) => (value) => withMinus(value.toFixed(digits));
const signed = (format) => (value) => format(value).replace(/^(?=\d.*[1-9]|[1-9])/, "+");
const percent = (value) => `${fixed(0)(100 * value)}%`;
const number = (value) => withMinus(value.toLocaleString("en", { maximumFractionDigits: 2 }));
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const orDash = (value, format) => (isShown(value) ? format(value) : DASH);
const orUnknown = (value, format) => (isShown(value) ? format(value) : "unknown");
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const spaced = (name) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(" Of ", " of ")
    .replaceAll("_", " ");
const shortened = (text, limit) =>
  [...text].length > limit ? `${[...text].slice(0, limit - 1).join("")}…` : text;

// Names of `limit` characters at most. A longer one loses its maker, or else the words that it
// shares with all that begin like it. If two are still alike, all are numbered.
function shortLabels(names, limit) {
  const words = names.map((name) => name.split(/(?<=[-/_: ])/));
  const labels = words.map((own, at) => {
    if ([...names[at]].length <= limit) return names[at];
    const model = names[at].split("/").pop();
    const isOnly = names.filter((name) => name.split("/").pop() === model).length === 1;
    if (isOnly && [...model].length <= limit) return model;
    const family = words.filter((other) => other[0] === own[0]);
    const isTelling = (word) => !family.every((other) => other.includes(word));
    const [from, to] = [own.findIndex(isTelling), own.findLastIndex(isTelling) + 1];
    if (from < 0) return shortened(model, limit);
    const telling = own.slice(from, to).join("").replace(/[-/_: ]$/, "");
    return shortened(`${from ? "…" : ""}${telling}${to < own.length ? "…" : ""}`, limit);
  });
  if (distinct(labels).length === labels.length) return labels;
  return labels.map((label, at) => `${at + 1}. ${shortened(label, limit - 3)}`);
}
