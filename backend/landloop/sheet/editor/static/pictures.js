// A task's image: an overview of all of it, and over that the part in view, as finely as the screen needs.

import { inView } from "./camera.js";
import { fetched } from "./server.js";
import { update } from "./state.js";

const OVERVIEW_SIDE = 1400, LARGEST_SIDE = 2560; // See pictures.py.
const SETTLE_MS = 120;

const octaveFor = (side, most) => Math.max(0, Math.ceil(Math.log2(side / most)));

function close({ fine, coarse }) {
  fine.close();
  coarse.close();
}

export class Pictures {
  layers = []; // Each has the box that it covers, measured from the image's corner, and a fine and a coarse bitmap.
  #opening;
  #asked = null;
  #timer;

  constructor(opening) {
    this.#opening = opening;
  }

  /** All that the first camera needs. */
  async load(camera) {
    const { size } = this.#opening;
    const overview = { box: [0, 0, ...size], octave: octaveFor(Math.max(...size), OVERVIEW_SIDE), coarser: 4 };
    const detail = this.#lacking(camera, [overview]);
    this.layers = await Promise.all([overview, detail].filter(Boolean).map((wanted) => this.#fetch(wanted)));
  }

  /** Fetch more detail if the camera rests where there is too little. */
  follow(camera) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      const wanted = !this.#asked && this.layers.length && this.#lacking(camera, this.layers);
      if (!wanted) return;
      this.#asked = this.#fetch(wanted).catch(() => null); // The overview will do until the camera moves again.
      const detail = await this.#asked;
      this.#asked = null;
      if (!detail || !this.layers.length) return;
      this.layers.slice(1).forEach(close);
      this.layers = [this.layers[0], detail];
      update();
    }, SETTLE_MS);
  }

  close() {
    this.layers.forEach(close);
    this.layers = [];
  }

  #lacking(camera, layers) {
    const { size } = this.#opening;
    const box = inView(camera).map((edge, side) => Math.min(Math.max(edge + 0.5, 0), size[side % 2]));
    if (box[2] <= box[0] || box[3] <= box[1]) return null;
    const finest = octaveFor(Math.max(box[2] - box[0], box[3] - box[1]), LARGEST_SIDE - 2);
    // The loupe shows three times the stage's detail, so one octave more than the stage's is worth having.
    const octave = Math.max(finest, Math.floor(-Math.log2(camera.scale * devicePixelRatio)) - 1);
    const covers = (layer) => layer.box.every((edge, side) => (side < 2 ? edge <= box[side] : edge >= box[side]));
    return layers.some((layer) => layer.octave <= octave && covers(layer)) ? null : { box, octave, coarser: 2 };
  }

  /** The coarse copy is made now: shrinking a large bitmap well would take several frames when it is drawn. */
  async #fetch({ box, octave, coarser }) {
    const step = 2 ** octave;
    const [x, y] = [Math.floor(box[0] / step), Math.floor(box[1] / step)];
    const query = new URLSearchParams({ x, y, width: Math.ceil(box[2] / step) - x, height: Math.ceil(box[3] / step) - y, octave });
    const reply = await fetched("GET", `/${this.#opening.edit}/picture?${query}`);
    const jpeg = await reply.blob(), fine = await createImageBitmap(jpeg);
    const [resizeWidth, resizeHeight] = [fine.width, fine.height].map((side) => Math.ceil(side / coarser));
    const coarse = await createImageBitmap(jpeg, { resizeWidth, resizeHeight, resizeQuality: "medium" });
    return { fine, coarse, octave, box: [x, y, x + fine.width, y + fine.height].map((edge) => edge * step) };
  }
}
