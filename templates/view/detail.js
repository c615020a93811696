// One memory in full: its text, what is wrong with it, its facts and its links.

const MOST_LINKS_LISTED = 200;

function badge(text, className = "badge") {
  return html("span", { class: className }, text);
}

function badges(memory) {
  const { positives = 0, negatives = 0 } = memory.votes ?? {};
  const links = linksOf.get(memory.id)?.length ?? 0;
  return html("span", { class: "badges" }, [
    html("span", { class: "badge", "data-type": memory.memory_type }, memory.memory_type),
    memory.scope !== "project" && badge(memory.scope),
    tagsOf(memory).includes("foundational") && badge("pinned"),
    memory.superseded_by && badge("superseded", "badge warning"),
    memory.doubts && badge("in doubt", "badge warning"),
    positives + negatives > 0 && html("span", {}, `${positives} up, ${negatives} down`),
    links > 0 && html("span", {}, counted(links, "link", "links")),
    html("time", {}, memory.created),
  ]);
}

function referenceOrId(id, open) {
  if (byId.has(id)) return reference(id, open);
  return html("code", {}, id);
}

function warningsOf(memory, open) {
  const items = [];
  if (memory.lost) items.push(`Lost: ${memory.lost}`);
  if (memory.pushed) items.push("It was pushed once, so a reviewer may have dropped it on purpose");
  for (const id of memory.superseded_by ?? []) items.push(["Superseded by ", referenceOrId(id, open)]);
  items.push(...(memory.doubts ?? []));
  return items.length > 0 && html("ul", { class: "warnings" }, items.map((item) => html("li", {}, item)));
}

function ballotText({ vote, from, why }) {
  let text = vote === "up" || vote > 0 ? "up" : "down";
  if (from) text += ` from ${from}`;
  if (why) text += `: ${why}`;
  return text;
}

function addedText({ added }) {
  if (!added) return null;
  return `by ${added.author} on ${added.time.slice(0, 10)}, in ${added.commit.slice(0, 7)}`;
}

function givenText({ given }) {
  if (data.is_shareable) return null;
  if (!given?.times) return "never, in this clone";
  const text = `${counted(given.times, "time", "times")} in this clone`;
  if (!given.last) return text;
  return `${text}, last on ${given.last.slice(0, 10)}`;
}

function citationText(memory, file) {
  const moved = new Map(Object.entries(memory.moved ?? {}));
  if (moved.has(file)) return `${file}, now ${moved.get(file)}`;
  return file;
}

function sourceOf({ url }) {
  if (/^https?:\/\//i.test(url ?? "")) return html("a", { href: url }, url);
  return url;
}

function oneToALine(items) {
  return items.length > 0 && items.map((item) => html("div", {}, item));
}

function factsOf(memory, open) {
  const cited = new Set([...(memory.files ?? []), ...Object.keys(memory.moved ?? {})]);
  const facts = [
    ["id", html("code", {}, memory.id)],
    ["kind", memory.subtype],
    ["tags", memory.tags.join(", ")],
    ["added", addedText(memory) ?? memory.created],
    ["verified", memory.verified],
    ["votes", oneToALine((memory.ballots ?? []).map(ballotText))],
    ["given to agents", givenText(memory)],
    ["cites", oneToALine([...cited].map((file) => citationText(memory, file)))],
    ["document", memory.path],
    ["imported from", memory.origin],
    ["source", sourceOf(memory)],
    ["supersedes", oneToALine((memory.supersedes ?? []).map((id) => referenceOrId(id, open)))],
  ];
  for (const [key, value] of Object.entries(memory.details ?? {})) facts.push([key.replaceAll("_", " "), detailText(value)]);
  const known = facts.filter(([, value]) => value);
  return html("dl", {}, known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

function detailText(value) {
  if (Array.isArray(value)) return value.map(detailText).join(", ");
  if (typeof value === "object") return JSON.stringify(value);
  return String(value);
}

function linkItem({ other, why, arrow }, open) {
  const reason = why && html("div", { class: "muted" }, why);
  return html("li", { class: "led" }, arrow, html("div", {}, reference(other, open), reason));
}

// Shows a memory in `target`. Its links call `open` with the other memory's id.
function describe(target, memory, open) {
  const { text, tools } = textWithTools(memory, open);
  const links = linksOf.get(memory.id).slice(0, MOST_LINKS_LISTED).map((link) => linkItem(link, open));
  replaceContent(
    target,
    badges(memory),
    memory.title && html("h2", {}, memory.title),
    warningsOf(memory, open),
    text,
    html("div", { class: "row apart" }, markButtons(memory), tools),
    factsOf(memory, open),
    links.length > 0 && [html("h2", { class: "small" }, "Links"), html("ul", { class: "plain" }, links)],
  );
  target.scrollTop = 0;
}
