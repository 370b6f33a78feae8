// Writes or edits a note. Each key goes into its draft, so no error, reload or restart loses any.

import { Failure, call, failedWith, messageOf } from "../api.js";
import { button, fill, h, part } from "../dom.js";
import { differences } from "../parts/differences.js";
import { attempt, toast } from "../parts/states.js";
import { address, noteAddress, remember } from "../routes.js";
import { seenOf, takeQuietStep } from "../steps/take.js";
import { doubts } from "./concerns.js";
import { FIELDS, changedFields, dropDraft, editBetween, keepDraft, merged, valuesOfNote } from "./drafts.js";
import { fillForm, noteFields, readForm } from "./note_form.js";
import { Similar } from "./similar.js";

export class Editor {
  problem = h("div", { role: "alert" });
  saveButton = h("button", { class: "primary" }, "Save");
  isSaving = false;

  /**
   * @param {import("./drafts.js").Draft} draft
   * @param {Memory | undefined} base The version that the draft began from. None for a new note.
   * @param {Memory[]} replaced
   */
  constructor(draft, base, replaced) {
    this.draft = draft;
    this.base = base;
    this.similar = new Similar(replaced, () => this.followTheReplaced());
    const submit = (/** @type {Event} */ event) => {
      event.preventDefault();
      this.save();
    };
    const keydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.form.requestSubmit();
    };
    /** @type {HTMLFormElement} */
    this.form = h(
      "form",
      { class: "card editor", input: () => this.keep(), submit, keydown },
      base?.visibility === "private" &&
        h("p", { class: "notice proposal" }, "This note is private. Only you can read it."),
      noteFields(base, !base && this.similar.element),
      this.problem,
      h(
        "div",
        { class: "actions" },
        this.saveButton,
        button("Discard", () => this.discard()),
      ),
    );
    fillForm(this.form, draft.values);
    if (!base) this.similar.lookFor(`${draft.values.content}`);
  }

  keep() {
    Object.assign(this.draft, { values: readForm(this.form), replaces: this.similar.replaced.map(seenOf) });
    keepDraft(this.draft);
    if (this.base) return;
    remember({ draft: this.draft.key }, true);
    this.similar.lookFor(`${this.draft.values.content}`);
  }

  /** A note that replaces a private one is private too, unless its author then says otherwise. */
  followTheReplaced() {
    const [first] = this.similar.replaced;
    if (first?.visibility === "private") fillForm(this.form, { visibility: "private" });
    if (first && !this.draft.values.project) fillForm(this.form, { project: first.project });
    this.keep();
  }

  discard() {
    const values = readForm(this.form);
    const hasText = this.base ? changedFields(valuesOfNote(this.base), values).length > 0 : values.content !== "";
    const bringBack = () => {
      keepDraft(this.draft);
      location.hash = address("write", { id: this.base?.id, draft: this.draft.key });
      toast("The draft is back.");
    };
    if (hasText) {
      keepDraft({ ...this.draft, values, isDiscarded: true });
      toast("Discarded. It stays under “Write a note” for 30 days.", { undo: bringBack });
    } else dropDraft(this.draft);
    location.replace(this.base ? noteAddress(this.base.id) : address("search"));
  }

  async save() {
    if (this.isSaving) return;
    this.keep();
    const sent = this.draft.values;
    [this.isSaving, this.saveButton.textContent, this.form.ariaBusy] = [true, "Saving…", "true"];
    fill(this.problem).className = "";
    fill(part("toasts"));
    try {
      await this.send(sent);
    } catch (error) {
      await this.explain(error).catch((another) => this.complain(another));
      this.problem.scrollIntoView({ block: "nearest" });
    }
    [this.isSaving, this.saveButton.textContent, this.form.ariaBusy] = [false, "Save", null];
  }

  /** @param {import("./drafts.js").Values} sent */
  async send(sent) {
    const { base, draft } = this;
    const edit = editBetween(valuesOfNote(base ?? {}), sent);
    // A card shows a tag with a `#`, which is no part of it.
    if (Array.isArray(edit.tags))
      edit.tags = edit.tags.map((tag) => (base?.tags.includes(tag) ? tag : tag.replace(/^#(?=.)/, "")));
    if (base && Object.keys(edit).length === 0) {
      dropDraft(draft);
      toast("Nothing has changed.");
      return location.replace(noteAddress(base.id));
    }
    const supersedes = draft.replaces.map(({ id }) => id);
    /** @type {import("../steps/take.js").Change} */
    const change = draft.base
      ? { tool: "update_memory", given: { id: draft.base.id, ...edit }, seen: [draft.base] }
      : { tool: "add_memory", given: { ...edit, visibility: sent.visibility, supersedes }, seen: draft.replaces };
    const { reply, announce } = await takeQuietStep(
      base ? "Edit" : supersedes.length > 0 ? "Replace" : "Write",
      change,
    );
    const saved = /** @type {Memory} */ (reply.memory);
    const said = reply.duplicate ? "A note with this text was there already." : `Saved in ${saved.project}.`;
    const typedSince = readForm(this.form);
    dropDraft(draft);
    if (changedFields(sent, typedSince).length === 0) {
      if (this.form.isConnected) location.replace(noteAddress(saved.id));
      return announce(said);
    }
    // What was typed while the server worked is now a draft of the saved note.
    [this.base, this.similar.replaced] = [saved, []];
    const values = merged(sent, typedSince, valuesOfNote(saved));
    this.draft = { key: draft.key, base: seenOf(saved), replaces: [], values };
    keepDraft(this.draft);
    const untouched = changedFields(typedSince, values).map((name) => [name, values[name]]);
    fillForm(this.form, Object.fromEntries(untouched));
    this.similar.element.remove();
    if (this.form.isConnected) remember({ id: saved.id, draft: draft.key }, true);
    announce(`${said} What you have typed since is not saved yet.`);
  }

  /** @param {unknown} error */
  async explain(error) {
    if (!failedWith(error, "VERSION_CONFLICT")) return this.complain(error);
    if (this.base) return this.meet(await call("get_memory", { id: this.base.id }), this.base);
    await this.similar.reload();
    this.keep();
    const words =
      "A note that it replaces has changed. They are shown above as they are now. Read them, and save again.";
    fill(this.problem, h("p", { class: "notice stale" }, h("strong", {}, "Not saved. "), words));
  }

  /** @param {unknown} error */
  complain(error) {
    this.problem.classList.toggle("of-an-outage", error instanceof Failure && error.isOutage);
    fill(this.problem, h("p", { class: "problem" }, `Not saved. ${messageOf(error)}`));
  }

  /**
   * Shows what a colleague has done since the draft began, and merges that into the form.
   * @param {ShownNote} shown
   * @param {Memory} base
   */
  meet({ memory: theirs, concerns }, base) {
    if (theirs.status !== "active") return this.offerAnotherHome(theirs);
    const [old, other, own] = [valuesOfNote(base), valuesOfNote(theirs), readForm(this.form)];
    const changed = changedFields(old, other);
    const clashes = changedFields(old, own).filter((name) => changed.includes(name) && !Array.isArray(own[name]));
    fillForm(this.form, merged(old, own, other));
    [this.base, this.draft.base] = [theirs, seenOf(theirs)];
    this.keep();
    const text = (/** @type {unknown} */ value) => [value].flat().join("\n");
    let cause =
      theirs.version > base.version ? `${theirs.updated_by} has changed this note` : "This note has come into doubt";
    if (theirs.id !== base.id) cause = "You are now editing the note that has replaced yours. This has changed";
    remember({ id: theirs.id, draft: this.draft.key }, true);
    const advice =
      clashes.length > 0
        ? `You have both changed: ${clashes.map((name) => FIELDS[name]).join(", ")}. The form has yours. Work theirs in, and save again.`
        : "The form now has that too. Check it, and save again.";
    const shown = changed.map((name) => [
      h("p", { class: "hint" }, FIELDS[name]),
      differences(text(old[name]), text(other[name])),
    ]);
    const notice = [
      h("p", {}, h("strong", {}, "Not saved. "), `${cause} since you began.`),
      shown,
      doubts(theirs, concerns),
      h("p", {}, advice),
    ];
    fill(this.problem, h("div", { class: "notice stale" }, notice));
  }

  /** @param {Memory} retired */
  offerAnotherHome(retired) {
    const successor =
      retired.status === "superseded" && retired.superseded_by?.startsWith("m") && retired.superseded_by;
    const takeAlong = async () => {
      const shown = await call("get_memory", { id: successor });
      if (retired.visibility === "private" && shown.memory.visibility !== "private") {
        throw new Error("The team can read that note, so your private text is not taken there.");
      }
      this.meet(shown, this.base ?? retired);
    };
    const asNew = () => {
      const draft = { key: crypto.randomUUID(), replaces: [], values: readForm(this.form) };
      keepDraft(draft);
      dropDraft(this.draft);
      location.replace(address("write", { draft: draft.key }));
    };
    const what = successor ? ["replaced by ", h("a", { href: noteAddress(successor) }, successor)] : retired.status;
    const choices = [
      successor && button("Take my changes to that note", () => attempt(takeAlong)),
      button("Make a new note of my text", asNew),
    ];
    const words = h(
      "p",
      {},
      h("strong", {}, "Not saved. "),
      "This note has been ",
      what,
      ", so no agent would be told your change.",
    );
    fill(this.problem, h("div", { class: "notice stale" }, words, h("div", { class: "actions" }, choices)));
  }
}
