// @ts-check
// The view of one function: its bounds and verdicts, its map, its figures, and the commands that replay them.

/** @typedef {{ claim: Claim, runs: number[], standing: Standing }} Finding Runs that stand alike to a bound. */

/** The picture of a topic, by the kind of its maps.
 * @param {Topic} topic
 * @returns {Content} */
function drawMaps(topic) {
  const kinds = new Set(topic.samples.map(({ figures }) => topic.figures[figures].map?.kind));
  switch (kinds.size === 1 && [...kinds][0]) {
    case "binades":
      return html("section", { id: "map" }, html("h3", {}, "Error map"), ...binadeMap(topic));
    case "heat":
      return html("section", { id: "map" }, html("h3", {}, "Heat map"), groupsOf(topic).map(heatMap));
    default:
      return null;
  }
}

/** @param {Topic} topic */
function boundsSection(topic) {
  const findings = topic.claims.flatMap((claim) =>
    grouped(claim.standings, ({ verdict, measured, input, breaches, note }) => [
      verdict,
      measured,
      input,
      breaches,
      note,
    ]).map((alike) => ({
      claim,
      runs: alike.map(({ run }) => run),
      standing: alike[0],
    })),
  );
  /** @type {Column<Finding>[]} */
  const columns = [
    { name: "bound", text: ({ claim }) => claim.text },
    { name: "document", text: ({ claim }) => claim.document },
    { name: "runs", text: ({ runs }) => runNumbers(runs), content: ({ runs }) => runs.map(chip) },
    { name: "measured", figure: true, text: ({ standing }) => standing.measured ?? "" },
    { name: "verdict", text: ({ standing }) => standing.verdict, content: ({ standing }) => badge(standing.verdict) },
    inputColumn("at", ({ standing }) => standing.input),
    { name: "breaking inputs", figure: true, text: ({ standing }) => standing.breaches ?? "" },
    { name: "note", text: ({ standing }) => standing.note },
  ];
  const free = unboundRuns(topic);
  const isOpen = findings.some(({ standing }) => !standing.basis);
  return html(
    "section",
    { id: "bounds" },
    html("h3", {}, "Documented bounds"),
    findings.length > 0 && table(used(columns, findings), findings),
    free.length > 0 && note(`No bound here is about ${runNumbers(free)}.`),
    isOpen &&
      note(
        "Where a bound is not checked, the record does not tell. ulpmap check --out DIR stores its verdict with the run.",
      ),
  );
}

/** @param {Group[]} groups */
function figuresSection(groups) {
  const cell =
    (/** @type {string} */ name) =>
    (/** @type {Group} */ { figures }) =>
      figures.cells[name];
  /** @type {Column<Group>[]} */
  const columns = [
    { name: "runs", text: ({ runs }) => runNumbers(runs), content: ({ runs }) => runNames(runs) },
    cellColumn("max ulp", cell("ulp")),
    inputColumn("worst input", cell("input")),
    cellColumn("max steps", cell("steps")),
    cellColumn("misrounded", cell("misrounded")),
    cellColumn("% misrounded", cell("percent")),
    cellColumn("max absolute", cell("abs")),
    inputColumn("worst absolute at", cell("absInput")),
    cellColumn("max relative", cell("rel")),
    inputColumn("worst relative at", cell("relInput")),
    cellColumn("mismatches", cell("mismatches")),
    cellColumn("undecided", cell("undecided")),
    cellColumn("flushed inputs", cell("flushed")),
    cellColumn("points tried", cell("samples")),
  ];
  const remarks = groups.flatMap(({ runs, figures }) =>
    figures.remarks.map((remark) => html("li", {}, runs.map(chip), " ", remark)),
  );
  const isShared = groups.some(({ runs }) => runs.length > 1);
  return html(
    "section",
    { id: "figures" },
    html("h3", {}, "Figures"),
    terms("mismatch", ...(isShared ? ["bit-identical"] : [])),
    table(used(columns, groups), groups),
    isShared && note("Runs that share a row are bit-identical."),
    groups.some(({ figures }) => figures.cells.flushed) &&
      note("Flushed inputs are subnormals that a run is built to read as zero. They are in no other figure."),
    html("ul", { class: "remarks" }, remarks),
  );
}

