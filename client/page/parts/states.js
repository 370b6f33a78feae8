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

export function placeholder() {
  return h("div", { class: "placeholder" }, h("span", { class: "unseen" }, "Loading"), h("i"), h("i"), h("i"));
}

/**
 * A place whose content has to be fetched. While it loads anew, what it has stays, and a late
 * answer to an earlier load is dropped.
 * @param {() => Promise<Child>} produce
 * @param {boolean} [isLive] Whether it loads anew after each step, and when the member comes back to it.
 */
export function loading(produce, isLive = true) {
  const element = h("div", { class: isLive ? "loaded live" : "loaded", refresh: reload }, placeholder());
  let latest = 0;
  async function reload() {
    const turn = ++latest;
    element.ariaBusy = "true";
    const content = await produce().catch((error) => failed(error, reload));
    if (turn !== latest) return;
    const focused = element.contains(document.activeElement) && document.activeElement;
    fill(element, content).ariaBusy = null;
    // Someone at the keyboard keeps their place.
    const successor = focused && element.querySelector(`[name="${CSS.escape(focused.getAttribute("name") ?? "")}"]`);
    if (focused) (successor instanceof HTMLElement ? successor : part("view")).focus({ preventScroll: true });
  }
  reload();
  return { element, reload };
}

/**
 * Says what has happened. One with an error or with details stays until it is dismissed.
 * @param {string} message
 * @param {{ undo?: () => unknown, isError?: boolean, details?: HTMLElement[] }} [options]
 */
export function toast(message, { undo, isError, details = [] } = {}) {
  /** @type {HTMLElement} */
  const element = h(
    "div",
    { class: isError ? "toast error" : "toast" },
    h("p", {}, message),
    undo && button("Undo", undo),
    button("✕", () => dismiss(), { class: "quiet", "aria-label": "Dismiss" }),
    details.length > 0 && h("ul", { tabindex: 0 }, details),
  );
  const leave = () => part("toasts").contains(document.activeElement) && part("view").focus({ preventScroll: true });
  const dismiss = () => {
    if (element.isConnected) leave();
    element.remove();
  };
  leave();
  fill(part("toasts"), element).classList.toggle("of-an-outage", Boolean(isError) && part("offline").hasChildNodes());
  if (!isError && details.length === 0) setTimeout(dismiss, TOAST_MILLISECONDS);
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
export function failed(error, retry) {
  const state = empty("This could not be loaded", messageOf(error));
  state.append(button("Try again", retry, { class: "retry" }));
  return state;
}
