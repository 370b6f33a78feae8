// One note: its text, what is known of it, and all that a member can do to it.

import { call } from "../api.js";
import { button, fill, h } from "../dom.js";
import { badges, byline } from "../parts/cards.js";
import { forget, rate as saveRating, update } from "../parts/changes.js";
import { ask, field, projectField } from "../parts/fields.js";
import { markdown } from "../parts/markdown.js";
import { attempt, loading, toast } from "../parts/states.js";
import { moment, opening, spelt } from "../parts/words.js";
import { address, noteAddress, sectionAddress } from "../routes.js";
import { editor, hasDraft } from "./editor.js";
import { versions } from "./history.js";

/** Makes a change, says so with a way to undo it, and shows the note anew.
 * @typedef {(done: string, change: () => Promise<import("../parts/changes.js").Undo | void>) => Promise<void>} Perform
 */

/** @param {import("../routes.js").Settings} settings */
export function note({ id }) {
  /** @type {Perform} */
  const perform = async (done, change) => {
    const undo = await change().finally(page.reload);
    toast(done, { undo: undo ? () => attempt(() => perform("Undone.", async () => void (await undo()))) : undefined });
  };
  const page = loading(async () => layout(await call("get_memory", { id }), perform));
  return [h("div", { class: "heading" }, h("h1", {}, "Note ", h("code", {}, id))), page.element];
}

/**
 * @param {ShownNote} shown
 * @param {Perform} perform
 */
async function layout({ memory, history, related }, perform) {
  const text = await markdown(memory.content);
  const body = h("section", { class: "card note" }, h("h2", { class: "unseen" }, "Text"));
  const read = () => {
    const actions = h("div", { class: "actions" }, buttons(memory, perform, write));
    fill(
      body,
      h("h2", { class: "unseen" }, "Text"),
      h("div", { class: "facts" }, badges(memory), byline(memory)),
      text,
      actions,
    );
  };
  const write = () => {
    const cancel = () => {
      read();
      body.querySelector("button")?.focus();
    };
    fill(body, editor(memory, perform, cancel))
      .querySelector("textarea")
      ?.focus();
  };
  if (hasDraft(memory)) write();
  else read();
  const aside = h(
    "div",
    { class: "aside" },
    ratings(memory, perform),
    triggers(memory),
    code(memory),
    relatives(related),
    particulars(memory),
  );
  return h(
    "div",
    { class: "columns" },
    h("div", {}, warnings(memory), body, versions(memory, history, perform)),
    aside,
  );
}

/**
 * @param {Memory} memory
 * @param {Perform} perform
 * @param {() => void} write
 */
function buttons(memory, perform, write) {
  /** @type {(name: string, label: string, ...change: Parameters<Perform>) => HTMLButtonElement} */
  const action = (name, label, done, change) =>
    button(label, () => attempt(() => perform(done, change)), { name, class: name });
  if (memory.status !== "active") {
    return action(
      "removal",
      "Restore",
      "Restored.",
      async () => void (await update(memory, { restore_version: memory.version })),
    );
  }
  const move = () =>
    ask("Move the note", "Move", projectField(memory.project), ({ project }) =>
      perform(`Moved to ${project}.`, () => update(memory, { project })),
    );
  return [
    button("Edit", write, { class: "primary", name: "edit" }),
    action("confirm", "Confirm", "Confirmed that it still holds.", () => update(memory, { confirm: true })),
    action(
      "pin",
      memory.pinned ? "Unpin" : "Pin",
      memory.pinned ? "Unpinned." : "Pinned. It opens every brief of its project.",
      () => update(memory, { pinned: !memory.pinned }),
    ),
    button("Move", move, { name: "move" }),
    action("removal", "Forget", "Forgotten.", () => forget(memory)),
  ];
}

/** @param {Memory} memory */
function warnings({ stale = [], drift = [], review_reason: reason, status }) {
  const marks = [...stale, ...drift].map(({ detail, commit }, place) =>
    h(
      "p",
      { class: place < stale.length ? "notice stale" : "notice" },
      h("strong", {}, place < stale.length ? "Stale" : "Drift"),
      commit && [" since ", h("code", {}, commit.slice(0, 10))],
      `: ${detail}`,
    ),
  );
  const isNews = reason && !reason.startsWith("it is stale");
  return [
    status === "forgotten" && h("p", { class: "notice" }, "This note is forgotten, so no agent is told of it."),
    marks,
    isNews && h("p", { class: "notice" }, h("strong", {}, "To review"), `: ${reason}`),
  ];
}

