"""Telling the logs of runs from lessons."""

import re

from ralph_mem.model.memory import Memory

_FAILURE_LOG = r"(?is)\s*failure:\s*cmd=|\s*cmd=.{0,500}?\bexit=\d"


def is_failure_log(memory: Memory) -> bool:
    """Ralph's instructions ask for such an entry after every failed command."""
    return "cmd=" in memory.content[:50] and re.match(_FAILURE_LOG, memory.content) is not None


def is_run_log(memory: Memory) -> bool:
    """A failure log, or one of the reports in which Ralph's confession preset has a run audit itself."""
    return is_failure_log(memory) or memory.content.startswith("confession:")
