// @ts-check
// Pointing at a panel: reading a binade, and dragging to zoom.

/** A drag of fewer pixels than this is a click. */
const LEAST_DRAG = 8;

/** @param {SVGSVGElement} element
 * @param {Drawing} drawing
 * @param {(field: number) => Content} read What there is to say of a binade.
 * @param {(fields: [number, number] | null) => void} zoom */
function pointable(element, drawing, read, zoom) {
  const { top, bottom, ends, fieldAt } = geometry(drawing);
  const cursor = svg("rect", { class: "cursor", y: top, height: bottom - top, width: 0 });
  const readout = html("div", { class: "readout", role: "status", hidden: true });
  const pixel = (/** @type {PointerEvent} */ event) => {
    const box = element.getBoundingClientRect();
    return ((event.clientX - box.left) * drawing.size.width) / box.width;
  };
  let [current, dragStart] = [NaN, NaN];

  const point = (/** @type {number} */ field, other = field) => {
    const [left, right] = ends(Math.min(field, other), Math.max(field, other));
    current = field;
    fill(cursor, { x: left, width: Math.max(right - left, 1) }, []);
    readout.replaceChildren();
    fill(readout, {}, [read(field)]).hidden = false;
  };
  const leave = () => {
    cursor.setAttribute("width", "0");
    readout.hidden = true;
    dragStart = NaN;
  };
  const isDrag = (/** @type {PointerEvent} */ event) => Math.abs(pixel(event) - dragStart) >= LEAST_DRAG;

  fill(
    element,
    {
      pointerdown: (event) => {
        dragStart = pixel(event);
        element.setPointerCapture(event.pointerId);
        point(fieldAt(dragStart));
      },
      pointermove: (event) => point(fieldAt(pixel(event)), fieldAt(isDrag(event) ? dragStart : pixel(event))),
      pointerup: (event) => {
        const fields = [fieldAt(dragStart), fieldAt(pixel(event))];
        if (isDrag(event)) zoom([Math.min(...fields), Math.max(...fields) + 1]);
        dragStart = NaN;
      },
      // A finger leaves as it lifts, and its readout stays until the panel loses the focus.
      pointerleave: (event) => event.pointerType === "touch" || leave(),
      pointercancel: leave,
      blur: leave,
      dblclick: () => zoom(null),
      keydown: (event) => {
        const step = ["ArrowLeft", "", "ArrowRight"].indexOf(event.key) - 1;
        if (Math.abs(step) !== 1) return;
        event.preventDefault();
        const [from, to] = drawing.fields;
        const next = Number.isNaN(current) ? from : current + (drawing.negative ? -step : step);
        point(Math.min(Math.max(next, from), to - 1));
      },
    },
    [cursor],
  );
  return html("div", { class: "panel" }, element, readout);
}
