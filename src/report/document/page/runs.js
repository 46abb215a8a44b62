// @ts-check
// How a run is shown, and the list from which runs are chosen.

/** A run has one colour throughout the page. Neighbours are a golden angle apart, and differ in lightness.
 * @param {number} run */
function colour(run) {
  const shift = [-0.02, 0.1, -0.13][run % 3];
  return `oklch(calc(var(--lightness) + ${shift}) 0.16 ${(255 + 137.5 * run) % 360})`;
}

/** @param {number} run */
function chip(run) {
  return html(
    "span",
    { class: "chip", style: `border-color: ${colour(run)}`, title: report.runs[run].label },
    `${run + 1}`,
  );
}

/** @param {number} run */
function runName(run) {
  return html("span", { class: "run" }, chip(run), " ", html("span", {}, report.runs[run].label));
}

/** @param {number[]} runs */
function runNames(runs) {
  return html("span", { class: "runs" }, runs.map(runName));
}

/** Such as `runs 1-3, 7`.
 * @param {number[]} runs */
function runNumbers(runs) {
  const stretches = grouped(
    runs.map((run, place) => ({ run, offset: run - place })),
    ({ offset }) => offset,
  );
  const texts = stretches.map(([first, ...rest]) => [first, ...rest.slice(-1)].map(({ run }) => run + 1).join("-"));
  return `${runs.length === 1 ? "run" : "runs"} ${texts.join(", ")}`;
}

/** Fills the list in the header. It is built once, so that it keeps its place and its focus. */
function buildRunList() {
  const only = (/** @type {number[]} */ runs) => () => choose({ runs: runsChoice(runs) });
  const all = report.runs.map((_, run) => run);
  const item = (/** @type {number} */ run) => {
    const toggle = (/** @type {boolean} */ on) =>
      only(all.filter((other) => (other === run ? on : chosenRuns().includes(other))))();
    const { platform, folder, totals } = report.runs[run];
    const about = html("small", {}, [platform, folder, totals && `Bounds: ${totals}`].filter(Boolean).join(" · "));
    return html("li", {}, checkbox(runName(run), true, toggle), button("Only", only([run])), about);
  };
  const buttons = html("div", { class: "controls" }, button("All", only(all)), button("None", only([])));
  part("#runs > div").append(terms("run"), buttons, html("ul", {}, all.map(item)));
}

function markChosenRuns() {
  const runs = chosenRuns();
  part("#runs > summary").textContent = `${runs.length} of ${report.runs.length} runs`;
  part("#runs")
    .querySelectorAll("input")
    .forEach((input, run) => (input.checked = runs.includes(run)));
}

/** The key to the numbers of some runs.
 * @param {number[]} runs
 * @param {boolean} open */
function runKey(runs, open) {
  const list = html(
    "ul",
    { class: "key" },
    runs.map((run) => html("li", {}, runName(run))),
  );
  return html("details", { open }, html("summary", {}, `The key to ${runNumbers(runs)}`), list);
}
