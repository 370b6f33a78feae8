// Shows how one text became another, word by word.

import { call } from "../api.js";
import { h } from "../dom.js";
import { loading } from "./states.js";

/**
 * @param {string} before
 * @param {string} after
 */
export function differences(before, after) {
  return loading(async () => {
    const { runs } = await call("compare_texts", { before, after });
    const parts = runs.map(([element, text]) => (element ? h(element, {}, text) : text));
    return h("p", { class: "differences" }, parts);
  }).element;
}
