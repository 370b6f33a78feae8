// The overview: how the memory grows, how it is used, and how sound each project is.

import { call } from "../api.js";
import { h } from "../dom.js";
import { filters, heading, projectFilter } from "../parts/fields.js";
import { shares, weeklyPlot } from "../parts/plots.js";
import { empty, loading } from "../parts/states.js";
import { CONCERNS, counted, number } from "../parts/words.js";
import { address } from "../routes.js";
import { promptTrial } from "./prompt.js";

/** The concerns that are about an active note itself. */
const FAULTS = ["conflict", "wrong", "stale", "scope"];

/** @param {import("../routes.js").Settings} settings */
export function overview(settings) {
  const results = loading(async () => {
    const [{ weeks, projects }, health] = await Promise.all([
      call("get_overview", { project: settings.project }),
      call("healthcheck"),
    ]);
    if (projects.length === 0)
      return [trouble(health), empty("There is nothing to plot yet", "The plots begin with the first note.")];
    const plots = [
      weeklyPlot("Growth", "Active notes, by when they occurred", weeks, "total"),
      weeklyPlot("Use", "Reads and helpful ratings in each week", weeks, "uses"),
      weeklyPlot("Staleness", "Each week's notes that are stale now", weeks, "stale"),
    ];
    return [trouble(health), figures(weeks, projects), h("div", { class: "plots" }, plots), byProject(projects)];
  });
  const top = [
    heading("Overview", "The last half year, in the notes that you can see."),
    filters(settings, results.reload, projectFilter(settings.project)),
  ];
  return [h("div", { class: "toolbar" }, top), results.element, promptTrial(settings)];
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

/** @param {ProjectHealth} project */
const soundNotes = ({ notes, concerns }) => Math.max(0, notes - sum(FAULTS.map((fault) => concerns[fault] ?? 0)));

/**
 * @param {Week[]} weeks
 * @param {ProjectHealth[]} projects
 */
function figures(weeks, projects) {
  const [month, notes] = [weeks.slice(-4), sum(projects.map((project) => project.notes))];
  const tiles = {
    "Active notes": number(weeks[weeks.length - 1].total),
    "New in four weeks": number(sum(month.map((week) => week.added))),
    "Uses in four weeks": number(sum(month.map((week) => week.uses))),
    Sound: `${Math.floor((100 * sum(projects.map(soundNotes))) / notes)}%`,
  };
  return h(
    "dl",
    { class: "figures" },
    Object.entries(tiles).map(([name, figure]) => h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, figure))),
  );
}

/** @param {ProjectHealth[]} projects */
function byProject(projects) {
  const rows = projects.map((project) => {
    const faults = FAULTS.map((fault) => /** @type {[string, number]} */ ([fault, project.concerns[fault] ?? 0]));
    const waiting = sum(Object.values(project.concerns));
    return h(
      "li",
      {},
      h("a", { href: address("overview", { project: project.name }) }, project.name),
      shares([["good", soundNotes(project)], ...faults], project.notes),
      h("span", {}, counted(project.notes, "note")),
      waiting > 0
        ? h("a", { href: address("attention", { project: project.name }) }, `${number(waiting)} to review`)
        : h("span", {}, "All sound"),
    );
  });
  const legend = [["good", "Sound"], ...FAULTS.map((fault) => [fault, CONCERNS[fault]])];
  const keys = legend.map(([tone, label]) => h("span", {}, shares([[tone, 1]], 1), label));
  return h(
    "section",
    { class: "card health" },
    h("h2", {}, "Health by project"),
    h("p", { class: "legend" }, keys),
    h("ul", {}, rows),
  );
}
