// @ts-check
// One panel of an error map: one figure, for one sign of x.

/**
 * @typedef {object} Drawing
 * @property {string} name
 * @property {boolean} negative
 * @property {[number, number]} fields The first that is shown, and that after the last.
 * @property {Scale} scale
 * @property {{ width: number, height: number }} size
 * @property {{ run: number, heights: string[], worst?: { x: number, height: number } }[]} lines
 * @property {{ label: string, heights: string[] }[]} bounds
 * @property {{ kind: string, rows: number[] }[]} bands
 */

const MARGIN = { left: 46, right: 16, top: 22, bottom: 27 };
/** Lines that are closer than this, in pixels, take turns. */
const OVERLAP = 2.5;
/** How long each turn is. */
const STRIPE = 7;
const LABEL_HEIGHT = 14;
/** The dashes of the first, the second and the third bound. */
const DASHES = ["8 5", "2 4", "12 4 2 4"];

/** @param {number} field
 * @param {boolean} negative */
function rowOf(field, negative) {
  return negative ? FIELDS + field : field;
}

/** Where things lie in a panel. x rises to the right, so the fields of negative x run to the left.
 * @param {Drawing} drawing */
function geometry({ negative, fields: [from, to], scale, size }) {
  const [left, right, top, bottom] = [MARGIN.left, size.width - MARGIN.right, MARGIN.top, size.height - MARGIN.bottom];
  const [start, end] = negative ? [right, left] : [left, right];
  const x = (/** @type {number} */ field) => start + ((field - from) / (to - from)) * (end - start);
  return {
    left,
    right,
    top,
    bottom,
    x,
    y: (/** @type {number} */ value) => bottom - Math.min(scale.share(value), 1) * (bottom - top),
    /** The left and the right end of some binades. */
    ends: (/** @type {number} */ first, last = first) => [x(first), x(last + 1)].sort((a, b) => a - b),
    fieldAt: (/** @type {number} */ pixel) =>
      Math.min(Math.max(Math.floor(from + ((pixel - start) / (end - start)) * (to - from)), from), to - 1),
    binades: Array.from({ length: to - from }, (_, place) => from + place),
  };
}

/** The path of a line's level parts, and that of the upright ones between them, for each of the drawing's lines. Where
 * several lines lie on each other, each gets every so many stripes, so that none is hidden.
 * @param {Drawing} drawing */
function staircases(drawing) {
  const { x, y, ends, binades } = geometry(drawing);
  const paths = drawing.lines.map(() => ({ treads: "", risers: "", last: NaN }));
  for (const field of binades) {
    const texts = drawing.lines.map(({ heights }) => heights[rowOf(field, drawing.negative)]);
    const levels = texts.map((text) => (text ? y(Number(text)) : NaN));
    levels.forEach((level, line) => {
      if (Math.abs(level - paths[line].last) > 0) paths[line].risers += `M${x(field)} ${paths[line].last}V${level}`;
      paths[line].last = level;
    });
    const [left, right] = ends(field);
    for (const cluster of clusters(levels)) {
      for (let stripe = Math.floor(left / STRIPE); stripe * STRIPE < right; stripe++) {
        const line = cluster[stripe % cluster.length];
        paths[line].treads +=
          `M${Math.max(left, stripe * STRIPE)} ${levels[line]}H${Math.min(right, (stripe + 1) * STRIPE)}`;
      }
    }
  }
  return paths;
}

/** The indices of the levels, in groups that overlap. A level that is NaN is in none.
 * @param {number[]} levels */
function clusters(levels) {
  const order = [...levels.keys()].filter((line) => !Number.isNaN(levels[line])).sort((a, b) => levels[a] - levels[b]);
  /** @type {number[][]} */
  const groups = [];
  for (const line of order) {
    const last = groups.at(-1);
    if (last && levels[line] - levels[last[0]] < OVERLAP) last.push(line);
    else groups.push([line]);
  }
  return groups.map((group) => group.sort((a, b) => a - b));
}

/** The stretches of neighbouring binades that have the same key, but for those with none.
 * @param {number[]} binades
 * @param {(field: number) => unknown} key */
function stretches(binades, key) {
  const starts = binades.filter((field, place) => key(field) && (place === 0 || key(field - 1) !== key(field)));
  const end = (/** @type {number} */ first) =>
    binades.find((field) => field > first && key(field) !== key(first)) ?? binades[0] + binades.length;
  return starts.map((first) => [first, end(first) - 1]);
}