/** The bars have a logarithmic scale.
 * @param {Group[]} groups */
function histogramSection(groups) {
  const digits = (/** @type {Cell} */ { value }) => Math.log10(value ?? 1) + 1;
  const most = Math.max(...groups.flatMap(({ figures }) => figures.histogram.map(([, count]) => digits(count))));
  const bar = (/** @type {[string, Cell]} */ [steps, count]) =>
    html(
      "li",
      {},
      html("span", {}, steps),
      html("span", { class: "bar", style: `--share: ${(100 * digits(count)) / most}%` }, count.text),
    );
  const lists = groups.map(({ runs, figures }) =>
    html("div", {}, runs.map(chip), html("ul", {}, figures.histogram.map(bar))),
  );
  const summary = html("summary", {}, html("h3", {}, "Inputs by their steps"));
  return html(
    "details",
    { id: "histogram", open: groups.length <= 3 },
    summary,
    note("The bars have a logarithmic scale."),
    html("div", {}, lists),
  );
}

/** @param {Topic} topic */
function replaySection(topic) {
  const runs = runsOf(topic);
  const commands = runs.map((run) => {
    const ofRecord = topic.samples.filter((sample) => sample.run === run).map(({ replay }) => topic.replays[replay]);
    const ofBounds = topic.claims.flatMap(({ standings }) =>
      standings.filter((standing) => standing.run === run).map(({ replay }) => replay),
    );
    return html("div", {}, runName(run), copyable([...new Set([...ofRecord, ...ofBounds])].join("")));
  });
  const summary = html("summary", {}, html("h3", {}, "Commands that replay the worst inputs"));
  return html("details", { id: "replay", open: runs.length <= 3 }, summary, commands);
}

/** Links to the function's other ranges, boxes and searches, and to other code for the same exact function.
 * @param {Topic} topic
 * @param {number[]} runs */
function relatives(topic, runs) {
  const others = topicsIn(runs, null).filter(({ id }) => id !== topic.id);
  const list = (/** @type {string} */ label, /** @type {Topic[]} */ topics, /** @type {boolean} */ open) =>
    topics.length > 0 &&
    html(
      "details",
      { class: "relatives", open },
      html("summary", {}, label),
      html(
        "ul",
        {},
        topics.map((other) => html("li", {}, topicLink(other))),
      ),
    );
  return [
    list(
      "The same function on other inputs",
      others.filter(({ name }) => name === topic.name),
      true,
    ),
    list(
      `Other code for ${topic.reference}`,
      others.filter(({ name, reference }) => name !== topic.name && reference === topic.reference),
      false,
    ),
  ];
}

/** @param {string} id
 * @param {number[]} runs
 * @returns {Content[]} */
function functionView(id, runs) {
  const whole = report.topics.find((topic) => topic.id === id);
  if (!whole)
    return [
      html("h2", {}, id),
      note("This report has no such function. ", html("a", { href: link({}) }, "See those that it has.")),
    ];
  const topic = within(whole, runs);
  if (!runsOf(topic).length) {
    const others = html(
      "a",
      { href: link({ f: id, runs: runsChoice(runsOf(whole)) }) },
      `Choose ${runNumbers(runsOf(whole))}.`,
    );
    return [html("h2", {}, topic.title), note("No chosen run has this function. ", others)];
  }
  const groups = groupsOf(topic);
  const hasMap = groups.some(({ figures }) => figures.map);
  return [
    html("h2", {}, topic.title),
    terms(
      ...(topic.kind === "search" || topic.kind === "box" ? [topic.kind] : []),
      "run",
      "ulp",
      "step",
      "misrounded",
      ...(topic.claims.length ? ["verdict"] : []),
    ),
    html("p", { id: "coverage" }, "Measured against ", html("code", {}, topic.reference), `. ${topic.coverage}`),
    hasMap && html("div", { id: "summary" }, COLUMNS.verdict.content?.(topic)),
    !hasMap && runKey(runsOf(topic), true),
    drawMaps(topic),
    boundsSection(topic),
    groups.length > 0 && figuresSection(groups),
    groups.some(({ figures }) => figures.histogram.length) && histogramSection(groups),
    replaySection(topic),
    relatives(topic, runs),
  ];
}
