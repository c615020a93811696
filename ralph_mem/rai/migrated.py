"""The files that RaiSE 3 leaves behind when it moves records into its database."""

from dataclasses import replace
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.jsonl.records import read_record
from ralph_mem.formats.jsonl.table import Table
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project import Project

#: The records that it takes, and from which scope.
TAKEN_FROM = {MemoryType.PATTERN: Scope.PROJECT, MemoryType.SESSION: Scope.PERSONAL}


def renamed_file(project: Project, memory_type: MemoryType) -> Path:
    path = project.files[TAKEN_FROM[memory_type]].records[memory_type]
    return path.with_name(f"{path.name}.migrated")


def last_taken(project: Project, memory_type: MemoryType) -> list[Memory]:
    """The records of the renamed file. Each move replaces that file, so it has only the latest batch."""
    path = renamed_file(project, memory_type)
    if path.is_symlink() or not path.is_file():
        return []
    records = (read_record(memory_type, row, []) for row in Table(read.read(path) or b"").rows)
    return [replace(record, scope=TAKEN_FROM[memory_type]) for record in records if record and record.content]
