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

/**
 * A server's message as a sentence. It leaves out the advice that only an agent could follow.
 * @param {string} message
 */
export function sentence(message) {
  const isForAgents = (/** @type {string} */ clause) =>
    /\b(get|update|add|query)_memor|restore_version|\b(give|leave) `|call again/.test(clause);
  const [first, ...rest] = message
    .trim()
    .replace(" in content ", " in the text ")
    .replace(/\bglobs\b/g, "files")
    .split("; ");
  const text = [first, ...rest.filter((clause) => !isForAgents(clause))].join("; ").replace(/\.?$/, ".");
  // An id or a name keeps its letter case.
  return text.replace(/^[a-z]+(?=[ :,])/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

/**
 * @param {string} code
 * @param {string} message
 */
export function forPeople(code, message) {
  if (code === "VERSION_CONFLICT") {
    const who = message.match(/\(by (.+)\), not \d/)?.[1];
    return who
      ? `It was changed by ${who} after it was shown to you.`
      : "It has been rated wrong or has gone stale since it was shown to you.";
  }
  if (code === "NOT_FOUND" && message.startsWith("there is no note")) {
    return "There is no such note. Its author may have made it private.";
  }
  if (message.endsWith("give notes of one visibility")) return "One note cannot replace both private and team notes.";
  return sentence(message);
}
