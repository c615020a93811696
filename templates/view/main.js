// Tabs, theme and keys. Each page is built when it is first shown.

const unstarted = { memories: startMemories, graph: startGraph, velocity: startVelocity, sessions: startSessions, settings: startSettings };
const tabs = [...find("tabs").children];

function showTab(name) {
  for (const tab of tabs) {
    const isShown = tab.getAttribute("aria-controls") === name;
    tab.setAttribute("aria-selected", isShown);
    tab.tabIndex = isShown ? 0 : -1;
    find(tab.getAttribute("aria-controls")).hidden = !isShown;
  }
  unstarted[name]?.();
  delete unstarted[name];
}

function navigate({ tab, id }) {
  showTab(tab);
  if (tab === "graph") showInGraph(id ?? null);
}

tabs.forEach((tab, position) => {
  tab.addEventListener("click", () => showTab(tab.getAttribute("aria-controls")));
  tab.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const next = step && tabs.at((position + step) % tabs.length);
    next?.focus();
    next?.click();
  });
});

find("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === find("search")) return;
  event.preventDefault();
  showTab("memories");
  find("search").select();
  find("search").focus();
});

document.title = `${data.project} · ralph-mem`;
find("project").textContent = data.project;
find("summary").textContent = [
  counted(data.memories.length, "memory", "memories"),
  counted(data.edges.length, "link", "links"),
  data.scope ? `${data.scope} scope` : "all scopes",
  data.written,
].join(" · ");
showTab("memories");
