// The review queue, as `tidy` gives it, and apart from it what is lost or archived.

const CARDS_AT_FIRST = 20;
const CARD_TEXT_LENGTH = 600;
const SECTIONS = [
  { name: "review", list: "queue", title: "To decide", advice: "Keep what is still true. Edit, merge or delete the rest." },
  { name: "archive", list: "queue", title: "To archive", advice: "ralph-mem tidy --apply would archive these. Keep spares one." },
  { name: "lost", list: "lost", title: "Lost", advice: "Git or an editor threw these changes away. ralph-mem delete --lost stops reporting them." },
  { name: "archived", list: "archived", title: "Archived", advice: "What was deleted, hidden or tidied away, the latest first." },
];

const itemsOf = ({ name, list }) => (lists[list] ?? []).filter((item) => list !== "queue" || item.action === name);

function cardText({ content }) {
  const characters = [...content.slice(0, 2 * CARD_TEXT_LENGTH)];
  return characters.length <= CARD_TEXT_LENGTH ? content : `${characters.slice(0, CARD_TEXT_LENGTH).join("")}…`;
}

function memoryCard(memory, buttons) {
  // What another scope hides, or what is gone, has no page of its own.
  const hasPage = isSameMemory(byId.get(memory.id), memory);
  const reasons = (memory.ballots ?? []).filter((ballot) => ballot.why).map((ballot) => `Voted ${ballotText(ballot)}`);
  return html("div", { class: "side", "data-id": memory.id }, [
    badges(memory),
    memory.title && html("b", { class: "title" }, memory.title),
    html("div", { class: "prose typed" }, hasPage ? cardText(memory) : memory.content),
    html("div", { class: "muted" }, oneToALine(reasons)),
    html("div", { class: "row" }, buttons, html("span", { class: "muted last" }, hasPage ? reference(memory.id, openMemory, memory.id) : memory.id)),
  ]);
}

function itemCard({ memory, reason, other, words }, list) {
  const card = html("div", { class: other ? "card item pair" : "card item", tabindex: -1 }, html("p", { class: "reason" }, reason));
  if (list !== "queue") {
    const restore = () => act(list === "lost" ? "restore_lost" : "restore", nameOf(memory));
    return build(card, {}, [memoryCard(memory, actionButton(memory, "Restore", restore))]);
  }
  if (!other) return build(card, {}, [memoryCard(memory, [keepButton(memory), ...changeButtons(memory)])]);
  const difference = words.length ? wordDiff(words) : "The words are the same.";
  const both = [keepButton(memory, "Keep both"), [memory, other].every(isOurs) && actionButton(memory, "Merge", () => openEditor(memory, other))];
  return build(card, {}, [
    [memory, other].map((each) => memoryCard(each, changeButtons(each))),
    html("div", { class: "row between" }, html("div", { class: "words" }, html("span", { class: "muted" }, "From first to second: "), difference), both),
  ]);
}

function listSection(section) {
  const { name, list, title, advice } = section;
  const items = itemsOf(section);
  const length = lengths[name] ?? CARDS_AT_FIRST;
  function showMore() {
    lengths[name] = 2 * length;
    showReview();
    find(`list-${name}`).querySelectorAll(".item")[length].focus();
  }
  return html("div", { class: `queue ${list}-list`, id: `list-${name}` }, [
    html("h2", { tabindex: -1, "data-key": title }, title),
    html("p", { class: "muted" }, advice),
    html("div", { class: "cards" }, items.slice(0, length).map((item) => itemCard(item, list))),
    items.length > length && button(`Show more (${(items.length - length).toLocaleString("en")} left)`, showMore),
  ]);
}

function sectionShortcut(section) {
  function goToSection() {
    const heading = find(`list-${section.name}`).firstChild;
    heading.scrollIntoView();
    heading.focus();
  }
  const count = html("b", {}, itemsOf(section).length.toLocaleString("en"));
  return button([`${section.title} `, count], goToSection, { "data-key": section.name });
}

function firstStepsCard() {
  if (data.scope) return emptyCard(`No memories in the ${data.scope} scope. For every scope, run:`, "ralph-mem view");
  const steps = [
    ["Record a first one:", "ralph-mem add 'Run the tests with pytest -q'"],
    ["Let your agent read and write memory. For another, give its name, such as codex, gemini or cursor:", "ralph-mem setup claude"],
  ];
  const lines = steps.map(([purpose, command]) => [html("p", {}, purpose), html("pre", { class: "prose" }, command)]);
  return html("div", { class: "card" }, html("h2", {}, "No memories yet"), lines);
}

function queueNotice() {
  if (!lists.queue) return html("div", { class: "card muted" }, "Working out what needs review…");
  if (lists.queue.length) return null;
  if (!data.memories.length) return firstStepsCard();
  return html("div", { class: "card" }, html("h2", {}, "Nothing needs review"), "The Memories tab has them all.");
}

function showReview() {
  const sections = SECTIONS.filter((section) => itemsOf(section).length);
  const shortcuts = sections.length > 1 && html("div", { class: "row" }, sections.map(sectionShortcut));
  drawIfChanged(find("review"), [lists, lengths, !data.memories.length], () => [shortcuts, queueNotice(), sections.map(listSection)]);
}
