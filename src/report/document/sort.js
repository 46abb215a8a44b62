// @ts-check
// A click on a heading sorts by its column: numbers from the largest, text from A. A second click reverses that.
// Empty cells stay last.
for (const table of document.querySelectorAll("table")) {
  const headings = [...table.querySelectorAll("th")];
  headings.forEach((heading, column) => heading.querySelector("button")?.addEventListener("click", () => {
    const numeric = heading.classList.contains("number");
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !numeric;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";

    /** @type {(a: HTMLElement, b: HTMLElement) => number} */
    const compare = (a, b) => {
      const [p, q] = [a.textContent ?? "", b.textContent ?? ""];
      if (!p || !q) return Number(!p) - Number(!q);
      const order = numeric ? Number(a.dataset.value) - Number(b.dataset.value) : p.localeCompare(q, "en", { numeric: true });
      return ascending ? order : -order;
    };
    const body = table.tBodies[0];
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
  }));
}
