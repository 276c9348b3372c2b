// The words round the stage: the task's name and note, the list of points, and the hint.

import { stage } from "./camera.js";
import { goTo } from "./points.js";
import { ABSENT, allPoints, current, isLeading, lookOf, onRedraw, part, remaining, root, scheme, settings, state, unlabelled, update } from "./state.js";

const NAMED = 6; // Absent points beyond these are only in the list.

const list = part("points");
let listed = null; // The point that the list last scrolled to.
let named = ""; // The absent points that have buttons.

/** Writing the same text again would cost a layout. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function hint() {
  if (!state.opening?.size) return state.opening ? "There is no image to annotate. Skip the task, or mark it unusable." : "";
  if (state.sought) return "Looking there… Esc calls it off.";
  if (state.fitting) return "Click on the object to fit it, or drag a box round it.";
  if (isLeading() && current().states[state.point] === ABSENT) return `Click where ${scheme.points[state.point]} is, or press Esc to leave it absent.`;
  if (isLeading()) {
    const proposed = current().points[state.point] ? " The rest is proposed: drag any point, or press Esc to stop." : "";
    return `Click where ${scheme.points[state.point]} is, or press X if it is absent. ${remaining().length} to go.${proposed}`;
  }
  const lacking = current() ? unlabelled(current()).length : 0;
  if (lacking) return `${lacking} still to place. Choose one in the list, and click where it is.`;
  if (!state.opening.hasModel) {
    const adding = settings.several ? " Press A for each further object." : "";
    return `Drag any point to correct it.${adding} Enter saves, and a first model learns from it.`;
  }
  const clicking = settings.several ? "Click a missed object to fit it" : "Click another object to fit that";
  const following = state.refitting ? "Drag the worst point, and the rest follows · Shift: no refit" : "Refits are off";
  return `${following} · Arrows nudge · Wheel zooms · ${clicking}`;
}

function showList() {
  const object = current();
  list.style.visibility = state.opening?.size ? "" : "hidden";
  for (const [point, row] of [...list.children].entries()) {
    const look = object ? lookOf(object, point) : "to place", selected = String(point === state.point);
    if (row.dataset.look !== look) row.dataset.look = look;
    if (row.ariaSelected !== selected) row.ariaSelected = selected;
  }
  const row = state.point !== listed && list.children[state.point];
  const hidden = row && (row.offsetTop < list.scrollTop || row.offsetTop + 2 * row.offsetHeight > list.scrollTop + list.clientHeight);
  if (hidden) list.scrollTop = row.offsetTop - list.clientHeight / 3;
  listed = state.point;
}

/** An absent point with no place can't be drawn, so it is named. Its button lets the next click place it. */
function showAbsent() {
  const absent = state.objects.flatMap(({ points, states }, object) =>
    allPoints.filter((point) => states[point] === ABSENT && !points[point]).map((point) => [object, point]));
  if (named === JSON.stringify([absent, state.objects.length])) return;
  named = JSON.stringify([absent, state.objects.length]);
  const buttons = absent.slice(0, NAMED).map(([object, point]) => {
    const textContent = scheme.points[point] + (state.objects.length > 1 ? ` of object ${object + 1}` : "");
    const button = Object.assign(document.createElement("button"), { className: "small", textContent, title: "Place it" });
    button.addEventListener("click", () => pick(object, point));
    return button;
  });
  part("absent").replaceChildren("Absent:", ...buttons, absent.length > NAMED ? `and ${absent.length - NAMED} more` : "");
  part("absent").hidden = !absent.length;
}

function pick(object, point) {
  update({ message: "" });
  goTo(object, point);
  stage.focus();
}

function showNote({ conflict = "", note = "" }) {
  const choice = "Those points are orange. Yours here are kept: which should count?";
  const text = conflict ? `${conflict} ${state.opening.others.length ? choice : "Your work is kept: should it count?"}` : note;
  setText(part("note").firstElementChild, text);
  part("note").hidden = !text;
  part("note").classList.toggle("conflict", Boolean(conflict));
}

onRedraw(() => {
  const { opening, objects } = state;
  root.dataset.task = opening?.task ?? "";
  part("empty").hidden = Boolean(opening);
  setText(part("name"), opening?.name.split("/").at(-1) ?? "");
  part("name").title = opening ? `Task ${opening.task}: ${opening.name}` : "";
  setText(part("count"), settings.several && objects.length ? `object ${state.object + 1} of ${objects.length}` : "");
  setText(part("hint"), state.message || hint());
  part("hint").classList.toggle("urgent", Boolean(state.message || state.sought || state.fitting || isLeading()));
  stage.style.cursor = state.dragging ? "none" : state.fitting || isLeading() ? "crosshair" : state.hovered ? "pointer" : "";
  showNote(opening ?? {});
  showAbsent();
  showList();
});

list.addEventListener("click", ({ target }) => {
  const point = target.closest("[data-point]")?.dataset.point;
  if (point && current()) pick(state.object, Number(point));
});

/** The sliders count doublings. */
function tone() {
  const [brightness, contrast] = ["brightness", "contrast"].map((name) => 2 ** part(name).value);
  root.style.setProperty("--tone-curve", brightness === 1 && contrast === 1 ? "none" : `brightness(${brightness}) contrast(${contrast})`);
}

for (const slider of root.querySelectorAll('[type="range"]')) {
  slider.addEventListener("input", tone);
  slider.addEventListener("pointerup", () => stage.focus());
  slider.addEventListener("dblclick", () => {
    slider.value = 0;
    tone();
  });
}
tone(); // A browser may bring back the sliders' values with the page.
