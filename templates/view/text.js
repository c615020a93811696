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
  return build(anchor, { class: "reference", href: addressOf({ tab: "memories", id }), click: follow }, []);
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

function typedText(memory, open, text = memory.content) {
  return html("div", { class: "prose typed" }, linkedPieces(text, memory, open));
}

function formattedText(memory, open) {
  if (!memory.html) return typedText(memory, open);
  const text = html("div", { class: "prose" });
  // Made by a Markdown parser that escapes raw HTML and allows web links only.
  text.innerHTML = memory.html;
  for (const anchor of text.querySelectorAll("a[data-memory]")) linkToMemory(anchor, anchor.dataset.memory, open);
  return text;
}

// Where the browser refuses the clipboard, the text is selected for the reader to copy.
function copyButton(label, textToCopy, revealText) {
  const button = html("button", { class: "button", "aria-live": "polite", click: copy }, label);
  async function copy() {
    try {
      await navigator.clipboard.writeText(textToCopy());
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(revealText());
      button.textContent = "Selected: now copy it";
    }
    setTimeout(() => button.replaceChildren(label), COPIED_NOTICE_MS);
  }
  return button;
}

// The text, and the buttons that show it raw and copy it.
function textWithTools(memory, open) {
  const formatted = formattedText(memory, open);
  const raw = html("pre", { class: "prose raw", hidden: "" }, memory.content);
  const rawButton = html("button", { class: "button", "aria-pressed": false, click: () => showRaw(raw.hidden) }, "Raw");
  function showRaw(isRaw) {
    raw.hidden = !isRaw;
    formatted.hidden = isRaw;
    rawButton.setAttribute("aria-pressed", isRaw);
    return raw;
  }
  const copy = copyButton("Copy text", () => memory.content, () => showRaw(true));
  return { text: [formatted, raw], tools: html("div", { class: "row" }, rawButton, copy) };
}
