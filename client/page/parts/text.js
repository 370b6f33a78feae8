// Shows a note's text. Agents write plain text, so every character stays, and code is only tinted.

import { h } from "../dom.js";

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u;
const CODE_SPAN = /((?<!`)`[^`\n]+`(?!`))/;
const EXCERPT_CHARACTERS = 420;

/**
 * That of most of its words outside code. A browser goes by the first letter, which is often a Latin name's.
 * @param {string} text
 */
export function directionOf(text) {
  const words = text.replace(/`[^`]*`/g, "").match(/\S*\p{L}\S*/gu) ?? [];
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= Math.max(words.length, 1) ? "rtl" : "ltr";
}

/** @param {string} text */
export function verbatim(text) {
  let isFenced = false;
  const lines = text.split(/(?<=\n)/).map((line) => {
    const isAFence = /^\s*```/.test(line);
    const isCode = isFenced || isAFence;
    isFenced = isFenced !== isAFence;
    return isCode
      ? h("span", { class: "fenced", dir: "ltr" }, line)
      : h("span", { dir: directionOf(line) }, withCode(line));
  });
  return h("div", { class: "verbatim" }, lines);
}

/**
 * A few lines' worth of a text, from its start or else around the rarest word that a search has found.
 * @param {string} text
 * @param {string[]} [terms]
 */
export function passage(text, terms = []) {
  const line = text.trim().replace(/\s+/g, " ");
  const place =
    stemsOf(terms)
      .map((stem) => line.toLowerCase().indexOf(stem))
      .find((found) => found >= 0) ?? 0;
  const isLate = place > EXCERPT_CHARACTERS - 60 && line.length > EXCERPT_CHARACTERS;
  const from = Math.min(place - EXCERPT_CHARACTERS / 3, line.length - EXCERPT_CHARACTERS);
  const before = isLate ? [...line.slice(0, Math.max(from, 0))].length : 0;
  const characters = [...line];
  const end = before + EXCERPT_CHARACTERS;
  return (before > 0 ? "…" : "") + characters.slice(before, end).join("") + (end < characters.length ? "…" : "");
}

/**
 * A line with its code spans, and with the words marked that a search has found.
 * @param {string} text
 * @param {string[]} [terms]
 */
export function withCode(text, terms = []) {
  const stems = stemsOf(terms);
  const mark = (/** @type {string} */ word) =>
    stems.some((stem) => word.toLowerCase().startsWith(stem)) ? h("mark", {}, word) : word;
  const marked = (/** @type {string} */ part) => (stems.length > 0 ? part.split(/([\p{L}\p{N}_]+)/u).map(mark) : part);
  return text
    .split(CODE_SPAN)
    .map((part, place) => (place % 2 === 1 ? h("code", { dir: "ltr" }, marked(part)) : marked(part)));
}

/** @param {string[]} terms They are stems, or whole identifiers after `=`. */
const stemsOf = (terms) => terms.map((term) => term.replace(/^=|i$/g, "")).filter((stem) => stem.length > 1);
