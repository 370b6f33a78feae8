// Tries a prompt, to show what the hook would say and why.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, noteCard, sectionCard } from "../parts/cards.js";
import { field, valuesOf } from "../parts/fields.js";
import { loading } from "../parts/states.js";

/** @type {Record<string, string>} */
const OFFERS = { offered: "Told", outranked: "Outranked", doubtful: "Not sure enough" };

/** @param {import("../routes.js").Settings} settings Its project is the one that the prompt is written in. */
export function promptTrial(settings) {
  const outcome = h("div", { "aria-live": "polite" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const given = { prompt: valuesOf(form).prompt, project: settings.project || undefined };
    fill(outcome, loading(async () => verdict(await call("try_prompt", given))).element);
  };
  const input = h("input", {
    name: "prompt",
    required: true,
    placeholder: "Why do the payment tests hang?",
    autocomplete: "off",
  });
  const form = h("form", { submit }, field("Prompt", input), h("button", { class: "primary" }, "Try it"));
  const purpose = "See what the hook would tell an agent that works in the project chosen above.";
  return h(
    "section",
    { class: "card trial" },
    h("h2", {}, "Try a prompt"),
    h("p", { class: "hint" }, purpose),
    form,
    outcome,
  );
}

/** @param {Results["try_prompt"]} trial */
function verdict({ block, silent_because: reason, threshold = 0, candidates }) {
  const percent = (/** @type {number} */ share) => `${Math.round(100 * share)}%`;
  const cards = candidates.slice(0, 5).map(({ memory, passage, offer, confidence }) => {
    const card = memory ? noteCard(memory) : passage && sectionCard(passage);
    card
      ?.querySelector(".facts")
      ?.prepend(badge(`${OFFERS[offer] ?? offer}, ${percent(confidence)}`, offer === "offered" ? "good" : ""));
    return card;
  });
  const silence = `The hook stays silent, as ${reason ?? `nothing reaches a confidence of ${percent(threshold)}`}.`;
  return [
    block ? h("pre", { class: "told" }, block) : h("p", { class: "notice" }, silence),
    h("div", { class: "cards" }, cards),
  ];
}
