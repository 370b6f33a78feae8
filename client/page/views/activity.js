// The member's latest steps, with what came of each, and the reviews that have failed.

import { call } from "../api.js";
import { button, h } from "../dom.js";
import { badge, excerpt } from "../parts/cards.js";
import { heading } from "../parts/fields.js";
import { empty, loading } from "../parts/states.js";
import { verbatim } from "../parts/text.js";
import { moment } from "../parts/words.js";
import { noteAddress } from "../routes.js";
import { canUndo, problemItem, steps } from "../steps/journal.js";
import { reviewOf } from "../steps/reviews.js";
import { undo } from "../steps/undo.js";

/** Each state's label and tone. */
const STATES = {
  done: ["Done", "good"],
  waiting: ["Waiting", "stale"],
  failed: ["Failed", "wrong"],
  undoing: ["Undo is waiting", "stale"],
  undone: ["Undone", ""],
  final: ["Cannot be undone", ""],
};

export function activity() {
  const list = loading(async () => {
    const cards = await Promise.all(steps().map(card));
    return cards.length > 0
      ? h("div", { class: "cards" }, cards)
      : empty("You have taken no step yet", "What you change on this page is listed here for 30 days.");
  });
  return [heading("Your steps", "An undo takes back one step of yours, unless someone has built on it."), list.element];
}

/** A step has no text of a note, so that none outlasts a purge. @param {import("../steps/journal.js").Step} step */
async function card(step) {
  const [label, tone] = STATES[step.state];
  const failure = step.problems.find((problem) => problem.decision);
  const wording = failure?.decision && (await reviewOf(failure.decision, failure.requested_at))?.text;
  const first = step.notes[0] && (await call("get_memory", { id: step.notes[0] }).catch(() => undefined));
  return h(
    "article",
    { class: "card" },
    h("h2", {}, step.label),
    first && excerpt(first.memory),
    h(
      "div",
      { class: "facts" },
      badge(label, tone),
      h("time", { datetime: step.at }, moment(step.at)),
      step.notes.slice(1).map((id) => h("a", { href: noteAddress(id) }, id)),
    ),
    step.problems.length > 0 && h("ul", { class: "problem" }, step.problems.map(problemItem)),
    wording && h("div", { class: "notice" }, h("p", { class: "hint" }, "Your wording"), verbatim(wording)),
    canUndo(step) &&
      h(
        "div",
        { class: "actions" },
        button("Undo", () => undo(step), { name: step.run }),
      ),
  );
}
