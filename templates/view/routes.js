// The reader's place, which the URL holds: "#memories?q=lock&id=mem-1772400001-a101".
// Each entry of the browser's history also holds how far the reader had scrolled there.

const TAB_NAMES = ["review", "memories", "graph", "velocity", "sessions", "settings"];
const SCROLL_PAUSE_MS = 150;
let place = { tab: TAB_NAMES[0] };
let scrollTimer;

function addressOf({ tab, ...rest }) {
  const given = Object.entries(rest).filter(([, value]) => value);
  if (!given.length) return `#${tab}`;
  return `#${tab}?${new URLSearchParams(given)}`;
}

function placeInAddress() {
  const [tab, ...query] = location.hash.slice(1).split("?");
  if (!TAB_NAMES.includes(tab)) return { tab: TAB_NAMES[0] };
  return { ...Object.fromEntries(new URLSearchParams(query.join("?"))), tab };
}

function rememberInHistory(facts) {
  history.replaceState({ ...history.state, ...facts }, "");
}

function rememberScroll() {
  clearTimeout(scrollTimer);
  rememberInHistory({ scroll: scrollY, detailScroll: find("detail").scrollTop, lengths: listLengths() });
}

// How many items each list shows, since a scroll position means nothing in a shorter list.
function listLengths() {
  return { results: find("results").children.length, queues: { ...queueLengths } };
}

// Goes to a new place, from which Back returns.
function navigate(next) {
  if (addressOf(next) === addressOf(place)) return;
  const isOtherTab = next.tab !== place.tab;
  rememberScroll();
  history.pushState({ previous: addressOf(place) }, "", addressOf(next));
  place = next;
  showPlace();
  if (isOtherTab) scrollTo(0, 0);
}

// Changes the place without a step in the history, as typing in the search box does.
function amendPlace(changes) {
  place = { ...place, ...changes };
  history.replaceState(history.state, "", addressOf(place));
  showPlace();
}

function restorePlace() {
  const { scroll = 0, detailScroll = 0, lengths } = history.state ?? {};
  place = placeInAddress();
  Object.assign(queueLengths, lengths?.queues);
  showPlace();
  if (place.tab === "memories") listAtLeast(lengths?.results ?? 0);
  scrollTo(0, scroll);
  find("detail").scrollTop = detailScroll;
}

function rememberScrollSoon() {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberScroll, SCROLL_PAUSE_MS);
}

function returnToPlace() {
  restorePlace();
  const opener = openers.get(addressOf(place));
  opener?.focus({ preventScroll: true });
}

// For each address, the link or result by which the reader left it. Back gives it the focus again.
const openers = new Map();

function rememberOpener(element) {
  openers.set(addressOf(place), element);
}

function startRoutes() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", returnToPlace);
  addEventListener("scroll", rememberScrollSoon, { capture: true });
  addEventListener("beforeunload", rememberScroll);
  restorePlace();
}
