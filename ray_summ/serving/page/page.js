import { EXAMPLES } from "./examples.js";
import { drawSource } from "./source.js";

const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));
const ENDINGS = {
  no_match: "Nothing in the text matches.",
  cut: "No whole sentence fits this length.",
};
const TYPING_PAUSE = 400;
let models = [];
let inFlight;
let typing;

async function call(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  if (ui.key.value) headers.Authorization = `Bearer ${ui.key.value.trim()}`;
  const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal };
  const response = await fetch(path, request).catch((error) => {
    throw signal?.aborted ? error : new Error("The service does not answer. Is it still running?");
  });
  if (response.status === 401) {
    ui["key-field"].hidden = false;
    ui.key.focus();
    throw new Error("This service needs its API key.");
  }
  const answer = await response.json().catch(() => ({ error: `The service answered ${response.status}.` }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function showError(error) {
  ui.error.textContent = error?.message ?? "";
  ui.error.hidden = !error;
}

function showStale(isStale) {
  ui.result.classList.toggle("stale", isStale);
}

function textChanged() {
  inFlight?.abort();
  if (inFlight) ui.status.textContent = "The text has changed. Summarize it again.";
  showStale(Boolean(inFlight));
}

function showControls() {
  const model = models.find(({ name }) => name === ui.model.value);
  ui.query.disabled = model?.takes_query === false;
  ui.words.disabled = model?.takes_controls === false;
  ui.speaker.disabled = ui.words.disabled || ui.speaker.length === 1;
  ui.length.value = ui.words.valueAsNumber ? `${ui.words.value} words` : "automatic";
  ui.words.setAttribute("aria-valuetext", ui.length.value);
}

async function loadModels() {
  models = await call("v1/models");
  ui.model.replaceChildren(...models.map(({ name }) => new Option(name, name)));
  showControls();
}

function showSpeakers(turns, wanted) {
  const names = [...new Set(turns.map((turn) => turn.speaker))];
  ui.speaker.replaceChildren(ui.speaker.options[0], ...names.map((name) => new Option(name, name)));
  ui.speaker.value = names.includes(wanted) ? wanted : "";
  showControls();
}

async function summarize(speaker = ui.speaker.value) {
  clearTimeout(typing);
  inFlight?.abort();
  const { signal } = (inFlight = new AbortController());
  const [text, started] = [ui.text.value, performance.now()];
  const given = (control, value) => (control.disabled ? undefined : value || undefined);
  showError();
  ui.status.textContent = "Summarizing…";
  showStale(true);
  try {
    if (!models.length) await loadModels();
    const turns = await call("v1/turns", { text }, signal);
    showSpeakers(turns, speaker);
    const controls = {
      query: given(ui.query, ui.query.value),
      speaker: given(ui.speaker, ui.speaker.value),
      words: given(ui.words, ui.words.valueAsNumber),
    };
    const answer = await call("v1/summarize", { text, model: ui.model.value, ...controls }, signal);
    const seconds = ((performance.now() - started) / 1000).toFixed(1);
    ui.summary.textContent = answer.summary;
    ui.status.textContent = ENDINGS[answer.finish_reason] ?? `${answer.words} words in ${seconds} s`;
    ui.evidence.hidden = false;
    drawSource(ui.source, text, answer.evidence, turns);
  } catch (error) {
    if (signal.aborted) return;
    ui.summary.textContent = ui.status.textContent = "";
    ui.evidence.hidden = true;
    showError(error);
  }
  showStale(false);
}

async function summarizeInView(speaker) {
  const done = summarize(speaker);
  ui.status.scrollIntoView({ block: "nearest" });
  await done;
  (ui.error.hidden ? ui.status : ui.error).scrollIntoView({ block: "nearest" });
}

async function findSpeakers() {
  const text = ui.text.value;
  const turns = await call("v1/turns", { text }).catch(() => []);
  if (text === ui.text.value) showSpeakers(turns, ui.speaker.value);
}

async function open(file) {
  if (!file) return;
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  try {
    ui.text.value = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return showError(new Error(`${file.name} is not Unicode text. Save it as plain text in UTF-8, or paste it.`));
  }
  showError();
  textChanged();
  await findSpeakers();
}

for (const [name, example] of Object.entries(EXAMPLES)) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
  button.onclick = () => {
    [ui.text.value, ui.query.value, ui.words.value] = [example.text, example.query ?? "", example.words ?? 0];
    summarizeInView(example.speaker ?? "");
  };
  ui.examples.append(button);
}
ui.form.onsubmit = (event) => {
  event.preventDefault();
  summarizeInView();
};
for (const control of [ui.words, ui.speaker, ui.model]) {
  control.oninput = showControls;
  control.onchange = () => {
    clearTimeout(typing);
    if (ui.text.value.trim()) typing = setTimeout(summarize, TYPING_PAUSE);
  };
}
ui.key.onchange = () => loadModels().then(() => showError(), showError);
ui.text.oninput = () => {
  textChanged();
  clearTimeout(typing);
  typing = setTimeout(findSpeakers, TYPING_PAUSE);
};
ui.text.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) ui.form.requestSubmit();
};
ui.file.onchange = () => open(ui.file.files[0]);
// Anywhere on the page, or a near miss would have the browser leave it for the file.
document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  ui.text.classList.add("dropping");
};
document.ondragleave = () => ui.text.classList.remove("dropping");
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  ui.text.classList.remove("dropping");
  open(event.dataTransfer.files[0]);
};
showControls();
loadModels().catch(showError);
