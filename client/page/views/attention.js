// Needs attention: a queue to work through by keyboard or mouse, singly or in bulk, with undo.

import { call, messageOf } from "../api.js";
import { button, fill, h, isTyping } from "../dom.js";
import { badge } from "../parts/cards.js";
import { ask, filters, heading, projectFilter } from "../parts/fields.js";
import { attempt, empty, loading, toast } from "../parts/states.js";
import { CONCERNS, counted, number } from "../parts/words.js";
import { address, noteAddress } from "../routes.js";
import { body, remedies } from "./concerns.js";

/**
 * @typedef {object} Row
 * @property {Concern} item
 * @property {HTMLElement} element
 * @property {HTMLInputElement} tick
 * @property {import("./concerns.js").Remedy[]} remedies
 */

const KEYS = [
  ["j", "next"],
  ["k", "previous"],
  ["x", "select"],
  ["a", "accept or keep"],
  ["r", "reject or forget"],
  ["e", "open"],
  ["u", "undo"],
];
const BULK = [
  ["a", "Accept or keep"],
  ["r", "Reject or forget"],
  ["m", "Move"],
];

/**
 * @param {import("../routes.js").Settings} settings
 * @param {AbortSignal} left
 */
export function attention(settings, left) {
  const queue = new Queue(settings);
  addEventListener("keydown", (event) => queue.press(event), { signal: left });
  return [
    heading("Needs attention", "Notes that may mislead an agent, and proposals for the documentation."),
    h("div", { class: "toolbar" }, queue.tabs, filters(settings, queue.page.reload, projectFilter(settings.project))),
    queue.page.element,
    h(
      "p",
      { class: "keys" },
      KEYS.map(([key, meaning]) => h("span", {}, h("kbd", {}, key), ` ${meaning}`)),
    ),
  ];
}

class Queue {
  /** @type {Row[]} */
  rows = [];
  /** For each step so far, what undoes it. @type {import("../parts/changes.js").Undo[][]} */
  steps = [];
  /** @type {string | undefined} */
  cursor;
  isBusy = false;
  tabs = h("nav", { class: "tabs", "aria-label": "Kinds" });
  bulk = h("div", { class: "bulk" });
  list = h("div", { class: "cards" });
  more = button("Show more", () => attempt(() => this.fetch(this.cursor)), { class: "more" });

  /** @param {import("../routes.js").Settings} settings */
  constructor(settings) {
    this.settings = settings;
    this.page = loading(async () => {
      await this.fetch();
      const nothing = empty(
        "Nothing needs attention",
        "Notes come here when their code changes, when they disagree, or when someone rates them wrong.",
      );
      return this.rows.length > 0 ? [this.bulk, this.list, this.more] : nothing;
    });
  }

  /** Without a cursor, it starts over. @param {string} [cursor] */
  async fetch(cursor) {
    const { kind, project } = this.settings;
    const page = await call("list_concerns", { concern: kind, project, cursor });
    const rows = page.items.map((item) => this.row(item, page.may_change_documentation));
    [this.rows, this.cursor] = [[...(cursor ? this.rows : []), ...rows], page.next_cursor];
    fill(
      this.list,
      this.rows.map((row) => row.element),
    );
    this.more.hidden = !this.cursor;
    const total = Object.values(page.counts).reduce((sum, count) => sum + count, 0);
    const tab = (/** @type {string} */ name, /** @type {string} */ label, count = 0) =>
      h(
        "a",
        { href: address("attention", { kind: name, project }), "aria-current": (kind ?? "") === name && "true" },
        label,
        h("span", {}, number(count)),
      );
    const kinds = Object.entries(CONCERNS).filter(([name]) => page.counts[name] || name === kind);
    fill(
      this.tabs,
      tab("", "All", total),
      kinds.map(([name, label]) => tab(name, label, page.counts[name])),
    );
    this.showSelection();
  }

