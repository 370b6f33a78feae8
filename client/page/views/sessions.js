// The summaries of past sessions, one of them with its notes, and the handoffs.

import { call } from "../api.js";
import { h } from "../dom.js";
import { badge, facts as factsOf, noteCard } from "../parts/cards.js";
import { filters, heading, projectFilter, searchField, tabs } from "../parts/fields.js";
import { List } from "../parts/list.js";
import { empty, loading } from "../parts/states.js";
import { verbatim, withCode } from "../parts/text.js";
import { counted, day, opening, spelt } from "../parts/words.js";
import { address, noteAddress } from "../routes.js";

const PARTS = { sessions: "Summaries", handoffs: "Handoffs", told: "Told to mine" };

/** @param {keyof typeof PARTS} current */
export function sessionsHeading(current) {
  const links = Object.entries(PARTS).map(([view, label]) => ({
    href: address(view),
    label,
    isCurrent: view === current,
  }));
  return [
    heading("Sessions", "Who worked on what, what is unfinished, and what your own agents were told."),
    tabs(links),
  ];
}

/** @param {import("../routes.js").Settings} settings */
export function sessions(settings) {
  const list = new List({
    fetch: (cursor) => call("query_summaries", { query: settings.q, project: settings.project, cursor, limit: 20 }),
    key: (summary) => summary.id,
    card,
    ifEmpty: () => empty("No session found", "A session of two or more notes gets a summary when it ends."),
  });
  const form = filters(
    settings,
    list.restart,
    searchField("Search the summaries", settings.q),
    projectFilter(settings.project),
  );
  form.classList.add("one-line");
  return [sessionsHeading("sessions"), form, list.element];
}

/** @param {import("../routes.js").Settings} settings */
export function handoffs(settings) {
  const list = new List({
    fetch: (cursor) => call("query_memories", { handoff: true, project: settings.project, cursor, limit: 20 }),
    key: (note) => note.id,
    card: (note) =>
      h(
        "article",
        { class: "card" },
        h("a", { class: "title", href: noteAddress(note.id) }, `${note.branch} in ${note.project}`),
        verbatim(note.content + (note.truncated ? "…" : "")),
        factsOf(note),
      ),
    ifEmpty: () =>
      empty("No work is handed off", "An agent leaves a handoff on its branch, for whoever goes on with it."),
  });
  const [title, links] = sessionsHeading("handoffs");
  return [
    title,
    h("div", { class: "toolbar" }, links, filters(settings, list.restart, projectFilter(settings.project))),
    list.element,
  ];
}

/** @param {import("../routes.js").Settings} settings */
export function session({ id }) {
  const page = loading(async () => {
    const { summary } = await call("get_memory", { id });
    if (!summary) return empty("This is no session", "The address has the id of a note.");
    // A session's team notes and its private ones each have a summary of their own.
    const given = { session_id: summary.session_id, author: summary.authors[0], visibility: summary.visibility };
    const notes = new List({
      fetch: (cursor) => call("query_memories", { ...given, cursor, limit: 50 }),
      key: (note) => note.id,
      card: noteCard,
      ifEmpty: () => "None of them is active now.",
    });
    return [
      h("section", { class: "card note" }, h("h2", {}, summary.title), facts(summary), verbatim(summary.text)),
      h("h2", { class: "part" }, "Its notes"),
      notes.element,
    ];
  }, false);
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
