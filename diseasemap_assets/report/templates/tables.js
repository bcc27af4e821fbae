// Sorting any table by a column, and the table of a figure's numbers.
const FEWEST_TO_SORT = 9;
const MOST_NUMBER_ROWS = 700;
const RATIOS = ["hr", "low", "high"];
const collator = new Intl.Collator("en", { numeric: true });

function compareCells(first, second) {
  const [a, b] = [first, second].map((text) => parseFloat(text.replaceAll(",", "").replace("< ", "-")));
  return Number.isNaN(a) || Number.isNaN(b) ? collator.compare(first, second) : a - b;
}

function sortBy(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...table.tBodies[0].rows].map((row) => [row.cells[heading.cellIndex].textContent.trim(), row]);
  rows.sort(([a], [b]) => !a - !b || sign * compareCells(a, b));
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

function prepareTable(table) {
  for (const cell of table.querySelectorAll("td")) {
    const text = cell.textContent;
    if (text.length < 22 && /\d/.test(text)) cell.className = "short";
    else if (/\S{30}/.test(text)) cell.className = "long";
  }
  if (!("sortable" in table.dataset) || table.tBodies[0].rows.length < FEWEST_TO_SORT) return;
  for (const heading of table.tHead.rows[0].cells) {
    heading.replaceChildren(button(heading.textContent, () => sortBy(table, heading), { title: "Sort" }));
  }
}

function numberCell(row, column) {
  const value = row[column] ?? "";
  const [field, kind] = data.links[column] ?? [];
  const href = field && addressOf(kind, row[field]);
  if (href) return element("a", { href }, value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value;
  if (RATIOS.includes(column) && value >= 0.1) return value.toFixed(2);
  return value && Math.abs(value) < 1e-4 ? value.toExponential() : value.toLocaleString("en", { maximumSignificantDigits: 9 });
}

function numbersTable(figure, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const shown = rows.slice(0, MOST_NUMBER_ROWS);
  const table = element(
    "table", {},
    element("thead", {}, line("th", figure.columns.map(([, heading]) => heading))),
    element("tbody", {}, ...shown.map((row) => line("td", figure.columns.map(([column]) => numberCell(row, column))))),
  );
  table.dataset.sortable = "";
  prepareTable(table);
  const nRows = rows.length + figure.nLeftOut;
  const whole = figure.nLeftOut ? "The export has them all." : "Save CSV for them all.";
  const note = nRows > shown.length ? `The first ${shown.length} of ${nRows.toLocaleString("en")} rows. ${whole}` : "";
  return element("div", {}, element("div", { className: "table", tabIndex: 0 }, table), element("p", { className: "note" }, note));
}
