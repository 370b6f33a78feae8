// Shows how one text became another, word by word.

import { h } from "../dom.js";

/** Past this many pairs of words, the part that differs is shown as replaced in one piece. */
const MAX_COMPARISONS = 4_000_000;

/**
 * @param {string} before
 * @param {string} after
 */
export function differences(before, after) {
  const [old, now] = [before, after].map((text) => text.match(/\S+\s*|\s+/g) ?? []);
  let [start, end] = [0, 0];
  const shorter = Math.min(old.length, now.length);
  while (start < shorter && old[start] === now[start]) start++;
  while (end < shorter - start && old[old.length - 1 - end] === now[now.length - 1 - end]) end++;
  const middle = compare(old.slice(start, old.length - end), now.slice(start, now.length - end));
  return h("p", { class: "differences" }, old.slice(0, start).join(""), middle, old.slice(old.length - end).join(""));
}

/**
 * By the longest common subsequence.
 * @param {string[]} old
 * @param {string[]} now
 */
function compare(old, now) {
  const changed = (/** @type {string[]} */ gone, /** @type {string[]} */ added) => [
    gone.length > 0 && h("del", {}, gone.join("")),
    added.length > 0 && h("ins", {}, added.join("")),
  ];
  if (old.length * now.length > MAX_COMPARISONS) return changed(old, now);
  const isSame = (/** @type {number} */ i, /** @type {number} */ j) => old[i].trimEnd() === now[j].trimEnd();
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = isSame(i, j) ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  /** @type {Child[]} */
  const parts = [];
  let [i, j, fromOld, fromNow] = [0, 0, 0, 0];
  while (i < old.length && j < now.length) {
    if (isSame(i, j)) {
      parts.push(changed(old.slice(fromOld, i), now.slice(fromNow, j)), now[j]);
      [fromOld, fromNow] = [++i, ++j];
    } else if (common[i + 1][j] >= common[i][j + 1]) i++;
    else j++;
  }
  return [parts, changed(old.slice(fromOld), now.slice(fromNow))];
}
