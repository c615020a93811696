"""Our own export, written and read: every field of every memory, and the tasks, as one JSON object."""

from typing import Any

import orjson

from ralph_mem.formats.fields import Fields, all_fields, from_fields, lower_keys
from ralph_mem.formats.jsonl.table import is_too_deep
from ralph_mem.formats.jsonl.tasks import read_task, task_fields
from ralph_mem.imports.contents import Contents, ImportedFile
from ralph_mem.index.filters import Filter
from ralph_mem.index.query import Index
from ralph_mem.model.errors import StorageError
from ralph_mem.model.limits import MAX_NESTING
from ralph_mem.model.memory import Scope
from ralph_mem.store.tasks import TaskStore
from ralph_mem.text.dates import parse_date

_VERSION = 1


def export(index: Index, tasks: TaskStore, scope: Scope | None) -> dict[str, Any]:
    memories = [all_fields(memory) for memory in index.memories(Filter(scope=scope, hidden=True), local=True)]
    exported_tasks = [task_fields(task) for task in tasks.all] if scope in (None, Scope.PERSONAL) else []
    for task in exported_tasks:
        task.pop("checkout", None)  # It is a path on this machine.
    return {"format": "ralph-mem", "version": _VERSION, "memories": memories, "tasks": exported_tasks}


def recognizes(file: ImportedFile) -> bool:
    return file.is_json and (file.suffix != ".jsonl" or any("memories" in row.fields for row in file.json_lines.rows))


def read(file: ImportedFile) -> Contents:
    document = _parse(file)
    tasks = [read_task(fields) for fields in document.get("tasks", []) if isinstance(fields, dict)]
    contents = Contents("an export", tasks=[task for task in tasks if task], has_scopes=True)
    for position, written in enumerate(document["memories"], start=1):
        try:
            fields = lower_keys(written)
            if fields.get("created"):
                fields["created"] = parse_date(str(fields["created"]).strip()).isoformat()
            memory = from_fields(fields)
            # This drops repeated tags, and puts a fact's type and tag in step.
            contents.memories.append(memory.with_tags(memory.tags))
            file.check_votes(f"memory {position}", fields)
        except KeyError as error:
            contents.skipped.append(f"memory {position}: it has no {error}")
        except (TypeError, ValueError, AttributeError) as error:
            contents.skipped.append(f"memory {position}: {error}")
    contents.has_refusals = bool(contents.skipped)
    return contents


def _parse(file: ImportedFile) -> Fields:
    """The top-level object, with lower-case keys. A bare array, as `list --format json` prints, is its memories."""
    if is_too_deep(file.text.data):
        raise StorageError(f"{file.path} is nested more than {MAX_NESTING} levels deep, which is over the limit.")
    try:
        parsed = orjson.loads(file.text.data)
    except orjson.JSONDecodeError as error:
        raise StorageError(f"{file.path} is not valid JSON: {error}.") from None
    document = lower_keys(parsed) if isinstance(parsed, dict) else {"memories": parsed}
    if not isinstance(document.get("memories"), list) or not isinstance(document.get("tasks", []), list):
        raise StorageError(f"{file.path} is JSON, but not what `ralph-mem export` writes.")
    if str(document.get("version", _VERSION)).strip() != str(_VERSION):
        raise StorageError(f"{file.path} was exported in a format that this version does not know. Upgrade ralph-mem.")
    return document
