// @ts-check
// A table as text to paste. Text from records stays text in each format, by the rules of sheet.rs.

/** @typedef {{ names: string[], figures: boolean[], rows: string[][], notes: string[] }} Grid */

/** @param {string} text */
function markdownText(text) {
  return text.replace(/\p{Cc}/gu, " ").replace(/[\\`*_[\]<>|&~$!#]/g, "\\$&");
}

/** @param {Grid} grid */
function asMarkdown({ names, figures, rows, notes }) {
  const line = (/** @type {string[]} */ cells) => `| ${cells.join(" | ")} |\n`;
  const [head, ...body] = [names, ...rows].map((cells) => line(cells.map(markdownText)));
  return (
    head +
    line(figures.map((figure) => (figure ? "---:" : "---"))) +
    body.join("") +
    notes.map((text) => `\n${markdownText(text)}\n`).join("")
  );
}

/** @param {Grid} grid */
function asHtml({ names, figures, rows, notes }) {
  const line = (/** @type {"th" | "td"} */ tag, /** @type {string[]} */ cells) =>
    html(
      "tr",
      {},
      cells.map((text, place) => html(tag, { style: figures[place] && "text-align: right" }, text)),
    ).outerHTML;
  const lines = ["<table>", line("th", names), ...rows.map((cells) => line("td", cells)), "</table>"];
  return [...lines, ...notes.map((text) => html("p", {}, text).outerHTML), ""].join("\n");
}

/** A spreadsheet would run text that starts with a sign as a formula. The apostrophe is its mark for text.
 * @param {Grid} grid */
function asCsv({ names, figures, rows, notes }) {
  const cell = (/** @type {string} */ text, /** @type {number} */ place) => {
    const plain = figures[place] ? text.replace(/(?<=\d),(?=\d{3})/g, "") : text.replace(/\p{Cc}/gu, " ");
    const guarded = /^\s*[=+\-@]/.test(plain) ? `'${plain}` : plain;
    return /[",;]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
  };
  const lines = [names, ...rows].map((cells) => cells.map(cell).join(","));
  return [...lines, "", ...notes.map((text) => cell(text, -1)), ""].join("\n");
}

/** @type {Record<string, (grid: Grid) => string>} */
const FORMATS = { Markdown: asMarkdown, HTML: asHtml, CSV: asCsv };
