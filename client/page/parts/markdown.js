// Shows Markdown. The program reads it into elements that are safe, and this only builds them.

import { call } from "../api.js";
import { h } from "../dom.js";

/** @param {string} text */
export async function markdown(text) {
  const { nodes } = await call("read_markdown", { text });
  return h("div", { class: "prose" }, nodes.map(build));
}

/**
 * @param {MarkdownNode} node
 * @returns {Child}
 */
function build(node) {
  if (typeof node === "string") return node;
  const { tag, href, start, children } = node;
  const link = href ? { href, title: href, target: "_blank", rel: "noopener noreferrer" } : {};
  // What can scroll has to be within reach of the keyboard.
  const tabindex = tag === "pre" || tag === "table" ? 0 : undefined;
  return h(/** @type {"span"} */ (tag), { ...link, start, tabindex }, children.map(build));
}
