"""What the checks found out about one memory."""

from collections.abc import Callable
from dataclasses import replace

from ralph_mem.model.memory import Memory, MemoryType

#: The kinds of doubt that make a memory stale: a file is gone, or a snippet's code is.
FILE = "file"
CODE = "code"


class Doubt:
    def __init__(self, kind: str, subject: str, reason: str, was_sound: Callable[[str], bool] | None = None) -> None:
        """`was_sound` says whether a commit still had what is now missed."""
        self.kind = kind
        self.subject = subject
        #: What `Memory.accepted` holds once the memory is verified in spite of it.
        self.key = f"{kind} {subject}"
        self.reason = reason
        self._was_sound = was_sound

    def was_groundless_at(self, commit: str) -> bool:
        return self._was_sound is not None and self._was_sound(commit)


class Verdict:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.found: list[Doubt] = []
        #: Each of the memory's citations, as it would be written now.
        self.files = list(memory.files)
        #: From old paths to new.
        self.moved: dict[str, str] = {}
        #: The paths that a commit deleted.
        self.deleted: set[str] = set()
        self.cites_what_is_there = False

    def standing(self) -> list[Doubt]:
        """The doubts that no verification has settled, each once."""
        return list({doubt.key: doubt for doubt in self.found if doubt.key not in self.memory.accepted}.values())

    def applied(self) -> Memory:
        doubts = self.standing()
        if not (doubts or self.moved) and tuple(self.files) == self.memory.files:
            return self.memory
        return replace(
            self.memory,
            doubts=tuple(doubt.reason for doubt in doubts),
            stale=any(doubt.kind in (FILE, CODE) for doubt in doubts),
            files=tuple(self.files),
            moved=tuple(self.moved.items()),
        )

    def cites_only_what_is_deleted(self) -> bool:
        gone = {doubt.subject for doubt in self.standing() if doubt.kind == FILE}
        return bool(gone) and gone == self.deleted and not self.cites_what_is_there

    def fingerprinted_citations(self) -> list[str]:
        """A snippet holds the code of its first citation, and needs no fingerprint for it."""
        if self.memory.memory_type is MemoryType.SNIPPET:
            return self.files[1:]
        return self.files
