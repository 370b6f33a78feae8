// Asks the server to take a step back.

import { Failure, call, connection, failedWith, messageOf } from "../api.js";
import { h } from "../dom.js";
import { ask } from "../parts/fields.js";
import { toast } from "../parts/states.js";
import { canUndo, receipt, report, save, steps, wishes, work } from "./journal.js";

/** @typedef {import("./journal.js").Step} Step */

wishes.addEventListener("undo", (event) => undo(/** @type {CustomEvent} */ (event).detail));

/**
 * Takes back a step, or else the latest. One whose undo fails can be tried again.
 * @param {Step} [step]
 */
export function undo(step = steps().find(canUndo)) {
  if (work.isBusy) return;
  if (!step || !canUndo(step)) return toast("There is nothing to undo.");
  if (step.audience !== "private") return takeBack(step);
  const warning = h("p", {}, "That step made a note private. After the undo your whole team can read it again.");
  ask(`Undo: ${step.label}`, "Undo and share", warning, () => takeBack(step));
}

/** @param {Step} step */
async function takeBack(step) {
  work.isBusy = true;
  try {
    const { count, kept } = step.hasVersions ? await undoVersions(step.run) : { count: 0, kept: [] };
    const stays = step.audience === "team" ? " The team can still read it, unless you make it private." : "";
    const message = (/** @type {string} */ id) =>
      `It stays, since someone has built on your step.${step.notes.includes(id) ? stays : ""}`;
    step.problems = kept.map((id) => ({ id, message: message(id) }));
    const { withdrawn, queued } = await undoReviews(step);
    // A step that cannot be undone must not stand in the way of the ones before it.
    const isRefused = step.problems.length > 0 && count + withdrawn + queued.length === 0;
    [step.reviews, step.state] = [queued, isRefused ? "final" : queued.length > 0 ? "undoing" : "undone"];
    const said = isRefused ? "Not undone" : step.problems.length > 0 ? "Undone in part" : "Undone";
    const waiting = `Undo of “${step.label}”: waiting for the server to carry it out.`;
    report(queued.length > 0 ? waiting : `${said}: ${step.label}.`, { problems: step.problems });
  } catch (error) {
    report("The undo did not finish.", { step, problems: [{ message: messageOf(error) }] });
  }
  save(step);
  work.isBusy = false;
  connection.dispatchEvent(new Event("changed"));
}

/** After an outage, the step has only those reviews that are still to be undone. @param {Step} step */
async function undoReviews(step) {
  const outcome = { withdrawn: 0, queued: /** @type {Step["reviews"]} */ ([]) };
  for (const { decision, note } of [...step.reviews]) {
    try {
      // A review that has not been carried out yet is withdrawn at once.
      const { review } = await call("review_proposal", {
        id: decision,
        action: "undo",
        "agent-memory/step": { run: step.run },
      });
      if (review) outcome.queued.push(receipt(review));
      else outcome.withdrawn++;
    } catch (error) {
      const isUnderWay = step.state === "waiting" && failedWith(error, "CONFLICT") && !/decided/.test(messageOf(error));
      if (isUnderWay) throw new Error("The server is carrying it out. Undo it when that is done.");
      if (error instanceof Failure && error.isOutage) throw error;
      step.problems.push({ id: note, message: messageOf(error) });
    }
    step.reviews.shift();
  }
  return outcome;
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
