// Opens the editor on a note, a draft or nothing, and lists the drafts that wait.

import { call, member } from "../api.js";
import { button, h } from "../dom.js";
import { badge } from "../parts/cards.js";
import { heading } from "../parts/fields.js";
import { empty, loading } from "../parts/states.js";
import { moment, opening } from "../parts/words.js";
import { address } from "../routes.js";
import { readShelf } from "../shelf.js";
import { seenOf } from "../steps/take.js";
import { draftOf, drafts, dropDraft, valuesOfNote } from "./drafts.js";
import { Editor } from "./editor.js";

/** @param {import("../routes.js").Settings} settings */
export function write(settings) {
  const title = settings.id
    ? heading("Edit the note", "Each save adds a version, so nothing is lost.")
    : heading("Write a note", "One lasting fact: a decision and its reason, a convention, or a trap.");
  if (!member.mayWrite) return [title, empty("You can only read", "An operator can give you the right to write.")];
  const page = loading(async () => {
    const editor = await open(settings);
    setTimeout(() => editor.form.querySelector("textarea")?.focus({ preventScroll: true }));
    return [editor.form, !settings.id && otherDrafts(editor.draft.key)];
  }, false);
  return [title, page.element];
}

/** @param {import("../routes.js").Settings} settings */
async function open({ id, draft: key, replaces, project }) {
  const read = async (/** @type {{ id: string, version?: number }} */ it) =>
    (await call("get_memory", { id: it.id, version: it.version })).memory;
  await readShelf();
  const kept = drafts().find((draft) => draft.key === key) ?? (id ? draftOf(id) : undefined);
  if (kept) {
    const draft = { ...kept, isDiscarded: false };
    const notes = await Promise.allSettled([draft.base ?? [], draft.replaces].flat().map(read));
    const readable = notes.flatMap((note) => (note.status === "fulfilled" ? [note.value] : []));
    const failure = notes.find((note) => note.status === "rejected")?.reason;
    if (failure?.isOutage) throw failure;
    // The draft of a note that is no longer to be seen goes on as a new one.
    if (draft.base && readable.length > 0) return new Editor(draft, readable[0], []);
    return new Editor({ ...draft, base: undefined }, undefined, readable);
  }
  if (id) {
    const note = await read({ id });
    const editor = new Editor(
      { key: crypto.randomUUID(), base: seenOf(note), replaces: [], values: valuesOfNote(note) },
      note,
      [],
    );
    if (note.status !== "active") editor.offerAnotherHome(note);
    return editor;
  }
  const replaced = await Promise.all((replaces?.split(",") ?? []).map((old) => read({ id: old })));
  const visibility = replaced.some((note) => note.visibility === "private") ? "private" : "team";
  const values = valuesOfNote({ project: project ?? replaced[0]?.project, visibility });
  return new Editor({ key: crypto.randomUUID(), replaces: replaced.map(seenOf), values }, undefined, replaced);
}

/** @param {string} open The key of the draft that the editor has. */
function otherDrafts(open) {
  const cards = drafts()
    .filter(({ key }) => key !== open)
    .map((draft) => {
      const href = address("write", { id: draft.base?.id, draft: draft.key });
      const remove = () => {
        dropDraft(draft);
        card.remove();
      };
      /** @type {HTMLElement} */
      const card = h(
        "article",
        { class: "card" },
        h("a", { class: "excerpt", href, dir: "auto" }, opening(`${draft.values.content}`, 200) || "No text yet"),
        h(
          "div",
          { class: "facts" },
          draft.isDiscarded && badge("Discarded"),
          h("span", {}, draft.base ? `An edit of ${draft.base.id}` : "A new note"),
          h("span", {}, moment(draft.at ?? "")),
          button("Delete for good", remove, { class: "quiet" }),
        ),
      );
      return card;
    });
  return cards.length > 0 && [h("h2", { class: "part" }, "Your drafts"), h("div", { class: "cards" }, cards)];
}
