"""Choosing the merge for a file by its path."""

from pathlib import PurePath

from ralph_mem.merging.markdown import merge_markdown
from ralph_mem.merging.outcome import Outcome
from ralph_mem.merging.records import merge_records
from ralph_mem.model.memory import MemoryType
from ralph_mem.stores.layout import RECORD_FILES, SIDE_FILE


def merge_file(path: PurePath, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
    if path.suffix == ".jsonl":
        named = (kind for kind, name in RECORD_FILES.items() if path.match(name))
        memory_type = None if path.name == SIDE_FILE else next(named, MemoryType.PATTERN)
        return merge_records(memory_type, base, ours, theirs, partly_merged=partly_merged)
    if path.parent.name == "notes":
        from ralph_mem.merging.notes import merge_note  # Loads YAML.

        return merge_note(path.stem, base, ours, theirs)
    return merge_markdown(base, ours, theirs)
