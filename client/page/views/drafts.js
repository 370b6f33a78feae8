// A note's fields as the editor has them, the drafts that hold those, and how two edits are merged.

import { shelve, shelved } from "../shelf.js";

/** @typedef {Record<string, string | boolean | string[]>} Values */

/**
 * @typedef {object} Draft
 * @property {string} key Each has its own, so that none overwrites another.
 * @property {Seen} [base] The note as it was when the draft began.
 * @property {Seen[]} replaces
 * @property {Values} values
 * @property {string} [at]
 * @property {boolean} [isDiscarded]
 */

/** The fields, as the editor and a notice name them. @type {Record<string, string>} */
export const FIELDS = {
  content: "Text",
  project: "Project",
  visibility: "Who can read it",
  expires_at: "Last day",
  tags: "Tags",
  files: "Files that it is about",
  pinned: "Pinned",
  when: "Tasks",
  globs: "Files",
  commands: "Commands",
  errors: "Errors",
  guard: "Guard",
};

/** The latest first. @returns {Draft[]} */
export const drafts = () => shelved("draft ").sort((a, b) => b.at.localeCompare(a.at));

/** The latest one of a note that has not been discarded. @param {string} id */
export const draftOf = (id) => drafts().find((draft) => draft.base?.id === id && !draft.isDiscarded);

/** @param {Draft} draft */
export const keepDraft = (draft) => shelve(`draft ${draft.key}`, { ...draft, at: new Date().toISOString() });

/** @param {Draft} draft */
export const dropDraft = (draft) => shelve(`draft ${draft.key}`, null);

/** The local day of an instant, as a date field takes it. @param {string | undefined} instant */
export const dateOf = (instant) => (instant ? new Date(instant).toLocaleDateString("sv-SE") : "");

/** @param {string} day */
export const expiryOf = (day) => (day ? new Date(`${day}T23:59:59`).toISOString() : "never");

/**
 * @param {Partial<Memory>} note
 * @returns {Values}
 */
export function valuesOfNote(note) {
  const { content = "", project = "", visibility = "team", pinned = false, guard = false } = note;
  const { tags = [], files = [], when = [], globs = [], commands = [], errors = [] } = note;
  // A text field has no carriage returns, so they must not count as an edit.
  const text = content.replace(/\r\n?/g, "\n");
  const lists = { tags, files, when, globs, commands, errors };
  return { content: text, project, visibility, expires_at: dateOf(note.expires_at), pinned, guard, ...lists };
}

/**
 * @param {Values} before
 * @param {Values} after
 */
export const changedFields = (before, after) =>
  Object.keys(FIELDS).filter((name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]));

/**
 * The arguments for the fields that were touched, and for no others.
 * @param {Values} before
 * @param {Values} after
 */
export function editBetween(before, after) {
  const argument = (/** @type {string} */ name) => (name === "expires_at" ? expiryOf(`${after[name]}`) : after[name]);
  return Object.fromEntries(changedFields(before, after).map((name) => [name, argument(name)]));
}

/**
 * A field that only one side has changed takes that side's value. A list takes the changes of both.
 * Any other field that both have changed keeps mine.
 * @param {Values} base
 * @param {Values} mine
 * @param {Values} theirs
 */
export function merged(base, mine, theirs) {
  const values = { ...theirs };
  for (const name of changedFields(base, mine)) {
    const [old, own, other] = [base[name], mine[name], theirs[name]];
    if (Array.isArray(old) && Array.isArray(own) && Array.isArray(other)) {
      const kept = other.filter((entry) => own.includes(entry) || !old.includes(entry));
      values[name] = [...new Set([...kept, ...own.filter((entry) => !old.includes(entry))])];
    } else values[name] = own;
  }
  return values;
}
