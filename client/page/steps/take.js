// Every change that the page makes is a step. Its calls name the notes as the member saw them, and share
// a run, which the server can take back. A review is only queued, so its step waits for the outcome.

import { Failure, call, connection, failedWith, messageOf } from "../api.js";
import { attempt, toast } from "../parts/states.js";
import { receipt, report, save, work } from "./journal.js";

/**
 * One call of a step.
 * @typedef {object} Change
 * @property {"add_memory" | "update_memory" | "forget_memory" | "rate_memory" | "review_proposal"} tool
 * @property {Record<string, unknown>} given
 * @property {Seen[]} seen
 * @property {Memory} [note] The one to name if it fails.
 */

/**
 * @param {Memory} note
 * @returns {Seen}
 */
export const seenOf = ({ id, version, ratings, stale }) => ({
  id,
  version,
  wrong: ratings?.wrong,
  stale: stale?.length,
});

/**
 * @param {Memory} note
 * @param {Record<string, unknown>} edit
 * @param {...Memory} others Those that the edit names.
 * @returns {Change}
 */
export function update(note, edit, ...others) {
  return { tool: "update_memory", given: { id: note.id, ...edit }, seen: [note, ...others].map(seenOf), note };
}

/**
 * @param {Memory} note
 * @returns {Change}
 */
export const forget = (note) => ({ ...update(note, {}), tool: "forget_memory" });

/**
 * Makes the changes in turn, goes on after one that fails, and tells what came of them. If the only one
 * fails and has a text that the member has typed, it throws, so that its dialog can stay open.
 * @param {string} label What the step does, such as "Forget".
 * @param {Change[]} changes
 * @param {(reply: Written) => string} done What to say if there is one change, by what the server made of it.
 */
export async function takeStepOrThrow(label, changes, done) {
  if (work.isBusy) throw new Error("Your last step is still under way. Try again when it is done.");
  work.isBusy = true;
  const { step, replies, failures } = await perform(label, changes).finally(() => (work.isBusy = false));
  if (failures.length === 1 && changes.length === 1 && changes[0].given.text) throw failures[0].error;
  const made = changes.length > 1 ? `${label}: ${replies.length} of ${changes.length}` : "";
  let said = made ? `${made} done.` : replies.length > 0 ? done(replies[0]) : "Nothing was changed.";
  if (step.state === "waiting") said = `${made || label}: waiting for the server to carry it out.`;
  const named = failures.map(({ change: { note, seen }, error }) => ({
    id: seen[0]?.id,
    note,
    message: messageOf(error),
  }));
  report(said, { step, replies, problems: named });
}

/** @param {Parameters<typeof takeStepOrThrow>} given */
export const takeStep = (...given) => attempt(() => takeStepOrThrow(...given));

/**
 * The same without a word to the member. It throws the failure of its one change.
 * @param {string} label
 * @param {Change} change
 */
export async function takeQuietStep(label, change) {
  const { step, replies, failures } = await perform(label, [change]);
  if (failures.length > 0) throw failures[0].error;
  return { reply: replies[0], announce: (/** @type {string} */ said) => report(said, { step, replies }) };
}

/**
 * @param {string} label
 * @param {Change[]} changes
 */
async function perform(label, changes) {
  const at = new Date().toISOString();
  const run = `r${at.slice(0, 10).replaceAll("-", "")}-${crypto.randomUUID().slice(-12)}`;
  /** @type {import("./journal.js").Step} */
  const step = { run, label, at, state: "done", notes: [], hasVersions: false, reviews: [], problems: [] };
  /** @type {[Written[], { change: Change, error: unknown }[]]} */
  const [replies, failures] = [[], []];
  /** The versions that this step itself has added. @type {Map<string, number>} */
  const own = new Map();
  for (const [count, change] of changes.entries()) {
    if (changes.length > 1) toast(`${label}: ${count} of ${changes.length}…`);
    const seen = change.seen.map((it) => ({ ...it, version: own.get(it.id) ?? it.version }));
    const [couldUndo, addsVersions] = [step.hasVersions, !["rate_memory", "review_proposal"].includes(change.tool)];
    try {
      const reply = await call(change.tool, { ...change.given, "agent-memory/step": { run, seen } });
      replies.push(reply);
      if (change.tool === "update_memory" && change.given.visibility) step.audience = `${change.given.visibility}`;
      if (reply.memory) own.set(reply.memory.id, reply.memory.version);
      if (reply.review) step.reviews.push(receipt(reply.review));
      if (step.notes.length < 5) step.notes.push(reply.memory?.id ?? change.seen[0].id);
      step.hasVersions ||= addsVersions && !(reply.duplicate && !reply.changed);
    } catch (error) {
      failures.push({ change, error });
      step.problems.push({ id: change.seen[0]?.id, message: messageOf(error) });
      // The server may have done it though its answer was lost.
      step.hasVersions ||= addsVersions && failedWith(error, "CONNECTION_LOST");
      if (error instanceof Failure && error.isOutage) {
        failures.push(...changes.slice(count + 1).map((untried) => ({ change: untried, error })));
        break;
      }
    }
    // A long step can be undone even if the tab is closed halfway.
    if (step.hasVersions && !couldUndo) save(step);
  }
  if (step.reviews.length > 0) step.state = "waiting";
  if (step.hasVersions || step.reviews.length > 0) save(step);
  connection.dispatchEvent(new Event("changed"));
  return { step, replies, failures };
}
