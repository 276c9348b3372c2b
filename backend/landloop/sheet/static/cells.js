// The cells of the sheet on the desk: their layout, their marks and the two magnifiers.

const GAP = 10, CAPTION = 26, LEAST_SIDE = 150, LARGEST_SIDE = 640; // In pixels; see sheet.css.
const LENS_POWER = 3, LENS_DELAY_MS = 250, LENS_OFFSET = 24;

export const desk = document.getElementById("desk");
const lens = document.getElementById("lens");
const enlarged = document.getElementById("enlarged");
let columns = 1;
let lensTimer;

export const cells = (sheet = desk) => [...sheet.querySelectorAll(".cell")];
export const current = () => desk.querySelector(".cell:focus");

/** Make the cells as large as they can be with all of them in view. */
export function arrange() {
  const count = cells().length;
  const width = desk.offsetWidth - 32, height = desk.offsetHeight - 20;
  const sideWith = (across) =>
    Math.min((width + GAP) / across - GAP, (height + GAP) / Math.ceil(count / across) - GAP - CAPTION, LARGEST_SIDE);
  columns = 1;
  for (let across = 2; across <= count; across++) if (sideWith(across) > sideWith(columns)) columns = across;
  let side = Math.floor(sideWith(columns));
  if (side < LEAST_SIDE) {
    side = LEAST_SIDE;
    columns = Math.max(1, Math.floor(width / (side + GAP)));
  }
  desk.style.setProperty("--columns", columns);
  desk.style.setProperty("--side", `${side}px`);
}

/** Mark every cell of a cell's task. What could not be seen stays without a verdict. */
export function setMark(cell, mark) {
  const together = cells(cell.parentNode).filter((each) => each.dataset.task === cell.dataset.task);
  if (together.some((each) => each.classList.contains("broken"))) mark = "left";
  else if (mark === "unusable" && cell.classList.contains("work")) mark = "bad";
  for (const each of together) {
    each.dataset.mark = mark;
    each.ariaChecked = mark === "bad";
  }
  if (!enlarged.hidden) enlarge(true);
}

export function toggleMark(cell, mark) {
  if (cell) setMark(cell, cell.dataset.mark === mark ? "good" : mark);
}

export const marks = () => Object.fromEntries(cells().map(({ dataset }) => [dataset.task, dataset.mark]));

export function move(across, down) {
  const all = cells();
  (current() ? all[all.indexOf(current()) + across + down * columns] : all[0])?.focus();
  if (!enlarged.hidden) enlarge(true);
}

/** Show the current cell alone, as large as the window. */
export function enlarge(on = enlarged.hidden) {
  hideLens();
  if (on && !current()) cells()[0]?.focus();
  enlarged.hidden = !(on && current());
  if (!enlarged.hidden) enlarged.replaceChildren(current().cloneNode(true));
}

export const isEnlarged = () => !enlarged.hidden;

export function hideLens() {
  clearTimeout(lensTimer);
  lens.hidden = true;
}

function showLens(picture, x, y) {
  const box = picture.getBoundingClientRect();
  if (lens.source !== picture) lens.replaceChildren(picture.cloneNode(true));
  lens.source = picture;
  lens.hidden = false;
  const size = lens.offsetWidth;
  lens.firstChild.style.width = `${box.width * LENS_POWER}px`;
  lens.firstChild.style.translate =
    `${size / 2 - (x - box.left) * LENS_POWER}px ${size / 2 - (y - box.top) * LENS_POWER}px`;
  lens.style.left = `${x + LENS_OFFSET + size < innerWidth ? x + LENS_OFFSET : x - LENS_OFFSET - size}px`;
  lens.style.top = `${y + LENS_OFFSET + size < innerHeight ? y + LENS_OFFSET : y - LENS_OFFSET - size}px`;
}

desk.addEventListener("pointermove", ({ target, clientX, clientY, pointerType }) => {
  if (!document.activeElement.matches("input, select")) target.closest(".cell")?.focus({ preventScroll: true });
  const picture = target.closest(".picture");
  if (picture && picture === lens.source && !lens.hidden) return showLens(picture, clientX, clientY);
  hideLens();
  if (picture && pointerType === "mouse") lensTimer = setTimeout(showLens, LENS_DELAY_MS, picture, clientX, clientY);
});
desk.addEventListener("pointerleave", hideLens);
desk.addEventListener("scroll", hideLens);
enlarged.addEventListener("click", () => enlarge(false));
new ResizeObserver(arrange).observe(desk, { box: "border-box" });
