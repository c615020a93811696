"""Adding a memory."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ralph_mem.errors import InvalidInputError, RalphMemError
from ralph_mem.formats import render, snippet
from ralph_mem.formats.fields import as_texts, side_fields, with_extras
from ralph_mem.index.filters import Filter
from ralph_mem.model import validation
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import DEFAULT_PATTERN_TYPE, NOTE_TYPES, SIGNAL_TYPES, Memory, Scope, timestamp
from ralph_mem.model.similarity import overlap, words_of
from ralph_mem.model.words import query_terms
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Stored

_CLOSE = 0.5
# A close memory has most of the new one's words, so a few of the longest are enough to find it.
_PROBE_WORDS = 5


def add(
    project: Project,
    memory: Memory,
    scope: Scope | None,
    *,
    supersedes: str | None = None,
    overrides: str | None = None,
    allow_secret: bool = False,
) -> Memory:
    """Store a new memory, or put its tags and options on the one that already has its text."""
    memory = replace(
        memory, scope=scope or Scope.PROJECT, task=project.tasks.current.id if project.tasks.current else None
    )
    if memory.memory_type in NOTE_TYPES:
        memory = replace(memory, updated=timestamp(project.now))
    validation.check(memory, allow_secret=allow_secret)
    if overrides:
        memory = _overriding(project, memory, overrides, scope)
    if supersedes:
        memory = _superseding(project, memory, supersedes)
    is_signal = memory.memory_type in SIGNAL_TYPES
    close = None if is_signal or supersedes or overrides else _closest(project, memory)
    store = project.store(memory.scope)
    earlier: list[Memory] = []

    def repeat(old: Memory) -> Memory:
        earlier.append(old)
        return _repeated(old, memory)

    while True:
        [(stored, is_new)] = store.add([Stored(memory)], unless_repeated=not is_signal)
        if is_new:
            break
        # If it was deleted just now there is nothing to update, and the text is new after all.
        for updated in store.update([stored], repeat):
            _report_repeat(project, earlier[-1], updated)
            _reinstate(project, updated)
            return updated
    if close:
        project.notify(
            f"Close to {close.id}: {render.label(close)}\nIf the new one replaces it, add --supersedes {close.id}."
        )
    _collect_after(project, stored)
    return stored


def merge_repeat_into(memory: Memory, repeat: Memory) -> Memory:
    """`memory` with the tags, votes, links and other fields of a repeat of it. Where both have one, its own stays."""
    merged = with_extras(memory, side_fields(repeat))
    supersedes = tuple(name for name in merged.supersedes if name != memory.id)
    merged = replace(merged, supersedes=supersedes).with_tags([*memory.tags, *repeat.tags])
    # Ralph ignores the tags of an entry that has no date.
    return merged if merged.tags == memory.tags else replace(merged, created=memory.created or repeat.created)


def _repeated(old: Memory, new: Memory) -> Memory:
    """Options given with a repeat replace the old, except that a pattern gains a story and keeps a chosen type."""
    merged = replace(merge_repeat_into(old, new), title=new.title or old.title, url=new.url or old.url)
    if new.subtype not in (None, DEFAULT_PATTERN_TYPE):
        merged = replace(merged, subtype=new.subtype)
    if "learned_from" in new.details:
        stories = as_texts(old.details.get("learned_from")) + as_texts(new.details["learned_from"])
        merged = replace(merged, details={**merged.details, "learned_from": ", ".join(dict.fromkeys(stories))})
    return validation.check(merged, before=old, allow_secret=True)


def _report_repeat(project: Project, old: Memory, new: Memory) -> None:
    project.notify(f"{new.id} already holds this text, so no second memory was made.")
    for field in ("title", "url", "subtype"):
        if getattr(old, field) not in (None, getattr(new, field)):
            project.notify(f"Its {field} was {getattr(old, field)!r}, and is now {getattr(new, field)!r}.")


def _reinstate(project: Project, new: Memory) -> None:
    """To say a thing again is to say that it holds again."""
    pointing = project.ask(lambda catalog: catalog.pointing_at(new.id), local=True)
    for other in (memory for memory in pointing if new.id in memory.supersedes):
        project.store(other.scope).update(
            [other], lambda each: replace(each, supersedes=tuple(name for name in each.supersedes if name != new.id))
        )
        project.notify(f"It is no longer superseded by {other.id}.")


def cited(project: Project, files: Iterable[str]) -> tuple[str, ...]:
    """Citations relative to the root, so that they hold in every clone."""
    citations = []
    for written in [files] if isinstance(files, str) else files:
        if "://" in str(written):
            raise InvalidInputError(f"{written} is a URL, not a file. Give it with --url.")
        citation = Citation.parse(str(written))
        full = os.path.normpath(project.root / citation.path)
        if not Path(full).is_relative_to(project.root):
            full = os.path.realpath(full)
        if not Path(full).is_relative_to(project.root):
            raise InvalidInputError(f"{citation.path} is outside the project {project.root}, so it cannot be cited.")
        if citation.first == 0 or (citation.last is not None and citation.last < (citation.first or 0)):
            raise InvalidInputError(f"{written} is not a range of lines. Write it as PATH:FIRST-LAST, counting from 1.")
        if not os.path.exists(full):
            project.notify(f"{citation.path} does not exist, so the memory will show as stale.")
        citations.append(str(citation._replace(path=Path(full).relative_to(project.root).as_posix())))
    return tuple(dict.fromkeys(citations))


def snippet_text(project: Project, description: str, files: tuple[str, ...], code: str | None) -> str:
    """The description and the code, which is copied from the first cited file unless it is given."""
    citation = Citation.parse(files[0]) if files else None
    if code is None and citation:
        from ralph_mem.project.code import lines_of

        lines = lines_of(project.root, citation.path)
        if lines is None:
            raise InvalidInputError(f"Cannot copy from {citation.path}: it is not a readable file in the project.")
        last = citation.last or citation.first or len(lines)
        if last > len(lines):
            raise InvalidInputError(f"{citation.path} has only {len(lines)} lines, so {citation} cannot be copied.")
        code = "\n".join(lines[(citation.first or 1) - 1 : last])
    if code is None and snippet.split(description)[1] is not None:
        return description
    if not (code and code.strip()):
        raise InvalidInputError("A snippet needs code. Pass --file PATH:FIRST-LAST, or pipe the code to stdin.")
    return snippet.compose(description, code, citation.path if citation else None)


def _overriding(project: Project, memory: Memory, name: str, scope: Scope | None) -> Memory:
    target = project.index.find(name)
    if scope is None and target.scope is not Scope.GLOBAL:
        memory = replace(memory, scope=Scope.PERSONAL)
    if memory.scope.rank >= target.scope.rank:
        raise InvalidInputError(
            f"A {memory.scope} memory cannot override the {target.scope} memory {target.id}. "
            "Choose a higher --scope, or use --supersedes."
        )
    # To `rai`, an override is a record with the same id.
    is_record = memory.subtype and target.subtype and memory.memory_type is target.memory_type
    return replace(memory, id=target.id if is_record else memory.id, overrides=(target.id,))


def _superseding(project: Project, memory: Memory, name: str) -> Memory:
    target = project.index.find(name)
    if memory.scope is Scope.PROJECT and target.scope is not Scope.PROJECT:
        raise InvalidInputError(
            f"{target.id} is {target.scope}, and a committed file must not name it. Pass --scope {target.scope}."
        )
    # With those that the target retired, or they would come back when it is collected.
    older = project.ask(lambda catalog: [name for name in target.supersedes if catalog.with_id(name)])
    return replace(memory, supersedes=(target.id, *older))


def _closest(project: Project, memory: Memory) -> Memory | None:
    words = words_of(memory)
    probe = sorted(query_terms(memory.content), key=len, reverse=True)[:_PROBE_WORDS]
    with project.index.open(for_hint=True) as catalog:
        matches = catalog.matches(probe, Filter(superseded=False), 10)
    likeness, closest = max(
        ((overlap(words, words_of(other)), other) for _, other in matches),
        key=lambda pair: (pair[0], pair[1].id),
        default=(0.0, None),
    )
    return closest if likeness >= _CLOSE else None


def _collect_after(project: Project, added: Memory) -> None:
    if not project.settings.number(f"limits.{added.memory_type}"):
        return
    from ralph_mem.upkeep import gc

    try:
        gc.after_adding(project, added)
    except RalphMemError as error:
        # The memory is stored, and a failure here must not say otherwise.
        project.warn(f"Garbage collection was skipped. {error}")
