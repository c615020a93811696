"""The memories that a document stands for when it is read in place."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.formats.documents.kinds import (
    MAX_PARSED_CHARACTERS,
    OUR_BLOCK,
    DocumentKind,
    DocumentText,
    classify,
    find_place,
    split_front_matter,
    split_list,
)
from ralph_mem.formats.documents.lessons import cut_lessons
from ralph_mem.formats.fields import Fields, as_list, as_text, without_empty
from ralph_mem.formats.notes import front_matter
from ralph_mem.formats.text import Text
from ralph_mem.model import ids
from ralph_mem.model.memory import ALWAYS_TAG, BACKGROUND, PIN_TAG, STALE_REASON, Memory, MemoryType, distinct_tags
from ralph_mem.text.dates import parse_date
from ralph_mem.text.globs import is_glob
from ralph_mem.text.markdown import parse_sections, table_rows

_INCLUDE_LINE = r"(?m)^@\S+[ \t]*$"
_SEARCHED_KEYS = ("symptoms", "applies_when", "module", "component", "root_cause")
# An item is a bare verb phrase, so without these words a ban reads as an order.
_BOUNDARY_WORDS = {"will": "Will", "wont": "Will not"}


def read_document(data: bytes, memory_id: str, path: PurePosixPath) -> list[Memory]:
    """One memory, one for each lesson of a file of lessons, or none if it is binary, empty or not in force."""
    if b"\0\0" in data:
        return []
    fields, body = split_front_matter(data)
    text = DocumentText(fields, _remove_hidden_parts(body))
    kind = classify(path, text)
    title = text.title or path.stem.removesuffix(".instructions").encode(errors="replace").decode()
    first_line, _, rest = text.body.partition("\n")
    opens_with_title = first_line.startswith("#") and first_line.lstrip("#").split() == title.split()
    content = rest.strip() if opens_with_title and rest.strip() else text.body
    if not kind.is_in_force or not re.sub(_INCLUDE_LINE, "", content).strip():
        return []
    if kind is DocumentKind.LESSONS and len(text.body) <= MAX_PARSED_CHARACTERS:
        return _read_lessons(text, memory_id)

    searched = [words for key in _SEARCHED_KEYS for words in map(as_text, as_list(fields.get(key))) if words]
    details = {
        "description": as_text(fields.get("description")),
        BACKGROUND: "\n".join(searched) or None,
        STALE_REASON: text.stale_reason,
    }
    tags = distinct_tags(split_list(fields.get("tags")))
    memory = Memory(memory_id, MemoryType.NOTE, content, tags, title=title, details=without_empty(details))
    written_date = as_text(fields.get("date")) or as_text(fields.get("created")) or ""
    if kind is DocumentKind.DECISION:
        written_date = text.find_value("date")
        memory = replace(memory, memory_type=MemoryType.DECISION, title=text.undecided_label + title)
        if text.decision:
            memory = replace(memory, content=text.decision, details={**memory.details, BACKGROUND: text.background})
    elif kind in (DocumentKind.RULE, DocumentKind.INSTRUCTIONS):
        # A rule's globs start from the folder that has `.cursor` or the like in it.
        folder = re.sub(r"(?:^|/)\..*", "", path.parent.as_posix()) if find_place(path) else ""
        always = text.always_applies(path)
        files = [folder] if folder and (always or kind is DocumentKind.INSTRUCTIONS) else _cite_globs(folder, text)
        tags += (ALWAYS_TAG,) if always and not folder else ()
        memory = replace(memory, tags=distinct_tags(tags), files=tuple(dict.fromkeys(files)))
    with suppress(ValueError):
        memory = replace(memory, created=parse_date(written_date))
    return [memory]


def _read_lessons(text: DocumentText, file_id: str) -> list[Memory]:
    """An id comes from a lesson's headings and first line, so it survives new lessons and a change of its status."""
    sections = list(text.sections)
    # The file's title would begin every lesson.
    if text.heading and sum(section.level == 1 for section in sections) == 1:
        sections[1] = sections[1]._replace(heading="")
    seen: Counter[str] = Counter()
    memories = []
    for lesson in cut_lessons(sections):
        if lesson.text:
            start = "\n".join([*lesson.headings, lesson.text.partition("\n")[0]])
            memories.append(lesson.to_memory(_make_part_id(file_id, start, seen), lesson.content))
    return memories


