// Follows the reviews that steps have queued, until each is done or has failed.

import { call, connection } from "../api.js";
import { counted, sentence } from "../parts/words.js";
import { isOpen, report, save, steps, wishes, work } from "./journal.js";

/** @typedef {import("./journal.js").Step} Step */

const POLL_MILLISECONDS = 2000;

let timer = 0;

wishes.addEventListener("queued", () => watchReviews());

export function watchReviews(delay = 100) {
  const look = async () => {
    // After an outage it looks again.
    for (const step of steps().filter(isOpen)) await follow(step).catch(() => undefined);
    watchReviews(POLL_MILLISECONDS);
  };
  clearTimeout(timer);
  if (steps().some(isOpen)) timer = setTimeout(look, delay);
}

/**
 * Undefined if the server no longer has it.
 * @param {string} decision
 * @param {string | undefined} time When it was asked for.
 */
export async function reviewOf(decision, time) {
  return (await call("list_reviews", { decision })).results.find((review) => review.requested_at === time);
}

/** @param {Step} step */
async function follow(step) {
  const [{ reviews, state }, found] = [step, /** @type {(Review | undefined)[]} */ ([])];
  // The server works in order, so the last is the one to wait for.
  for (const { decision, requested_at: time } of reviews.toReversed()) {
    found.unshift(await reviewOf(decision, time));
    if (found[0]?.state === "queued") return;
  }
  const isUnchanged = step.reviews === reviews && step.state === state && reviews.length === found.length;
  if (isUnchanged && !work.isBusy) conclude(step, found);
}

/**
 * @param {Step} step
 * @param {(Review | undefined)[]} found One for each of its reviews.
 */
function conclude(step, found) {
  const pairs = step.reviews.map((asked, place) => ({ asked, review: found[place] }));
  const [done, others] = [true, false].map((is) => pairs.filter(({ review }) => (review?.state === "done") === is));
  const problems = others.map(({ asked, review }) => ({
    decision: asked.decision,
    requested_at: asked.requested_at,
    id: asked.note,
    message: review ? sentence(review.outcome ?? "") : "It was withdrawn, or its note has been erased.",
  }));
  const wasUndoing = step.state === "undoing";
  // What is left of a step is what an undo has still to take back.
  step.reviews = (wasUndoing ? others : done).map(({ asked }) => asked);
  step.state = step.reviews.length > 0 ? "done" : wasUndoing ? "undone" : "failed";
  step.problems = [...step.problems, ...problems];
  save(step);
  // The server's other outcomes only repeat what was asked for.
  const outcomes = done
    .map(({ review }) => review?.outcome ?? "")
    .filter((it) => wasUndoing || it.includes("committed"));
  const what = wasUndoing ? `Undo of “${step.label}”` : step.label;
  const share = pairs.length > 1 ? `${counted(done.length, "proposal")} of ${pairs.length} done` : "done";
  const replies = [{ warnings: outcomes.map((message) => ({ message })) }];
  report(`${what}: ${done.length === 0 ? "failed" : share}.`, { step, replies, problems });
  connection.dispatchEvent(new Event("changed"));
}
