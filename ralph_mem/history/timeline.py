"""Following one project memory through git's history.

Each version of each memory file is read once and cut down to what concerns the memory. Only where those excerpts
change is the memory put together.

Cutting the versions of a memory file down to what concerns one memory, without parsing each of them.

What many versions of the memory files say of some memories, with each page parsed only once.

The versions of some memories in every commit that this clone still has, since a certain point.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ralph_mem.formats import render
from ralph_mem.formats.fields import side_fields, stand_in, with_extras
from ralph_mem.formats.items import Item, as_memory
from ralph_mem.formats.kinds import ARRIVALS, MARKDOWN, NOTES
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.text import Text
from ralph_mem.git import log, queries
from ralph_mem.git.log import Blob, Commit
from ralph_mem.git.repo import Checkout
from ralph_mem.history.versions import Versions
from ralph_mem.index.filters import Filter
from ralph_mem.model.change import identity_marks
from ralph_mem.model.errors import NotFoundError
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.assemble import FileVersion, assemble, memories_in
from ralph_mem.store.pending.overlay import OTHER_TEXT_OF

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_SECTION_START = b"\n## "
_ENTRY_START = b"\n### "


class Excerpts:
    def __init__(self, memory: Memory) -> None:
        self._id = memory.id
        # A hand-written memory has an id that is derived from its text, and that no file spells out.
        plain_stretches = re.split(r'["\\\n]', memory.content)
        longest = max((stretch.strip() for stretch in plain_stretches), key=len)
        # The second text of two edits that clashed is a memory only beside the first.
        self._rival_of = str(memory.details.get(OTHER_TEXT_OF, ""))
        self._needles = [needle for needle in (memory.id, longest, self._rival_of) if needle]
        self._entries_by_surroundings: dict[bytes, bytes] = {}

    def of(self, file: FileVersion) -> FileVersion | None:
        """A small file that says the same of the memory. None if the file says nothing of it."""
        if file.name == self._id:
            return file
        near = surroundings(file, self._needles)
        if not near:
            return None
        if file.kind is not MARKDOWN:
            return file._replace(data=near)
        if near not in self._entries_by_surroundings:
            self._entries_by_surroundings[near] = self._own_entries(file.data)
        return file._replace(data=self._entries_by_surroundings[near])

    def _own_entries(self, data: bytes) -> bytes:
        """The memory's entry under its section's heading, or the whole file if the entry reads otherwise alone."""
        document = Document(data)
        entries = {}
        for needle in self._needles:
            for entry in document.entries_that_may_hold(needle):
                if entry.memory.id in (self._id, self._rival_of):
                    entries[entry.span] = entry.memory
        excerpt = b""
        for span, memory in entries.items():
            excerpt += render.section_heading(memory).encode() + b"\n\n" + document.at(span) + b"\n"
        if [entry.memory for entry in Document(excerpt).entries] == list(entries.values()):
            return excerpt
        return data


def surroundings(file: FileVersion, needles: list[str]) -> bytes:
    """The parts of a file that decide what it says where a needle occurs. Empty if none occurs."""
    data = file.data
    if data.startswith(_UTF16_MARKS):
        data = Text(data).data
    encoded = [needle.encode(errors="replace") for needle in needles]
    if file.kind in (NOTES, ARRIVALS):
        if any(needle in data for needle in encoded):
            return file.data
        return b""
    spans: set[tuple[int, int]] = set()
    for needle in encoded:
        if file.kind is MARKDOWN:
            spans.update(_entries_around(data, needle))
        else:
            spans.update(_lines_with(data, needle))
    return b"".join(data[start:end] + b"\n" for start, end in sorted(spans))


def _lines_with(data: bytes, needle: bytes) -> Iterator[tuple[int, int]]:
    end = 0
    while (position := data.find(needle, end)) >= 0:
        end = _next(data, b"\n", position + len(needle))
        yield data.rfind(b"\n", 0, position) + 1, end


def _entries_around(data: bytes, needle: bytes) -> Iterator[tuple[int, int]]:
    """The span of each entry that holds the needle, with both of its neighbours, and of its section's heading."""
    end = 0
    own_end = 0
    while (position := data.find(needle, own_end)) >= 0:
        if (heading := data.rfind(_SECTION_START, end, position)) >= 0:
            yield heading, _next(data, b"\n", heading + 1)
        own_start = max(0, data.rfind(_ENTRY_START, 0, position))
        own_end = _next(data, _ENTRY_START, position + len(needle))
        end = _next(data, _ENTRY_START, own_end + 1)
        yield max(0, data.rfind(_ENTRY_START, 0, own_start)), end


