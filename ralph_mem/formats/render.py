"""Memories as they are shown: Markdown and JSON, with nothing in them that a terminal would obey."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

import orjson

from ralph_mem.formats.fields import ballot_fields, core_fields, link_fields, without_empty
from ralph_mem.formats.memories_md import ralph
from ralph_mem.model.memory import EXTRA_FIELDS, Ballot, Memory, MemoryType
from ralph_mem.model.secrets import masked
from ralph_mem.text.printable import escaped

_SECTIONS = ralph.SECTIONS | {
    MemoryType.SNIPPET: "## Snippets",
    MemoryType.NOTE: "## Notes",
    MemoryType.NODE: "## Nodes",
    MemoryType.CALIBRATION: "## Calibration",
    MemoryType.SESSION: "## Sessions",
}
_IRREGULAR_PLURALS = {"memory": "memories", "story": "stories", "fix": "fixes"}
# Controls other than tab and line feed, and the marks that reorder text or break a line unseen.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """The text with escapes for what a terminal would obey, and for what a reader would not see."""
    return text if _is_plain(text) else _escaped(text.replace("\r\n", "\n"), _python_escape)


def _is_plain(text: str) -> bool:
    """Whether the text surely needs no escape, as most do not."""
    return text.isascii() and text.replace("\n", "").isprintable()


def _escaped(text: str, escape: Callable[[str], str]) -> str:
    text = re.sub(_UNPRINTABLE, lambda match: escape(match[0]), text)
    return text if text.isascii() else escaped(text, escape)


def _python_escape(character: str) -> str:
    return ascii(character)[1:-1]


def _json_escape(character: str) -> str:
    """One escape for each UTF-16 unit."""
    units = character.encode("utf-16-be").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def counted(count: int, noun: str = "memory") -> str:
    """As in "1 memory" and "2 memories"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count} {_IRREGULAR_PLURALS.get(noun, f'{noun}s')}"


def code_span(text: str) -> str:
    """The text as Markdown code, where it cannot become markup or mention anyone."""
    if "`" not in text:
        return f"`{one_line(text)}`"
    longest_run = max(map(len, re.findall("`+", text)))
    ticks = "`" * (longest_run + 1)
    return f"{ticks} {one_line(text)} {ticks}"


def label(memory: Memory, width: int = 60) -> str:
    """What a memory is called where there is room for one short line.

    Credentials are masked before the text is cut, since the start of one cannot be recognised afterwards.
    """
    memory = masked(memory)
    text = one_line(memory.title or memory.content[: 10 * width])
    if memory.title or len(text) <= width:
        return text
    return text[: width - 1].rstrip() + "…"


def memory_json(memory: Memory, score: float | None = None) -> dict[str, Any]:
    votes = memory.votes
    counts = {"positives": votes.positives, "negatives": votes.negatives, "evaluations": votes.evaluations}
    fields: dict[str, Any] = {"subtype": memory.subtype}
    for extra in EXTRA_FIELDS:
        if extra.label:
            value = getattr(memory, extra.name)
            fields[extra.name] = list(value) if extra.is_list else value
    fields |= {
        "votes": counts if any(counts.values()) else None,
        "links": [link_fields(link) for link in memory.links],
        "score": score and round(score, 4),
        "stale": memory.stale or None,
        "branch": memory.branch,
        "path": memory.path,
        "origin": memory.origin,
        "details": dict(memory.details),
        "excerpt": memory.excerpt or None,
        "disagrees_with": list(memory.disagrees_with),
        "superseded_by": list(memory.superseded_by),
        "doubts": list(memory.doubts),
        "moved": dict(memory.moved),
    }
    return core_fields(memory) | without_empty(fields)


def reasons_json(memory: Memory) -> dict[str, Any]:
    """The votes that have a reason, for where a memory is shown in full."""
    return without_empty({"ballots": [ballot_fields(ballot) for ballot in memory.votes.ballots if ballot.why]})


