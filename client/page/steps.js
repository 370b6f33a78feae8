// Every change that the page makes is a step. Its calls name the notes as the member saw them, and share
// a run, which the server can take back. A review is only queued, so its step waits for the outcome.

import { Failure, call, connection, failedWith, messageOf } from "./api.js";
import { h } from "./dom.js";
import { toast } from "./parts/states.js";
import { counted, opening, sentence } from "./parts/words.js";
import { noteAddress } from "./routes.js";
import { shelve, shelved } from "./shelf.js";

/**
 * One call of a step.
 * @typedef {object} Change
 * @property {"add_memory" | "update_memory" | "forget_memory" | "rate_memory" | "review_proposal"} tool
 * @property {Record<string, unknown>} given
 * @property {Seen[]} seen
 * @property {Memory} [note] The one to name if it fails.
 */

/**
 * A step as it is kept. It has no text of any note.
 * @typedef {object} Step
 * @property {string} run
 * @property {string} label
 * @property {string} at
 * @property {"done" | "waiting" | "failed" | "undoing" | "undone" | "final"} state
 * @property {string[]} notes The first few that it changed.
 * @property {boolean} hasVersions
 * @property {Pick<Review, "decision" | "note" | "requested_at">[]} reviews
 * @property {Problem[]} problems
 */

/** @typedef {{ id?: string, message: string, requested_at?: string }} Problem */

const MAX_STEPS = 50;
const POLL_MILLISECONDS = 2000;

let isBusy = false;
let pollTimer = 0;

/** The latest first. @returns {Step[]} */
export const steps = () => shelved("step ").sort((a, b) => b.at.localeCompare(a.at));

/** @param {Step} step */
export const canUndo = ({ state }) => state === "done" || state === "waiting";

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
 * Makes the changes in turn, goes on after one that fails, and tells what came of them.
 * @param {string} label What the step does, such as "Forget".
 * @param {Change[]} changes
 * @param {(reply: Written) => string} done What to say if there is one change, by what the server made of it.
 */
export async function takeStep(label, changes, done) {
  if (isBusy) return;
  isBusy = true;
  const { step, replies, failures } = await perform(label, changes).finally(() => (isBusy = false));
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
  /** @type {Step} */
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
    if (step.hasVersions && !couldUndo) shelve(`step ${run}`, step);
  }
  if (step.reviews.length > 0) step.state = "waiting";
  if (step.hasVersions || step.reviews.length > 0) save(step);
  connection.dispatchEvent(new Event("changed"));
  return { step, replies, failures };
}

/**
 * Takes back a step, or else the latest. One whose undo fails can be tried again.
 * @param {Step} [step]
 */
export async function undo(step = steps().find(canUndo)) {
  if (isBusy) return;
  if (!step || !canUndo(step)) return toast("There is nothing to undo.");
  isBusy = true;
  try {
    const { count, kept } = step.hasVersions ? await undoVersions(step.run) : { count: 0, kept: [] };
    const queued = [];
    for (const asked of step.reviews) {
      // A review that has not been carried out yet is withdrawn at once.
      const { review } = await call("review_proposal", { id: asked.decision, action: "undo" });
      if (review) queued.push(receipt(review));
    }
    step.problems = kept.map((id) => ({ id, message: "It stays, since someone has built on your step." }));
    const isRefused = kept.length > 0 && count + step.reviews.length === 0;
    [step.reviews, step.state] = [queued, isRefused ? "done" : queued.length > 0 ? "undoing" : "undone"];
    const said = isRefused ? "Not undone" : kept.length > 0 ? "Undone in part" : "Undone";
    const waiting = `Undo of “${step.label}”: waiting for the server to carry it out.`;
    report(queued.length > 0 ? waiting : `${said}: ${step.label}.`, { problems: step.problems });
    // A step that cannot be undone must not stand in the way of the ones before it.
    save(isRefused ? { ...step, state: "final" } : step);
  } catch (error) {
    report("Not undone.", { step, problems: [{ message: messageOf(error) }] });
  }
  isBusy = false;
  connection.dispatchEvent(new Event("changed"));
}

