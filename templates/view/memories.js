// The searchable list, and one memory in full.

const PAGE_SIZE = 100;
const MOST_LINKS_LISTED = 200;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const searchable = data.memories.map((memory) =>
  folded([memory.id, memory.title, memory.content, ...memory.tags, ...(memory.files ?? [])].join(" ")),
);
const FILTERS = {
  type: (memory) => [memory.memory_type],
  scope: (memory) => [memory.scope],
  tag: (memory) => memory.tags.map((tag) => tag.toLowerCase()),
};
let matching = [];

function badges(memory) {
  const { positives = 0, negatives = 0 } = memory.votes ?? {};
  const links = linksOf.get(memory.id).length;
  return html("span", { class: "badges" }, [
    html("span", { class: "badge", "data-type": memory.memory_type }, memory.memory_type),
    memory.scope !== "project" && html("span", { class: "badge" }, memory.scope),
    FILTERS.tag(memory).includes("foundational") && html("span", { class: "badge" }, "pinned"),
    memory.stale && html("span", { class: "badge stale", title: "A file that it cites is gone" }, "stale"),
    positives + negatives > 0 && html("span", {}, `${positives} up, ${negatives} down`),
    links > 0 && html("span", {}, counted(links, "link", "links")),
    html("time", {}, memory.created),
  ]);
}

function reference(id, open) {
  return html("button", { class: "reference", click: () => open(id) }, labelOf(byId.get(id), 70));
}

function describe(target, memory, open) {
  const text = memory.html === null ? html("pre", { class: "prose" }, memory.content) : html("div", { class: "prose" });
  // Made by a Markdown parser that escapes raw HTML and allows web links only.
  if (memory.html !== null) text.innerHTML = memory.html;
  const isWeb = /^https?:\/\//i.test(memory.url ?? "");
  const facts = Object.entries({
    id: html("code", {}, memory.id),
    kind: memory.subtype,
    tags: memory.tags.join(", "),
    files: memory.files?.join(", "),
    source: isWeb ? html("a", { href: memory.url }, memory.url) : memory.url,
    supersedes: memory.supersedes?.join(", "),
  }).concat(Object.entries(memory.details ?? {}).map(([key, value]) => [key.replaceAll("_", " "), String(value)]));
  const links = linksOf.get(memory.id).slice(0, MOST_LINKS_LISTED).map(({ other, why, arrow }) =>
    html("li", { class: "led" }, arrow, html("div", {}, reference(other, open), why && html("div", { class: "muted" }, why))),
  );
  target.replaceChildren();
  build(target, {}, [
    badges(memory),
    memory.title && html("h2", {}, memory.title),
    text,
    html("dl", {}, facts.filter(([, value]) => value).flatMap(([key, value]) => [html("dt", {}, key), html("dd", {}, value)])),
    links.length > 0 && [html("h3", {}, "Links"), html("ul", { class: "plain" }, links)],
  ]);
}

function select(memory) {
  describe(find("detail"), memory, openMemory);
  for (const button of find("results").querySelectorAll(".result")) {
    button.setAttribute("aria-current", button.dataset.id === memory.id);
  }
}

function choose(memory) {
  select(memory);
  find("detail").classList.add("chosen");
  find("detail").scrollIntoView({ block: "nearest" });
}

function openMemory(id) {
  showTab("memories");
  choose(byId.get(id));
  find("detail").focus({ preventScroll: true });
}

// The start of the text, without Markdown's marks or a heading that repeats the title.
function excerptOf({ title, content }) {
  const plain = content.slice(0, 400).replace(/^(#+ |```.*)|\*\*|`/gm, "").trim();
  return title && plain.startsWith(`${title}\n`) ? plain.slice(title.length) : plain;
}

function showMore() {
  const list = find("results");
  for (const memory of matching.slice(list.children.length, list.children.length + PAGE_SIZE)) {
    const excerpt = html("span", { class: "excerpt" }, memory.title && html("b", {}, `${memory.title} `), excerptOf(memory));
    const attributes = { class: "result", "data-id": memory.id, click: () => choose(memory) };
    list.append(html("li", {}, html("button", attributes, badges(memory), excerpt)));
  }
  find("more").hidden = list.children.length >= matching.length;
}

function filter() {
  const words = folded(find("search").value).split(/\s+/);
  const chosen = Object.entries(FILTERS).map(([name, values]) => [find(name).value, values]).filter(([value]) => value);
  matching = data.memories.filter(
    (memory, index) =>
      words.every((word) => searchable[index].includes(word)) && chosen.every(([value, values]) => values(memory).includes(value)),
  );
  find("count").textContent = `${matching.length.toLocaleString("en")} of ${data.memories.length.toLocaleString("en")}`;
  find("results").replaceChildren();
  find("detail").classList.remove("chosen");
  showMore();
  if (matching.length) return select(matching[0]);
  find("detail").replaceChildren();
  const message = data.memories.length ? "No matching memories" : "No memories yet";
  find("results").append(html("li", { class: "card muted" }, message));
}

function moveThroughResults(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [find("search"), ...find("results").querySelectorAll(".result")];
  if (!step || !stops.includes(event.target)) return;
  event.preventDefault();
  const position = stops.indexOf(event.target) + step;
  stops[position]?.focus();
  if (position > 0 && stops[position]) select(matching[position - 1]);
}

function startMemories() {
  for (const [name, values] of Object.entries(FILTERS)) {
    const counts = new Map();
    for (const value of data.memories.flatMap(values)) counts.set(value, (counts.get(value) ?? 0) + 1);
    const options = [...counts.keys()].sort().map((value) => html("option", { value }, `${value} (${counts.get(value)})`));
    build(find(name), { change: filter }, [html("option", { value: "" }, `All ${name}s`), options]);
  }
  find("search").addEventListener("input", filter);
  find("more").addEventListener("click", showMore);
  find("memories").addEventListener("keydown", moveThroughResults);
  filter();
}
