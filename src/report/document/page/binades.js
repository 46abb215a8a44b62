// @ts-check
// The error map of a sweep: max ulp and the share misrounded, by sign and binade of x.

/** The two signs lie side by side if the figure is this wide. */
const SIDE_BY_SIDE = 680;
/** A bound may raise the scale to this many times the largest error. Beyond that it would flatten the errors. */
const BOUND_ROOM = 4;
/** A map is good to about this many ulps, so no scale ends lower. */
const LEAST_TOP = 0.001;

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

/** The figures that a series has in some fields, for some signs.
 * @param {string[]} heights
 * @param {boolean[]} signs Whether each is the negative one.
 * @param {[number, number]} fields */
function figuresIn(heights, signs, [from, to]) {
  return signs.flatMap((negative) =>
    heights.slice(rowOf(from, negative), rowOf(to, negative)).filter(Boolean).map(Number),
  );
}

/** The signs of x that have an error, or else those that were swept.
 * @param {Layers} layers */
function shownSigns({ groups, whole }) {
  const figures = (/** @type {boolean} */ sign) =>
    groups.flatMap(({ ulps, percent }) => [...figuresIn(ulps, [sign], whole), ...figuresIn(percent, [sign], whole)]);
  const erring = [true, false].filter((sign) => figures(sign).some((figure) => figure > 0));
  return erring.length ? erring : [true, false].filter((sign) => figures(sign).length);
}

/** The scale that the address asks for, or else one that fits the errors in sight and the bounds near them.
 * @param {number[]} errors
 * @param {number[][]} bounds */
function ulpScale(errors, bounds) {
  const asked = Number(choice("top"));
  if (asked >= LEAST_TOP && asked < Infinity) return scale(asked, asked > LINEAR_UP_TO);
  const measured = errors.reduce((a, b) => Math.max(a, b), 0.5);
  const near = bounds.filter((heights) => Math.min(...heights) <= BOUND_ROOM * measured).flat();
  const needed = Math.max(measured, Math.min(Math.max(...near), BOUND_ROOM * measured));
  return needed > LINEAR_UP_TO ? scale(needed ** 1.12, true) : scale(needed * 1.15, false);
}

/** @param {Layers} layers
 * @param {[number, number]} fields
 * @param {number} width
 * @param {(fields: [number, number] | null) => void} zoom */
function binadePanels(layers, fields, width, zoom) {
  const [{ groups, bounds, bands }, signs] = [layers, shownSigns(layers)];
  const inSight = (/** @type {string[]} */ heights) => figuresIn(heights, signs, fields);
  const errors = groups.flatMap((group) => inSight(group.ulps));
  const ulps = ulpScale(
    errors,
    bounds.map(({ heights }) => inSight(heights)),
  );
  const percent = scale(Math.max(0, ...groups.map((group) => Math.max(...inSight(group.percent)))) * 1.08 || 1, false);
  const name = errors.some((error) => error > ulps.top) ? `max ulp, cut off at ${short(ulps.top)}` : "max ulp";

  const columns = width >= SIDE_BY_SIDE ? signs.length : 1;
  const draw = (/** @type {"ulps" | "percent"} */ figure, /** @type {boolean} */ negative) => {
    const lines = groups.flatMap((group) => {
      const [x, height] = [group.figures.cells.input?.value, group.figures.cells.ulp?.value];
      const worst = figure === "ulps" && x != null && height ? { x, height } : undefined;
      return group.runs.map((run) => ({ run, heights: group[figure], worst }));
    });
    const own =
      figure === "ulps"
        ? { name, scale: ulps, bounds, bands }
        : { name: "% misrounded", scale: percent, bounds: [], bands: [] };
    const size = { width: Math.floor(width / columns), height: figure === "ulps" ? 250 : 160 };
    const drawing = { ...own, negative, fields, size, lines };
    return pointable(panel(drawing), drawing, (field) => readBinade(layers, field, negative), zoom);
  };
  const panels = [...signs.map((sign) => draw("ulps", sign)), ...signs.map((sign) => draw("percent", sign))];
  return html("div", { class: "panels", style: `grid-template-columns: repeat(${columns}, minmax(0, 1fr))` }, panels);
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
