"""What a team has taken back in git, and git has left in the files all the same.

Git knows nothing of a squash, so a branch's next one brings back what was deleted since. And a revert misses the
memories that a fold has moved.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.formats.kinds import AGENT_FOLDER, PENDING_FOLDER, RAISE_FOLDER
from ralph_mem.git import log, queries
from ralph_mem.git.log import Commit
from ralph_mem.history.timeline import CommitChange, Timeline
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory


class Withdrawal(NamedTuple):
    #: The commit that deleted the memory, or the revert.
    commit: str
    reason: str
    #: If only a wording was withdrawn, that text.
    text: str | None = None


class _Removal(NamedTuple):
    commit: Commit
    memory: Memory
    #: The addition that followed, if one did.
    comeback: CommitChange | None = None


class Withdrawals:
    """Those in HEAD's history."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._checkout = timeline.checkout
        self._commits = log.list_commits(self._checkout, [self._checkout.head])
        self._positions = {commit.id: position for position, commit in enumerate(self._commits)}

    def standing(self) -> dict[str, Withdrawal]:
        """By memory id, the last withdrawal of each memory that is there in spite of it."""
        found = {}
        for memory_id, comeback in self._comebacks.items():
            removal = self._removals[memory_id]
            if self._is_accident(removal, comeback):
                reason = (
                    f"it was deleted in commit {removal.commit.id[:7]}, and came back with {comeback.commit.id[:7]}"
                )
                found[memory_id] = Withdrawal(removal.commit.id, reason)
        for target, turns in self._turns.items():
            if not _is_reverted(turns):
                continue
            revert = turns[-1]
            reason = f"it came with commit {target.id[:7]}, which {revert.id[:7]} reverted"
            for before, after in self._timeline.changes_in(self._commits, target):
                if after is None or (before and before.content == after.content):
                    continue
                if after.id not in self._comebacks or self._is_before(self._comebacks[after.id].commit, revert):
                    found[after.id] = Withdrawal(revert.id, reason, after.content if before else None)
        return found

    def deletions(self) -> dict[str, str]:
        """By memory id, the commit that deleted each memory which has not come back."""
        return {memory_id: removal.commit.id for memory_id, removal in self._removals.items() if not removal.comeback}

    def landed_again(self) -> list[Memory]:
        """The memories that were deleted while their pull request was reverted, which has since landed again."""
        found = {}
        for target, turns in self._turns.items():
            if _is_reverted(turns):
                continue
            for before, after in self._timeline.changes_in(self._commits, target):
                if after and not before and (removal := self._removals.get(after.id)):
                    turns_by_then = [turn for turn in turns if not self._is_before(removal.commit, turn)]
                    if not removal.comeback and _is_reverted(turns_by_then):
                        found[after.id] = removal.memory
        return list(found.values())

    @cached_property
    def _removals(self) -> dict[str, _Removal]:
        """By memory id, its last one."""
        found: dict[str, _Removal] = {}
        for each in self._timeline.changes(self._commits, self._timeline.removed_ids(self._commits)):
            before, after = each.change
            memory = each.change.memory
            last = found.get(memory.id)
            if after:
                if not before and last and not last.comeback:
                    found[memory.id] = last._replace(comeback=each)
            elif last and last.comeback and last.comeback.commit in self._targets.get(each.commit, ()):
                found[memory.id] = last._replace(comeback=None)
            elif len(each.commit.parents) == 1:  # A merge only repeats a removal from its other side.
                found[memory.id] = _Removal(each.commit, memory)
        return found

    @cached_property
    def _comebacks(self) -> dict[str, CommitChange]:
        return {memory_id: removal.comeback for memory_id, removal in self._removals.items() if removal.comeback}

    def _is_accident(self, removal: _Removal, comeback: CommitChange) -> bool:
        """An edit, a revert, a commit that does nothing else and a merge that saw the deletion are on purpose."""
        memory = comeback.change.memory
        if removal.memory.content != memory.content:
            return False
        if removal.commit in self._targets or removal.commit in self._targets.get(comeback.commit, ()):
            return False
        if fork := self._forks.get(comeback.commit):
            version = self._timeline.versions_at(fork, [memory.id]).get(memory.id)
            return not (version and version.is_there)
        return comeback.commit not in self._restorations

    @cached_property
    def _forks(self) -> dict[Commit, str]:
        """For each merge that brought a memory back, the last commit that its sides share."""
        commits = {comeback.commit for comeback in self._comebacks.values()}
        return {each: queries.merge_base(self._checkout, *each.parents[:2]) for each in commits if each.parents[1:]}

    @cached_property
    def _restorations(self) -> set[Commit]:
        """The commits that change no file but memory files, and no memory but to bring it back."""
        returning = defaultdict(set)
        for memory_id, comeback in self._comebacks.items():
            if len(comeback.commit.parents) == 1:
                returning[comeback.commit].add(memory_id)
        files = log.file_changes(self._checkout, [commit.id for commit in returning])
        with_other_work = {file.commit for file in files if not file.path.startswith((AGENT_FOLDER, RAISE_FOLDER))}
        return {
            commit
            for commit, memory_ids in returning.items()
            if commit.id not in with_other_work
            and all(change.memory.id in memory_ids for change in self._timeline.changes_in(self._commits, commit))
        }

    @cached_property
    def _targets(self) -> dict[Commit, list[Commit]]:
        """For each revert, the commits that it took back."""
        return log.find_reverts(self._checkout, self._commits)

    @cached_property
    def _turns(self) -> dict[Commit, list[Commit]]:
        """For each commit that was ever reverted, those that in turn took it back and landed it again.

        It lands again when its revert is reverted, or when a commit brings one of its pending files again.
        """
        found: dict[Commit, list[Commit]] = {}
        for revert, targets in reversed(self._targets.items()):
            # The first commit of a shallow clone seems to have added every memory.
            for target in (each for each in targets if each.parents):
                turns = [revert, *found.get(revert, [])]
                if _is_reverted(turns) and (landing := self._find_landing(target, after=turns[-1])):
                    turns += [landing, *found.get(landing, [])]
                found[target] = turns
        return dict(reversed(found.items()))

    def _find_landing(self, target: Commit, after: Commit) -> Commit | None:
        arrivals = [commit for file in self._pending_added.get(target.id, ()) for commit in self._arrivals[file]]
        later = [position for position in arrivals if position > self._positions[after.id]]
        return self._commits[min(later)] if later else None

    @cached_property
    def _arrivals(self) -> dict[str, list[int]]:
        """For each pending file, the positions of the commits that added it.

        Merges are left out, since they also add what their first parent only lacked for being behind.
        """
        found = defaultdict(list)
        for position, commit in enumerate(self._commits):
            if len(commit.parents) == 1:
                for file in self._pending_added.get(commit.id, ()):
                    found[file].append(position)
        return found

    @cached_property
    def _pending_added(self) -> dict[str, list[str]]:
        """By commit, the pending files that it added. A name that a person chose counts only with the same text."""
        folder = f"{AGENT_FOLDER}/{PENDING_FOLDER}"
        added = defaultdict(list)
        for file in log.file_changes(self._checkout, self._positions, [folder], with_merges=True):
            if file.status == "A":
                is_unique = ids.is_generated(PurePosixPath(file.path).stem)
                added[file.commit].append(file.path if is_unique else f"{file.path} {file.blob}")
        return added

    def _is_before(self, commit: Commit, other: Commit) -> bool:
        return self._positions[commit.id] < self._positions[other.id]


def _is_reverted(turns: Sequence[Commit]) -> bool:
    return len(turns) % 2 == 1
