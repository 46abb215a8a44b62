// @ts-check
// The heat map of a box, with a readout of the cell under the pointer or the arrow keys.

/** The moves of the arrow keys, in columns and rows.
 * @type {Record<string, [number, number] | undefined>} */
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

/** @param {Group} group */
function heatMap({ runs, figures }) {
  const map = /** @type {HeatMap} */ (figures.map);
  const [columns, rows] = map.sides;
  const [ulps, shades, misrounded] = [map.ulps, map.shades, map.misrounded].map(expand);
  const square = (/** @type {number} */ column, /** @type {number} */ row) => ({
    x: column,
    y: rows.length - 1 - row,
    width: 1,
    height: 1,
  });
  const cells = shades.map(
    (shade, place) =>
      shade !== "" &&
      svg("rect", {
        class: "cell",
        opacity: (100 + 9 * Number(shade)) / 1000,
        ...square(Math.floor(place / rows.length), place % rows.length),
      }),
  );
  const cursor = svg("rect", { class: "marker" });
  const readout = html("p", { class: "reading", role: "status" }, "Point at a cell to read it.");
  let current = [0, 0];

  const point = (/** @type {number[]} */ wanted) => {
    current = wanted.map((place, side) => Math.min(Math.max(Math.floor(place), 0), map.sides[side].length - 1));
    const [column, row] = current;
    const place = column * rows.length + row;
    const error = ulps[place] ? `max ${ulps[place]} ulp` : "no error is defined";
    const where = `x from ${columns[column].join(" to ")}, y from ${rows[row].join(" to ")}`;
    fill(cursor, square(column, row), []);
    readout.textContent = `${where}: ${error}, ${misrounded[place]} misrounded`;
  };
  const follow = (/** @type {PointerEvent} */ event) => {
    const { left, bottom, width, height } = drawing.getBoundingClientRect();
    point([((event.clientX - left) / width) * columns.length, ((bottom - event.clientY) / height) * rows.length]);
  };
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    const move = MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    point(current.map((place, side) => place + move[side]));
  };
  /** @type {SVGSVGElement} */
  const drawing = svg(
    "svg",
    {
      viewBox: `0 0 ${columns.length} ${rows.length}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": map.key,
      tabindex: 0,
      pointermove: follow,
      pointerdown: follow,
      keydown,
    },
    cells,
    cursor,
  );
  const axis = (/** @type {string} */ name, /** @type {[string, string][]} */ side) =>
    html(
      "div",
      { class: `along-${name}` },
      [side[0][0], name, side[side.length - 1][1]].map((text) => html("span", {}, text)),
    );
  return html(
    "figure",
    { class: "heat" },
    html("figcaption", {}, runNames(runs), note(map.key, " Along each argument, cells hold about equally many values.")),
    axis("y", rows),
    drawing,
    axis("x", columns),
    readout,
  );
}
