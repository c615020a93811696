"""Which commit shows the code as it was when a memory was written."""

from datetime import UTC, datetime, time

from ralph_mem.model import ids, mentions
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.history import History

_MOST_LINES = 50


def baseline_of(history: History, memory: Memory, word: str = "") -> tuple[str | None, bool]:
    """The commit, and whether it is the one that brought the memory, or the line of it that has `word`.

    For a memory that git does not have, it is the last commit by the memory's date.
    """
    if memory.scope is Scope.PROJECT:
        lines = [line for line in memory.content.splitlines() if word in line and line.strip()]
        # A short line may be in other memories too.
        longest = sorted(lines, key=len, reverse=True)[:_MOST_LINES]
        if not word:
            longest = longest[:1]
        if commit := history.commit_that_wrote(map(mentions.line_digest, longest)):
            return commit, True
    written = time_written(memory)
    if written is None:
        return None, False
    return history.last_commit_by(written), False


def time_written(memory: Memory) -> int | None:
    """In Unix seconds. Where only the day is known, its end."""
    if memory.created is None or memory.created == ids.date_in(memory.id):
        return ids.seconds_in(memory.id)
    return int(datetime.combine(memory.created, time.max, UTC).timestamp())
