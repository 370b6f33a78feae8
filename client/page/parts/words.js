// Numbers, dates and names, as people read them.

/** What each concern is called, the most pressing first. @type {Record<string, string>} */
export const CONCERNS = {
  exposed: "Maybe private",
  conflict: "In conflict",
  wrong: "Rated wrong",
  proposal: "Proposal",
  overruled: "Contradicted",
  stale: "Stale",
  ignored: "To no effect",
  scope: "Maybe misfiled",
};

/** @param {number} count */
export const number = (count) => count.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} instant */
export const day = (instant) => new Date(instant).toLocaleDateString("en-GB", { dateStyle: "medium" });

/** @param {string} instant */
export const moment = (instant) =>
  new Date(instant).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/**
 * The start of a text, on one line.
 * @param {string} text
 * @param {number} length
 */
export function opening(text, length) {
  const characters = [...text.trim().replace(/\s+/g, " ")];
  return characters.slice(0, length).join("") + (characters.length > length ? "…" : "");
}

/** @param {string} keyword Such as `superseded_by`. */
export const spelt = (keyword) => keyword.charAt(0).toUpperCase() + keyword.slice(1).replaceAll("_", " ");
