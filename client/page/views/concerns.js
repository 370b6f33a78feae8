// What each kind of concern looks like, and what can be done about it.

import { call, member } from "../api.js";
import { fill, h } from "../dom.js";
import { excerpt, facts, sectionCard } from "../parts/cards.js";
import { differences } from "../parts/differences.js";
import { field, projectField, select } from "../parts/fields.js";
import { attempt, loading } from "../parts/states.js";
import { passage } from "../parts/text.js";
import { sentence, spelt } from "../parts/words.js";
import { forget, seenOf, update } from "../steps/take.js";

/**
 * One way to settle an item. With `controls`, a dialog asks for its values first.
 * @typedef {object} Remedy
 * @property {string} key
 * @property {string} label
 * @property {string} effect As the question before a bulk step lists it.
 * @property {(reply: Written) => string} done
 * @property {(values: Record<string, string>) => import("../steps/take.js").Change} change
 * @property {() => Promise<Child>} [controls]
 */

/** What accepting a proposal does, by its verdict. @type {Record<string, string>} */
const VERDICTS = {
  new: "Commit it to the documentation in git",
  documented: "Link it to the section that says the same",
  contradicted: "Retire it, as the documentation says otherwise",
  transient: "Leave it out of the documentation, as it will not last",
};

/** @param {Written} reply */
export const moved = ({ memory }) => `Moved to ${memory?.project}.`;

/**
 * The key `a` always accepts or keeps, and `r` rejects or forgets.
 * @param {Concern} item
 * @returns {Remedy[]}
 */
export function remedies(item) {
  const { memory, rivals: [rival] = [] } = item;
  /** @type {(key: string, label: string, effect: string, done: string, change: Remedy["change"]) => Remedy} */
  const remedy = (key, label, effect, done, change) => ({ key, label, effect, done: () => done, change });
  /** @type {(edit: Record<string, unknown>, ...others: Memory[]) => Remedy["change"]} */
  const edit =
    (given, ...others) =>
    () =>
      update(memory, given, ...others);
  // A rule that follows a file in git is changed there.
  const forgetting =
    memory.source === "git" ? [] : [remedy("r", "Forget", "Forget the note", "Forgotten.", () => forget(memory))];
  switch (item.concern) {
    case "exposed":
      return [
        remedy("a", "Keep it shared", "Keep the note shared", "It stays shared.", edit({ visibility: "team" })),
        remedy("r", "Make it private", "Make the note private", "It is private now.", edit({ visibility: "private" })),
      ];
    case "conflict": {
      if (!rival) return [];
      /** @type {(key: string, place: string, winner: Memory, loser: Memory) => Remedy[]} */
      const keep = (key, place, winner, loser) => {
        const change = () => update(winner, { supersedes: loser.id }, loser);
        const isPossible = loser.source !== "git" && (winner.visibility === "team" || loser.visibility !== "team");
        return isPossible
          ? [remedy(key, `Keep the ${place}`, "", `The ${place} note has replaced the other.`, change)]
          : [];
      };
      const both = edit({ distinct_from: rival.id }, rival);
      return [
        ...keep("1", "first", memory, rival),
        ...keep("2", "second", rival, memory),
        remedy("a", "Both are true", "Settle a conflict by keeping both notes", "Both notes stay.", both),
      ];
    }
    case "scope": {
      const { project } = memory;
      const move = remedy("m", "Move", "Move the note", "", (values) => update(memory, { project: values.project }));
      return [
        remedy("a", `Keep in ${project}`, "Keep the note in its project", `It stays in ${project}.`, edit({ project })),
        { ...move, done: moved, controls: async () => projectField(project) },
        ...forgetting,
      ];
    }
    case "overruled": {
      const restore = edit({ restore_version: memory.version - 1 });
      return [remedy("a", "Restore", "Restore a contradicted note", "Restored.", restore), ...forgetting];
    }
    case "proposal":
      return ofProposal(item);
    default:
      return [remedy("a", "Still holds", "Confirm the note", "Confirmed.", edit({ confirm: true })), ...forgetting];
  }
}

/**
 * @param {Concern} item
 * @returns {Remedy[]}
 */
function ofProposal({ id, memory, proposal, mayChangeDocumentation }) {
  if (!proposal || proposal.review?.state === "queued") return [];
  /** @type {(key: string, label: string, effect: string, request: Record<string, string>) => Remedy} */
  const review = (key, label, effect, request) => ({
    key,
    label,
    effect,
    done: () => "",
    change: ({ text, file, heading }) => {
      const destination = file && (heading ? `${file}#${heading}` : file);
      return {
        tool: "review_proposal",
        given: { id, ...request, text, destination },
        seen: [seenOf(memory)],
        note: memory,
      };
    },
  });
  const controls = async () => {
    const failed = proposal.review?.state === "failed" ? proposal.review : undefined;
    const text = failed?.text ?? (await wholeText(memory));
    return [
      field("Wording", h("textarea", { name: "text", rows: 5, required: true, dir: "auto" }, text)),
      await destinationFields(failed?.destination ?? proposal.destination ?? ""),
    ];
  };
  const amend = { ...review("c", "Change and accept", "", { action: "accept", verdict: "new" }), controls };
  const mayAccept = mayChangeDocumentation || proposal.verdict !== "new";
  return [
    ...(mayAccept ? [review("a", "Accept", VERDICTS[proposal.verdict], { action: "accept" })] : []),
    ...(mayChangeDocumentation ? [amend] : []),
    review("r", "Reject", "Reject the proposal", { action: "reject" }),
  ];
}

