// @ts-check
// Tables. On a narrow screen each row becomes a card, whose cells carry their headings.

/** In fewer pixels than this, every table is made of cards. */
const LEAST_TABLE_WIDTH = 640;
/** So is one with more columns than this, on paper. */
const MOST_PRINTED_COLUMNS = 10;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: Row) => string} text Empty where the row has nothing.
 * @property {(row: Row) => Content} [content] What is shown, if it is more than the text.
 * @property {(row: Row) => number | null | undefined} [value] What it is sorted by, if not by its text.
 * @property {boolean} [figure] Whether it is a number, and so is set to the right.
 */

/** Makes cards of each table that is too wide for the page. */
function fitTables() {
  const main = part("main");
  const tables = [...main.querySelectorAll("table")];
  for (const element of tables) element.classList.toggle("cards", main.clientWidth < LEAST_TABLE_WIDTH);
  const wide = tables.filter((element) => element.offsetWidth > main.clientWidth);
  for (const element of wide) element.classList.add("cards");
}

/** Empty cells stay last.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {number} direction 1 for rising. */
function sorted(rows, column, direction) {
  const keyed = rows.map((row) => ({ row, key: column.value ? column.value(row) : column.text(row) || null }));
  const collator = new Intl.Collator("en", { numeric: true });
  keyed.sort(({ key: a }, { key: b }) => {
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return direction * (typeof a === "number" ? a - Number(b) : collator.compare(a, String(b)));
  });
  return keyed.map(({ row }) => row);
}

/** The columns in which some row has something.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows */
function used(columns, rows) {
  return columns.filter((column) => rows.some((row) => column.text(row)));
}

/** @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(column: Column<Row>) => HTMLElement} heading */
function table(
  columns,
  rows,
  heading = ({ name, figure }) => html("th", { scope: "col", class: figure && "figure" }, name),
) {
  const cell = (/** @type {Row} */ row, /** @type {Column<Row>} */ { name, text, content, figure }) =>
    html("td", { "data-name": name, class: figure && "figure" }, text(row) && (content ?? text)(row));
  const body = html("tbody");
  for (const row of rows)
    body.append(
      html(
        "tr",
        {},
        columns.map((column) => cell(row, column)),
      ),
    );
  return html("table", {}, html("thead", {}, html("tr", {}, columns.map(heading))), body);
}

/** A click on a heading sorts by its column: figures from the largest, and all else from the least. A second click
 * reverses that.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows */
function sortableTable(columns, rows) {
  const [by, order] = [columns.find(({ name }) => name === choice("sort")), choice("order") ?? "descending"];
  const heading = (/** @type {Column<Row>} */ column) => {
    const descends = column === by ? order === "ascending" : column.figure;
    const sort = button(column.name, () => {
      choose({ sort: column.name, order: descends ? "descending" : "ascending" });
      part("th[aria-sort] button").focus({ preventScroll: true });
    });
    return html("th", { scope: "col", class: column.figure && "figure", "aria-sort": column === by && order }, sort);
  };
  const element = table(columns, by ? sorted(rows, by, order === "ascending" ? 1 : -1) : rows, heading);
  element.classList.add("sortable");
  return element;
}

/** The column of one of the cells of some figures.
 * @template Row
 * @param {string} name
 * @param {(row: Row) => Cell | null | undefined} cell
 * @returns {Column<Row>} */
function cellColumn(name, cell, figure = true) {
  return { name, figure, text: (row) => cell(row)?.text ?? "", value: (row) => cell(row)?.value };
}

/** The same for inputs, whose bits are set small.
 * @template Row
 * @param {string} name
 * @param {(row: Row) => Cell | null | undefined} cell
 * @returns {Column<Row>} */
function inputColumn(name, cell) {
  const column = cellColumn(name, cell, false);
  const content = (/** @type {Row} */ row) => {
    const [numbers, bits] = column.text(row).split(/ (?=\()/);
    return [html("span", {}, numbers), " ", html("small", {}, bits)];
  };
  return { ...column, content };
}
