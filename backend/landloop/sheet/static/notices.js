// A verdict is saved some time after Enter, so the page keeps asking whether any was dropped or is held up.

import { heardUntil, rememberHeard } from "./memory.js";
import { post } from "./server.js";

const REFRESH_MS = 3000;
const notices = document.getElementById("notices");
let shown = "";

async function refresh() {
  const fresh = await post("/notices", { since: heardUntil() }).catch(() => shown);
  if (fresh !== shown) notices.innerHTML = shown = fresh;
}

notices.addEventListener("click", ({ target }) => {
  if (!target.dataset.heard) return;
  rememberHeard(Number(target.dataset.heard));
  refresh();
});
setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
