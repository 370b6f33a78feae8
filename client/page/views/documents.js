// The knowledge base: a search of its sections, and one section to read.

import { call } from "../api.js";
import { button, fill, h } from "../dom.js";
import { sectionCard } from "../parts/cards.js";
import { field, filters, heading, searchField, select } from "../parts/fields.js";
import { markdown } from "../parts/markdown.js";
import { attempt, empty, loading } from "../parts/states.js";
import { address } from "../routes.js";

const KINDS = [
  ["", "Guides and code"],
  ["guide", "Guides"],
  ["code", "Code"],
];

/** @param {import("../routes.js").Settings} settings */
export function documents(settings) {
  const results = loading(async () => {
    const { q: query, kind } = settings;
    if (!query?.trim())
      return empty(
        "Ask the documentation",
        "Type a question or an identifier, such as “how do I roll back a release?”",
      );
    const nothing = empty(
      "No section matches",
      "An operator adds repositories with ",
      h("code", {}, "agent-memory docs add"),
      ".",
    );
    const { results: found } = await call("query_documents", { query, kind, limit: 15 });
    return found.length > 0
      ? h(
          "div",
          { class: "cards" },
          found.map((hit) => sectionCard(hit)),
        )
      : nothing;
  }, false);
  const form = filters(
    settings,
    results.reload,
    searchField("Search the knowledge base", settings.q),
    field("Kind", select("kind", settings.kind, KINDS)),
  );
  form.classList.add("one-line");
  return [
    heading("Documents", "The team's guides and code, as they stand in its repositories."),
    form,
    results.element,
  ];
}

/** @param {import("../routes.js").Settings} settings */
export function section({ source, path = "", heading: title, line }) {
  const [place, lines] = [h("div"), { first: 0, text: "" }];
  /**
   * Adds a page. All pages are read as one text, since a code block or a list may go on across them.
   * @param {string} [cursor]
   */
  async function read(cursor) {
    const page = await call("get_document", { source, path, heading: title, line, cursor });
    [lines.first, lines.text] = cursor ? [lines.first, lines.text + page.content] : [page.start_line, page.content];
    const text = /\.(md|markdown|mdx|mdc)$/i.test(path)
      ? await markdown(lines.text, page)
      : h("pre", { tabindex: 0 }, lines.text);
    const readOn = () => {
      more.disabled = true;
      attempt(() => read(page.next_cursor).finally(() => (more.disabled = false)));
    };
    const more = button("Read on", readOn, { class: "more" });
    return fill(
      place,
      h("p", { class: "hint" }, `Lines ${lines.first} to ${page.end_line}`),
      text,
      page.next_cursor && more,
    );
  }
  const links = [
    title && h("a", { href: address("document", { source, path }) }, "The whole document"),
    h("a", { href: address("search", { file: path }) }, "Notes on this file"),
    h("a", { href: address("graph", { start: `file:${path}` }) }, "Open in the graph"),
  ];
  const text = h(
    "section",
    { class: "card note" },
    h("h2", { class: "unseen" }, "Text"),
    loading(() => read(), false).element,
  );
  return [heading(title || path, `${source}/${path}`), h("p", { class: "links" }, links), text];
}
