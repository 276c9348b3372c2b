// The sheet's requests. A failure is an error whose message can be shown.

import { ask } from "./requests.js";

const address = document.getElementById("desk").dataset.sheets;

export async function post(path, body = {}, options = {}) {
  const reply = await ask("POST", address + path, body, options).catch((error) => {
    throw [0, 401].includes(error.status) ? new Error(`${error.message} Your marks are kept.`) : error;
  });
  return reply.text();
}
