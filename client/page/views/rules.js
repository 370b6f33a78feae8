// Rules: what is pinned and guarded in a project, its brief, and a place to try the triggers.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, noteCard, sectionCard, triggerList } from "../parts/cards.js";
import { field, filters, heading, projectFilter, projectNames, select } from "../parts/fields.js";
import { List } from "../parts/list.js";
import { empty, loading } from "../parts/states.js";
import { withCode } from "../parts/text.js";
import { number } from "../parts/words.js";
import { address } from "../routes.js";

/** Each moment's label, and an example. @type {Record<string, [string, string]>} */
const MOMENTS = {
  prompt: ["A prompt", "Why do the payment tests hang?"],
  command: ["A command", "git push --force origin main"],
  error: ["An error", "Paste what the command has printed"],
  path: ["A path", "db/migrations/0042_orders.sql"],
};

/** @param {import("../routes.js").Settings} settings */
export function rules(settings) {
  const content = h("div");
  let shown = "";
  const show = () => {
    shown = settings.project;
    fill(content, settings.project ? ofProject(settings) : loading(choice).element);
  };
  show();
  const project = filters(
    settings,
    () => settings.project !== shown && show(),
    projectFilter(settings.project, "Choose one"),
  );
  const title = heading("Rules", "What every agent in a project is told, and what stops it.");
  return [h("div", { class: "toolbar" }, title, project), content];
}

async function choice() {
  const names = await projectNames();
  const state = empty("Choose a project", names.length > 0 ? "Rules belong to a project." : "There are no notes yet.");
  const links = names.slice(0, 30).map((project) => h("a", { href: address("rules", { project }) }, project));
  state.append(h("div", { class: "links" }, links));
  return state;
}

/** @param {import("../routes.js").Settings} settings */
function ofProject(settings) {
  const { project } = settings;
  /** @type {(fetch: (cursor?: string) => Promise<Page<Memory>>, ifEmpty: string) => HTMLElement} */
  const notes = (fetch, ifEmpty) =>
    new List({
      fetch,
      key: (note) => note.id,
      card: (note) => noteCard(note, triggerList(note)),
      ifEmpty: () => h("p", { class: "hint" }, ifEmpty),
    }).element;
  // A project that has no notes is no cause for a warning here.
  const pinnedIn = (/** @type {string} */ name) => async (/** @type {string | undefined} */ cursor) => ({
    ...(await call("query_memories", { project: name, pinned: true, limit: 50, cursor })),
    warnings: [],
  });
  const brief = loading(async () => {
    const { block } = await call("try_hook", { moment: "brief", project });
    const bytes = new TextEncoder().encode(block).length;
    const size = `${number(bytes)} bytes, or about ${number(Math.round(bytes / 40) * 10)} tokens.`;
    const rest =
      "In a work tree it also has the branch's handoff, and leaves out what the agent's own rules files say.";
    return block
      ? [h("p", { class: "hint" }, h("strong", {}, size), ` ${rest}`), told(block)]
      : h("p", { class: "hint" }, "It is empty.");
  });
  return [
    trial(settings),
    h("h2", { class: "part" }, "Pinned"),
    notes(pinnedIn(project), "Nothing is pinned here."),
    project !== "general" && [
      h("h2", { class: "part" }, "Pinned for every project"),
      notes(pinnedIn("general"), "Nothing is pinned in the project “general”."),
    ],
    h("h2", { class: "part" }, "Guards"),
    notes(() => call("list_guards", { project }), "Nothing is guarded here."),
    h("h2", { class: "part" }, "The brief, as an agent gets it when a session starts"),
    brief.element,
  ];
}

/** @param {string} block */
const told = (block) => h("pre", { class: "told", tabindex: 0 }, block);

/** @param {import("../routes.js").Settings} settings */
function trial(settings) {
  const input = h("textarea", { name: "text", rows: 1, spellcheck: "false" }, settings.text);
  const outcome = loading(async () => {
    const { moment = "prompt", text, project } = settings;
    input.placeholder = MOMENTS[moment]?.[1] ?? "";
    return text?.trim() ? verdict(await call("try_hook", { moment, project, text }), moment) : null;
  });
  const moments = Object.entries(MOMENTS).map(([moment, [label]]) => [moment, label]);
  const form = filters(
    settings,
    outcome.reload,
    field("Try", select("moment", settings.moment, moments)),
    field("Its text", input),
  );
  const purpose = "See what a new session would be told, and why. Nothing is run, and nothing is recorded.";
  return h(
    "section",
    { class: "card trial" },
    h("h2", {}, "Try the triggers"),
    h("p", { class: "hint" }, purpose),
    form,
    outcome.element,
  );
}

/**
 * @param {Results["try_hook"]} trial
 * @param {string} moment
 */
function verdict({ block, silent_because: reason, stops, candidates }, moment) {
  const cards = candidates.slice(0, 8).map(({ memory, passage, is_told: isTold, why }) => {
    const cause = h(
      "p",
      { class: "hint" },
      badge(isTold ? "Told" : "Not told", isTold ? "good" : ""),
      " ",
      withCode(why),
    );
    return memory ? noteCard(memory, cause) : passage && sectionCard(passage, cause);
  });
  return [
    stops &&
      h(
        "p",
        { class: "notice stale" },
        `A guard stops ${moment === "path" ? "an edit of this file" : "this command"} once in each session.`,
      ),
    block ? told(block) : h("p", { class: "notice" }, `The hook stays silent, as ${reason}.`),
    h("div", { class: "cards" }, cards),
  ];
}
