// The nodes and lines of the graph. The nodes are one stop for Tab, and the arrow keys go from one to the next.

const NODE_LABEL_LENGTH = 28;
const ALWAYS_LABELLED = 6;
const TOUCH_RADIUS = 18;
const NODE_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
let graphNodes = [];
let graphLines = [];

function stepToNode(node, step) {
  const next = graphNodes.at((graphNodes.indexOf(node) + step) % graphNodes.length);
  next.element.focus({ preventScroll: true });
}

function answerNodeKey(node, event) {
  if (isBrowserShortcut(event) || event.shiftKey) return;
  if (event.key === "Enter" || event.key === " ") openInGraph(node.id);
  else if (event.key in NODE_STEPS) stepToNode(node, NODE_STEPS[event.key]);
  else return;
  event.preventDefault();
}

function followNodeFocus(focused) {
  for (const node of graphNodes) node.element.tabIndex = -1;
  focused.element.tabIndex = 0;
  // A label that moved under a pressed mouse button would lose the click.
  if (!focused.element.matches(":focus-visible")) return;
  bringIntoPicture(focused.point);
  paintGraph();
}

function makeGraphNode(id, point) {
  const memory = byId.get(id);
  const text = labelOf(memory, NODE_LABEL_LENGTH);
  const radius = Math.min(16, 3 + 2.5 * Math.sqrt(Math.max(1, degreeOf(id))));
  const node = { id, point, radius, label: svg("text", {}, text), labelWidth: widthOfLabel(text) };
  const attributes = {
    class: "node",
    "data-type": memory.memory_type,
    "data-id": id,
    tabindex: -1,
    role: "button",
    click: () => openInGraph(id),
    keydown: (event) => answerNodeKey(node, event),
    focus: () => followNodeFocus(node),
  };
  const name = svg("title", {}, `${labelOf(memory, 80)} (${memory.memory_type})`);
  node.element = svg("g", attributes, name, svg("circle", { class: "target", r: TOUCH_RADIUS }), svg("circle", { r: radius }), node.label);
  node.element.classList.toggle("superseded", Boolean(memory.superseded_by));
  return node;
}

function makeGraphLine([from, to], points, chosenId) {
  const element = svg("line");
  element.classList.toggle("direct", from === chosenId || to === chosenId);
  return { element, start: points.get(from), end: points.get(to) };
}

function paintGraph() {
  find("picture")?.classList.toggle("zoomed", graphCamera.zoom > 1);
  for (const line of graphLines) {
    const start = placeInPicture(line.start);
    const end = placeInPicture(line.end);
    build(line.element, { x1: start.x, y1: start.y, x2: end.x, y2: end.y }, []);
  }
  for (const node of graphNodes) {
    node.place = placeInPicture(node.point);
    node.element.setAttribute("transform", `translate(${node.place.x} ${node.place.y})`);
  }
  const focused = graphNodes.filter((node) => node.element.matches(":focus-visible"));
  placeLabels([...new Set([...focused, ...graphNodes])], ALWAYS_LABELLED);
}

function drawPicture(ids, chosenId) {
  const shown = new Set(ids);
  const edges = data.edges.filter(([from, to]) => shown.has(from) && shown.has(to));
  const points = layOutGraph(ids, edges);
  graphLines = edges.map((edge) => makeGraphLine(edge, points, chosenId));
  graphNodes = ids.map((id) => makeGraphNode(id, points.get(id)));
  const first = graphNodes[0].element;
  first.tabIndex = 0;
  first.classList.toggle("focused", chosenId !== null);
  // The first nodes are drawn last, so that no other covers their labels.
  const parts = [...graphLines, ...graphNodes.toReversed()];
  find("picture").replaceChildren(...parts.map((part) => part.element));
  fitGraph();
}
