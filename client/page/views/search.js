// Search: results while you type, with filters and the reasons for each rank.

import { call, member } from "../api.js";
import { h } from "../dom.js";
import { noteCard } from "../parts/cards.js";
import { field, filters, heading, projectFilter, searchField, select, suggesting } from "../parts/fields.js";
import { List } from "../parts/list.js";
import { shares } from "../parts/plots.js";
import { empty } from "../parts/states.js";
import { address } from "../routes.js";
import { tidyButtons } from "./tidy.js";

/** Each state's label, and the arguments that it stands for. @type {Record<string, [string, object]>} */
const STATES = {
  "": ["Active", {}],
  notes: ["Without the archive", { archived: false }],
  archive: ["The archive", { archived: true }],
  pinned: ["Pinned", { pinned: true }],
  untriggered: ["Without triggers", { has_triggers: false, archived: false }],
  private: ["Private", { visibility: "private" }],
  handoff: ["Handoffs", { handoff: true }],
  stale: ["Stale", { stale: true }],
  drift: ["With drift", { drift: true }],
  review: ["Needs review", { needs_review: true }],
  superseded: ["Superseded", { status: "superseded" }],
  forgotten: ["Forgotten", { status: "forgotten" }],
  all: ["Any state", { status: "all" }],
};
const FILTERS = ["project", "state", "tag", "author", "file", "until", "session"];
const PAGE_LENGTH = 20;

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
  const isFiltered = () => FILTERS.some((name) => settings[name]);
  const importing = h("code", {}, "agent-memory import --git");
  const list = new List({
    fetch: (cursor, wanted) => find(settings, cursor, Math.min(100, Math.max(PAGE_LENGTH, wanted))),
    key: (hit) => hit.id,
    card: (hit) => noteCard(hit, reasons(hit)),
    ifEmpty: () =>
      settings.q || isFiltered()
        ? empty("No note matches", "Try other words, or take a filter off.")
        : empty(
            "There are no notes yet",
            "Agents add them as they work. To start full, run ",
            importing,
            " in a repository.",
          ),
    actions: member.mayWrite ? tidyButtons : undefined,
    // Words match every note a little, so only filters can choose all.
    canTickAll: () => !settings.q?.trim() && isFiltered(),
  });
  const states = Object.entries(STATES).map(([state, [label]]) => [state, label]);
  const form = filters(
    settings,
    list.restart,
    searchField("Search by meaning, or for an identifier or an id", settings.q),
    projectFilter(settings.project),
    field("State", select("state", settings.state, states)),
    field("Tag", suggesting("tag", settings.tag, "Any")),
    field("Author", suggesting("author", settings.author, "Anyone")),
    field("File or folder", suggesting("file", settings.file, "Any path")),
    field("Not after", h("input", { type: "date", name: "until", value: settings.until })),
  );
  const everyone = h("a", { href: address("search") }, "Show all");
  return h(
    "div",
    { keydown: moveAmongResults },
    heading("Search", "What your team and its agents have learned."),
    form,
    settings.session && h("p", { class: "hint" }, `Only the notes of the session ${settings.session}. `, everyone),
    list.element,
  );
}

/**
 * @param {import("../routes.js").Settings} settings
 * @param {string | undefined} cursor
 * @param {number} limit
 * @returns {Promise<Page<Hit>>}
 */
async function find(settings, cursor, limit) {
  const { q = "", project, state, tag, author, file, until, session } = settings;
  if (/^m[0-9a-z]{10}$/i.test(q.trim())) {
    // A word such as `maintenance` only looks like an id.
    const found = await call("get_memory", { id: q.trim() }).catch(() => undefined);
    if (found) return { results: [found.memory] };
  }
  const given = {
    query: q,
    project,
    tags: tag?.trim().replace(/^#/, "") ? [tag.trim().replace(/^#/, "")] : undefined,
    author: author && (await authorNamed(author.trim())),
    until: until && new Date(`${until}T23:59:59.999`).toISOString(),
    session_id: session,
    ...STATES[state]?.[1],
  };
  const within = (/** @type {string} */ path) =>
    call("query_memories", { ...given, file: path, explain: true, limit, cursor });
  const page = await within(file);
  if (!file?.trim() || (cursor && page.results.length > 0)) return page;
  // A file's name alone stands for its path.
  const known = (await call("suggest", { kind: "file", text: `/${file.trim()}` })).results.map(({ value }) => value);
  const paths = known.filter((path) => path.toLowerCase().endsWith(`/${file.trim().toLowerCase()}`));
  if (paths.length === 1 && page.results.length === 0) {
    return { ...(await within(paths[0])), warnings: [{ message: `These are the notes on ${paths[0]}` }] };
  }
  const links = paths.map((path) => [" ", h("a", { href: address("search", { ...settings, file: path }) }, path)]);
  return paths.length > 0
    ? { ...page, warnings: [{ message: "Other notes are on files of that name", more: links }] }
    : page;
}

/** The server knows a member of an OIDC issuer, or an imported author, by another name than the card has. @param {string} name */
async function authorNamed(name) {
  const { results } = await call("suggest", { kind: "author", text: name });
  return results.find(({ label }) => label.toLowerCase() === name.toLowerCase())?.value ?? name;
}

/** @param {Hit} hit */
function reasons({ explanation, score }) {
  if (!explanation) return null;
  const parts = Object.entries(explanation.parts).filter(([, amount]) => Math.abs(amount) >= 0.005);
  // One scale for all hits, on which a poor one has short bars.
  const largest = Math.max(1, ...parts.map(([, amount]) => Math.abs(amount)));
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
