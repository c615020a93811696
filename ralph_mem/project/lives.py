"""Following one project memory through git's history.

Each version of each memory file is read once and cut down to what concerns the memory. Only where those excerpts
change is the memory put together.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ralph_mem.errors import NotFoundError
from ralph_mem.git import objects
from ralph_mem.git.checkout import Checkout
from ralph_mem.git.objects import Blob, Commit
from ralph_mem.index.filters import Filter
from ralph_mem.model.differences import identity_marks
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.project.excerpting import Excerpts, surroundings
from ralph_mem.project.versions import Versions
from ralph_mem.stores.assembling import FileVersion, memories_in

# The start of an id that may be derived from a hand-written text, and so be in no file.
_MAY_BE_DERIVED = r"(?i)mem-0|(PAT|CAL|SES)-d"
_OURS = Filter(scope=Scope.PROJECT, hidden=True)


class Step(NamedTuple):
    """Two consecutive versions of a memory. None stands for one that is not there."""

    before: Memory | None
    after: Memory | None
    #: None for what is not committed.
    commit: Commit | None = None
    #: The commit that has `before`.
    parent: str = ""


class Life(NamedTuple):
    #: The oldest first. On branches that ran side by side, a step need not start where the last one ended.
    steps: list[Step]
    #: The memory as the newest commit has it.
    latest: Memory | None


class _State(NamedTuple):
    """What a commit has of one memory."""

    excerpts: dict[str, FileVersion]
    memory: Memory | None
    #: Whether this commit or an ancestor has had it.
    was_known: bool


_NOTHING = _State({}, None, was_known=False)


class Lives:
    def __init__(self, project: Project, checkout: Checkout, tip: str) -> None:
        """The history is that of the commit `tip`, which is empty before the first."""
        self._project = project
        self._checkout = checkout
        self._tip = tip
        self._versions = Versions(project, checkout)

    def find(self, name: str) -> Memory:
        """Some version of the memory with this id, or with an id that starts or ends so."""
        try:
            if name.strip():
                return self._find(name, must_be_spelled=not re.match(_MAY_BE_DERIVED, name))
        except NotFoundError:
            if objects.shallow_ends(self._checkout):
                raise NotFoundError(
                    f"Memory not found: {name}. This clone is shallow, and `git fetch --unshallow` gets older history."
                ) from None
        raise NotFoundError(f"Memory not found: {name}")

    def life(self, memory: Memory) -> Life:
        """What the commits did to a memory, under its id and under any that it had before or was given later."""
        life = self._life_under_one_id(memory, self._tip)
        followed = {memory.id}
        while earlier := self._earlier_steps(life, followed):
            life = life._replace(steps=earlier + life.steps[1:])
        while later := self._continued(life, followed):
            life = later
        return life

    def as_last_committed(self, current: Memory) -> Memory | None:
        """For a memory whose id no commit has, its committed version if the working files changed its id."""
        return self._counterpart(current, only_in=self._tip, not_in=None)

    def as_it_is_now(self, committed: Memory) -> Memory | None:
        """What the working files have of a memory, under its id or a new one."""
        with self._project.index.open(local=True) as catalog:
            if same := catalog.with_id(committed.id, _OURS):
                return same[0]
        return self._counterpart(committed, only_in=None, not_in=self._tip)

    def last_version(self, memory: Memory) -> tuple[Memory, str]:
        """The memory as it was last committed, and a commit that has it so."""
        life = self.life(memory)
        if life.latest:
            return life.latest, self._tip
        for step in reversed(life.steps):
            if step.before and step.after is None:
                return step.before, step.parent
        raise NotFoundError(f"Memory not found: {memory.id}")

    def position(self, commit: str | None) -> float:
        """Sorts commits from the oldest to the newest, and what is not committed last."""
        return self._positions.get(commit or "", len(self._commits))

    def position_after(self, commit: str) -> float:
        """Between this commit and the next. For one that is not in this history, just after the newest."""
        if not commit:
            return -0.5
        return self._positions.get(commit, len(self._commits) - 1) + 0.5

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {commit.id: position for position, commit in enumerate(self._commits)}

    @cached_property
    def _commits(self) -> list[Commit]:
        if not self._tip:
            return []
        return objects.commits_up_to(self._checkout, self._tip, self._versions.places)

    def _all_files(self) -> Iterator[tuple[Blob, FileVersion]]:
        """Every version of every memory file, the newest first, which is the order that git unpacks fastest."""
        return self._versions.read(objects.blobs_written_by(reversed(self._commits)))

    def _find(self, name: str, *, must_be_spelled: bool) -> Memory:
        typed = name.strip()
        spellings = list({typed, typed.lower(), typed.upper(), typed[:3].upper() + typed[3:].lower()})
        seen_surroundings = {b""}
        seen_pages = set()
        by_id: dict[str, Memory] = {}
        for _, file in self._all_files():
            if must_be_spelled and typed.lower() not in file.name.lower():
                near = surroundings(file, spellings)
                if near in seen_surroundings:
                    continue
                seen_surroundings.add(near)
            if file.kind.is_annotations:
                continue
            for page in file.kind.parse(file.data, file.name).pages:
                if (file.name, page.key) not in seen_pages:
                    seen_pages.add((file.name, page.key))
                    for memory in page.read([]):
                        by_id.setdefault(memory.id, memory)
            if typed in by_id:
                break
        return by_id[resolve_id(name, by_id)]

    def _life_under_one_id(self, memory: Memory, tip: str) -> Life:
        cutter = Excerpts(memory)
        excerpts = {blob: excerpt for blob, file in self._all_files() if (excerpt := cutter.of(file))}
        states: dict[str, _State] = {}
        steps = []
        for commit in self._ancestry(tip):
            parents = {parent: states[parent] for parent in commit.parents}
            state = _state_after(self._versions.without_oversized(commit), list(parents.values()), excerpts, memory.id)
            states[commit.id] = state
            if step := _step(commit, parents, state.memory):
                steps.append(step)
        return Life(steps, states.get(tip, _NOTHING).memory)

    def _ancestry(self, tip: str) -> list[Commit]:
        """`tip` and its ancestors, parents first."""
        wanted = {tip}
        for commit in reversed(self._commits):
            if commit.id in wanted:
                wanted.update(commit.parents)
        return [commit for commit in self._commits if commit.id in wanted]

    def _earlier_steps(self, life: Life, followed: set[str]) -> list[Step]:
        """If the first step was a change of id, the steps under the old id and then that change."""
        if not life.steps:
            return []
        _, memory, commit, _ = life.steps[0]
        if memory is None or commit is None:
            return []
        for parent in commit.parents:
            old = self._counterpart(memory, only_in=parent, not_in=commit.id)
            if old and old.id not in followed:
                followed.add(old.id)
                return [*self._life_under_one_id(old, parent).steps, Step(old, memory, commit, parent)]
        return []

    def _continued(self, life: Life, followed: set[str]) -> Life | None:
        """If the last step was a change of id, the life with that change and the steps under the new id."""
        if life.latest or not life.steps:
            return None
        last = life.steps[-1]
        if last.after or last.before is None or last.commit is None:
            return None
        new = self._counterpart(last.before, only_in=last.commit.id, not_in=last.parent)
        if new is None or new.id in followed:
            return None
        followed.add(new.id)
        later = self._life_under_one_id(new, self._tip)
        return Life([*life.steps[:-1], last._replace(after=new), *later.steps[1:]], later.latest)

    def _memories_at(self, commit: str | None) -> list[Memory]:
        if commit is None:
            return self._project.index.memories(_OURS, local=True)
        return self._versions.memories_at(commit)

    def _counterpart(self, memory: Memory, *, only_in: str | None, not_in: str | None) -> Memory | None:
        """The same memory under another id, which one commit has and the other lacks. None is the working files."""
        marks = set(identity_marks(memory))

        def alike_in(commit: str | None) -> list[Memory]:
            others = (other for other in self._memories_at(commit) if other.id != memory.id)
            return [other for other in others if not marks.isdisjoint(identity_marks(other))]

        candidates = alike_in(only_in)
        if not candidates:
            return None
        in_both = {other.id for other in alike_in(not_in)}
        return next((other for other in candidates if other.id not in in_both), None)


def _state_after(commit: Commit, parents: list[_State], excerpts: dict[Blob, FileVersion], memory_id: str) -> _State:
    first = _NOTHING
    if parents:
        first = parents[0]
    files = dict(first.excerpts)
    for path, blob_id in commit.changes.items():
        files.pop(path, None)
        if excerpt := excerpts.get(Blob(path, blob_id or "")):
            files[path] = excerpt
    was_known = any(parent.was_known for parent in parents)
    if files == first.excerpts:
        return first._replace(was_known=was_known)
    memories = memories_in(files[path] for path in sorted(files))
    memory = next((each for each in memories if each.id == memory_id), None)
    return _State(files, memory, was_known or memory is not None)


def _step(commit: Commit, parents: dict[str, _State], memory: Memory | None) -> Step | None:
    """What the commit itself did to the memory. What a merge only brings along was told where it was done."""
    holders = {parent: state.memory for parent, state in parents.items() if state.memory}
    if not holders:
        if memory is None:
            return None
        return Step(None, memory, commit)
    parent, before = next(iter(holders.items()))
    if memory is None:
        was_removed_earlier = any(state.was_known and state.memory is None for state in parents.values())
        if was_removed_earlier:
            return None
        return Step(before, None, commit, parent)
    if len(parents) == 1 and memory != before:
        return Step(before, memory, commit, parent)
    if any(memory.content == held.content for held in holders.values()):
        return None
    # The merge made a text that no side had.
    return Step(replace(memory, content=before.content), memory, commit, parent)
