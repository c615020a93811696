// Tabs, theme and keys, and the start.

const THEME_KEY = "ralph-mem theme";
const SHOW_TAB = {
  memories: showMemories,
  review: showReview,
  graph: showGraph,
  velocity: showVelocity,
  sessions: showSessions,
  settings: showSettings,
};
const tabs = [...find("tabs").children];
const lastPlaces = new Map();

// Shows the place as the data now is.
function redraw() {
  if (!data) return null;
  const isAbsent = { velocity: !data.profiles.length, sessions: !listSessions().length };
  if (isAbsent[place.tab]) place = { tab: TAB_NAMES[0] };
  for (const tab of tabs) {
    const name = tab.getAttribute("aria-controls");
    tab.hidden = Boolean(isAbsent[name]);
    tab.setAttribute("aria-selected", name === place.tab);
    find(name).hidden = name !== place.tab;
  }
  makeTabStop(tabs, tabs[TAB_NAMES.indexOf(place.tab)]);
  lastPlaces.set(place.tab, place);
  showHeader();
  return SHOW_TAB[place.tab]();
}

function openTab(name) {
  navigate(lastPlaces.get(name) ?? { tab: name });
}

function moveThroughTabs(event) {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!step || event.altKey) return;
  const shown = tabs.filter((tab) => !tab.hidden);
  const next = shown.at((shown.indexOf(event.target) + step) % shown.length);
  next.click();
  next.focus();
}

function switchTheme() {
  const style = document.documentElement.style;
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  if (style.colorScheme) isDark = style.colorScheme === "dark";
  style.colorScheme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, style.colorScheme));
}

// A browser may be set to refuse storage. The theme then follows the system's.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function goToSearch() {
  navigate({ ...lastPlaces.get("memories"), tab: "memories", id: null });
  find("search").focus();
  find("search").select();
}

function followShortcut(event) {
  const isTyping = event.target.closest("input[type=search], select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = { "/": goToSearch, u: () => find("undo")?.click() }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function showHeader() {
  document.title = `${data.project} · ralph-mem`;
  find("project").textContent = data.project;
  const facts = [
    counted(data.total, "memory", "memories"),
    counted(data.edges.length, "link", "links"),
    data.scope ? `${data.scope} scope` : "all scopes",
    !isLive && `read-only copy of ${data.written}`,
  ];
  replaceContent(find("summary"), facts.map((fact) => fact && html("span", {}, fact)));
  find("queue-count").textContent = lists.queue?.length.toLocaleString("en") ?? "…";
  find("queue-count").classList.toggle("warning", lists.queue?.length > 0);
  find("left-out").textContent = data.left_out.join(" ");
  find("left-out").hidden = !data.left_out.length;
}

async function start() {
  document.documentElement.style.colorScheme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
  for (const tab of tabs) tab.addEventListener("click", () => openTab(tab.getAttribute("aria-controls")));
  find("tabs").addEventListener("keydown", moveThroughTabs);
  find("theme").addEventListener("click", switchTheme);
  document.addEventListener("keydown", followShortcut);
  addEventListener("resize", () => place.tab === "velocity" && redraw());
  startMemories();
  startActions();
  startRoutes();
  place = placeInAddress();
  // Ten thousand memories take a second to come, and the first screen needs only a few.
  if (isLive && !location.hash) await partLoader("newest", setCatalog)();
  await reload();
  restorePlace(place.tab === "review" && listsLoaded);
  if (isLive) watchFiles();
}

start();
