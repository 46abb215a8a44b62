// @ts-check
// Building elements. A string always becomes text, and never markup.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes
 * @typedef {Node | string | null | undefined | false} Leaf
 * @typedef {Leaf | (Leaf | (Leaf | Leaf[])[])[]} Content
 */

/** A function among the attributes listens for the event of that name.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content[]} content */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const child of content.flat(3)) if (child) element.append(child);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content */
function html(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/** @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content */
function svg(tag, attributes = {}, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/** An element that the page always has.
 * @param {string} selector */
function part(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {string} label
 * @param {() => void} click */
function button(label, click) {
  return html("button", { type: "button", click }, label);
}

/** @param {Content} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} change */
function checkbox(label, checked, change) {
  const input = html("input", { type: "checkbox", checked, change: () => change(input.checked) });
  return html("label", {}, input, label);
}

/** @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} change */
function menu(label, options, chosen, change) {
  const items = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  const select = html("select", { "aria-label": label, change: () => change(select.value) }, items);
  return html("label", {}, label, select);
}

/** Text with a button that copies it. Where the browser forbids that, the button selects it.
 * @param {string} text */
function copyable(text) {
  const block = html("pre", {}, text);
  const copy = button("Copy", async () => {
    getSelection()?.selectAllChildren(block);
    await navigator.clipboard?.writeText(text).then(
      () => (copy.textContent = "Copied"),
      () => {},
    );
  });
  return html("div", { class: "copyable" }, copy, block);
}

/** Once a reader has folded the terms away, they stay so in every view. */
let showsTerms = true;

/** Explains terms, before the part of the page that uses them.
 * @param {string[]} names */
function terms(...names) {
  const term = (/** @type {string} */ name) => html("p", {}, html("dfn", {}, name), `: ${report.terms[name]}`);
  if (names.length <= 2) return html("div", { class: "terms" }, names.map(term));
  const toggle = () => (showsTerms = details.open);
  /** @type {HTMLDetailsElement} */
  const details = html("details", { class: "terms", open: showsTerms, toggle }, html("summary", {}, "Terms"));
  return fill(details, {}, [html("div", {}, names.map(term))]);
}

/** @param {string} verdict */
function badge(verdict) {
  return html("span", { class: `verdict ${verdict.replace(" ", "-")}` }, verdict);
}

/** @param {Content[]} content */
function note(...content) {
  return html("p", { class: "note" }, ...content);
}
