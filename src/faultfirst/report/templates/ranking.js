"use strict";
const UNSURE = "unsure";
const DIGIT_KEYS = 10;
const SHOWN_CHOICES = 20;
const byId = (id) => document.getElementById(id);
// An input's `cell` is its id as CSV writes it; `earlier` holds the labels that rank was given.
const data = JSON.parse(byId("data").textContent);
const list = byId("inputs");
const search = byId("search");
const inputs = data.inputs.map((input, index) => ({ ...input, card: list.children[index] }));
const storageKey = `faultfirst:1:${data.fingerprint}`;

let labels = new Map(); // A class number or UNSURE, by cell.
let visible = [];
let position = 0;

function load() {
  try {
    labels = new Map(JSON.parse(localStorage.getItem(storageKey)) ?? []);
  } catch {
    byId("no-storage").hidden = false;
  }
}

function setLabel(label) {
  const input = visible[position];
  if (byId("no-storage").hidden) load(); // Another tab may have added some.
  if (label === undefined) labels.delete(input.cell);
  else labels.set(input.cell, label);
  try {
    localStorage.setItem(storageKey, JSON.stringify([...labels]));
  } catch {
    byId("no-storage").hidden = false;
  }
  search.value = "";
  showChoices();
  showLabels();
  moveTo(position + (label === undefined ? 0 : 1));
}

function showLabels() {
  let done = 0;
  let faults = 0;
  for (const { cell, card, predicted } of inputs) {
    const label = labels.get(cell);
    const isClass = typeof label === "number";
    card.querySelector("output").textContent = isClass ? data.classes[label] : label ?? "";
    card.classList.toggle("fault", isClass && label !== predicted);
    card.classList.toggle("right", label === predicted);
    done += label !== undefined;
    faults += isClass && label !== predicted;
  }
  const found = byId("blind").checked ? "" : `, ${faults} ${faults === 1 ? "fault" : "faults"} found`;
  byId("progress").textContent = `${done} labelled${found}`;
}

function moveTo(wanted, scroll = true) {
  list.querySelector(".current")?.classList.remove("current");
  position = Math.max(0, Math.min(wanted, visible.length - 1));
  const { card } = visible[position];
  card.classList.add("current");
  card.focus({ preventScroll: true });
  card.style.scrollMarginTop = `${byId("bar").offsetHeight + 12}px`;
  if (scroll) card.scrollIntoView({ block: "nearest" });
}

function showView(view) {
  for (const { card } of inputs) card.hidden = !card.classList.contains(view);
  for (const button of document.querySelectorAll("[data-view]")) {
    button.setAttribute("aria-pressed", button.dataset.view === view);
  }
  visible = inputs.filter(({ card }) => !card.hidden);
  const firstOpen = visible.findIndex(({ cell }) => !labels.has(cell));
  moveTo(firstOpen, firstOpen > 0);
}

function matchingClasses() {
  const typed = search.value.trim().toLowerCase();
  const names = data.classes.map((name) => name.toLowerCase());
  const tests = [
    (index) => names[index] === typed,
    (index) => String(index) === typed,
    (index) => names[index].startsWith(typed),
    (index) => names[index].includes(typed),
  ];
  const matches = tests.flatMap((test) => [...names.keys()].filter(test));
  return [...new Set(matches)].slice(0, SHOWN_CHOICES);
}

function showChoices() {
  const hasKeys = data.classes.length <= DIGIT_KEYS && !search.value;
  const buttons = [...matchingClasses(), UNSURE].map((label) => {
    const button = document.createElement("button");
    if (hasKeys || label === UNSURE) {
      button.appendChild(document.createElement("kbd")).textContent = label === UNSURE ? "u" : label;
    }
    const name = data.classes[label] ?? UNSURE;
    if (!hasKeys || label === UNSURE || name !== String(label)) button.append(name);
    button.addEventListener("click", () => setLabel(label));
    return button;
  });
  byId("choices").replaceChildren(...buttons);
}

function save() {
  const rows = new Map([...labels, ...data.earlier]);
  const seen = new Set(data.seenInTraining);
  const lines = [seen.size ? "id,label,seen_in_training" : "id,label"];
  for (const [cell, label] of rows) {
    const mark = seen.size ? [seen.has(cell) ? "yes" : "no"] : [];
    lines.push([cell, data.classCells[label] ?? UNSURE, ...mark].join(","));
  }
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([lines.join("\n") + "\n"], { type: "text/csv" }));
  link.download = "labels.csv";
  link.click();
}

const columns = () => getComputedStyle(list).gridTemplateColumns.split(" ").length;
const actions = new Map([
  ["ArrowRight", () => moveTo(position + 1)],
  ["ArrowLeft", () => moveTo(position - 1)],
  ["ArrowDown", () => moveTo(position + columns())],
  ["ArrowUp", () => moveTo(position - columns())],
  ["Enter", () => byId("blind").checked || setLabel(visible[position].predicted)],
  ["Delete", () => setLabel(undefined)],
  ["Backspace", () => setLabel(undefined)],
  ["u", () => setLabel(UNSURE)],
  ["z", () => (list.classList.toggle("enlarged"), moveTo(position))],
  ["s", save],
  ["/", () => search.focus({ preventScroll: true })],
]);

function onSearchKey(event) {
  if (event.key === "Enter" && search.value.trim() && matchingClasses().length) {
    setLabel(matchingClasses()[0]);
  } else if (event.key === "Escape") {
    moveTo(position);
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === search) return onSearchKey(event);
  if (event.key === "Enter" && event.target.matches("button, summary")) return;
  // A key that is held down may move on, but must not label a run of unseen inputs.
  if (event.repeat && !event.key.startsWith("Arrow")) return;
  if (/^\d$/.test(event.key)) {
    // With more than ten classes a digit may be the start of a longer number.
    if (data.classes.length > DIGIT_KEYS) search.focus({ preventScroll: true });
    else if (Number(event.key) < data.classes.length) setLabel(Number(event.key));
    return;
  }
  const action = actions.get(event.key) ?? actions.get(event.key.toLowerCase());
  if (action) {
    event.preventDefault();
    action();
  }
}

document.addEventListener("keydown", onKey);
window.addEventListener("storage", () => (load(), showLabels()));
search.addEventListener("input", showChoices);
byId("save").addEventListener("click", () => (save(), moveTo(position, false)));
byId("blind").addEventListener("change", (event) => {
  list.classList.toggle("blind", event.target.checked);
  showLabels();
});
for (const button of document.querySelectorAll("[data-view]")) {
  button.addEventListener("click", () => showView(button.dataset.view));
}
for (const input of inputs) {
  input.card.addEventListener("click", () => moveTo(visible.indexOf(input), false));
}
load();
showChoices();
showLabels();
showView("top");
