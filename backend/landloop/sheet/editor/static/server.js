// Requests to the server, and the outbox: work stays in the browser's storage until the server has it.

import { settings } from "./state.js";

const TIMEOUT_MS = 30_000;
const DRAFT_DELAY_MS = 500; // A refit goes first.
const FOR_GOOD = [400, 404, 413]; // Sending such a message again would not help.

const failure = (message, status = 0) => Object.assign(new Error(message), { status });

export async function fetched(path, options = {}) {
  const reply = await fetch(settings.address + path, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options }).catch(() => {
    throw failure("The server is not answering.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) throw failure("You have been logged out. Reload the page to log in.", 401);
  throw failure((await reply.json().catch(() => ({}))).error ?? `The server answered ${reply.status}.`, reply.status);
}

export async function request(method, path, body = {}, options = {}) {
  const reply = await fetched(path, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...options });
  return reply.status === 204 ? null : reply.json();
}

/** With storage full or switched off, the outbox still lasts as long as the page. */
function stored(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

const ours = Object.entries(stored((storage) => ({ ...storage })) ?? {}).filter(([key]) => key.startsWith(settings.storage));
const outbox = new Map(ours.map(([key, text]) => [key.slice(settings.storage.length), text]));
let sending = Promise.resolve();
let timer;

export const refusals = [];
export const unsent = () => outbox.size;

/** Replace what waits to be sent for an edit. A verdict goes at once. */
export function send(edit, message) {
  outbox.set(edit, JSON.stringify(message));
  stored((storage) => storage.setItem(settings.storage + edit, outbox.get(edit)));
  clearTimeout(timer);
  timer = setTimeout(() => flush().catch(() => {}), message.mark ? 0 : DRAFT_DELAY_MS); // The next heartbeat tries again.
}

/** Resolves when the server has everything that was sent so far. */
export function flush() {
  sending = sending.catch(() => {}).then(async () => {
    for (const [edit, text] of [...outbox]) await deliver(edit, text);
  });
  return sending;
}

async function deliver(edit, text) {
  try {
    await request("PUT", `/${edit}`, JSON.parse(text));
  } catch (error) {
    if (error.status === 403) return outbox.delete(edit); // Someone else's: it stays in storage for them.
    if (!FOR_GOOD.includes(error.status)) throw error;
    refusals.push(error.message);
  }
  if (outbox.get(edit) === text) outbox.delete(edit);
  stored((storage) => storage.getItem(settings.storage + edit) === text && storage.removeItem(settings.storage + edit));
}
