// A closer look at a cell: a lens under a resting mouse, and the cell alone in the window.

const LENS_POWER = 3, LENS_DELAY_MS = 250, LENS_OFFSET = 24;

const desk = document.getElementById("desk");
const lens = document.getElementById("lens");
const enlarged = document.getElementById("enlarged");
let lensTimer;

export const isEnlarged = () => !enlarged.hidden;

/** Show a cell as large as the window, or with none go back to the sheet. */
export function showEnlarged(cell) {
  hideLens();
  enlarged.hidden = !cell;
  enlarged.firstElementChild.replaceChildren(...(cell ? [cell.cloneNode(true)] : []));
}

export function hideLens() {
  clearTimeout(lensTimer);
  lens.hidden = true;
}

function showLens(picture, x, y) {
  if (lens.source !== picture) lens.replaceChildren(picture.cloneNode(true));
  lens.source = picture;
  lens.hidden = false;
  const { width, height } = lens.getBoundingClientRect(), { style } = lens.firstChild;
  if (picture.matches(".picture")) { // An inset is shown whole.
    const box = picture.getBoundingClientRect();
    style.width = `${box.width * LENS_POWER}px`;
    style.translate = `${width / 2 - (x - box.left) * LENS_POWER}px ${height / 2 - (y - box.top) * LENS_POWER}px`;
  }
  lens.style.left = `${x + LENS_OFFSET + width < innerWidth ? x + LENS_OFFSET : x - LENS_OFFSET - width}px`;
  lens.style.top = `${Math.max(0, y + LENS_OFFSET + height < innerHeight ? y + LENS_OFFSET : y - LENS_OFFSET - height)}px`;
}

desk.addEventListener("pointermove", ({ target, clientX, clientY, pointerType }) => {
  const picture = target.closest(".picture, .inset");
  if (picture && picture === lens.source && !lens.hidden) return showLens(picture, clientX, clientY);
  hideLens();
  if (picture && pointerType === "mouse") lensTimer = setTimeout(showLens, LENS_DELAY_MS, picture, clientX, clientY);
});
desk.addEventListener("pointerleave", hideLens);
desk.addEventListener("scroll", hideLens);
