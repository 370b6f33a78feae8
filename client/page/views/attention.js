// Needs attention: a queue to work through by keyboard or mouse, singly or in bulk.

import { call, member } from "../api.js";
import { button, fill, h } from "../dom.js";
import { badge } from "../parts/cards.js";
import { ask, filters, heading, projectFilter, tabs } from "../parts/fields.js";
import { List } from "../parts/list.js";
import { attempt, empty } from "../parts/states.js";
import { CONCERNS, number } from "../parts/words.js";
import { address } from "../routes.js";
import { takeStepOrThrow } from "../steps/take.js";
import { body, remedies } from "./concerns.js";

const KEYS = [
  ["j", "next"],
  ["k", "previous"],
  ["x", "select"],
  ["a", "accept or keep"],
  ["r", "reject or forget"],
  ["e", "open"],
  ["u", "undo"],
];
/** @type {Record<string, string>} */
const BULK = { a: "Accept or keep", r: "Reject or forget", m: "Move" };

/** @param {import("../routes.js").Settings} settings */
export function attention(settings) {
  const kinds = h("div", { class: "kinds" });
  const list = new List({
    async fetch(cursor) {
      const page = await call("list_concerns", { concern: settings.kind, project: settings.project, cursor });
      const tabsNow = tabsOf(page.counts, settings);
      if (!tabsNow.isEqualNode(kinds.firstChild)) fill(kinds, tabsNow);
      const results = page.items.map((item) => ({ ...item, mayChangeDocumentation: page.may_change_documentation }));
      return { ...page, results };
    },
    key: (item) => item.id,
    card,
    ifEmpty: () =>
      empty(
        "Nothing needs attention",
        "Notes come here when their code changes, when they disagree, or when someone rates them wrong.",
      ),
    actions: member.mayWrite ? bulkButtons : undefined,
    press(key, chosen) {
      settle(chosen, key);
      return /^[armc12]$/.test(key);
    },
  });
  const keys = KEYS.map(([key, meaning]) => h("span", {}, h("kbd", {}, key), ` ${meaning}`));
  return [
    heading("Needs attention", "Notes that may mislead an agent, and proposals for the documentation."),
    h("div", { class: "toolbar" }, kinds, filters(settings, list.restart, projectFilter(settings.project))),
    list.element,
    member.mayWrite && h("p", { class: "keys" }, keys),
  ];
}

/**
 * @param {Record<string, number>} counts
 * @param {import("../routes.js").Settings} settings
 */
function tabsOf(counts, { kind = "", project }) {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const shown = [["", "All"], ...Object.entries(CONCERNS).filter(([name]) => counts[name] || name === kind)];
  return tabs([
    ...shown.map(([name, label]) => ({
      href: address("attention", { kind: name, project }),
      label,
      isCurrent: name === kind,
      count: name ? (counts[name] ?? 0) : total,
    })),
    // Drift is common and seldom matters, so it is not in the queue.
    { href: address("search", { state: "drift", project }), label: "Drift ›" },
  ]);
}

/** @param {Concern} item */
function card(item) {
  const own = member.mayWrite ? remedies(item) : [];
  const buttons = own.map(({ key, label }) =>
    h("button", { type: "button", click: () => settle([item], key) }, label, h("kbd", { "aria-hidden": "true" }, key)),
  );
  return h(
    "article",
    { class: "card concern" },
    h("div", { class: "facts" }, badge(CONCERNS[item.concern] ?? item.concern, item.concern)),
    body(item),
    buttons.length > 0 && h("div", { class: "actions" }, buttons),
  );
}

/** @param {Concern[]} chosen */
function bulkButtons(chosen) {
  const offered = new Set(chosen.flatMap(remedies).map(({ key }) => key));
  return Object.entries(BULK).map(([key, verb]) => offered.has(key) && button(verb, () => settle(chosen, key)));
}

/**
 * Applies the remedy of this key to each of the items that has one. For several it asks first.
 * @param {Concern[]} items
 * @param {string} key
 */
function settle(items, key) {
  const chosen = items.flatMap(remedies).filter((remedy) => remedy.key === key);
  if (chosen.length === 0 || (chosen.length > 1 && !BULK[key])) return;
  const [first] = chosen;
  const labels = new Set(chosen.map((remedy) => remedy.label));
  const label = labels.size === 1 ? first.label : BULK[key];
  const apply = (/** @type {Record<string, string>} */ values) =>
    takeStepOrThrow(
      label,
      chosen.map((remedy) => remedy.change(values)),
      first.done,
    );
  attempt(async () => {
    if (chosen.length === 1 && !first.controls) return apply({});
    const groups = [...Map.groupBy(chosen, (remedy) => remedy.effect)];
    const effects = groups.map(([effect, group]) => h("li", {}, `${effect}: ${number(group.length)}`));
    ask(label, label, [chosen.length > 1 && h("ul", { class: "effects" }, effects), await first.controls?.()], apply);
  });
}
