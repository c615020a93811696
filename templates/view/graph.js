// The picture of the links: the hubs and what surrounds them, or one memory and its neighbours.

// More than this many nodes cannot be told apart, and the layout takes quadratic time.
const MOST_NODES = 120;
const LABEL_LENGTH = 28;
const degreeOf = (id) => linksOf.get(id).length;

function reachable(seeds, steps) {
  const found = new Set(seeds);
  let frontier = seeds;
  for (let step = 0; step < steps && frontier.length && found.size < MOST_NODES; step++) {
    const others = new Set(frontier.flatMap((id) => linksOf.get(id).map((link) => link.other)));
    frontier = [...others].filter((id) => !found.has(id)).sort((a, b) => degreeOf(b) - degreeOf(a));
    for (const id of frontier.slice(0, MOST_NODES - found.size)) found.add(id);
  }
  return [...found];
}

// Nodes repel each other, links pull, and a weak pull to the centre keeps separate groups in sight.
function layOut(ids, edges, width, height) {
  const points = new Map(ids.map((id, n) => [id, { x: Math.sqrt(n) * Math.cos(n * 2.4), y: Math.sqrt(n) * Math.sin(n * 2.4) }]));
  const all = [...points.values()];
  for (let heat = 0.5; heat > 0.004; heat *= 0.98) {
    for (const point of all) Object.assign(point, { dx: -0.3 * point.x, dy: -0.3 * point.y });
    for (const a of all) {
      for (const b of all) {
        const squared = (a.x - b.x) ** 2 + (a.y - b.y) ** 2 + 0.01;
        a.dx += (a.x - b.x) / squared;
        a.dy += (a.y - b.y) / squared;
      }
    }
    for (const ends of edges) {
      const [a, b] = ends.map((id) => points.get(id));
      // Links among well-connected nodes pull less, or those would end up in one knot.
      const pull = 0.45 / Math.min(6, ...ends.map(degreeOf)) ** 1.5;
      const [x, y] = [pull * (b.x - a.x), pull * (b.y - a.y)];
      [a.dx, a.dy, b.dx, b.dy] = [a.dx + x, a.dy + y, b.dx - x, b.dy - y];
    }
    for (const point of all) {
      const scale = heat / Math.max(1, Math.hypot(point.dx, point.dy));
      [point.x, point.y] = [point.x + point.dx * scale, point.y + point.dy * scale];
    }
  }
  for (const [axis, size, margin] of [["x", width, 95], ["y", height, 50]]) {
    const values = all.map((point) => point[axis]);
    const [low, span] = [Math.min(...values), Math.max(...values) - Math.min(...values)];
    for (const point of all) point[axis] = span > 0.1 ? margin + ((point[axis] - low) / span) * (size - 2 * margin) : size / 2;
  }
  return points;
}

// A label goes below or above its node. If both would cover one in `labelled`, it shows only on hover.
function drawNode(id, { x, y }, isFocused, labelled) {
  const memory = byId.get(id);
  const radius = Math.min(20, 4 + 3 * Math.sqrt(degreeOf(id)));
  const label = labelOf(memory, LABEL_LENGTH);
  const places = [y + radius + 14, y - radius - 6].map((line) => ({ x, y: line, reach: 3.5 * label.length }));
  const clear = places.find((at) => labelled.every((other) => Math.abs(other.x - x) > other.reach + at.reach || Math.abs(other.y - at.y) > 15));
  const place = clear ?? places[0];
  if (clear) labelled.push(clear);
  const classes = ["node", data.hubs.includes(id) && "hub", isFocused && "focused", !clear && "quiet"];
  const attributes = {
    class: classes.filter(Boolean).join(" "),
    "data-type": memory.memory_type,
    "data-id": id,
    tabindex: 0,
    role: "button",
    "aria-label": labelOf(memory, 80),
    click: () => drawGraph(id),
    keydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), drawGraph(id)),
  };
  return svg("g", attributes, svg("circle", { cx: x, cy: y, r: radius }), svg("text", { x, y: place.y }, label));
}

function drawGraph(focus) {
  const linked = data.memories.map((memory) => memory.id).filter(degreeOf);
  const everything = [...new Set([...data.hubs, ...linked])];
  const ids = focus ? reachable([focus], 2) : linked.length <= MOST_NODES ? everything : reachable(data.hubs, 3);
  const shown = new Set(ids);
  const edges = data.edges.filter(([from, to]) => shown.has(from) && shown.has(to)).map((edge) => edge.slice(0, 2));
  const picture = find("picture");
  const [width, height] = [Math.max(360, picture.clientWidth), Math.max(420, Math.min(680, innerHeight - 190))];
  const points = layOut(ids, edges, width, height);
  const lines = edges.map(([from, to]) => {
    const [a, b] = [points.get(from), points.get(to)];
    const opacity = !focus ? 0.9 : [from, to].includes(focus) ? 1 : 0.55;
    return svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, opacity, "stroke-width": opacity === 1 ? 2 : 1 });
  });
  const labelled = [];
  const nodes = ids.map((id) => drawNode(id, points.get(id), id === focus, labelled));
  picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
  // Hubs are drawn last, so that no other node covers their labels.
  picture.replaceChildren(...lines, ...nodes.reverse());
  picture.querySelector(".focused")?.focus({ preventScroll: true });
  find("overview").hidden = !focus;
  find("graph-note").textContent = focus
    ? `Within two links of “${labelOf(byId.get(focus), 60)}”`
    : `${ids.length} of ${counted(linked.length, "linked memory", "linked memories")}. Click one to focus on it.`;
  if (focus) return describe(find("focus"), byId.get(focus), drawGraph);
  const hubs = data.hubs.map((id) =>
    html("li", {}, reference(id, drawGraph), html("div", { class: "muted" }, counted(degreeOf(id), "link", "links"))),
  );
  find("focus").replaceChildren(html("h2", {}, "Hubs"), html("ul", { class: "plain" }, hubs));
}

function startGraph() {
  if (!data.edges.length) return find("graph").replaceChildren(emptyCard("No links yet", 'ralph-mem link A B --why "reason"'));
  find("overview").addEventListener("click", () => drawGraph());
  drawGraph();
}
