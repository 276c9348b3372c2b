// The cells of the sheet on the desk: their layout, their marks, and which is the current one.

import { isEnlarged, showEnlarged } from "./magnifiers.js";
import { recallMark, rememberMark } from "./memory.js";

const GAP = 10, LEAST_SIDE = 150, LARGEST_SIDE = 640; // In pixels; see sheet.css.
const SEALED = ".broken, [data-edited]"; // These take no mark.

export const desk = document.getElementById("desk");
let columns = 1;

export const cells = (sheet = desk) => [...sheet.querySelectorAll(".cell")];
export const current = () => desk.querySelector(".cell.current");

export function choose(cell) {
  if (!cell) return;
  current()?.classList.remove("current");
  cell.classList.add("current");
  if (isEnlarged()) showEnlarged(cell);
}

/** Make the cells as large as they can be with all of them in view. */
export function arrange() {
  const count = cells().length, caption = desk.querySelector("figcaption")?.offsetHeight ?? 0;
  const width = desk.offsetWidth - 32, height = desk.offsetHeight - 20;
  const sideWith = (across) =>
    Math.min((width + GAP) / across - GAP, (height + GAP) / Math.ceil(count / across) - GAP - caption, LARGEST_SIDE);
  columns = 1;
  for (let across = 2; across <= count; across++) if (sideWith(across) > sideWith(columns)) columns = across;
  let side = Math.floor(sideWith(columns));
  if (side < LEAST_SIDE) {
    columns = Math.max(1, Math.min(count, Math.floor((width + GAP) / (LEAST_SIDE + GAP))));
    side = Math.floor(Math.min((desk.clientWidth - 32 + GAP) / columns - GAP, 1.5 * LEAST_SIDE));
  }
  desk.style.setProperty("--columns", columns);
  desk.style.setProperty("--side", `${side}px`);
}

/** Mark every cell of a cell's task. What could not be seen stays without a verdict. */
function showMark(cell, mark) {
  const together = cells(cell.parentNode).filter((each) => each.dataset.task === cell.dataset.task);
  if (together.some((each) => each.matches(SEALED))) mark = "left";
  for (const each of together) {
    each.dataset.mark = mark;
    each.querySelector("[role=checkbox]").ariaChecked = mark === "bad";
  }
  if (isEnlarged()) showEnlarged(current());
}

export function setMark(cell, mark) {
  if (cell.matches(SEALED)) return;
  rememberMark(cell, mark);
  showMark(cell, mark);
}

export function toggleMark(cell, mark) {
  if (!cell) return;
  if (mark === "unusable" && cell.classList.contains("work")) mark = "bad";
  setMark(cell, cell.dataset.mark === mark ? "good" : mark);
}

export function restoreMarks() {
  for (const cell of cells()) showMark(cell, recallMark(cell));
}

export const marks = () => Object.fromEntries(cells().map(({ dataset }) => [dataset.task, dataset.mark]));

export function move(across, down) {
  const all = cells();
  choose(current() ? all[all.indexOf(current()) + across + down * columns] : all[0]);
  current()?.scrollIntoView({ block: "nearest" });
}

/** Show the current cell alone, or the sheet again. */
export function enlarge(on = !isEnlarged()) {
  if (on) choose(current() ?? cells()[0]);
  showEnlarged(on ? current() : null);
}

for (const type of ["pointermove", "pointerdown"]) {
  desk.addEventListener(type, ({ target }) => choose(target.closest(".cell")));
}
new ResizeObserver(arrange).observe(desk, { box: "border-box" });
