// The page's data, and building elements. Stored text only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = new Map(data.memories.map((memory) => [memory.id, memory]));
const find = (id) => document.getElementById(id);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function labelOf(memory, length) {
  const characters = [...(memory.title || memory.content.slice(0, 4 * length)).replace(/\s+/g, " ")];
  return characters.length > length ? `${characters.slice(0, length - 1).join("").trimEnd()}…` : characters.join("");
}

const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function table(headings, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const body = html("tbody", {}, rows.map((cells) => row("td", cells)));
  return html("div", { class: "scrolls", tabindex: 0 }, html("table", {}, html("thead", {}, row("th", headings)), body));
}

function replaceContent(node, ...children) {
  node.replaceChildren();
  build(node, {}, children);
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

// For each id, its links in both directions.
const linksOf = new Map(data.memories.map((memory) => [memory.id, []]));
for (const [from, to, why] of data.edges) {
  linksOf.get(from).push({ other: to, why, arrow: "→" });
  if (from !== to) linksOf.get(to).push({ other: from, why, arrow: "←" });
}
