"""What happened to the project's memories since a revision."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.errors import NotFoundError
from ralph_mem.formats.fields import Fields, side_fields, with_extras
from ralph_mem.git import questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.index.filters import Filter
from ralph_mem.merging.values import numbered
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.kinds import KINDS, kind_at

_CHANGES = ("added", "changed", "voted", "removed")


class Difference(NamedTuple):
    #: One of `_CHANGES`.
    change: str
    #: As it is now, or as it was if it has been removed.
    memory: Memory
    before: Memory | None = None


def diff(project: Project, revision: str) -> list[Difference]:
    checkout = project.checkout
    if checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository, so there is no revision to compare with.")
    commit = questions.commit_named(checkout, revision)
    if not commit and (revision != "HEAD" or checkout.head):
        raise NotFoundError(f"Revision not found: {revision}")
    old = _by_id(_memories_at(checkout, commit) if commit else [])
    new = _by_id(project.ask(lambda catalog: catalog.memories(Filter(scope=Scope.PROJECT, hidden=True)), local=True))
    found = [Difference("removed", memory) for key, memory in old.items() if key not in new]
    for key, memory in new.items():
        if (before := old.get(key)) is None:
            found.append(Difference("added", memory))
            continue
        if replace(before, votes=memory.votes, updated=memory.updated) != memory:
            found.append(Difference("changed", memory, before))
        if before.votes[:3] != memory.votes[:3]:
            found.append(Difference("voted", memory, before))
    return sorted(found, key=lambda difference: _CHANGES.index(difference.change))


def _by_id(memories: list[Memory]) -> dict[tuple[str, int], Memory]:
    return dict(zip(numbered(memory.id for memory in memories), memories, strict=True))


def _memories_at(checkout: Checkout, commit: str) -> list[Memory]:
    kinds = {}
    for path in questions.files_under(checkout, commit, *{kind.folder for kind in KINDS}):
        kind = kind_at(PurePosixPath(path))
        if kind and "\n" not in path:
            kinds[path] = kind
    paths = sorted(kinds, key=lambda path: kinds[path].listing_order)
    memories: list[Memory] = []
    side_lines: dict[str, Fields] = {}
    for path, data in zip(paths, questions.files_at(checkout, commit, paths), strict=True):
        found = [memory for _, memory in kinds[path].examine(data, PurePosixPath(path).stem).memories]
        if kinds[path].is_annotations:
            side_lines |= {line.id: side_fields(line) for line in found}
        else:
            memories += found
    return [with_extras(memory, side_lines.get(memory.id, {})) for memory in memories]
