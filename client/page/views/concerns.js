// What each kind of concern looks like in the queue, and what can be done about it.

import { call } from "../api.js";
import { h } from "../dom.js";
import { byline, excerpt, sectionCard } from "../parts/cards.js";
import { forget, share, supersede, update } from "../parts/changes.js";
import { field, projectField } from "../parts/fields.js";
import { spelt } from "../parts/words.js";

/** @typedef {import("../parts/changes.js").Undo} Undo */

/**
 * One way to settle an item. With `controls`, a dialog asks for its values first.
 * @typedef {object} Remedy
 * @property {string} key
 * @property {string} label
 * @property {string} done
 * @property {(values: Record<string, string>) => Promise<Undo>} apply
 * @property {() => Promise<Child>} [controls]
 */

/** What accepting a proposal does, by its verdict. @type {Record<string, string>} */
const VERDICTS = {
  new: "Add it to the documentation",
  documented: "Link it to the section that says the same",
  contradicted: "Retire it, as the documentation says otherwise",
  transient: "Leave it out of the documentation, as it will not last",
};

/**
 * The key `a` always accepts or keeps, and `r` rejects or forgets.
 * @param {Concern} item
 * @param {boolean} mayChangeDocumentation
 * @returns {Remedy[]}
 */
export function remedies(item, mayChangeDocumentation) {
  const { memory, rivals = [] } = item;
  const forgetting = { key: "r", label: "Forget", done: "Forgotten", apply: () => forget(memory) };
  switch (item.concern) {
    case "exposed":
      return [
        { key: "a", label: "Keep it shared", done: "Kept", apply: () => share(memory, "team") },
        { key: "r", label: "Make it private", done: "Made private", apply: () => share(memory, "private") },
      ];
    case "conflict":
      return [
        { key: "1", label: "Keep the first", done: "Settled", apply: () => supersede(memory, rivals[0]) },
        { key: "2", label: "Keep the second", done: "Settled", apply: () => supersede(rivals[0], memory) },
        {
          key: "a",
          label: "Both are true",
          done: "Settled",
          apply: () => update(memory, { distinct_from: rivals[0].id }),
        },
      ];
    case "scope":
      return [
        {
          key: "a",
          label: `Keep in ${memory.project}`,
          done: "Filed",
          apply: () => update(memory, { project: memory.project }),
        },
        {
          key: "m",
          label: "Move",
          done: "Moved",
          controls: async () => projectField(memory.project),
          apply: ({ project }) => update(memory, { project }),
        },
        forgetting,
      ];
    case "overruled":
      return [
        {
          key: "a",
          label: "Restore",
          done: "Restored",
          apply: () => update(memory, { restore_version: memory.version - 1 }),
        },
        forgetting,
      ];
    case "proposal":
      return ofProposal(item, mayChangeDocumentation);
    default:
      return [
        { key: "a", label: "Still holds", done: "Confirmed", apply: () => update(memory, { confirm: true }) },
        forgetting,
      ];
  }
}

/**
 * @param {Concern} item
 * @param {boolean} mayChangeDocumentation
 * @returns {Remedy[]}
 */
function ofProposal({ id, memory, proposal }, mayChangeDocumentation) {
  const review = async (/** @type {Record<string, unknown>} */ request) => {
    await call("review_proposal", { id, ...request });
    return () => call("review_proposal", { id, action: "undo" });
  };
  if (proposal?.review?.state === "queued") return [];
  const controls = async () => {
    const whole = (await call("get_memory", { id: memory.id })).memory;
    return [
      field("Wording", h("textarea", { name: "text", rows: 5, required: true }, whole.content)),
      field(
        "File, such as AGENTS.md or guide.md#Heading",
        h("input", { name: "destination", value: proposal?.destination ?? "" }),
      ),
    ];
  };
  const mayAccept = mayChangeDocumentation || proposal?.verdict !== "new";
  const amend = { key: "c", label: "Change and accept", done: "Accepted", controls };
  return [
    ...(mayAccept ? [{ key: "a", label: "Accept", done: "Accepted", apply: () => review({ action: "accept" }) }] : []),
    ...(mayChangeDocumentation
      ? [{ ...amend, apply: (/** @type {object} */ values) => review({ action: "accept", verdict: "new", ...values }) }]
      : []),
    { key: "r", label: "Reject", done: "Rejected", apply: () => review({ action: "reject" }) },
  ];
}

/**
 * @param {Concern} item
 * @param {boolean} mayChangeDocumentation
 */
export function body({ memory, rivals, proposal, reason }, mayChangeDocumentation) {
  const side = (/** @type {Memory} */ note) =>
    h("div", { class: "side-of" }, excerpt(note), h("div", { class: "facts" }, byline(note)));
  if (rivals) return h("div", { class: "sides" }, side(memory), side(rivals[0]));
  if (!proposal) return [side(memory), h("p", { class: "hint" }, reason.charAt(0).toUpperCase() + reason.slice(1))];
  const { verdict, destination, compared_with: section, review } = proposal;
  return [
    side(memory),
    h("p", {}, h("strong", {}, VERDICTS[verdict] ?? verdict), destination && [": ", h("code", {}, destination)]),
    section && h("details", {}, h("summary", {}, `Compared with ${section.path}: ${reason}`), sectionCard(section)),
    review?.state === "queued" &&
      h("p", { class: "notice" }, `${spelt(review.action)} is queued. The server carries it out within a minute.`),
    review?.state === "failed" && h("p", { class: "problem" }, `Your last ${review.action} failed: ${review.outcome}`),
    verdict === "new" &&
      !mayChangeDocumentation &&
      h("p", { class: "hint" }, "Only a reviewer whom the operator has named can accept this."),
  ];
}
