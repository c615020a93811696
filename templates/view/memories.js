// The list of memories, beside the chosen one. A narrow screen shows one or the other.

const PAGE_SIZE = 50;
const narrowScreen = matchMedia("(max-width: 760px)");
// The first results are those that `ralph-mem search` prints.
const FIRST_RESULTS = 10;
// The last search's answer: the address and limit that it is for, the catalog of that time, and its memories.
let searched = { memories: [] };
let matching = [];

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
  const attributes = { class: "result", "data-id": memory.id, "data-key": `result ${memory.id}`, tabindex: -1 };
  const result = button([badges(memory), excerpt], () => choose(result), attributes);
  result.classList.toggle("superseded", Boolean(memory.superseded_by));
  return html("li", {}, result);
}

const listLength = () => lengths.results ?? (isLive && isSearching() ? FIRST_RESULTS : PAGE_SIZE);
const searchKey = () => addressOf({ ...place, id: null, limit: listLength() });

const search = oneAtATime(async () => {
  if (place.tab !== "memories" || !isSearching() || (searched.key === searchKey() && searched.data === data)) return;
  const asked = { key: searchKey(), data };
  searched = { ...asked, memories: await source.search(place, listLength()) };
});

async function showMore() {
  const length = resultButtons().length;
  lengths.results = listLength() + PAGE_SIZE;
  await showMemories();
  moveFocus(resultButtons(), resultButtons()[length - 1], 1);
}

function showList() {
  const named = isSearching() && byId.get(place.q.trim());
  const found = named ? [named] : isSearching() ? searched.memories : data.memories;
  matching = passing(found);
  const mayHaveMore = isLive && isSearching() && found.length >= listLength();
  const total = data.total.toLocaleString("en");
  find("count").textContent = mayHaveMore ? `The best ${matching.length}` : `${matching.length.toLocaleString("en")} of ${total}`;
  find("more").hidden = !mayHaveMore && matching.length <= listLength();
  const shown = matching.slice(0, listLength());
  drawIfChanged(find("results"), [shown, total, data.edges.length, lists.queue?.length], () => {
    if (shown.length) return shown.map(resultItem);
    return html("li", {}, data.memories.length ? html("div", { class: "card muted" }, "No matching memories") : firstStepsCard());
  });
}

function showChosen() {
  const id = place.id ?? matching[0]?.id;
  // A search also finds the memories of other worktrees and projects.
  const memory = matching.find((each) => each.id === id && !isSameMemory(byId.get(id), each)) ?? byId.get(id);
  const buttons = resultButtons();
  const current = buttons.find((result) => result.dataset.id === id);
  for (const result of buttons) result.setAttribute("aria-current", result === current);
  makeTabStop(buttons, current ?? buttons[0]);
  find("memories").classList.toggle("reading", Boolean(place.id));
  if (memory) describe(find("detail"), memory, openMemory);
  else drawIfChanged(find("detail"), [id], () => id && `This page has no memory with the id ${id}.`);
}

async function showMemories() {
  showFilters();
  if (isSearching()) await search();
  if (place.tab !== "memories") return;
  showList();
  showChosen();
}

function choose(result) {
  rememberOpener(result);
  openMemory(result.dataset.id);
}

// Within the list, the search and filters stay as they are.
async function openMemory(id) {
  const filters = place.tab === "memories" ? place : {};
  await navigate({ ...filters, tab: "memories", id });
  if (narrowScreen.matches) scrollTo(0, 0);
  find("detail").focus({ preventScroll: true });
}

// To wherever the memory was opened from, which may be the queue.
function goBack() {
  if (history.state?.hasPrevious) history.back();
  else navigate({ ...place, id: null });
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
  find("back").addEventListener("click", goBack);
  // The first result is shown unasked. An action on it must not be followed by another memory in its place.
  find("detail").addEventListener("focusin", () => place.id || !matching.length || amendPlace({ id: matching[0].id }));
  find("memories").addEventListener("keydown", moveThroughResults);
}
