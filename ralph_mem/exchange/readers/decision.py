"""A decision record, which becomes one decision: its title, and what was decided."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ralph_mem.exchange.readers.contents import WHOLE_FILE, Contents
from ralph_mem.formats.dates import parse_date
from ralph_mem.formats.decisions import Record
from ralph_mem.formats.documents import PLACES, Genre, place_of
from ralph_mem.formats.fields import Fields, as_text
from ralph_mem.formats.sections import sections_of, title_in
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, concept

_NUMBERED_NAME = r"(?i)(?:adr[-_]?)?\d{1,5}[-_](?!\d\d-\d\d)"
# In the singular: a file with a section of decisions is not about one.
_DECISION_HEADING = r"(?im)^[#*\d. \t]*decision(?: outcome)?[*: \t]*$"
_INDEX_OR_TEMPLATE = r"(?i)readme|_?index|toc|(?:(?:adr|madr|\d+)[-_])*template(?:[-_](?:bare|minimal))*"


def is_record(path: Path, fields: Fields, body: str) -> bool:
    """By its folder, or else by its looks."""
    # Only the nearest folders count, or a whole project below a folder named "adr" would be decisions.
    if place := place_of(PurePosixPath(*path.parts[1:][-2:])):
        return PLACES[place] is Genre.DECISION
    if not re.search(_DECISION_HEADING, body):
        return False
    record = Record(fields, body)
    return bool(record.status or re.match(_NUMBERED_NAME, path.name))


def add_record(contents: Contents, path: Path, fields: Fields, body: str, whole_text: str) -> None:
    contents.kind = "a decision record"
    contents.withdrawn.add(WHOLE_FILE)
    record = Record(fields, body)
    if record.is_template or re.fullmatch(_INDEX_OR_TEMPLATE, path.stem):
        contents.skip(1, "a template or an index", whole_text)
        return
    if record.is_retired:
        contents.skip(1, "a decision that is not in force", whole_text)
        return
    title = as_text(fields.get("title")) or title_in(sections_of(body)) or path.stem
    content = body.strip()
    if decided := record.decision():
        content = f"{title}\n\n{decided}"
    if status := record.undecided_status:
        content = f"[{status}, not decided] {content}"
    memory = Memory(ids.derived_entry_id(MemoryType.DECISION, concept(content)), MemoryType.DECISION, content)
    with suppress(ValueError):
        memory = replace(memory, created=parse_date(record.stated("date")))
    contents.add(memory, WHOLE_FILE)
    kept = {line.strip("# \t") for line in content.split("\n")}
    if rest := [line for line in whole_text.split("\n") if line.strip("# \t") not in kept | {""}]:
        contents.skip(1, "what stands around the decision", " ".join(rest))
