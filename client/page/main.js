// The frame around every view: the navigation, the theme, and the notice while offline.

import { call, connection, keepToken } from "./api.js";
import { button, fill, h, isTyping, part, svg } from "./dom.js";
import { empty } from "./parts/states.js";
import { number } from "./parts/words.js";
import { address, currentRoute } from "./routes.js";
import { attention } from "./views/attention.js";
import { documents, section } from "./views/documents.js";
import { graph } from "./views/graph.js";
import { note } from "./views/note.js";
import { overview } from "./views/overview.js";
import { search } from "./views/search.js";
import { session, sessions } from "./views/sessions.js";

/** @typedef {(settings: import("./routes.js").Settings, left: AbortSignal) => Child} View */

/** Each view, with the tab that it belongs to. @type {Record<string, [View, string]>} */
const VIEWS = {
  search: [search, "search"],
  note: [note, "search"],
  attention: [attention, "attention"],
  sessions: [sessions, "sessions"],
  session: [session, "sessions"],
  documents: [documents, "documents"],
  document: [section, "documents"],
  graph: [graph, "graph"],
  overview: [overview, "overview"],
};

/** Each tab's view, its label, and the outline of its icon. */
const TABS = [
  ["search", "Search", "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l5 5"],
  ["attention", "Attention", "M5 21V4h13l-3 4.5 3 4.5H5"],
  ["sessions", "Sessions", "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M12 7v5l3 2"],
  ["documents", "Documents", "M6 3h8l5 5v13H6zM14 3v5h5M9 13h7M9 17h7"],
  ["graph", "Graph", "M3 10h5v5H3zM16 3h5v5h-5zM16 16h5v5h-5zM8 12l8-6M8 13l8 5"],
  ["overview", "Overview", "M4 4v16h17M9 16v-4M14 16V7M19 16v-7"],
];
const THEMES = ["auto", "light", "dark"];
const RETRY_MILLISECONDS = 5000;

const waiting = h("span", { class: "count" });
let leaving = new AbortController();
let countTimer = 0;
let retryTimer = 0;

function show() {
  leaving.abort();
  leaving = new AbortController();
  const { view, settings } = currentRoute();
  const [render, tab] = Object.hasOwn(VIEWS, view) ? VIEWS[view] : [missing, ""];
  const main = fill(part("view"), render(settings, leaving.signal));
  for (const link of part("navigation").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === address(tab) ? "page" : null;
  }
  document.title = `${main.querySelector("h1")?.textContent} · agent-memory`;
  // On a phone, a focused field would bring up the keyboard at every step.
  const field = matchMedia("(pointer: fine)").matches ? main.querySelector("input[type=search]") : null;
  (field instanceof HTMLElement ? field : main).focus({ preventScroll: true });
  scrollTo(0, 0);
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
async function showMemberAndCount() {
  await Promise.allSettled([
    call("healthcheck").then(({ caller }) => {
      fill(part("member"), h("strong", {}, caller.user), ` in ${caller.tenant}`);
    }),
    call("list_concerns", { concern: "overruled" }).then(({ counts }) => {
      const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
      waiting.textContent = total > 999 ? "999+" : total > 0 ? number(total) : "";
    }),
  ]);
}

/** @param {string} cause */
function showOffline(cause) {
  if (!part("offline").hasChildNodes()) {
    const words = h("p", {}, h("strong", {}, "Offline. "), `${cause.replace(/\.$/, "")}. What you have typed is kept.`);
    fill(part("offline"), words, button("Try now", showMemberAndCount));
  }
  clearTimeout(retryTimer);
  retryTimer = setTimeout(showMemberAndCount, RETRY_MILLISECONDS);
}

keepToken();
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
connection.addEventListener("online", () => {
  if (!part("offline").hasChildNodes()) return;
  fill(part("offline"));
  for (const retry of document.querySelectorAll("button.retry")) /** @type {HTMLElement} */ (retry).click();
});
connection.addEventListener("changed", () => {
  clearTimeout(countTimer);
  countTimer = setTimeout(showMemberAndCount, 400);
});
addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event)) return;
  event.preventDefault();
  const field = document.querySelector("input[type=search]");
  if (field instanceof HTMLElement) field.focus();
  else location.hash = address("search");
});
show();
showMemberAndCount();
