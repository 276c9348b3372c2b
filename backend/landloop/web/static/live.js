// Keeps a page's #live part current, and says so when it can't.

const REFRESH_MS = 3000, SLOW_MS = 6000, GIVE_UP_MS = 30_000;
const CONTROLS = "a, button, summary";
const live = () => document.getElementById("live");
const stale = document.getElementById("stale");
let freshAt = new Date(), asking = false;

function sayStale(cause) {
  stale.textContent = `This page has not refreshed since ${freshAt.toLocaleTimeString()}. ${cause} It keeps trying.`;
  stale.hidden = false;
}

/** Change only what differs, so that the focus and a selection stay where they are. */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const parts = [...old.childNodes], freshParts = [...fresh.childNodes];
  const sameTag = old.cloneNode().isEqualNode(fresh.cloneNode());
  if (!sameTag || parts.length !== freshParts.length) return old.replaceWith(fresh);
  for (const [index, part] of parts.entries()) patch(part, freshParts[index]);
}

/** What a control does, by which it is found again. The focus never passes to another task's button. */
const purpose = (control) => `${control.tagName} ${control.closest("[id]").id} ${control.href ?? control.form?.action}`;

function show(fresh) {
  const focused = document.activeElement.closest(`#live :is(${CONTROLS})`);
  const wanted = focused && purpose(focused);
  for (const { id } of live().querySelectorAll("details[open]")) fresh.querySelector(`#${id}`)?.toggleAttribute("open");
  patch(live(), fresh);
  if (!focused || focused.isConnected) return;
  [...live().querySelectorAll(CONTROLS)].find((each) => purpose(each) === wanted)?.focus({ preventScroll: true });
}

async function refresh() {
  if (document.hidden || asking) return;
  asking = true;
  const timer = setTimeout(sayStale, SLOW_MS, "The server is slow to answer.");
  let trouble = "The server is not answering: see that Landloop is running.";
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(GIVE_UP_MS) });
    if (reply.status === 401) return location.reload();
    const text = await reply.text();
    trouble = `The server answers with error ${reply.status}.`;
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("live");
    if (!fresh) return sayStale(trouble);
    if (live().querySelector(`:is(${CONTROLS}):active`)) return; // A click must end on what it began on.
    show(fresh);
    freshAt = new Date();
    stale.hidden = true;
  } catch {
    sayStale(trouble);
  } finally {
    clearTimeout(timer);
    asking = false;
  }
}

setInterval(refresh, REFRESH_MS);
document.addEventListener("visibilitychange", refresh);
