// The reader's marks: keep, verify or remove. The browser stores them, so that they outlast a reload.

const MARK_LABELS = { keep: "Keep", verify: "Verify", remove: "Remove" };
const MARK_MEANINGS = {
  keep: "Keep is an up-vote from “review”, so that tidy and gc value the memory.",
  verify: "Verify says that it is still true, which settles its doubts.",
  remove: "Remove moves it to the archive, from which restore brings it back.",
};
const LOST_MARK_MEANINGS = { keep: "Keep puts back what was lost.", remove: "Remove stops reporting the loss." };
const MARKS_STORAGE_KEY = `ralph-mem marks ${location.pathname}`;
// From a memory's key to {memory, mark}.
const marks = new Map();

// A memory that has lost a vote is marked apart from the memory itself.
function markKeyOf(memory) {
  return `${memory.lost ? "lost" : "stored"} ${memory.id}`;
}

// A mark lapses once its memory changes, which it does when the command has run.
// This is a hash, since other local pages can read what the browser stores.
function fingerprintOf({ content, votes, verified, doubts, lost }) {
  let hash = 0;
  for (const character of JSON.stringify([content, votes, verified, doubts, lost])) {
    hash = (Math.imul(hash, 31) + character.codePointAt(0)) | 0;
  }
  return hash;
}

function saveMarks() {
  const saved = [...marks].map(([key, { memory, mark }]) => [key, mark, fingerprintOf(memory)]);
  try {
    localStorage.setItem(MARKS_STORAGE_KEY, JSON.stringify(saved));
  } catch {
    find("plan-summary").append(" This browser will forget the marks at a reload.");
  }
}

function savedMarks() {
  try {
    return JSON.parse(localStorage.getItem(MARKS_STORAGE_KEY)) ?? [];
  } catch {
    return [];
  }
}

function loadMarks() {
  const byKey = new Map([...data.memories, ...data.review.lost].map((memory) => [markKeyOf(memory), memory]));
  for (const [key, mark, fingerprint] of savedMarks()) {
    const memory = byKey.get(key);
    if (!memory || fingerprintOf(memory) !== fingerprint) continue;
    if (possibleMarks(memory).includes(mark)) marks.set(key, { memory, mark });
  }
}

function showPressed(button) {
  button.setAttribute("aria-pressed", marks.get(button.dataset.key)?.mark === button.dataset.mark);
}

function showMarks() {
  const marked = [...marks.values()];
  const groups = Map.groupBy(marked, ({ mark }) => mark);
  const counts = [...groups].map(([mark, group]) => `${group.length} to ${mark}`);
  find("plan").hidden = !marked.length;
  find("plan-summary").textContent = `${counts.join(", ")}. Run this in the project:`;
  find("command").textContent = commandFor(marked);
  document.querySelectorAll("[data-mark]").forEach(showPressed);
}

function toggleMark(memory, mark) {
  const key = markKeyOf(memory);
  if (marks.get(key)?.mark === mark) marks.delete(key);
  else marks.set(key, { memory, mark });
  showMarks();
  saveMarks();
}

function clearMarks() {
  marks.clear();
  showMarks();
  saveMarks();
  find("tabs").querySelector('[aria-selected="true"]').focus();
}

function markButton(memory, mark) {
  const meanings = memory.lost ? LOST_MARK_MEANINGS : MARK_MEANINGS;
  const attributes = { class: "button", title: meanings[mark], "data-mark": mark, "data-key": markKeyOf(memory) };
  const button = html("button", { ...attributes, click: () => toggleMark(memory, mark) }, MARK_LABELS[mark]);
  showPressed(button);
  return button;
}

// `can` is empty where a command could take the id for another memory's.
function possibleMarks(memory) {
  if (memory.lost) return ["keep", "remove"];
  if (!memory.can.length) return [];
  return ["keep", ...memory.can];
}

function markButtons(memory) {
  const buttons = possibleMarks(memory).map((mark) => markButton(memory, mark));
  if (!buttons.length) return html("span", { class: "muted" }, "It cannot be marked, since its id is unclear.");
  function moveByArrow(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (step) moveFocus(buttons, event.target, step);
  }
  makeTabStop(buttons, buttons[0]);
  const label = `Mark ${labelOf(memory, 40)}`;
  return html("div", { class: "row", role: "toolbar", "aria-label": label, keydown: moveByArrow }, buttons);
}

function startMarks() {
  const command = find("command");
  find("plan-copy").append(copyButton("Copy command", () => command.textContent, () => command));
  find("clear-marks").addEventListener("click", clearMarks);
  loadMarks();
  showMarks();
}
