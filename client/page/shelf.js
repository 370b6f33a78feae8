// What outlasts the tab: drafts and steps. The program keeps them, and while it cannot, the tab does.

import { call, connection } from "./api.js";

/** @type {Map<string, any>} */
const items = new Map();
/** What the program does not have yet. Null stands for a removal. @type {Record<string, unknown>} */
const unsent = JSON.parse(sessionStorage.getItem("unsent") ?? "{}");
let sending = Promise.resolve();

/** Another tab may have put something there. */
export async function readShelf() {
  await sending;
  const stored = await call("read_shelf").catch(() => undefined);
  // A step is changed in place by whatever follows it, so only drafts are read a second time.
  const isReadAgain = (/** @type {string} */ key) => key.startsWith("draft ");
  for (const key of items.keys()) if (stored && isReadAgain(key)) items.delete(key);
  for (const [key, value] of Object.entries({ ...stored?.items, ...unsent }))
    if (!items.has(key)) items.set(key, value);
}

export async function openShelf() {
  await readShelf();
  connection.addEventListener("online", send);
  addEventListener("beforeunload", (event) => {
    if (Object.entries(unsent).some(([key, value]) => key.startsWith("draft ") && value)) event.preventDefault();
  });
  send();
}

/**
 * @param {string} key
 * @param {unknown} value Null takes it off.
 */
export function shelve(key, value) {
  items.set(key, value);
  unsent[key] = structuredClone(value);
  sessionStorage.setItem("unsent", JSON.stringify(unsent));
  return send();
}

/** @param {string} prefix */
export function shelved(prefix) {
  return [...items].filter(([key, value]) => key.startsWith(prefix) && value).map(([, value]) => value);
}

/** One at a time, so that an older value never arrives after a newer one. */
function send() {
  const sendAll = async () => {
    for (const [key, value] of Object.entries(unsent)) {
      await call("put_on_shelf", { key, value });
      if (unsent[key] === value) delete unsent[key];
      sessionStorage.setItem("unsent", JSON.stringify(unsent));
    }
  };
  // After a failure it stays unsent, and closing the tab warns of that.
  sending = sending.then(sendAll).catch(() => undefined);
  return sending;
}
