// The review sheet's flow: one sheet on the desk, the next fetched behind it, and the last ones undoable.

import { arrange, cells, current, desk, enlarge, hideLens, isEnlarged, marks, move, setMark, toggleMark } from "./cells.js";

const HOLD_MS = 45_000, RETRY_MS = 3000;
const AWAY_MS = 600_000; // A page that nobody has touched for this long stops holding its tasks.
const LEAST_LOOK_MS = 350; // A second Enter sooner than this is a slip.
const LONGEST_PAUSE_MS = 30_000; // The time spent on a sheet leaves out the rest of a longer pause.

const element = (id) => document.getElementById(id);
const wanted = JSON.parse(desk.dataset.wanted);
const tabId = (sessionStorage.landloopTabId ??= crypto.getRandomValues(new Uint32Array(3)).join(""));

let shown = null; // The sheet on the desk.
let shownAt = 0, activeAt = 0;
let busy = null; // The exchange that is under way.
const ahead = []; // Promises of the sheets to come.
const behind = []; // Decided sheets, each with the time until which it can be undone.
const held = new Set();

async function post(path, body = {}, options = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(desk.dataset.sheets + path, { ...request, ...options }).catch(() => {
    throw new Error("The server is not answering. Your marks are still here; try again when it is back.");
  });
  if (reply.status === 401) throw new Error("You have been logged out. Log in again in another tab, then go on here.");
  if (!reply.ok) throw new Error((await reply.json().catch(() => ({}))).error ?? `The server answered ${reply.status}.`);
  return reply.text();
}

/** A new sheet, with its images loaded. */
async function fetchSheet() {
  const holder = document.createElement("div");
  holder.innerHTML = await post("", { ...wanted, tab_id: tabId, first: !shown });
  const sheet = Object.assign(holder.firstElementChild, { spentMs: 0 });
  if (sheet.dataset.id) held.add(sheet.dataset.id);
  await Promise.all(cells(sheet).map((cell) => cell.querySelector("img").decode().catch(() => {
    cell.classList.add("broken");
    setMark(cell, "left");
  })));
  return sheet;
}

function show(sheet) {
  shown = sheet;
  shownAt = activeAt = performance.now();
  enlarge(false);
  desk.replaceChildren(sheet);
  arrange();
  desk.scrollTop = 0;
  if (!document.activeElement.matches("input, select")) desk.focus();
  const { id, left, secondLooks } = sheet.dataset;
  element("left").textContent = left === "0" ? "" : `${Number(left).toLocaleString("en")} more`;
  element("second-looks").textContent = secondLooks;
  element("second-looks").hidden = secondLooks === "0";
  if (id && !ahead.length) ahead.push(fetchSheet().catch(() => null));
}

async function advance() {
  const next = await ahead.shift();
  const sheet = next?.dataset.id ? next : await fetchSheet();
  if (!sheet.isEqualNode(shown)) show(sheet);
}

async function accept() {
  const id = shown?.dataset.id;
  if (!id || performance.now() - shownAt < LEAST_LOOK_MS) return;
  if (isEnlarged()) return enlarge(false);
  if (desk.scrollTop + desk.clientHeight < desk.scrollHeight - 20) {
    return desk.scrollBy(0, desk.clientHeight * 0.8); // Nothing is accepted unseen.
  }
  const until = performance.now() + 1000 * desk.dataset.undoSeconds;
  await post(`/${id}`, { marks: marks(), seconds: shown.spentMs / 1000 });
  held.delete(id);
  behind.push({ sheet: shown, until });
  shown = Object.assign(document.createElement("div"), { className: "empty quiet", textContent: "Fitting…" });
  desk.replaceChildren(shown);
  await advance();
}

async function undo() {
  const last = behind.at(-1)?.sheet;
  if (!last) return;
  await post(`/${last.dataset.id}/undo`);
  behind.pop();
  held.add(last.dataset.id);
  if (shown.dataset.id) ahead.unshift(shown);
  show(last);
}

/** Run one exchange with the server at a time, and say what went wrong with it. */
function exchange(action) {
  busy ??= action().then(() => "", (error) => error.message).then((problem) => {
    Object.assign(element("problem"), { textContent: problem, hidden: !problem });
    busy = null;
    updateButtons();
  });
}

