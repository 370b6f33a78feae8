// The address holds the view and all of its settings, as in `#/search?q=pool&project=api`.

/** @typedef {Record<string, string>} Settings */

/**
 * @param {string} view
 * @param {Record<string, string | undefined>} [settings] Those that are empty are left out.
 */
export function address(view, settings = {}) {
  const given = Object.entries(settings).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `#/${view}${given.length > 0 ? "?" : ""}${new URLSearchParams(given)}`;
}

export function currentRoute() {
  const [view, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: view || "search", settings: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/**
 * Puts a view's new settings in the address, without showing the view anew. Typing replaces the
 * last entry of the history, so that Back does not go through it letter by letter.
 * @param {Settings} settings
 * @param {boolean} isTyping
 */
export function remember(settings, isTyping) {
  const next = address(currentRoute().view, settings);
  if (next !== location.hash) history[isTyping ? "replaceState" : "pushState"](history.state, "", next);
}

/** @param {string} id */
export const noteAddress = (id) => address("note", { id });

/** @param {Pick<Passage, "source" | "path" | "heading" | "start_line">} section */
export const sectionAddress = ({ source, path, heading, start_line: line }) =>
  address("document", { source, path, heading, line: heading && `${line}` });
