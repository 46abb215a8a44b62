// @ts-check
// The view of what changed from one run to another.

/** @typedef {{ topic: Topic, sides: Sample[] }} Change The topic has only the two runs, and `sides` has the older first. */

/** Such as `1.78 → 1.74`, or one text if both are alike.
 * @param {string[]} texts */
function transition([before, after]) {
  return before === after ? before : `${before || "none"} → ${after || "none"}`;
}

/** It is sorted by how much the figure grew.
 * @param {string} name
 * @param {string} key
 * @returns {Column<Change>} */
function changeColumn(name, key) {
  const cells = (/** @type {Change} */ { topic, sides }) =>
    sides.map(({ figures }) => topic.figures[figures].cells[key]);
  const text = (/** @type {Change} */ change) => transition(cells(change).map((cell) => cell?.text ?? ""));
  const value = (/** @type {Change} */ change) => {
    const [before, after] = cells(change).map((cell) => cell?.value ?? 0);
    return after - before;
  };
  const content = (/** @type {Change} */ change) => {
    const isComparable =
      text(change).includes("→") &&
      !text(change).includes("≥") &&
      (key === "mismatches" || cells(change).every(Boolean));
    return html("span", { class: isComparable && (value(change) > 0 ? "grew" : "fell") }, text(change));
  };
  return { name, figure: true, text, value, content };
}

/** Each bound whose verdict is not the same in both runs.
 * @param {Topic} topic
 * @param {number[]} pair */
function changedVerdicts(topic, pair) {
  const texts = topic.claims.map(({ text, standings }) => {
    const verdicts = pair.map((run) => standings.find((standing) => standing.run === run)?.verdict ?? "no such bound");
    return verdicts[0] === verdicts[1] ? "" : `${text}: ${transition(verdicts)}`;
  });
  return texts.filter(Boolean).join("; ");
}

/** @param {Change[]} changes
 * @param {number[]} pair */
function changesTable(changes, pair) {
  const binades = (/** @type {Change} */ { topic }) => changedRows(topic).length;
  /** @type {Column<Change>[]} */
  const columns = [
    {
      name: "function",
      text: ({ topic }) => topic.title,
      content: ({ topic }) => topicLink(topic, { runs: runsChoice(pair) }),
    },
    changeColumn("max ulp", "ulp"),
    changeColumn("max steps", "steps"),
    changeColumn("misrounded", "misrounded"),
    changeColumn("max absolute", "abs"),
    changeColumn("max relative", "rel"),
    changeColumn("mismatches", "mismatches"),
    { name: "binades that differ", figure: true, text: (change) => `${binades(change) || ""}`, value: binades },
    { name: "verdicts that differ", text: ({ topic }) => changedVerdicts(topic, pair) },
  ];
  return sortableTable(used(columns, changes), changes);
}

/** The two runs of the address, or else the first two that are chosen.
 * @param {number[]} runs */
function chosenPair(runs) {
  const usual = [...new Set([...runs, ...report.runs.keys()])];
  return ["from", "to"].map((name, place) => {
    const run = report.runs.findIndex(({ id }) => id === choice(name));
    return run < 0 ? usual[place] : run;
  });
}

/** @param {number[]} runs
 * @returns {Content[]} */
function changesView(runs) {
  const heading = html("h2", {}, "What changed");
  if (report.runs.length < 2)
    return [heading, note("This report has one run. Name the folder of another too, to compare them.")];
  const pair = chosenPair(runs);
  const ids = pair.map((run) => report.runs[run].id);
  const options = report.runs.map(
    ({ id, label }, run) => /** @type {[string, string]} */ ([id, `${run + 1}: ${label}`]),
  );
  const start = [
    heading,
    terms("run", "ulp", "step", "misrounded", "mismatch", "binade", "bit-identical", "search", "verdict"),
    html(
      "div",
      { class: "controls pair" },
      menu("From", options, ids[0], (from) => choose({ from, to: ids[1] })),
      menu("To", options, ids[1], (to) => choose({ from: ids[0], to })),
    ),
  ];
  if (pair[0] === pair[1]) return [...start, note("Choose two different runs.")];

  const topics = topicsIn(pair, choice("q"));
  const all = topics.map((topic) => ({
    topic,
    sides: pair.flatMap((run) => topic.samples.filter((sample) => sample.run === run)),
  }));
  const shared = all.filter(({ topic }) => runsOf(topic).length === 2);
  const isComparable = (/** @type {Change} */ { sides }) =>
    sides.length === 2 && sides.every(({ outputs }) => outputs !== null);
  const different = shared.filter(
    (change) => isComparable(change) && change.sides[0].outputs !== change.sides[1].outputs,
  );
  const identical = shared.filter((change) => isComparable(change) && !different.includes(change));
  const looksAlike = (/** @type {Change} */ { topic, sides }) =>
    sides[0]?.figures === sides[1]?.figures && !changedVerdicts(topic, pair);
  const unknown = shared.filter((change) => !isComparable(change));
  const rejudged = identical.filter(({ topic }) => changedVerdicts(topic, pair));
  const section = (/** @type {string} */ id, /** @type {string} */ title, /** @type {Change[]} */ changes) =>
    changes.length > 0 &&
    html("section", { id }, html("h3", {}, `${title}: ${changes.length}`), changesTable(changes, pair));
  const list = (/** @type {string} */ title, /** @type {Change[]} */ changes) =>
    changes.length > 0 &&
    html(
      "details",
      { class: "relatives" },
      html("summary", {}, `${title}: ${changes.length}`),
      html(
        "ul",
        {},
        changes.map(({ topic }) => html("li", {}, topicLink(topic, { runs: runsChoice(pair) }))),
      ),
    );
  return [
    ...start,
    section("different", "Outputs that differ", different) ||
      note(identical.length ? "No outputs differ." : "These runs have no sweep in common."),
    section("rejudged", "The same outputs, with other bounds or verdicts", rejudged),
    section(
      "unknown",
      "Other findings, where not all outputs were compared",
      unknown.filter((change) => !looksAlike(change)),
    ),
    list("Bit-identical", identical),
    list("The same findings, where not all outputs were compared", unknown.filter(looksAlike)),
    pair.map((run) =>
      list(
        `Only in ${runNumbers([run])}`,
        all.filter(({ topic }) => runsOf(topic).every((own) => own === run)),
      ),
    ),
  ];
}
