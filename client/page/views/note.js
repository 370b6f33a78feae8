// One note: its text, what is known of it, and all that a member can do to it.

import { call, member } from "../api.js";
import { button, h } from "../dom.js";
import { effectsInWords, facts, triggerList } from "../parts/cards.js";
import { ask, field, projectField } from "../parts/fields.js";
import { ratingButtons } from "../parts/ratings.js";
import { loading } from "../parts/states.js";
import { verbatim } from "../parts/text.js";
import { moment, opening, spelt } from "../parts/words.js";
import { address, noteAddress, sectionAddress } from "../routes.js";
import { forget, seenOf, takeStep, update } from "../steps/take.js";
import { doubts, moved } from "./concerns.js";
import { dateOf, draftOf, expiryOf } from "./drafts.js";
import { versions } from "./history.js";

/** @param {import("../routes.js").Settings} settings */
export function note({ id }) {
  const page = loading(async () => layout(await call("get_memory", { id })));
  return [h("div", { class: "heading" }, h("h1", {}, "Note ", h("code", {}, id))), page.element];
}

/** @param {ShownNote} shown */
function layout(shown) {
  const { memory, history, related, concerns } = shown;
  const body = h(
    "section",
    { class: "card note" },
    h("h2", { class: "unseen" }, "Text"),
    facts(memory),
    verbatim(memory.content),
    member.mayWrite && h("div", { class: "actions" }, buttons(shown)),
  );
  const main = [standing(memory), doubts(memory, concerns), body, versions(memory, history)];
  const aside = [ratings(shown), triggers(memory), code(memory), relatives(related), particulars(memory)];
  return h("div", { class: "columns" }, h("div", {}, main), h("div", { class: "aside" }, aside));
}

/** @param {ShownNote} shown */
function buttons({ memory, concerns }) {
  /** @type {(label: string, edit: Record<string, unknown>, done: (reply: Written) => string) => Promise<void>} */
  const change = (label, edit, done) => takeStep(label, [update(memory, edit)], done);
  if (memory.status !== "active") {
    // The version that the documentation has retired carries the request to review it.
    const version = memory.version - (concerns?.overruled ? 1 : 0);
    const restore = () => change("Restore", { restore_version: version }, () => "Restored.");
    return memory.source !== "git" && button("Restore", restore, { name: "removal" });
  }
  const [confirming, confirmed] = memory.archived
    ? ["Make it a note", "It is a note now, which agents can be told."]
    : ["Confirm", "Confirmed that it still holds."];
  const confirm = button(confirming, () => change(confirming, { confirm: true }, () => confirmed), { name: "confirm" });
  if (memory.source === "git") return confirm;

  const pinning = memory.pinned ? "Unpin" : "Pin";
  const move = () =>
    ask("Move the note", "Move", projectField(memory.project), ({ project }) => change("Move", { project }, moved));
  const expire = () => {
    const input = h("input", { type: "date", name: "day", value: dateOf(memory.expires_at) });
    ask("When the note expires", "Set", field("Its last day, or none", input), ({ day }) =>
      change("Set the expiry", { expires_at: expiryOf(day) }, expiring),
    );
  };
  const share = () =>
    ask("Share the note", "Share", h("p", {}, "Your whole team will be able to read it."), () =>
      change("Share", { visibility: "team" }, () => "The team can read it now."),
    );
  const hide = () => change("Make it private", { visibility: "private" }, () => "Only you can read it now.");
  const [audience, changeAudience] = memory.visibility === "team" ? ["Make it private", hide] : ["Share", share];
  return [
    h("a", { class: "button primary", name: "edit", href: address("write", { id: memory.id }) }, "Edit"),
    confirm,
    !memory.handoff && button(pinning, () => change(pinning, { pinned: !memory.pinned }, pinned), { name: "pin" }),
    button("Move", move, { name: "move" }),
    button("Expiry", expire, { name: "expiry" }),
    memory.author === member.user && button(audience, changeAudience, { name: "audience" }),
    h("a", { class: "button", href: address("write", { replaces: memory.id }) }, "Replace"),
    button("Forget", () => takeStep("Forget", [forget(memory)], () => "Forgotten."), {
      name: "removal",
      class: "removal",
    }),
  ];
}

/** @param {Written} reply */
function pinned({ memory }) {
  if (!memory?.pinned) return "Unpinned.";
  if (memory.expired) return "Pinned, but it has expired, so no brief has it.";
  return `Pinned. It opens ${memory.visibility === "team" ? "every brief" : "your briefs"} of ${memory.project}.`;
}

/** @param {Written} reply */
function expiring({ memory }) {
  if (!memory?.expires_at) return "It no longer expires.";
  return memory.expired ? "It has expired, so no agent is told of it." : `It expires on ${moment(memory.expires_at)}.`;
}

