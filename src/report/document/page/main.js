// @ts-check
// Shows the view that the address names, and keeps the header in step with it.

/** Each with its name in the address, and in the header.
 * @type {[name: string | null, label: string, view: (runs: number[]) => Content[]][]} */
const VIEWS = [
  [null, "Functions", overview],
  ["changes", "Changes", changesView],
  ["table", "Make a table", manualView],
];

const TITLE = document.title;
const filter = /** @type {HTMLInputElement} */ (part("#filter"));
const runList = /** @type {HTMLDetailsElement} */ (part("#runs"));

function content() {
  const [runs, id] = [chosenRuns(), choice("f")];
  const [name, , view] = VIEWS.find(([own]) => own === choice("view")) ?? VIEWS[0];
  const absent = (choice("runs") ?? "").split(",").filter((own) => own && !report.runs.some((run) => run.id === own));
  const warning = absent.length > 0 && note(`This report lacks ${absent.length} of the runs that the link names.`);
  if (!runs.length && name !== "changes")
    return [warning, note("No run is chosen. Choose some from the list at the top.")];
  return [warning, ...(id === null ? view(runs) : functionView(id, runs))];
}

function show() {
  const id = choice("f");
  const tab = (/** @type {typeof VIEWS[0]} */ [view, label]) =>
    html(
      "a",
      { href: link({ view, q: choice("q") }), "aria-current": id === null && view === choice("view") && "page" },
      label,
    );
  part("nav").replaceChildren(...VIEWS.map(tab));
  if (filter.value !== (choice("q") ?? "")) filter.value = choice("q") ?? "";
  markChosenRuns();
  document.title = id === null ? TITLE : `${id} · ${TITLE}`;
  part("main").replaceChildren(...html("div", {}, ...content()).childNodes);
  fitTables();
}

/** Where the reader was in each view, by its address. */
const places = new Map();

filter.addEventListener("input", () => {
  // The view of a function has no list to narrow, so typing leads back to the list.
  if (choice("f") !== null) history.pushState(null, "", link({}));
  choose({ q: filter.value || null });
});
filter.addEventListener("keydown", ({ key }) => {
  if (key !== "Enter" || choice("view") !== null) return;
  const found = topicsIn(chosenRuns(), filter.value);
  const topic = found.find(({ name }) => name === filter.value.trim()) ?? found[0];
  if (topic) location.hash = link({ f: topic.id });
});
addEventListener("hashchange", ({ oldURL, newURL }) => {
  places.set(oldURL, scrollY);
  show();
  scrollTo(0, places.get(newURL) ?? 0);
});
addEventListener("pointerdown", ({ target }) => {
  if (target instanceof Node && !runList.contains(target)) runList.open = false;
});
addEventListener("keydown", ({ key }) => {
  if (key === "Escape") runList.open = false;
});
addEventListener("beforeprint", () => {
  for (const details of part("main").querySelectorAll("details")) details.open ||= !details.matches(".relatives");
  for (const element of document.querySelectorAll(`table:has(th:nth-child(${MOST_PRINTED_COLUMNS + 1}))`))
    element.classList.add("cards");
});
addEventListener("afterprint", fitTables);

// A map is drawn for the width that it has.
let width = innerWidth;
addEventListener("resize", () => {
  if (innerWidth === width || matchMedia("print").matches) return;
  width = innerWidth;
  if (choice("f") === null) fitTables();
  else show();
});
new ResizeObserver(() => document.body.style.setProperty("--header", `${part("header").offsetHeight}px`)).observe(
  part("header"),
);

history.scrollRestoration = "manual";
buildRunList();
show();
