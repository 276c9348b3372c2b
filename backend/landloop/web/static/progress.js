// The progress page's download, which says that it is under way.

const POLL_MS = 500;
const form = document.getElementById("export");
const button = form.querySelector("button");
const state = document.getElementById("export-state");

function say(text, { busy = false, bad = false } = {}) {
  state.hidden = false;
  state.classList.toggle("bad", bad);
  state.querySelector("span").textContent = text;
  state.querySelector("progress").hidden = !busy;
  button.disabled = busy;
}

async function ask(address, options) {
  const reply = await fetch(address, options).catch(() => null);
  if (!reply) throw new Error("The server is not answering.");
  if (reply.status === 401) throw new Error("You have been logged out. Reload the page to log in.");
  const body = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(body.error ?? `The server answers with error ${reply.status}.`);
  return body;
}

async function download() {
  say("Preparing the download.", { busy: true });
  let news = await ask(form.dataset.start, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  while (!news.file) {
    const written = news.bytes >= 1e6 ? `, ${Math.round(news.bytes / 1e6).toLocaleString()} MB` : "";
    say(`${news.started ? "Preparing the download" : "Waiting for another export"}: ${news.seconds} s${written} so far.`, { busy: true });
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    news = await ask(news.address);
  }
  Object.assign(document.createElement("a"), { href: news.file, download: "" }).click();
  say(`${news.name} is ready, and your browser is saving it.`);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  download().catch((error) => say(error.message, { bad: true }));
});
// A small export is ready before the second click of a double click.
button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

if (location.hash === "#attention") document.querySelector("#attention details")?.toggleAttribute("open");
