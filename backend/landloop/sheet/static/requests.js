// Asking the server, for the sheet and the editor. A failure has a message to show, and a status: 0 for no answer.

const failure = (message, status = 0) => Object.assign(new Error(message), { status });

/** A `body` is sent as JSON. */
export async function ask(method, address, body, options = {}) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(address, { method, ...json, ...options }).catch(() => {
    throw failure("The server is not answering.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) throw failure("You have been logged out. Reload the page to log in.", 401);
  throw failure((await reply.json().catch(() => ({}))).error ?? `The server answered ${reply.status}.`, reply.status);
}
