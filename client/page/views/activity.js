// The member's latest steps, with what came of each, and the reviews that have failed.

import { call } from "../api.js";
import { button, h } from "../dom.js";
import { badge } from "../parts/cards.js";
import { heading } from "../parts/fields.js";
import { empty, loading } from "../parts/states.js";
import { verbatim } from "../parts/text.js";
import { moment } from "../parts/words.js";
import { noteAddress } from "../routes.js";
import { canUndo, problemItem, steps, undo } from "../steps.js";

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
    const { results: reviews } = await call("list_reviews");
    const cards = steps().map((step) => card(step, reviews));
    return cards.length > 0
      ? h("div", { class: "cards" }, cards)
      : empty("You have taken no step yet", "What you change on this page is listed here for 30 days.");
  });
  return [heading("Your steps", "An undo takes back one step of yours, unless someone has built on it."), list.element];
}

/**
 * @param {import("../steps.js").Step} step
 * @param {Review[]} reviews
 */
function card(step, reviews) {
  const [label, tone] = STATES[step.state];
  const failures = new Set(step.problems.map((problem) => problem.requested_at));
  const wording = reviews.find((review) => failures.has(review.requested_at) && review.text)?.text;
  return h(
    "article",
    { class: "card" },
    h("h2", {}, step.label),
    h(
      "div",
      { class: "facts" },
      badge(label, tone),
      h("time", { datetime: step.at }, moment(step.at)),
      step.notes.map((id) => h("a", { href: noteAddress(id) }, id)),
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
