"""What many versions of the memory files say of some memories, with each page parsed only once."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ralph_mem.formats.fields import side_fields, stand_in, with_extras
from ralph_mem.model.memory import Memory
from ralph_mem.stores.assembling import FileVersion, Fragment, assembled

# One page's fragments about the memories in question, by id.
_Page = dict[str, list[Fragment]]


class Version(NamedTuple):
    """One memory as some checkout, commit, stash or archive has it."""

    memory: Memory
    #: If not, `memory` is a stand-in with what the files keep for a memory that they lack, such as a vote on it.
    is_there: bool = True


class Pages(NamedTuple):
    """One version of a file, cut down to its fragments about the memories in question."""

    #: Pages with the same key say the same.
    by_key: dict[object, _Page]

    def about(self, memory_id: str) -> list[Fragment]:
        fragments: list[Fragment] = []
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
                        self._pages[key][memory.id].append(Fragment(file.kind, memory))
            if self._pages[key]:
                found[key] = self._pages[key]
        return Pages(found)

    def versions_in(self, files: Iterable[FileVersion]) -> dict[str, Version]:
        by_id: dict[str, list[Fragment]] = defaultdict(list)
        for file in files:
            for page in self.of(file).by_key.values():
                for memory_id, fragments in page.items():
                    by_id[memory_id] += fragments
        return {memory_id: version_of(memory_id, fragments) for memory_id, fragments in by_id.items()}


def version_of(memory_id: str, fragments: list[Fragment]) -> Version:
    """The memory that the fragments add up to. Where a merge has left two with the id, the first stands for both."""
    whole = [memory for memory in assembled(fragments) if memory.id == memory_id]
    memory, *others = whole or [stand_in(memory_id), *(fragment.memory for fragment in fragments)]
    for other in others:
        memory = with_extras(memory, side_fields(other))
    return Version(memory, is_there=bool(whole))
