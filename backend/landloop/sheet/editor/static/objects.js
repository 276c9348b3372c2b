// What a person can do with whole objects: fit one by a click or a box, start one by hand, delete one.

import { closeUp, frame } from "./camera.js";
import { leadThrough } from "./points.js";
import { request } from "./server.js";
import { allPoints, bounds, distance, knownPlaces, middleOf, settings, sideOf, state, UNLABELLED, unlabelled, update } from "./state.js";
import { checkpoint, keep } from "./work.js";

const MARGIN = 0.15; // A click this near an object's box is on that object.
const SAME = 0.3; // Objects whose middles are closer, as a share of their size, are one.
const NOT_FOUND = [
  "No object was found there. Click again to fit one anyway, or drag a box round it. Esc leaves things as they are.",
  "Nothing could be fitted there. Drag a box round the object, or place its points in order.",
];

/** One that no object has had in this task, so that a new object is never taken for a deleted one. */
const newId = () => `n${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
const boxOf = (object) => bounds(knownPlaces(object));

export function isOnObject([x, y]) {
  return state.objects.map(boxOf).some((box) => {
    const margin = box && MARGIN * sideOf(box);
    return box && x > box[0] - margin && x < box[2] + margin && y > box[1] - margin && y < box[3] + margin;
  });
}

/** Start an object that has no point yet, and lead through all of them. */
export function addByHand() {
  const each = (value) => allPoints.map(() => value);
  const object = { id: newId(), points: each(null), states: each(UNLABELLED), placed: each(false), errors: null, doubtful: [] };
  update({ objects: [...state.objects.filter(boxOf), object] });
  leadThrough(state.objects.length - 1);
}

/** With no object, the quickest start: a click for the model, or else the first point. */
export function startAfresh() {
  if (state.opening.hasModel) update({ fitting: true });
  else addByHand();
}

/** Fit the object `at` a place, or in the box from there `to` another. It replaces the fit that it overlaps. */
export async function fitAt(at, to = null) {
  const { opening, fitting: insist, objects } = state;
  update({ sought: at, box: null });
  const reply = await request("POST", `/${opening.edit}/find`, { at, to, insist }).catch((error) => ({ problem: error.message }));
  if (state.sought !== at) return; // They have called it off, clicked elsewhere or left the task.
  update({ sought: null });
  if (state.objects !== objects) return; // They have gone on with something else.
  const box = reply.object && boxOf(reply.object);
  if (reply.problem) return update({ message: reply.problem });
  if (!box) return update({ fitting: true, message: NOT_FOUND[Number(insist)] });
  const isAnother = (other) => other && settings.several && distance(middleOf(other), middleOf(box)) > SAME * Math.max(sideOf(other), sideOf(box));
  const kept = objects.filter((each) => isAnother(boxOf(each))), found = { ...reply.object, id: newId() };
  checkpoint();
  update({ objects: [...kept, found], message: `Fitted the object there${kept.length < objects.length ? ", in place of the earlier fit" : ""}. Z undoes it.` });
  leadThrough(kept.length, unlabelled(found));
  if (!settings.several) frame(closeUp(opening, [found]));
  keep();
}

export function removeObject() {
  checkpoint();
  update({ objects: state.objects.toSpliced(state.object, 1), object: 0, point: null, lead: [], hovered: null });
  if (!state.objects.length) startAfresh();
  keep();
}

export function nextObject() {
  const object = (state.object + 1) % state.objects.length;
  leadThrough(object, unlabelled(state.objects[object]));
  frame(closeUp(state.opening, [state.objects[object]]));
}
