"""Telling what kind of source a file is, and handing it to its reader."""

from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.jsonl.table import Table, oversized_string
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.text import OVERSIZED_MESSAGE, Text
from ralph_mem.imports.readers import export, markdown, mcp_memory, mulch, progress, ra_aid, ra_h, raise_db
from ralph_mem.imports.readers.contents import Contents
from ralph_mem.imports.readers.database import is_database, open_copy
from ralph_mem.model.errors import LimitError, NotFoundError, StorageError, Warn

_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
_NEVER_MARKDOWN_SUFFIXES = (".json", ".db", ".sqlite", ".jsonl")


def read_source(path: Path, warn: Warn, root: Path) -> Contents:
    if not path.is_file():
        raise NotFoundError(f"{path} is not a file. Name a folder, a Markdown or JSONL file, a database or an export.")
    contents = _read_database(path, root) if is_database(path) else _read_text(path, warn, root)
    for damage in contents.damage:
        warn(f"{path}: {damage}")
    return contents


def _read_database(path: Path, root: Path) -> Contents:
    with open_copy(path) as database:
        if database.tables & ra_aid.TABLES:
            return ra_aid.read(database)
        if database.tables >= ra_h.TABLES:
            return ra_h.read(database)
        if database.tables >= raise_db.TABLES:
            return raise_db.read(database, root)
    raise StorageError(f"{path} is an SQLite database, but neither RA.Aid's nor RA-H's nor RaiSE's.")


def _read_text(path: Path, warn: Warn, root: Path) -> Contents:
    raw = read.read(path) or b""
    suffix = path.suffix.lower()
    text = Text(raw)
    data = text.data
    is_json = suffix not in _MARKDOWN_SUFFIXES and (suffix == ".jsonl" or data.lstrip().startswith((b"{", b"[")))
    if (offset := _oversized_entry(data, is_json=is_json)) is not None:
        raise LimitError(f"{path}:{text.line_number(offset)}: {OVERSIZED_MESSAGE}.")
    if progress.is_log(path, data):
        return progress.read(data)
    if suffix not in _MARKDOWN_SUFFIXES:
        if contents := _read_lines(path, raw):
            return contents
        if is_json:
            return export.read(path, data)
        if b"\0" in data or suffix in _NEVER_MARKDOWN_SUFFIXES:
            raise StorageError(f"{path} is neither a database, an export nor Markdown, so it cannot be imported.")
    return markdown.read(path, raw, warn, root)


def _oversized_entry(data: bytes, *, is_json: bool) -> int | None:
    """Where the first entry starts that is too large to be parsed."""
    if is_json:
        return oversized_string(data)
    return next((span.start for span in Document(data).oversized), None)


def _read_lines(path: Path, raw: bytes) -> Contents | None:
    """Another tool's JSON Lines, or None if the file is not that."""
    table = Table(raw)
    if not table.data.lstrip().startswith(b"{") and path.suffix.lower() != ".jsonl":
        return None
    if any(mcp_memory.is_record(row.fields) for row in table.rows):
        return mcp_memory.read(table)
    if any(mulch.is_record(row.fields) for row in table.rows):
        return mulch.read(table)
    if path.suffix.lower() != ".jsonl":
        return None
    if not table.data.strip():
        return Contents("an empty file")
    if any("memories" in row.fields for row in table.rows):
        return None
    raise StorageError(f"{path} holds no JSON line of mulch or of the MCP memory server, so it cannot be imported.")
