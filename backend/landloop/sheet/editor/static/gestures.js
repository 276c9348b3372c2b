// The mouse, a pen and fingers on the stage and the inset. A gesture is an object with `move`, `end` and `cancel`.

import { camera, hold, lookAt, stage, toImage } from "./camera.js";
import { fitAt, isOnObject } from "./objects.js";
import { choose, move, settle } from "./points.js";
import { bounds, distance, isLeading, state, update } from "./state.js";
import { inset, insetCamera } from "./views.js";
import { abandon, checkpoint } from "./work.js";

// In screen pixels.
const REACH = { mouse: 30, touch: 40 }; // A press further from every point pans.
const REACH_WHEN_LEADING = 7;
const SLOP = { mouse: 2, touch: 6 }; // A press that moves no further is a click.
const CROWDED = 3; // Points within this of the nearest are taken in turn.

const pressed = new Map(); // Where each pointer that is down is now.
let gesture = null;

export const isPressed = () => pressed.size > 0;
const kindOf = (event) => (event.pointerType === "touch" ? "touch" : "mouse");
const isChosen = ({ object, point }) => object === state.object && point === state.point;

function placeOf(event, view = stage) {
  const { left, top } = view.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** The point nearest to a place on the stage, and those as good as on top of it. */
function nearest(at, reach) {
  const place = toImage(at);
  const near = state.objects
    .flatMap((each, object) => each.points.map((own, point) => own && { object, point, own, away: distance(own, place) * camera.scale }))
    .filter((each) => each && each.away <= reach)
    .sort((a, b) => a.away - b.away);
  return state.bare ? [] : near.filter(({ own }) => distance(own, near[0].own) * camera.scale <= CROWDED);
}

/** The chosen point follows the pointer, from wherever it was when the press began. */
function carrying(start, from) {
  checkpoint();
  const [pressedAt, before] = [toImage(start), state.point];
  const carry = (at) => {
    const now = toImage(at);
    update({ point: before, dragging: true, hovered: null });
    move([from[0] + now[0] - pressedAt[0], from[1] + now[1] - pressedAt[1]]);
  };
  carry(start);
  return {
    move: carry,
    end: (_, { shiftKey, altKey }) => settle({ follow: state.refitting && !shiftKey && !altKey }),
    cancel: abandon,
  };
}

/** A click if the pointer stays, and otherwise the gesture that `drag` begins. */
function clickOrDrag(start, slop, click, drag) {
  return {
    move(at) {
      if (distance(at, start) <= slop) return;
      gesture = drag();
      gesture.move(at);
    },
    end: click,
  };
}

const panning = (start, place = toImage(start)) => ({ move: (at) => hold(place, at) });

function boxing(start) {
  const corner = toImage(start);
  return { move: (at) => update({ box: bounds([corner, toImage(at)]) }), end: (at) => fitAt(corner, toImage(at)) };
}

function pinching() {
  const middle = ([a, b] = pressed.values()) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  const span = () => distance(...pressed.values()) || 1;
  const place = toImage(middle()), scalePerSpan = camera.scale / span();
  return { move: () => hold(place, middle(), (scalePerSpan * span()) / camera.scale) };
}

function begin(event, at) {
  const kind = kindOf(event), slop = SLOP[kind];
  if (event.button) return panning(at);
  if (state.fitting) return clickOrDrag(at, 4 * slop, () => fitAt(toImage(at)), () => boxing(at));
  const crowd = nearest(at, isLeading() ? REACH_WHEN_LEADING : REACH[kind]);
  const turn = crowd.findIndex(isChosen), taken = crowd[Math.max(turn, 0)];
  const drag = () => {
    choose(taken.object, taken.point);
    return carrying(at, taken.own);
  };
  if (isLeading()) {
    const place = () => carrying(at, toImage(at));
    return taken ? clickOrDrag(at, slop, (_, release) => place().end(at, release), drag) : place();
  }
  if (!taken) {
    const click = () => (state.opening.hasModel && !isOnObject(toImage(at)) ? fitAt(toImage(at)) : update({ point: null }));
    return clickOrDrag(at, 2 * slop, click, () => panning(at));
  }
  choose(taken.object, taken.point);
  const next = crowd[(turn + 1) % crowd.length];
  const crowded = crowd.length > 1 ? `${crowd.length} points lie here. Click again for the next.` : "";
  const click = () => update({ object: next.object, point: next.point, hovered: null, message: crowded });
  return clickOrDrag(at, slop, click, drag);
}

export function cancelGesture() {
  gesture?.cancel?.();
  gesture = null;
  update({ dragging: false, box: null });
}

stage.addEventListener("pointerdown", (event) => {
  if (!state.opening?.size) return;
  stage.focus();
  stage.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, placeOf(event));
  cancelGesture();
  update({ message: "" });
  if (pressed.size <= 2) gesture = pressed.size === 2 ? pinching() : begin(event, placeOf(event));
});

stage.addEventListener("pointermove", (event) => {
  const at = placeOf(event);
  if (pressed.has(event.pointerId)) {
    pressed.set(event.pointerId, at);
    return gesture?.move(at);
  }
  const crowd = state.fitting || isLeading() ? [] : nearest(at, REACH.mouse);
  const hovered = crowd.find(isChosen) ?? crowd[0] ?? null;
  if (hovered?.own !== state.hovered?.own) update({ hovered });
});

stage.addEventListener("pointerup", (event) => {
  if (!pressed.delete(event.pointerId)) return;
  const ended = gesture;
  gesture = null;
  ended?.end?.(placeOf(event), event);
  update({ dragging: false, box: null });
});

stage.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId) && cancelGesture());
stage.addEventListener("pointerleave", () => update({ hovered: null }));
stage.addEventListener("contextmenu", (event) => event.preventDefault());

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (!state.opening?.size) return;
  // A pinch on a trackpad arrives as a wheel with Ctrl, in small steps. Some wheels count lines.
  const steps = Math.max(-150, Math.min(150, event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1)));
  hold(toImage(placeOf(event)), placeOf(event), Math.exp(-steps / 500));
}, { passive: false });

for (const type of ["pointerdown", "pointermove"]) {
  inset.addEventListener(type, (event) => {
    if (event.buttons !== 1 || !state.opening?.size) return;
    lookAt(toImage(placeOf(event, inset), insetCamera(), [inset.clientWidth, inset.clientHeight]));
  });
}