def _make_part_id(file_id: str, name: str, seen: Counter[str]) -> str:
    seen[name] += 1
    return f"doc-{ids.digest(file_id, name, str(seen[name])):012x}"


def _remove_hidden_parts(body: str) -> str:
    """Take out our own block of instructions, and the comments that start a line."""
    kept, *comments = ("\n" + re.sub(OUR_BLOCK, "", body)).split("\n<!--")
    parts = [kept]
    for comment in comments:
        _, closing, after = comment.partition("-->")
        parts.append(after if closing else f"\n<!--{comment}")
    return "".join(parts).strip()


def _cite_globs(folder: str, text: DocumentText) -> Iterator[str]:
    for written in text.globs:
        if written.startswith("!"):
            continue
        for glob in _expand_choices(written):
            glob = glob.removeprefix("./").lstrip("/")
            if not folder or glob.startswith(f"{folder}/"):
                yield glob
            else:
                yield f"{folder}/**/{glob}" if is_glob(glob) and "/" not in glob else f"{folder}/{glob}"


def _expand_choices(glob: str) -> list[str]:
    """Choices that span folders, or stand in a path with no wildcard, are beyond what a citation can hold."""
    choices = re.search(r"\{([^{}]*,[^{}]*)\}", glob)
    if choices is None or (is_glob(glob) and "/" not in choices[1]):
        return [glob]
    return [glob[: choices.start()] + choice + glob[choices.end() :] for choice in choices[1].split(",")]


class Guardrail(NamedTuple):
    """A row of RaiSE's guardrails.md."""

    name: str
    level: str = ""
    rule: str = ""
    verification: str = ""

    @classmethod
    def from_row(cls, cells: list[str]) -> "Guardrail":
        name, *others = [cell for cell in cells if cell] or [""]
        return cls(name.strip("*` "), *others[:3])

    @property
    def text(self) -> str:
        if not self.rule:
            return self.level
        if not self.verification:
            return f"[{self.level}] {self.rule}"
        return f"[{self.level}] {self.rule} — Verify: {self.verification}"


class Boundary(NamedTuple):
    """What RaiSE's agent will or will not do."""

    kind: str
    text: str


def boundaries_in(identity: Fields) -> Iterator[Boundary]:
    boundaries = identity.get("boundaries")
    if not isinstance(boundaries, dict):
        return
    for kind, words in _BOUNDARY_WORDS.items():
        for item in as_list(boundaries.get(kind)):
            # YAML takes an unquoted item with a colon in it for a mapping.
            if isinstance(item, dict):
                item = "; ".join(f"{key}: {value}" for key, value in item.items())
            if text := as_text(item):
                yield Boundary(kind, f"{words} {text}")


def read_governance(data: bytes, file_id: str, path: PurePosixPath) -> list[Memory]:
    """A pinned memory for each thing that must always hold in a RaiSE project. Raises ValueError with the fault."""
    read = _read_boundaries if path.suffix == ".yaml" else _read_guardrails
    seen: Counter[str] = Counter()
    memories = []
    for title, text in read(data):
        memory_id = _make_part_id(file_id, title, seen)
        memories.append(Memory(memory_id, MemoryType.NOTE, text, (PIN_TAG,), title=title, details={"always_on": True}))
    return memories


def _read_boundaries(data: bytes) -> Iterator[tuple[str, str]]:
    if lines := [f"- {boundary.text}" for boundary in boundaries_in(front_matter.load(Text(data).data))]:
        yield "The agent's boundaries", "\n".join(lines)


def _read_guardrails(data: bytes) -> Iterator[tuple[str, str]]:
    _, body = split_front_matter(data)
    if len(body) > MAX_PARSED_CHARACTERS:
        raise ValueError(f"longer than {MAX_PARSED_CHARACTERS:,} characters")
    for section in parse_sections(body):
        in_force = [block.text for block in section.blocks if block.kind != "fence" and block.text[:4] != "<!--"]
        for guardrail in map(Guardrail.from_row, table_rows("\n".join(in_force))):
            level = " ".join(guardrail.level.strip("*_` ").upper().split())
            if guardrail.rule and level in ("MUST", "MUST NOT"):
                yield f"Guardrail {guardrail.name}", guardrail._replace(level=level).text
