"""Our own export, written and read: every field of every memory, and the tasks, as one JSON object."""

from typing import Any

import orjson

from ralph_mem.formats.fields import Fields, all_fields, as_list, from_fields, lower_keys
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
# Where `task show` and `fold` print memories.
_GROUPS = ("primed", "added", "changed")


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
    scopes = {str(each.get("id")): each.get("scope") for each in document["memories"] if isinstance(each, dict)}
    for position, written in enumerate(document["memories"], start=1):
        try:
            fields = _as_exported(lower_keys(written), scopes)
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


def _as_exported(fields: Fields, scopes: Fields) -> Fields:
    """A memory that a command printed, as an export has it. `scopes` has those of the file's memories, by id."""
    if fields.get("excerpt"):
        raise ValueError("it is only an excerpt. `ralph-mem show ID --format json` prints all of it")
    if isinstance(counts := fields.get("votes"), dict):
        fields |= {**counts, "votes": fields.get("ballots", [])}
    # `show` gives each link a title, and adds those that the other end holds. That end may be private.
    links = [link for link in as_list(fields.get("links")) if isinstance(link, dict)]
    if any("title" in link for link in links):
        privacy = Scope(fields["scope"]).privacy
        nameable = [scope for scope in Scope if scope.privacy <= privacy]
        fields["links"] = [link for link in links if scopes.get(link.get("to") or link.get("from", "")) in nameable]
    return fields


def _parse(file: ImportedFile) -> Fields:
    """The top-level object, with lower-case keys. Memories that a command printed as JSON become its `memories`."""
    if is_too_deep(file.text.data):
        raise StorageError(f"{file.path} is nested more than {MAX_NESTING} levels deep, which is over the limit.")
    try:
        parsed = orjson.loads(file.text.data)
    except orjson.JSONDecodeError as error:
        raise StorageError(f"{file.path} is not valid JSON: {error}.") from None
    if isinstance(parsed, list) and all(isinstance(event, dict) and "commit" in event for event in parsed):
        parsed = parsed[-1:]  # `log` prints one memory as it was after each change.
    document = lower_keys(parsed) if isinstance(parsed, dict) else {"memories": parsed}
    if "memory_type" in document:
        document = {"memories": [document]}
    elif groups := [document[key] for key in _GROUPS if isinstance(document.get(key), list)]:
        document.setdefault("memories", [memory for group in groups for memory in group])
    if not isinstance(document.get("memories"), list) or not isinstance(document.get("tasks", []), list):
        raise StorageError(f"{file.path} is JSON, but not what `ralph-mem export` writes.")
    if str(document.get("version", _VERSION)).strip() != str(_VERSION):
        raise StorageError(f"{file.path} was exported in a format that this version does not know. Upgrade ralph-mem.")
    return document