def ballot_text(ballot: Ballot) -> str:
    """Such as "down from S3.5: the flag is gone"."""
    text = {1: "up", -1: "down"}.get(ballot.value, "damaged")
    if ballot.source:
        text += f" from {ballot.source}"
    if ballot.why:
        text += f": {ballot.why}"
    return text


def _encodable(text: str) -> str:
    """The text with escapes for the bytes that are not UTF-8, which a path or an argument can hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def to_json(value: Any, escape: Callable[[str], str] = _encodable) -> Any:
    """Any result as plain JSON values, with `escape` applied to each text.

    A record gives its fields, unless it has an `as_json` method. For a reader who is given the document decoded,
    such as an MCP client, pass `printable`.
    """
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, dict):
        return {escape(str(key)): to_json(item, escape) for key, item in value.items()}
    if isinstance(value, Memory):
        return to_json(memory_json(value), escape)
    if hasattr(value, "as_json"):
        return to_json(value.as_json(), escape)
    if hasattr(value, "_asdict"):
        return to_json(value._asdict(), escape)
    if isinstance(value, (list, tuple, Iterator)):
        return [to_json(item, escape) for item in value]
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return str(value)  # orjson writes no larger number.
    return value


def json_text(value: object, *, indent: bool = False) -> str:
    """Any result as JSON that is safe to print."""
    text = orjson.dumps(to_json(value), default=str, option=orjson.OPT_INDENT_2 if indent else None).decode()
    return text if _is_plain(text) else _escaped(text, _json_escape)


def section_heading(memory: Memory) -> str:
    return _SECTIONS[ralph.section_type(memory.memory_type)]


def entry_markdown(memory: Memory) -> str:
    """An entry in Ralph's form. All of its text is quoted, so that none can pass for a heading."""
    heading = ralph.heading_line(memory.id, memory.title)
    if remarks := _remarks(memory):
        heading += f" ({'; '.join(remarks)})"
    lines = [one_line(heading)]
    text = memory.content
    if memory.path and (description := memory.details.get("description")):
        text = f"{description}\n\n{text}"
    if isinstance(outcomes := memory.details.get("outcomes"), list):
        text += f"\nOutcomes: {', '.join(map(str, outcomes))}"
    if text:
        lines += ralph.quote_lines(printable(text))
    lines.append(printable(ralph.comment_line(memory)).replace("\n", " "))
    return "\n".join(lines) + "\n"


def _remarks(memory: Memory) -> list[str]:
    remarks = list(memory.files)
    if memory.path:
        remarks.insert(0, f"from {memory.path}")
    if memory.origin:
        remarks.insert(0, f"from {memory.origin}")
    if memory.url:
        remarks.append(memory.url)
    if memory.branch:
        remarks.append(f"branch {memory.branch}")
    if memory.excerpt:
        remarks.append(f"excerpt; `ralph-mem show {memory.id}` gives the rest")
    if memory.disagrees_with:
        remarks.append(f"disagrees with {', '.join(memory.disagrees_with)}")
    remarks += warnings(memory)
    if memory.stale:
        remarks.append("stale")
    return remarks


def warnings(memory: Memory) -> list[str]:
    """What a reader must know before relying on a memory, in the words of a heading or a table."""
    found = [f"{old} is now {new}" for old, new in memory.moved]
    if memory.superseded_by:
        found.append(f"superseded by {', '.join(memory.superseded_by)}")
    if memory.doubts:
        found.append(f"may be out of date: {', '.join(memory.doubts)}")
    return found


def in_sections(memories: Iterable[Memory]) -> list[Memory]:
    order = list(_SECTIONS.values())
    return sorted(memories, key=lambda memory: order.index(section_heading(memory)))


def markdown(memories: Iterable[Memory]) -> str:
    """The file's format, with a heading wherever the section changes. Nothing for no memories."""
    parts = []
    for heading, group in groupby(memories, section_heading):
        parts.append(f"{heading}\n")
        parts += map(entry_markdown, group)
    return "\n".join([f"{ralph.TITLE}\n", *parts]) if parts else ""
