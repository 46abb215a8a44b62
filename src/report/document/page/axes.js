// @ts-check
// The axes of an error map. Along x, each binade has the same width, and is known by its exponent field.

const FIELDS = 256;
const BIAS = 127;
/** Above this many ulps, the scale is logarithmic, as in the terminal. */
const LINEAR_UP_TO = 16;
/** Where a logarithmic scale starts. */
const LOG_FLOOR = 0.1;

/** The magnitude at which a field starts.
 * @param {number} field */
function edge(field) {
  if (field === 0) return 0;
  return field >= FIELDS - 1 ? Infinity : 2 ** (field - BIAS);
}

/** Where a magnitude lies, in fields.
 * @param {number} magnitude */
function fieldOf(magnitude) {
  return Math.min(Math.max(Math.log2(magnitude) + BIAS, 0), FIELDS - 1);
}

/** @param {number} value */
function short(value) {
  if (value === Infinity) return "inf";
  return value === 0 || (value >= 1e-3 && value < 1e6)
    ? `${Number(value.toPrecision(6))}`
    : value.toExponential(2).replace(/\.?0*e\+?/, "e");
}

/** An edge as a tick has it: a plain number near 1, and else a power of two.
 * @param {number} field
 * @param {boolean} negative */
function edgeText(field, negative) {
  const isPlain = field === 0 || field >= FIELDS - 1 || (field >= BIAS - 3 && field <= BIAS + 13);
  return (negative && field > 0 ? "-" : "") + (isPlain ? short(edge(field)) : `2^${field - BIAS}`);
}

/** The inputs of a binade, in words.
 * @param {number} field
 * @param {boolean} negative */
function binadeText(field, negative) {
  const sign = negative ? "-" : "";
  if (field === FIELDS - 1) return `x is ${sign}inf or NaN`;
  const [plain, powers] = [
    (/** @type {number} */ end) => sign + short(edge(end)),
    (/** @type {number} */ end) => edgeText(end, negative),
  ].map((text) => `${text(field)} to ${text(field + 1)}`);
  return `x from ${plain}${plain === powers || field === 0 ? "" : ` (${powers})`}`;
}

/** The edges that get a tick, at most `count` of them.
 * @param {[number, number]} fields
 * @param {number} count */
function fieldTicks([from, to], count) {
  const spacing = 2 ** Math.max(0, Math.ceil(Math.log2((to - from) / count)));
  const edges = Array.from({ length: to - from + 1 }, (_, place) => from + place);
  return edges.filter((field) => (field - BIAS) % spacing === 0 && field < FIELDS);
}

/** @typedef {{ top: number, isLog: boolean, share: (value: number) => number, ticks: number[] }} Scale */

/** A vertical axis. `share` is a value's height, from 0 to 1.
 * @param {number} top
 * @param {boolean} isLog
 * @returns {Scale} */
function scale(top, isLog) {
  const multiples = (/** @type {number} */ step, /** @type {number} */ end) =>
    Array.from({ length: Math.floor(end / step) + 1 }, (_, n) => n * step);
  if (isLog) {
    const share = (/** @type {number} */ value) =>
      Math.log(Math.max(value, LOG_FLOOR) / LOG_FLOOR) / Math.log(top / LOG_FLOOR);
    const decades = Math.log10(top);
    return { top, isLog, share, ticks: multiples(Math.ceil(decades / 5), decades).map((power) => 10 ** power) };
  }
  const unit = 10 ** Math.floor(Math.log10(top / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((size) => top / size <= 6) ?? top;
  return { top, isLog, share: (value) => value / top, ticks: multiples(step, top) };
}
