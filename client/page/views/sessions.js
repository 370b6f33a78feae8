// The summaries of past sessions, and one of them with its notes.

import { call } from "../api.js";
import { h } from "../dom.js";
import { badge, noteCard, withCode } from "../parts/cards.js";
import { filters, heading, projectFilter, searchField } from "../parts/fields.js";
import { markdown } from "../parts/markdown.js";
import { empty, loading, paged } from "../parts/states.js";
import { counted, day, opening, spelt } from "../parts/words.js";
import { address } from "../routes.js";

/** @param {import("../routes.js").Settings} settings */
export function sessions(settings) {
  const results = loading(() => {
    const { q: query, project } = settings;
    const nothing = empty("No session found", "A session of two or more notes gets a summary when it ends.");
    return paged((cursor) => call("query_summaries", { query, project, cursor, limit: 20 }), card, nothing);
  });
  const form = filters(
    settings,
    results.reload,
    searchField("Search the summaries", settings.q),
    projectFilter(settings.project),
  );
  form.classList.add("one-line");
  return [heading("Sessions", "Who worked on what, with the notes that they left."), form, results.element];
}

/** @param {import("../routes.js").Settings} settings */
export function session({ id }) {
  const page = loading(async () => {
    const { summary } = await call("get_memory", { id });
    if (!summary) return empty("This is no session", "The address has the id of a note.");
    const given = { session_id: summary.session_id, author: summary.authors[0], limit: 50 };
    const notes = paged(
      (cursor) => call("query_memories", { ...given, cursor }),
      (note) => noteCard(note),
      "None of them is active now.",
    );
    const [text, list] = await Promise.all([markdown(summary.text), notes]);
    return [
      h("section", { class: "card note" }, h("h2", {}, summary.title), facts(summary), text),
      h("h2", { class: "part" }, "Its notes"),
      list,
    ];
  });
  return [heading("Session", "A summary, and the notes that it was made from."), page.element];
}

/** @param {Summary} summary */
function card(summary) {
  const title = h("a", { class: "title", href: address("session", { id: summary.id }) }, summary.title);
  const lines = summary.text
    .split("\n")
    .map((line) => line.replace(/^- /, ""))
    .filter((line) => line !== summary.title);
  return h("article", { class: "card" }, title, h("p", {}, withCode(opening(lines.join(" · "), 260))), facts(summary));
}

/** @param {Summary} summary */
function facts(summary) {
  const { category, visibility, projects, ended_at: end, memory_ids: notes, generated } = summary;
  const authors = summary.author_names ?? summary.authors;
  const words = [projects.join(", "), authors.join(", "), day(end), counted(notes.length, "note")];
  const marks = [
    badge(spelt(category)),
    visibility !== "team" && badge("Private"),
    generated && badge("Written by a model"),
  ];
  return h(
    "div",
    { class: "facts" },
    marks,
    words.map((word) => h("span", {}, word)),
  );
}
