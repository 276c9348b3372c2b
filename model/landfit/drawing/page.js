// Only one page of the cards is in the document at a time, so their number costs little.
const PAGE = 120;
const find = (selector) => document.querySelector(selector);
const [main, dialog, kind, order, search] = ["main", "dialog", "#kind", "#order", "#search"].map(find);
const cards = JSON.parse(find("#cards").textContent);
const isDoubtful = (card) => card.score !== null && card.score < Number(main.dataset.doubtful);
const KINDS = { All: () => true, Fitted: (card) => card.objects, Doubtful: isDoubtful, "Not fitted": (card) => !card.objects };
const { compare } = new Intl.Collator(undefined, { numeric: true });
const ORDERS = [() => 0, (a, b) => (b.score ?? -1) - (a.score ?? -1), (a, b) => compare(a.name, b.name)];
let chosen = cards, start = 0, enlarged = 0;

function figureOf(card, onClick) {
  const figure = find("template").content.firstElementChild.cloneNode(true);
  const [button, image, link, badge, note, fields] = figure.querySelectorAll("button, img, a, b, small");
  button.ariaLabel = card.name;
  button.addEventListener("click", onClick);
  image.addEventListener("error", () => image.replaceWith("Its picture is no longer beside the page."));
  if (card.picture) image.src = card.picture;
  else image.replaceWith("No picture");
  Object.assign(link, { textContent: card.name, href: card.file });
  badge.textContent = card.objects ? (card.score?.toFixed(2) ?? "") : "not fitted";
  badge.className = !card.objects ? "unfitted" : isDoubtful(card) ? "doubtful" : "";
  note.textContent = card.note;
  fields.textContent = card.fields;
  for (const each of [badge, note, fields]) each.hidden = !each.textContent;
  return figure;
}

function show(first) {
  start = first;
  const shown = chosen.slice(start, start + PAGE), end = start + shown.length;
  main.replaceChildren(...shown.map((card, index) => figureOf(card, () => enlarge(first + index))));
  find("#range").textContent = shown.length ? `${(start + 1).toLocaleString()}–${end.toLocaleString()} of ${chosen.length.toLocaleString()}` : "";
  find("#previous").disabled = !start;
  find("#next").disabled = end >= chosen.length;
  find("#empty").hidden = shown.length > 0;
  scrollTo(0, 0);
}

function enlarge(index) {
  if (!chosen[index]) return;
  enlarged = index;
  if (index < start || index >= start + PAGE) show(index - (index % PAGE));
  dialog.replaceChildren(figureOf(chosen[index], () => dialog.close()));
  if (!dialog.open) dialog.showModal();
}

function choose() {
  const wanted = search.value.trim().toLowerCase();
  const matches = (card) => `${card.name}\n${card.fields}\n${card.note}`.toLowerCase().includes(wanted);
  chosen = cards.filter((card) => KINDS[kind.value](card) && matches(card)).sort(ORDERS[order.selectedIndex]);
  show(0);
}

for (const [name, test] of Object.entries(KINDS)) kind.add(new Option(`${name} (${cards.filter(test).length.toLocaleString()})`, name));
for (const control of [kind, order, search]) control.addEventListener("input", choose);
find("#previous").addEventListener("click", () => show(start - PAGE));
find("#next").addEventListener("click", () => show(start + PAGE));
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && dialog.open) enlarge(enlarged + step);
});
choose();