/**
 * @param {Memory} memory
 * @param {Perform} perform
 */
function ratings(memory, perform) {
  const { ratings: counts = {} } = memory;
  const rate = (/** @type {string} */ rating, reason = "") =>
    perform(`You rated it ${rating}.`, () => saveRating(memory, rating, reason));
  const object = () =>
    ask(
      "Rate the note wrong",
      "Rate it wrong",
      field("What is wrong with it?", h("input", { name: "reason" })),
      ({ reason }) => rate("wrong", reason),
    );
  const choices = ["helpful", "irrelevant", "wrong"].map((rating) => {
    const click = rating === "wrong" ? object : () => attempt(() => rate(rating));
    return button(`${spelt(rating)} ${counts[rating] ?? ""}`.trim(), click, { name: rating });
  });
  return h("section", {}, h("h2", {}, "Your rating"), h("div", { class: "actions" }, choices));
}

/** @param {Memory} memory */
function code({ anchors = [] }) {
  const items = anchors.map(({ kind, name, path }) =>
    h(
      "li",
      {},
      kind === "symbol" && [h("code", {}, name), " in "],
      h("a", { href: address("search", { file: path }) }, path),
    ),
  );
  return h(
    "section",
    {},
    h("h2", {}, "Code"),
    items.length > 0 ? h("ul", {}, items) : h("p", { class: "hint" }, "It is anchored to no file."),
  );
}

/** @param {Memory} memory */
function triggers({ when = [], globs = [], commands = [], errors = [] }) {
  const lists = { "For tasks": when, "For files": globs, "Before commands": commands, "After errors": errors };
  const rows = Object.entries(lists)
    .filter(([, entries]) => entries.length > 0)
    .map(([name, entries]) => [h("dt", {}, name), h("dd", {}, entries.join(" · "))]);
  return rows.length > 0 && h("section", {}, h("h2", {}, "Triggers"), h("dl", {}, rows));
}

/** @param {Related[]} related */
function relatives(related) {
  const link = (/** @type {Related} */ item) => {
    if ("content" in item) return h("a", { href: noteAddress(item.id) }, opening(item.content, 90));
    if ("title" in item) return h("a", { href: address("session", { id: item.id }) }, item.title);
    return h("a", { href: sectionAddress(item) }, `${item.path} › ${item.heading}`);
  };
  const items = related.map((item) => h("li", {}, h("span", { class: "hint" }, spelt(item.relation)), link(item)));
  return items.length > 0 && h("section", {}, h("h2", {}, "Related"), h("ul", { class: "relatives" }, items));
}

/**
 * What a note's file said of its readers elsewhere, which counts for nothing here.
 * @param {Memory["provenance"]} provenance
 */
function claims({ confirmed_by: confirmer, ratings: counts = {}, rating_reasons: reasons = [] } = {}) {
  return [
    ...(confirmer ? [`a confirmation by ${confirmer}`] : []),
    ...Object.entries(counts).map(([rating, count]) => `${count} ${rating}`),
    ...reasons.map(({ rating, reason }) => `${rating}: ${reason}`),
  ].join("; ");
}

/** @param {Memory} memory */
function particulars(memory) {
  const facts = {
    "Saved by": memory.author_name ?? memory.author,
    "Imported from": memory.provenance?.source,
    "Its import claims": claims(memory.provenance),
    Confirmed: memory.confirmed_at && `${memory.confirmed_by}, ${moment(memory.confirmed_at)}`,
    Branch: memory.branch,
    Commit: memory.commit?.slice(0, 10),
  };
  const rows = Object.entries(facts).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]);
  const graph = h("a", { href: address("graph", { start: memory.id }) }, "Open in the graph");
  return h("section", {}, h("h2", {}, "Details"), h("dl", {}, rows), graph);
}
