// A column is {label, cell(row), key?(row), hint?, text?, kind?}. One with a key can be
// sorted by. `kind` is the class of a column that holds a drawing.

function table(name, columns, rows) {
  columns = columns.filter(Boolean);
  const setting = `sort-${name.toLowerCase().replaceAll(" ", "-")}`;
  const ascending = !option(setting).startsWith("-");
  const sortedBy = columns.find(
    (each) => each.key && each.label === option(setting).replace(/^-/, ""),
  );

  const heading = (column) => {
    const current = column === sortedBy;
    const goesUp = current ? !ascending : Boolean(column.text);
    const onclick = () => setOptions({ [setting]: `${goesUp ? "" : "-"}${column.label}` });
    const control = { "data-control": `${setting} ${column.label}`, onclick };
    const direction = current && (ascending ? "ascending" : "descending");
    return el(
      "th",
      { scope: "col", class: classOf(column), title: column.hint, "aria-sort": direction },
      column.key ? el("button", control, column.label) : column.label,
    );
  };
  const line = (row) =>
    el(
      "tr",
      columns.map((column, at) =>
        el(at ? "td" : "th", { scope: !at && "row", class: classOf(column) }, column.cell(row)),
      ),
    );
  const ordered = sortedBy ? sortedRows(rows, sortedBy.key, ascending) : rows;
  return scroller(
    name,
    el("table", el("thead", el("tr", columns.map(heading))), el("tbody", ordered.map(line))),
  );
}

const classOf = (column) => (column.text ? "text" : (column.kind ?? "numeric"));

// Rows with no value go last in either direction.
function sortedRows(rows, key, ascending) {
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b);
  const known = rows.filter((row) => isShown(key(row)));
  known.sort((a, b) => (ascending ? 1 : -1) * compare(key(a), key(b)));
  return [...known, ...rows.filter((row) => !isShown(key(row)))];
}

const figureColumn = (label, key, format = number) => ({
  label,
  key,
  cell: (row) => orDash(key(row), format),
});

const textColumn = (label, key, show = (value) => value) => ({
  label,
  key,
  text: true,
  cell: (row) => show(key(row), row),
});

// Scrolls a table sideways until the element is in view. The browser's own way would count it as
// in view while the first column covers it.
function bringIntoScroller(element) {
  const [box, cell] = [element.closest(".scroller"), element.closest("td, th")];
  if (!box || !cell?.cellIndex) return;
  const edges = (each) => each.getBoundingClientRect();
  box.scrollLeft += Math.max(0, edges(element).right + 4 - edges(box).right);
  box.scrollLeft -= Math.max(0, edges(cell.parentElement.cells[0]).right + 4 - edges(element).left);
}
