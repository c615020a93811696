// The tab of links: the hubs and what surrounds them, or one memory and its neighbours.

const GRAPH_HELP =
  "Drag to move and scroll to zoom in on more labels. Keys: + and − zoom, 0 fits, and arrows move the picture. " +
  "Tab again for the memories: arrows go through them and Enter opens one.";

// The id in the middle of the picture, null for the overview, and undefined before the first drawing.
let chosenInGraph;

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
  return html("div", {}, picture, legend, html("p", { id: "graph-help" }, GRAPH_HELP));
}

function legendEntry(attributes, text) {
  return html("li", {}, html("span", attributes), text);
}

function showGraphLegend(ids) {
  const memories = ids.map((id) => byId.get(id));
  const types = [...new Set(memories.map((memory) => memory.memory_type))].sort();
  const entries = types.map((type) => legendEntry({ class: "swatch", "data-type": type }, type));
  if (!memories.every(isCurrentMatch)) entries.push(legendEntry({ class: "swatch hollow" }, "superseded"));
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
  find("focus").replaceChildren(html("h2", {}, "Hubs"), html("ul", { class: "plain" }, data.hubs.map(hubEntry)));
}

function describeChosenInGraph(memory) {
  find("graph-note").textContent = `Within two links of “${labelOf(memory, 60)}”`;
  describe(find("focus"), memory, openInGraph);
}

function showInGraph(id) {
  const memory = byId.get(id);
  const chosenId = memory?.id ?? null;
  if (!data.edges.length || chosenId === chosenInGraph) return;
  chosenInGraph = chosenId;
  const hadFocus = find("graph").contains(document.activeElement);
  const ids = idsInGraph(chosenId);
  drawPicture(ids, chosenId);
  showGraphLegend(ids);
  find("overview").hidden = !memory;
  if (memory) describeChosenInGraph(memory);
  else describeGraphOverview(ids.length);
  find("focus").scrollTop = 0;
  if (!hadFocus) return;
  // What had the focus has just been replaced.
  graphNodes[0].element.focus({ preventScroll: true });
  find("picture").scrollIntoView({ block: "nearest" });
}

function startGraph() {
  if (!data.edges.length) {
    find("graph").replaceChildren(emptyCard("No links yet", 'ralph-mem link A B --why "reason"'));
    return;
  }
  const details = html("article", { id: "focus", class: "card" });
  find("graph").replaceChildren(graphToolbar(), html("div", { class: "graph-split" }, graphFigure(), details));
  startCamera(find("picture"));
  showInGraph(null);
}
