"""Ruling out, from the bytes alone, that a file holds a memory."""

import os
import re

from ralph_mem.errors import ignore
from ralph_mem.formats.text import Text
from ralph_mem.model.memory import Memory, normalized
from ralph_mem.stores.kinds import memory_files
from ralph_mem.stores.layout import ScopeFiles

# Every format writes these characters as they are.
_PLAIN_RUN = r"[A-Za-z0-9][A-Za-z0-9 ,.]*[A-Za-z0-9]"


def trace_of(text: str) -> bytes:
    """Bytes that every file has which holds this text. They may be empty."""
    runs: list[str] = re.findall(_PLAIN_RUN, normalized("NFC", text))
    return max(runs, key=len, default="").encode()


def may_hold(files: ScopeFiles, memory: Memory) -> bool:
    """False only if no file has the memory's id, or its text."""
    text = trace_of(memory.content)
    memory_id = memory.id.encode()
    for _, path in memory_files(files, ignore):
        try:
            if not os.path.isfile(path):
                continue
            with open(path, "rb", buffering=0) as file:
                data = Text(file.read()).data
        except OSError:
            return True
        if text in data or memory_id in data:
            return True
    return False
