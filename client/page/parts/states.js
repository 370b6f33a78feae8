// What a view shows while it loads, when it has nothing, and when something has happened.

import { messageOf } from "../api.js";
import { button, fill, h, part } from "../dom.js";

const TOAST_MILLISECONDS = 12_000;

/**
 * @param {string} title
 * @param {...Child} advice
 */
export function empty(title, ...advice) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice));
}

/**
 * A place whose content has to be fetched. While it loads anew, what it has stays, and a late
 * answer to an earlier load is dropped.
 * @param {() => Promise<Child>} produce
 */
export function loading(produce) {
  const placeholder = h(
    "div",
    { class: "placeholder" },
    h("span", { class: "unseen" }, "Loading"),
    h("i"),
    h("i"),
    h("i"),
  );
  const element = h("div", { class: "loaded" }, placeholder);
  let latest = 0;
  async function reload() {
    const turn = ++latest;
    element.ariaBusy = "true";
    const content = await produce().catch((error) => failed(error, reload));
    if (turn !== latest) return;
    const focused = element.contains(document.activeElement) && document.activeElement?.getAttribute("name");
    fill(element, content).ariaBusy = null;
    // Someone at the keyboard keeps their place.
    const successor = focused && element.querySelector(`[name="${CSS.escape(focused)}"]`);
    if (successor instanceof HTMLElement) successor.focus();
  }
  reload();
  return { element, reload };
}

/**
 * The first page of a list, with a button that adds each further one.
 * @template Item
 * @param {(cursor?: string) => Promise<Page<Item>>} fetchPage
 * @param {(item: Item) => Node} render
 * @param {Child} ifEmpty
 */
export async function paged(fetchPage, render, ifEmpty) {
  let page = await fetchPage();
  const warnings = page.warnings?.map(({ message }) => h("p", { class: "hint" }, message));
  if (page.results.length === 0) return [warnings, ifEmpty];
  const list = h("div", { class: "cards" }, page.results.map(render));
  const more = button("Show more", () => attempt(addPage), { class: "more", hidden: !page.next_cursor });
  async function addPage() {
    more.disabled = true;
    page = await fetchPage(page.next_cursor).finally(() => (more.disabled = false));
    const before = list.lastElementChild;
    list.append(...page.results.map(render));
    before?.nextElementSibling?.querySelector("a")?.focus();
    more.hidden = !page.next_cursor;
  }
  return [warnings, list, more];
}

/**
 * Says what has happened. An error stays until it is dismissed.
 * @param {string} message
 * @param {{ undo?: () => unknown, isError?: boolean }} [options]
 */
export function toast(message, { undo, isError } = {}) {
  const undoAndClose = () => {
    element.remove();
    undo?.();
  };
  /** @type {HTMLElement} */
  const element = h(
    "div",
    { class: isError ? "toast error" : "toast" },
    h("p", {}, message),
    undo && button("Undo", undoAndClose),
    button("✕", () => element.remove(), { class: "quiet", "aria-label": "Dismiss" }),
  );
  fill(part("toasts"), element);
  if (!isError) setTimeout(() => element.remove(), TOAST_MILLISECONDS);
}

/**
 * Does something, and tells of its failure.
 * @param {() => Promise<unknown>} work
 */
export async function attempt(work) {
  await work().catch((error) => toast(messageOf(error), { isError: true }));
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
function failed(error, retry) {
  const state = empty("This could not be loaded", messageOf(error));
  state.append(button("Try again", retry, { class: "retry" }));
  return state;
}
