// @ts-check
// The error map of a sweep: max ulp and the share misrounded, by sign and binade of x.

/** The two signs lie side by side if the figure is this wide. */
const SIDE_BY_SIDE = 680;
/** A bound may raise the scale to this many times the largest error. Beyond that it would flatten the errors. */
const BOUND_ROOM = 4;

/** The rows in which the outputs of some of a topic's samples differ.
 * @param {Topic} topic */
function changedRows(topic) {
  const [first, ...others] = [...new Set(topic.samples.map(({ likeness }) => likeness))].map((index) =>
    expand(topic.likenesses[index]),
  );
  return first.flatMap((text, row) => (others.some((other) => other[row] !== text) ? [row] : []));
}

/** All that the map of a topic shows, at any zoom.
 * @param {Topic} topic */
function binadeLayers(topic) {
  const groups = groupsOf(topic).map((group) => {
    const map = /** @type {BinadeMap} */ (group.figures.map);
    return { ...group, ulps: expand(map.ulps), percent: expand(map.percent), shown: map.shown };
  });
  const bounds = topic.claims.flatMap((claim) =>
    claim.line ? [{ label: boundText(topic, claim), heights: expand(claim.line.ulps) }] : [],
  );
  const bands = [
    { kind: "gap", rows: [...new Set(topic.samples.flatMap(({ gap }) => gap?.rows ?? []))] },
    { kind: "changed", rows: changedRows(topic) },
  ];
  /** @type {[number, number]} */
  const whole = [Math.min(...groups.map(({ shown }) => shown[0])), Math.max(...groups.map(({ shown }) => shown[1]))];
  return { groups, bounds, bands, whole };
}

/** @typedef {ReturnType<typeof binadeLayers>} Layers */

/** @param {Layers} layers
 * @param {number} field
 * @param {boolean} negative */
function readBinade({ groups, bounds, bands }, field, negative) {
  const row = rowOf(field, negative);
  const line = (/** @type {Layers["groups"][0]} */ { runs, ulps, percent, figures: { cells, open } }) => {
    const x = cells.input?.value;
    const isWorst = x != null && x < 0 === negative && Math.floor(fieldOf(Math.abs(x))) === field;
    const error = isWorst
      ? `${cells.ulp?.text} ulp at ${cells.input?.text}`
      : ulps[row]
        ? `${ulps[row]} ulp`
        : "no error in ulps";
    const text = percent[row] ? `${error}, ${percent[row]}% misrounded${open ? ", or more" : ""}` : "not swept";
    return html("p", {}, runs.map(chip), " ", text);
  };
  return [
    html("b", {}, binadeText(field, negative)),
    groups.map(line),
    bounds.map(({ label, heights }) => heights[row] && html("p", {}, `Bound: ${label}, drawn at ${heights[row]} ulp`)),
    bands[0].rows.includes(row) && html("p", {}, "Some of these inputs have no documented bound."),
  ];
}

/** The fields that the address asks for, as the exponents of their ends.
 * @returns {[number, number] | null} */
function zoomedFields() {
  const [from, to] = (choice("zoom") ?? "").split(",").map((exponent) => Number.parseInt(exponent) + BIAS);
  return from >= 0 && from < to && to <= FIELDS ? [from, to] : null;
}

/** @param {Layers} layers
 * @param {[number, number]} fields
 * @param {number} width
 * @param {(fields: [number, number] | null) => void} zoom */
function binadePanels(layers, fields, width, zoom) {
  const { groups, bounds, bands, whole } = layers;
  const visible = (/** @type {string[]} */ heights, /** @type {boolean} */ negative, [from, to] = fields) =>
    heights.slice(rowOf(from, negative), rowOf(to, negative)).filter(Boolean).map(Number);
  const signsWith = (/** @type {(figure: number) => boolean} */ test) =>
    [true, false].filter((sign) =>
      groups.some(({ ulps, percent }) => [ulps, percent].some((heights) => visible(heights, sign, whole).some(test))),
    );
  const signs = signsWith(Boolean).length ? signsWith(Boolean) : signsWith(() => true);
  const largest = (/** @type {string[][]} */ lines) =>
    Math.max(0, ...lines.flatMap((heights) => signs.flatMap((sign) => visible(heights, sign))));

  const measured = Math.max(largest(groups.map(({ ulps }) => ulps)), 0.5);
  const lowest = (/** @type {string[]} */ heights) => Math.min(...signs.flatMap((sign) => visible(heights, sign)));
  const near = bounds.filter(({ heights }) => lowest(heights) <= BOUND_ROOM * measured).map(({ heights }) => heights);
  const needed = Math.max(measured, Math.min(largest(near), BOUND_ROOM * measured));
  const asked = Number(choice("top"));
  const fitting = needed > LINEAR_UP_TO ? scale(needed ** 1.12, true) : scale(needed * 1.15, false);
  const ulps = asked > 0 && asked < Infinity ? scale(asked, asked > LINEAR_UP_TO) : fitting;
  const percent = scale(largest(groups.map(({ percent }) => percent)) * 1.08 || 1, false);

  const columns = width >= SIDE_BY_SIDE ? signs.length : 1;
  const draw = (/** @type {"ulps" | "percent"} */ figure, /** @type {boolean} */ negative) => {
    const lines = groups.flatMap((group) => {
      const [x, height] = [group.figures.cells.input?.value, group.figures.cells.ulp?.value];
      const worst = figure === "ulps" && x != null && height ? { x, height } : undefined;
      return group.runs.map((run) => ({ run, heights: group[figure], worst }));
    });
    const own =
      figure === "ulps"
        ? { name: "max ulp", scale: ulps, bounds, bands }
        : { name: "% misrounded", scale: percent, bounds: [], bands: [] };
    const size = { width: Math.floor(width / columns), height: figure === "ulps" ? 250 : 160 };
    const drawing = { ...own, negative, fields, size, lines };
    return pointable(panel(drawing), drawing, (field) => readBinade(layers, field, negative), zoom);
  };
  const panels = [...signs.map((sign) => draw("ulps", sign)), ...signs.map((sign) => draw("percent", sign))];
  return html("div", { class: "panels", style: `grid-template-columns: repeat(${columns}, minmax(0, 1fr))` }, panels);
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
  const limit = () => (remember({ top: top.value.trim() || null }), redraw());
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

/** @param {Topic} topic */
function binadeMap(topic) {
  const [layers, area, figure] = [binadeLayers(topic), html("div"), html("figure")];
  const redraw = () => {
    const fields = zoomedFields() ?? layers.whole;
    controls.update(fields);
    area.replaceChildren(binadePanels(layers, fields, part("main").clientWidth, zoom));
  };
  const zoom = (/** @type {[number, number] | null} */ fields) => {
    remember({ zoom: fields && fields.map((field) => field - BIAS).join(",") });
    redraw();
  };
  const controls = zoomControls(zoom, redraw);
  redraw();
  const undrawn = topic.claims.filter(({ line }) => !line).map(({ text }) => text);
  return [
    terms("binade"),
    controls.element,
    fill(figure, {}, [area, legend(figure, topic, layers.bands)]),
    note(
      "Point at a binade to read it, and drag to zoom. A binade's error may be too low by 0.001 ulp, or a millionth of itself. ",
      `Among the swept inputs that the whole map leaves out, none is misrounded or more than ${report.negligible} ulp off. `,
      topic.claims.map(({ line }) => line?.conversion).find(Boolean),
      undrawn.length > 0 && ` Not in ulps, and so not drawn: ${undrawn.join("; ")}.`,
    ),
  ];
}