/** @param {Drawing} drawing */
function grid(drawing) {
  const { left, right, top, bottom, x, y } = geometry(drawing);
  const level = (/** @type {number} */ value) => [
    svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
    svg(
      "text",
      { x: left - 5, y: y(value) + 4, "text-anchor": "end" },
      value >= 1e4 ? `1e${Math.round(Math.log10(value))}` : short(value),
    ),
  ];
  const upright = (/** @type {number} */ field) => [
    svg("path", { class: "grid", d: `M${x(field)} ${top}V${bottom}` }),
    svg(
      "text",
      { class: "tick", x: Math.min(x(field), right - 4), y: bottom + 20, "text-anchor": "middle" },
      edgeText(field, drawing.negative),
    ),
  ];
  const title = `${drawing.name}${drawing.scale.isLog ? ", log scale" : ""}, x ${drawing.negative ? "<" : ">"} 0`;
  return [
    ...drawing.scale.ticks.flatMap(level),
    ...fieldTicks(drawing.fields, (right - left) / 52).flatMap(upright),
    svg("path", { class: "frame", d: `M${left} ${top}V${bottom}H${right}` }),
    svg("text", { class: "title", x: left, y: 14 }, title),
  ];
}

/** @param {Drawing} drawing */
function bands(drawing) {
  const { top, bottom, ends, binades } = geometry(drawing);
  return drawing.bands.flatMap(({ kind, rows }) =>
    stretches(binades, (field) => rows.includes(rowOf(field, drawing.negative))).map(([first, last]) => {
      const [[left, right], from] = [ends(first, last), kind === "changed" ? bottom + 4 : top];
      return svg("rect", {
        class: kind,
        x: left,
        y: from,
        width: right - left,
        height: kind === "changed" ? 3 : bottom - top,
      });
    }),
  );
}

/** A bound that is above the scale is left out there.
 * @param {Drawing} drawing */
function boundLines(drawing) {
  const { left, right, x, y, binades } = geometry(drawing);
  /** The heights of the labels so far.
   * @type {number[]} */
  const taken = [];
  return drawing.bounds.flatMap(({ label, heights }, place) => {
    const text = (/** @type {number} */ field) => heights[rowOf(field, drawing.negative)];
    const pieces = stretches(binades, (field) => text(field) !== "" && Number(text(field)) <= drawing.scale.top);
    if (!pieces.length) return [];
    const corners = (/** @type {number[]} */ [first, last]) =>
      binades
        .filter((field) => field >= first && field <= last)
        .map((field) => `${x(field)} ${y(Number(text(field)))}H${x(field + 1)}`);
    const d = pieces.map((piece) => `M${corners(piece).join("L")}`).join("");
    const [field] = pieces.reduce((a, b) => (b[1] - b[0] > a[1] - a[0] ? b : a));
    const at = x(field) > (left + right) / 2 ? { x: x(field) - 4, "text-anchor": "end" } : { x: x(field) + 4 };
    let level = y(Number(text(field))) - 5;
    while (taken.some((other) => Math.abs(other - level) < LABEL_HEIGHT)) level -= LABEL_HEIGHT;
    taken.push(level);
    return [
      svg("path", { class: "bound", d, "stroke-dasharray": DASHES[place % DASHES.length] }),
      svg("text", { class: "label", ...at, y: level }, label.replace(/ on [^(]*/, " ")),
    ];
  });
}

/** @param {Drawing} drawing */
function runLines(drawing) {
  const [{ x, y }, paths, [from, to]] = [geometry(drawing), staircases(drawing), drawing.fields];
  const layer = (/** @type {number} */ run, /** @type {Content} */ content) =>
    svg("g", { "data-run": run, style: `color: ${colour(run)}` }, content);
  const ring = (/** @type {Drawing["lines"][0]} */ { run, worst }) => {
    const field = worst ? fieldOf(Math.abs(worst.x)) : NaN;
    if (!worst || worst.x < 0 !== drawing.negative || !(field >= from && field < to)) return null;
    return layer(run, svg("circle", { class: "worst", cx: x(field), cy: y(worst.height), r: 4.5 }));
  };
  return [
    drawing.lines.map(({ run }, line) => layer(run, svg("path", { class: "risers", d: paths[line].risers }))),
    drawing.lines.map(({ run }, line) => layer(run, svg("path", { class: "treads", d: paths[line].treads }))),
    drawing.lines.map(ring),
  ];
}

/** @param {Drawing} drawing */
function panel(drawing) {
  const { width, height } = drawing.size;
  const label = `${drawing.name} by binade of ${drawing.negative ? "negative" : "positive"} x. The arrow keys read each binade.`;
  const attributes = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label, tabindex: 0 };
  return svg("svg", attributes, bands(drawing), grid(drawing), runLines(drawing), boundLines(drawing));
}
