"""What `export` writes, or a bare array of memories, as `list --format json` prints."""

from pathlib import Path
from typing import Any

import orjson

from ralph_mem.formats.fields import Fields, from_fields, lower_keys
from ralph_mem.formats.jsonl import table
from ralph_mem.formats.jsonl.tasks import Task, read_task
from ralph_mem.imports.export import VERSION
from ralph_mem.imports.readers.contents import Contents
from ralph_mem.model.errors import StorageError
from ralph_mem.model.limits import MAX_NESTING
from ralph_mem.model.memory import Memory
from ralph_mem.text.dates import parse_date

KIND = "an export"


def read(path: Path, data: bytes) -> Contents:
    document = _document(path, data)
    contents = Contents(KIND, tasks=_tasks(document.get("tasks", [])))
    for position, written in enumerate(document["memories"], start=1):
        try:
            contents.memories.append(_memory(written))
            contents.check_votes(f"memory {position}", lower_keys(written))
        except KeyError as error:
            contents.skipped.append(f"memory {position}: it has no {error}")
        except (TypeError, ValueError, AttributeError) as error:
            contents.skipped.append(f"memory {position}: {error}")
    contents.has_refusals = bool(contents.skipped)
    return contents


def _document(path: Path, data: bytes) -> Fields:
    """The top-level object, with lower-case keys. Its memories and its tasks are lists."""
    parsed = _parse_json(path, data)
    if not isinstance(parsed, dict):
        parsed = {"memories": parsed}
    document = lower_keys(parsed)
    if not isinstance(document.get("memories"), list) or not isinstance(document.get("tasks", []), list):
        raise StorageError(f"{path} is JSON, but not what `ralph-mem export` writes.")
    if str(document.get("version", VERSION)).strip() != str(VERSION):
        raise StorageError(f"{path} was exported in a format that this version does not know. Upgrade ralph-mem.")
    return document


def _parse_json(path: Path, data: bytes) -> Any:
    if table.is_too_deep(data):
        raise StorageError(f"{path} is nested more than {MAX_NESTING} levels deep, which is over the limit.")
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise StorageError(f"{path} is not valid JSON: {error}.") from None


def _tasks(written: list[Any]) -> list[Task]:
    tasks = [read_task(fields) for fields in written if isinstance(fields, dict)]
    return [task for task in tasks if task]


def _memory(written: Any) -> Memory:
    fields = lower_keys(written)
    if fields.get("created"):
        fields["created"] = parse_date(str(fields["created"]).strip()).isoformat()
    memory = from_fields(fields)
    # This drops repeated tags, and puts a fact's type and tag in step.
    return memory.with_tags(memory.tags)
