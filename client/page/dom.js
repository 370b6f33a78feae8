// Builds elements. A text always becomes a text node, so nothing that is stored can be markup.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

const DOUBLE_CLICK_MILLISECONDS = 600;

/**
 * An attribute whose value is a function is a listener, as in `{ click: save }`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} Target
 * @param {Target} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...flatten(children));
  return element;
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} click
 * @param {Attributes} [attributes]
 */
export function button(label, click, attributes = {}) {
  return h("button", { type: "button", click, ...attributes }, label);
}

/** @param {string} id One that `index.html` has. */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Whether a key is meant for a field, a dialog or the browser, and is no shortcut of the page.
 * @param {KeyboardEvent} event
 */
export function isTyping(event) {
  const fields = "input:not([type=checkbox]), textarea, select, dialog";
  const isInField = event.target instanceof Element && event.target.closest(fields) !== null;
  return isInField || event.ctrlKey || event.metaKey || event.altKey;
}

/**
 * @template {Element} Target
 * @param {Target} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : `${value}`);
  }
  return fill(element, children);
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === null || child === undefined) return [];
  return [child instanceof Node ? child : `${child}`];
}

/**
 * Drops the second click of a double click on a button. The first may have put another button under
 * the pointer, so the browser's own count of clicks does not tell.
 */
export function ignoreDoubleClicks() {
  let last = { timeStamp: Number.NEGATIVE_INFINITY, clientX: 0, clientY: 0 };
  const filter = (/** @type {MouseEvent} */ event) => {
    const isOnAButton = event.target instanceof Element && event.target.closest("button:not(#theme), a.button");
    if (event.detail === 0 || !isOnAButton) return;
    const distance = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY);
    if (event.timeStamp - last.timeStamp < DOUBLE_CLICK_MILLISECONDS && distance < 8) {
      event.preventDefault();
      event.stopPropagation();
    } else last = event;
  };
  addEventListener("click", filter, { capture: true });
}
