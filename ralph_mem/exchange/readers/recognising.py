"""Telling what kind of source a file is, and handing it to its reader."""

from pathlib import Path

from ralph_mem.errors import NotFoundError, StorageError, Warn
from ralph_mem.exchange.readers import export, markdown, ra_aid, ra_h
from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.exchange.readers.database import is_database, open_copy
from ralph_mem.files import reading
from ralph_mem.formats.text import Text

_MARKDOWN_SUFFIXES = (".md", ".markdown")
_NEVER_MARKDOWN_SUFFIXES = (".json", ".db", ".sqlite")


def read_source(path: Path, warn: Warn) -> Contents:
    if not path.is_file():
        raise NotFoundError(f"{path} is not a file. Name a pk.db, an RA-H database, a Markdown file or an export.")
    if is_database(path):
        return _read_database(path)
    return _read_text(path, warn)


def _read_database(path: Path) -> Contents:
    with open_copy(path) as database:
        if database.tables & ra_aid.TABLES:
            return ra_aid.read(database)
        if database.tables >= ra_h.TABLES:
            return ra_h.read(database)
    raise StorageError(f"{path} is an SQLite database, but neither RA.Aid's nor RA-H's.")


def _read_text(path: Path, warn: Warn) -> Contents:
    raw = reading.read(path) or b""
    suffix = path.suffix.lower()
    if suffix not in _MARKDOWN_SUFFIXES:
        data = Text(raw).data
        if data.lstrip().startswith((b"{", b"[")):
            return export.read(path, data)
        if b"\0" in data or suffix in _NEVER_MARKDOWN_SUFFIXES:
            raise StorageError(f"{path} is neither a database, an export nor Markdown, so it cannot be imported.")
    return markdown.read(path, raw, warn)
