"""A file of mulch's expertise records."""

from contextlib import suppress
from dataclasses import replace

from ralph_mem.formats.fields import Fields, as_list, as_text, as_texts, lower_keys
from ralph_mem.imports.contents import Contents, ImportedFile
from ralph_mem.model import ids
from ralph_mem.model.memory import PIN_TAG, Link, Memory, MemoryType, Votes, text_key
from ralph_mem.text.dates import parse_date

_TYPES = {
    "convention": MemoryType.PATTERN,
    "pattern": MemoryType.PATTERN,
    "guide": MemoryType.PATTERN,
    "failure": MemoryType.FIX,
    "decision": MemoryType.DECISION,
}
_TEXT_KEYS = ("name", "title", "content", "description", "rationale")
_RETIRED = ("deprecated", "archived")


def recognizes(file: ImportedFile) -> bool:
    keys = (row.fields.keys() for row in file.json_lines.rows)
    return any("type" in each and each & {"classification", "recorded_at"} for each in keys)


def read(file: ImportedFile) -> Contents:
    contents = Contents("mulch's records")
    numbered = list(file.records(contents))
    superseded = {name for _, fields in numbered for name in as_texts(fields.get("supersedes"))}
    in_force = []
    for line, fields in numbered:
        text = _text(fields)
        if not text:
            contents.skip(line, "a record with none of mulch's text fields", str(fields))
        elif _word(fields, "status") in _RETIRED:
            contents.skip(line, f"a record that is {_word(fields, 'status')}", text)
        elif as_text(fields.get("id")) in superseded:
            contents.skip(line, "a superseded record", text)
        else:
            in_force.append((fields, _memory(fields, text)))
            continue
        contents.withdrawn.add(_place(fields))
    new_ids = {as_text(fields.get("id")): memory.id for fields, memory in in_force}
    for fields, memory in in_force:
        links = tuple(Link(new_ids[name]) for name in as_texts(fields.get("relates_to")) if name in new_ids)
        contents.add(replace(memory, links=links), _place(fields))
    return contents


def _place(fields: Fields) -> str:
    return as_text(fields.get("id")) or _text(fields)


def _word(fields: Fields, key: str) -> str:
    return (as_text(fields.get(key)) or "").lower()


def _text(fields: Fields) -> str:
    text = ": ".join(part for key in _TEXT_KEYS if (part := as_text(fields.get(key))))
    if resolution := as_text(fields.get("resolution")):
        text += f"\nFix: {resolution}"
    if text and _word(fields, "status") == "draft":
        return f"Draft: {text}"
    return text


def _memory(fields: Fields, text: str) -> Memory:
    memory_type = _TYPES.get(_word(fields, "type"), MemoryType.CONTEXT)
    tags = list(as_texts(fields.get("tags")))
    if _word(fields, "classification") == PIN_TAG:
        tags.append(PIN_TAG)
    files = [*as_texts(fields.get("files")), *as_texts(fields.get("dir_anchors"))]
    evidence = fields.get("evidence")
    if isinstance(evidence, dict):
        files += as_texts(lower_keys(evidence).get("file"))
    outcomes = [*as_list(fields.get("outcomes")), fields.get("outcome")]
    statuses = [_word(lower_keys(outcome), "status") for outcome in outcomes if isinstance(outcome, dict)]
    votes = Votes(positives=statuses.count("success"), negatives=statuses.count("failure"), evaluations=len(statuses))
    memory = Memory(
        ids.derived_entry_id(memory_type, text_key(text)), memory_type, text, files=tuple(files), votes=votes
    )
    with suppress(ValueError):
        memory = replace(memory, created=parse_date(as_text(fields.get("recorded_at")) or ""))
    return memory.with_tags(tags)
