// The four views of a task: the stage, the inset, the loupe, and the guide to where a point belongs.

import { camera, framing, inView, stage, toScreen, wholeOf } from "./camera.js";
import { COLOURS, DOT, Drawing } from "./drawing.js";
import { bounds, clamp, current, isLeading, knownPlaces, lookOf, onRedraw, part, scheme, sideOf, state, update, VISIBLE } from "./state.js";

const TRAIL_MS = 700;
const LOUPE_POWER = 3, LOUPE_GAP = 40;
const NAMED = !scheme.contours.length && scheme.points.length <= 40; // With no lines, only names show a swap.
const TEMPLATE = scheme.template && { points: scheme.template, states: scheme.template.map(() => VISIBLE) };

export const inset = part("inset");
export const insetCamera = () => framing(wholeOf(state.opening), inset);
const chosenPlace = () => current()?.points[state.point];

function drawStage({ pictures, others, boxes }) {
  const drawing = new Drawing(stage, camera, pictures.layers);
  pictures.follow(camera);
  if (state.bare) return;
  for (const other of others) {
    drawing.contours(other, COLOURS.other, 0.8);
    drawing.dots(knownPlaces(other), COLOURS.other, DOT);
  }
  const faint = { dash: [5, 5], opacity: 0.6 };
  if (isLeading()) for (const [x, y, width, height] of boxes) drawing.box([x, y, x + width, y + height], "#fff", faint);
  const own = state.objects.length > 1 && bounds(knownPlaces(current()));
  if (own) drawing.box(own.map((edge, side) => edge + (side < 2 ? -0.08 : 0.08) * sideOf(own)), "#fff", { dash: faint.dash });
  if (state.box) drawing.box(state.box, "#fff");
  drawTrails(drawing);
  if (NAMED && current()) drawing.names(current());
  for (const object of state.objects) {
    drawing.contours(object, COLOURS[""], state.opening.hasModel || !isLeading() ? 0.6 : 0.3);
    drawing.points(object);
  }
  const hovered = state.hovered && state.objects[state.hovered.object]?.points[state.hovered.point];
  if (hovered) drawing.rings([hovered], "#fff", 8, { opacity: 0.6 });
  if (chosenPlace()) drawing.crosses([chosenPlace()], "#fff", 7, 14);
}

/** Fading lines show what a refit has just moved. */
function drawTrails(drawing) {
  const opacity = state.trails ? 1 - (performance.now() - state.trails.at) / TRAIL_MS : 0;
  if (opacity <= 0) return;
  drawing.lines(state.trails.moves, "#fff", 1.5, { opacity: 0.8 * opacity, edge: 0 });
  setTimeout(update, 50);
}

function drawInset({ pictures }) {
  const drawing = new Drawing(inset, insetCamera(), pictures.layers.slice(0, 1));
  if (!state.bare) drawing.dots(state.objects.flatMap(knownPlaces), COLOURS[""], scheme.points.length > 30 ? 1 : 1.8, 0);
  const whole = wholeOf(state.opening);
  drawing.box(inView().map((edge, side) => clamp(edge, whole[side % 2], whole[2 + (side % 2)])), "#fff");
}

/** Above the dragged point and to its left, clear of a right hand, unless the stage ends there. */
function drawLoupe({ pictures }) {
  const loupe = part("loupe"), place = state.dragging && chosenPlace();
  loupe.style.visibility = place ? "visible" : "hidden";
  if (!place) return;
  const side = loupe.clientWidth;
  const [left, top] = toScreen(place).map((at) => (at - LOUPE_GAP - side > 0 ? at - LOUPE_GAP - side : at + LOUPE_GAP));
  loupe.style.translate = `${left}px ${top}px`;
  const drawing = new Drawing(loupe, { x: place[0], y: place[1], scale: camera.scale * LOUPE_POWER }, pictures.layers);
  if (!state.bare) drawing.points(current(), state.point);
  drawing.crosses([place], "#fff", 4, 18);
}

function drawGuide() {
  const guide = part("guide"), shown = TEMPLATE && isLeading();
  guide.style.visibility = shown ? "visible" : "hidden";
  if (!shown) return;
  const drawing = new Drawing(guide, framing([-0.1, -0.1, 1.1, 1.1], guide));
  drawing.contours(TEMPLATE, COLOURS["to place"], 0.7);
  drawing.dots(TEMPLATE.points, COLOURS["to place"], 1.2);
  drawing.dots(TEMPLATE.points.filter((_, point) => current().placed[point]), COLOURS.pinned, 1.6);
  drawing.dots([TEMPLATE.points[state.point]], COLOURS.doubtful, 4);
}

/** The name of the point under the pointer, or else of the chosen one. */
function drawLabel() {
  const label = part("label"), { object, point } = (!state.dragging && state.hovered) || state;
  const place = !state.bare && state.objects[object]?.points[point];
  label.hidden = !place;
  if (!place) return;
  const look = lookOf(state.objects[object], point), [x, y] = toScreen(place);
  label.textContent = scheme.points[point] + (["hidden", "absent"].includes(look) ? ` (${look})` : "");
  const left = x + 18 + label.offsetWidth < stage.clientWidth ? x + 18 : x - 18 - label.offsetWidth;
  label.style.translate = `${left}px ${y < 40 ? y + 14 : y - 34}px`;
}

onRedraw(() => {
  if (state.opening?.size) {
    for (const draw of [drawStage, drawInset, drawLoupe, drawGuide, drawLabel]) draw(state.opening);
  } else {
    for (const view of [stage, inset]) new Drawing(view, camera);
    for (const name of ["loupe", "guide"]) part(name).style.visibility = "hidden";
    part("label").hidden = true;
  }
});
