"""Ruling out, from the bytes alone, that any of a scope's files holds a memory."""

import os
import re
import unicodedata

from ralph_mem.errors import ignore
from ralph_mem.formats.text import Text
from ralph_mem.model.memory import Memory
from ralph_mem.stores.kinds import memory_files
from ralph_mem.stores.layout import ScopeFiles

# Every format writes these characters as they are.
_PLAIN_RUN = r"[A-Za-z0-9][A-Za-z0-9 ,.]*[A-Za-z0-9]"


def may_hold(files: ScopeFiles, memory: Memory) -> bool:
    """False only if no file has the memory's id, or its text."""
    runs = re.findall(_PLAIN_RUN, unicodedata.normalize("NFC", memory.content))
    text = max(runs, key=len, default="").encode()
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
