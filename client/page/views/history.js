// A note's versions, each as its differences from the one before.

import { call } from "../api.js";
import { button, h } from "../dom.js";
import { update } from "../parts/changes.js";
import { differences } from "../parts/differences.js";
import { attempt, loading } from "../parts/states.js";
import { moment, spelt } from "../parts/words.js";

/**
 * @param {Memory} memory
 * @param {Version[]} history The oldest first.
 * @param {import("./note.js").Perform} perform
 */
export function versions(memory, history, perform) {
  const entries = history.map((version, place) => {
    const restore = () =>
      attempt(() =>
        perform(`Version ${version.version} is back.`, () => update(memory, { restore_version: version.version })),
      );
    const canRestore = version.version < memory.version && version.change !== "forgotten";
    return h(
      "li",
      {},
      h(
        "div",
        { class: "facts" },
        h("strong", {}, `${spelt(version.change)} by ${version.changed_by}`),
        h("time", { datetime: version.changed_at }, moment(version.changed_at)),
        canRestore && button(`Restore version ${version.version}`, restore, { class: "quiet" }),
      ),
      version.reason && h("p", { class: "hint" }, version.reason),
      version.changed && h("p", { class: "hint" }, `Changed: ${version.changed.join(", ").replaceAll("_", " ")}`),
      place > 0 && changes(memory.id, history[place - 1], version),
    );
  });
  return h("section", { class: "history" }, h("h2", {}, "History"), h("ol", {}, entries.reverse()));
}

/**
 * @param {string} id
 * @param {Version} before
 * @param {Version} after
 */
function changes(id, before, after) {
  const facts = (/** @type {Version} */ { project, tags, visibility }) =>
    [project, visibility, ...tags.map((tag) => `#${tag}`)].join(" ");
  return [
    before.truncated || after.truncated
      ? onRequest(id, before, after)
      : before.content !== after.content && differences(before.content, after.content),
    facts(before) !== facts(after) && differences(facts(before), facts(after)),
  ];
}

/**
 * The history has only the start of a long text.
 * @param {string} id
 * @param {Version[]} pair
 */
function onRequest(id, ...pair) {
  const compare = async () => {
    const [before, after] = await Promise.all(pair.map(({ version }) => call("get_memory", { id, version })));
    const [old, now] = [before.memory.content, after.memory.content];
    return old === now ? h("p", { class: "hint" }, "The text is the same.") : differences(old, now);
  };
  const details = h("details", {}, h("summary", {}, "Compare the texts"));
  details.addEventListener("toggle", () => details.append(loading(compare).element), { once: true });
  return details;
}
