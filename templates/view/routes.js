// The reader's place, which the URL holds: "#memories?q=lock&id=mem-1772400001-a101".
// Each entry of the browser's history also holds how far the reader had scrolled there.

const TAB_NAMES = ["memories", "review", "graph", "velocity", "sessions", "settings"];
const SCROLL_PAUSE_MS = 150;
let place = { tab: TAB_NAMES[0] };
// How many items each list shows, where the reader has asked for more. A scroll position means nothing in a shorter one.
let lengths = {};
let scrollTimer;

function addressOf({ tab, ...rest }) {
  return [`#${tab}`, queryString(rest)].filter(Boolean).join("?");
}

function placeInAddress() {
  const [tab, ...query] = location.hash.slice(1).split("?");
  if (!TAB_NAMES.includes(tab)) return { tab: TAB_NAMES[0] };
  return { ...Object.fromEntries(new URLSearchParams(query.join("?"))), tab };
}

function rememberScroll() {
  clearTimeout(scrollTimer);
  history.replaceState({ ...history.state, scroll: scrollY, lengths }, "");
}

function rememberScrollSoon() {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberScroll, SCROLL_PAUSE_MS);
}

// Goes to a new place, from which Back returns.
function navigate(next) {
  if (addressOf(next) === addressOf(place)) return null;
  const isOtherTab = next.tab !== place.tab;
  rememberScroll();
  history.pushState({ hasPrevious: true }, "", addressOf(next));
  place = next;
  if (isOtherTab) scrollTo(0, 0);
  return redraw();
}

// Changes the place without a step in the history, as typing in the search box does.
function amendPlace(changes) {
  place = { ...place, ...changes };
  history.replaceState(history.state, "", addressOf(place));
  redraw();
}

// For each address, the `data-key` of the link or result by which the reader left it. Back gives it the focus again.
const openers = new Map();

function rememberOpener(element) {
  openers.set(addressOf(place), element.dataset.key);
}

// `filled` settles once the tab has what the reader had scrolled through.
async function restorePlace(filled) {
  const state = history.state ?? {};
  place = placeInAddress();
  lengths = state.lengths ?? {};
  await redraw();
  await filled;
  if (state.scroll !== undefined) scrollTo(0, state.scroll);
  const key = openers.get(addressOf(place));
  if (key) find(place.tab).querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

function startRoutes() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => restorePlace());
  addEventListener("scroll", rememberScrollSoon);
  addEventListener("beforeunload", rememberScroll);
}
