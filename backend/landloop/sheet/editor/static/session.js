// A task's time in the editor: opening it, showing it and concluding it. `host` says what comes after.

import { closeUp, frame, framing, stage } from "./camera.js";
import { startAfresh } from "./objects.js";
import { Pictures } from "./pictures.js";
import { leadThrough } from "./points.js";
import { flush, request } from "./server.js";
import { knownPlaces, remaining, scheme, settings, state, unlabelled, update } from "./state.js";
import { begin, keep, keepAsItIs, warm } from "./work.js";
import "./panel.js";

const LEAST_LOOK_MS = 250; // A verdict sooner than this after a task appears is a slip.

/** Filled in by page.js, or over the sheet by overlay.js. */
export const host = { concluded() {}, heard() {}, shown() {} };
/** The openings whose tasks this page holds. */
export const held = new Set();
let shownAt = 0;

/** A task with its image loaded; null if the queue has none. The server first gets all earlier work. */
export async function open(wanted) {
  await flush();
  const { opening } = await request("POST", "", wanted);
  if (!opening) return null;
  if (opening.schemeId !== settings.schemeId) location.reload(); // The project's points have been edited.
  held.add(opening);
  opening.pictures = new Pictures(opening);
  try {
    if (opening.size) await opening.pictures.load(framing(firstView(opening)));
  } catch (error) {
    release(opening);
    throw error;
  }
  return opening;
}

/** Half-placed objects don't yet say where to look. */
function firstView(opening) {
  return closeUp(opening, opening.objects.filter((object) => unlabelled(object).length < object.points.length / 2));
}

export function release(...openings) {
  for (const opening of openings) {
    held.delete(opening);
    opening.pictures.close();
  }
  const edits = openings.map(({ edit }) => edit);
  return request("POST", "/watch", { edits, hold: false }, { keepalive: true }).catch(() => {}); // Holds lapse by themselves too.
}

/** With null, the stage is left empty. */
export function show(opening) {
  const objects = opening?.size ? opening.objects : [];
  update({ opening, objects, object: 0, point: null, lead: [], hovered: null, fitting: false, sought: null, bare: false, trails: null, message: "" });
  shownAt = performance.now();
  if (opening) begin(opening);
  host.shown(opening);
  if (!opening?.size) return;
  frame(firstView(opening));
  if (!document.activeElement.matches("#editor :is(select, :focus-visible)")) stage.focus();
  if (!objects.length) startAfresh();
  else if (opening.resumed && !opening.hasModel) leadThrough(objects.length - 1);
  else leadThroughMissing();
  warm(objects[0]);
}

/** False if no object lacks a point. */
function leadThroughMissing(objects = state.objects) {
  const lacking = objects.find((object) => unlabelled(object).length);
  if (lacking) leadThrough(state.objects.indexOf(lacking), unlabelled(lacking));
  return Boolean(lacking);
}

/** Show a task in place of the one on the stage, whose work stays as a draft. */
export async function switchTo(task) {
  const { opening: before, objects } = state;
  const opening = await open({ task });
  if (state.opening !== before || state.objects !== objects || state.dragging) return release(opening); // They have gone on.
  show(opening);
  if (before) release(before);
}

export const sayWhyNot = (error) => update({ message: error.message });

function objection() {
  const begun = state.objects.filter((object) => knownPlaces(object).length);
  if (!begun.length) return "There is no point to save. Fit or place the object, or mark the task unusable.";
  if (!leadThroughMissing(begun)) return "";
  const count = remaining().length;
  return `${count} ${count === 1 ? "point has" : "points have"} no place yet. Click where ${scheme.points[state.point]} is, or press X if it is absent.`;
}

/** Save exactly what is on the stage with a verdict, or with "left" none. */
export function conclude(mark) {
  const { opening } = state;
  if (performance.now() - shownAt < LEAST_LOOK_MS) return;
  const undecided = opening.conflict && mark !== "left" && "First choose, at the top, whose work should count.";
  const message = undecided || (mark === "good" && objection());
  if (message) return update({ message });
  keep(mark);
  held.delete(opening);
  show(null);
  host.concluded(opening, mark);
  opening.pictures.close();
}

export function keepMine() {
  Object.assign(state.opening, { conflict: "", note: "Saving puts your work in place of the other answer." });
  keepAsItIs();
}

export async function discard() {
  const { edit, task } = state.opening;
  await flush().then(() => request("DELETE", `/${edit}`)).then(() => switchTo(task)).catch(sayWhyNot);
}

addEventListener("pagehide", () => held.size && release(...held));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
