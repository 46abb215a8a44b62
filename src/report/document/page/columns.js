// @ts-check
// The columns that give a function's worst case over the chosen runs.

/** The first of a topic's samples with the largest of a figure. Its cell is a lower bound if any sample's figures are.
 * @param {Topic} topic
 * @param {string} name */
function worst(topic, name) {
  const entries = topic.samples.map(({ run, figures }) => ({ run, ...topic.figures[figures] }));
  const having = entries.filter(({ cells }) => cells[name]);
  const size = (/** @type {Figures} */ { cells }) => cells[name]?.value ?? 0;
  const most = having.reduce((a, b) => (size(b) > size(a) ? b : a), having[0]);
  const cell = most?.cells[name];
  if (!cell) return null;
  const text = entries.some(({ open }) => open) ? (cell.least ?? cell.text) : cell.text;
  const runs = (/** @type {typeof entries} */ some) => some.map(({ run }) => run);
  return {
    ...cell,
    text,
    cells: most.cells,
    runs: runs(having.filter((entry) => size(entry) === size(most))),
    of: runs(having),
  };
}

/** A figure that a sweep has only if it was asked for it. It names its runs unless those are all.
 * @param {Topic} topic
 * @param {string} name */
function worstAsked(topic, name) {
  const most = worst(topic, name);
  return most && most.of.length < topic.samples.length
    ? { ...most, text: `${most.text} (${runNumbers(most.of)})` }
    : most;
}

/** Each bound with its verdicts, worst first. A verdict names its runs, unless it is that of every run of the row.
 * @param {Topic} topic */
function verdictsOf(topic) {
  const count = runsOf(topic).length;
  return topic.claims.map((claim) => {
    const verdicts = report.verdicts.map((verdict) => {
      const runs = claim.standings.filter((standing) => standing.verdict === verdict).map(({ run }) => run);
      return { verdict, runs, where: runs.length === count ? "" : ` in ${runNumbers(runs)}` };
    });
    return { claim, verdicts: verdicts.filter(({ runs }) => runs.length) };
  });
}

/** @param {{ verdict: string, where: string }[]} verdicts */
function badges(verdicts) {
  return verdicts.map(({ verdict, where }, place) => [place > 0 ? ", " : " ", badge(verdict), where]);
}

/** The runs that are held to none of a topic's bounds.
 * @param {Topic} topic */
function unboundRuns(topic) {
  return runsOf(topic).filter((run) => !topic.claims.some(({ standings }) => standings.some((own) => own.run === run)));
}

/** Says so where other runs have a bound, so that no figure is taken for theirs.
 * @param {Topic} topic */
function unboundText(topic) {
  const runs = unboundRuns(topic);
  return runs.length && topic.claims.length ? `no bound in ${runNumbers(runs)}` : "";
}

/** A bound, with its runs unless every run of the row is held to it.
 * @param {Topic} topic
 * @param {Claim} claim */
function boundText(topic, claim) {
  const runs = claim.standings.map(({ run }) => run);
  return runs.length === runsOf(topic).length ? claim.text : `${claim.text} (${runNumbers(runs)})`;
}

/** @param {Topic} topic
 * @param {Choices} changes */
function topicLink(topic, changes = {}) {
  return html("a", { href: link({ f: topic.id, ...changes }) }, topic.title);
}

/** @type {Record<string, Column<Topic>>} */
const COLUMNS = {
  function: { name: "function", text: (topic) => topic.title, content: (topic) => topicLink(topic) },
  inputs: {
    name: "figures are",
    text: (topic) => {
      if (topic.kind === "check") return "";
      if (topic.samples.some(({ figures }) => topic.figures[figures].open)) return "lower bounds";
      return topic.kind === "box" ? "exact in the box" : "exact";
    },
  },
  ulp: cellColumn("worst ulp", (topic) => worst(topic, "ulp")),
  run: {
    name: "worst in",
    text: (topic) => {
      const most = worst(topic, "ulp");
      return most ? runNumbers(most.runs) : "";
    },
  },
  input: inputColumn("worst input", (topic) => worst(topic, "ulp")?.cells.input),
  steps: cellColumn("worst steps", (topic) => worst(topic, "steps")),
  misrounded: cellColumn("misrounded", (topic) => worst(topic, "misrounded")),
  percent: cellColumn("% misrounded", (topic) => worst(topic, "percent")),
  abs: cellColumn("worst absolute", (topic) => worstAsked(topic, "abs")),
  rel: cellColumn("worst relative", (topic) => worstAsked(topic, "rel")),
  mismatches: cellColumn("mismatches", (topic) => worst(topic, "mismatches")),
  bound: { name: "documented bound", text: (topic) => topic.claims.map((claim) => boundText(topic, claim)).join("; ") },
  verdict: {
    name: "bound and verdict",
    text: (topic) => {
      const lines = verdictsOf(topic).map(({ claim, verdicts }) => {
        return `${claim.text}: ${verdicts.map(({ verdict, where }) => verdict + where).join(", ")}`;
      });
      return [...lines, unboundText(topic)].filter(Boolean).join("; ");
    },
    content: (topic) => [
      verdictsOf(topic).map(({ claim, verdicts }) =>
        html("div", { title: claim.document }, `${claim.text}:`, badges(verdicts)),
      ),
      html("small", {}, unboundText(topic)),
    ],
    value: (topic) => {
      const ranks = topic.claims.flatMap((claim) =>
        claim.standings.map(({ verdict }) => report.verdicts.indexOf(verdict)),
      );
      return ranks.length ? Math.min(...ranks) : null;
    },
  },
  measured: { name: "measured in", text: (topic) => runNumbers(runsOf(topic)) },
};
