// Where the data comes from: the server, or for the offline page the file itself. And keeping it up to date.

const POLL_MS = 1000;
const embedded = JSON.parse(find("data").textContent);
const isLive = !embedded;

// A refusal becomes an error with the server's message, and with the `memory` if that has changed.
async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server has stopped. Run ralph-mem view again, and use its new address.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { memory: answer.memory });
  return answer;
}

const liveSource = {
  read: (part, query = {}) => request(`${part}?${queryString(query)}`),
  search: ({ q, type, scope, tag }, limit) => liveSource.read("search", { q, type, scope, tag, limit }),
};

const offlineSource = {
  read: async (part, { id } = {}) => (id ? (embedded[part][id] ?? {}) : embedded[part]),
  async search({ q }) {
    const words = q.toLowerCase().split(/\s+/);
    return data.memories.filter(({ id, title, content, when, tags }) => {
      const text = [id, title, content, when, ...tags].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
  },
};

const source = isLive ? liveSource : offlineSource;

// The catalog, and what is derived from it.
let data, byId, linksOf;
// The slow parts. Each is undefined until it has come.
const lists = {};
// Counts this tab's actions. What was asked for before the last of them is out of date.
let actionCount = 0;

function setCatalog(catalog) {
  data = catalog;
  byId = new Map(data.memories.map((memory) => [memory.id, memory]));
  linksOf = new Map(data.memories.map((memory) => [memory.id, []]));
  for (const [from, to, why] of data.edges) {
    linksOf.get(from)?.push({ other: to, why, arrow: "→" });
    if (from !== to) linksOf.get(to)?.push({ other: from, why, arrow: "←" });
  }
}

const isSameMemory = (one, other) => one?.id === other.id && one.scope === other.scope;

// Shows what the server has just said of one memory, without waiting for the catalog and the queue.
function replaceMemory(memory) {
  const newest = (old) => (isSameMemory(old, memory) ? memory : old);
  setCatalog({ ...data, memories: data.memories.map(newest) });
  lists.queue &&= lists.queue.map((item) => ({ ...item, memory: newest(item.memory), other: newest(item.other) }));
}

// A function that runs `work`. Calls that come meanwhile make it run once more, and wait for that.
function oneAtATime(work) {
  let running = null;
  let isWanted = false;
  async function run() {
    while (isWanted) {
      isWanted = false;
      await work().catch(showError);
    }
    running = null;
  }
  return () => {
    isWanted = true;
    return (running ??= run());
  };
}

function partLoader(part, store) {
  return oneAtATime(async () => {
    const actionsBefore = actionCount;
    const answer = await source.read(part);
    if (actionsBefore !== actionCount) return;
    store(answer);
    await redraw();
  });
}

const loadCatalog = partLoader("catalog", setCatalog);
const listLoaders = ["queue", "lost", "archived"].map((part) => partLoader(part, (items) => (lists[part] = items)));
let lastStamp, listsLoaded;

const loadIfChanged = oneAtATime(async () => {
  const stamp = await source.read("stamp");
  if (stamp === lastStamp) return;
  lastStamp = stamp;
  await loadCatalog();
  listsLoaded = Promise.all(listLoaders.map((load) => load()));
});

function reload() {
  lastStamp = null;
  return loadIfChanged();
}

// Agents and other tabs change the files at any time. A change to the code shows on coming back to the tab.
function watchFiles() {
  setInterval(() => document.hidden || loadIfChanged(), POLL_MS);
  document.addEventListener("visibilitychange", () => document.hidden || reload());
}
