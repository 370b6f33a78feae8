// Edits a note. The draft is kept in the tab until it is saved, so no error or reload loses it.

import { Failure, call, messageOf } from "../api.js";
import { button, fill, h } from "../dom.js";
import { update } from "../parts/changes.js";
import { differences } from "../parts/differences.js";
import { field, valuesOf } from "../parts/fields.js";

/** `base` is the note that the draft began from. @typedef {{ content: string, tags: string, base: Memory }} Draft */

/** @param {Memory} memory */
export const hasDraft = (memory) => sessionStorage.getItem(memory.id) !== null;

/**
 * @param {Memory} memory
 * @param {import("./note.js").Perform} perform
 * @param {() => void} close
 */
export function editor(memory, perform, close) {
  /** @type {Draft} */
  const draft = JSON.parse(sessionStorage.getItem(memory.id) ?? "null") ?? {
    content: memory.content,
    tags: memory.tags.join(", "),
    base: memory,
  };
  const problem = h("div", { role: "alert" });
  const keep = () => sessionStorage.setItem(memory.id, JSON.stringify(Object.assign(draft, valuesOf(form))));
  const discard = () => {
    sessionStorage.removeItem(memory.id);
    close();
  };

  async function save() {
    keep();
    // A tag may have a comma in it, so tags that nobody has touched are not read again.
    const tags =
      draft.tags === draft.base.tags.join(", ")
        ? undefined
        : draft.tags
            .split(",")
            .map((tag) => tag.trim())
            .filter(Boolean);
    try {
      const undo = await update(draft.base, { content: draft.content, tags });
      sessionStorage.removeItem(memory.id);
      await perform("Saved.", async () => undo);
    } catch (error) {
      const isRace = error instanceof Failure && error.code === "VERSION_CONFLICT";
      const theirs = isRace && (await call("get_memory", { id: memory.id }).catch(() => null))?.memory;
      fill(problem, theirs ? collision(theirs) : h("p", { class: "problem" }, `Not saved. ${messageOf(error)}`));
    }
  }

  /** @param {Memory} theirs */
  function collision(theirs) {
    const goOn = () => {
      // Tags that were not touched here stay as the colleague has left them.
      const input = form.querySelector("input");
      if (input?.value === draft.base.tags.join(", ")) input.value = theirs.tags.join(", ");
      draft.base = theirs;
      save();
    };
    return h(
      "div",
      { class: "notice stale" },
      h("p", {}, h("strong", {}, "Not saved. "), `${theirs.updated_by} has changed this note since you began:`),
      differences(draft.base.content, theirs.content),
      h("p", {}, "Work their change into your text above. Theirs stays in the history."),
      button("Save mine as the next version", goOn),
    );
  }

  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    save();
  };
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const form = h(
    "form",
    { class: "editor", input: keep, submit, keydown },
    field("Text, in Markdown", h("textarea", { name: "content", rows: 9, required: true }, draft.content)),
    field("Tags, separated by commas", h("input", { name: "tags", value: draft.tags })),
    problem,
    h("div", { class: "actions" }, h("button", { class: "primary", name: "edit" }, "Save"), button("Discard", discard)),
  );
  return form;
}
