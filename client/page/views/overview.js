// The overview: how the memory grows, how it is used, and how sound each project is.

import { call } from "../api.js";
import { h } from "../dom.js";
import { effectsInWords, excerpt } from "../parts/cards.js";
import { filters, heading, projectFilter } from "../parts/fields.js";
import { legend, shares, weeklyPlot } from "../parts/plots.js";
import { empty, loading } from "../parts/states.js";
import { CONCERNS, counted, number } from "../parts/words.js";
import { address } from "../routes.js";

const OUTCOMES = [
  ["told", "Told, outside a brief"],
  ["heeded", "Heeded: a guard was obeyed"],
  ["fixed", "Fixed: the command then worked"],
  ["ignored", "Ignored"],
];

/** @param {import("../routes.js").Settings} settings */
export function overview(settings) {
  const results = loading(async () => {
    const [counts, health] = await Promise.all([
      call("get_overview", { project: settings.project }),
      call("healthcheck"),
    ]);
    const { weeks, projects, helpful, noisy } = counts;
    if (counts.notes === 0)
      return [trouble(health), empty("There is nothing to plot yet", "The plots begin with the first note.")];
    const plots = [
      weeklyPlot("Growth", "Active notes, by when they occurred", weeks, "total"),
      weeklyPlot("Use", "Reads and helpful ratings in each week", weeks, "uses"),
      weeklyPlot("Staleness", "Each week's notes that are stale now", weeks, "stale"),
    ];
    const lists = [
      ranking("Help most", helpful, "No guard has been heeded and no error fixed yet."),
      ranking("Mostly noise", noisy, "No note is mostly ignored."),
    ];
    return [
      trouble(health),
      figures(counts),
      weeklyPlot("Whether it helps", legend(OUTCOMES), weeks, "told", ["heeded", "fixed", "ignored"]),
      h("div", { class: "rankings" }, lists),
      h("div", { class: "plots" }, plots),
      byProject(projects),
    ];
  });
  const top = [
    heading("Overview", "The last half year, in the notes that you can see."),
    filters(settings, results.reload, projectFilter(settings.project)),
  ];
  return [h("div", { class: "toolbar" }, top), results.element];
}

/** @param {Health} health */
function trouble({ status, providers, pending_embeddings: pending }) {
  const cause = providers.find(({ error }) => error)?.error;
  return [
    status !== "healthy" && h("p", { class: "notice stale" }, h("strong", {}, `The server is ${status}. `), cause),
    Boolean(pending) &&
      h("p", { class: "notice" }, `${counted(pending ?? 0, "note")} can so far be found only by keyword.`),
  ];
}

/** @param {number[]} counts */
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

/** @param {Results["get_overview"]} overview */
function figures({ notes, sound, recent }) {
  const tiles = {
    "Active notes": number(notes),
    Sound: `${Math.floor((100 * sound) / notes)}%`,
    "New in 28 days": number(recent.added),
    "Uses in 28 days": number(recent.uses),
    "Told in 28 days": number(recent.told),
    Heeded: number(recent.heeded),
    Fixed: number(recent.fixed),
    Ignored: number(recent.ignored),
  };
  const tile = (/** @type {string[]} */ [name, figure]) =>
    h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, figure));
  return h("dl", { class: "figures" }, Object.entries(tiles).map(tile));
}

/**
 * @param {string} title
 * @param {Memory[]} notes
 * @param {string} ifEmpty
 */
function ranking(title, notes, ifEmpty) {
  const entry = (/** @type {Memory} */ note) =>
    h("li", {}, excerpt(note), note.effects && h("p", { class: "hint" }, effectsInWords(note.effects)));
  const list = notes.length > 0 ? h("ol", {}, notes.map(entry)) : h("p", { class: "hint" }, ifEmpty);
  return h("section", { class: "card" }, h("h2", {}, title), list);
}

/** Each note counts once, under its weightiest concern. @param {ProjectHealth[]} projects */
function byProject(projects) {
  const faults = Object.keys(CONCERNS).filter((fault) => projects.some(({ unsound }) => unsound[fault]));
  const rows = projects.map(({ name, notes, unsound, concerns }) => {
    const [sound, waiting] = [notes - sum(Object.values(unsound)), sum(Object.values(concerns))];
    const parts = faults.map((fault) => /** @type {[string, number]} */ ([fault, unsound[fault] ?? 0]));
    return h(
      "li",
      {},
      h("a", { href: address("overview", { project: name }) }, name),
      shares([["good", sound], ...parts], notes),
      h("span", {}, `${number(sound)} of ${number(notes)} sound`),
      waiting > 0
        ? h("a", { href: address("attention", { project: name }) }, `${number(waiting)} to review`)
        : h("span"),
    );
  });
  const keys = legend([["good", "Sound"], ...faults.map((fault) => [fault, CONCERNS[fault]])]);
  return h("section", { class: "card health" }, h("h2", {}, "Health by project"), keys, h("ul", {}, rows));
}
