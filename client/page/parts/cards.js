// Notes and sections as lists show them.

import { h } from "../dom.js";
import { address, noteAddress, sectionAddress } from "../routes.js";
import { directionOf, passage, withCode } from "./text.js";
import { day } from "./words.js";

const TRUNKS = ["main", "master", "trunk"];

/**
 * @param {string} label
 * @param {string} [tone] A concern, or `good`.
 */
export function badge(label, tone = "") {
  return h("span", { class: `badge ${tone}` }, label);
}

/** @param {Hit} note */
function badges(note) {
  const expiry = note.expired ? "Expired" : note.expires_at && `Until ${day(note.expires_at)}`;
  return [
    note.visibility !== "team" && badge("Private", "proposal"),
    note.pinned && badge("Pinned", "good"),
    note.guard && badge("Guard", "good"),
    note.handoff && badge("Handoff", "proposal"),
    note.archived && badge("Archived"),
    note.stale && badge("Stale", "stale"),
    note.drift && badge("Drift"),
    note.conflicts && badge("In conflict", "conflict"),
    note.ratings?.wrong !== undefined && badge("Rated wrong", "wrong"),
    note.newer && badge("Has a newer note"),
    note.status !== "active" && badge(note.status === "forgotten" ? "Forgotten" : "Superseded"),
    note.branch && (note.handoff || !TRUNKS.includes(note.branch)) && badge(`On ${note.branch}`),
    expiry && badge(expiry),
    note.weak && badge("Weak match"),
  ];
}

/** A note's marks, and who wrote it, when and where. @param {Hit} note */
export function facts(note) {
  const author = note.provenance?.author ?? note.author_name ?? note.author;
  return h(
    "div",
    { class: "facts" },
    badges(note),
    h("a", { href: address("search", { project: note.project }) }, note.project),
    h("a", { href: address("search", { author }) }, author),
    h("time", { datetime: note.occurred_at }, day(note.occurred_at)),
    note.tags.map((tag) => h("a", { href: address("search", { tag: `#${tag}` }) }, `#${tag}`)),
  );
}

/** A part of a note, which leads to all of it. @param {Pick<Hit, "id" | "content" | "explanation">} note */
export function excerpt({ id, content, explanation }) {
  const text = passage(content, explanation?.terms);
  return h(
    "a",
    { class: "excerpt", href: noteAddress(id), dir: directionOf(text) },
    withCode(text, explanation?.terms),
  );
}

/**
 * @param {Hit} note
 * @param {...Child} more
 */
export function noteCard(note, ...more) {
  return h("article", { class: "card" }, excerpt(note), facts(note), more);
}

/**
 * @param {Passage} section
 * @param {...Child} more
 */
export function sectionCard(section, ...more) {
  const title = section.trail.join(" › ") || section.path;
  const prose = passage(section.excerpt.replace(/^(#+ .*\s*)+/, ""));
  return h(
    "article",
    { class: "card" },
    h("a", { class: "title", href: sectionAddress(section) }, title),
    section.kind === "code"
      ? h("pre", { class: "lines" }, section.excerpt)
      : h("p", { dir: directionOf(prose) }, withCode(prose)),
    h(
      "div",
      { class: "facts" },
      section.weak && badge("Weak match"),
      `${section.source}/${section.path}:${section.start_line}`,
    ),
    more,
  );
}

/** A note's triggers, by their kind. @param {Memory} note */
export function triggerList({ when = [], globs = [], commands = [], errors = [] }) {
  const lists = { "For tasks": when, "For files": globs, "Before commands": commands, "After errors": errors };
  const entry = (/** @type {string} */ text) => h(when.includes(text) ? "span" : "code", {}, text);
  const rows = Object.entries(lists)
    .filter(([, entries]) => entries.length > 0)
    .map(([name, entries]) => [h("dt", {}, name), h("dd", {}, entries.map(entry))]);
  return rows.length > 0 && h("dl", { class: "triggers" }, rows);
}

/** @param {Effects} effects */
export const effectsInWords = ({ told, heeded, fixed, ignored }) =>
  `Told ${told}, heeded ${heeded}, fixed ${fixed}, ignored ${ignored}`;
