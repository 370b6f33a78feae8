// A list of cards that comes in pages. When it loads anew it keeps its length, and every card that has
// not changed keeps its element, and with that its place, its tick and the focus.

import { button, fill, h, isTyping, part } from "../dom.js";
import { attempt, failed, placeholder } from "./states.js";
import { number, sentence } from "./words.js";

/** So many can be ticked at once. */
const MAX_ROWS = 2000;

/**
 * @template Item
 * @typedef {object} Plan
 * @property {(cursor: string | undefined, wanted: number) => Promise<Page<Item>>} fetch
 * @property {(item: Item) => string} key
 * @property {(item: Item) => HTMLElement} card
 * @property {() => Child} ifEmpty
 * @property {(chosen: Item[]) => Child} [actions] With these, its cards can be ticked.
 * @property {() => boolean} [canTickAll] Whether the pages that are not shown yet can be ticked too.
 * @property {(key: string, chosen: Item[]) => boolean} [press] Says whether it had a use for a key.
 */

/**
 * @template Item
 * @typedef {{ item: Item, signature: string, element: HTMLElement, tick?: HTMLInputElement }} Row
 */

/** @type {WeakMap<Element, List<any>>} */
const lists = new WeakMap();
addEventListener("keydown", (event) => {
  const element = document.querySelector(".list:has(.bulk)");
  if (element && !isTyping(event) && lists.get(element)?.press(event)) event.preventDefault();
});

/** @template Item */
export class List {
  /** @type {Row<Item>[]} */
  rows = [];
  /** @type {string | undefined} */
  cursor;
  /** A late answer to an earlier load is dropped. */
  turn = 0;
  notices = h("div", {}, placeholder());
  cards = h("div", { class: "cards" });
  more = button("Show more", () => attempt(() => this.extend(1)), { class: "more", hidden: true });
  /** @type {HTMLInputElement} */
  all = h("input", { type: "checkbox", change: () => this.tickAll(this.all.checked) });
  count = h("span");
  rest = button("Select all that match", () => attempt(() => this.tickEveryPage()), { class: "quiet" });
  actions = h("span", { class: "actions" });

  /** @param {Plan<Item>} plan */
  constructor(plan) {
    this.plan = plan;
    this.bulk = h(
      "div",
      { class: "bulk", hidden: true },
      h("label", {}, this.all, this.count),
      this.rest,
      this.actions,
    );
    const parts = [this.notices, plan.actions && this.bulk, this.cards, this.more];
    this.element = h("div", { class: "list live", refresh: () => this.load(this.rows.length) }, parts);
    lists.set(this.element, this);
    this.load(1);
  }

  /** For other settings, under which the ticks no longer stand. */
  restart = () => {
    this.tickAll(false);
    this.load(1);
  };

  /** @param {number} length */
  async load(length) {
    try {
      await this.fetch([], undefined, length);
    } catch (error) {
      // What is on show stays through an outage, unless it was for other settings.
      if (length === 1) this.show([]);
      fill(
        this.notices,
        failed(error, () => this.load(length)),
      );
    }
  }

  /** @param {number} count */
  async extend(count) {
    if (this.element.ariaBusy) return;
    const before = this.rows.map(({ item }) => item);
    await this.fetch(before, this.cursor, before.length + count);
    if (count === 1) this.rows[before.length]?.element.focus();
  }

  /**
   * Adds pages to `items` until there are so many.
   * @param {Item[]} known
   * @param {string | undefined} from
   * @param {number} length
   */
  async fetch(known, from, length) {
    const [turn, items] = [++this.turn, new Map(known.map((item) => [this.plan.key(item), item]))];
    this.element.ariaBusy = "true";
    try {
      let page = await this.plan.fetch(from, length - items.size);
      const warnings = page.warnings ?? [];
      for (;;) {
        if (turn !== this.turn) return;
        for (const item of page.results) if (!items.has(this.plan.key(item))) items.set(this.plan.key(item), item);
        if (!page.next_cursor || items.size >= length) break;
        page = await this.plan.fetch(page.next_cursor, length - items.size);
      }
      this.cursor = page.next_cursor;
      const hints = warnings.map(({ message, more }) => h("p", { class: "hint" }, sentence(message), more));
      fill(this.notices, hints, items.size === 0 && this.plan.ifEmpty());
      this.show([...items.values()]);
    } catch (error) {
      if (turn === this.turn) throw error;
    } finally {
      if (turn === this.turn) this.element.ariaBusy = null;
    }
  }

