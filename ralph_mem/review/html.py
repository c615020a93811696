"""A memory's text as HTML, with only the Markdown that cannot be mistaken for code.

People type `__init__.py`, `**/*.ts`, `>>> x` and backslashes without backticks. So there are no escapes, entities,
italics or quotes. Nor are there reference links, whose every use would repeat an address of any length.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from itertools import groupby, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ralph_mem.index.tables import REFERENCE
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, text_key

_LONGEST_MARKDOWN = 50_000
# Once a page has this many characters of Markdown, further texts are shown as typed.
_MARKDOWN_PER_PAGE = 1_000_000
# The parser drops what is nested deeper.
_DEEPEST = 20
_OPENING_FENCE = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"[ \t|:]*+-[ \t|:-]*+")
# No part runs past a mark that could start the same part again, which keeps the time linear.
_SPAN = re.compile(
    r"""(?x)
      (?<!`) (?P<ticks>``?) (?P<code>[^`]++) (?P=ticks) (?!`)
    | (?<![^\s(]) \*\* (?P<bold>[\w`][^*\n]*+) (?<![\s/\\]) \*\* (?=[.,:;!?)]*+(?:\s|$))
    | (?<![\w!\]]) \[ (?P<label>[^\[\]\n]++) \] \( (?P<url>https?://[^\s()\[\]]++) \)
    """
)


class References:
    """Finds the ids and [[titles]] in a text that name a memory on the page."""

    def __init__(self, memories: Iterable[Memory]) -> None:
        self._ids: set[str] = set()
        self._ids_by_title: dict[str, str] = {}
        for memory in sorted(memories, key=_precedence):
            self._ids.add(memory.id)
            if memory.title:
                self._ids_by_title.setdefault(text_key(memory.title), memory.id)

    def resolve(self, text: str) -> dict[str, str]:
        """The id that each reference names, by the reference as it is written."""
        found = {}
        for match in re.finditer(REFERENCE, text):
            memory_id, title = match.groups()
            if title:
                memory_id = self._ids_by_title.get(text_key(title))
            if memory_id in self._ids:
                found[match[0]] = memory_id
        return found


def _precedence(memory: Memory) -> tuple[bool, int, str]:
    """Where several have one title, it means the first in this order, as it does in the index."""
    return bool(memory.elsewhere), memory.scope.rank, memory.id


class Renderer:
    """Make one for each page."""

    def __init__(self) -> None:
        self._with_tables = _block_parser().enable("table")
        self._without_tables = _block_parser()
        self._characters_left = _MARKDOWN_PER_PAGE

    def html(self, memory: Memory, references: Mapping[str, str]) -> str | None:
        """None for a text that is best shown as typed."""
        text = memory.content
        if not _is_markdown(memory):
            return _render_fenced(text, references)
        if len(text) > min(_LONGEST_MARKDOWN, self._characters_left):
            return None
        self._characters_left -= len(text)
        parser = self._without_tables
        if _has_only_even_tables(text):
            parser = self._with_tables
        tokens = parser.parse(text)
        if any(map(_loses_text, tokens)):
            return None
        for token in tokens:
            if token.type == "inline":
                token.children = [Token("html_inline", "", 0, content=_render_spans(token.content, references))]
            elif token.type == "list_item_open" and token.info:
                token.attrSet("value", token.info)
        html: str = parser.renderer.render(tokens, parser.options, {})
        return html


def _block_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST})
    return parser.disable(["inline", "reference", "blockquote"])


def _is_markdown(memory: Memory) -> bool:
    if memory.path:
        return memory.memory_type not in SIGNAL_TYPES
    return memory.memory_type in (MemoryType.NOTE, MemoryType.NODE)


def _loses_text(token: Token) -> bool:
    """A line that starts with a plus is more often a diff's than a list's, and a bullet would hide its sign."""
    return token.level >= _DEEPEST - 1 or token.markup == "+"


def _has_only_even_tables(text: str) -> bool:
    """Whether each row has as many cells as its heading. The parser would cut a longer row, and pad a shorter."""
    for _, lines in groupby(text.split("\n"), _is_blank):
        is_in_table = False
        for above, line in pairwise(lines):
            if "|" in above and _TABLE_RULE.fullmatch(line):
                is_in_table = True
            if is_in_table and (_cell_count(line) != _cell_count(above) or "\\|" in above + line):
                return False
    return True


def _is_blank(line: str) -> bool:
    return not line.strip(" \t\r")


def _cell_count(row: str) -> int:
    return row.strip().removeprefix("|").removesuffix("|").count("|") + 1


def _render_spans(text: str, references: Mapping[str, str]) -> str:
    """A paragraph's code, bold text and web links."""
    parts = []
    position = 0
    for match in _SPAN.finditer(text):
        parts.append(_render_as_typed(text[position : match.start()], references))
        if match["code"]:
            parts.append(f"<code>{_render_as_typed(match['code'], references)}</code>")
        elif match["bold"]:
            parts.append(f"<strong>{_render_spans(match['bold'], references)}</strong>")
        else:
            parts.append(f'<a href="{escape(match["url"])}">{_render_spans(match["label"], {})}</a>')
        position = match.end()
    parts.append(_render_as_typed(text[position:], references))
    return "".join(parts).replace("\n", "<br>\n")


def _render_as_typed(text: str, references: Mapping[str, str]) -> str:
    """The text, in which only the references that resolve become links."""
    parts = []
    position = 0
    for match in re.finditer(REFERENCE, text):
        if memory_id := references.get(match[0]):
            parts.append(escape(text[position : match.start()]))
            parts.append(f'<a data-memory="{escape(memory_id)}">{escape(_label(match[0]))}</a>')
            position = match.end()
    parts.append(escape(text[position:]))
    return "".join(parts)


def _label(reference: str) -> str:
    title, _, label = reference.removeprefix("[[").removesuffix("]]").partition("|")
    return label.strip() or title


def _render_fenced(text: str, references: Mapping[str, str]) -> str | None:
    """Plain text with its fenced code set apart, or None if it has none."""
    lines = text.split("\n")
    parts = []
    position = 0
    for opening, closing in _find_fences(lines):
        parts.append(_render_paragraph(lines[position:opening], references))
        code = "\n".join(lines[opening + 1 : closing])
        parts.append(f"<pre><code>{escape(code)}</code></pre>")
        position = closing + 1
    if not parts:
        return None
    parts.append(_render_paragraph(lines[position:], references))
    return "".join(parts)


def _find_fences(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The numbers of the lines that open and close each fence."""
    fence = ""
    opening = 0
    for number, line in enumerate(lines):
        if not fence:
            if match := _OPENING_FENCE.match(line):
                fence = match[1]
                opening = number
        elif line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            yield opening, number
            fence = ""


def _render_paragraph(lines: list[str], references: Mapping[str, str]) -> str:
    text = "\n".join(lines).strip("\n")
    if not text:
        return ""
    return f'<p class="typed">{_render_as_typed(text, references)}</p>'