/** @param {string} proposed As `SOURCE/FILE#HEADING`. */
async function destinationFields(proposed) {
  const [, proposedFile, proposedHeading] = proposed.match(/^([^#]*)#?(.*)$/) ?? [];
  const values = async (/** @type {string} */ kind, text = "") =>
    (await call("suggest", { kind, text })).results.map(({ value }) => value);
  const files = [...new Set([proposedFile, ...(await values("destination"))])].filter(Boolean);
  const file = select(
    "file",
    proposedFile,
    files.map((name) => [name, name]),
  );
  const heading = select("heading", "", []);
  const showHeadings = async () => {
    const names = await values("heading", file.value);
    const option = (/** @type {string} */ name) =>
      h("option", { value: name, selected: name === proposedHeading }, name);
    fill(heading, h("option", { value: "" }, "The end of the file"), names.map(option));
  };
  file.addEventListener("change", () => {
    fill(heading);
    attempt(showHeadings);
  });
  await showHeadings();
  return [field("File", file), field("Under", heading)];
}

/** @param {Memory} note */
async function wholeText({ id, version, content, truncated }) {
  return truncated ? (await call("get_memory", { id, version })).memory.content : content;
}

/**
 * Everything that speaks against a note, each as a notice.
 * @param {Memory} note
 * @param {Record<string, string>} [concerns]
 */
export function doubts({ stale = [], drift = [], project }, concerns = {}) {
  /** @type {(tone: string, title: string, text: string, commit?: string | null) => HTMLElement} */
  const notice = (tone, title, text, commit) =>
    h(
      "p",
      { class: `notice ${tone}` },
      h("strong", {}, title),
      commit && [" since ", h("code", {}, commit.slice(0, 10))],
      `: ${text}`,
    );
  const { exposed, wrong, overruled, ignored, scope } = concerns;
  return [
    exposed && notice("wrong", "Maybe private", "The team can read it, though it replaces a private note of yours."),
    wrong && notice("wrong", "Rated wrong", wrong.replace(/^it was rated wrong(: )?/, "") || "No reason was given."),
    overruled && notice("conflict", "Contradicted", sentence(overruled.split(". If that is right")[0])),
    stale.map(({ detail, commit }) => notice("stale", "Stale", detail, commit)),
    drift.map(({ detail, commit }) => notice("", "Drift", detail, commit)),
    ignored && notice("", "To no effect", sentence(ignored)),
    scope && notice("", "Maybe misfiled", `Nobody chose the project ${project} for it.`),
  ];
}

/** @param {Concern} item */
export function body({ memory, rivals: [rival, ...others] = [], proposal, reason, concerns, mayChangeDocumentation }) {
  /** @type {(note: Memory, concerns?: Record<string, string>) => HTMLElement} */
  const side = (note, own) => {
    // A badge does not repeat what the card says in words.
    const rest = { ...note, conflicts: undefined, stale: undefined, ratings: own ? undefined : note.ratings };
    return h("div", { class: "side-of" }, excerpt(note), doubts(note, own), facts(rest));
  };
  if (rival) {
    const isCut = [memory, rival].some((note) => note.truncated || passage(note.content).endsWith("…"));
    const compare = async () => differences(await wholeText(memory), await wholeText(rival));
    return [
      h("div", { class: "sides" }, side(memory, concerns), side(rival)),
      isCut && [h("p", { class: "hint" }, "How the second differs from the first:"), loading(compare, false).element],
      others.length > 0 && [
        h("p", { class: "hint" }, "The first also conflicts with these, which come next:"),
        h(
          "ul",
          { class: "effects" },
          others.map((other) => h("li", {}, excerpt(other))),
        ),
      ],
    ];
  }
  if (!proposal) return side(memory, concerns);
  const { verdict, destination, compared_with: section, review } = proposal;
  return [
    side(memory, concerns),
    h("p", {}, h("strong", {}, VERDICTS[verdict] ?? verdict), destination && [": ", h("code", {}, destination)]),
    section && h("details", {}, h("summary", {}, `Compared with ${section.path}: ${reason}`), sectionCard(section)),
    review?.state === "queued" &&
      h(
        "p",
        { class: "notice stale" },
        `${spelt(review.action)} is waiting. The server carries it out within a minute.`,
      ),
    review?.state === "failed" &&
      h("p", { class: "notice wrong" }, `Your last ${review.action} failed. ${sentence(review.outcome ?? "")}`),
    verdict === "new" &&
      member.mayWrite &&
      !mayChangeDocumentation &&
      h("p", { class: "hint" }, "Only a reviewer whom the operator has named can accept this."),
  ];
}
