// Which memories the graph shows, and where. Places run from 0 to 1 in each direction.

// More than this many nodes cannot be told apart, and the layout takes quadratic time.
const MOST_NODES = matchMedia("(max-width: 760px)").matches ? 30 : 120;
const GOLDEN_ANGLE = 2.4;
const CENTRE_PULL = 0.3;
const LINK_PULL = 0.45;

const degreeOf = (id) => linksOf.get(id).length;
const linkedIds = () => [...linksOf.keys()].filter(degreeOf);

// The nearest first, and at one distance the best connected first.
function reachableIds(seeds, steps) {
  const found = new Set(seeds);
  let frontier = seeds;
  for (let step = 0; step < steps && found.size < MOST_NODES; step++) {
    const others = new Set(frontier.flatMap((id) => linksOf.get(id).map((link) => link.other)));
    frontier = [...others].filter((id) => !found.has(id));
    frontier.sort((a, b) => degreeOf(b) - degreeOf(a));
    for (const id of frontier.slice(0, MOST_NODES - found.size)) found.add(id);
  }
  return [...found];
}

// One memory and what is within two links of it, or else the overview. The first have the best claim to a label.
function idsInGraph(chosenId) {
  if (chosenId) return reachableIds([chosenId], 2);
  const linked = linkedIds();
  if (linked.length > MOST_NODES) return reachableIds(data.hubs, 3);
  return [...new Set([...data.hubs, ...linked])];
}

function spiralPoint(number) {
  const radius = Math.sqrt(number);
  const angle = number * GOLDEN_ANGLE;
  return { x: radius * Math.cos(angle), y: radius * Math.sin(angle), dx: 0, dy: 0 };
}

// Nodes repel each other, and a weak pull to the centre keeps separate groups in sight.
function repelPoints(points) {
  for (const point of points) {
    point.dx = -CENTRE_PULL * point.x;
    point.dy = -CENTRE_PULL * point.y;
    for (const other of points) {
      const x = point.x - other.x;
      const y = point.y - other.y;
      const squared = x * x + y * y + 0.01;
      point.dx += x / squared;
      point.dy += y / squared;
    }
  }
}

// Links among well-connected nodes pull less, or those would end up in one knot.
function pullAlongLink(points, from, to) {
  const pull = LINK_PULL / Math.min(6, degreeOf(from), degreeOf(to)) ** 1.5;
  const start = points.get(from);
  const end = points.get(to);
  const x = pull * (end.x - start.x);
  const y = pull * (end.y - start.y);
  start.dx += x;
  start.dy += y;
  end.dx -= x;
  end.dy -= y;
}

function movePoint(point, longestStep) {
  const scale = longestStep / Math.max(1, Math.hypot(point.dx, point.dy));
  point.x += point.dx * scale;
  point.y += point.dy * scale;
}

function stretchPoints(points, axis) {
  const values = points.map((point) => point[axis]);
  const lowest = Math.min(...values);
  const span = Math.max(...values) - lowest;
  for (const point of points) {
    if (span > 0.1) point[axis] = (point[axis] - lowest) / span;
    else point[axis] = 0.5;
  }
}

function layOutGraph(ids, edges) {
  const points = new Map(ids.map((id, number) => [id, spiralPoint(number)]));
  const all = [...points.values()];
  for (let longestStep = 0.5; longestStep > 0.004; longestStep *= 0.98) {
    repelPoints(all);
    for (const [from, to] of edges) pullAlongLink(points, from, to);
    for (const point of all) movePoint(point, longestStep);
  }
  stretchPoints(all, "x");
  stretchPoints(all, "y");
  return points;
}
