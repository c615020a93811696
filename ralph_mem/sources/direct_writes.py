"""Journalling what people, Ralph and `rai` write straight into the files, as soon as a command has read it.

Credentials are masked, since nobody has allowed them to be kept.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ralph_mem.formats.changes.journal import JournalLine, Operation
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.history.timeline import Context, Timeline
from ralph_mem.model import ids
from ralph_mem.model.change import Change
from ralph_mem.model.memory import Memory
from ralph_mem.model.secrets import masked
from ralph_mem.store.journal import Journal
from ralph_mem.text.similarity import best_match

# A person rewords a few entries at a time. Comparing each of many with every other would take too long.
_MOST_REWORDINGS = 50


class DirectWrites:
    """Those of one scope. `checkout` is None if git does not hold its files."""

    def __init__(self, journal: Journal, checkout: Checkout | None, project: Context) -> None:
        self._journal = journal
        self._checkout = checkout
        self._project = project

    def note(self, came: dict[Memory, str], went: dict[str, str]) -> None:
        """`came` has each memory with a new text, and its file's path. `went` has the texts that are gone, by id."""
        uncommitted = self._select_uncommitted(came)
        could_be_reworded = went.keys() - {memory.id for memory in came}
        if not (uncommitted or any(map(ids.is_derived, could_be_reworded))):
            return
        lines = defaultdict(list)
        for line in self._journal.read():
            if line.scope is next(iter(came)).scope:
                lines[line.memory_id].append(line)
        unknown = [memory for memory in came if not _has_text(lines[memory.id], memory)]
        changes = []
        for memory in unknown:
            if memory in uncommitted:
                old_text = went.get(memory.id) or uncommitted[memory] or _last_text(lines[memory.id])
                changes.append(masked(Change(replace(memory, content=old_text) if old_text else None, memory)))
        self._journal.append(changes, is_direct=True)
        additions = [line for name in could_be_reworded for line in lines[name][:1] if line.is_direct]
        self._note_rewordings(additions, [memory for memory in unknown if memory.id not in went])

    def _select_uncommitted(self, came: dict[Memory, str]) -> dict[Memory, str | None]:
        """Those whose text HEAD lacks, each with the one that it has under that id."""
        clean = _select_clean(self._checkout, set(came.values())) if self._checkout else set()
        candidates = [memory for memory, path in came.items() if path not in clean]
        committed = self._read_commit(self._checkout.head if self._checkout else "", candidates)
        return {memory: committed.get(memory.id) for memory in candidates if committed.get(memory.id) != memory.content}

    def _note_rewordings(self, additions: list[JournalLine], new: list[Memory]) -> None:
        """An entry with no id in its file gets another with each rewording, and the old one is then not lost."""
        if len(additions) * len(new) > _MOST_REWORDINGS**2:
            return
        for line in additions:
            if line.operation is Operation.ADD and ids.is_derived(line.memory_id):
                # What was committed before the entry was typed can only have been put back by git.
                earlier = self._read_commit(line.head, new)
                texts = {memory: memory.content for memory in new if memory.id not in earlier}
                if successor := best_match(line.patch.text or "", texts):
                    self._journal.note_move(line.memory(), successor)
                    self._journal.dismiss(line.scope, [line.memory_id])

    def _read_commit(self, commit: str, memories: Sequence[Memory]) -> dict[str, str]:
        """By id, the texts that a commit has for these memories."""
        if not (self._checkout and commit and memories):
            return {}
        versions = Timeline(self._checkout, self._project).versions_at(commit, [memory.id for memory in memories])
        return {memory_id: version.memory.content for memory_id, version in versions.items() if version.is_there}


def _select_clean(checkout: Checkout, paths: set[str]) -> set[str]:
    """The files that are just as HEAD has them."""
    real = {path: Path(os.path.realpath(path)) for path in paths}
    inside = {
        path: each.relative_to(checkout.root) for path, each in real.items() if each.is_relative_to(checkout.root)
    }
    folders = {relative.parts[0] for relative in inside.values()}
    changed = set(queries.changed_files(checkout, folders, with_ignored=True)) if folders else set()
    return {path for path, relative in inside.items() if relative.as_posix() not in changed}


def _has_text(lines: Iterable[JournalLine], memory: Memory) -> bool:
    texts = {text for line in lines for text in line.texts}
    return memory.content in texts or (bool(texts) and masked(memory).content in texts)


def _last_text(lines: Sequence[JournalLine]) -> str | None:
    """None if the journal has no text of the memory, or ends with its removal."""
    with_text = [line for line in lines if line.patch.text]
    return with_text[-1].patch.text if with_text and with_text[-1].operation is not Operation.REMOVE else None
