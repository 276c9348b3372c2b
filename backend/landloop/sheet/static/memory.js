// What the sheet keeps in the browser, for each account and project.

const KEPT_MS = 7 * 86_400_000;
const prefix = document.getElementById("desk").dataset.memory;

// A browser may refuse storage, or have no room left. The sheet then works without.
function read(storage, name) {
  try {
    return JSON.parse(window[storage].getItem(`${prefix} ${name}`)) ?? {};
  } catch {
    return {};
  }
}

function write(storage, name, value) {
  try {
    window[storage].setItem(`${prefix} ${name}`, JSON.stringify(value));
  } catch (error) {
    console.warn(error);
  }
}

// A mark belongs to its task until Enter is pressed, on whichever sheet the task is, unless the task changes.
const keyOf = ({ dataset }) => `${dataset.task} ${dataset.version}`;

export const recallMark = (cell) => read("localStorage", "marks")[keyOf(cell)]?.mark ?? "good";

export function rememberMark(cell, mark) {
  const others = Object.entries(read("localStorage", "marks"))
    .filter(([key, { at }]) => key !== keyOf(cell) && at > Date.now() - KEPT_MS);
  const own = mark === "good" ? [] : [[keyOf(cell), { mark, at: Date.now() }]];
  write("localStorage", "marks", Object.fromEntries([...others, ...own]));
}

/** Leave something for the next page in this tab. */
export const handOver = (state) => write("sessionStorage", "handover", state);

/** Taking it removes it, so a duplicate of this tab, which gets a copy of the storage, finds nothing. */
export function takeOver() {
  const state = read("sessionStorage", "handover");
  handOver({});
  return state;
}

/** The time of the last dropped verdict whose notice was dismissed. */
export const heardUntil = () => read("localStorage", "notices").heard ?? 0;
export const rememberHeard = (heard) => write("localStorage", "notices", { heard });
