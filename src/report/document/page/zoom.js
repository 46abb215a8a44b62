// @ts-check
// The part of an error map that is shown.

/** The fields that the address asks for, as the exponents of their ends.
 * @returns {[number, number] | null} */
function zoomedFields() {
  const [from, to] = (choice("zoom") ?? "").split(",").map((exponent) => Number.parseInt(exponent) + BIAS);
  return from >= 0 && from < to && to <= FIELDS ? [from, to] : null;
}

/** The buttons and fields that zoom. `update` makes them show the fields that are drawn.
 * @param {(fields: [number, number] | null) => void} zoom
 * @param {() => void} redraw */
function zoomControls(zoom, redraw) {
  let [from, to] = [0, FIELDS];
  const clamped = (/** @type {number} */ first, /** @type {number} */ count) => {
    const length = Math.min(Math.max(Math.round(count), 1), FIELDS);
    const start = Math.min(Math.max(Math.round(first), 0), FIELDS - length);
    zoom([start, start + length]);
  };
  const by = (/** @type {number} */ factor) => () =>
    clamped((from + to - factor * (to - from)) / 2, factor * (to - from));
  const along = (/** @type {number} */ direction) => () =>
    clamped(from + direction * Math.ceil((to - from) / 2), to - from);
  const typed = () => {
    // The ends that are shown have three digits, and so may be a little off their powers of two.
    const [first, last] = [low, high].map(({ value }) =>
      fieldOf(value.trim() === "inf" ? Infinity : Math.abs(Number(value))),
    );
    const start = Math.floor(first + 0.01);
    if (first <= last) clamped(start, Math.ceil(last - 0.01) - start);
    else redraw();
  };
  const [low, high] = ["least |x|", "largest |x|"].map((label) =>
    html("input", { "aria-label": label, size: 8, change: typed }),
  );
  const limit = () => {
    remember({ top: top.value.trim() || null });
    redraw();
  };
  const top = html("input", { size: 4, placeholder: "all", value: choice("top"), inputmode: "decimal", change: limit });
  const element = html(
    "div",
    { class: "controls" },
    [
      button("Zoom in", by(0.5)),
      button("Zoom out", by(2)),
      button("Smaller |x|", along(-1)),
      button("Larger |x|", along(1)),
    ],
    button("Whole map", () => zoom(null)),
    html("span", {}, "|x| from ", low, " to ", high),
    html("label", {}, "ulps up to", top),
  );
  const update = (/** @type {[number, number]} */ fields) => {
    [from, to] = fields;
    [low.value, high.value] = fields.map((field) => short(edge(field)));
  };
  return { element, update };
}
