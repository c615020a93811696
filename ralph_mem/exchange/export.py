"""Our own export: every field of every memory, and the tasks, as one JSON object."""

from typing import Any

import orjson

from ralph_mem.errors import StorageError
from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.formats import jsonl
from ralph_mem.formats.dates import parse_date
from ralph_mem.formats.fields import all_fields, from_fields, lower_keys
from ralph_mem.formats.tasks import read_task, task_fields
from ralph_mem.index.filters import Filter
from ralph_mem.model.limits import MAX_NESTING
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project

_FORMAT = "ralph-mem"
_VERSION = 1


def export(project: Project, scope: Scope | None) -> dict[str, Any]:
    memories = project.ask(lambda catalog: catalog.memories(Filter(scope=scope, hidden=True)), local=True)
    tasks = project.tasks.all if scope in (None, Scope.PERSONAL) else []
    return {
        "format": _FORMAT,
        "version": _VERSION,
        "memories": list(map(all_fields, memories)),
        "tasks": [{key: value for key, value in task_fields(task).items() if key != "checkout"} for task in tasks],
    }


def read(name: object, data: bytes) -> Contents:
    """Also takes a bare array of memories, as `list --format json` prints."""
    if jsonl.is_too_deep(data):
        raise StorageError(f"{name} is nested more than {MAX_NESTING} levels deep, which is over the limit.")
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise StorageError(f"{name} is not valid JSON: {error}.") from None
    document = lower_keys(document) if isinstance(document, dict) else {"memories": document}
    if not isinstance(document.get("memories"), list) or not isinstance(document.get("tasks", []), list):
        raise StorageError(f"{name} is JSON, but not what `ralph-mem export` writes.")
    if str(document.get("version", _VERSION)).strip() != str(_VERSION):
        raise StorageError(f"{name} was exported in a format that this version does not know. Upgrade ralph-mem.")
    tasks = (read_task(fields) for fields in document.get("tasks", []) if isinstance(fields, dict))
    contents = Contents("an export", tasks=list(filter(None, tasks)))
    for position, written in enumerate(document["memories"], start=1):
        try:
            fields = lower_keys(written)
            fields["created"] = fields.get("created") and parse_date(str(fields["created"]).strip()).isoformat()
            contents.memories.append(from_fields(fields).revised())
        except KeyError as error:
            contents.skipped.append(f"memory {position}: it has no {error}")
        except (TypeError, ValueError, AttributeError) as error:
            contents.skipped.append(f"memory {position}: {error}")
    return contents
