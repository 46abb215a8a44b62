// @ts-check
// What the reader has chosen. All of it is in the address, by names that hold in any report with the same functions.

/** @typedef {Record<string, string | string[] | null>} Choices A null removes a choice. */

function choices() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {string} name */
function choice(name) {
  return choices().get(name);
}

/** @param {URLSearchParams} start
 * @param {Choices} changes */
function address(start, changes) {
  for (const [name, value] of Object.entries(changes)) {
    start.delete(name);
    for (const item of [value ?? []].flat()) start.append(name, item);
  }
  return `#${start}`.replaceAll("%2C", ",");
}

/** The address of another view, with the same runs.
 * @param {Choices} changes */
function link(changes) {
  return address(new URLSearchParams(), { runs: choice("runs"), ...changes });
}

/** Changes the address of this view, which its caller then draws.
 * @param {Choices} changes */
function remember(changes) {
  history.replaceState(null, "", address(choices(), changes));
}

/** The same, and draws the whole view again.
 * @param {Choices} changes */
function choose(changes) {
  remember(changes);
  show();
}

function chosenRuns() {
  const ids = choice("runs")?.split(",");
  return report.runs.flatMap(({ id }, run) => (!ids || ids.includes(id) ? [run] : []));
}

/** @param {number[]} runs */
function runsChoice(runs) {
  return runs.length === report.runs.length ? null : runs.map((run) => report.runs[run].id).join(",");
}

/** Whether a topic's title has any word of the filter.
 * @param {Topic} topic
 * @param {string | null} filter */
function matches(topic, filter) {
  const words = (filter ?? "")
    .toLowerCase()
    .split(/\s+/)
    .map((word) => word.replace(/,$/, ""))
    .filter(Boolean);
  return !words.length || words.some((word) => topic.title.toLowerCase().includes(word));
}

/** The topics that these runs have, with only those runs.
 * @param {number[]} runs
 * @param {string | null} filter */
function topicsIn(runs, filter) {
  const topics = report.topics.filter((topic) => matches(topic, filter)).map((topic) => within(topic, runs));
  return topics.filter((topic) => topic.samples.length || topic.claims.length);
}
