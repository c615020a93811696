// Zoom and pan. Zooming moves the nodes apart and leaves their size, so that more labels find room.

const LEAST_ZOOM = 0.5;
const MOST_ZOOM = 24;
const ZOOM_STEP = 1.4;
const PAN_STEP = 60;
const GRAPH_MARGIN = 40;
// A press that moves fewer pixels than this is a click.
const LEAST_DRAG = 5;
const WHEEL_PIXELS_PER_STEP = 120;

// `x` and `y` are how far the graph's centre is from the picture's, in pixels.
const graphCamera = { zoom: 1, x: 0, y: 0, width: 0, height: 0 };

function placeInPicture(point) {
  const { zoom, x, y, width, height } = graphCamera;
  return {
    x: width / 2 + x + (point.x - 0.5) * zoom * (width - 2 * GRAPH_MARGIN),
    y: height / 2 + y + (point.y - 0.5) * zoom * (height - 2 * GRAPH_MARGIN),
  };
}

function isInPicture(box) {
  return box.left >= 0 && box.top >= 0 && box.right <= graphCamera.width && box.bottom <= graphCamera.height;
}

function fitGraph() {
  Object.assign(graphCamera, { zoom: 1, x: 0, y: 0 });
  paintGraph();
}

function panGraph(x, y) {
  graphCamera.x += x;
  graphCamera.y += y;
  paintGraph();
}

// What is at `fixed`, measured from the picture's centre, stays there.
function zoomGraph(factor, fixed = { x: 0, y: 0 }) {
  const zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, graphCamera.zoom * factor));
  const growth = zoom / graphCamera.zoom - 1;
  graphCamera.zoom = zoom;
  panGraph((graphCamera.x - fixed.x) * growth, (graphCamera.y - fixed.y) * growth);
}

const zoomGraphIn = () => zoomGraph(ZOOM_STEP);
const zoomGraphOut = () => zoomGraph(1 / ZOOM_STEP);

function bringIntoPicture(point) {
  const place = placeInPicture(point);
  if (isInPicture(boxAround(place, GRAPH_MARGIN / 2))) return;
  panGraph(graphCamera.width / 2 - place.x, graphCamera.height / 2 - place.y);
}

function zoomByWheel(event) {
  event.preventDefault();
  const frame = event.currentTarget.getBoundingClientRect();
  const pointer = { x: event.clientX - frame.left - frame.width / 2, y: event.clientY - frame.top - frame.height / 2 };
  zoomGraph(ZOOM_STEP ** (-event.deltaY / WHEEL_PIXELS_PER_STEP), pointer);
}

const CAMERA_KEYS = {
  "+": zoomGraphIn,
  "=": zoomGraphIn,
  "-": zoomGraphOut,
  0: fitGraph,
  ArrowLeft: () => panGraph(PAN_STEP, 0),
  ArrowRight: () => panGraph(-PAN_STEP, 0),
  ArrowUp: () => panGraph(0, PAN_STEP),
  ArrowDown: () => panGraph(0, -PAN_STEP),
};

const isBrowserShortcut = (event) => event.ctrlKey || event.metaKey || event.altKey;

function moveCameraByKey(event) {
  const move = CAMERA_KEYS[event.key];
  if (!move || event.defaultPrevented || isBrowserShortcut(event)) return;
  event.preventDefault();
  move();
}

function panByDragging(picture) {
  let last = null;
  picture.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) last = event;
  });
  picture.addEventListener("pointermove", (event) => {
    if (!event.buttons) last = null;
    if (event.pointerId !== last?.pointerId) return;
    const x = event.clientX - last.clientX;
    const y = event.clientY - last.clientY;
    if (!picture.hasPointerCapture(event.pointerId) && Math.hypot(x, y) < LEAST_DRAG) return;
    // Once captured, the press no longer ends as a click on a node.
    picture.setPointerCapture(event.pointerId);
    last = event;
    panGraph(x, y);
  });
}

function measurePicture(picture) {
  graphCamera.width = picture.clientWidth;
  graphCamera.height = picture.clientHeight;
  paintGraph();
}

function startCamera(picture) {
  picture.addEventListener("wheel", zoomByWheel, { passive: false });
  picture.addEventListener("keydown", moveCameraByKey);
  panByDragging(picture);
  measurePicture(picture);
  new ResizeObserver(() => measurePicture(picture)).observe(picture);
}
