// The list of memories, beside the chosen one. A narrow screen shows one or the other.

const PAGE_SIZE = 50;
const narrowScreen = matchMedia("(max-width: 760px)");
let matching = [];
// The address of the search and filters that `matching` answers.
let listedAddress = null;

function resultButtons() {
  return [...find("results").querySelectorAll(".result")];
}

// The start of the text, without a heading that repeats the title.
function excerptOf({ title, content }) {
  const start = content.slice(0, 400);
  const heading = `# ${title}\n`;
  if (start.startsWith(heading)) return start.slice(heading.length);
  return start;
}

function resultItem(memory) {
  const excerpt = html("span", { class: "excerpt" }, memory.title && html("b", {}, `${memory.title} `), excerptOf(memory));
  const button = html("button", { class: "result", "data-id": memory.id, tabindex: -1 }, badges(memory), excerpt);
  button.classList.toggle("superseded", Boolean(memory.superseded_by));
  button.addEventListener("click", () => choose(button));
  return html("li", {}, button);
}

function listAtLeast(length) {
  const list = find("results");
  build(list, {}, matching.slice(list.children.length, length).map(resultItem));
  find("more").hidden = list.children.length >= matching.length;
}

function showMore() {
  const length = find("results").children.length;
  listAtLeast(length + PAGE_SIZE);
  const buttons = resultButtons();
  moveFocus(buttons, buttons[length - 1], 1);
}

function showList() {
  matching = applyFilters();
  find("count").textContent = `${matching.length.toLocaleString("en")} of ${data.memories.length.toLocaleString("en")}`;
  find("results").replaceChildren();
  listAtLeast(PAGE_SIZE);
  if (matching.length) return;
  const card = data.memories.length ? html("div", { class: "card muted" }, "No matching memories") : firstStepsCard();
  find("results").append(html("li", {}, card));
}

function showChosen() {
  const memory = place.id ? byId.get(place.id) : matching[0];
  const buttons = resultButtons();
  const current = buttons.find((button) => button.dataset.id === memory?.id);
  for (const button of buttons) button.setAttribute("aria-current", button === current);
  makeTabStop(buttons, current ?? buttons[0]);
  find("memories").classList.toggle("reading", Boolean(place.id));
  find("detail").replaceChildren();
  if (memory) describe(find("detail"), memory, openMemory);
  else if (place.id) find("detail").append(`This page has no memory with the id ${place.id}.`);
}

function showMemories() {
  const address = addressOf({ ...place, id: null });
  if (address !== listedAddress) showList();
  listedAddress = address;
  showChosen();
}

function choose(button) {
  rememberOpener(button);
  openMemory(button.dataset.id);
}

// Within the list, the search and filters stay as they are.
function openMemory(id) {
  const filters = place.tab === "memories" ? place : {};
  navigate({ ...filters, tab: "memories", id });
  if (narrowScreen.matches) scrollTo(0, 0);
  find("detail").focus({ preventScroll: true });
}

function backToList() {
  const list = { ...place, id: null };
  if (history.state?.previous === addressOf(list)) history.back();
  else navigate(list);
}

function moveThroughResults(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const buttons = resultButtons();
  if (!step || ![find("search"), ...buttons].includes(event.target)) return;
  event.preventDefault();
  const next = moveFocus(buttons, event.target, step);
  if (!next && step < 0) find("search").focus();
  if (next && !narrowScreen.matches) amendPlace({ id: next.dataset.id });
}

function startMemories() {
  startFilters();
  find("more").addEventListener("click", showMore);
  find("to-list").addEventListener("click", backToList);
  find("memories").addEventListener("keydown", moveThroughResults);
}
