// The member's latest steps, and how the page tells of one.

import { h } from "../dom.js";
import { toast } from "../parts/states.js";
import { opening, sentence } from "../parts/words.js";
import { noteAddress } from "../routes.js";
import { shelve, shelved } from "../shelf.js";

/**
 * A step as it is kept. It has no text of any note.
 * @typedef {object} Step
 * @property {string} run
 * @property {string} label
 * @property {string} at
 * @property {"done" | "waiting" | "failed" | "undoing" | "undone" | "final"} state
 * @property {string[]} notes The first few that it changed.
 * @property {boolean} hasVersions
 * @property {string} [audience] Who may read a note, if it has set that.
 * @property {Pick<Review, "decision" | "note" | "requested_at">[]} reviews
 * @property {Problem[]} problems
 */

/** @typedef {{ id?: string, message: string, decision?: string, requested_at?: string }} Problem */

const MAX_STEPS = 50;

/** It has the events `undo`, with the step that the member wants undone, and `queued`. */
export const wishes = new EventTarget();

/** One step or undo is under way at a time. */
export const work = { isBusy: false };

/** The latest first. @returns {Step[]} */
export const steps = () => shelved("step ").sort((a, b) => b.at.localeCompare(a.at));

/** @param {Step} step */
export const canUndo = ({ state }) => state === "done" || state === "waiting";

/** @param {Review} review */
export const receipt = ({ decision, note, requested_at }) => ({ decision, note, requested_at });

/** @param {Step} step */
export function save(step) {
  shelve(`step ${step.run}`, step);
  for (const old of steps().slice(MAX_STEPS)) shelve(`step ${old.run}`, null);
  if (isOpen(step)) wishes.dispatchEvent(new Event("queued"));
}

/**
 * @param {string} said
 * @param {{ step?: Step, replies?: Written[], problems?: (Problem & { note?: Memory })[] }} outcome
 */
export function report(said, { step, replies = [], problems = [] }) {
  const warnings = new Set(replies.flatMap((reply) => reply.warnings ?? []).map(({ message }) => sentence(message)));
  const details = [...[...warnings].map((warning) => h("li", {}, warning)), ...problems.map(problemItem)];
  const isUndoable = step && canUndo(step) && (step.hasVersions || step.reviews.length > 0);
  toast(said, {
    details,
    isError: problems.length > 0,
    undo: isUndoable ? () => wishes.dispatchEvent(new CustomEvent("undo", { detail: step })) : undefined,
  });
}

/** @param {Problem & { note?: Memory }} problem */
export function problemItem({ id, note, message }) {
  const name = id && h("a", { href: noteAddress(id) }, note ? opening(note.content, 50) : id);
  return h("li", {}, name && [name, ": "], message);
}

/** @param {Step} step */
export const isOpen = ({ state }) => state === "waiting" || state === "undoing";
