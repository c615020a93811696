// Tabs, theme and keys. Each tab is built when it is first shown.

const unstarted = new Map([
  ["review", startReview],
  ["memories", startMemories],
  ["graph", startGraph],
  ["velocity", startVelocity],
  ["sessions", startSessions],
  ["settings", startSettings],
]);
const tabs = [...find("tabs").children];
const lastPlaces = new Map();

function showPlace() {
  for (const tab of tabs) {
    const name = tab.getAttribute("aria-controls");
    tab.setAttribute("aria-selected", name === place.tab);
    find(name).hidden = name !== place.tab;
  }
  makeTabStop(tabs, tabs[TAB_NAMES.indexOf(place.tab)]);
  lastPlaces.set(place.tab, place);
  const start = unstarted.get(place.tab);
  unstarted.delete(place.tab);
  start?.();
  if (place.tab === "memories") showMemories();
  if (place.tab === "graph") showInGraph(byId.get(place.id)?.id ?? null);
}

function openTab(name) {
  navigate(lastPlaces.get(name) ?? { tab: name });
}

function moveThroughTabs(event) {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!step || event.altKey) return;
  const next = tabs.at((tabs.indexOf(event.target) + step) % tabs.length);
  next.click();
  next.focus();
}

function switchTheme() {
  const style = document.documentElement.style;
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  if (style.colorScheme) isDark = style.colorScheme === "dark";
  style.colorScheme = isDark ? "light" : "dark";
}

function goToSearch() {
  navigate({ ...lastPlaces.get("memories"), tab: "memories", id: null });
  find("search").focus();
  find("search").select();
}

function goToCommand() {
  find("plan-copy").firstChild.focus();
}

function followShortcut(event) {
  const isTyping = event.target.matches("input, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = { "/": goToSearch, c: goToCommand }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function showHeader() {
  document.title = `${data.project} · ralph-mem`;
  find("project").textContent = data.project;
  const facts = [
    counted(data.memories.length, "memory", "memories"),
    counted(data.edges.length, "link", "links"),
    data.scope ? `${data.scope} scope` : "all scopes",
    data.written,
  ];
  build(find("summary"), {}, facts.map((fact) => html("span", {}, fact)));
  find("left-out").textContent = data.left_out.join(" ");
  find("left-out").hidden = !data.left_out.length;
}

for (const tab of tabs) tab.addEventListener("click", () => openTab(tab.getAttribute("aria-controls")));
find("tabs").addEventListener("keydown", moveThroughTabs);
find("theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", followShortcut);
showHeader();
startMarks();
startRoutes();
