// Correcting a cell in the editor, which opens over the sheet.

import { edit } from "../editor/static/overlay.js";
import { arrange, cells, choose, desk, enlarge, setMark } from "./cells.js";
import { post } from "./server.js";

/** The editor has saved the task's verdict, so the sheet gives it none. */
function seal(cell, word) {
  setMark(cell, "good"); // Forgets any earlier mark.
  Object.assign(cell.dataset, { mark: "left", edited: word });
}

export async function editCell(cell) {
  const sheet = cell.parentNode, { task } = cell.dataset;
  enlarge(false);
  const { mark, changed } = await edit(Number(task), sheet.dataset.id);
  desk.focus({ preventScroll: true });
  // A fit that someone began to correct is not accepted by omission.
  if (!mark) return changed && cell.dataset.mark === "good" && setMark(cell, "left");
  if (mark === "good" && !changed && cell.classList.contains("work")) return setMark(cell, "good");

  const word = mark === "unusable" ? "Unusable" : changed || cell.dataset.edited === "Corrected" ? "Corrected" : "Accepted";
  const old = cells(sheet).filter((each) => each.dataset.task === task);
  for (const each of old) {
    seal(each, word);
    each.classList.toggle("outdated", changed);
  }
  const html = changed && (await post(`/${sheet.dataset.id}/tasks/${task}/edited`).catch(() => ""));
  const fresh = html ? cells(Object.assign(document.createElement("div"), { innerHTML: html })) : [];
  if (!fresh.length) return;
  for (const each of fresh) {
    Object.assign(each.dataset, { mark: "left", edited: word, key: "" });
    each.querySelector("figcaption kbd")?.remove();
  }
  old[0].before(...fresh);
  for (const each of old) each.remove();
  choose(fresh[0]);
  arrange();
}
