"""Any Markdown file: another memories.md, a note, a decision record, a rule, or an agent's instructions."""

import re
from dataclasses import replace
from pathlib import Path

from ralph_mem.errors import Warn
from ralph_mem.exchange.readers import decision, prose, single
from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.exchange.readers.former_cut import former_cut
from ralph_mem.exchange.renames import Renames
from ralph_mem.files import reading
from ralph_mem.formats import documents, jsonl, ralph
from ralph_mem.formats.fields import is_true
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.note import Note
from ralph_mem.formats.text import Span, readable
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory
from ralph_mem.stores.layout import side_file_beside
from ralph_mem.stores.side import SideFile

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
    for warning in document.describe(path, document.problems):
        warn(warning)
    return contents


def _read_memories_file(path: Path, document: Document) -> Contents:
    side_file = SideFile(side_file_beside(path))
    # A list item needs its surroundings, so it is read with the prose, unless it has votes or links to bring.
    entries = [entry for entry in document.entries if not entry.lacks_heading or entry.memory.id in side_file]
    memories = _with_ralphs_ids([side_file.annotate(entry.memory) for entry in entries])
    contents = Contents("a Markdown file", memories, places={memory.id: memory.id for memory in memories})
    for row in jsonl.Table(reading.read(side_file.path) or b"").rows:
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
    fields, body = documents.lenient_front_matter(data)
    body = body.replace("\xa0", " ")
    if decision.is_record(path, fields, body):
        decision.add_record(contents, path, fields, body, _as_text(data).replace("\xa0", " "))
        return contents
    if single.is_note(path, fields):
        single.add_note(contents, path, note, fields)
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
        globs += documents.listed(fields.get(key))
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
