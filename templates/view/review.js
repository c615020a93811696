// What needs a person, in queues. An item of a queue is one memory, or several to compare side by side.

const QUEUE_STEP = 6;
const CARD_TEXT_LENGTH = 600;
const QUEUES = [
  { name: "lost", title: "Lost", advice: "Git or an editor threw these away. Keep puts one back, and Remove stops reporting it." },
  { name: "doubted", title: "In doubt", advice: "These may be out of date. Verify those that still hold." },
  { name: "down_voted", title: "Voted down", advice: "An agent or a person found these misleading." },
  { name: "contradictions", title: "Contradictions", advice: "Each pair disagrees. The newer one comes first." },
  { name: "repeats", title: "Repeats", advice: "These say the same, or nearly. One of each group may be enough." },
  { name: "new", title: "New this week", advice: "Added in the last seven days." },
];
// How many items of each queue are shown, by its name.
const queueLengths = {};

function cardText(memory) {
  const characters = [...memory.content.slice(0, 2 * CARD_TEXT_LENGTH)];
  if (characters.length <= CARD_TEXT_LENGTH || memory.lost) return memory.content;
  return `${characters.slice(0, CARD_TEXT_LENGTH).join("")}…`;
}

function cardFacts(memory) {
  const facts = (memory.ballots ?? []).filter((ballot) => ballot.why).map((ballot) => `Voted ${ballotText(ballot)}`);
  if (memory.added) facts.push(`Added ${addedText(memory)}`);
  if (memory.given?.times) facts.push(`Given to agents ${givenText(memory)}`);
  return facts.length > 0 && html("div", { class: "prose muted" }, oneToALine(facts));
}

function reviewCard(memory) {
  const name = memory.lost ? memory.id : reference(memory.id, openMemory, memory.id);
  return html("div", { class: "card", "data-id": memory.id }, [
    badges(memory),
    memory.title && html("b", { class: "title" }, memory.title),
    typedText(memory, openMemory, cardText(memory)),
    warningsOf(memory, openMemory),
    cardFacts(memory),
    html("div", { class: "row apart" }, markButtons(memory), html("span", { class: "muted" }, name)),
  ]);
}

// An item is an id, a list of ids, or a lost memory, which `byId` does not have.
function queueItem(item) {
  if (Array.isArray(item)) return html("div", { class: "cards group" }, item.map(queueItem));
  return reviewCard(byId.get(item) ?? item);
}

// Down-votes are a doubt too. Such a memory is shown once, among those voted down, with all of its doubts.
function itemsOf(queueName) {
  if (queueName !== "doubted") return data.review[queueName];
  const downVoted = new Set(data.review.down_voted);
  return data.review.doubted.filter((id) => !downVoted.has(id));
}

function queueSection({ name, title, advice }) {
  const items = itemsOf(name);
  const cards = html("div", { class: "cards" });
  const more = html("button", { class: "button", click: showMoreCards });
  function showCards(length) {
    const added = items.slice(cards.children.length, length).map(queueItem);
    build(cards, {}, added);
    queueLengths[name] = length;
    more.textContent = `Show more (${(items.length - length).toLocaleString("en")} left)`;
    more.hidden = length >= items.length;
    return added;
  }
  function showMoreCards() {
    const [first] = showCards(2 * cards.children.length);
    first.querySelector("a, button")?.focus();
  }
  showCards(queueLengths[name] ?? QUEUE_STEP);
  const heading = html("h2", { tabindex: -1 }, title);
  return html("div", { class: "queue", id: `queue-${name}` }, heading, html("p", { class: "muted" }, advice), cards, more);
}

function queueShortcut({ name, title }) {
  function goToQueue() {
    const heading = find(`queue-${name}`).firstChild;
    heading.scrollIntoView();
    heading.focus();
  }
  const count = itemsOf(name).length.toLocaleString("en");
  return html("button", { class: "button", click: goToQueue }, `${title} `, html("b", {}, count));
}

function firstStepsCard() {
  if (data.scope) return emptyCard(`No memories in the ${data.scope} scope. For every scope, run:`, "ralph-mem view");
  const steps = [
    ["Record a first one:", 'ralph-mem add "Run the tests with pytest -q"'],
    ["Let your agents read and write memory:", "ralph-mem setup"],
    ["Then write this page again:", "ralph-mem view"],
  ];
  const lines = steps.map(([purpose, command]) => [html("p", {}, purpose), html("pre", { class: "prose" }, command)]);
  return html("div", { class: "card" }, html("h2", {}, "No memories yet"), lines);
}

function nothingToReviewCard() {
  if (!data.memories.length) return firstStepsCard();
  const explanation = "No memory here is in doubt, voted down, repeated, contradicted or new. The Memories tab has them all.";
  return html("div", { class: "card" }, html("h2", {}, "Nothing needs review"), explanation);
}

function startReview() {
  const waiting = QUEUES.filter(({ name }) => itemsOf(name).length);
  if (!waiting.length) {
    find("review").append(nothingToReviewCard());
    return;
  }
  const legend = ["Mark memories, then copy the one command that does it.", ...Object.values(MARK_MEANINGS)].join(" ");
  build(find("review"), {}, [
    html("div", { class: "row" }, waiting.map(queueShortcut)),
    html("p", { id: "legend", class: "muted" }, legend),
    waiting.map(queueSection),
  ]);
}
