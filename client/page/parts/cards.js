// Notes and sections as lists show them.

import { h } from "../dom.js";
import { address, noteAddress, sectionAddress } from "../routes.js";
import { day, opening } from "./words.js";

const TRUNKS = ["main", "master", "trunk"];
const EXCERPT_CHARACTERS = 420;

/**
 * @param {string} label
 * @param {string} [tone] A concern, or `good`.
 */
export function badge(label, tone = "") {
  return h("span", { class: `badge ${tone}` }, label);
}

/** @param {Hit} note */
export function badges(note) {
  const expiry = note.expired ? "Expired" : note.expires_at && `Until ${day(note.expires_at)}`;
  return [
    note.pinned && badge("Pinned", "good"),
    note.guard && badge("Guard"),
    note.archived && badge("Archived"),
    note.stale && badge("Stale", "stale"),
    note.conflicts && badge("In conflict", "conflict"),
    note.ratings?.wrong !== undefined && badge("Rated wrong", "wrong"),
    note.newer && badge("Has a newer note"),
    note.status !== "active" && badge(note.status === "forgotten" ? "Forgotten" : "Superseded"),
    note.visibility !== "team" && badge("Private"),
    note.branch && !TRUNKS.includes(note.branch) && badge(`On ${note.branch}`),
    expiry && badge(expiry),
    note.weak && badge("Weak match"),
  ];
}

/** Who wrote a note, when and where. @param {Memory} note */
export function byline(note) {
  return [
    h("a", { href: address("search", { project: note.project }) }, note.project),
    h("span", {}, note.provenance?.author ?? note.author_name ?? note.author),
    h("time", { datetime: note.occurred_at }, day(note.occurred_at)),
    note.tags.map((tag) => h("a", { href: address("search", { tag }) }, `#${tag}`)),
  ];
}

/** The start of a note, which leads to all of it. @param {Hit} note */
export function excerpt(note) {
  const text = opening(note.content, EXCERPT_CHARACTERS);
  return h("a", { class: "excerpt", href: noteAddress(note.id) }, withCode(text, note.explanation?.terms ?? []));
}

/**
 * @param {Hit} note
 * @param {...Child} more
 */
export function noteCard(note, ...more) {
  return h("article", { class: "card" }, excerpt(note), h("div", { class: "facts" }, badges(note), byline(note)), more);
}

/** @param {Passage} section */
export function sectionCard(section) {
  const title = section.trail.join(" › ") || section.path;
  const text = section.kind === "code" ? section.excerpt : section.excerpt.replace(/^#+ .*\n*/gm, "");
  return h(
    "article",
    { class: "card" },
    h("a", { class: "title", href: sectionAddress(section) }, title),
    section.kind === "code"
      ? h("pre", { class: "lines" }, text)
      : h("p", {}, withCode(opening(text, EXCERPT_CHARACTERS), [])),
    h(
      "div",
      { class: "facts" },
      section.weak && badge("Weak match"),
      `${section.source}/${section.path}:${section.start_line}`,
    ),
  );
}

/**
 * A line with its code spans, and with the words marked that a search has found.
 * @param {string} text
 * @param {string[]} [terms] They are stems, or whole identifiers after `=`.
 */
export function withCode(text, terms = []) {
  const stems = terms.map((term) => term.replace(/^=|i$/g, "")).filter((stem) => stem.length > 1);
  const mark = (/** @type {string} */ word) =>
    stems.some((stem) => word.toLowerCase().startsWith(stem)) ? h("mark", {}, word) : word;
  const marked = (/** @type {string} */ part) => (stems.length > 0 ? part.split(/([\p{L}\p{N}_]+)/u).map(mark) : part);
  return text
    .split(/(?<!`)`([^`]+)`(?!`)/)
    .map((part, place) =>
      place % 2 === 1 ? h("code", {}, marked(part)) : marked(part.replace(/\*\*(\S[^*]*)\*\*/g, "$1")),
    );
}
