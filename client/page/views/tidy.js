// What can be done to the notes that are ticked in a search. Each asks first.

import { button, h } from "../dom.js";
import { ask, field, projectField } from "../parts/fields.js";
import { counted, opening } from "../parts/words.js";
import { address } from "../routes.js";
import { forget, takeStep, update } from "../steps/take.js";
import { moved } from "./concerns.js";

const SAMPLES = 5;
/** The server lets one note replace so many. */
const MAX_REPLACED = 32;

/** @param {Memory[]} chosen */
export function tidyButtons(chosen) {
  const [active, retired] = [true, false].map((is) => chosen.filter((note) => (note.status === "active") === is));
  /**
   * @param {string} label
   * @param {Memory[]} notes
   * @param {(note: Memory, values: Record<string, string>) => import("../steps/take.js").Change} change
   * @param {(reply: Written) => string} done
   * @param {() => Child} [controls]
   */
  const action = (label, notes, change, done, controls) => {
    const apply = (/** @type {Record<string, string>} */ values) =>
      takeStep(
        label,
        notes.map((note) => change(note, values)),
        done,
      );
    const question = () =>
      ask(`${label}: ${counted(notes.length, "note")}`, label, [summary(notes), controls?.()], apply);
    return notes.length > 0 && button(label, question);
  };
  const tagField = () => field("Tag", h("input", { name: "tag", required: true, autocomplete: "off" }));
  /** @type {(note: Memory, typed: string, isWanted: boolean) => import("../steps/take.js").Change} */
  const retag = (note, typed, isWanted) => {
    const tag = typed.trim().replace(/^#/, "");
    const others = note.tags.filter((own) => own.toLowerCase() !== tag.toLowerCase());
    return update(note, { tags: isWanted ? [...note.tags, tag] : others });
  };
  const replacing = address("write", { replaces: active.map(({ id }) => id).join(",") });
  return [
    action("Forget", active, forget, () => "Forgotten."),
    action(
      "Restore",
      retired,
      (note) => update(note, { restore_version: note.version }),
      () => "Restored.",
    ),
    action(
      "Move",
      active,
      (note, { project }) => update(note, { project }),
      moved,
      () => projectField(""),
    ),
    action(
      "Add a tag",
      active,
      (note, { tag }) => retag(note, tag, true),
      () => "Tagged.",
      tagField,
    ),
    action(
      "Take a tag off",
      active,
      (note, { tag }) => retag(note, tag, false),
      () => "The tag is off.",
      tagField,
    ),
    active.length > 0 &&
      active.length <= MAX_REPLACED &&
      h("a", { class: "button", href: replacing }, "Replace with one note"),
  ];
}

/** @param {Memory[]} notes */
function summary(notes) {
  const count = (/** @type {(note: Memory) => unknown} */ test) => notes.filter(test).length;
  const [own, rules] = [count((note) => note.visibility !== "team"), count((note) => note.pinned || note.guard)];
  const samples = notes.slice(0, SAMPLES).map((note) => h("li", { dir: "auto" }, opening(note.content, 70)));
  return [
    h("ul", { class: "effects" }, samples, notes.length > SAMPLES && h("li", {}, `and ${notes.length - SAMPLES} more`)),
    own + rules > 0 &&
      h("p", { class: "notice stale" }, `Among them are ${own} private and ${rules} pinned or guarded.`),
  ];
}