/** @param {string} run */
async function undoVersions(run) {
  const total = { count: 0, kept: /** @type {string[]} */ ([]) };
  /** @type {string | undefined} */
  let cursor;
  do {
    const page = await call("undo_run", { run, cursor, is_a_step: true }).catch((error) => {
      // The step has changed nothing, as when a note was pinned already.
      if (failedWith(error, "NOT_FOUND")) return { removed: 0, restored: 0, kept: [], next_cursor: undefined };
      throw error;
    });
    total.count += page.removed + page.restored;
    total.kept.push(...page.kept);
    cursor = page.next_cursor;
  } while (cursor);
  return total;
}

/** Follows the queued reviews until each is done or has failed. */
export function watchReviews() {
  const open = () => steps().filter(({ state }) => state === "waiting" || state === "undoing");
  const look = async () => {
    const reviews = await call("list_reviews").then(
      ({ results }) => results,
      () => undefined,
    );
    if (reviews && !isBusy) for (const step of open()) conclude(step, reviews);
    if (open().length > 0) pollTimer = setTimeout(look, POLL_MILLISECONDS);
  };
  clearTimeout(pollTimer);
  if (open().length > 0) pollTimer = setTimeout(look, 100);
}

/**
 * @param {Step} step
 * @param {Review[]} reviews
 */
function conclude(step, reviews) {
  const found = step.reviews.map((asked) => ({ asked, review: reviews.find((it) => isSameReview(it, asked)) }));
  if (found.some(({ review }) => review?.state === "queued")) return;
  // A review that was asked for a moment ago is not in a list that was already on its way.
  if (found.some(({ asked, review }) => !review && reviews.length < 100 && isFresh(asked))) return;
  const [done, others] = [true, false].map((is) => found.filter(({ review }) => (review?.state === "done") === is));
  const problems = others.map(({ asked, review }) => ({
    id: asked.note,
    requested_at: asked.requested_at,
    message: review ? sentence(review.outcome ?? "") : "The server no longer lists this review.",
  }));
  const wasUndoing = step.state === "undoing";
  // What is left of a step is what an undo has still to take back.
  step.reviews = (wasUndoing ? others : done).map(({ asked }) => asked);
  const hasRest = step.reviews.length > 0 || (step.hasVersions && !wasUndoing);
  step.state = hasRest ? "done" : wasUndoing ? "undone" : "failed";
  step.problems = [...step.problems, ...problems];
  shelve(`step ${step.run}`, step);
  const outcome = found.length === 1 && done[0]?.review?.outcome?.match(/committed to .*/)?.[0];
  const what = wasUndoing ? `Undo of “${step.label}”` : step.label;
  const share = found.length > 1 ? `${counted(done.length, "proposal")} of ${found.length} done` : "done";
  const said = done.length === 0 ? `${what}: failed.` : `${what}: ${outcome ? `it is ${outcome}` : share}.`;
  report(said, { step, problems });
  connection.dispatchEvent(new Event("changed"));
}

/** @param {Step["reviews"][0]} asked */
const isFresh = (asked) => Math.abs(Date.now() - Date.parse(asked.requested_at)) < 10_000;

/**
 * @param {Step["reviews"][0]} one
 * @param {Step["reviews"][0]} other
 */
const isSameReview = (one, other) => one.decision === other.decision && one.requested_at === other.requested_at;

/** @param {Review} review */
const receipt = ({ decision, note, requested_at }) => ({ decision, note, requested_at });

/** @param {Step} step */
function save(step) {
  shelve(`step ${step.run}`, step);
  for (const old of steps().slice(MAX_STEPS)) shelve(`step ${old.run}`, null);
  watchReviews();
}

/**
 * @param {string} said
 * @param {{ step?: Step, replies?: Written[], problems?: (Problem & { note?: Memory })[] }} outcome
 */
function report(said, { step, replies = [], problems = [] }) {
  const warnings = new Set(replies.flatMap((reply) => reply.warnings ?? []).map(({ message }) => sentence(message)));
  const details = [...[...warnings].map((warning) => h("li", {}, warning)), ...problems.map(problemItem)];
  const isUndoable = step && canUndo(step) && (step.hasVersions || step.reviews.length > 0);
  toast(said, { details, isError: problems.length > 0, undo: isUndoable ? () => undo(step) : undefined });
}

/** @param {Problem & { note?: Memory }} problem */
export function problemItem({ id, note, message }) {
  const name = id && h("a", { href: noteAddress(id) }, note ? opening(note.content, 50) : id);
  return h("li", {}, name && [name, ": "], message);
}
