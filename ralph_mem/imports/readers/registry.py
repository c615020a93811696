"""The table of readers, and handing a file to the one that recognises it."""

from pathlib import Path
from typing import Protocol

from ralph_mem.files import read
from ralph_mem.formats.jsonl.table import oversized_string
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.text import OVERSIZED_MESSAGE
from ralph_mem.imports import export
from ralph_mem.imports.contents import Contents, ImportedFile
from ralph_mem.imports.readers import markdown, mcp_memory, mulch, progress, ra_aid, ra_h, raise_db
from ralph_mem.imports.readers.database import is_database, open_copy
from ralph_mem.model.errors import LimitError, NotFoundError, StorageError, Warn


class Reader(Protocol):
    """Each is a module."""

    def recognizes(self, file: ImportedFile) -> bool: ...

    def read(self, file: ImportedFile) -> Contents: ...


# The first that recognises a file reads it.
_DATABASE_READERS: list[Reader] = [ra_aid, ra_h, raise_db]
_TEXT_READERS: list[Reader] = [progress, mcp_memory, mulch, export, markdown]


def read_file(path: Path, warn: Warn, root: Path) -> Contents:
    if not path.is_file():
        raise NotFoundError(f"{path} is not a file. Name a folder, a Markdown or JSONL file, a database or an export.")
    if is_database(path):
        with open_copy(path) as database:
            file = ImportedFile(path, root, warn, database=database)
            for reader in _DATABASE_READERS:
                if reader.recognizes(file):
                    return reader.read(file)
        raise StorageError(f"{path} is an SQLite database, but neither RA.Aid's nor RA-H's nor RaiSE's.")

    file = ImportedFile(path, root, warn, read.read(path) or b"")
    data = file.text.data
    oversized = (
        oversized_string(data) if file.is_json else next((span.start for span in Document(data).oversized), None)
    )
    if oversized is not None:
        raise LimitError(f"{path}:{file.text.line_number(oversized)}: {OVERSIZED_MESSAGE}.")
    for reader in _TEXT_READERS:
        if reader.recognizes(file):
            return reader.read(file)
    if file.suffix != ".jsonl":
        raise StorageError(f"{path} is neither a database, an export nor Markdown, so it cannot be imported.")
    if data.strip():
        raise StorageError(f"{path} holds no JSON line of mulch or of the MCP memory server, so it cannot be imported.")
    return Contents("an empty file")
