// Drawing on a view, which is two canvases: the image's pixels, and over them the shapes.

import { toScreen } from "./camera.js";
import { allPoints, bounds, clamp, HIDDEN, isKnown, knownPlaces, lookOf, scheme, sideOf } from "./state.js";

export const COLOURS = { "": "#35f0c0", pinned: "#ff5cd6", doubtful: "#ffd60a", hidden: "#fff", absent: "#c3c9d4", "to place": "#9fb2c8", other: "#ff9f43" };
const OUTLINE = "#000a";
export const DOT = scheme.points.length > 100 ? 2.1 : scheme.points.length > 30 ? 2.7 : 3.6;
const FULL_SIZE = Math.min(4 * scheme.points.length, 320); // An object with fewer pixels across gets finer dots.
const SEGMENTS = scheme.contours.flatMap(([, points, closed]) =>
  points.slice(0, closed ? undefined : -1).map((start, index) => [start, points[(index + 1) % points.length]]));

function cleared(canvas, [width, height]) {
  const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  context.setTransform(across / width, 0, 0, down / height, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/** One frame of a view. Its pixels are drawn again only if they have changed. */
export class Drawing {
  static #drawn = new WeakMap();

  constructor(view, camera, layers = []) {
    const size = [view.clientWidth, view.clientHeight], [pixels, shapes] = view.children;
    this.at = (place) => toScreen(place, camera, size);
    this.scale = camera.scale;
    this.context = cleared(shapes, size);
    const now = [camera.x, camera.y, camera.scale, ...size, devicePixelRatio, layers[0], layers[1]];
    if (Drawing.#drawn.get(view)?.every((each, index) => each === now[index])) return;
    Drawing.#drawn.set(view, now);
    const context = cleared(pixels, size);
    for (const { fine, coarse, box } of layers) {
      const [width, height] = [(box[2] - box[0]) * camera.scale, (box[3] - box[1]) * camera.scale];
      context.drawImage(width * devicePixelRatio > coarse.width ? fine : coarse, ...this.at([box[0] - 0.5, box[1] - 0.5]), width, height);
    }
  }

  /** With a dark edge, so that it shows on any image. */
  stroke(path, colour, width, { dash = [], opacity = 1, edge = 1.5 } = {}) {
    const { context } = this;
    context.setLineDash(dash);
    for (const [strokeStyle, lineWidth] of edge ? [[OUTLINE, width + edge], [colour, width]] : [[colour, width]]) {
      Object.assign(context, { strokeStyle, lineWidth, globalAlpha: opacity }).stroke(path);
    }
    context.globalAlpha = 1;
  }

  lines(pairs, colour, width, options) {
    const path = new Path2D();
    for (const [start, end] of pairs) {
      path.moveTo(...this.at(start));
      path.lineTo(...this.at(end));
    }
    this.stroke(path, colour, width, options);
  }

  #circles(places, radius) {
    const path = new Path2D();
    for (const [x, y] of places.map(this.at)) {
      path.moveTo(x + radius, y);
      path.arc(x, y, radius, 0, 2 * Math.PI);
    }
    return path;
  }

  dots(places, colour, radius, edge = 0.9) {
    Object.assign(this.context, { fillStyle: OUTLINE }).fill(this.#circles(places, radius + edge));
    Object.assign(this.context, { fillStyle: colour }).fill(this.#circles(places, radius));
  }

  rings(places, colour, radius, options) {
    this.stroke(this.#circles(places, radius), colour, 1.4, options);
  }

  /** Four strokes that point at each place, from `inner` to `outer` pixels away. */
  crosses(places, colour, inner, outer, turn = 0) {
    const path = new Path2D();
    for (const [x, y] of places.map(this.at)) {
      for (const angle of [0, 1, 2, 3].map((quarter) => turn + (quarter * Math.PI) / 2)) {
        path.moveTo(x + inner * Math.cos(angle), y + inner * Math.sin(angle));
        path.lineTo(x + outer * Math.cos(angle), y + outer * Math.sin(angle));
      }
    }
    this.stroke(path, colour, 1.4);
  }

  box([left, top, right, bottom], colour, options) {
    const [[x, y], [endX, endY]] = [this.at([left, top]), this.at([right, bottom])];
    const path = new Path2D();
    path.rect(x, y, endX - x, endY - y);
    this.stroke(path, colour, 1, options);
  }

  /** An object's contours, dashed where they lead to a hidden point. */
  contours(object, colour, opacity) {
    const drawn = SEGMENTS.filter((ends) => ends.every((point) => isKnown(object, point)));
    for (const dashed of [false, true]) {
      const pairs = drawn.filter((ends) => ends.some((point) => object.states[point] === HIDDEN) === dashed);
      this.lines(pairs.map((ends) => ends.map((point) => object.points[point])), colour, 1, { opacity, edge: 1, dash: dashed ? [3, 4] : [] });
    }
  }

  names(object) {
    const context = Object.assign(this.context, { font: "11px system-ui, sans-serif", fillStyle: "#fff", strokeStyle: OUTLINE, lineWidth: 3, lineJoin: "round" });
    context.setLineDash([]);
    for (const point of allPoints.filter((each) => isKnown(object, each))) {
      const [x, y] = this.at(object.points[point]);
      context.strokeText(scheme.points[point], x + 7, y + 13);
      context.fillText(scheme.points[point], x + 7, y + 13);
    }
  }

  /** An object's points, each by its look, but for the one that is `left` out. */
  points(object, left = null) {
    const places = knownPlaces(object), whole = places.length > allPoints.length / 2;
    const dot = DOT * (whole ? clamp((sideOf(bounds(places)) * this.scale) / FULL_SIZE, 0.45, 1) : 1);
    const byLook = Object.fromEntries(Object.keys(COLOURS).map((look) => [look, []]));
    for (const point of allPoints) if (object.points[point] && point !== left) byLook[lookOf(object, point)].push(object.points[point]);
    this.dots(byLook["to place"], COLOURS["to place"], 0.7 * dot);
    this.crosses(byLook.absent, COLOURS.absent, 0, dot + 3, Math.PI / 4);
    this.rings(byLook.hidden, COLOURS.hidden, dot + 1.5);
    for (const [look, more] of [["", 1], ["doubtful", 1.4], ["pinned", 1.3]]) this.dots(byLook[look], COLOURS[look], dot * more, 0.33 * dot);
  }
}
