"""The one memory that a decision record, a write-up, a rule or an instruction file stands for."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import PurePosixPath

from ralph_mem.formats.dates import parse_date
from ralph_mem.formats.decisions import Record
from ralph_mem.formats.documents import PLACES, Genre, lenient_front_matter, listed, place_of
from ralph_mem.formats.fields import Fields, as_list, as_text, without_empty
from ralph_mem.formats.sections import sections_of, title_in
from ralph_mem.model.memory import BACKGROUND, STALE_REASON, Memory, MemoryType, distinct_tags
from ralph_mem.model.paths import is_glob

_INDEX_NAMES = ("readme", "index", "_index", "toc", "summary")
_TEMPLATE_NAME = r"(?i)[\W_]*(?:(?:adr|madr|decision|\d+|x+|n+)[-_. ]*)*template(?:[-_.](?:bare|minimal|short|full))*"
# Our own instructions for an agent, and Serena's.
_TOOLS_OWN_NAMES = ("ralph-mem", "memory_maintenance")
_OUR_BLOCK = ("<!-- ralph-mem:begin -->", "<!-- ralph-mem:end -->")
_INCLUDE_LINE = r"(?m)^@\S+[ \t]*$"
_GLOB_KEYS = ("globs", "applyto", "paths")
_SEARCHED_KEYS = ("symptoms", "applies_when", "module", "component", "root_cause")
_NUMBERED_NAME = r"(?i)(?:adr[-_]?)?\d+[-_]"


def memories_in(data: bytes, memory_id: str, path: PurePosixPath) -> list[Memory]:
    """One, or none for a template, an index, and a document that is empty or not in force."""
    if b"\0\0" in data or path.stem in _TOOLS_OWN_NAMES or re.fullmatch(_TEMPLATE_NAME, path.stem):
        return []
    fields, body = lenient_front_matter(data)
    body = _without_hidden_parts(body)
    genre = _genre_of(path, fields, body)
    title = as_text(fields.get("title")) or title_in(sections_of(body)) or _name_of(path)
    memory = Memory(
        memory_id,
        MemoryType.NOTE,
        _without_title(body, title),
        distinct_tags(listed(fields.get("tags"))),
        _date_in(as_text(fields.get("date")) or as_text(fields.get("created"))),
        title=title,
        details=_details(fields),
    )
    if not memory.content or _is_index(path, genre):
        return []
    if genre is Genre.DECISION:
        return _decision(memory, Record(fields, body))
    if genre is Genre.WRITE_UP:
        return [memory]
    return _rule(memory, path, fields, genre)


def _genre_of(path: PurePosixPath, fields: Fields, body: str) -> Genre:
    """By its place, or else by its looks."""
    if place := place_of(path):
        return PLACES[place]
    if any(key in fields for key in _GLOB_KEYS):
        return Genre.RULE
    record = Record(fields, body)
    if (record.status or re.match(_NUMBERED_NAME, path.name)) and record.decision():
        return Genre.DECISION
    return Genre.WRITE_UP


def _is_index(path: PurePosixPath, genre: Genre) -> bool:
    """A README that the user names outside the known places is a document like any other."""
    is_in_own_folder = re.match(_NUMBERED_NAME, path.parent.name) and genre is Genre.DECISION
    return path.stem.lower() in _INDEX_NAMES and place_of(path) is not None and not is_in_own_folder


def _decision(memory: Memory, record: Record) -> list[Memory]:
    if record.is_retired or record.is_template:
        return []
    memory = replace(memory, memory_type=MemoryType.DECISION, created=_date_in(record.stated("date")))
    if status := record.undecided_status:
        memory = replace(memory, title=f"[{status}, not decided] {memory.title}")
    if decided := record.decision():
        background = record.background(decided)
        memory = replace(memory, content=decided, details={**memory.details, BACKGROUND: background})
    return [memory]


def _rule(memory: Memory, path: PurePosixPath, fields: Fields, genre: Genre) -> list[Memory]:
    is_switched_off = ".clinerules" in path.parts and fields.get("paths") == []
    if is_switched_off or not re.sub(_INCLUDE_LINE, "", memory.content).strip():
        return []
    folder = _folder_ruled(path)
    globs = [glob for key in _GLOB_KEYS for glob in listed(fields.get(key)) if not glob.startswith("!")]
    citations = [_below(folder, glob) for written in globs for glob in _spelled_out(written)]
    if folder and genre is Genre.INSTRUCTIONS:
        citations = [folder]
    return [replace(memory, files=tuple(dict.fromkeys(citations)))]


def _folder_ruled(path: PurePosixPath) -> str:
    """The folder that a rule's globs start from: the one with `.cursor` or the like in it. Empty for the root."""
    if place_of(path) is None:
        return ""
    names = []
    for name in path.parent.parts:
        if name.startswith("."):
            break
        names.append(name)
    return "/".join(names)


def _spelled_out(glob: str) -> list[str]:
    """Choices that span folders, or stand in a path with no wildcard, are beyond what a citation can hold."""
    choices = re.search(r"\{([^{}]*,[^{}]*)\}", glob)
    if choices is None or (is_glob(glob) and "/" not in choices[1]):
        return [glob]
    return [glob[: choices.start()] + choice + glob[choices.end() :] for choice in choices[1].split(",")]


def _below(folder: str, glob: str) -> str:
    glob = glob.removeprefix("./").lstrip("/")
    if not folder or glob.startswith(f"{folder}/"):
        return glob
    if "/" not in glob and is_glob(glob):
        return f"{folder}/**/{glob}"
    return f"{folder}/{glob}"


def _details(fields: Fields) -> Fields:
    searched = [text for key in _SEARCHED_KEYS for text in map(as_text, as_list(fields.get(key))) if text]
    details = {"description": as_text(fields.get("description")), BACKGROUND: "\n".join(searched) or None}
    if (as_text(fields.get("status")) or "").lower() == "stale":
        details[STALE_REASON] = as_text(fields.get("stale_reason")) or "no reason is given"
    return without_empty(details)


def _without_hidden_parts(body: str) -> str:
    """Without our own block of instructions, and the comments that start a line."""
    begin, end = _OUR_BLOCK
    before, _, rest = body.partition(begin)
    if end in rest:
        body = before + rest.partition(end)[2]
    kept, *others = f"\n{body}".split("\n<!--")
    parts = [kept]
    for part in others:
        _, closing, after = part.partition("-->")
        parts.append(after if closing else f"\n<!--{part}")
    return "".join(parts).strip()


def _without_title(body: str, title: str) -> str:
    first_line, _, rest = body.partition("\n")
    if first_line.lstrip("#").strip() == title and first_line.startswith("#") and rest.strip():
        return rest.strip()
    return body


def _name_of(path: PurePosixPath) -> str:
    return path.stem.removesuffix(".instructions").encode(errors="replace").decode()


def _date_in(text: str | None) -> date | None:
    with suppress(ValueError):
        return parse_date(text or "")
    return None
