"""RA.Aid's pk.db. Its times are local and have no zone."""

from dataclasses import replace

from ralph_mem.formats.fields import Fields
from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.formats.notes import snippet
from ralph_mem.imports.contents import Contents, ImportedFile
from ralph_mem.imports.readers.database import cell_text, cell_time, memory_from_row
from ralph_mem.model import ids
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import Memory, MemoryType, timestamp

_TITLE_LENGTH = 80


def recognizes(file: ImportedFile) -> bool:
    return bool(file.tables & {"key_fact", "key_snippet", "research_note"})


def read(file: ImportedFile) -> Contents:
    tasks = {row.get("id"): _task(row) for row in file.rows("human_input")}
    contents = Contents("an RA.Aid database", tasks=list(tasks.values()), has_derived_ids=True)
    for table, read_row in (("key_fact", _fact), ("key_snippet", _snippet), ("research_note", _note)):
        for row in file.rows(table):
            task = tasks.get(row.get("human_input_id"))
            contents.memories.append(replace(read_row(row), task=task.id if task else None))
    return contents


def _task(row: Fields) -> Task:
    text = cell_text(row.get("content"))
    digest = ids.digest(cell_text(row.get("id")), cell_text(row.get("created_at")), text)
    created = cell_time(row.get("created_at"), zone=None)
    when = timestamp(created) if created else "unknown"
    return Task(f"task-{digest:012x}", text, started=when, ended=when)


def _fact(row: Fields) -> Memory:
    return memory_from_row("key_fact", row, MemoryType.FACT, cell_text(row.get("content")), zone=None)


def _snippet(row: Fields) -> Memory:
    path = cell_text(row.get("filepath")).strip()
    content = snippet.compose(cell_text(row.get("description")), cell_text(row.get("snippet")), path)
    memory = memory_from_row("key_snippet", row, MemoryType.SNIPPET, content, zone=None)
    line = row.get("line_number")
    citation = Citation(path, line if isinstance(line, int) and line > 0 else None)
    return replace(memory, files=(str(citation),)) if path else memory


def _note(row: Fields) -> Memory:
    content = cell_text(row.get("content"))
    first_line, _, _ = content.strip().partition("\n")
    title = " ".join(first_line.lstrip("#").split())[:_TITLE_LENGTH]
    return replace(memory_from_row("research_note", row, MemoryType.NOTE, content, zone=None), title=title or None)
