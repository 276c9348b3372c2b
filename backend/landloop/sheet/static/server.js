// The sheet's requests. A failure is an error whose message can be shown.

const address = document.getElementById("desk").dataset.sheets;

export async function post(path, body = {}, options = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(address + path, { ...request, ...options }).catch(() => {
    throw new Error("The server is not answering. Your marks are still here; try again when it is back.");
  });
  if (reply.status === 401) throw new Error("You have been logged out. Reload the page to log in; your marks are kept.");
  if (!reply.ok) throw new Error((await reply.json().catch(() => ({}))).error ?? `The server answered ${reply.status}.`);
  return reply.text();
}
