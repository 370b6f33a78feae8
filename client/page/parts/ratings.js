// The buttons with which a member rates a note.

import { member } from "../api.js";
import { button, h } from "../dom.js";
import { takeStep } from "../steps/take.js";
import { ask, field } from "./fields.js";
import { spelt } from "./words.js";

/**
 * @param {Seen} seen
 * @param {string | undefined} own The member's rating so far.
 */
export function ratingButtons(seen, own) {
  const rate = (/** @type {string} */ rating, reason = "") => {
    const given = { id: seen.id, rating, reason };
    return takeStep("Rate", [{ tool: "rate_memory", given, seen: [seen] }], () => `You rated it ${rating}.`);
  };
  const object = () => {
    const why = field("What is wrong with it?", h("input", { name: "reason", autocomplete: "off" }));
    ask("Rate the note wrong", "Rate it wrong", why, ({ reason }) => rate("wrong", reason));
  };
  const choices = ["helpful", "irrelevant", "wrong"].map((rating) =>
    button(spelt(rating), rating === "wrong" ? object : () => rate(rating), {
      name: rating,
      "aria-pressed": `${rating === own}`,
    }),
  );
  return member.mayWrite && h("div", { class: "actions ratings" }, choices);
}
