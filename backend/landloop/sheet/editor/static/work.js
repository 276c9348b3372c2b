// Changing the objects: undo and redo, the refits that follow a change, and sending the work to the server.

import { bringIntoView } from "./camera.js";
import { request, send } from "./server.js";
import { allPoints, current, distance, isKnown, knownPlaces, state, update } from "./state.js";

const LONGEST_PAUSE_MS = 30_000; // The time spent on a task leaves out the rest of a longer pause.

let past = [], future = [];
let step = 0, touched = false, spentMs = 0;
let turns = Promise.resolve();
export let activeAt = performance.now();

const snapshot = () => ({ objects: state.objects, object: state.object, point: state.point, lead: state.lead });

export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;
export const isTouched = () => touched;

export function begin(opening) {
  [past, future, step, touched] = [[], [], 0, false];
  [spentMs, activeAt] = [1000 * opening.seconds, performance.now()];
}

/** The changes from here to the next checkpoint are undone together. */
export function checkpoint() {
  past.push(snapshot());
  [future, touched] = [[], true];
}

/** Take back what has changed since the checkpoint, leaving nothing to redo. */
export const abandon = () => update(past.pop());

function travel(from, to) {
  to.push(snapshot());
  const id = current()?.id;
  update({ ...from.pop(), trails: null, hovered: null, fitting: false });
  if (current() && current().id !== id) bringIntoView(current());
  keep();
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);

/** Change some of the chosen point's `points`, `states` and `placed`. */
export function setPoint(changes) {
  const object = { ...current() };
  for (const [field, value] of Object.entries(changes)) object[field] = object[field].with(state.point, value);
  update({ objects: state.objects.with(state.object, object) });
}

const plain = ({ id, points, states, placed }) => ({ id, points, states, placed });

/** Send the work as a draft, or with a `mark` as its verdict. */
export function keep(mark = null) {
  const objects = touched || (mark && mark !== "left") ? state.objects.map(plain) : null;
  send(state.opening.edit, { step: ++step, objects, seconds: spentMs / 1000, mark });
}

export function keepAsItIs() {
  touched = true;
  keep();
}

/** One fit at a time, and only of an object that is still on the stage as it was. */
function fitted(object, use) {
  const { opening } = state;
  const index = () => (state.opening === opening ? state.objects.indexOf(object) : -1);
  const turn = turns.then(async () => {
    if (index() < 0) return;
    const reply = await request("POST", `/${opening.edit}/refit`, plain(object));
    if (index() >= 0) use(reply.object, index());
  });
  turns = turn.catch(() => {});
  return turn;
}

/** Fit an object's free points round its pins. The pins stay exactly as they are here. */
export function refit(object) {
  return fitted(object, (fit, index) => {
    const points = allPoints.map((point) => (object.placed[point] ? object.points[point] : (fit.points[point] ?? object.points[point])));
    const moved = allPoints.filter((point) => isKnown(object, point) && distance(points[point], object.points[point]) > 0);
    const trails = { at: performance.now(), moves: moved.map((point) => [object.points[point], points[point]]) };
    update({ objects: state.objects.with(index, { ...fit, points }), trails });
    performance.mark("refit");
    keep();
  }).catch((error) => update({ message: `There was no refit. ${error.message}` }));
}

/** Have the server load the newest model and the image, so that the next refit is quick. */
export function warm(object) {
  if (!object || !state.opening.hasModel || !knownPlaces(object).length) return;
  fitted(object, ({ errors }) => { object.errors ??= errors; }).catch(() => {}); // Finished work comes with none.
}

function noteActivity() {
  spentMs += Math.min(performance.now() - activeAt, LONGEST_PAUSE_MS);
  activeAt = performance.now();
}

for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) addEventListener(type, noteActivity, { capture: true, passive: true });
