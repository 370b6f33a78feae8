// A note's versions, each as its differences from the one before.

import { call, failedWith, member } from "../api.js";
import { button, fill, h } from "../dom.js";
import { differences } from "../parts/differences.js";
import { attempt, loading } from "../parts/states.js";
import { counted, moment, spelt } from "../parts/words.js";
import { takeStep, update } from "../steps/take.js";
import { FIELDS } from "./drafts.js";

/** So many versions are added to the list at a time. */
const PAGE_LENGTH = 20;

/**
 * @param {Memory} memory
 * @param {Version[]} history The latest ones, the oldest of them first.
 */
export function versions(memory, history) {
  const [list, end, pending] = [h("ol"), h("div"), [...history]];
  let isComplete = false;
  async function showMore() {
    // Each entry needs the one before it, to be compared with.
    if (pending.length <= PAGE_LENGTH && pending[0].version > 1 && !isComplete) {
      const earlier = await call("get_memory", { id: memory.id, version: pending[0].version - 1 }).catch((error) => {
        if (!failedWith(error, "NOT_FOUND")) throw error;
      });
      isComplete = !earlier;
      pending.unshift(...(earlier?.history ?? []));
    }
    const mayHaveMore = () => pending[0].version > 1 && !isComplete;
    let last = pending[pending.length - 1];
    for (
      let count = 0;
      count < PAGE_LENGTH && pending.length > (pending.length > 0 && mayHaveMore() ? 1 : 0);
      count++
    ) {
      last = /** @type {Version} */ (pending.pop());
      list.append(entry(memory, last, pending.at(-1)));
    }
    const more = button(`Show earlier ones: ${counted(pending.at(-1)?.version ?? 0, "version")}`, () =>
      attempt(showMore),
    );
    const hidden =
      last.version > 1 && h("p", { class: "hint" }, "The versions before these are private to its author.");
    const hadTheFocus = end.contains(document.activeElement);
    fill(end, pending.length > 0 ? more : hidden);
    if (hadTheFocus) more.focus();
  }
  attempt(showMore);
  return h("section", { class: "history" }, h("h2", {}, "History"), list, end);
}

/**
 * @param {Memory} memory
 * @param {Version} version
 * @param {Version | undefined} before
 */
function entry(memory, version, before) {
  const label = `Restore version ${version.version}`;
  const restore = () =>
    takeStep(
      label,
      [update(memory, { restore_version: version.version })],
      () => `Version ${version.version} is back.`,
    );
  const isHidden = version.visibility !== "team" && memory.visibility === "team";
  const canRestore = version.version < memory.version && version.change !== "forgotten" && !isHidden;
  const reason = version.reason?.replace(/^run \S+ was undone$/, "A step was undone");
  return h(
    "li",
    {},
    h(
      "div",
      { class: "facts" },
      h("strong", {}, `${spelt(version.change)} by ${version.changed_by}`),
      h("span", {}, `Version ${version.version}`),
      h("time", { datetime: version.changed_at }, moment(version.changed_at)),
      canRestore && member.mayWrite && memory.source !== "git" && button(label, restore, { class: "quiet" }),
    ),
    reason && h("p", { class: "hint" }, reason),
    version.changed && h("p", { class: "hint" }, `Changed: ${version.changed.join(", ").replaceAll("_", " ")}`),
    before && changes(memory.id, before, version),
  );
}

/**
 * @param {string} id
 * @param {Version} before
 * @param {Version} after
 */
function changes(id, before, after) {
  const fields = /** @type {const} */ (["project", "tags", "files", "when", "globs", "commands", "errors"]);
  const others = fields.map((name) => {
    const [old, now] = [before, after].map((version) => [version[name] ?? []].flat().join("\n"));
    return old !== now && [h("p", { class: "hint" }, FIELDS[name]), differences(old, now)];
  });
  const audience = after.visibility === "team" ? "It was shared with the team." : "It was made private.";
  return [
    before.truncated || after.truncated
      ? onRequest(id, before, after)
      : before.content !== after.content && differences(before.content, after.content),
    before.visibility !== after.visibility && h("p", { class: "hint" }, audience),
    others,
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
  details.addEventListener("toggle", () => details.append(loading(compare, false).element), { once: true });
  return details;
}
