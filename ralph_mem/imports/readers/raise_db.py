"""RaiSE 3's raise.db, which holds the rows of every project on the machine."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ralph_mem.files import read as reading
from ralph_mem.formats.jsonl.records import read_record
from ralph_mem.formats.jsonl.table import Table, dump
from ralph_mem.git.repo import Checkout
from ralph_mem.imports.readers.contents import Contents, quoted
from ralph_mem.imports.readers.database import Database, Row, cell_json, cell_text
from ralph_mem.model.errors import StorageError
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.sources.raise_signals import signal_memory

#: A database with all of these is RaiSE's.
TABLES = {"patterns", "signals", "sessions"}
KIND = "a RaiSE database"
#: Among a pattern's details until `round_trip` has read it: the pattern has been in a patterns.jsonl.
FROM_FILE = "from a file"
_MANIFEST = ".raise/manifest.yaml"
_MEMORY_SIGNALS = ("calibration", "session_event")
# This row of `sessions` is the saved state of the last session.
_SAVED_STATE = "flat"
_NO_SUCH_REMOTE = (2,)
_OLD_ID_LENGTH = 12


def read(database: Database, root: Path) -> Contents:
    names = _project_ids(root)
    contents = Contents(KIND)
    rows = {table: _own_rows(database, table, names) for table in TABLES}
    for row in rows["patterns"]:
        _add_pattern(contents, row)
    for row in rows["signals"]:
        _add_signal(contents, row)
    contents.memories += _sessions(rows["sessions"])
    if not any(rows.values()):
        others = {cell_text(row.get("project_id")) for row in database.rows("patterns")} - {""}
        if others:
            contents.skipped.append(
                f"the database: no row is of {names[0]!r}, which project.name in {_MANIFEST} can change. "
                f"It has patterns of {', '.join(sorted(others))}"
            )
    return contents


def _own_rows(database: Database, table: str, project_ids: list[str]) -> list[Row]:
    """This project's rows. Of the signals, only those that are memories count."""
    rows = [row for row in database.rows(table) if row.get("project_id") in project_ids]
    if table == "signals":
        return [row for row in rows if row.get("type") in _MEMORY_SIGNALS]
    return rows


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
    import yaml

    try:
        name = yaml.safe_load(reading.read(path) or b"")["project"]["name"]
    except (yaml.YAMLError, StorageError, LookupError, TypeError, ValueError, RecursionError):
        return ""
    if isinstance(name, str | int):
        return str(name)
    return ""


def _add_pattern(contents: Contents, row: Row) -> None:
    if row.get("archived"):
        return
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
    contents.check_votes(f"pattern {fields['id']}", fields)
    if row.get("base"):
        fields["base"] = True
    if pattern := _record(MemoryType.PATTERN, fields, _scope_of(row)):
        contents.memories.append(pattern)


def _scope_of(row: Row) -> Scope:
    """A scope that we do not know is taken for personal, so that the row is not committed."""
    name = cell_text(row.get("scope"))
    if name in list(Scope):
        return Scope(name)
    return Scope.PERSONAL


def _add_signal(contents: Contents, row: Row) -> None:
    fields = cell_json(row.get("payload"))
    if isinstance(fields, dict) and (memory := signal_memory(fields)):
        contents.memories.append(replace(memory, scope=Scope.PERSONAL))
        return
    contents.skipped.append(f"signal {row.get('id')}, which cannot be read: {quoted(cell_text(row.get('payload')))}")


def _sessions(rows: list[Row]) -> Iterator[Memory]:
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
        if session := _record(MemoryType.SESSION, fields, Scope.PERSONAL):
            yield session


def _record(memory_type: MemoryType, fields: dict[str, Any], scope: Scope) -> Memory | None:
    """The memory that these fields would be as a line of RaiSE 2."""
    for row in Table(dump(fields)).rows:
        if memory := read_record(memory_type, row, []):
            return replace(memory, scope=scope)
    return None


def _day(cell: object) -> str:
    return cell_text(cell)[: len("YYYY-MM-DD")]
