"""Adding a memory."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ralph_mem.errors import InvalidInputError, NotFoundError
from ralph_mem.formats import render
from ralph_mem.index.access import Index
from ralph_mem.index.filters import Filter, within_sight
from ralph_mem.model import validation
from ralph_mem.model.limits import MAX_ENTRY_BYTES, MAX_FILE_BYTES
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType, Scope, timestamp
from ralph_mem.model.similarity import overlap, words_of
from ralph_mem.project import privacy
from ralph_mem.project.context import Project
from ralph_mem.recall.cue import stems_of_query
from ralph_mem.stores.base import Added, Stored

_CLOSE_OVERLAP = 0.5
# A close memory has most of the new one's words, so a few of the longest are enough to find it.
_PROBE_WORDS = 5
_PROBE_MATCHES = 10


def new_memory(
    project: Project,
    memory_type: MemoryType,
    content: str,
    tags: Iterable[str] | str,
    *,
    title: str | None,
    url: str | None,
    files: Iterable[str] | str,
    code: str | None,
) -> Memory:
    """The memory that the options of `add` describe, not yet stored."""
    if memory_type in SIGNAL_TYPES:
        raise InvalidInputError(f"A {memory_type} is recorded with `ralph-mem signal emit-{memory_type}`.")
    if isinstance(files, str):
        files = [files]
    memory = replace(Memory.new(memory_type, content, tags, now=project.now), title=title, url=url)
    if not files and memory_type is not MemoryType.SNIPPET:
        return memory
    from ralph_mem.editing import citing

    citations = citing.citations_of(project.root, files, project.notify)
    if memory_type is MemoryType.SNIPPET:
        memory = replace(memory, content=citing.snippet_text(project.root, content, citations, code))
    return citing.with_citations(project.root, memory, citations)


def add(
    project: Project,
    memory: Memory,
    scope: Scope | None,
    *,
    supersedes: Sequence[str] = (),
    overrides: Sequence[str] = (),
    allow_secret: bool = False,
) -> Added:
    """Store a new memory, or put its tags and options on the one that already has its text."""
    memory = replace(memory, scope=scope or Scope.PROJECT)
    if task := project.tasks.current:
        memory = replace(memory, task=task.id)
    if memory.memory_type in NOTE_TYPES:
        memory = replace(memory, updated=timestamp(project.now))
    memory = validation.admitted(memory, allow_secret=allow_secret)
    if overrides:
        memory = _overriding(memory, [_find_target(project.index, name) for name in overrides], scope)
    for name in supersedes:
        memory = _superseding(project.index, memory, _find_target(project.index, name))
    privacy.refuse_ignored_snippet(project.root, memory)
    close = None
    if not (supersedes or overrides or memory.memory_type in SIGNAL_TYPES or _is_nearly_full(project, memory.scope)):
        close = _closest(project.index, memory, within_sight(scope).scope)
    added = _store(project, memory)
    if not allow_secret:
        validation.warn_of_password(added.memory, project.warn)
    if added.is_new and close:
        project.notify(
            f"Close to {close.id}: {render.label(close)}\nIf the new one replaces it, add --supersedes {close.id}."
        )
    return added


def _is_nearly_full(project: Project, scope: Scope) -> bool:
    """Whether a file may have no room for one more memory. Indexing it for a hint would hold up the refusal."""
    files = project.files[scope]
    paths = filter(os.path.isfile, (files.memories, *files.records.values()))
    return any(os.path.getsize(path) > MAX_FILE_BYTES - MAX_ENTRY_BYTES for path in paths)


def _store(project: Project, memory: Memory) -> Added:
    if memory.memory_type is MemoryType.SESSION:
        from ralph_mem.editing import sessions

        return sessions.add(project, memory)
    store = project.store(memory.scope)
    is_signal = memory.memory_type in SIGNAL_TYPES
    while True:
        [added] = store.add([Stored(memory)], unless_repeated=not is_signal)
        if added.is_new:
            return added
        from ralph_mem.editing import repeats

        # If the earlier one was deleted just now, there is nothing to update and the text is new after all.
        if updated := repeats.add_repeat(project, added.memory, memory):
            return Added(updated, is_new=False)


def _find_target(index: Index, name: str) -> Memory:
    """The memory to override or supersede. A locked file is waited for only if the memory is not known without it."""
    try:
        with index.open(for_hint=True) as catalog:
            return catalog.find(name)
    except NotFoundError:
        return index.find(name)


def _overriding(memory: Memory, targets: list[Memory], chosen_scope: Scope | None) -> Memory:
    if chosen_scope is None and any(target.scope is not Scope.GLOBAL for target in targets):
        memory = replace(memory, scope=Scope.PERSONAL)
    for target in targets:
        if memory.scope.rank >= target.scope.rank:
            raise InvalidInputError(
                f"A {memory.scope} memory cannot override the {target.scope} memory {target.id}. "
                "Choose a higher --scope, or use --supersedes."
            )
    first = targets[0]
    if memory.subtype and first.subtype and memory.memory_type is first.memory_type:
        # To `rai`, an override is a record with the same id.
        memory = replace(memory, id=first.id)
    return replace(memory, overrides=tuple(dict.fromkeys(target.id for target in targets)))


def _superseding(index: Index, memory: Memory, target: Memory) -> Memory:
    if memory.scope is Scope.PROJECT and target.scope is not Scope.PROJECT:
        raise InvalidInputError(
            f"{target.id} is {target.scope}, and a committed file must not name it. Pass --scope {target.scope}."
        )
    validation.refuse_stars(target, memory)
    # It also supersedes what the target did, which would otherwise come back when the target is collected.
    with index.open(for_hint=True) as catalog:
        older = [name for name in target.supersedes if catalog.with_id(name)]
    return replace(memory, supersedes=tuple(dict.fromkeys([*memory.supersedes, target.id, *older])))


def _closest(index: Index, memory: Memory, scope: Scope | None) -> Memory | None:
    """The current memory that is most like this one, if it is close enough to mention."""
    probe = sorted(stems_of_query(memory.content), key=len, reverse=True)[:_PROBE_WORDS]
    with index.open(for_hint=True) as catalog:
        matches = catalog.matches(probe, Filter(scope=scope, superseded=False), _PROBE_MATCHES)
    words = words_of(memory)

    def likeness(other: Memory) -> float:
        return overlap(words, words_of(other))

    def likeness_then_id(other: Memory) -> tuple[float, str]:
        return likeness(other), other.id

    # No one would supersede a document, and a long one is slow to compare.
    closest = max((match.memory for match in matches if not match.memory.path), key=likeness_then_id, default=None)
    if closest and likeness(closest) >= _CLOSE_OVERLAP:
        return closest
    return None
