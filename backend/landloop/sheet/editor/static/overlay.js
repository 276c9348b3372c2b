// The editor over the review sheet: one task, and then the sheet again, with no change of page.

import "./commands.js";
import "./heartbeat.js";
import { setText } from "./panel.js";
import { flush } from "./server.js";
import { host, open, release, show, switchTo } from "./session.js";
import { part, root, state, update } from "./state.js";
import { begin, isTouched } from "./work.js";

let finish = null; // Ends the promise of `edit`.
let resumed = false; // The task opened with unsaved work.
let edited = false; // Until then there can be no news of a save.

function cover(covered) {
  root.hidden = !covered;
  for (const other of document.body.children) other.inert = covered && !other.matches("#editor, #editor-alerts");
  update();
}

function close(mark) {
  const changed = isTouched() || resumed;
  cover(false);
  const ended = finish;
  finish = null;
  flush().catch(() => {}).then(() => ended({ mark, changed })); // The heartbeat tells of a failure, and tries again.
}

/** Resolves with the task's `mark`, which is null if it was not saved, and whether it was `changed`. */
export function edit(task, sheet = null) {
  const closed = new Promise((resolve) => { finish = resolve; }), mine = finish;
  const say = (text) => setText(part("empty").firstElementChild, text);
  [edited, resumed] = [true, false];
  begin({ seconds: 0 }); // It may be closed before the task has come.
  say("Opening…");
  cover(true);
  open({ task, sheet }).then((opening) => (finish === mine ? show(opening) : release(opening)), (error) => say(error.message));
  return closed;
}

Object.assign(host, {
  concluded: (_, mark) => close(mark),
  shown: (opening) => { resumed = opening ? opening.resumed : resumed; },
  expectsNews: () => edited,
  visit: (task) => (root.hidden ? edit(task) : switchTo(task)),

  close() {
    if (state.opening) release(state.opening);
    show(null);
    close(null);
  },
});
