"""RA.Aid's pk.db. Its times are local and have no zone."""

from dataclasses import replace

from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.formats.notes import snippet
from ralph_mem.imports.readers.contents import Contents
from ralph_mem.imports.readers.database import Database, Row, cell_text, cell_time, memory_from_row
from ralph_mem.model import ids
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import Memory, MemoryType, timestamp

#: A database with any of these is RA.Aid's.
TABLES = {"key_fact", "key_snippet", "research_note"}
_TITLE_LENGTH = 80


def read(database: Database) -> Contents:
    tasks = {row.get("id"): _task(row) for row in database.rows("human_input")}
    contents = Contents("an RA.Aid database", tasks=list(tasks.values()), has_derived_ids=True)
    for table, read_row in (("key_fact", _fact), ("key_snippet", _snippet), ("research_note", _note)):
        for row in database.rows(table):
            memory = read_row(row)
            task = tasks.get(row.get("human_input_id"))
            if task:
                memory = replace(memory, task=task.id)
            contents.memories.append(memory)
    return contents


def _task(row: Row) -> Task:
    text = cell_text(row.get("content"))
    digest = ids.digest(cell_text(row.get("id")), cell_text(row.get("created_at")), text)
    created = cell_time(row.get("created_at"), zone=None)
    when = "unknown"
    if created:
        when = timestamp(created)
    return Task(f"task-{digest:012x}", text, started=when, ended=when)


def _fact(row: Row) -> Memory:
    return memory_from_row("key_fact", row, MemoryType.FACT, cell_text(row.get("content")), zone=None)


def _snippet(row: Row) -> Memory:
    path = cell_text(row.get("filepath")).strip()
    content = snippet.compose(cell_text(row.get("description")), cell_text(row.get("snippet")), path)
    memory = memory_from_row("key_snippet", row, MemoryType.SNIPPET, content, zone=None)
    if not path:
        return memory
    citation = Citation(path, _line_number(row))
    return replace(memory, files=(str(citation),))


def _line_number(row: Row) -> int | None:
    line = row.get("line_number")
    if isinstance(line, int) and line > 0:
        return line
    return None


def _note(row: Row) -> Memory:
    content = cell_text(row.get("content"))
    memory = memory_from_row("research_note", row, MemoryType.NOTE, content, zone=None)
    return replace(memory, title=_title_of(content))


def _title_of(content: str) -> str | None:
    first_line, _, _ = content.strip().partition("\n")
    words = first_line.lstrip("#").split()
    return " ".join(words)[:_TITLE_LENGTH] or None