def _next(data: bytes, mark: bytes, start: int) -> int:
    """Where the mark next occurs, or else the end."""
    position = data.find(mark, start)
    if position < 0:
        return len(data)
    return position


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
            if log.shallow_ends(self._checkout):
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
        return log.commits_up_to(self._checkout, self._tip, self._versions.places)

    def _all_files(self) -> Iterator[tuple[Blob, FileVersion]]:
        """Every version of every memory file, the newest first, which is the order that git unpacks fastest."""
        return self._versions.read(log.blobs_written_by(reversed(self._commits)))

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
            if file.kind.is_extras:
                continue
            for page in file.kind.parse(file.data, file.name).pages:
                if (file.name, page.key) not in seen_pages:
                    seen_pages.add((file.name, page.key))
                    for memory in page.read([]):
                        by_id.setdefault(memory.id, as_memory(memory))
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


# One page's fragments about the memories in question, by id.
_Page = dict[str, list[Item]]


class Version(NamedTuple):
    """One memory as some checkout, commit, stash or archive has it."""

    memory: Memory
    #: If not, `memory` is a stand-in with what the files keep for a memory that they lack, such as a vote on it.
    is_there: bool = True


class Pages(NamedTuple):
    """One version of a file, cut down to its fragments about the memories in question."""

    #: Pages with the same key say the same.
    by_key: dict[object, _Page]

    def about(self, memory_id: str) -> list[Item]:
        fragments: list[Item] = []
        for page in self.by_key.values():
            fragments += page.get(memory_id, ())
        return fragments

    def ids_unlike(self, other: "Pages") -> set[str]:
        """The ids of which the two versions may say different things."""
        found: set[str] = set()
        for key in self.by_key.keys() ^ other.by_key.keys():
            found.update(self.by_key.get(key) or other.by_key[key])
        return found


NO_PAGES = Pages({})


class Fragments:
    """Finds what files say of the memories with these ids. It keeps each page that it has parsed."""

    def __init__(self, memory_ids: Collection[str]) -> None:
        self._memory_ids = memory_ids
        self._pages: dict[object, _Page] = {}

    def of(self, file: FileVersion) -> Pages:
        found: dict[object, _Page] = {}
        name = ""
        if file.kind.is_one_of_many:
            # Such a file may take its memory's id from its name, so the same bytes can say different things.
            name = file.name
        for page in file.kind.parse(file.data, file.name).pages:
            key = (file.kind, name, page.key)
            if key not in self._pages:
                self._pages[key] = defaultdict(list)
                for memory in page.read([]):
                    if memory.id in self._memory_ids:
                        self._pages[key][memory.id].append(memory)
            if self._pages[key]:
                found[key] = self._pages[key]
        return Pages(found)

    def versions_in(self, files: Iterable[FileVersion]) -> dict[str, Version]:
        by_id: dict[str, list[Item]] = defaultdict(list)
        for file in files:
            for page in self.of(file).by_key.values():
                for memory_id, fragments in page.items():
                    by_id[memory_id] += fragments
        return {memory_id: version_of(memory_id, fragments) for memory_id, fragments in by_id.items()}


def version_of(memory_id: str, fragments: list[Item]) -> Version:
    """The memory that the fragments add up to. Where a merge has left two with the id, the first stands for both."""
    whole = [memory for memory in assemble(fragments) if memory.id == memory_id]
    memory, *others = whole or [stand_in(memory_id), *map(as_memory, fragments)]
    for other in others:
        memory = with_extras(memory, side_fields(other))
    return Version(memory, is_there=bool(whole))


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
        self._tips = queries.kept_tips(checkout)
        on_remotes = [*pushed, *queries.tips_ever_seen(checkout)]
        default = queries.tip(checkout, on_remote=True)
        self._read(queries.existing(checkout, [*self._tips, *on_remotes, *heads]), _common_ancestor(checkout, heads))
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
        commits = log.commits_between(self._checkout, bound, tips, self._versions.places)
        known = {commit.id for commit in commits}
        boundary = {commit.parents[0] for commit in commits if commit.parents} - known
        if bound:
            boundary.add(bound)
        # A commit gives only its changes, so the files of those just outside the range are listed in full.
        listings = {name: log.blobs_under(self._checkout, name, self._versions.places) for name in boundary}
        blobs = log.blobs_written_by(reversed(commits))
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

    def _fragments_in(self, tree: _Tree, memory_id: str) -> list[Item]:
        fragments = []
        for path in sorted(self._paths_by_id[memory_id]):
            fragments += tree.get(path, NO_PAGES).about(memory_id)
        return fragments


def _common_ancestor(checkout: Checkout, heads: Collection[str]) -> str:
    """Empty if there is none, or if one of the heads is unborn or has been pruned."""
    if not heads or len(queries.existing(checkout, heads)) < len(heads):
        return ""
    return queries.common_ancestor(checkout, heads)
