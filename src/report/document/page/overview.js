// @ts-check
// The first view: every function, with its worst case over the chosen runs.

/** @type {Record<string, [text: string, keeps: (topic: Topic) => boolean]>} */
const SELECTIONS = {
  all: ["all functions", () => true],
  broken: [
    "broken bounds",
    (topic) => topic.claims.some(({ standings }) => standings.some(({ verdict }) => verdict === "broken")),
  ],
  sweeps: ["sweeps and boxes", ({ kind }) => kind === "sweep" || kind === "box"],
  searches: ["searches", ({ kind }) => kind === "search"],
};

/** @param {number[]} runs */
function overview(runs) {
  const selection = Object.keys(SELECTIONS).find((name) => name === choice("only")) ?? "all";
  const topics = topicsIn(runs, choice("q")).filter(SELECTIONS[selection][1]);
  const keys = [
    "function",
    "ulp",
    ...(runs.length > 1 ? ["run"] : []),
    "input",
    "steps",
    "percent",
    "abs",
    "rel",
    "mismatches",
    "verdict",
  ];
  const kinds = ["search", "box"].filter((kind) => report.topics.some((topic) => topic.kind === kind));
  const options = Object.entries(SELECTIONS).map(([name, [text]]) => /** @type {[string, string]} */ ([name, text]));
  return [
    html("h2", {}, "Worst cases"),
    terms("run", "ulp", "step", "misrounded", "mismatch", "verdict", ...kinds),
    runKey(runs, runs.length <= 6),
    html(
      "div",
      { class: "controls" },
      menu("Show", options, selection, (only) => choose({ only })),
      html(
        "span",
        { role: "status" },
        `${topics.length} of ${report.topics.length} rows. Each has the worst of the chosen runs.`,
      ),
    ),
    topics.length
      ? sortableTable(
          used(
            keys.map((key) => COLUMNS[key]),
            topics,
          ),
          topics,
        )
      : note("No function of the chosen runs fits."),
    report.notes.map((text) => note(text)),
  ];
}
