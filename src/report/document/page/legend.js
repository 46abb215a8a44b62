// @ts-check
// The key below an error map.

/** Pointing at a run, or giving it the focus, fades the other runs' lines.
 * @param {HTMLElement} figure
 * @param {number} run */
function legendRun(figure, run) {
  const stress = (/** @type {boolean} */ on) => () => {
    for (const layer of figure.querySelectorAll("g[data-run]"))
      layer.classList.toggle("faded", on && layer.getAttribute("data-run") !== `${run}`);
  };
  const attributes = {
    tabindex: 0,
    pointerenter: stress(true),
    focus: stress(true),
    pointerleave: stress(false),
    blur: stress(false),
  };
  return fill(runName(run), attributes, []);
}

/** @param {Content} mark
 * @param {Content[]} content */
function legendItem(mark, ...content) {
  return html(
    "li",
    {},
    svg("svg", { viewBox: "0 0 36 14", "aria-hidden": "true" }, mark),
    html("span", {}, ...content),
  );
}

/** @param {HTMLElement} figure
 * @param {Topic} topic
 * @param {Drawing["bands"]} bands */
function legend(figure, topic, bands) {
  const group = (/** @type {Group} */ { runs }) => {
    const width = 36 / runs.length;
    const stripes = runs.map((run, place) =>
      svg("path", { class: "treads", style: `color: ${colour(run)}`, d: `M${place * width} 7h${width}` }),
    );
    return legendItem(
      stripes,
      html(
        "span",
        { class: "runs" },
        runs.map((run) => legendRun(figure, run)),
      ),
    );
  };
  const drawn = verdictsOf(topic).filter(({ claim }) => claim.line);
  const bounds = drawn.map(({ claim, verdicts }, place) => {
    const mark = svg("path", { class: "bound", d: "M0 7H36", "stroke-dasharray": DASHES[place % DASHES.length] });
    const source = claim.document ? ` (${claim.document})` : "";
    return legendItem(mark, `${claim.text}${source}:`, badges(verdicts));
  });
  const patch = (/** @type {string} */ kind) =>
    svg("rect", { class: kind, width: 36, y: kind === "changed" ? 5 : 0, height: kind === "changed" ? 4 : 14 });
  const gaps = grouped(
    topic.samples.filter(({ gap }) => gap),
    ({ gap }) => gap?.text,
  ).map((samples) => {
    const where = samples.length === topic.samples.length ? "" : ` in ${runNumbers(samples.map(({ run }) => run))}`;
    return legendItem(
      patch("gap"),
      `No bound is documented on ${samples[0].gap?.text}${where}. Each binade with such an input is shaded.`,
    );
  });
  return html(
    "ul",
    { class: "legend" },
    groupsOf(topic).map(group),
    bounds,
    gaps,
    bands.some(({ kind, rows }) => kind === "changed" && rows.length) &&
      legendItem(
        patch("changed"),
        "Below the axis: the binades in which the outputs of these runs are not all the same.",
      ),
    legendItem(
      svg("circle", { class: "worst", cx: 18, cy: 7, r: 4.5 }),
      "A run's worst input. Lines that coincide are striped.",
    ),
  );
}
