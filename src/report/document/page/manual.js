// @ts-check
// The view that makes a table for a manual, from chosen functions, runs and columns.

const USUAL_COLUMNS = ["ulp", "steps", "verdict"];
/** The choice that adds a column for each run. */
const EACH_RUN = "each";

/** @param {string[]} keys
 * @param {number[]} runs
 * @param {Topic[]} topics
 * @returns {Column<Topic>[]} */
function manualColumns(keys, runs, topics) {
  // A worst case that is not over all the chosen runs must say so.
  const isPartial = topics.some((topic) => runsOf(topic).length < runs.length);
  const wanted = Object.entries(COLUMNS).filter(
    ([key]) => key === "function" || keys.includes(key) || (key === "measured" && isPartial),
  );
  const ofRun = (/** @type {number} */ run) =>
    cellColumn(`ulp in ${runNumbers([run])}`, (/** @type {Topic} */ topic) => worst(within(topic, [run]), "ulp"));
  return [...wanted.map(([, column]) => column), ...(keys.includes(EACH_RUN) ? runs.map(ofRun) : [])];
}

/** What a reader of the pasted table needs to know.
 * @param {Column<Topic>[]} columns
 * @param {number[]} runs
 * @param {Topic[]} topics */
function manualNotes(columns, runs, topics) {
  const having = (/** @type {string} */ name) => topics.filter((topic) => worst(topic, name)).map(({ title }) => title);
  const [mismatched, flushed] = [having("mismatches"), having("flushed")];
  const notes = [
    `Each figure is the worst of ${runs.map((run) => `run ${run + 1} (${report.runs[run].label})`).join(", ")}.`,
    "Ulps are the distance from the exact value, rounded up. Steps count the values from the correctly rounded result.",
    topics.some((topic) => COLUMNS.inputs.text(topic) === "lower bounds") &&
      "≥ marks a lower bound: not every input was tried and decided.",
    flushed.length > 0 && "Where a run flushes subnormals, subnormal inputs are left out.",
    mismatched.length > 0 &&
      !columns.includes(COLUMNS.mismatches) &&
      `Ulps leave out a wrong NaN, infinity or sign of zero, which these have: ${mismatched.join("; ")}.`,
  ];
  return notes.filter((text) => text !== false);
}

/** @param {number[]} runs */
function manualTable(runs) {
  const picked = choices().getAll("pick");
  const topics = picked.length
    ? topicsIn(runs, null).filter(({ id }) => picked.includes(id))
    : topicsIn(runs, choice("q"));
  if (!topics.length) return [note("No function of the chosen runs fits.")];
  const columns = manualColumns(choice("columns")?.split(",") ?? USUAL_COLUMNS, runs, topics);
  const grid = {
    names: columns.map(({ name }) => name),
    figures: columns.map(({ figure }) => Boolean(figure)),
    rows: topics.map((topic) => columns.map(({ text }) => text(topic))),
    notes: manualNotes(columns, runs, topics),
  };
  const format = Object.keys(FORMATS).find((name) => name === choice("format")) ?? "Markdown";
  return [copyable(FORMATS[format](grid)), table(columns, topics), ...grid.notes.map((text) => note(text))];
}

/** @param {number[]} runs
 * @returns {Content[]} */
function manualView(runs) {
  const result = html("section", { id: "result" });
  const change = (/** @type {Choices} */ changes) => {
    remember(changes);
    result.replaceChildren(...manualTable(runs));
    fitTables();
  };
  const toggled = (/** @type {string[]} */ list, /** @type {string} */ item, /** @type {boolean} */ on) => [
    ...list.filter((other) => other !== item),
    ...(on ? [item] : []),
  ];
  const keys = () => choice("columns")?.split(",") ?? USUAL_COLUMNS;
  const names = [
    ...Object.entries(COLUMNS)
      .slice(1)
      .map(([key, { name }]) => [key, name]),
    [EACH_RUN, "ulp in each run"],
  ];
  const columns = names.map(([key, name]) =>
    checkbox(name, keys().includes(key), (on) => change({ columns: toggled(keys(), key, on).join(",") })),
  );
  const picked = choices().getAll("pick");
  const functions = topicsIn(runs, choice("q")).map(({ id, title }) =>
    checkbox(title, picked.includes(id), (on) => change({ pick: toggled(choices().getAll("pick"), id, on) })),
  );
  const formats = Object.keys(FORMATS).map((name) => /** @type {[string, string]} */ ([name, name]));
  result.append(...manualTable(runs));
  return [
    html("h2", {}, "A table for a manual"),
    terms("run", "ulp", "step", "misrounded", "mismatch", "verdict", "search", "box"),
    html("fieldset", {}, html("legend", {}, "Runs, from the list at the top"), runKey(runs, runs.length <= 6)),
    html(
      "fieldset",
      { id: "functions" },
      html("legend", {}, "Functions: those that are ticked, or else all that the filter finds"),
      html("div", {}, functions),
    ),
    html("fieldset", { id: "columns" }, html("legend", {}, "Columns"), html("div", {}, columns)),
    html(
      "div",
      { class: "controls" },
      menu("Format", formats, choice("format") ?? "Markdown", (format) => change({ format })),
      button("Untick all functions", () => choose({ pick: null })),
    ),
    result,
  ];
}
