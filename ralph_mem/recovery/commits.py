"""Which commits have the changes that the journals know: kept ones, pushed ones, or the default branch's."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from ralph_mem.formats.changes.journal import JournalLine
from ralph_mem.git import log, queries
from ralph_mem.git.repo import Checkout
from ralph_mem.history.timeline import Timeline
from ralph_mem.history.trees import Version
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.recovery.journals import MemoryJournal, read_lines


class Commits:
    """The versions of memories that were committed after some changes. Git holds none of a private memory.

    A set of commits is an integer, with a bit for each commit that changed one of the memories.
    """

    def __init__(self, project: Project, changes: Sequence[JournalLine]) -> None:
        """This also notes in the journal what has been pushed, while git still knows."""
        # By scope and id, each version with the bit of its commit, the oldest first.
        self._versions: dict[tuple[Scope, str], list[tuple[Version, int]]] = defaultdict(list)
        # By commit, the set of it and its ancestors.
        self._ancestors: dict[str, int] = {}
        self._commit_ids: dict[int, str] = {}
        self._recent_tips: list[str] = []
        self._kept = self._pushed = self._on_default = self._visited = 0
        changes = [change for change in changes if change.scope is Scope.PROJECT]
        self._memory_ids = {change.memory_id for change in changes}
        if checkout := project.checkout:
            self._timeline = Timeline(checkout, project)
            lines = read_lines(project)
            pushed = {commit for line in lines for commit in line.pushed}
            if newly_pushed := set(queries.tips_of_local_branches(checkout)) - pushed:
                project.journal(Scope.PROJECT).note_pushed(sorted(newly_pushed))
            if changes:
                self._read_history(checkout, {change.head for change in changes}, pushed, {line.head for line in lines})

    def kept(self, change: JournalLine) -> list[Version]:
        """Since this change, in the commits that a ref or a stash reaches."""
        return self._since(change, self._kept)

    def pushed(self, change: JournalLine) -> list[Version]:
        return self._since(change, self._pushed)

    def on_default_branch(self, change: JournalLine) -> list[Version]:
        """As a remote has it. A local branch is one `git reset` away from losing its commits."""
        return self._since(change, self._on_default)

    def has_dropped(self, journal: MemoryJournal) -> bool:
        """Whether the last commit that changed the memory removed it, be it on a branch that has been deleted since."""
        later = (self._kept | self._visited) & ~self._up_to(journal.changes[-1].head)
        versions = [(version, bit) for version, bit in self._versions[journal.scope, journal.memory_id] if bit & later]
        if not versions or versions[-1][0].is_there:
            return False
        # A commit that only has a vote on it lacks it too, but comes after none that had it.
        ancestors = self._up_to(self._commit_ids[versions[-1][1]])
        return any(version.is_there and bit & ancestors for version, bit in versions)

    def on_branches(self, journal: MemoryJournal) -> list[Memory]:
        """The memory as the branches and stashes now have it."""
        if journal.scope is not Scope.PROJECT:
            return []
        versions = (at_tip.get(journal.memory_id) for at_tip in self._tip_versions)
        return [version.memory for version in versions if version and version.is_there]

    def have_changed(self, journal: MemoryJournal) -> bool:
        """Whether a commit that is kept has added, changed or removed the memory."""
        return any(bit & self._kept for _, bit in self._versions[journal.scope, journal.memory_id])

    def _read_history(self, checkout: Checkout, heads: set[str], pushed: set[str], written_at: set[str]) -> None:
        """Read only the commits that came after one of `heads`."""
        tips = queries.kept_tips(checkout)
        on_remotes = [*pushed, *queries.tips_ever_seen(checkout)]
        visited = [*written_at, *queries.tips_left_behind(checkout)]
        fork = queries.common_ancestor(checkout, heads)
        commits = log.list_commits(checkout, queries.existing(checkout, [*tips, *on_remotes, *visited]), exclude=fork)
        bits: dict[str, int] = {}
        for commit, version in self._timeline.versions(commits, self._memory_ids):
            bit = bits.setdefault(commit.id, 1 << len(bits))
            self._versions[Scope.PROJECT, version.memory.id].append((version, bit))
        self._commit_ids = {bit: commit for commit, bit in bits.items()}
        for commit in commits:
            self._ancestors[commit.id] = bits.get(commit.id, 0) | self._up_to(*commit.parents)
        recent = {fork, *self._ancestors, *(parent for commit in commits for parent in commit.parents)}
        self._recent_tips = [tip for tip in dict.fromkeys(tips) if tip in recent]
        self._kept = self._up_to(*tips)
        self._pushed = self._up_to(*on_remotes)
        self._on_default = self._up_to(queries.default_branch(checkout).on_remote)
        self._visited = self._up_to(*visited)

    def _since(self, change: JournalLine, commits: int) -> list[Version]:
        later = commits & ~self._up_to(change.head)
        return [version for version, bit in self._versions[change.scope, change.memory_id] if bit & later]

    def _up_to(self, *tips: str) -> int:
        """These commits and their ancestors."""
        found = 0
        for tip in tips:
            found |= self._ancestors.get(tip, 0)
        return found

    @cached_property
    def _tip_versions(self) -> list[dict[str, Version]]:
        return [self._timeline.versions_at(tip, self._memory_ids) for tip in self._recent_tips]
