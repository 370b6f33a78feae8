// The notes that a new one replaces, and those that are like its text so far.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { noteCard } from "../parts/cards.js";

const PAUSE_MILLISECONDS = 300;
const MAX_SIMILAR = 3;

export class Similar {
  element = h("div", { class: "similar", "aria-live": "polite" });
  /** @type {Memory[]} */
  found = [];
  timer = 0;
  text = "";

  /**
   * @param {Memory[]} replaced
   * @param {() => void} onChange
   */
  constructor(replaced, onChange) {
    this.replaced = replaced;
    this.onChange = onChange;
    this.show();
  }

  /** @param {string} text */
  lookFor(text) {
    if (text === this.text) return;
    this.text = text;
    const search = async () => {
      // Without them a note can still be written.
      const given = { query: text, archived: false, explain: true, limit: 10 };
      const page = text.trim().length < 12 ? undefined : await call("query_memories", given).catch(() => undefined);
      if (text !== this.text) return;
      // A search also gives what is only on a related subject.
      this.found = page?.results.filter((hit) => !hit.weak && (hit.explanation?.terms.length ?? 0) > 1) ?? [];
      this.show();
    };
    clearTimeout(this.timer);
    this.timer = setTimeout(search, PAUSE_MILLISECONDS);
  }

  /** Shows the notes that are to be replaced as they are now. One that no longer stands is dropped. */
  async reload() {
    const notes = await Promise.all(this.replaced.map(({ id }) => call("get_memory", { id }).catch(() => undefined)));
    this.replaced = notes.flatMap((shown) => (shown?.memory.status === "active" ? [shown.memory] : []));
    this.found = [];
    this.show();
  }

  show() {
    const others = this.found.filter((hit) => this.replaced.every(({ id }) => id !== hit.id)).slice(0, MAX_SIMILAR);
    const cards = [...this.replaced, ...others].map((note) => {
      const change = () => {
        this.replaced = tick.checked ? [...this.replaced, note] : this.replaced.filter(({ id }) => id !== note.id);
        this.onChange();
      };
      const tick = h("input", { type: "checkbox", checked: this.replaced.includes(note), change });
      return noteCard(note, note.source !== "git" && h("label", { class: "check" }, tick, "Replace this note"));
    });
    const hint =
      "Similar notes. Yours takes the pin of one that it replaces, and the tags and triggers that you leave empty.";
    fill(this.element, cards.length > 0 && [h("p", { class: "hint" }, hint), h("div", { class: "cards" }, cards)]);
  }
}