/** What a reader should know before the text. @param {Memory} memory */
function standing({ id, status, expired, archived, source, provenance, superseded_by: successor, conflicts }) {
  const notice = (/** @type {Child[]} */ ...words) => h("p", { class: "notice" }, words);
  const link = (/** @type {string} */ other) => h("a", { href: noteAddress(other) }, other);
  const draft = member.mayWrite ? draftOf(id) : undefined;
  return [
    draft && notice("You have a draft of it. ", h("a", { href: address("write", { id }) }, "Go on with it")),
    status === "forgotten" && notice("This note is forgotten, so no agent is told of it."),
    status === "superseded" &&
      successor?.startsWith("m") &&
      notice("This note has been replaced by ", link(successor), "."),
    status === "active" && expired && notice("This note has expired, so no agent is told of it."),
    status === "active" &&
      archived &&
      notice("This is in the archive: it came in bulk, and nobody has chosen it as a note."),
    source === "git" && notice(`This rule follows ${provenance?.source} in git. Change it there.`),
    conflicts &&
      h(
        "p",
        { class: "notice conflict" },
        h("strong", {}, "In conflict"),
        " with ",
        conflicts.map((it) => [link(it), " "]),
      ),
  ];
}

/** @param {ShownNote} shown */
function ratings({ memory, own_rating: own }) {
  const counts = Object.entries(memory.ratings ?? {}).map(([rating, count]) => `${count} ${rating}`);
  return h(
    "section",
    {},
    h("h2", {}, member.mayWrite ? "Your rating" : "Ratings"),
    ratingButtons(seenOf(memory), own),
    h("p", { class: "hint" }, counts.length > 0 ? `The team: ${counts.join(", ")}.` : "Nobody has rated it."),
    memory.effects && h("p", { class: "hint" }, `${effectsInWords(memory.effects)}.`),
  );
}

/** @param {Memory} memory */
function triggers(memory) {
  const { project, commands = [], errors = [], when = [] } = memory;
  const examples = { command: commands[0], error: errors[0], prompt: when[0] };
  const [moment = "path", text = ""] = Object.entries(examples).find(([, example]) => example) ?? [];
  const list = triggerList(memory);
  const trial = h("a", { href: address("rules", { project, moment, text }) }, "Try them");
  return h("section", {}, h("h2", {}, "Triggers"), list ? [list, trial] : h("p", { class: "hint" }, "It has none."));
}

/** @param {Memory} memory */
function code({ anchors = [] }) {
  const items = anchors.map(({ kind, name, path }) =>
    h(
      "li",
      {},
      kind === "symbol" && [h("code", {}, name), " in "],
      h("a", { href: address("search", { file: path }) }, path),
    ),
  );
  return h(
    "section",
    {},
    h("h2", {}, "Code"),
    items.length > 0 ? h("ul", {}, items) : h("p", { class: "hint" }, "It is anchored to no file."),
  );
}

/** @param {Related[]} related */
function relatives(related) {
  const link = (/** @type {Related} */ item) => {
    if ("content" in item) return h("a", { href: noteAddress(item.id), dir: "auto" }, opening(item.content, 90));
    if ("title" in item) return h("a", { href: address("session", { id: item.id }) }, item.title);
    return h("a", { href: sectionAddress(item) }, `${item.path} › ${item.heading}`);
  };
  const items = related.map((item) => h("li", {}, h("span", { class: "hint" }, spelt(item.relation)), link(item)));
  return items.length > 0 && h("section", {}, h("h2", {}, "Related"), h("ul", { class: "relatives" }, items));
}

/**
 * What a note's file said of its readers elsewhere, which counts for nothing here.
 * @param {Memory["provenance"]} provenance
 */
function claims({ confirmed_by: confirmer, ratings: counts = {}, rating_reasons: reasons = [] } = {}) {
  return [
    ...(confirmer ? [`a confirmation by ${confirmer}`] : []),
    ...Object.entries(counts).map(([rating, count]) => `${count} ${rating}`),
    ...reasons.map(({ rating, reason }) => `${rating}: ${reason}`),
  ].join("; ");
}

/** @param {Memory} memory */
function particulars(memory) {
  const details = {
    "Saved by": memory.author_name ?? memory.author,
    "Imported from": memory.provenance?.source,
    "Its import claims": claims(memory.provenance),
    Confirmed: memory.confirmed_at && `${memory.confirmed_by}, ${moment(memory.confirmed_at)}`,
    Branch: memory.branch,
    Commit: memory.commit?.slice(0, 10),
  };
  const rows = Object.entries(details).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]);
  const graph = h("a", { href: address("graph", { start: memory.id }) }, "Open in the graph");
  return h("section", {}, h("h2", {}, "Details"), h("dl", {}, rows), graph);
}