  /**
   * @param {Concern} item
   * @param {boolean} mayChangeDocumentation
   * @returns {Row}
   */
  row(item, mayChangeDocumentation) {
    const own = remedies(item, mayChangeDocumentation);
    const tick = h("input", {
      type: "checkbox",
      "aria-label": `Select ${item.id}`,
      change: () => this.showSelection(),
    });
    const buttons = own.map(({ key, label }) =>
      h(
        "button",
        { type: "button", click: () => this.settle([row], key) },
        label,
        h("kbd", { "aria-hidden": "true" }, key),
      ),
    );
    const isQueued = item.proposal?.review?.state === "queued";
    const takeBack = () => this.work([() => call("review_proposal", { id: item.id, action: "undo" })], "Taken back", 0);
    const element = h(
      "article",
      { class: "card concern", tabindex: -1 },
      h("label", {}, tick, badge(CONCERNS[item.concern] ?? item.concern, item.concern)),
      body(item, mayChangeDocumentation),
      h("div", { class: "actions" }, buttons, isQueued && button("Take it back", takeBack)),
    );
    /** @type {Row} */
    const row = { item, element, tick, remedies: own };
    return row;
  }

  selected() {
    return this.rows.filter((row) => row.tick.checked);
  }

  showSelection() {
    const chosen = this.selected();
    const toggle = () => {
      for (const row of this.rows) row.tick.checked = chosen.length < this.rows.length;
      this.showSelection();
      this.bulk.querySelector("input")?.focus();
    };
    const all = h("input", { type: "checkbox", checked: chosen.length === this.rows.length, change: toggle });
    const offered = BULK.filter(([key]) => chosen.some((row) => row.remedies.some((remedy) => remedy.key === key)));
    const label = h("label", {}, all, chosen.length > 0 ? `${chosen.length} selected` : "Select all that are shown");
    fill(
      this.bulk,
      label,
      offered.map(([key, verb]) => button(verb, () => this.settle(chosen, key))),
    );
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (isTyping(event)) return;
    const place = this.rows.findIndex((row) => row.element.contains(document.activeElement));
    const [row, chosen] = [this.rows[place], this.selected()];
    if (event.key === "j") this.rows[place + 1]?.element.focus();
    else if (event.key === "k") this.rows[place - 1]?.element.focus();
    else if (event.key === "x") row?.tick.click();
    else if (event.key === "e" && row) location.hash = noteAddress(row.item.memory.id);
    else if (event.key === "u") this.undo();
    // A key that is held down must not run through the queue.
    else if (/^[armc12]$/.test(event.key) && !event.repeat)
      this.settle(chosen.length > 0 ? chosen : row ? [row] : [], event.key);
    else return;
    event.preventDefault();
  }

  /**
   * Applies the remedy of this key to each of the rows that has one.
   * @param {Row[]} rows
   * @param {string} key
   */
  async settle(rows, key) {
    const chosen = rows.flatMap((row) => row.remedies.filter((remedy) => remedy.key === key));
    if (chosen.length === 0 || this.isBusy || (key === "c" && chosen.length > 1)) return;
    const [{ controls, label, done }, place] = [chosen[0], this.rows.indexOf(rows[0])];
    const said = chosen.length === 1 ? done : `Settled ${counted(chosen.length, "item")}`;
    const changes = (/** @type {Record<string, string>} */ values) =>
      chosen.map((remedy) => () => remedy.apply(values));
    if (!controls) return attempt(() => this.work(changes({}), said, place));
    await attempt(async () => ask(label, label, await controls(), (values) => this.work(changes(values), said, place)));
  }

  undo() {
    const step = this.isBusy ? undefined : this.steps.pop();
    if (step) attempt(() => this.work(step.map((undo) => async () => void (await undo())).reverse(), "Undone", 0));
  }

  /**
   * Makes the changes in turn, and goes on after one that fails. It then throws that failure.
   * @param {(() => Promise<unknown>)[]} changes Each may give what undoes it.
   * @param {string} done
   * @param {number} place The row to go on from.
   */
  async work(changes, done, place) {
    const [undos, failures] = [/** @type {import("../parts/changes.js").Undo[]} */ ([]), /** @type {unknown[]} */ ([])];
    this.isBusy = true;
    for (const [count, change] of changes.entries()) {
      if (changes.length > 1) toast(`Working: ${count} of ${changes.length}`);
      const undo = await change().catch((error) => void failures.push(error));
      if (undo instanceof Function) undos.push(() => undo());
    }
    if (undos.length > 0) this.steps.push(undos);
    await this.page.reload();
    this.isBusy = false;
    // A dialog that closes now would take the focus back.
    setTimeout(() => this.rows[Math.min(place, this.rows.length - 1)]?.element.focus());
    const share = changes.length > 1 ? `${failures.length} of ${changes.length} failed. ` : "";
    if (failures.length > 0) throw new Error(share + messageOf(failures[0]));
    toast(`${done}.`, { undo: undos.length > 0 ? () => this.undo() : undefined });
  }
}
