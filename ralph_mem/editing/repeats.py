"""Repeats: when a text is stored a second time, the memory that already holds it gains what is new."""

from dataclasses import replace

from ralph_mem.editing import marking
from ralph_mem.editing.locking import refuse_locked
from ralph_mem.errors import LockTimeoutError, Warn
from ralph_mem.formats.fields import as_texts, side_fields, with_extras
from ralph_mem.model import validation
from ralph_mem.model.memory import DEFAULT_PATTERN_TYPE, Memory
from ralph_mem.project.context import Project


def merge_repeat_into(memory: Memory, repeat: Memory) -> Memory:
    """`memory` with the tags, votes, links and other fields of a repeat of it. Where both have one, its own stays."""
    merged = with_extras(memory, side_fields(repeat))
    merged = _not_superseding(merged, memory.id).with_tags([*memory.tags, *repeat.tags])
    if merged.tags == memory.tags:
        return merged
    # Ralph ignores the tags of an entry that has no date.
    return replace(merged, created=memory.created or repeat.created)


def add_repeat(project: Project, stored: Memory, repeat: Memory) -> Memory | None:
    """What `add` does with a text that `stored` already holds. None if that memory is gone by now."""
    before = stored

    def change(old: Memory) -> Memory:
        nonlocal before
        before = old
        return _with_options_of(old, repeat)

    updated = project.store(stored.scope).update([stored], change)
    if not updated:
        return None
    _report(before, updated[0], project.notify)
    _make_current(project, updated[0])
    marking.mark_repeat(project, updated[0])
    return updated[0]


def _with_options_of(old: Memory, repeat: Memory) -> Memory:
    """Options given with a repeat replace the old, except that a pattern gains a story and keeps a chosen type."""
    merged = merge_repeat_into(old, repeat)
    merged = replace(merged, title=repeat.title or old.title, url=repeat.url or old.url)
    if repeat.subtype not in (None, DEFAULT_PATTERN_TYPE):
        merged = replace(merged, subtype=repeat.subtype)
    if "learned_from" in repeat.details:
        stories = as_texts(old.details.get("learned_from")) + as_texts(repeat.details["learned_from"])
        merged = replace(merged, details={**merged.details, "learned_from": ", ".join(dict.fromkeys(stories))})
    return validation.check(merged, before=old, allow_secret=True)


def _report(old: Memory, new: Memory, notify: Warn) -> None:
    notify(f"{new.id} already holds this text, so no second memory was made.")
    for field in ("title", "url", "subtype"):
        was = getattr(old, field)
        now = getattr(new, field)
        if was is not None and was != now:
            notify(f"Its {field} was {was!r}, and is now {now!r}.")


def _make_current(project: Project, memory: Memory) -> None:
    """Adding a superseded text again makes it current. Another scope's lock must not fail the add, or hold it up."""

    def release(newer: Memory) -> Memory:
        return _not_superseding(newer, memory.id)

    with project.index.open(local=True, for_hint=True) as catalog:
        superseding = [other for other in catalog.pointing_at(memory.id) if memory.id in other.supersedes]
    for other in superseding:
        store = project.store(other.scope)
        if other.scope is not memory.scope:
            try:
                refuse_locked(store.files)
            except LockTimeoutError as error:
                project.warn(f"{memory.id} is still superseded by {other.id}. {error}")
                continue
        store.update([other], release)
        project.notify(f"It is no longer superseded by {other.id}.")


def _not_superseding(memory: Memory, memory_id: str) -> Memory:
    return replace(memory, supersedes=tuple(name for name in memory.supersedes if name != memory_id))
