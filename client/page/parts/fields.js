// Headings, filters and dialogs.

import { call, messageOf } from "../api.js";
import { button, h } from "../dom.js";
import { remember } from "../routes.js";

/** So long a pause in typing starts a search. */
const PAUSE_MILLISECONDS = 120;

/**
 * @param {string} title
 * @param {string} purpose
 */
export function heading(title, purpose) {
  return h("div", { class: "heading" }, h("h1", {}, title), h("p", {}, purpose));
}

/**
 * @param {string} label
 * @param {Child} control
 */
export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/**
 * @param {string} name
 * @param {string | undefined} chosen
 * @param {string[][]} options Each a value and its label.
 */
export function select(name, chosen, options) {
  return h(
    "select",
    { name },
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/**
 * @param {string} label
 * @param {string | undefined} value
 */
export function searchField(label, value, name = "q") {
  const given = { type: "search", name, value, placeholder: label, "aria-label": label, autocomplete: "off" };
  return h("input", given);
}

async function projectNames() {
  const names = [];
  /** @type {string | undefined} */
  let cursor;
  do {
    const page = await call("list_projects", { cursor });
    names.push(...page.projects.map(({ name }) => name));
    cursor = page.next_cursor;
  } while (cursor);
  return names;
}

/**
 * Gives a list its options once they are known. Without them, the view's own failure is what shows.
 * @template {HTMLElement} List
 * @param {List} list
 * @param {string} [present] One that it has already.
 */
function withProjects(list, present) {
  const add = (/** @type {string[]} */ names) => {
    list.append(...names.filter((name) => name !== present).map((name) => h("option", { value: name }, name)));
  };
  projectNames().then(add, () => undefined);
  return list;
}

/** @param {string | undefined} chosen */
export function projectFilter(chosen) {
  const options = [["", "All projects"], ...(chosen ? [[chosen, chosen]] : [])];
  return field("Project", withProjects(select("project", chosen, options), chosen));
}

/** @param {string} value A new project may be typed too. */
export function projectField(value) {
  const input = h("input", { name: "project", value, list: "projects", required: true, autocomplete: "off" });
  return [field("Project", input), withProjects(h("datalist", { id: "projects" }))];
}

/**
 * A form whose values are a view's settings. It keeps those and the address up to date.
 * @param {import("../routes.js").Settings} settings
 * @param {() => unknown} onChange
 * @param {...Child} controls
 */
export function filters(settings, onChange, ...controls) {
  let timer = 0;
  const apply = (/** @type {boolean} */ isTyping) => {
    if (!form.isConnected) return;
    remember(Object.assign(settings, valuesOf(form)), isTyping);
    onChange();
  };
  const input = (/** @type {Event} */ event) => {
    clearTimeout(timer);
    if (event.target instanceof HTMLSelectElement) apply(false);
    else timer = setTimeout(() => apply(true), PAUSE_MILLISECONDS);
  };
  const submit = (/** @type {Event} */ event) => event.preventDefault();
  const form = h("form", { class: "filters", role: "search", input, submit }, controls);
  return form;
}

/**
 * Opens a dialog. It stays open with all that was typed until `act` succeeds.
 * @param {string} title
 * @param {string} verb
 * @param {Child} controls
 * @param {(values: Record<string, string>) => Promise<unknown>} act
 */
export function ask(title, verb, controls, act) {
  const problem = h("p", { class: "problem", role: "alert" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    act(valuesOf(form)).then(
      () => dialog.close(),
      (error) => (problem.textContent = messageOf(error)),
    );
  };
  const buttons = [h("button", { class: "primary" }, verb), button("Cancel", () => dialog.close())];
  const form = h("form", { submit }, h("h2", {}, title), controls, problem, h("div", { class: "actions" }, buttons));
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {HTMLFormElement} form */
export function valuesOf(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, `${value}`]));
}
