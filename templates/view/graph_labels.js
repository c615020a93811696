// Where the labels go. One that would cover another label or a node is left out until zooming makes room.

const NODE_LABEL_HEIGHT = 18;
const NODE_LABEL_GAP = 2;
let labelRuler = null;

function widthOfLabel(text) {
  if (!labelRuler) {
    const style = getComputedStyle(find("picture"));
    labelRuler = document.createElement("canvas").getContext("2d");
    labelRuler.font = `${style.fontSize} ${style.fontFamily}`;
  }
  return labelRuler.measureText(text).width + 2 * NODE_LABEL_GAP;
}

function boxAround({ x, y }, halfWidth, halfHeight = halfWidth) {
  return { left: x - halfWidth, right: x + halfWidth, top: y - halfHeight, bottom: y + halfHeight };
}

function boxesOverlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

// Below, above, to the right and to the left. The first two shift sideways to stay in the picture.
function boxesForLabel(node) {
  const { x, y } = node.place;
  const halfWidth = node.labelWidth / 2;
  const halfHeight = NODE_LABEL_HEIGHT / 2;
  const down = node.radius + NODE_LABEL_GAP + halfHeight;
  const across = node.radius + NODE_LABEL_GAP + halfWidth;
  const shifted = Math.max(halfWidth + 1, Math.min(graphCamera.width - halfWidth - 1, x));
  const centres = [
    { x: shifted, y: y + down },
    { x: shifted, y: y - down },
    { x: x + across, y },
    { x: x - across, y },
  ];
  return centres.map((centre) => boxAround(centre, halfWidth, halfHeight)).filter(isInPicture);
}

function freeBoxForLabel(node, obstacles) {
  const isFree = (box) => !obstacles.some((obstacle) => boxesOverlap(box, obstacle));
  return boxesForLabel(node).find(isFree);
}

// Earlier nodes choose first. The first `mostImportant` get a label even where it has to lie over lesser nodes.
function placeLabels(nodes, mostImportant) {
  const circles = nodes.map((node) => boxAround(node.place, node.radius));
  const labels = [];
  nodes.forEach((node, rank) => {
    node.label.setAttribute("display", "none");
    if (!isInPicture(boxAround(node.place, 0))) return;
    let box = freeBoxForLabel(node, [...labels, ...circles]);
    if (rank < mostImportant) box ??= freeBoxForLabel(node, [...labels, ...circles.slice(0, rank)]);
    if (!box) return;
    labels.push(box);
    node.label.removeAttribute("display");
    node.label.setAttribute("x", (box.left + box.right) / 2 - node.place.x);
    node.label.setAttribute("y", (box.top + box.bottom) / 2 - node.place.y);
  });
}
