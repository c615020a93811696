"""RA.Aid's pk.db. Its times are local and have no zone."""

from dataclasses import replace

from ralph_mem.exchange.readers.contents import Contents, Database, Row, from_row, moment, words
from ralph_mem.formats import snippet
from ralph_mem.formats.tasks import Task
from ralph_mem.model import ids
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import Memory, MemoryType, timestamp

TABLES = {"key_fact", "key_snippet", "research_note"}
_TITLE_LENGTH = 80


def read(database: Database) -> Contents:
    tasks = {row.get("id"): _task(row) for row in database.rows("human_input")}
    contents = Contents("an RA.Aid database", tasks=list(tasks.values()), has_derived_ids=True)
    for table, reader in (("key_fact", _fact), ("key_snippet", _snippet), ("research_note", _note)):
        for row in database.rows(table):
            task = tasks.get(row.get("human_input_id"))
            contents.memories.append(replace(reader(row), task=task.id if task else None))
    return contents


def _task(row: Row) -> Task:
    started = moment(row.get("created_at"), None)
    when = timestamp(started) if started else "unknown"
    identity = ids.digest(*(words(row.get(key)) for key in ("id", "created_at", "content")))
    return Task(f"task-{identity:012x}", words(row.get("content")), started=when, ended=when)


def _fact(row: Row) -> Memory:
    return from_row("key_fact", row, MemoryType.FACT, words(row.get("content")), None)


def _snippet(row: Row) -> Memory:
    path, line = words(row.get("filepath")).strip(), row.get("line_number")
    content = snippet.compose(words(row.get("description")), words(row.get("snippet")), path)
    citation = Citation(path, line if isinstance(line, int) and line > 0 else None)
    return replace(from_row("key_snippet", row, MemoryType.SNIPPET, content, None), files=(str(citation),) * bool(path))


def _note(row: Row) -> Memory:
    content = words(row.get("content"))
    title = " ".join(content.strip().partition("\n")[0].lstrip("#").split())[:_TITLE_LENGTH]
    return replace(from_row("research_note", row, MemoryType.NOTE, content, None), title=title or None)
