// Shows a document's Markdown. The program reads it into elements that are safe, and this only builds them.

import { call } from "../api.js";
import { h } from "../dom.js";
import { address } from "../routes.js";

/**
 * @param {string} text
 * @param {{ source: string, path: string }} file The one that its relative links start from.
 */
export async function markdown(text, { source, path }) {
  const { nodes } = await call("read_markdown", { text });
  const linkTo = (/** @type {string} */ written) => {
    const target = URL.parse(written, `file:///${path.split("/").map(encodeURIComponent).join("/")}`);
    const decoded = new URLSearchParams(`path=${target?.pathname.slice(1).replace(/[+&]/g, encodeURIComponent)}`);
    return { href: address("document", { source, path: decoded.get("path") ?? "" }) };
  };
  /** @type {(node: MarkdownNode) => Child} */
  const build = (node) => {
    if (typeof node === "string") return node;
    const { tag, href, document, start, children } = node;
    const outward = href && { href, title: href, target: "_blank", rel: "noopener noreferrer" };
    // What can scroll has to be within reach of the keyboard.
    const tabindex = tag === "pre" || tag === "table" ? 0 : undefined;
    const dir = /^(p|li|h\d|td|th)$/.test(tag) ? "auto" : undefined;
    const link = outward || (document !== undefined && linkTo(document));
    return h(/** @type {"span"} */ (tag), { ...link, start, tabindex, dir }, children.map(build));
  };
  return h("div", { class: "prose" }, nodes.map(build));
}
