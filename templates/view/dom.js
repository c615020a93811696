// Building elements. Stored text only ever becomes a text node.

const find = (id) => document.getElementById(id);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const button = (label, click, attributes = {}) => html("button", { class: "button", click, ...attributes }, label);
const queryString = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();

function labelOf(memory, length) {
  const characters = [...(memory.title || memory.content.slice(0, 4 * length)).replace(/\s+/g, " ")];
  return characters.length > length ? `${characters.slice(0, length - 1).join("").trimEnd()}…` : characters.join("");
}

const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

// A narrow screen shows each row as a block, with the headings as labels.
function table(headings, rows) {
  const row = (cells) => html("tr", {}, cells.map((cell, n) => html("td", { "data-label": headings[n] }, cell)));
  const head = html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading))));
  return html("table", { class: "report" }, head, html("tbody", {}, rows.map(row)));
}

function replaceContent(node, ...children) {
  node.replaceChildren();
  build(node, {}, children);
}

// Where the focus is, in terms that outlast a redrawing: a control's `data-key`, and the number of its card.
function focusPlace() {
  const element = document.activeElement;
  const cards = [...document.querySelectorAll(".item")];
  return { element, key: element.dataset.key, card: cards.indexOf(element.closest(".item")) };
}

// If `change` takes away what had the focus, that goes to its successor, or to the card that is now in its place.
function keepingFocus(change, { element, key, card } = focusPlace()) {
  change();
  if (element.isConnected) return;
  const panel = find(place.tab);
  const cards = panel.querySelectorAll(".item");
  const successor = key && panel.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const nearest = cards[Math.min(card, cards.length - 1)] ?? panel.querySelector("article:not(:empty)") ?? panel;
  (successor || nearest).focus({ preventScroll: true });
}

const drawnFrom = new WeakMap();

// Fills a node with what `draw` returns, unless it already shows these `inputs`.
function drawIfChanged(node, inputs, draw) {
  const json = JSON.stringify(inputs);
  if (drawnFrom.get(node) === json) return;
  drawnFrom.set(node, json);
  keepingFocus(() => replaceContent(node, draw()));
}

// Moves the focus within a group that Tab passes in one press. Returns the new stop, or null at either end.
function moveFocus(stops, from, step) {
  const next = stops[stops.indexOf(from) + step];
  if (!next) return null;
  makeTabStop(stops, next);
  next.focus();
  return next;
}

function makeTabStop(stops, chosen) {
  for (const stop of stops) stop.tabIndex = -1;
  if (chosen) chosen.tabIndex = 0;
}

function emptyCard(message, command) {
  return html("div", { class: "card" }, html("h2", {}, message), html("code", {}, command));
}
