// The frame around every view: the navigation, the theme, and the notice while offline.

import { call, connection, keepToken, member } from "./api.js";
import { button, fill, h, ignoreDoubleClicks, isTyping, part, svg } from "./dom.js";
import { empty } from "./parts/states.js";
import { number } from "./parts/words.js";
import { address, currentRoute } from "./routes.js";
import { openShelf } from "./shelf.js";
import { canUndo, isOpen, steps } from "./steps/journal.js";
import { watchReviews } from "./steps/reviews.js";
import { undo } from "./steps/undo.js";
import { activity } from "./views/activity.js";
import { attention } from "./views/attention.js";
import { documents, section } from "./views/documents.js";
import { graph } from "./views/graph.js";
import { note } from "./views/note.js";
import { overview } from "./views/overview.js";
import { rules } from "./views/rules.js";
import { search } from "./views/search.js";
import { handoffs, session, sessions } from "./views/sessions.js";
import { told } from "./views/told.js";
import { write } from "./views/write.js";

/** @typedef {(settings: import("./routes.js").Settings) => Child} View */

/** Each view, with the tab that it belongs to. @type {Record<string, [View, string]>} */
const VIEWS = {
  search: [search, "search"],
  note: [note, "search"],
  write: [write, ""],
  steps: [activity, ""],
  attention: [attention, "attention"],
  rules: [rules, "rules"],
  sessions: [sessions, "sessions"],
  session: [session, "sessions"],
  handoffs: [handoffs, "sessions"],
  told: [told, "sessions"],
  documents: [documents, "documents"],
  document: [section, "documents"],
  graph: [graph, "graph"],
  overview: [overview, "overview"],
};

/** Each tab's view, its label, and the outline of its icon. */
const TABS = [
  ["search", "Search", "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l5 5"],
  ["attention", "Attention", "M5 21V4h13l-3 4.5 3 4.5H5"],
  ["rules", "Rules", "M12 3l8 3v6c0 4.5-3.5 7.5-8 9c-4.5-1.5-8-4.5-8-9V6zM9 12l2 2l4-4"],
  ["sessions", "Sessions", "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M12 7v5l3 2"],
  ["documents", "Documents", "M6 3h8l5 5v13H6zM14 3v5h5M9 13h7M9 17h7"],
  ["graph", "Graph", "M3 10h5v5H3zM16 3h5v5h-5zM16 16h5v5h-5zM8 12l8-6M8 13l8 5"],
  ["overview", "Overview", "M4 4v16h17M9 16v-4M14 16V7M19 16v-7"],
];
const THEMES = ["auto", "light", "dark"];
const RETRY_MILLISECONDS = 5000;
const COUNT_MILLISECONDS = 30_000;
const MAX_KEPT_VIEWS = 12;

/** The views that were left, by their address, as Back is to find them.
 * @type {Map<string, { nodes: Node[], scroll: number, focused: Element | null }>}
 */
const left = new Map();
const waiting = h("span", { class: "count" });
let scroll = 0;
let countTimer = 0;

/** @param {HashChangeEvent} [event] */
function show(event) {
  const main = part("view");
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  // The editor is made anew from its draft.
  if (event && !main.querySelector(".editor")) {
    left.set(new URL(event.oldURL).hash, { nodes: [...main.childNodes], scroll, focused: document.activeElement });
  }
  const kept = history.state?.wasShown ? left.get(location.hash) : undefined;
  left.delete(location.hash);
  for (const oldest of [...left.keys()].slice(0, -MAX_KEPT_VIEWS)) left.delete(oldest);
  history.replaceState({ wasShown: true }, "");

  const { view, settings } = currentRoute();
  const [render, tab] = Object.hasOwn(VIEWS, view) ? VIEWS[view] : [missing, ""];
  fill(main, kept?.nodes ?? render(settings));
  for (const link of part("navigation").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === address(tab) ? "page" : null;
  }
  document.title = `${main.querySelector("h1")?.textContent} · agent-memory`;
  // On a phone, a focused field would bring up the keyboard at every step.
  const field = matchMedia("(pointer: fine)").matches ? main.querySelector("input[type=search]") : null;
  const target = kept?.focused && main.contains(kept.focused) ? kept.focused : field;
  (target instanceof HTMLElement ? target : main).focus({ preventScroll: true });
  scrollTo(0, kept?.scroll ?? 0);
  if (kept) refresh();
  else showCount(300);
}

