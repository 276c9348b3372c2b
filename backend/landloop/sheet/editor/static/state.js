// What the editor shows now. Objects are never changed in place, so undoing is keeping the old ones.

export const UNLABELLED = 0, ABSENT = 1, HIDDEN = 2, VISIBLE = 3; // As landfit's PointState.

export const root = document.getElementById("editor");
export const settings = JSON.parse(root.dataset.settings);
export const scheme = settings.scheme;
export const part = (name) => root.querySelector(`[data-part="${name}"]`);

export const state = {
  opening: null, // The task, as the server opened it.
  objects: [], // Each has an id, and for each point its place, its state and whether a person placed it.
  object: 0, // The index of the chosen object,
  point: null, // and of its chosen point.
  lead: [], // The points that the person is being led through.
  hovered: null, // The {object, point} that a press would take.
  fitting: false, // The next press says which object to fit.
  box: null, // The corners of the box that is being drawn for that.
  sought: null, // The place at which the server is looking for an object.
  dragging: false,
  refitting: true,
  bare: false, // The points are not drawn.
  trails: null, // Where points were before the last refit, and when that came.
  message: "", // In place of the usual hint, until the next action.
};

const painters = [];
let requested = false;

export const onRedraw = (painter) => painters.push(painter);

/** Change the state, and show it with the next frame. */
export function update(changes = {}) {
  Object.assign(state, changes);
  if (requested) return;
  requested = true;
  requestAnimationFrame(() => {
    requested = false;
    if (!root.hidden) for (const painter of painters) painter();
  });
}

export const allPoints = scheme.points.map((_, point) => point);
export const current = () => state.objects[state.object];
export const isKnown = (object, point) => object.states[point] >= HIDDEN;
export const knownPlaces = (object) => object.points.filter((_, point) => isKnown(object, point));
export const unlabelled = (object) => allPoints.filter((point) => object.states[point] === UNLABELLED);
export const isOpen = (object, point) => !object.placed[point] && object.states[point] !== ABSENT;

/** The points of the lead that have been neither placed nor called absent. */
export const remaining = () => (current() ? state.lead.filter((point) => isOpen(current(), point)) : []);

/** Whether the next click places the chosen point. */
export const isLeading = () => state.lead.includes(state.point) && !state.fitting;

/** One word for how a point is drawn and listed; none for a plain one. */
export function lookOf(object, point) {
  if (object.states[point] === ABSENT) return "absent";
  if (object.states[point] === HIDDEN) return "hidden";
  if (object.placed[point]) return "pinned";
  const guessed = !state.opening.hasModel && object === current() && state.lead.includes(point);
  if (guessed || object.states[point] === UNLABELLED) return "to place";
  return object.doubtful.includes(point) ? "doubtful" : "";
}

/** The box of some places, as [left, top, right, bottom]; null if there are none. */
export function bounds(places) {
  if (!places.length) return null;
  const xs = places.map(([x]) => x), ys = places.map(([, y]) => y);
  const least = (a, b) => Math.min(a, b), most = (a, b) => Math.max(a, b);
  return [xs.reduce(least), ys.reduce(least), xs.reduce(most), ys.reduce(most)];
}

export const sideOf = ([left, top, right, bottom]) => Math.max(right - left, bottom - top);
export const middleOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
