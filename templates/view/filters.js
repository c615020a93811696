// The filters of the list. Each option counts the memories that choosing it would leave.

const FILTERS = {
  type: (memory) => [memory.memory_type],
  scope: (memory) => [memory.scope],
  tag: tagsOf,
};
const FILTER_NAMES = Object.keys(FILTERS);
// A longer menu is slow to rebuild at each key. The search box finds the rarer tags.
const MOST_OPTIONS = 300;

function tagsOf(memory) {
  return memory.tags.map((tag) => tag.toLowerCase());
}

function passing(memories, names) {
  const chosen = names.filter((name) => place[name]);
  return memories.filter((memory) => chosen.every((name) => FILTERS[name](memory).includes(place[name])));
}

function countsOf(name, memories) {
  const counts = new Map();
  const others = FILTER_NAMES.filter((other) => other !== name);
  for (const memory of passing(memories, others)) {
    for (const value of new Set(FILTERS[name](memory))) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return counts;
}

function showOptions(name, memories) {
  const counts = countsOf(name, memories);
  const commonestFirst = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  const values = new Set(commonestFirst.slice(0, MOST_OPTIONS));
  if (place[name]) values.add(place[name]);
  const options = [...values].sort().map((value) => html("option", { value }, `${value} (${counts.get(value) ?? 0})`));
  replaceContent(find(name), html("option", { value: "" }, `All ${name}s`), options);
  find(name).value = place[name] ?? "";
}

// Sets the controls to the place, and returns the memories that it asks for.
function applyFilters() {
  const query = place.q ?? "";
  if (find("search").value !== query) find("search").value = query;
  const found = query.trim() ? rankedMatches(query) : data.memories;
  for (const name of FILTER_NAMES) showOptions(name, found);
  find("clear-filters").hidden = !["q", ...FILTER_NAMES].some((name) => place[name]);
  return passing(found, FILTER_NAMES);
}

function clearFilters() {
  navigate({ tab: "memories" });
  find("search").focus();
}

function startFilters() {
  for (const name of FILTER_NAMES) {
    find(name).addEventListener("change", () => navigate({ ...place, [name]: find(name).value, id: null }));
  }
  find("search").addEventListener("input", () => amendPlace({ q: find("search").value, id: null }));
  find("clear-filters").addEventListener("click", clearFilters);
}
