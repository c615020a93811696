"""The check for text in a memories.md that is in no memory, and so reaches no agent."""

import re
from collections.abc import Iterator

from ralph_mem.formats.blocks import Block, blocks_of
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.outline import Masked
from ralph_mem.formats.passages import FEWEST_WORDS_OF_STATEMENT
from ralph_mem.formats.text import readable
from ralph_mem.model.masking import masked_text
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.upkeep.findings import Finding

_QUOTED_CHARACTERS = 50
_TAGS_COMMENT = r"(?i)<!--\s*tags?\s*:"


def findings(project: Project) -> Iterator[Finding]:
    for scope in Scope:
        markdown = project.store(scope).markdown
        document = Document(markdown.read())
        for offset, text in _unread(document):
            quoted = " ".join(masked_text(text).split())[:_QUOTED_CHARACTERS]
            message = f"this text is in no memory: {quoted!r}. If it should be one, make it a list item"
            if re.match(_TAGS_COMMENT, text):
                message = f"these tags belong to no memory: {quoted!r}. Put them right below its text"
            yield Finding("in-no-memory", message, markdown.path, document.line_number(offset), is_fault=False)


def _unread(document: Document) -> Iterator[tuple[int, str]]:
    """Each paragraph that is neither in a memory's text nor in its title, with its offset."""
    titled = set()
    for title in {entry.memory.title or "" for entry in document.entries}:
        titled.add(_words(title))
        titled.update(map(_words, title.split(" / ", 1)))
    for offset, lines in _loose_paragraphs(document):
        text = "\n".join(lines)
        if _words(text) and _words(text) not in titled:
            yield offset, text


def _loose_paragraphs(document: Document) -> list[tuple[int, list[str]]]:
    paragraphs: list[tuple[int, list[str]]] = []
    end = document.outline.sections[0].body
    end_of_paragraph = None
    for block in blocks_of(document, after=end):
        start = end + len(block.lead)
        end = start + len(block.source)
        if block.entry or block.is_oversized or _needs_no_mention(document, block, start):
            continue
        if start != end_of_paragraph:
            paragraphs.append((start, []))
        paragraphs[-1][1].append(readable(block.source).strip())
        end_of_paragraph = None if block.is_heading else end
    return paragraphs


def _needs_no_mention(document: Document, block: Block, start: int) -> bool:
    if block.is_heading:
        return len((block.section.title or "").split()) < FEWEST_WORDS_OF_STATEMENT
    mask = document.outline.mask_at(start)
    if mask and mask.kind is Masked.MARKER:
        return True
    text = readable(block.source).strip()
    is_comment = text.startswith("<!--") and text.endswith("-->")
    return is_comment and not re.match(_TAGS_COMMENT, text)


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text))
