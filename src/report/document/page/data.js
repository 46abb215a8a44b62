// @ts-check
// The report's data, as data.rs and maps.rs write it. The script computes no figure and no verdict.

/**
 * @typedef {{ text: string, value: number | null, least?: string }} Cell
 * @typedef {{ id: string, label: string, platform: string, folder: string, totals: string }} Run
 * @typedef {{ kind: "binades", ulps: string, percent: string, shown: [number, number] }} BinadeMap
 * @typedef {{ kind: "heat", key: string, sides: [string, string][][], ulps: string, shades: string, misrounded: string }} HeatMap
 * @typedef {object} Figures
 * @property {Record<string, Cell | undefined>} cells
 * @property {boolean} open Whether they are lower bounds.
 * @property {BinadeMap | HeatMap | null} map
 * @property {[string, Cell][]} histogram
 * @property {string[]} remarks
 * @typedef {{ text: string, rows: number[] }} Gap
 * @typedef {{ run: number, outputs: number | null, figures: number, likeness: number, replay: number, gap?: Gap }} Sample
 * @typedef {object} Standing
 * @property {number} run
 * @property {string} verdict
 * @property {string | null} measured
 * @property {Cell | null} input
 * @property {string | null} breaches
 * @property {string} note
 * @property {string} basis
 * @property {string | null} replay
 * @typedef {object} Claim
 * @property {string} text
 * @property {string} document
 * @property {{ ulps: string, conversion: string | null } | null} line
 * @property {Standing[]} standings
 * @typedef {object} Topic
 * @property {string} id
 * @property {string} title
 * @property {string} name
 * @property {string} reference
 * @property {"sweep" | "box" | "search" | "check"} kind
 * @property {string} coverage
 * @property {Sample[]} samples
 * @property {Figures[]} figures
 * @property {string[]} likenesses
 * @property {string[]} replays
 * @property {Claim[]} claims
 * @typedef {{ runs: number[], samples: Sample[], figures: Figures }} Group Runs with the same outputs and figures.
 */

/** @type {{ terms: Record<string, string>, verdicts: string[], negligible: number, notes: string[], runs: Run[], topics: Topic[] }} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** The text of each row of an error map: the sign and the exponent field of x.
 * @param {string} series */
function expand(series) {
  return series.split(" ").flatMap((word) => {
    const [text, count = 1] = word.split("*");
    return /** @type {string[]} */ (Array(Number(count)).fill(text));
  });
}

/** The items that have the same key, in the order in which the keys first appear.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => unknown} key */
function grouped(items, key) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const text = JSON.stringify(key(item));
    groups.set(text, [...(groups.get(text) ?? []), item]);
  }
  return [...groups.values()];
}

/** A topic with only these runs.
 * @param {Topic} topic
 * @param {number[]} runs
 * @returns {Topic} */
function within(topic, runs) {
  const isChosen = (/** @type {{ run: number }} */ { run }) => runs.includes(run);
  const claims = topic.claims.map((claim) => ({ ...claim, standings: claim.standings.filter(isChosen) }));
  return {
    ...topic,
    samples: topic.samples.filter(isChosen),
    claims: claims.filter((claim) => claim.standings.length),
  };
}

/** The runs that have a record or a verdict of a topic.
 * @param {Topic} topic */
function runsOf(topic) {
  const entries = [...topic.samples, ...topic.claims.flatMap((claim) => claim.standings)];
  return [...new Set(entries.map(({ run }) => run))].sort((a, b) => a - b);
}

/** @param {Topic} topic
 * @returns {Group[]} */
function groupsOf(topic) {
  return grouped(topic.samples, (sample) => [sample.outputs ?? sample.run, sample.figures]).map((samples) => ({
    runs: samples.map(({ run }) => run),
    samples,
    figures: topic.figures[samples[0].figures],
  }));
}
