// Every two seconds: send what is unsent, keep the page's tasks, and act on what has happened meanwhile.

import { isPressed } from "./gestures.js";
import { flush, refusals, request, unsent } from "./server.js";
import { held, host, sayWhyNot, switchTo } from "./session.js";
import { knownPlaces, root, settings, state, update } from "./state.js";
import { activeAt, isTouched, refit } from "./work.js";

const BEAT_MS = 2000, QUICK_BEAT_MS = 500;
const AWAY_MS = 600_000; // A page that nobody has touched for this long stops holding its tasks.

const alerts = document.getElementById("editor-alerts");
let news = null;
let shown = "";

function showAlerts(trouble) {
  const lines = refusals.map((why) => ({ text: `Some work could not be kept. ${why}` }));
  if (trouble) lines.push({ text: `${trouble} Your work is kept in this browser, and is sent as soon as it can be.` });
  else if (news.obstacle && !root.hidden) lines.push({ text: `Kept here, and waiting for Label Studio: ${news.waiting}. You can go on. ${news.obstacle}` });
  for (const { task, why } of news?.returned ?? []) {
    if (task !== state.opening?.task) lines.push({ task, text: `Task ${task} was not saved, and your work on it is kept. ${why}` });
  }
  if (shown === JSON.stringify(lines)) return;
  shown = JSON.stringify(lines);
  alerts.replaceChildren(...lines.slice(0, 3).map(({ task, text }) => {
    const line = Object.assign(document.createElement("p"), { className: "notice bad" });
    const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
    line.append(...text.split("`").map((part, index) => (index % 2 ? code(part) : part)));
    const button = Object.assign(document.createElement("button"), { className: "small", textContent: "Open it" });
    button.addEventListener("click", () => host.visit(task).catch(sayWhyNot));
    if (task) line.append(button);
    return line;
  }));
}

/** A change by someone else or in another tab, and a project's first model, reach the task on the stage at once. */
async function catchUp() {
  const isBehind = (opening) => news.hasModel && !opening.hasModel;
  for (const opening of held) opening.stale ||= news.changed.includes(opening.edit) || isBehind(opening);
  const { opening } = state;
  if (!opening?.stale || isPressed()) return;
  if (news.changed.includes(opening.edit) || !(isTouched() || opening.resumed)) return switchTo(opening.task);
  Object.assign(opening, { hasModel: true, stale: false, note: "" });
  update({ message: "The first model is ready, and proposes the rest." });
  for (const object of state.objects) if (state.refitting && knownPlaces(object).length) refit(object);
}

async function beat() {
  let trouble = "";
  try {
    if (!news || !root.hidden || unsent() || news.returned.length || host.expectsNews()) {
      await flush();
      news = await request("POST", "/watch", { edits: [...held].map(({ edit }) => edit), hold: performance.now() - activeAt < AWAY_MS });
      if (news.account !== settings.account) return location.reload(); // Someone else has logged in, in another tab.
      await catchUp();
      await host.heard(news);
    }
  } catch (error) {
    trouble = error.message;
  }
  showAlerts(trouble);
  const expectant = !trouble && !news.obstacle && !root.hidden && (state.opening ? !news.hasModel : news.waiting);
  setTimeout(beat, expectant ? QUICK_BEAT_MS : BEAT_MS);
}

setTimeout(beat);
