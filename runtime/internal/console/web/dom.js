// Builds the page. Every string goes through here and becomes text: nothing is parsed as markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Props */

// What a reader could miss or be misled by: controls, direction overrides, zero widths, line separators.
const invisible = /((?![\n\t])[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]+)/u;

/** @param {string} text @returns {string} */
const escapes = (text) => text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {Element} parent @param {Child[]} children @returns {void} */
function append(parent, ...children) {
  for (const child of children.flat(2)) {
    if (child instanceof Node) {
      parent.append(child);
    } else if (child || child === 0) {
      String(child).split(invisible).forEach((part, i) => parent.append(i % 2 ? h("mark.escape", {}, escapes(part)) : part));
    }
  }
}

/** @param {Element} parent @param {Child[]} children @returns {void} */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, ...children);
}

/**
 * @param {string} selector a tag and its classes, as "span.badge.deny"
 * @param {Props} props attributes, and listeners such as onclick
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, ...children);
  return element;
}

/** @param {string} outline an SVG path on a grid of 20 @returns {SVGElement} */
export function icon(outline) {
  const ns = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(ns, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(ns, "path")).setAttribute("d", outline);
  return svg;
}

/** @param {(fields: Record<string, string>) => void} submit @param {string} selector @param {Child[]} children @returns {HTMLElement} */
export function form(submit, selector, ...children) {
  const element = /** @type {HTMLFormElement} */ (h(selector, {}, ...children));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value)])));
  });
  return element;
}
