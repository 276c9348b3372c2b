// Which part of the image is on the stage. A camera is {x, y, scale}: the place in the middle, and the zoom.

import { bounds, clamp, knownPlaces, middleOf, part, sideOf, state, update } from "./state.js";

const MARGIN = 0.13; // Round an object, as a share of its longer side.
const CLOSEST = 40, CLOSEST_AT_FIRST = 12; // Screen pixels to an image pixel.
const SMALL = 200; // Screen pixels across an object.

export const stage = part("stage");
export let camera = { x: 0, y: 0, scale: 1 };
let framed = null; // The box that the stage was fitted to, until the person zooms or pans.

const sizeOf = (view) => [view.clientWidth || 1, view.clientHeight || 1];

/** The whole image. Pixel centres are at whole numbers, so it starts half a pixel before 0. */
export const wholeOf = ({ size }) => [-0.5, -0.5, size[0] - 0.5, size[1] - 0.5];

export function framing(box, view = stage) {
  const [width, height] = sizeOf(view), [x, y] = middleOf(box);
  return { x, y, scale: Math.min(width / (box[2] - box[0]), height / (box[3] - box[1])) };
}

/** What to show of some objects. Points far outside the image don't widen it. */
export function closeUp(opening, objects) {
  const [width, height] = opening.size;
  const corners = opening.boxes.flatMap(([x, y, across, down]) => [[x, y], [x + across, y + down]]);
  const places = objects.flatMap(knownPlaces);
  const near = ([x, y]) => [clamp(x, -width / 4, 1.25 * width), clamp(y, -height / 4, 1.25 * height)];
  const box = bounds((places.length > 1 ? places : [...places, ...corners]).map(near));
  if (!box) return wholeOf(opening);
  const side = sideOf(box), least = Math.min(...sizeOf(stage)) / CLOSEST_AT_FIRST;
  const margin = side ? Math.max(MARGIN * side, (least - side) / 2) : Math.min(width, height) / 4;
  const whole = wholeOf(opening), outward = (edge, at) => (at < 2 ? -edge : edge);
  // Most of the margin is left out where the image ends.
  return box.map((edge, at) => edge + outward(clamp(outward(whole[at] - edge, at), margin / 4, margin), at));
}

export function toScreen([x, y], from = camera, [width, height] = sizeOf(stage)) {
  return [(x - from.x) * from.scale + width / 2, (y - from.y) * from.scale + height / 2];
}

export function toImage([x, y], from = camera, [width, height] = sizeOf(stage)) {
  return [(x - width / 2) / from.scale + from.x, (y - height / 2) / from.scale + from.y];
}

/** The box of the image that a camera puts on the stage. */
export const inView = (from = camera) => [...toImage([0, 0], from), ...toImage(sizeOf(stage), from)];

export function frame(box) {
  [framed, camera] = [box, framing(box)];
  update();
}

export const showsWhole = () => String(framed) === String(wholeOf(state.opening));

export function lookAt([x, y], scale = camera.scale) {
  const [left, top, right, bottom] = wholeOf(state.opening);
  [framed, camera] = [null, { x: clamp(x, left, right), y: clamp(y, top, bottom), scale }];
  update();
}

/** Zoom by a factor, and put a place of the image at a place on the stage. */
export function hold(place, at, factor = 1) {
  const scale = clamp(camera.scale * factor, Math.min(camera.scale, framing(wholeOf(state.opening)).scale / 2), CLOSEST);
  const [x, y] = toImage(at, { x: 0, y: 0, scale });
  lookAt([place[0] - x, place[1] - y], scale);
}

/** Zoom to an object, unless it fills a fair part of the stage. */
export function bringIntoView(object) {
  const view = inView(), places = knownPlaces(object);
  const seen = bounds(places.filter(([x, y]) => x > view[0] && x < view[2] && y > view[1] && y < view[3]));
  const small = places.length > 1 && sideOf(bounds(places)) * camera.scale < SMALL;
  if (places.length && (!seen || small)) frame(closeUp(state.opening, [object]));
}

/** Pan to a place if it is not well within the stage. */
export function reveal(place) {
  const [width, height] = sizeOf(stage);
  const [x, y] = toScreen(place);
  if (Math.min(x, y, width - x, height - y) < 24) lookAt(place);
}

new ResizeObserver(() => (framed ? frame(framed) : update())).observe(stage);
