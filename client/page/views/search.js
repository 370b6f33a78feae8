// Search: results while you type, with filters and the reasons for each rank.

import { call } from "../api.js";
import { h } from "../dom.js";
import { noteCard } from "../parts/cards.js";
import { field, filters, heading, projectFilter, searchField, select } from "../parts/fields.js";
import { shares } from "../parts/plots.js";
import { empty, loading, paged } from "../parts/states.js";

/** Each state's label, and the arguments that it stands for. @type {Record<string, [string, object]>} */
const STATES = {
  "": ["Active", {}],
  pinned: ["Pinned", { pinned: true }],
  stale: ["Stale", { stale: true }],
  review: ["Needs review", { needs_review: true }],
  superseded: ["Superseded", { status: "superseded" }],
  forgotten: ["Forgotten", { status: "forgotten" }],
  all: ["Any state", { status: "all" }],
};

/** What each part of a score is for. @type {Record<string, string>} */
const PARTS = {
  meaning: "Close in meaning",
  keywords: "Words in common",
  exact: "Exact identifier",
  brevity: "Very short",
  date: "Near the date",
  project: "In the project",
  session: "Beside a good hit",
  trust: "Marks and ratings",
};

/** @param {import("../routes.js").Settings} settings */
export function search(settings) {
  const results = loading(() => find(settings));
  const input = (/** @type {string} */ name, /** @type {string} */ placeholder) =>
    h("input", { name, value: settings[name], placeholder, autocomplete: "off", autocapitalize: "off" });
  const form = filters(
    settings,
    results.reload,
    searchField("Search by meaning, or for an identifier", settings.q),
    projectFilter(settings.project),
    field(
      "State",
      select(
        "state",
        settings.state,
        Object.entries(STATES).map(([state, [label]]) => [state, label]),
      ),
    ),
    field("Tag", input("tag", "Any")),
    field("Author", input("author", "Anyone")),
    field("File or folder", input("file", "Any path")),
  );
  return h(
    "div",
    { keydown: moveAmongResults },
    heading("Search", "What your team and its agents have learned."),
    form,
    results.element,
  );
}

/** @param {import("../routes.js").Settings} settings */
function find({ q, project, state, tag, author, file }) {
  const given = { query: q, project, tags: tag, author, file, explain: true, limit: 20, ...STATES[state]?.[1] };
  const nothing = [q, project, state, tag, author, file].some(Boolean)
    ? empty("No note matches", "Try other words, or take a filter off.")
    : empty(
        "There are no notes yet",
        "Agents add them as they work. To start full, run ",
        h("code", {}, "agent-memory import --git"),
        " in a repository.",
      );
  return paged(
    (cursor) => call("query_memories", { ...given, cursor }),
    (hit) => noteCard(hit, reasons(hit)),
    nothing,
  );
}

/** @param {Hit} hit */
function reasons({ explanation, score }) {
  if (!explanation) return null;
  const parts = Object.entries(explanation.parts).filter(([, amount]) => Math.abs(amount) >= 0.005);
  const largest = Math.max(...parts.map(([, amount]) => Math.abs(amount)));
  const rows = parts.map(([name, amount]) => [
    h("span", {}, PARTS[name] ?? name),
    shares([[amount > 0 ? "good" : "stale", Math.abs(amount)]], largest),
    h("span", {}, `${amount > 0 ? "+" : "−"}${Math.abs(amount).toFixed(2)}`),
  ]);
  const terms = explanation.terms.map((term) => term.replace(/^=/, "")).join(", ") || "none";
  return h(
    "details",
    { class: "reasons" },
    h("summary", {}, "Why this rank"),
    h("div", {}, rows),
    h("p", { class: "hint" }, `Its score is ${score?.toFixed(2)}. Matching terms: ${terms}.`),
  );
}

/** @param {KeyboardEvent} event */
function moveAmongResults(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...document.querySelectorAll("input[type=search], a.excerpt")];
  const place = stops.indexOf(/** @type {Element} */ (event.target));
  const next = step && place >= 0 && stops[place + step];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}
