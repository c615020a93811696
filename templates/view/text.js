// A memory's text as it was typed, its links to other memories, and copying.

const COPIED_NOTICE_MS = 2000;

// A link to a memory. A plain click calls `open`, and any other is left to the browser.
function reference(id, open, label = labelOf(byId.get(id), 70)) {
  return linkToMemory(html("a", {}, label), id, open);
}

function linkToMemory(anchor, id, open) {
  function follow(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    rememberOpener(anchor);
    open(id);
  }
  return build(anchor, { class: "reference", "data-key": `link ${id}`, href: addressOf({ tab: "memories", id }), click: follow }, []);
}

function escapedForPattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

// "[[title]]" reads as its title, and "[[title|label]]" as its label.
function labelOfReference(written) {
  const [title, ...label] = written.replace(/^\[\[|\]\]$/g, "").split("|");
  return label.join("|").trim() || title;
}

// The text in pieces, with a link for each [[title]] or id that names a memory.
function linkedPieces(text, memory, open) {
  const targets = new Map(Object.entries(memory.references ?? {}).filter(([, id]) => byId.has(id)));
  if (!targets.size) return [text];
  const longestFirst = [...targets.keys()].sort((a, b) => b.length - a.length);
  const anyTarget = new RegExp(`(${longestFirst.map(escapedForPattern).join("|")})`);
  function linked(piece) {
    if (!targets.has(piece)) return piece;
    return reference(targets.get(piece), open, labelOfReference(piece));
  }
  return text.split(anyTarget).map(linked);
}

function formattedText(memory, open) {
  if (!memory.html) return html("div", { class: "prose typed" }, linkedPieces(memory.content, memory, open));
  const text = html("div", { class: "prose" });
  // Made by a Markdown parser that escapes raw HTML and allows web links only.
  text.innerHTML = memory.html;
  for (const anchor of text.querySelectorAll("a[data-memory]")) linkToMemory(anchor, anchor.dataset.memory, open);
  return text;
}

// From the server's pieces, each a sign and some words.
function wordDiff(pieces) {
  return pieces.map(([sign, words]) => [sign ? html(sign === "-" ? "del" : "ins", {}, words) : words, " "]);
}

// The text as it is stored, and the buttons that show it in place of `formatted` and copy it.
function rawWithTools(memory, formatted) {
  const raw = html("pre", { class: "prose raw", hidden: "" }, memory.content);
  const rawButton = button("Raw", () => showRaw(raw.hidden), { "aria-pressed": false, "data-key": "raw" });
  const copyButton = button("Copy text", copy, { "aria-live": "polite", "data-key": "copy" });
  function showRaw(isRaw) {
    raw.hidden = !isRaw;
    formatted.hidden = isRaw;
    rawButton.setAttribute("aria-pressed", isRaw);
  }
  // Where the browser refuses the clipboard, the text is selected for the reader to copy.
  async function copy() {
    try {
      await navigator.clipboard.writeText(memory.content);
      copyButton.textContent = "Copied";
    } catch {
      showRaw(true);
      getSelection().selectAllChildren(raw);
      copyButton.textContent = "Selected: now copy it";
    }
    setTimeout(() => copyButton.replaceChildren("Copy text"), COPIED_NOTICE_MS);
  }
  return { raw, tools: [rawButton, copyButton] };
}
