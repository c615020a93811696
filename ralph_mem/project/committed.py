"""The versions of some memories in every commit that this clone still has, since a certain point."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ralph_mem.git import default_branch, objects, refs
from ralph_mem.git.checkout import Checkout
from ralph_mem.git.objects import Blob, Commit
from ralph_mem.project.fragments import NO_PAGES, Fragments, Pages, Version, version_of
from ralph_mem.project.versions import Versions
from ralph_mem.stores.assembling import Fragment

# The memory files of a commit that say anything of the memories in question, by path.
_Tree = dict[str, Pages]


class _Written(NamedTuple):
    """A version, and the commit that brought it."""

    version: Version
    #: That commit's one bit, in the sets that `Committed` gives.
    bit: int


class Committed:
    """A set of commits is an integer, with a bit for each commit that changed a memory file."""

    def __init__(
        self,
        checkout: Checkout,
        versions: Versions,
        fragments: Fragments,
        heads: Collection[str],
        pushed: Iterable[str],
    ) -> None:
        """Only commits that came after one of `heads` are read. `pushed` are known to have been on a remote."""
        self._checkout = checkout
        self._versions = versions
        self._fragments = fragments
        self._pages: dict[Blob, Pages] = {}
        self._paths_by_id: dict[str, set[str]] = defaultdict(set)
        self._trees: dict[str, _Tree] = {}
        # By commit, the set of it and its ancestors.
        self._ancestors: dict[str, int] = {}
        self._next_bit = 1
        # By id, the oldest first.
        self._written: dict[str, list[_Written]] = defaultdict(list)
        self._tips = refs.kept_tips(checkout)
        on_remotes = [*pushed, *refs.tips_ever_seen(checkout)]
        default = default_branch.tip(checkout, on_remote=True)
        self._read(refs.existing(checkout, [*self._tips, *on_remotes, *heads]), _common_ancestor(checkout, heads))
        #: What a ref or a stash reaches, what has been pushed, and what the default branch has.
        self.kept = self._up_to(*self._tips)
        self.pushed = self._up_to(*on_remotes)
        self.on_default = self._up_to(default)

    def versions(self, memory_id: str, *, among: int) -> list[Version]:
        """The versions of a memory that this set of commits brought, the oldest first."""
        return [written.version for written in self._written[memory_id] if written.bit & among]

    def versions_since(self, head: str, memory_id: str, *, among: int) -> list[Version]:
        """As `versions`, without those of the commit `head` and its ancestors."""
        return self.versions(memory_id, among=among & ~self._up_to(head))

    def at_tips(self, memory_id: str) -> list[Version]:
        """The memory as each branch and stash now has it."""
        # Commits with the same memories share one tree, which is looked at only once.
        trees = {id(self._trees[tip]): self._trees[tip] for tip in self._tips if tip in self._trees}
        return [version_of(memory_id, self._fragments_in(tree, memory_id)) for tree in trees.values()]

    def _up_to(self, *tips: str) -> int:
        """These commits and their ancestors."""
        found = 0
        for tip in tips:
            found |= self._ancestors.get(tip, 0)
        return found

    def _read(self, tips: list[str], bound: str) -> None:
        commits = objects.commits_between(self._checkout, bound, tips, self._versions.places)
        known = {commit.id for commit in commits}
        boundary = {commit.parents[0] for commit in commits if commit.parents} - known
        if bound:
            boundary.add(bound)
        # A commit gives only its changes, so the files of those just outside the range are listed in full.
        listings = {name: objects.blobs_under(self._checkout, name, self._versions.places) for name in boundary}
        blobs = objects.blobs_written_by(reversed(commits))
        for listing in listings.values():
            blobs += listing
        self._load(blobs)
        for name, listing in listings.items():
            self._trees[name] = {blob.path: pages for blob in listing if (pages := self._pages.get(blob))}
        for commit in commits:
            self._take(self._versions.without_oversized(commit))

    def _load(self, blobs: list[Blob]) -> None:
        for blob, file in self._versions.read(blobs):
            pages = self._fragments.of(file)
            if pages.by_key:
                self._pages[blob] = pages
            for page in pages.by_key.values():
                for memory_id in page:
                    self._paths_by_id[memory_id].add(blob.path)

    def _take(self, commit: Commit) -> None:
        """Work out a commit's tree from its first parent's, and note each version that it brought."""
        before: _Tree = {}
        if commit.parents:
            before = self._trees[commit.parents[0]]
        self._trees[commit.id] = before
        self._ancestors[commit.id] = self._up_to(*commit.parents)
        changed = {path: self._pages.get(Blob(path, name or ""), NO_PAGES) for path, name in commit.changes.items()}
        touched: set[str] = set()
        for path, pages in changed.items():
            touched |= pages.ids_unlike(before.get(path, NO_PAGES))
        if not touched:
            return
        after = {path: pages for path, pages in (before | changed).items() if pages.by_key}
        self._trees[commit.id] = after
        bit = self._next_bit
        self._next_bit <<= 1
        self._ancestors[commit.id] |= bit
        for memory_id in touched:
            fragments = self._fragments_in(after, memory_id)
            if fragments != self._fragments_in(before, memory_id):
                self._written[memory_id].append(_Written(version_of(memory_id, fragments), bit))

    def _fragments_in(self, tree: _Tree, memory_id: str) -> list[Fragment]:
        fragments = []
        for path in sorted(self._paths_by_id[memory_id]):
            fragments += tree.get(path, NO_PAGES).about(memory_id)
        return fragments


def _common_ancestor(checkout: Checkout, heads: Collection[str]) -> str:
    """Empty if there is none, or if one of the heads is unborn or has been pruned."""
    if not heads or len(refs.existing(checkout, heads)) < len(heads):
        return ""
    return refs.common_ancestor(checkout, heads)
