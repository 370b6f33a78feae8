// Calls the program that serves this page, which passes each call on to the memory.

import { forPeople } from "./parts/words.js";

/** The program answers these by itself, so their replies say nothing of the server. */
const WITHOUT_THE_SERVER = ["read_markdown", "compare_texts", "read_shelf", "put_on_shelf"];

/** The codes of failures that say nothing of the call, and pass when the connection is back. */
const OUTAGES = ["UI_UNREACHABLE", "SERVER_UNREACHABLE", "CONNECTION_LOST", "DATABASE_UNAVAILABLE"];

export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(forPeople(code, message));
    this.code = code;
    this.isOutage = OUTAGES.includes(code);
  }
}

/** It has the events `offline`, with the failure, `online`, and `changed` after each step. */
export const connection = new EventTarget();

/** Until the server has said who this is, nothing is offered that writes. */
export const member = { user: "", tenant: "", mayWrite: false };

/** Takes the token out of the address, so that a link which is copied from there has none. */
export function keepToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", `/${location.hash}`);
}

/**
 * @template {keyof Results} Tool
 * @param {Tool} tool
 * @param {Record<string, unknown>} [given]
 * @returns {Promise<Results[Tool]>}
 */
export async function call(tool, given = {}) {
  const reply = await send(tool, given);
  const failure = reply.error && new Failure(reply.error.code, reply.error.message);
  if (failure?.isOutage) connection.dispatchEvent(new CustomEvent("offline", { detail: failure }));
  else if (!WITHOUT_THE_SERVER.includes(tool) && !reply.database?.error) connection.dispatchEvent(new Event("online"));
  if (failure) throw failure;
  return reply;
}

/**
 * @param {string} tool
 * @param {Record<string, unknown>} given
 */
async function send(tool, given) {
  const headers = { authorization: `Bearer ${localStorage.getItem("token")}` };
  let message = "`agent-memory ui` does not answer. Start it again, and open the address that it prints.";
  try {
    const response = await fetch(`/api/${tool}`, { method: "POST", headers, body: JSON.stringify(given) });
    if (response.ok) return await response.json();
    message = await response.text();
  } catch {
    // The message above says what a failed request means.
  }
  return { error: { code: "UI_UNREACHABLE", message } };
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/**
 * @param {unknown} error
 * @param {string} code
 */
export const failedWith = (error, code) => error instanceof Failure && error.code === code;
