// Requests to the server, and the outbox: work stays in the browser's storage until the server has it.

import { ask } from "../../static/requests.js";
import { settings } from "./state.js";

const TIMEOUT_MS = 30_000;
const DRAFT_DELAY_MS = 500; // A refit goes first.
const FOR_GOOD = [400, 404, 413]; // Sending such a message again would not help.

export const fetched = (method, path, body, options) =>
  ask(method, settings.address + path, body, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });

export async function request(...parts) {
  const reply = await fetched(...parts);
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

// A last try, so that the work need not wait for this browser's next visit.
addEventListener("pagehide", () => {
  for (const [edit, text] of outbox) request("PUT", `/${edit}`, JSON.parse(text), { keepalive: true }).catch(() => {});
});
