// One memory in full: its text, what is wrong with it, its facts, its links and its edits.

const MOST_LINKS_LISTED = 200;
// While the reader types or moves through the list, the server is spared the memories that only pass by.
const DETAILS_PAUSE_MS = 40;
const HISTORY_PAUSE_MS = 300;
// Each waits for the last of its kind. A browser opens only six connections, and a search must find one free.
const lastAsked = { details: Promise.resolve(), history: Promise.resolve() };

const queueItemOf = (memory) => lists.queue?.find((item) => isSameMemory(item.memory, memory));

function badge(text, className = "badge") {
  return html("span", { class: className }, text);
}

function badges(memory) {
  const { positives = 0, negatives = 0 } = memory.votes ?? {};
  const links = linksOf.get(memory.id)?.length ?? 0;
  return html("span", { class: "badges" }, [
    html("span", { class: "badge", "data-type": memory.memory_type }, memory.memory_type),
    memory.scope !== "project" && badge(memory.scope),
    memory.branch && badge(`branch ${memory.branch}`),
    memory.origin && badge(`from ${memory.origin}`),
    memory.tags.some(isPin) && badge("pinned"),
    memory.superseded_by && badge("superseded", "badge warning"),
    place.tab !== "review" && queueItemOf(memory) && badge("to review", "badge warning"),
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
  const reason = queueItemOf(memory)?.reason;
  if (reason) items.push(`To review: ${reason}`);
  for (const id of memory.superseded_by ?? []) items.push(["Superseded by ", referenceOrId(id, open)]);
  items.push(...(memory.doubts ?? []).filter((doubt) => !reason?.includes(doubt)));
  return items.length > 0 && html("ul", { class: "warnings" }, items.map((item) => html("li", {}, item)));
}

function ballotText({ vote, from, why }) {
  let text = vote > 0 ? "up" : "down";
  if (from) text += ` from ${from}`;
  if (why) text += `: ${why}`;
  return text;
}

function addedText({ added }) {
  if (!added) return null;
  return `by ${added.author} on ${added.time.slice(0, 10)}, in ${added.commit.slice(0, 7)}`;
}

function givenText({ given }) {
  if (!given) return null;
  if (!given.times) return "never, in this clone";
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
    ["cue", memory.when],
    ["guards", oneToALine([...(memory.before_command ?? []), ...(memory.before_edit ?? [])].map((guard) => html("code", {}, guard)))],
    ["held", memory.holds && `${counted(memory.holds.held, "call", "calls")}, of which ${memory.holds.passed} came again at once`],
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

function editItem({ time, author, parts }) {
  const origin = [time?.slice(0, 10), author ?? "not committed"].filter(Boolean).join(" · ");
  const changes = parts.map(([part, words]) => html("div", {}, html("span", { class: "muted" }, `${part}: `), wordDiff(words)));
  return html("li", {}, html("div", { class: "muted" }, origin), changes);
}

function titledList(title, items) {
  return items.length > 0 && [html("h2", { class: "small" }, title), html("ul", { class: "plain" }, items)];
}

// Shows a memory in `target`. Its links call `open` with the other memory's id.
function describe(target, memory, open) {
  const links = (linksOf.get(memory.id) ?? []).slice(0, MOST_LINKS_LISTED);
  if (target.dataset.id !== memory.id) target.scrollTop = 0;
  target.dataset.id = memory.id;
  drawIfChanged(target, [memory, links, queueItemOf(memory)?.reason, mergeChoice?.id], () => {
    const [warnings, text, facts, edits] = [html("div"), html("div"), html("div"), html("div", { class: "edits" })];
    const known = { ...memory };
    function fill(more) {
      Object.assign(known, more);
      drawIfChanged(warnings, [known.doubts], () => warningsOf(known, open));
      drawIfChanged(text, [known.html, known.references], () => formattedText(known, open));
      drawIfChanged(facts, known, () => factsOf(known, open));
      replaceContent(edits, titledList("Edits", (known.edits ?? []).map(editItem)));
    }
    // What needs git comes later. It fails if the memory has gone meanwhile, which the next catalog shows.
    function fillLater(part, pause) {
      const query = { id: memory.id, scope: memory.scope === "project" ? data.scope : memory.scope };
      const ask = () => text.isConnected && source.read(part, query).then(fill, () => {});
      setTimeout(() => (lastAsked[part] = lastAsked[part].then(ask, ask)), isLive ? pause : 0);
    }
    fill({});
    fillLater("details", DETAILS_PAUSE_MS);
    fillLater("history", HISTORY_PAUSE_MS);
    const { raw, tools } = rawWithTools(memory, text);
    return [
      badges(memory),
      memory.title && html("h2", {}, memory.title),
      [warnings, text, raw],
      html("div", { class: "row" }, allButtons(memory), tools),
      facts,
      edits,
      titledList("Links", links.map((link) => linkItem(link, open))),
    ];
  });
}
