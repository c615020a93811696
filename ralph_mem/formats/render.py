"""Memories as they are shown: Markdown and JSON, with nothing in them that a terminal would obey."""

import re
from collections.abc import Iterable
from typing import Any

from ralph_mem.formats import ralph
from ralph_mem.model.memory import Memory, MemoryType

_SECTIONS = ralph.SECTIONS | {
    MemoryType.SNIPPET: "## Snippets",
    MemoryType.NOTE: "## Notes",
    MemoryType.NODE: "## Nodes",
    MemoryType.CALIBRATION: "## Calibration",
    MemoryType.SESSION: "## Sessions",
}
# Controls other than tab and line feed, and the marks that reorder text or break a line unseen.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def label(memory: Memory, width: int = 60) -> str:
    """What a memory is called where there is room for one short line."""
    text = one_line(memory.title or memory.content[: 10 * width])
    return text if memory.title or len(text) <= width else text[: width - 1].rstrip() + "…"


def memory_json(memory: Memory, score: float | None = None) -> dict[str, Any]:
    from ralph_mem.formats.fields import core_fields, link_fields, without_empty

    votes = memory.votes
    counts = {"positives": votes.positives, "negatives": votes.negatives, "evaluations": votes.evaluations}
    return core_fields(memory) | without_empty(
        {
            "subtype": memory.subtype,
            "title": memory.title,
            "votes": counts if any(counts.values()) else None,
            "links": [link_fields(link) for link in memory.links],
            "files": list(memory.files),
            "task": memory.task,
            "score": None if score is None else round(score, 4),
            "stale": memory.stale or None,
            "branch": memory.branch,
            "url": memory.url,
            "updated": memory.updated,
            "supersedes": list(memory.supersedes),
            "overrides": list(memory.overrides),
            "details": dict(memory.details),
        }
    )


def json_text(value: object, *, indent: bool = False) -> str:
    import orjson

    option = orjson.OPT_INDENT_2 if indent else None
    try:
        text = orjson.dumps(value, default=str, option=option).decode()
    except TypeError:  # A path or an argument with bytes that are not UTF-8.
        import json

        return json.dumps(value, default=str, indent=2 if indent else None)
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: f"\\u{ord(match[0]):04x}", text)


def section_heading(memory: Memory) -> str:
    return _SECTIONS[ralph.section_type(memory.memory_type)]


def entry_markdown(memory: Memory) -> str:
    """An entry in Ralph's form. All of its text is quoted, so that none can pass for a heading."""
    remarks = [*memory.files, memory.url, memory.stale and "stale", memory.branch and f"branch {memory.branch}"]
    aside = "; ".join(remark for remark in remarks if remark)
    heading = ralph.heading_line(memory.id, " ".join(filter(None, [memory.title, aside and f"({aside})"])))
    outcomes = memory.details.get("outcomes")
    text = memory.content + (f"\nOutcomes: {', '.join(map(str, outcomes))}" if isinstance(outcomes, list) else "")
    quote = ralph.quote_lines(printable(text)) if text else []
    comment = printable(ralph.comment_line(memory)).replace("\n", " ")
    return "\n".join([one_line(heading), *quote, comment]) + "\n"


def in_sections(memories: Iterable[Memory]) -> list[Memory]:
    order = list(_SECTIONS.values())
    return sorted(memories, key=lambda memory: order.index(section_heading(memory)))


def markdown(memories: Iterable[Memory]) -> str:
    """The file's format, with a heading wherever the section changes. Nothing for no memories."""
    parts, current = [], None
    for memory in memories:
        if (heading := section_heading(memory)) != current:
            parts.append(f"{heading}\n")
            current = heading
        parts.append(entry_markdown(memory))
    return "\n".join([f"{ralph.TITLE}\n", *parts]) if parts else ""
