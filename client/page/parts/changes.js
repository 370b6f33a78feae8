// The changes that the page makes to notes. Each gives the function that undoes it.

import { call } from "../api.js";

/** @typedef {() => Promise<unknown>} Undo */

/**
 * The version that each undoing has led to, under the id and the version that it brought back. With
 * it, several changes to one note can be undone in turn.
 * @type {Map<string, number>}
 */
const restorations = new Map();

/** @param {Memory} note */
const versionOf = ({ id, version }) => restorations.get(`${id} ${version}`) ?? version;

/**
 * It fails if someone else has changed the note since it was read.
 * @param {Memory} note
 * @param {Record<string, unknown>} edit
 * @returns {Promise<Undo>}
 */
export async function update(note, edit) {
  const { memory } = await call("update_memory", { id: note.id, expected_version: versionOf(note), ...edit });
  return () => putBack(note, memory);
}

/**
 * @param {Memory} note
 * @returns {Promise<Undo>}
 */
export async function forget(note) {
  const { memory } = await call("forget_memory", { id: note.id, expected_version: versionOf(note) });
  return () => putBack(note, memory);
}

/**
 * @param {Memory} note
 * @param {string} rating
 * @param {string} reason
 */
export async function rate(note, rating, reason) {
  await call("rate_memory", { id: note.id, expected_version: versionOf(note), rating, reason });
}

/**
 * Says who may read a note. Restoring a version would not undo that.
 * @param {Memory} note
 * @param {string} visibility
 * @returns {Promise<Undo>}
 */
export async function share(note, visibility) {
  const { memory } = await call("update_memory", { id: note.id, expected_version: versionOf(note), visibility });
  return () => update(memory, { visibility: note.visibility });
}

/**
 * @param {Memory} winner
 * @param {Memory} loser
 * @returns {Promise<Undo>}
 */
export async function supersede(winner, loser) {
  await call("update_memory", { id: winner.id, expected_version: versionOf(winner), supersedes: loser.id });
  const { memory } = await call("get_memory", { id: loser.id });
  return () => putBack({ ...loser, version: memory.version - 1 }, memory, loser);
}

/**
 * @param {Memory} before
 * @param {Memory} after
 * @param {Memory} shown The version that the page has on show.
 */
async function putBack(before, after, shown = before) {
  const request = { id: before.id, restore_version: before.version, expected_version: versionOf(after) };
  let { memory } = await call("update_memory", request);
  // A restored version is active, whatever it was.
  if (before.status !== "active") {
    ({ memory } = await call("forget_memory", { id: before.id, expected_version: memory.version }));
  }
  if (memory.content.includes(shown.content)) restorations.set(`${shown.id} ${shown.version}`, memory.version);
}