/** An undo often follows hard on the Enter that it regrets, so it waits its turn. */
async function undoSoon() {
  await busy;
  exchange(undo);
}

function updateButtons() {
  const good = Object.values(marks()).filter((mark) => mark === "good").length;
  const verb = desk.querySelector(".fit") ? "Accept" : "Pass";
  element("accept").disabled = !shown?.dataset.id;
  element("accept").firstChild.textContent = good ? `${verb} ${good}` : "Next sheet";
  while (behind[0]?.until < performance.now()) behind.shift();
  const seconds = Math.ceil((behind.at(-1)?.until - performance.now()) / 1000);
  element("undo").disabled = !behind.length;
  element("undo").textContent = behind.length ? `Undo (${seconds})` : "Undo";
}

/** Whoever opens finished work means to change it, so it is flagged until they have. */
function openInStudio(cell) {
  if (!cell) return;
  setMark(cell, cell.classList.contains("work") ? "bad" : "left");
  // Label Studio takes longer to load than this does. Should it fail, the task opens with an older fit.
  post(`/${shown.dataset.id}/tasks/${cell.dataset.task}/publish`).catch(console.warn);
  open(cell.dataset.studio, "_blank", "noopener");
}

function toggleAll() {
  const good = cells().filter((cell) => cell.dataset.mark === "good");
  const bad = cells().filter((cell) => cell.dataset.mark === "bad");
  for (const cell of good.length ? good : bad) setMark(cell, good.length ? "bad" : "good");
}

const KEYS = {
  enter: () => exchange(accept),
  backspace: undoSoon,
  " ": () => toggleMark(current(), "bad"),
  u: () => toggleMark(current(), "unusable"),
  s: () => toggleMark(current(), "left"),
  a: toggleAll,
  o: () => openInStudio(current()),
  z: () => enlarge(),
  h: () => document.body.classList.add("bare"),
  escape: () => enlarge(false),
  arrowleft: () => move(-1, 0),
  arrowright: () => move(1, 0),
  arrowup: () => move(0, -1),
  arrowdown: () => move(0, 1),
};

function actionOf(event) {
  const key = event.key.toLowerCase();
  if (event.target.matches("input, select") || event.altKey) return null;
  if (event.target.matches("a, button") && [" ", "enter"].includes(key)) return null;
  if (event.ctrlKey || event.metaKey) return { z: KEYS.backspace, enter: KEYS.enter }[key];
  const keyed = cells().find((cell) => cell.dataset.key === key);
  return keyed ? () => { keyed.focus(); toggleMark(keyed, "bad"); } : KEYS[key];
}

function noteActivity() {
  if (shown) shown.spentMs += Math.min(performance.now() - activeAt, LONGEST_PAUSE_MS);
  activeAt = performance.now();
}

for (const type of ["keydown", "pointerdown", "pointermove"]) addEventListener(type, noteActivity, true);
addEventListener("keydown", (event) => {
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  if ((busy && action !== undoSoon) || (event.repeat && !event.key.startsWith("Arrow"))) return;
  if (action !== KEYS.h) hideLens();
  action();
  updateButtons();
});
for (const type of ["keyup", "blur"]) addEventListener(type, () => document.body.classList.remove("bare"));
desk.addEventListener("click", ({ target }) => {
  if (!busy) toggleMark(target.closest(".cell"), "bad");
  updateButtons();
});
for (const [id, action] of Object.entries({ accept: KEYS.enter, undo: undoSoon })) {
  element(id).addEventListener("click", () => { desk.focus(); action(); });
}
element("filters").addEventListener("change", ({ currentTarget }) => currentTarget.submit());

addEventListener("pagehide", () => post("/release", { sheets: [...held] }, { keepalive: true }).catch(() => {}));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
setInterval(() => {
  if (held.size && performance.now() - activeAt < AWAY_MS) post("/hold", { sheets: [...held] }).catch(() => {});
}, HOLD_MS);
setInterval(() => !shown?.dataset.id && !document.hidden && exchange(advance), RETRY_MS);
setInterval(updateButtons, 500);
exchange(advance);
