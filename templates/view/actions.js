// The live page's actions, the line that reports each with its undo, and the editor.

const DONE = {
  keep: "Kept",
  unkeep: "No longer kept",
  edit: "Saved",
  merge: "Merged",
  vote: "Vote saved",
  delete: "Moved to the archive",
  hide: "Hidden in this clone",
  restore: "Restored",
  restore_lost: "Restored",
  auto_context: "Setting saved",
};
const PIN_TAG = "foundational";
// The memory for which another is being chosen, to merge the two.
let mergeChoice = null;
let isActing = false;

const nameOf = ({ id, scope, version }) => ({ id, scope, version });
const isPin = (tag) => tag.toLowerCase() === PIN_TAG;

function report(message, ...more) {
  if (find("message").textContent !== message) find("message").textContent = message;
  replaceContent(find("report-more"), more);
  find("report").classList.add("shown");
}

function closeReport() {
  mergeChoice = null;
  find("message").textContent = "";
  find("report").classList.remove("shown");
  find("report-more").replaceChildren();
  redraw();
}

function nowReads(memory) {
  return memory && html("div", { class: "now", tabindex: 0 }, html("b", {}, "It now reads: "), html("span", { class: "typed" }, memory.content));
}

function showError(error) {
  report(error.message, nowReads(error.memory));
}

// Carries out an action, or throws its refusal.
async function send(action, body, { isUndo = false } = {}) {
  // A second press would be refused, since the first changes the memory.
  if (isActing) return;
  isActing = true;
  document.body.setAttribute("aria-busy", true);
  try {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const { memory, undo, remarks } = await request(action, options);
    if (memory) replaceMemory(memory);
    dropFromLists(action, body);
    mergeChoice = null;
    const subject = memory ?? byId.get(body.id);
    const message = [isUndo ? "Undone" : DONE[action], subject && `“${labelOf(subject, 50)}”`].filter(Boolean).join(": ");
    const undoButton = undo && !isUndo && button("Undo", () => act(...undo, { isUndo: true }), { id: "undo" });
    keepingFocus(() => report([message, ...remarks].join(" "), undoButton));
    if (action === "merge" && place.tab === "memories") amendPlace({ id: memory.id });
  } catch (error) {
    if (error.memory) replaceMemory(error.memory);
    throw error;
  } finally {
    isActing = false;
    actionCount += 1;
    document.body.removeAttribute("aria-busy");
    redraw();
    reload();
  }
}

const act = (...details) => send(...details).catch(showError);

// The lists may take seconds to work out again.
function dropFromLists(action, subject) {
  const list = { keep: "queue", delete: "queue", hide: "queue", merge: "queue", restore: "archived", restore_lost: "lost" }[action];
  const isSettled = (item) => isSameMemory(item.memory, subject) || isSameMemory(item.other, subject);
  if (lists[list]) lists[list] = lists[list].filter((item) => !isSettled(item));
}

function actionButton(memory, label, click, attributes = {}) {
  return isLive && button(label, click, { "data-key": `${label} ${memory.scope} ${memory.id}`, ...attributes });
}

// A document, a signal, or another worktree's or project's memory is only read.
const isOurs = (memory) => !(memory.path || memory.branch || memory.origin);

function keepButton(memory, label = "Keep") {
  const title = "Say that it is still true. It leaves the queue until it or its code changes.";
  return actionButton(memory, label, () => act("keep", nameOf(memory)), { title });
}

function changeButtons(memory) {
  if (!isOurs(memory)) {
    const title = "Stop giving it to agents in this clone. It stays as it is where it lives.";
    return [actionButton(memory, "Hide", () => act("hide", nameOf(memory)), { class: "button danger", title })];
  }
  const remove = actionButton(memory, "Delete", () => act("delete", nameOf(memory)), { class: "button danger" });
  return [actionButton(memory, "Edit", () => openEditor(memory)), remove];
}

function voteButton(memory, label, value) {
  const isCast = (memory.ballots ?? []).some((ballot) => ballot.from === "review" && ballot.vote === value);
  const vote = () => act("vote", { ...nameOf(memory), value: isCast ? 0 : value });
  return actionButton(memory, label, vote, { "aria-pressed": isCast });
}

function mergeButton(memory) {
  if (!isOurs(memory) || memory.superseded_by || ["session", "calibration"].includes(memory.memory_type)) return null;
  if (mergeChoice && !isSameMemory(mergeChoice, memory)) {
    return actionButton(memory, "Merge the two", () => openEditor(mergeChoice, memory), { class: "button primary" });
  }
  return actionButton(memory, "Merge with…", () => {
    mergeChoice = memory;
    report(`Open the memory to merge with “${labelOf(memory, 50)}”, and choose “Merge the two”.`);
  });
}

function allButtons(memory) {
  const votes = [voteButton(memory, "Vote up", 1), voteButton(memory, "Vote down", -1)];
  return [keepButton(memory), changeButtons(memory), mergeButton(memory), votes].flat();
}

function fillEditor(fields, memory) {
  fields.content.value = memory.content;
  fields.tags.value = memory.tags.filter((tag) => !isPin(tag)).join(", ");
  fields.pinned.checked = memory.tags.some(isPin);
  fields.when.value = memory.when ?? "";
  for (const guard of ["before_command", "before_edit"]) fields[guard].value = (memory[guard] ?? []).join("\n");
}

function readEditor(fields) {
  const items = (field, separator) => field.value.split(separator).map((item) => item.trim()).filter(Boolean);
  return {
    content: fields.content.value,
    tags: [...items(fields.tags, ","), ...(fields.pinned.checked ? [PIN_TAG] : [])],
    when: fields.when.value,
    before_command: items(fields.before_command, "\n"),
    before_edit: items(fields.before_edit, "\n"),
  };
}

// Edits a memory, or with `other`, writes the text that replaces both. A refusal leaves what was typed.
function openEditor(memory, other) {
  const form = find("editor").firstElementChild;
  fillEditor(form.elements, other ? { ...memory, content: `${memory.content}\n${other.content}` } : memory);
  const initial = readEditor(form.elements);
  find("editor-title").textContent = other ? "Merge two memories" : "Edit the memory";
  find("merge-note").hidden = !other;
  find("more-fields").hidden = Boolean(other);
  find("refusal").replaceChildren();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isActing) return;
    const typed = readEditor(form.elements);
    const changed = Object.entries(typed).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(initial[name]));
    try {
      if (other) await send("merge", { ...nameOf(memory), other: nameOf(other), content: typed.content });
      else if (changed.length) await send("edit", { ...nameOf(memory), changes: Object.fromEntries(changed) });
      find("editor").close();
      keepingFocus(() => {}, opener);
    } catch (error) {
      replaceContent(find("refusal"), error.message, nowReads(error.memory), error.memory && "Save again to go ahead.");
      if (isSameMemory(error.memory, memory)) memory = error.memory;
      else if (error.memory) other = error.memory;
    }
  };
  const opener = focusPlace();
  find("editor").showModal();
}

function startActions() {
  find("close-report").addEventListener("click", closeReport);
  find("cancel").addEventListener("click", () => find("editor").close());
}
