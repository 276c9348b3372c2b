// The review sheet's flow: one sheet on the desk, the next fetched behind it, and the last ones undoable.

import { arrange, cells, choose, current, desk, enlarge, marks, move, restoreMarks, setMark, toggleMark } from "./cells.js";
import { editCell } from "./editing.js";
import { hideLens, isEnlarged } from "./magnifiers.js";
import { handOver, rememberMark, takeOver } from "./memory.js";
import "./notices.js";
import { post } from "./server.js";

const HOLD_MS = 45_000, RETRY_MS = 3000;
const AWAY_MS = 600_000; // A page that nobody has touched for this long stops holding its tasks.
const LEAST_LOOK_MS = 350; // A second Enter sooner than this is a slip.
const LONGEST_PAUSE_MS = 30_000; // The time spent on a sheet leaves out the rest of a longer pause.

const element = (id) => document.getElementById(id);
const wanted = JSON.parse(desk.dataset.wanted);
const tabId = crypto.getRandomValues(new Uint32Array(3)).join("");
const earlier = takeOver(); // From the page that was in this tab before a reload, or a change of filter.

let shown = null; // The sheet on the desk.
let shownAt = 0, activeAt = 0;
let busy = null; // The exchange that is under way.
const ahead = []; // Promises of the sheets to come.
// Decided sheets, each with the time until which it can be undone.
const behind = (earlier.behind ?? []).map(({ html, spentMs, until }) => ({ sheet: parse(html, spentMs), until }));
const held = new Set();

function parse(html, spentMs = 0) {
  const holder = Object.assign(document.createElement("div"), { innerHTML: html });
  return Object.assign(holder.firstElementChild, { spentMs });
}

/** A new sheet, with its images loaded. */
async function fetchSheet() {
  const sheet = parse(await post("", { ...wanted, tab_id: tabId, replaces: shown ? null : earlier.tabId }));
  if (sheet.dataset.id) held.add(sheet.dataset.id);
  await Promise.all(cells(sheet).map((cell) =>
    Promise.all([...cell.querySelectorAll("img")].map((image) => image.decode())).catch(() => cell.classList.add("broken"))));
  return sheet;
}

function show(sheet) {
  shown = sheet;
  shownAt = activeAt = performance.now();
  enlarge(false);
  desk.replaceChildren(sheet);
  restoreMarks();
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
  const until = Date.now() + 1000 * desk.dataset.undoSeconds;
  await post(`/${id}`, { marks: marks(), seconds: shown.spentMs / 1000 });
  held.delete(id);
  for (const cell of cells()) rememberMark(cell, "good");
  behind.push({ sheet: shown, until });
  shown = Object.assign(document.createElement("div"), { className: "empty quiet", textContent: "Fitting…" });
  desk.replaceChildren(shown);
  await advance();
}

async function undo() {
  const last = behind.at(-1)?.sheet;
  if (!last) return;
  await post(`/${last.dataset.id}/undo`, { tab_id: tabId });
  behind.pop();
  for (const cell of cells(last)) setMark(cell, cell.dataset.mark);
  held.add(last.dataset.id);
  if (shown?.dataset.id) ahead.unshift(shown);
  show(last);
}

/** The time in the editor is not the sheet's, and a second Enter there must not accept the sheet. */
async function edit() {
  if (!current()) return;
  const { spentMs } = shown;
  await editCell(current());
  shown.spentMs = spentMs;
  shownAt = performance.now();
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
  element("all").disabled = !shown?.dataset.id;
  element("accept").firstChild.textContent = good ? `${verb} ${good}` : "Next sheet";
  while (behind[0]?.until < Date.now()) behind.shift();
  const seconds = Math.ceil((behind.at(-1)?.until - Date.now()) / 1000);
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

function hidePoints(hide = !document.body.classList.contains("bare")) {
  document.body.classList.toggle("bare", hide);
  for (const button of document.querySelectorAll("[data-action=hide]")) button.ariaPressed = hide;
}

// Each has a key, and a button with its name as `data-action`.
const ACTIONS = {
  accept: () => exchange(accept),
  undo: undoSoon,
  bad: () => toggleMark(current(), "bad"),
  unusable: () => toggleMark(current(), "unusable"),
  skip: () => toggleMark(current(), "left"),
  all: toggleAll,
  edit: () => exchange(edit),
  studio: () => openInStudio(current()),
  enlarge: () => enlarge(),
  close: () => enlarge(false),
  hide: () => hidePoints(),
  previous: () => move(-1, 0),
  next: () => move(1, 0),
};
const KEYS = {
  enter: ACTIONS.accept,
  backspace: ACTIONS.undo,
  " ": ACTIONS.bad,
  u: ACTIONS.unusable,
  s: ACTIONS.skip,
  a: ACTIONS.all,
  o: ACTIONS.edit,
  l: ACTIONS.studio,
  z: ACTIONS.enlarge,
  escape: ACTIONS.close,
  h: () => hidePoints(true),
  arrowleft: ACTIONS.previous,
  arrowright: ACTIONS.next,
  arrowup: () => move(0, -1),
  arrowdown: () => move(0, 1),
};

function actionOf(event) {
  const key = event.key.toLowerCase();
  if (event.target.matches("input, select") || event.altKey) return null;
  if (event.target.matches("a, button") && [" ", "enter"].includes(key)) return null;
  if (event.ctrlKey || event.metaKey) return { z: ACTIONS.undo, enter: ACTIONS.accept }[key];
  const keyed = cells().find((cell) => cell.dataset.key === key);
  return keyed ? () => { choose(keyed); ACTIONS.bad(); } : KEYS[key];
}

function perform(action) {
  if (busy && action !== ACTIONS.undo) return;
  if (action !== KEYS.h) hideLens();
  action();
  updateButtons();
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
  if (!event.repeat || event.key.startsWith("Arrow")) perform(action);
});
addEventListener("keyup", ({ key }) => key?.toLowerCase() === "h" && hidePoints(false));
addEventListener("blur", () => hidePoints(false));
addEventListener("click", ({ target }) => {
  const action = ACTIONS[target.closest("[data-action]")?.dataset.action];
  if (!action) return;
  desk.focus({ preventScroll: true }); // Or Enter would press that button again.
  perform(action);
});
element("filters").addEventListener("change", ({ currentTarget }) => currentTarget.submit());

addEventListener("pagehide", () => {
  handOver({ tabId, behind: behind.map(({ sheet, until }) => ({ html: sheet.outerHTML, spentMs: sheet.spentMs, until })) });
  post("/release", { sheets: [...held] }, { keepalive: true }).catch(() => {});
}, { once: true }); // If the back button brings this page back, it has nothing more to hand over.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
setInterval(() => {
  if (held.size && performance.now() - activeAt < AWAY_MS) post("/hold", { sheets: [...held] }).catch(() => {});
}, HOLD_MS);
setInterval(() => !shown?.dataset.id && !document.hidden && exchange(advance), RETRY_MS);
setInterval(updateButtons, 500);
exchange(advance);
