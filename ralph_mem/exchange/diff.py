"""What happened to the project's memories since a revision."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.errors import NotFoundError
from ralph_mem.formats.fields import side_fields, with_extras
from ralph_mem.git.checkout import Checkout
from ralph_mem.index.catalog import Filter
from ralph_mem.index.sources import MARKDOWN, NOTE, SIDE, parse
from ralph_mem.merging.values import numbered
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.layout import MEMORIES, RAISE_FOLDER, RECORD_FILES, SIDE_FILE

KINDS = ("added", "changed", "voted", "removed")


class Difference(NamedTuple):
    #: One of `KINDS`.
    change: str
    #: As it is now, or as it was if it has been removed.
    memory: Memory
    before: Memory | None = None


def diff(project: Project, revision: str) -> list[Difference]:
    checkout = project.checkout
    if checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository, so there is no revision to compare with.")
    commit = (
        checkout.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    )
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
    return sorted(found, key=lambda difference: KINDS.index(difference.change))


def _by_id(memories: list[Memory]) -> dict[tuple[str, int], Memory]:
    return dict(zip(numbered(memory.id for memory in memories), memories, strict=True))


def _memories_at(checkout: Checkout, commit: str) -> list[Memory]:
    agent_folder = PurePosixPath(MEMORIES).parent
    kinds = {MEMORIES: MARKDOWN, str(agent_folder / SIDE_FILE): SIDE}
    kinds |= {f"{RAISE_FOLDER}/{name}": kind for kind, name in RECORD_FILES.items()}
    notes = checkout.paths("ls-tree", "--name-only", commit, "--", f"{agent_folder}/notes/")
    kinds |= {path: NOTE for path in notes if path.lower().endswith(".md") and "\n" not in path}
    memories, side_lines = [], {}
    for path, data in zip(kinds, _blobs(checkout, commit, list(kinds)), strict=True):
        found = [
            memory for page in parse(kinds[path], data, PurePosixPath(path).stem).pages for memory in page.read([])
        ]
        if kinds[path] == SIDE:
            side_lines = {line.id: side_fields(line) for line in found}
        else:
            memories += found
    return [with_extras(memory, side_lines.get(memory.id, {})) for memory in memories]


def _blobs(checkout: Checkout, commit: str, paths: list[str]) -> Iterator[bytes]:
    """The files' bytes, all from one git process. A file that the commit lacks is empty."""
    output = checkout.run("cat-file", "--batch", given="".join(f"{commit}:./{path}\n" for path in paths))
    position = 0
    for _ in paths:
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        position = start + int(size) + 1 if size.isdigit() else start
        yield output[start : position - 1] if size.isdigit() else b""
