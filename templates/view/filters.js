// The filters of the list. Without a search, each option counts the memories that choosing it would leave.

const FILTERS = {
  type: (memory) => [memory.memory_type],
  scope: (memory) => [memory.scope],
  tag: (memory) => memory.tags.map((tag) => tag.toLowerCase()),
};
const FILTER_NAMES = Object.keys(FILTERS);

const isSearching = () => Boolean(place.q?.trim());

function passing(memories, names = FILTER_NAMES) {
  const chosen = names.filter((name) => place[name]);
  return memories.filter((memory) => chosen.every((name) => FILTERS[name](memory).includes(place[name])));
}

function showOptions(name) {
  const counts = new Map(place[name] ? [[place[name], 0]] : []);
  for (const memory of passing(data.memories, FILTER_NAMES.filter((other) => other !== name))) {
    for (const value of new Set(FILTERS[name](memory))) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const labels = [...counts.keys()].sort().map((value) => [value, isSearching() ? value : `${value} (${counts.get(value)})`]);
  drawIfChanged(find(name), labels, () => [["", `All ${name}s`], ...labels].map(([value, label]) => html("option", { value }, label)));
  find(name).value = place[name] ?? "";
}

function showFilters() {
  if (find("search").value !== (place.q ?? "")) find("search").value = place.q ?? "";
  FILTER_NAMES.forEach(showOptions);
  find("clear-filters").hidden = !["q", ...FILTER_NAMES].some((name) => place[name]);
}

function clearFilters() {
  navigate({ tab: "memories" });
  find("search").focus();
}

function startFilters() {
  function changeList(go, changes) {
    delete lengths.results;
    go({ ...place, ...changes, id: null });
  }
  for (const name of FILTER_NAMES) find(name).addEventListener("change", () => changeList(navigate, { [name]: find(name).value }));
  find("search").addEventListener("input", () => changeList(amendPlace, { q: find("search").value }));
  find("search").placeholder = isLive ? "Search memories (press /)" : "Filter by words (press /)";
  find("clear-filters").addEventListener("click", clearFilters);
}
