// The graph: what is linked to a note or a file, in a column for each step away from it.

import { call } from "../api.js";
import { h, svg } from "../dom.js";
import { field, filters, heading, searchField, select } from "../parts/fields.js";
import { empty, loading } from "../parts/states.js";
import { opening, spelt } from "../parts/words.js";
import { address, noteAddress, sectionAddress } from "../routes.js";

const [BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW] = [236, 46, 330, 56];
const DEPTHS = [
  ["", "Two steps"],
  ["1", "One step"],
  ["3", "Three steps"],
];

/**
 * A node with the way that leads to it from the start.
 * @typedef {{ node: GraphNode, relation: string, children: Branch[], column: number, row: number }} Branch
 */

/** How a relation reads from its target to its origin. @type {Record<string, string>} */
const BACKWARDS = {
  anchors: "is named by",
  supersedes: "superseded by",
  documents: "documented by",
  defines: "defined in",
  inherits: "extended by",
  tagged: "tags",
  written_in: "wrote",
  contains: "is in",
  links_to: "linked from",
};

/** @param {import("../routes.js").Settings} settings */
export function graph(settings) {
  const results = loading(async () => {
    const { start, depth } = settings;
    if (!start?.trim()) return suggestions();
    const found = await call("explore_graph", { start, depth: depth || 2, limit: 40 });
    // The notes that a search finds for the name of an unknown file are not about it.
    if (found.nodes.length === 0 || (found.searched && /^\S*[/.:]\S+$/.test(start.trim())))
      return empty("Nothing is linked to that", "Try a note's id, a path, a symbol, a tag or other words.");
    const [first, trees] = [found.nodes[0], arrange(found)];
    const opened = addressOf(first);
    return [
      h(
        "p",
        { class: "links" },
        h("span", {}, `${spelt(first.kind)}: ${opening(first.label, 90)}`),
        opened &&
          h(
            "a",
            { href: opened },
            ["note", "section"].includes(first.kind) ? `Open the ${first.kind}` : "List its notes",
          ),
      ),
      found.searched &&
        h("p", { class: "notice" }, "Nothing has that name, so this starts at the notes closest to those words."),
      h("div", { class: "card drawing" }, drawing(found, trees, depth)),
      h("div", { class: "card outline" }, outline(trees, depth)),
      h(
        "p",
        { class: "hint" },
        "Choose a node to go on from there.",
        found.truncated && " Only the nearest 40 are shown.",
      ),
    ];
  });
  const start = searchField("A note, a path, a symbol or a tag", settings.start, "start");
  const form = filters(settings, results.reload, start, field("Reach", select("depth", settings.depth, DEPTHS)));
  form.classList.add("one-line");
  return [heading("Graph", "How notes, files, symbols, tags and sessions hang together."), form, results.element];
}

async function suggestions() {
  const { results } = await call("query_memories", { limit: 5 });
  const state = empty(
    "Choose where to start",
    results.length > 0 ? "Type above, or begin with one of the newest notes." : "There are no notes yet.",
  );
  state.append(
    ...results.map(({ id, content }) => h("a", { href: address("graph", { start: id }) }, opening(content, 80))),
  );
  return state;
}

/** @param {GraphNode} node */
function addressOf({ id, kind, label, section }) {
  if (section) return sectionAddress(section);
  const [, author, session] = id.match(/^session:([^/]*)\/(.*)$/) ?? [];
  if (session) return address("search", { author, session });
  if (kind === "note") return noteAddress(id);
  const filter = { file: "file", tag: "tag", symbol: "q" }[kind];
  return filter && address("search", { [filter]: label });
}

/**
 * Hangs each node on the first that leads to it, and gives each a row of its own below that one.
 * @param {Graph} found Its nodes come the nearest first.
 */
function arrange({ nodes, edges }) {
  const [placed, roots] = /** @type {Branch[][]} */ ([[], []]);
  for (const node of nodes) {
    const link = (/** @type {Branch} */ other) =>
      edges.find(({ from, to }) => [from, to].includes(node.id) && [from, to].includes(other.node.id));
    const parent = placed.find(link);
    const edge = parent && link(parent);
    const relation = !edge
      ? ""
      : edge.to === node.id
        ? edge.relation.replace("_", " ")
        : (BACKWARDS[edge.relation] ?? edge.relation);
    const branch = { node, relation, children: [], column: parent ? parent.column + 1 : 0, row: 0 };
    (parent?.children ?? roots).push(branch);
    placed.push(branch);
  }
  let next = 0;
  const giveRow = (/** @type {Branch} */ branch) => {
    branch.row = branch.children.length > 0 ? next : next++;
    branch.children.forEach(giveRow);
  };
  roots.forEach(giveRow);
  return roots;
}

/**
 * @param {Graph} found
 * @param {Branch[]} roots
 * @param {string | undefined} depth
 */
function drawing({ edges }, roots, depth) {
  /** @type {(branch: Branch) => Branch[]} */
  const withAll = (branch) => [branch, ...branch.children.flatMap(withAll)];
  const all = roots.flatMap(withAll);
  const lines = edges.map(({ from, to }) => {
    const [left, right] = all
      .filter(({ node }) => node.id === from || node.id === to)
      .sort((a, b) => a.column - b.column);
    const [x1, y1, y2] = [
      left.column * COLUMN + BOX_WIDTH,
      left.row * ROW + BOX_HEIGHT / 2,
      right.row * ROW + BOX_HEIGHT / 2,
    ];
    const [x2, bend] = [right.column === left.column ? x1 : right.column * COLUMN, x1 + (COLUMN - BOX_WIDTH) / 2];
    return svg("path", {
      class: left.children.includes(right) ? "" : "cross",
      d: `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}`,
    });
  });
  const boxes = all.map(({ node, relation, column, row }) => {
    const [x, y] = [column * COLUMN, row * ROW];
    return svg(
      "a",
      { href: address("graph", { start: node.id, depth }), class: `node ${node.kind}${node.stale ? " outdated" : ""}` },
      svg("title", {}, node.label),
      svg("rect", { x, y, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 8 }),
      svg("circle", { cx: x + 15, cy: y + 15, r: 4 }),
      svg("text", { x: x + 25, y: y + 19, class: "kind" }, caption(node, relation)),
      svg("text", { x: x + 11, y: y + 37 }, opening(node.label, 31)),
    );
  });
  const width = Math.max(...all.map(({ column }) => column)) * COLUMN + BOX_WIDTH + 40;
  const height = Math.max(...all.map(({ row }) => row)) * ROW + BOX_HEIGHT + 4;
  return svg(
    "svg",
    { width, height, viewBox: `-2 -2 ${width} ${height}`, role: "group", "aria-label": "The graph" },
    lines,
    boxes,
  );
}

/**
 * The same as nested lists, for a narrow screen.
 * @param {Branch[]} branches
 * @param {string | undefined} depth
 * @returns {Child}
 */
function outline(branches, depth) {
  const items = branches.map(({ node, relation, children }) => {
    const link = h("a", { href: address("graph", { start: node.id, depth }) }, opening(node.label, 80));
    return h("li", {}, h("span", { class: "hint" }, caption(node, relation)), link, outline(children, depth));
  });
  return items.length > 0 && h("ul", {}, items);
}

/**
 * @param {GraphNode} node
 * @param {string} relation
 */
function caption({ kind, stale, visibility }, relation) {
  return [relation, [stale && "stale", visibility, kind].filter(Boolean).join(" ")].filter(Boolean).join(" · ");
}
