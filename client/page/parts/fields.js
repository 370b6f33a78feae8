// Headings, filters and dialogs.

import { call, messageOf } from "../api.js";
import { button, fill, h } from "../dom.js";
import { remember } from "../routes.js";
import { number } from "./words.js";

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

/** @returns {Promise<string[]>} */
export async function projectNames() {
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
 * Gives a list the projects as options, and again after each step or outage.
 * @template {HTMLSelectElement | HTMLDataListElement} List
 * @param {List} list
 */
function withProjects(list) {
  const add = (/** @type {string[]} */ names) => {
    const known = new Set([...list.options].map(({ value }) => value));
    list.append(...names.filter((name) => !known.has(name)).map((name) => h("option", { value: name }, name)));
  };
  // The view's own failure is what shows.
  const refresh = () => projectNames().then(add, () => undefined);
  list.classList.add("live");
  list.addEventListener("refresh", refresh);
  refresh();
  return list;
}

/**
 * @param {string | undefined} chosen
 * @param {string} [none] The label for no project.
 */
export function projectFilter(chosen, none = "All projects") {
  const options = [["", none], ...(chosen ? [[chosen, chosen]] : [])];
  return field("Project", withProjects(select("project", chosen, options)));
}

/**
 * A new project may be typed too.
 * @param {string} value
 */
export function projectField(value) {
  const id = crypto.randomUUID();
  const input = h("input", { name: "project", value, list: id, required: true, autocomplete: "off" });
  return [field("Project", input), withProjects(h("datalist", { id }))];
}

/**
 * A field that suggests the values which the store has.
 * @param {"tag" | "author" | "file"} name
 * @param {string | undefined} value
 * @param {string} placeholder
 */
export function suggesting(name, value, placeholder) {
  const list = h("datalist", { id: crypto.randomUUID() });
  let timer = 0;
  const suggest = async () => {
    const [, mark, text] = input.value.match(name === "tag" ? /^(#?)(.*)$/ : /^()(.*)$/) ?? [];
    const { results } = await call("suggest", { kind: name, text }).catch(() => ({ results: [] }));
    fill(
      list,
      results.map(({ label }) => h("option", { value: mark + label })),
    );
  };
  const soon = () => {
    clearTimeout(timer);
    timer = setTimeout(suggest, 2 * PAUSE_MILLISECONDS);
  };
  const given = { name, value, placeholder, list: list.id, autocomplete: "off", autocapitalize: "off" };
  const input = h("input", { ...given, focus: suggest, input: soon });
  return [input, list];
}

/**
 * @param {string} name
 * @param {string} label
 */
export function checkbox(name, label) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", name }), label);
}

/**
 * Links between the parts of a view.
 * @param {{ href: string, label: string, isCurrent?: boolean, count?: number }[]} links
 */
export function tabs(links) {
  const tab = (/** @type {typeof links[0]} */ { href, label, isCurrent, count }) =>
    h("a", { href, "aria-current": isCurrent && "true" }, label, count !== undefined && h("span", {}, number(count)));
  return h("nav", { class: "tabs", "aria-label": "Kinds" }, links.map(tab));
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
 * Opens a dialog. If `act` throws, it stays open with all that was typed. Leaving the view closes it.
 * @param {string} title
 * @param {string} verb
 * @param {Child} controls
 * @param {(values: Record<string, string>) => Promise<unknown>} act
 */
export function ask(title, verb, controls, act) {
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = h("button", { class: "primary" }, verb);
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    // It closes first, so that the focus is back in the list by the time that changes.
    dialog.close();
    try {
      await act(valuesOf(form));
    } catch (error) {
      problem.textContent = messageOf(error);
      document.body.append(dialog);
      dialog.showModal();
    }
  };
  const buttons = h(
    "div",
    { class: "actions" },
    confirm,
    button("Cancel", () => dialog.close()),
  );
  const form = h("form", { submit }, h("h2", {}, title), controls, problem, buttons);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.open || dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {HTMLFormElement} form */
function valuesOf(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, `${value}`]));
}
