// The tab of links: the hubs and what surrounds them, or one memory and its neighbours.

const GRAPH_HELP =
  "Drag to move and scroll to zoom in on more labels. Keys: + and − zoom, 0 fits, and arrows move the picture. " +
  "Tab again for the memories: arrows go through them and Enter opens one.";
const GRAPH_TOUCH_HELP = "Tap a memory to read it below. Zoom in with + for more labels, and then drag to move.";

// What the picture was last drawn from, as JSON.
let pictured;

function openInGraph(id) {
  navigate({ tab: "graph", id });
}

function graphToolbar() {
  return html("div", { class: "graph-tools" }, [
    html("span", { id: "graph-note", "aria-live": "polite" }),
    html("button", { id: "overview", click: () => openInGraph(null) }, "Overview"),
    html("button", { "aria-label": "Zoom out", click: zoomGraphOut }, "−"),
    html("button", { "aria-label": "Zoom in", click: zoomGraphIn }, "+"),
    html("button", { click: fitGraph }, "Fit"),
  ]);
}

function graphFigure() {
  const picture = svg("svg", {
    id: "picture",
    tabindex: 0,
    role: "group",
    "aria-label": "The links between memories",
    "aria-describedby": "graph-help",
  });
  const legend = html("ul", { id: "graph-legend", "aria-label": "Legend" });
  return html("div", {}, picture, legend, html("p", { id: "graph-help" }, matchMedia("(hover: none)").matches ? GRAPH_TOUCH_HELP : GRAPH_HELP));
}

function legendEntry(attributes, text) {
  return html("li", {}, html("span", attributes), text);
}

function showGraphLegend(ids) {
  const memories = ids.map((id) => byId.get(id));
  const types = [...new Set(memories.map((memory) => memory.memory_type))].sort();
  const entries = types.map((type) => legendEntry({ class: "swatch", "data-type": type }, type));
  if (memories.some((memory) => memory.superseded_by)) entries.push(legendEntry({ class: "swatch hollow" }, "superseded"));
  entries.push(html("li", {}, "A larger circle has more links"));
  find("graph-legend").replaceChildren(...entries);
}

function hubEntry(id) {
  const name = html("button", { class: "graph-hub", click: () => openInGraph(id) }, labelOf(byId.get(id), 70));
  return html("li", {}, name, html("div", { class: "muted" }, counted(degreeOf(id), "link", "links")));
}

function describeGraphOverview(shownCount) {
  const linked = counted(linkedIds().length, "linked memory", "linked memories");
  find("graph-note").textContent = `${shownCount} of ${linked}. Choose one to see its neighbours.`;
  drawIfChanged(find("focus"), pictured, () => [html("h2", {}, "Hubs"), html("ul", { class: "plain" }, data.hubs.map(hubEntry))]);
}

function describeChosenInGraph(memory) {
  find("graph-note").textContent = `Within two links of “${labelOf(memory, 60)}”`;
  describe(find("focus"), memory, openInGraph);
}

function showGraph() {
  const hasLinks = data.edges.length > 0;
  drawIfChanged(find("graph"), hasLinks, () => {
    pictured = null;
    if (!hasLinks) return emptyCard("No links yet", "ralph-mem link A B --why 'reason'");
    const details = html("article", { id: "focus", class: "card", tabindex: -1 });
    return [graphToolbar(), html("div", { class: "graph-split" }, graphFigure(), details)];
  });
  if (!hasLinks) return;
  if (!pictured) startCamera(find("picture"));
  const memory = byId.get(place.id);
  const ids = idsInGraph(memory?.id);
  const inputs = JSON.stringify([memory?.id, data.edges, ids.map((id) => labelOf(byId.get(id), 80))]);
  const isNew = inputs !== pictured;
  const hadFocus = find("graph").contains(document.activeElement);
  pictured = inputs;
  find("overview").hidden = !memory;
  if (memory) describeChosenInGraph(memory);
  else describeGraphOverview(ids.length);
  if (!isNew) return;
  drawPicture(ids, memory?.id ?? null);
  showGraphLegend(ids);
  if (!hadFocus) return;
  // What had the focus has just been replaced.
  graphNodes[0].element.focus({ preventScroll: true });
  find("picture").scrollIntoView({ block: narrowScreen.matches ? "start" : "nearest" });
}
