"""Any Markdown file: another memories.md, a note, a decision record, a rule, or an agent's instructions.

A decision record, which becomes one decision: its title, and what was decided.

A Markdown file that is about one thing, and so becomes one note.

How Markdown was cut by imports that left no receipts. It serves only to recognise their memories.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ralph_mem.files import read as reading
from ralph_mem.formats.documents import kinds
from ralph_mem.formats.documents.kinds import PLACES, Genre, place_of
from ralph_mem.formats.documents.read import Record
from ralph_mem.formats.fields import Fields, as_text, is_true
from ralph_mem.formats.jsonl import table
from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.merge import Block, blocks_of
from ralph_mem.formats.notes.note import Note
from ralph_mem.formats.text import Span, readable
from ralph_mem.imports.plan import Renames
from ralph_mem.imports.readers import prose
from ralph_mem.imports.readers.contents import WHOLE_FILE, Contents
from ralph_mem.model import ids
from ralph_mem.model.errors import Warn
from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType, Scope, concept
from ralph_mem.store.layout import side_file_beside
from ralph_mem.store.memories_md import SideFile
from ralph_mem.text.dates import parse_date
from ralph_mem.text.markdown import sections_of, title_in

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


# Front matter with one of these keys names the file, and so says that it is about one thing.
_NAMING_KEYS = {"id", "name", "title"}
_CLAUDES_INDEX = "MEMORY.md"


def is_note(path: Path, fields: Fields) -> bool:
    return bool(fields.keys() & _NAMING_KEYS) or _is_claude_topic(path) or _serena_name(path) is not None


def add_note(contents: Contents, path: Path, note: Note, fields: Fields) -> None:
    """`fields` is the front matter, read leniently."""
    contents.kind = "a Markdown note"
    if _serena_name(path) == "memory_maintenance":
        contents.skip(1, "Serena's own text", note.content)
        return
    if note.damage:
        contents.skip(1, "front matter that is not YAML", readable(note.data[: note.body]))
    contents.check_votes("front matter", note.fields)
    plain = _plain_memory(note)
    contents.former_cut.append(plain)
    title = as_text(fields.get("name")) or as_text(fields.get("title")) or _serena_name(path) or plain.title
    if note.memory.title and note.memory.title not in (title, note.name) and note.memory.title not in note.content:
        contents.skip(1, "a second title", note.memory.title)
    memory = replace(plain, title=title, content=_with_summary(plain.content, fields))
    kind = _own_kind(fields)
    if kind:
        memory = replace(memory, subtype=memory.subtype or kind)
    if kind == "user":
        # Claude's notes on the person are not for the team.
        memory = replace(memory, scope=Scope.PERSONAL)
    contents.add(memory, WHOLE_FILE)


def _plain_memory(note: Note) -> Memory:
    memory = replace(note.memory, title=as_text(note.fields.get("name")) or note.memory.title)
    if "id" in note.fields:
        return memory
    return replace(memory, id=ids.derived_entry_id(note.name, memory.content))


def _with_summary(content: str, fields: Fields) -> str:
    """The text, after what the front matter says that a reader must know."""
    parts = []
    if (as_text(fields.get("status")) or "").lower() == "stale":
        parts.append(f"Marked stale: {as_text(fields.get('stale_reason')) or 'no reason is given'}")
    description = as_text(fields.get("description"))
    if description and description not in content:
        parts.append(description)
    return "\n\n".join(filter(None, [*parts, content]))


def _own_kind(fields: Fields) -> str | None:
    """A `type` that is none of ours, such as Claude's "feedback"."""
    written = fields.get("type")
    metadata = fields.get("metadata")
    if written is None and isinstance(metadata, dict):
        written = metadata.get("type")
    kind = (as_text(written) or "").lower()
    if not kind or kind in NOTE_TYPES:
        return None
    return kind


def _is_claude_topic(path: Path) -> bool:
    return path.parent.name == "memory" and path.name != _CLAUDES_INDEX and path.with_name(_CLAUDES_INDEX).is_file()


def _serena_name(path: Path) -> str | None:
    _, found, name = path.with_suffix("").as_posix().rpartition("/.serena/memories/")
    if not found:
        return None
    return name


_NOT_PROSE = (b"<!--", b"---", b"###")


def former_cut(document: Document) -> list[Memory]:
    """Each list item, hand-written entry and paragraph, with the id that it was given."""
    document = document.without_prose()
    entries = [entry.memory for entry in document.entries if not entry.has_own_id]
    return entries + [_paragraph_memory(blocks) for blocks in _paragraphs(document)]


def _paragraphs(document: Document) -> list[list[Block]]:
    """The runs of prose between the entries and headings. Fenced code stays with the text above it."""
    runs: list[list[Block]] = [[]]
    for block in blocks_of(document, after=document.outline.sections[0].body):
        if not _is_prose(block):
            runs.append([])
        elif block.lead and not block.source.startswith(b"```"):
            runs.append([block])
        else:
            runs[-1].append(block)
    return [run for run in runs if run]


def _is_prose(block: Block) -> bool:
    return not (block.entry or block.is_heading or block.source.lstrip().startswith(_NOT_PROSE))