  /** A card whose item has changed is made anew, without its tick. @param {Item[]} items */
  show(items) {
    const place = this.place();
    const focused = this.rows[place];
    const old = new Map(this.rows.map((row) => [row.signature, row]));
    this.rows = items.map((item) => old.get(signatureOf(item)) ?? this.row(item));
    const kept = new Set(this.rows.map(({ element }) => element));
    for (const { element } of old.values()) if (!kept.has(element)) element.remove();
    let next = this.cards.firstElementChild;
    for (const { element } of this.rows) {
      if (element === next) next = element.nextElementSibling;
      else this.cards.insertBefore(element, next);
    }
    this.more.hidden = !this.cursor || items.length === 0;
    this.showSelection();
    if (focused && !this.cards.contains(document.activeElement)) {
      const same = this.rows.find(({ item }) => this.plan.key(item) === this.plan.key(focused.item));
      const heir = same ?? this.rows[Math.min(place, this.rows.length - 1)];
      (heir?.element ?? part("view")).focus({ preventScroll: true });
    }
  }

  /**
   * @param {Item} item
   * @returns {Row<Item>}
   */
  row(item) {
    const element = this.plan.card(item);
    element.tabIndex = -1;
    if (!this.plan.actions) return { item, signature: signatureOf(item), element };
    const label = `Select: ${element.querySelector(".excerpt")?.textContent?.slice(0, 60)}`;
    const tick = h("input", {
      type: "checkbox",
      class: "tick",
      "aria-label": label,
      change: () => this.showSelection(),
    });
    element.prepend(tick);
    return { item, signature: signatureOf(item), element, tick };
  }

  place() {
    return this.rows.findIndex(({ element }) => element.contains(document.activeElement));
  }

  chosen() {
    return this.rows.filter(({ tick }) => tick?.checked).map(({ item }) => item);
  }

  /** @param {boolean} isTicked */
  tickAll(isTicked) {
    for (const { tick } of this.rows) if (tick) tick.checked = isTicked;
    this.showSelection();
  }

  async tickEveryPage() {
    await this.extend(MAX_ROWS - this.rows.length);
    this.tickAll(true);
    this.all.focus();
    if (this.cursor) this.count.append(", the newest. More match: do these first");
  }

  showSelection() {
    const [chosen, hadTheFocus] = [this.chosen(), this.bulk.contains(document.activeElement)];
    this.bulk.hidden = this.rows.length === 0;
    this.all.checked = chosen.length > 0 && chosen.length === this.rows.length;
    this.count.textContent = chosen.length > 0 ? `${number(chosen.length)} selected` : "Select all that are shown";
    this.rest.hidden = !(this.cursor && this.rows.length < MAX_ROWS && this.plan.canTickAll?.());
    fill(this.actions, chosen.length > 0 && this.plan.actions?.(chosen));
    if (hadTheFocus && !this.bulk.contains(document.activeElement))
      (this.bulk.hidden ? part("view") : this.all).focus();
  }

  /** @param {KeyboardEvent} event */
  press({ key, repeat }) {
    const place = this.place();
    const [row, chosen] = [this.rows[place], this.chosen()];
    if (key === "j") this.rows[place + 1]?.element.focus();
    else if (key === "k") this.rows[place - 1]?.element.focus();
    else if (key === "x") row?.tick?.click();
    else if (key === "e") /** @type {HTMLElement} */ (row?.element.querySelector("a.excerpt"))?.click();
    // A key that is held down must not run through the list, nor act on a card that is about to go.
    else if (repeat || this.element.ariaBusy) return false;
    else return this.plan.press?.(key, chosen.length > 0 ? chosen : row ? [row.item] : []) ?? false;
    return true;
  }
}

/** A score moves a little with every write to the store, which changes nothing that a member acts on. @param {unknown} item */
const signatureOf = (item) =>
  JSON.stringify(item, (name, value) => (["score", "parts"].includes(name) ? undefined : value));
