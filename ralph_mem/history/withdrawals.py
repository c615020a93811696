"""What a team has taken back in git, and git has left in the files all the same.

Git knows nothing of a squash, so a branch's next one brings back what was deleted since. And a revert misses the
memories that a fold has moved.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ralph_mem.formats.kinds import AGENT_FOLDER, PENDING_FOLDER, RAISE_FOLDER
from ralph_mem.git import log
from ralph_mem.git.log import Commit
from ralph_mem.history.timeline import CommitChange, Timeline
from ralph_mem.model.memory import Memory


class Withdrawal(NamedTuple):
    #: The commit that deleted the memory, or the revert.
    commit: str
    reason: str
    #: If only a wording was withdrawn, that text.
    text: str | None = None


class _Revert(NamedTuple):
    """A commit that changed memories, and the first that took it back."""

    target: Commit
    by: Commit
    #: What decided it in the end: a revert, a revert of that, or a commit that brought its pending files again.
    last_word: Commit
    has_landed_again: bool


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
        for memory_id, (removal, comeback) in self._last_removals.items():
            if comeback and self._is_accident(removal, comeback):
                reason = (
                    f"it was deleted in commit {removal.commit.id[:7]}, and came back with {comeback.commit.id[:7]}"
                )
                found[memory_id] = Withdrawal(removal.commit.id, reason)
        for target, _, revert, has_landed_again in self._reverts:
            reason = f"it came with commit {target.id[:7]}, which {revert.id[:7]} reverted"
            for before, after in [] if has_landed_again else self._timeline.changes_in(target):
                if after is None or (before and before.content == after.content):
                    continue
                _, comeback = self._last_removals.get(after.id, (None, None))
                if not (comeback and self._is_between(revert, comeback.commit)):
                    found[after.id] = Withdrawal(revert.id, reason, after.content if before else None)
        return found

    def deletions(self) -> dict[str, str]:
        """By memory id, the commit that deleted each memory which has not come back."""
        return {name: removal.commit.id for name, (removal, comeback) in self._last_removals.items() if not comeback}

    def landed_again(self) -> list[Memory]:
        """The memories that were deleted while their pull request was reverted, which has since landed again."""
        found = {}
        for target, revert, landing, has_landed_again in self._reverts:
            for before, after in self._timeline.changes_in(target) if has_landed_again else []:
                if after and not before and after.id in self._last_removals:
                    removal, comeback = self._last_removals[after.id]
                    if not comeback and self._is_between(revert, removal.commit, landing):
                        found[after.id] = removal.change.memory
        return list(found.values())

    @cached_property
    def _last_removals(self) -> dict[str, tuple[CommitChange, CommitChange | None]]:
        """By memory id, its last removal, and the addition that followed if one did."""
        found: dict[str, tuple[CommitChange, CommitChange | None]] = {}
        for each in self._timeline.changes(self._commits, self._timeline.removed_ids(self._commits)):
            before, after = each.change
            removal, comeback = found.get(each.change.memory.id, (None, None))
            # A merge only repeats a removal from its other side.
            if after is None and len(each.commit.parents) == 1:
                found[each.change.memory.id] = each, None
            elif after and not before and removal and not comeback:
                found[after.id] = removal, each
        return found

    def _is_accident(self, removal: CommitChange, comeback: CommitChange) -> bool:
        """An edit, a revert and a commit that does nothing else each bring a memory back on purpose."""
        if removal.change.memory.content != comeback.change.memory.content:
            return False
        if removal.commit in self._targets or comeback.commit in self._targets:
            return False
        return comeback.commit not in self._restorations

    @cached_property
    def _restorations(self) -> set[Commit]:
        """The commits that change no file but memory files, and no memory but to bring it back."""
        returning = defaultdict(set)
        for memory_id, (_, comeback) in self._last_removals.items():
            if comeback and len(comeback.commit.parents) == 1:
                returning[comeback.commit].add(memory_id)
        files = log.file_changes(self._checkout, [commit.id for commit in returning])
        with_other_work = {file.commit for file in files if not file.path.startswith((AGENT_FOLDER, RAISE_FOLDER))}
        return {
            commit
            for commit, memory_ids in returning.items()
            if commit.id not in with_other_work
            and all(change.memory.id in memory_ids for change in self._timeline.changes_in(commit))
        }

    @cached_property
    def _targets(self) -> dict[Commit, list[Commit]]:
        return log.find_reverts(self._checkout, self._commits)

    @cached_property
    def _reverts(self) -> list[_Revert]:
        """The oldest first. They are worked out from the newest, since a revert or a landing may be reverted too."""
        outcomes: dict[Commit, _Revert] = {}
        for by, targets in reversed(self._targets.items()):
            for target in targets:
                undoing = outcomes.get(by)
                if undoing and not undoing.has_landed_again:
                    outcomes[target] = _Revert(target, by, undoing.last_word, has_landed_again=True)
                else:
                    revert = _Revert(target, by, undoing.last_word if undoing else by, has_landed_again=False)
                    outcomes[target] = self._follow_landings(revert, outcomes)
        return list(reversed(outcomes.values()))

    def _follow_landings(self, revert: _Revert, later: dict[Commit, _Revert]) -> _Revert:
        """The same with the outcome of the next commit that brought one of the target's pending files, if any did."""
        arrivals = [commit for path in self._list_pending_added([revert.target]) for commit in self._arrivals[path]]
        positions = [self._positions[commit] for commit in arrivals]
        after = [position for position in positions if position > self._positions[revert.last_word.id]]
        if not after:
            return revert
        landing = self._commits[min(after)]
        outcome = later.get(landing, _Revert(landing, landing, landing, has_landed_again=True))
        return outcome._replace(target=revert.target, by=revert.by)

    @cached_property
    def _arrivals(self) -> dict[str, list[str]]:
        """Merges are left out, since they also add what their first parent only lacked for being behind."""
        return self._list_pending_added([commit for commit in self._commits if len(commit.parents) == 1])

    def _list_pending_added(self, commits: Sequence[Commit]) -> dict[str, list[str]]:
        """For each pending file, those of these commits that added it."""
        folder = f"{AGENT_FOLDER}/{PENDING_FOLDER}"
        added = defaultdict(list)
        for file in log.file_changes(self._checkout, [commit.id for commit in commits], [folder], with_merges=True):
            if file.status == "A":
                added[file.path].append(file.commit)
        return added

    def _is_between(self, first: Commit, commit: Commit, last: Commit | None = None) -> bool:
        end = self._positions[last.id] if last else len(self._commits)
        return self._positions[first.id] <= self._positions[commit.id] < end
