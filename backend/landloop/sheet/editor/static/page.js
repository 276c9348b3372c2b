// The editor as a page: task after task, with the next ones loaded behind the one on the stage.

import "./commands.js";
import "./heartbeat.js";
import { setText } from "./panel.js";
import { host, open, release, sayWhyNot, show, switchTo } from "./session.js";
import { part, state, update } from "./state.js";

const AHEAD = 2;
const PREFETCH_DELAY_MS = 60; // The task that has just come is painted first.

const form = part("choices");
const choices = Object.fromEntries(new FormData(form));
const count = (number) => number.toLocaleString("en");

const ahead = []; // Promises of the tasks to come.
const behind = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]"); // The ids of those that were concluded.
const interrupted = []; // The ids of those that were left for an earlier one.
let advancing = false;

const remember = () => sessionStorage.setItem(location.pathname, JSON.stringify(behind.slice(-50)));

function prefetch() {
  while (state.opening && ahead.length < AHEAD) {
    ahead.push(Promise.resolve(ahead.at(-1)).then(() => open(choices)).catch(() => null));
  }
}

async function next() {
  if (interrupted.length) return open({ task: interrupted.pop() });
  while (ahead.length) {
    const opening = await ahead.shift();
    if (opening && !opening.stale && opening.task !== behind.at(-1)) return opening;
    if (opening) await release(opening);
  }
  return open(choices);
}

async function advance(coming = next) {
  if (advancing) return;
  advancing = true;
  try {
    const opening = await coming();
    if (opening && state.opening) ahead.unshift(opening); // They have gone back meanwhile.
    else if (opening) show(opening);
  } catch (error) {
    showEmpty("The next task can't be opened", error.message);
    throw error;
  } finally {
    advancing = false;
  }
}

function showEmpty(title, text, news = null) {
  const [heading, paragraph, controls] = part("empty").children;
  setText(heading, title);
  setText(paragraph, text);
  controls.hidden = !news;
  Object.assign(part("recall"), { hidden: !news?.skipped, textContent: `Call back ${count(news?.skipped ?? 0)} skipped` });
}

function explainEmpty(news) {
  const { done, total, waiting, skipped } = news;
  if (total && done === total && !waiting) return showEmpty("Finished", "Every task is accepted, corrected or unusable.", news);
  const others = total - done - waiting - skipped;
  const filtered = choices.subset || choices.person ? "outside this filter or " : "";
  const facts = [waiting && `${count(waiting)} being saved.`, skipped && `${count(skipped)} skipped.`, others > 0 && `${count(others)} ${filtered}open on another screen. One that was closed lets go within a few minutes.`];
  showEmpty("Nothing to do for now", total ? facts.filter(Boolean).join(" ") : "The project has no tasks yet.", news);
}

async function visit(task) {
  const before = state.opening?.task;
  await switchTo(task);
  if (before && state.opening?.task === task) interrupted.push(before);
}

Object.assign(host, {
  visit,
  canGoBack: () => behind.length > 0,

  goBack() {
    const task = behind.pop();
    remember();
    visit(task).catch(sayWhyNot);
  },

  concluded({ task }) {
    behind.push(task);
    remember();
    showEmpty("Opening…", "");
    advance().catch(() => {}); // The heartbeat tries again.
  },

  /** The address follows the task, so that a reload or a copied link opens it. */
  shown(opening) {
    history.replaceState(null, "", `?${new URLSearchParams({ ...choices, ...(opening && { task: opening.task }) })}`);
    setTimeout(prefetch, PREFETCH_DELAY_MS);
  },

  async heard(news) {
    setText(part("progress"), `${count(Math.min(news.done + news.waiting, news.total))} of ${count(news.total)} done`);
    if (state.opening && !state.opening.note && news.training) {
      state.opening.note = "The first model is training. Its fit will appear here in a moment.";
      update();
    }
    if (state.opening || advancing) return;
    await advance();
    if (!state.opening) explainEmpty(news);
  },
});

form.addEventListener("change", () => form.submit());

const task = Number(new URLSearchParams(location.search).get("task"));
advance(task ? () => open({ task }) : next).catch(sayWhyNot);
