"""RaiSE 3's raise.db, which holds the rows of every project on the machine."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from ralph_mem.files import read as reading
from ralph_mem.formats.fields import Fields
from ralph_mem.formats.jsonl.records import read_record
from ralph_mem.formats.jsonl.table import Table, dump
from ralph_mem.git.repo import Checkout
from ralph_mem.imports.contents import Contents, ImportedFile, quote
from ralph_mem.imports.readers.database import cell_json, cell_text
from ralph_mem.model.errors import StorageError
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.sources.raise_signals import MEMORY_SIGNALS, signal_memory

KIND = "a RaiSE database"
#: Among a pattern's details until `round_trip` has read it: the pattern has been in a patterns.jsonl.
FROM_FILE = "from a file"
_MANIFEST = ".raise/manifest.yaml"
# This row of `sessions` is the saved state of the last session.
_SAVED_STATE = "flat"
_NO_SUCH_REMOTE = (2,)
_OLD_ID_LENGTH = 12


def recognizes(file: ImportedFile) -> bool:
    return file.tables >= {"patterns", "signals", "sessions"}


def read(file: ImportedFile) -> Contents:
    contents = Contents(KIND, has_scopes=True)
    names = _project_ids(file.root)
    patterns = [row for row in file.rows("patterns") if row.get("project_id") in names]
    sessions = [row for row in file.rows("sessions") if row.get("project_id") in names]
    signals = [
        row for row in file.rows("signals") if row.get("project_id") in names and row.get("type") in MEMORY_SIGNALS
    ]

    for row in patterns:
        if not row.get("archived"):
            contents.memories += _read_pattern(file, row)
    for row in signals:
        fields = cell_json(row.get("payload"))
        if isinstance(fields, dict) and (memory := signal_memory(fields)):
            contents.memories.append(memory)
        else:
            payload = quote(cell_text(row.get("payload")))
            contents.skipped.append(f"signal {row.get('id')}, which cannot be read: {payload}")
    contents.memories += _read_sessions(sessions)

    if not (patterns or sessions or signals):
        others = {cell_text(row.get("project_id")) for row in file.rows("patterns")} - {""}
        if others:
            contents.skipped.append(
                f"the database: no row is of {names[0]!r}, which project.name in {_MANIFEST} can change. "
                f"It has patterns of {', '.join(sorted(others))}"
            )
    return contents


def _project_ids(root: Path) -> list[str]:
    """The name that RaiSE gives this project, and the digest that its older versions used."""
    url = ""
    if checkout := Checkout.around(root):
        url = checkout.line("remote", "get-url", "origin", empty_on=_NO_SUCH_REMOTE)
    folder = root.resolve()
    repository = url.rstrip("/").rpartition("/")[2].removesuffix(".git")
    digest = hashlib.sha256((url or str(folder)).encode(errors="replace")).hexdigest()
    return [_name_in_manifest(root / _MANIFEST) or repository or folder.name, digest[:_OLD_ID_LENGTH]]


def _name_in_manifest(path: Path) -> str:
    """RaiSE takes a manifest that it cannot read for one without a name."""
    try:
        name = yaml.safe_load(reading.read(path) or b"")["project"]["name"]
    except (yaml.YAMLError, StorageError, LookupError, TypeError, ValueError, RecursionError):
        return ""
    return str(name) if isinstance(name, str | int) else ""


def _read_pattern(file: ImportedFile, row: Fields) -> list[Memory]:
    original_id = cell_text(row.get("original_id"))
    fields = {
        "id": original_id or cell_text(row.get("pattern_id")),
        "type": cell_text(row.get("type")),
        "content": cell_text(row.get("content")),
        "context": cell_json(row.get("context_json")),
        "learned_from": cell_text(row.get("learned_from")),
        "created": _day(row.get("created_at")),
        "last_evaluated": _day(row.get("last_evaluated")),
        FROM_FILE: bool(original_id),
    }
    fields |= {key: cell_text(row[key]) for key in ("positives", "negatives", "evaluations") if key in row}
    file.check_votes(f"pattern {fields['id']}", fields)
    if row.get("base"):
        fields["base"] = True
    # A scope that we do not know is taken for personal, so that the row is not committed.
    scope = cell_text(row.get("scope"))
    return _read_record(MemoryType.PATTERN, fields, Scope(scope) if scope in list(Scope) else Scope.PERSONAL)


def _read_sessions(rows: list[Fields]) -> Iterator[Memory]:
    """A session from RaiSE 2 has a row from each of two files. The one that is not closed has the id that we knew."""
    told = [row for row in rows if row.get("session_id") != _SAVED_STATE and (row.get("summary") or row.get("closed"))]
    from_index = {(_day(row.get("started")), row.get("summary")) for row in told if not row.get("closed")}
    for row in told:
        if row.get("closed") and (_day(row["closed"]), row.get("summary")) in from_index:
            continue
        fields = {
            "id": cell_text(row.get("session_id")),
            "date": _day(row.get("closed") or row.get("started")),
            "type": cell_text(row.get("type")),
            "topic": cell_text(row.get("summary") or row.get("name")),
            "outcomes": cell_json(row.get("outcomes")),
        }
        yield from _read_record(MemoryType.SESSION, fields, Scope.PERSONAL)


def _read_record(memory_type: MemoryType, fields: Fields, scope: Scope) -> list[Memory]:
    """The memory, if any, that these fields would be as a line of RaiSE 2."""
    memories = [read_record(memory_type, row, []) for row in Table(dump(fields)).rows]
    return [replace(memory, scope=scope) for memory in memories if memory]


def _day(cell: object) -> str:
    return cell_text(cell)[: len("YYYY-MM-DD")]
