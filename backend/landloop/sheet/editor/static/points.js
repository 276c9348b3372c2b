// What a person can do with points: choose one, move it, say what state it is in, and be led through them.

import { bringIntoView, camera, reveal } from "./camera.js";
import { ABSENT, allPoints, bounds, clamp, current, HIDDEN, isKnown, isLeading, isOpen, knownPlaces, remaining, sideOf, state, update, VISIBLE } from "./state.js";
import { checkpoint, keep, refit, setPoint } from "./work.js";

let nudged = null; // The object as the last nudge left it.
let doubted = { objects: null, turn: 0 };

/** A point that has no place is placed by the next click. */
export function choose(object, point) {
  const lead = object === state.object && remaining().length ? state.lead : [];
  const lacksPlace = point !== null && !state.objects[object].points[point];
  update({ object, point, fitting: false, lead: lacksPlace && !lead.includes(point) ? [...lead, point] : lead });
}

export function goTo(object, point) {
  if (!state.lead.length) bringIntoView(state.objects[object]);
  choose(object, point);
  update({ hovered: null });
  if (current().points[point]) reveal(current().points[point]);
}

/** To the next or the previous point. A lead keeps to its own, so that the next click still places one. */
export function goBy(steps) {
  const points = isLeading() && state.lead.length > 1 ? state.lead : allPoints;
  const from = state.point === null ? -Math.max(steps, 0) : points.indexOf(state.point);
  goTo(state.object, points.at((from + steps) % points.length));
}

/** Pressed again with nothing changed, it goes to the next most doubtful. */
export function goToDoubtful() {
  const ranked = state.objects.flatMap((each, object) => {
    const free = allPoints.filter((point) => each.errors && isKnown(each, point) && !each.placed[point]);
    const size = free.length && (sideOf(bounds(knownPlaces(each))) || 1);
    return free.map((point) => ({ object, point, error: each.errors[point] / size }));
  }).sort((a, b) => b.error - a.error);
  if (!ranked.length) return update({ message: "The model has no doubts to show." });
  doubted = { objects: state.objects, turn: doubted.objects === state.objects ? doubted.turn + 1 : 0 };
  const { object, point } = ranked[doubted.turn % ranked.length];
  update({ lead: [] });
  goTo(object, point);
}

/** Put the chosen point at a place, which may lie a little outside the image, and pin it. */
export function move(place) {
  const points = place.map((at, axis) => clamp(at, -state.opening.size[axis] / 2, 1.5 * state.opening.size[axis]));
  setPoint({ points, placed: true, states: current().states[state.point] === HIDDEN ? HIDDEN : VISIBLE });
}

/** After a change to the chosen point: keep the work, let the others follow, and go on with the lead. */
export function settle({ follow = state.refitting } = {}) {
  keep();
  if (follow) refit(current());
  if (!state.lead.length) return;
  const left = remaining();
  if (!left.length) return update({ lead: [] });
  update({ point: left.find((point) => point >= state.point) ?? left[0], hovered: null });
}

/** By screen pixels, so it is finer when zoomed in. A run of nudges is undone as one. */
export function nudge(across, down) {
  if (!current() || !isKnown(current(), state.point)) return update({ message: "Choose a point first, then nudge it." });
  if (nudged !== current()) checkpoint();
  const [x, y] = current().points[state.point];
  move([x + across / camera.scale, y + down / camera.scale]);
  nudged = current();
  keep();
}

export function toggleHidden() {
  checkpoint();
  setPoint({ states: current().states[state.point] === HIDDEN ? VISIBLE : HIDDEN });
  keep();
}

/** An absent point keeps its place on the stage, as a cross. One that has none comes back only by a click. */
export function toggleAbsent() {
  const { points, states } = current(), wasAbsent = states[state.point] === ABSENT;
  if (wasAbsent && !points[state.point]) return choose(state.object, state.point);
  checkpoint();
  setPoint({ states: wasAbsent ? VISIBLE : ABSENT, placed: false });
  settle({ follow: false });
}

export function togglePinned() {
  const placed = !current().placed[state.point];
  checkpoint();
  setPoint({ placed });
  settle({ follow: state.refitting && !placed });
}

/** Lead through some of an object's points; by default, all that nobody has placed. */
export function leadThrough(object, lead = allPoints.filter((point) => isOpen(state.objects[object], point))) {
  update({ object, lead, point: lead[0] ?? null, fitting: false, hovered: null });
}
