// Shows how one text became another, with the long unchanged stretches folded.

import { call } from "../api.js";
import { button, h } from "../dom.js";
import { loading } from "./states.js";
import { directionOf } from "./text.js";
import { counted } from "./words.js";

/** So many characters stay in sight on each side of a change. */
const CONTEXT = 120;

/**
 * @param {string} before
 * @param {string} after
 */
export function differences(before, after) {
  return loading(async () => {
    const { runs } = await call("compare_texts", { before, after });
    const parts = runs.map(([element, text], place) =>
      element
        ? h(element, { class: text.trim() ? "" : "blank" }, text)
        : folded(text, place > 0, place < runs.length - 1),
    );
    return h("p", { class: "differences", dir: directionOf(after) }, parts);
  }, false).element;
}

/**
 * @param {string} text
 * @param {boolean} followsAChange
 * @param {boolean} precedesAChange
 */
function folded(text, followsAChange, precedesAChange) {
  const characters = [...text];
  const [start, end] = [followsAChange ? CONTEXT : 0, characters.length - (precedesAChange ? CONTEXT : 0)];
  if (end - start < CONTEXT) return text;
  const middle = characters.slice(start, end).join("");
  const lines = middle.split("\n").length - 1;
  const label = `Show ${lines > 2 ? counted(lines, "unchanged line") : counted(end - start, "unchanged character")}`;
  const unfold = () => {
    const shown = h("span", { tabindex: -1 }, middle);
    fold.replaceWith(shown);
    shown.focus({ preventScroll: true });
  };
  const fold = button(label, unfold, { class: "quiet fold" });
  return [characters.slice(0, start).join(""), fold, characters.slice(end).join("")];
}