def _paragraph_memory(blocks: list[Block]) -> Memory:
    source = b"".join(block.lead + block.source for block in blocks)
    content = readable(source).replace("\r\n", "\n").strip()
    section = blocks[0].section
    memory_type = MemoryType.CONTEXT
    if section.start and not section.title:
        # Its heading is the name of a type.
        memory_type = section.memory_type
    memory_id = ids.derived_entry_id(memory_type, content)
    return Memory(memory_id, memory_type, content, created=section.created, title=section.title)


_OUR_BLOCK = rb"(?ms)^<!-- ralph-mem:begin -->(?:(?!<!-- ralph-mem:begin).)*?<!-- ralph-mem:end -->"
_INSTRUCTION_FILES = {"agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"}
_GLOB_KEYS = ("globs", "applyto", "paths")


def read(path: Path, raw: bytes, warn: Warn, root: Path) -> Contents:
    document = Document(raw)
    if any(entry.has_own_id for entry in document.entries):
        contents = _read_memories_file(path, document)
    else:
        contents = _read_other(path, document, root)
    contents.former_cut += former_cut(document)
    for warning in document.describe(path, document.warnings):
        warn(warning)
    return contents


def _read_memories_file(path: Path, document: Document) -> Contents:
    side_file = SideFile(side_file_beside(path))
    # A list item needs its surroundings, so it is read with the prose, unless it has votes or links to bring.
    entries = [entry for entry in document.entries if not entry.lacks_heading or entry.memory.id in side_file]
    memories = _with_ralphs_ids([side_file.annotate(entry.memory) for entry in entries])
    contents = Contents("a Markdown file", memories, places={memory.id: memory.id for memory in memories})
    for row in table.Table(reading.read(side_file.path) or b"").rows:
        contents.check_votes(f"{row.fields.get('id')} in {side_file.path.name}", row.fields)
    body = document.outline.sections[0].body
    if body:
        contents.skip(1, "front matter", readable(document.data[:body]))
    rest = _without(document.data, [Span(0, body), *(entry.span for entry in entries)])
    rest = re.sub(rf"(?m)^(?:{ralph.TITLE}|<!-- -->)\s*?$".encode(), b"", rest)
    for piece in prose.cut(contents, path, _as_text(_without_our_block(contents, rest))):
        # Around Ralph's entries, prose is about the file.
        if piece.has_list:
            prose.add_piece(contents, piece)
        else:
            contents.skip(piece.line, "prose outside the entries", prose.text_of(piece))
    return contents


def _read_other(path: Path, document: Document, root: Path) -> Contents:
    contents = Contents("a Markdown file")
    data = _without_our_block(contents, document.data)
    note = Note(data, path.stem)
    fields, body = kinds.lenient_front_matter(data)
    body = body.replace("\xa0", " ")
    if is_record(path, fields, body):
        add_record(contents, path, fields, body, _as_text(data).replace("\xa0", " "))
        return contents
    if is_note(path, fields):
        add_note(contents, path, note, fields)
        return contents
    text = _as_text(_without(data, [Span(0, note.body)]))
    if note.body:
        contents.skip(1, "front matter", readable(data[: note.body]).strip().strip("-"))
    if fields.get("paths") == []:
        contents.skip(1, "a rule that its empty `paths` switch off", text)
        return contents
    prose.add_pieces(contents, path, text, applies_to=_globs(fields) or _own_folder(path, root))
    return contents


def _globs(fields: dict[str, object]) -> list[str]:
    """The files to which a rule is limited."""
    if is_true(fields.get("alwaysapply")) or fields.get("trigger") == "always_on":
        return []
    globs = []
    for key in _GLOB_KEYS:
        globs += kinds.listed(fields.get(key))
    return [glob for glob in globs if glob not in ("", "**", "**/*")]


def _own_folder(path: Path, root: Path) -> list[str]:
    """The folder to which a nested file of instructions is limited."""
    if path.name.lower() not in _INSTRUCTION_FILES or not path.is_relative_to(root):
        return []
    folder = path.parent.relative_to(root)
    if not folder.parts or folder.name.startswith("."):
        return []
    return [f"{folder.as_posix()}/"]


def _without_our_block(contents: Contents, data: bytes) -> bytes:
    blocks = [Span(*match.span()) for match in re.finditer(_OUR_BLOCK, data)]
    for start, end in blocks:
        contents.skip(data.count(b"\n", 0, start) + 1, "ralph-mem's own instructions", readable(data[start:end]))
    return _without(data, blocks)


def _without(data: bytes, spans: list[Span]) -> bytes:
    """`data` with these spans made blank. All lines keep their numbers."""
    parts = []
    position = 0
    for start, end in spans:
        parts += [data[position:start], b"\n" * data.count(b"\n", start, end)]
        position = end
    return b"".join([*parts, data[position:]])


def _as_text(data: bytes) -> str:
    return re.sub(r"\r\n?", "\n", readable(data))


def _with_ralphs_ids(memories: list[Memory]) -> list[Memory]:
    renames = Renames()
    for memory in memories:
        renames.record(memory, _ralphs_id(memory.id))
    return [replace(renames.followed_by(memory), id=_ralphs_id(memory.id)) for memory in memories]


def _ralphs_id(memory_id: str) -> str:
    if ralph.is_id(memory_id):
        return memory_id
    return ids.derived_entry_id(memory_id, seconds=ids.seconds_in(memory_id))