/** Has each part of the view that depends on the store load anew, in its place. */
function refresh() {
  for (const live of part("view").querySelectorAll(".live")) live.dispatchEvent(new Event("refresh"));
  showSteps();
  showCount(0);
}

function missing() {
  return [h("h1", {}, "Not found"), empty("There is no such view", "Choose one from the navigation.")];
}

/** @param {string} theme */
function setTheme(theme) {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
  part("theme").textContent = `Theme: ${theme}`;
}

/** A failure here shows as the notice of an outage, or else in the view. */
async function meetMember() {
  const caller = (await call("healthcheck").catch(() => undefined))?.caller;
  if (!caller) return;
  Object.assign(member, { user: caller.user, tenant: caller.tenant, mayWrite: !caller.read_only });
  fill(part("member"), h("strong", {}, caller.user), ` in ${caller.tenant}`, caller.read_only && ", reading only");
  fill(part("writing"), member.mayWrite && h("a", { class: "button primary", href: address("write") }, "Write a note"));
  showSteps();
}

function showSteps() {
  const [all, hadTheFocus] = [member.mayWrite ? steps() : [], part("steps").contains(document.activeElement)];
  const [latest, open] = [all.find(canUndo), all.filter(isOpen)];
  const link = h("a", { href: address("steps") }, "Your steps", open.length > 0 && ` (${open.length} waiting)`);
  const undoing = latest && button(`Undo: ${latest.label}`, () => undo(), { class: "quiet", "aria-keyshortcuts": "u" });
  fill(part("steps"), member.mayWrite && link, undoing);
  if (hadTheFocus) (undoing ?? link).focus();
}

/** It also finds out when an outage is over. @param {number} delay */
function showCount(delay) {
  const count = async () => {
    countTimer = setTimeout(count, COUNT_MILLISECONDS);
    if (document.hidden) return;
    const page = await call("list_concerns", { concern: "exposed" }).catch(() => undefined);
    const total = Object.values(page?.counts ?? {}).reduce((sum, more) => sum + more, 0);
    if (page) waiting.textContent = total > 999 ? "999+" : total > 0 ? number(total) : "";
  };
  clearTimeout(countTimer);
  countTimer = setTimeout(count, delay);
}

/** @param {string} cause */
function showOffline(cause) {
  if (!part("offline").hasChildNodes()) {
    const words = h("p", {}, h("strong", {}, "Offline. "), `${cause} What you have typed is kept.`);
    fill(
      part("offline"),
      words,
      button("Try now", () => showCount(0)),
    );
  }
  showCount(RETRY_MILLISECONDS);
}

async function showOnline() {
  if (!part("offline").hasChildNodes()) return;
  fill(part("offline"));
  for (const message of document.querySelectorAll(".of-an-outage")) message.replaceChildren();
  if (member.user === "") await meetMember().then(() => show());
  for (const retry of document.querySelectorAll(".loaded:not(.live) button.retry")) {
    /** @type {HTMLElement} */ (retry).click();
  }
  refresh();
}

keepToken();
ignoreDoubleClicks();
history.scrollRestoration = "manual";
setTheme(localStorage.getItem("theme") ?? "auto");
fill(
  part("navigation"),
  TABS.map(([view, label, outline]) => {
    const icon = svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: outline }));
    return h("a", { href: address(view) }, icon, h("span", {}, label), view === "attention" && waiting);
  }),
);
part("skip").addEventListener("click", () => part("view").focus());
part("theme").addEventListener("click", () => {
  setTheme(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme ?? "") + 1) % THEMES.length]);
});
connection.addEventListener("offline", (event) => showOffline(/** @type {CustomEvent} */ (event).detail.message));
connection.addEventListener("online", showOnline);
connection.addEventListener("changed", refresh);
addEventListener("scroll", () => (scroll = scrollY), { passive: true });
addEventListener("focus", () => showCount(0));
addEventListener("keydown", (event) => {
  const isInTheEmptySearch =
    event.target instanceof HTMLInputElement && event.target.type === "search" && !event.target.value;
  if (event.key === "/" && isInTheEmptySearch) event.preventDefault();
  if (isTyping(event) || event.repeat) return;
  if (event.key === "u" && member.mayWrite) undo();
  if (event.key !== "/") return;
  event.preventDefault();
  const field = document.querySelector("input[type=search]");
  if (field instanceof HTMLElement) field.focus();
  else location.hash = address("search");
});
await Promise.all([meetMember(), openShelf()]);
addEventListener("hashchange", show);
show();
showSteps();
watchReviews();
