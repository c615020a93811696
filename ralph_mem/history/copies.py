"""The copies of some memories that a clone still has: in any of its commits, or in working files."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from ralph_mem.formats.items import Item
from ralph_mem.git import log, queries
from ralph_mem.history.timeline import Timeline
from ralph_mem.history.trees import Version, assemble_version
from ralph_mem.store.assemble import FileVersion


class WorkingCopies:
    """It parses a page only once, since most of a worktree's files are as in the others."""

    def __init__(self, memory_ids: Collection[str]) -> None:
        self._memory_ids = memory_ids
        self._pages: dict[object, list[Item]] = {}

    def versions_in(self, files: Iterable[FileVersion]) -> dict[str, Version]:
        items: dict[str, list[Item]] = defaultdict(list)
        for kind, name, data in sorted(files, key=lambda file: file.kind.listing_order):
            for page in kind.parse(data, name).pages:
                key = (kind, name, page.key)
                if key not in self._pages:
                    self._pages[key] = [item for item in page.read([]) if item.id in self._memory_ids]
                for item in self._pages[key]:
                    items[item.id].append(item)
        return {memory_id: assemble_version(memory_id, each) for memory_id, each in items.items()}


class CommittedCopies:
    """A set of commits is an integer, with a bit for each commit that changed one of the memories."""

    def __init__(
        self, timeline: Timeline, memory_ids: Collection[str], heads: Collection[str], pushed: Iterable[str]
    ) -> None:
        """Only commits that came after one of `heads` are read. `pushed` are known to have been on a remote."""
        self._timeline = timeline
        self._memory_ids = memory_ids
        checkout = timeline.checkout
        tips = queries.kept_tips(checkout)
        on_remotes = [*pushed, *queries.tips_ever_seen(checkout)]
        fork = queries.common_ancestor(checkout, heads)
        commits = log.list_commits(checkout, queries.existing(checkout, [*tips, *on_remotes, *heads]), exclude=fork)

        bits: dict[str, int] = {}
        # By id, each version with the bit of its commit, the oldest first.
        self._versions: dict[str, list[tuple[Version, int]]] = defaultdict(list)
        for commit, version in timeline.versions(commits, memory_ids):
            self._versions[version.memory.id].append((version, bits.setdefault(commit.id, 1 << len(bits))))
        # By commit, the set of it and its ancestors.
        self._ancestors: dict[str, int] = {}
        for commit in commits:
            self._ancestors[commit.id] = bits.get(commit.id, 0) | self._up_to(*commit.parents)
        recent = {fork, *self._ancestors, *(parent for commit in commits for parent in commit.parents)}
        self._recent_tips = [tip for tip in dict.fromkeys(tips) if tip in recent]

        #: What a ref or a stash reaches, what has been pushed, and what the default branch has.
        self.kept = self._up_to(*tips)
        self.pushed = self._up_to(*on_remotes)
        self.on_default = self._up_to(queries.default_branch(checkout, on_remote=True)[1])

    def versions(self, memory_id: str, *, among: int) -> list[Version]:
        """The versions of a memory that this set of commits brought, the oldest first."""
        return [version for version, bit in self._versions[memory_id] if bit & among]

    def versions_since(self, head: str, memory_id: str, *, among: int) -> list[Version]:
        """As `versions`, without those of the commit `head` and its ancestors."""
        return self.versions(memory_id, among=among & ~self._up_to(head))

    def at_tips(self, memory_id: str) -> list[Version]:
        """The memory as each branch and stash now has it."""
        return [versions[memory_id] for versions in self._tip_versions if memory_id in versions]

    @cached_property
    def _tip_versions(self) -> list[dict[str, Version]]:
        return [self._timeline.versions_at(tip, self._memory_ids) for tip in self._recent_tips]

    def _up_to(self, *tips: str) -> int:
        """These commits and their ancestors."""
        found = 0
        for tip in tips:
            found |= self._ancestors.get(tip, 0)
        return found
