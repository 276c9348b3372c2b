// Every command, each with its keys and with its button in workbench.html.

import { camera, closeUp, frame, hold, showsWhole, stage, toScreen, wholeOf } from "./camera.js";
import { cancelGesture, isPressed } from "./gestures.js";
import { addByHand, nextObject, removeObject } from "./objects.js";
import { goBy, goToDoubtful, leadThrough, nudge, toggleAbsent, toggleHidden, togglePinned } from "./points.js";
import { conclude, discard, host, keepMine } from "./session.js";
import { ABSENT, current, HIDDEN, isKnown, isLeading, onRedraw, root, settings, state, update } from "./state.js";
import { canRedo, canUndo, checkpoint, redo, undo } from "./work.js";

const ZOOM_STEP = 1.5, LARGE_NUDGE = 10;

const hasImage = () => Boolean(state.opening?.size);
const hasObject = () => hasImage() && Boolean(current());
const hasPoint = () => hasObject() && state.point !== null;
const hasPlace = () => hasPoint() && isKnown(current(), state.point);
const pointIs = (wanted) => () => current()?.states[state.point] === wanted;

/** Round the chosen point, if there is one. */
function zoom(factor) {
  const place = current()?.points[state.point] ?? [camera.x, camera.y];
  hold(place, toScreen(place), factor);
}

function toggleLead() {
  if (isLeading()) update({ lead: [], point: null });
  else if (current()) leadThrough(state.object);
  else addByHand();
}

function stepOut() {
  if (state.sought) update({ sought: null });
  else if (host.close && !isLeading() && !(state.fitting && current())) host.close();
  else update({ fitting: false, lead: [], point: null });
}

const arrow = (key, across, down) => ({
  keys: [key, `shift+${key}`],
  repeats: true,
  can: hasObject,
  run: ({ shiftKey }) => nudge(...[across, down].map((each) => each * (shiftKey ? LARGE_NUDGE : 1))),
});

/** `can` enables a command, `on` presses its button, and `shown` hides that. */
const COMMANDS = {
  save: { keys: ["enter", "ctrl+enter"], can: hasImage, run: () => conclude("good") },
  unusable: { keys: ["u"], can: () => state.opening && settings.canBeUnusable, run: () => conclude("unusable") },
  skip: { keys: ["s"], can: () => state.opening && !host.close, run: () => conclude("left") },
  back: { keys: ["backspace"], can: () => host.canGoBack?.(), run: () => host.goBack() },
  stepOut: { keys: ["escape"], run: stepOut },
  close: { run: () => host.close() },
  keepMine: { shown: () => state.opening?.conflict, run: keepMine },
  discard: { shown: () => state.opening?.resumed || state.opening?.conflict, run: discard },
  undo: { keys: ["z", "ctrl+z"], repeats: true, can: () => hasImage() && canUndo(), run: undo },
  redo: { keys: ["y", "shift+z", "ctrl+y", "ctrl+shift+z"], repeats: true, can: () => hasImage() && canRedo(), run: redo },

  doubtful: { keys: ["d"], can: () => hasObject() && state.opening.hasModel, run: goToDoubtful },
  nextPoint: { keys: ["."], repeats: true, can: hasObject, run: () => goBy(1) },
  previousPoint: { keys: [","], repeats: true, can: hasObject, run: () => goBy(-1) },
  hidden: { keys: ["o"], can: () => hasPlace() && settings.canHide, on: pointIs(HIDDEN), run: toggleHidden },
  absent: { keys: ["x", "delete"], can: hasPoint, on: pointIs(ABSENT), run: toggleAbsent },
  pinned: { keys: ["p"], can: hasPlace, on: () => current()?.placed[state.point], run: togglePinned },
  left: arrow("arrowleft", -1, 0),
  right: arrow("arrowright", 1, 0),
  up: arrow("arrowup", 0, -1),
  down: arrow("arrowdown", 0, 1),

  fit: { keys: ["f"], can: () => hasImage() && state.opening.hasModel, on: () => state.fitting, run: () => update({ fitting: !state.fitting, hovered: null }) },
  lead: { keys: ["l"], can: hasImage, on: isLeading, run: toggleLead },
  add: { keys: ["a"], can: () => hasImage() && settings.several, run: () => { checkpoint(); addByHand(); } },
  nextObject: { keys: ["n"], can: () => hasObject() && settings.several, run: nextObject },
  remove: { keys: ["shift+x", "shift+delete"], can: hasObject, run: removeObject },
  refitting: { keys: ["r"], on: () => state.refitting, run: () => update({ refitting: !state.refitting }) },

  zoomIn: { keys: ["+", "shift++", "=", "shift+="], repeats: true, can: hasImage, run: () => zoom(ZOOM_STEP) },
  zoomOut: { keys: ["-"], repeats: true, can: hasImage, run: () => zoom(1 / ZOOM_STEP) },
  whole: {
    keys: ["w"],
    can: hasImage,
    on: () => hasImage() && showsWhole(),
    run: () => frame(showsWhole() ? closeUp(state.opening, state.objects) : wholeOf(state.opening)),
  },
  bare: { keys: ["h"], can: hasImage, on: () => state.bare, run: ({ type }) => update({ bare: type === "keydown" || !state.bare }) },
};

function run(command, event) {
  if (command.can && !command.can()) return;
  update({ message: "" });
  command.run(event);
}

/** Captured, so that a sheet under the editor gets no key. */
addEventListener("keydown", (event) => {
  if (root.hidden) return;
  event.stopPropagation();
  const key = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
  const command = Object.values(COMMANDS).find(({ keys }) => keys?.includes(key));
  const isOwn = event.target.matches(key === "enter" ? "a, button, select" : key.includes("arrow") ? "input, select" : "select");
  if (!command || isOwn || event.altKey) return;
  event.preventDefault();
  if (isPressed() && command === COMMANDS.stepOut) cancelGesture();
  else if ((!isPressed() || command === COMMANDS.bare) && (!event.repeat || command.repeats)) run(command, event);
}, true);
addEventListener("keyup", ({ key }) => key.toLowerCase() === "h" && update({ bare: false }), true);
addEventListener("blur", () => update({ bare: false }));

const buttons = [...root.querySelectorAll("[data-command]")].map((button) => [button, COMMANDS[button.dataset.command]]);
for (const [button, command] of buttons) {
  button.addEventListener("click", (event) => {
    if (event.detail) stage.focus(); // After a click, Enter saves and does not press the button again.
    run(command, event);
  });
}

onRedraw(() => {
  for (const [button, { can, on, shown }] of buttons) {
    button.disabled = can ? !can() : false;
    button.hidden = shown ? !shown() : false;
    if (on) button.ariaPressed = Boolean(on());
  }
});
