// What the member's own sessions were told, and what followed. No colleague can see this.

import { call } from "../api.js";
import { h } from "../dom.js";
import { badge, excerpt } from "../parts/cards.js";
import { List } from "../parts/list.js";
import { ratingButtons } from "../parts/ratings.js";
import { empty } from "../parts/states.js";
import { counted, moment, spelt } from "../parts/words.js";
import { address } from "../routes.js";
import { sessionsHeading } from "./sessions.js";

/** @type {Record<string, string>} */
const REASONS = {
  pinned: "As a pinned rule",
  handoff: "As the branch's handoff",
  brief: "In the brief",
  prompt: "For a prompt",
  file: "For a file",
  command: "Before a command",
  guard: "To stop a command or an edit",
  error: "After an error",
};

/** @param {import("../routes.js").Settings} settings */
export function told({ session }) {
  if (session) {
    const list = new List({
      fetch: (cursor) => call("list_told", { session_id: session, cursor }),
      key: (row) => `${row.id} ${row.reason}`,
      card: telling,
      ifEmpty: () => empty("This session was told nothing", "Or its record has been pruned."),
    });
    return [sessionsHeading("told"), h("p", { class: "links hint" }, `Session ${session}`), list.element];
  }
  const list = new List({
    fetch: (cursor) => call("list_told_sessions", { cursor }),
    key: (row) => row.session_id,
    card: ({ session_id: id, started_at: start, projects, notes }) =>
      h(
        "article",
        { class: "card" },
        h(
          "a",
          { class: "title", href: address("told", { session: id }) },
          `${moment(start)} in ${projects.join(", ")}`,
        ),
        h("div", { class: "facts" }, h("span", {}, `Told ${counted(notes, "note")}`), h("span", {}, id)),
      ),
    ifEmpty: () =>
      empty("None of your sessions was told anything", "The hooks keep this record, and only you can see it."),
  });
  return [sessionsHeading("told"), list.element];
}

/** @param {Telling} row */
function telling(row) {
  const { id, version, reason, outcome, at, visibility, own_rating: own } = row;
  return h(
    "article",
    { class: "card" },
    excerpt(row),
    h(
      "div",
      { class: "facts" },
      outcome && badge(spelt(outcome), outcome === "ignored" ? "stale" : "good"),
      visibility !== "team" && badge("Private", "proposal"),
      h("span", {}, REASONS[reason] ?? reason),
      h("time", { datetime: at }, moment(at)),
    ),
    ratingButtons({ id, version }, own),
  );
}
