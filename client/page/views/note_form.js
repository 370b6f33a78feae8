// The editor's fields, and the way between them and a note's values.

import { member } from "../api.js";
import { h } from "../dom.js";
import { checkbox, field, projectField, select } from "../parts/fields.js";
import { directionOf } from "../parts/text.js";
import { FIELDS } from "./drafts.js";

/** The fields that are lists, each with an example. @type {Record<string, string>} */
const LISTS = {
  tags: "payments",
  files: "src/db/pool.py",
  when: "add a webhook handler",
  globs: "db/migrations/*.sql",
  commands: "git push --force",
  errors: "connection refused on port *",
};

/**
 * @param {Memory | undefined} note None for a new one.
 * @param {Child} underText
 */
export function noteFields(note, underText) {
  const list = (/** @type {string} */ name) =>
    field(
      `${FIELDS[name]}, one on each line`,
      h("textarea", { name, rows: 2, placeholder: LISTS[name], spellcheck: "false" }),
    );
  const audience = select("visibility", "", [
    ["team", "The team"],
    ["private", "Only you"],
  ]);
  audience.disabled = note !== undefined && note.author !== member.user;
  return [
    field(FIELDS.content, h("textarea", { name: "content", rows: 6, required: true })),
    underText,
    h(
      "div",
      { class: "row" },
      projectField(""),
      field(FIELDS.visibility, audience),
      field(`${FIELDS.expires_at}, if it expires`, h("input", { type: "date", name: "expires_at" })),
    ),
    h("div", { class: "row" }, ["tags", "files"].map(list)),
    h(
      "fieldset",
      {},
      h("legend", {}, "When an agent is told it"),
      h("div", { class: "row two" }, ["when", "globs", "commands", "errors"].map(list)),
      checkbox("pinned", "Pinned: at the start of every session"),
      checkbox("guard", "Guard: stop a matching command or edit once, to show the note"),
    ),
  ];
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
const control = (form, name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/**
 * @param {HTMLFormElement} form
 * @returns {import("./drafts.js").Values}
 */
export function readForm(form) {
  const read = (/** @type {string} */ name) => {
    const { type, checked, value } = control(form, name);
    if (type === "checkbox") return checked;
    return name in LISTS
      ? value
          .split("\n")
          .map((line) => line.trim())
          .filter(Boolean)
      : value;
  };
  control(form, "content").dir = directionOf(control(form, "content").value);
  return Object.fromEntries(Object.keys(FIELDS).map((name) => [name, read(name)]));
}

/**
 * @param {HTMLFormElement} form
 * @param {import("./drafts.js").Values} values
 */
export function fillForm(form, values) {
  for (const [name, value] of Object.entries(values)) {
    if (typeof value === "boolean") control(form, name).checked = value;
    else control(form, name).value = [value].flat().join("\n");
  }
  control(form, "content").dir = directionOf(control(form, "content").value);
}
