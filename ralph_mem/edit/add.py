"""Adding a memory. A text that is stored a second time makes no new one: the memory that holds it gains what is new."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC
from functools import partial
from pathlib import Path

from ralph_mem.edit import cite
from ralph_mem.formats import render
from ralph_mem.formats.fields import REPEAT_KEY, apply_extras, as_texts, extras_fields
from ralph_mem.formats.items import text_digest
from ralph_mem.formats.kinds import kind_of
from ralph_mem.formats.memories_md import edit
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.merge import set_repeat_mark
from ralph_mem.formats.text import Splice
from ralph_mem.git import queries
from ralph_mem.git.checkouts import Checkouts
from ralph_mem.git.repo import Checkout
from ralph_mem.index.filters import Filter, within_sight
from ralph_mem.index.query import Index
from ralph_mem.model import ids, validation
from ralph_mem.model.errors import ConflictError, GitError, InvalidInputError, LockTimeoutError, NotFoundError
from ralph_mem.model.limits import MAX_ENTRY_BYTES, MAX_FILE_BYTES
from ralph_mem.model.memory import (
    DEFAULT_PATTERN_TYPE,
    MOMENT,
    NOTE_TYPES,
    SIGNAL_TYPES,
    Memory,
    MemoryType,
    Scope,
    timestamp,
)
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.recall.parts import search_stems
from ralph_mem.store import privacy
from ralph_mem.store.base import Added, StoredEntry
from ralph_mem.text.similarity import best_match, full_text

_CLOSE_OVERLAP = 0.5
# A close memory has most of the new one's words, so a few of the longest are enough to find it.
_PROBE_WORDS = 5
_PROBE_MATCHES = 10
# The id of an entry as it is printed, and the first line of its text.
_RECALLED_ENTRY = r"(?m)^### (\S+).*\n> (\S.*)"
_RECALLED_CONTENTS = "=== CONTENTS ===\nEach line has an id"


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
    scope: Scope | None,
) -> Memory:
    """The memory that the options of `add` describe, not yet stored."""
    if memory_type in SIGNAL_TYPES:
        raise InvalidInputError(f"A {memory_type} is recorded with `ralph-mem signal emit-{memory_type}`.")
    memory = Memory.new(memory_type, content, tags, now=project.now)
    memory = replace(memory, title=(title or "").strip() or None, url=(url or "").strip() or None)
    files = [files] if isinstance(files, str) else [str(file) for file in files if file]
    memory = cite.cite(project, memory, files)
    if memory_type is MemoryType.SNIPPET:
        # The code is that of the file which was named, though it lies in another worktree.
        root = Path(Checkouts(project.root).root_for(*files[:1]))
        if root != project.root:
            privacy.refuse_ignored_snippet(root, replace(memory, scope=scope or Scope.PROJECT))
        memory = replace(memory, content=cite.compose_snippet(root, content, memory.files, code))
    return memory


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
    if task := project.current_task:
        memory = replace(memory, task=task.id)
    if memory.memory_type in NOTE_TYPES:
        memory = replace(memory, updated=timestamp(project.now))
    memory = validation.admitted(memory, allow_secret=allow_secret)
    _refuse_own_output(project.index, memory.content)
    if overrides:
        memory = _override(memory, [_find_target(project.index, name) for name in overrides], scope)
    originals = list(dict.fromkeys(_find_target(project.index, name) for name in supersedes))
    for original in originals:
        memory = _supersede(project.index, memory, original)
    if len(originals) > 1:
        from ralph_mem.edit.merge import merge  # Loads the checks against git, which an ordinary add does without.

        memory = validation.admitted(merge(project, memory, originals), allow_secret=allow_secret)
    privacy.refuse_ignored_snippet(project.root, memory)
    close = None
    if not (supersedes or overrides or memory.memory_type in SIGNAL_TYPES or _is_nearly_full(project, memory.scope)):
        close = _find_closest(project.index, memory, within_sight(scope).scope)
    added = _store(project, memory)
    if not allow_secret:
        validation.warn_of_password(added.memory, project.warn)
    if added.is_new and close:
        project.notify(
            f"Close to {close.id}: {render.label(close)}\nIf the new one replaces it, add --supersedes {close.id}."
        )
    return added


def _refuse_own_output(index: Index, text: str) -> None:
    """What an agent was given, stored again, would be recalled beside the original."""
    entries = re.findall(_RECALLED_ENTRY, text) if "### " in text else []
    quoted = []
    if entries:
        with index.open(wait=False) as tables:
            stored = {memory.id: masked(memory).content for memory in tables.with_any_id([name for name, _ in entries])}
        quoted = [name for name, line in entries if line.strip("… \r") in stored.get(name, "\n")]
    if quoted or _RECALLED_CONTENTS in text:
        raise InvalidInputError(
            "The text holds what ralph-mem printed, so that would be stored twice. Give only the new lesson. "
            f"To refer to a memory, write its id{f', as in {quoted[0]}' if quoted else ''}."
        )


def _is_nearly_full(project: Project, scope: Scope) -> bool:
    """Whether a file may have no room for one more memory. Indexing it for a hint would hold up the refusal."""
    files = project.files[scope]
    paths = filter(os.path.isfile, (files.memories, *files.records.values()))
    return any(os.path.getsize(path) > MAX_FILE_BYTES - MAX_ENTRY_BYTES for path in paths)


def _store(project: Project, memory: Memory) -> Added:
    if memory.memory_type is MemoryType.SESSION:
        return _add_session(project, memory)
    store = project.store(memory.scope)
    is_signal = memory.memory_type in SIGNAL_TYPES
    while True:
        [added] = store.add([StoredEntry(memory)], unless_repeated=not is_signal)
        if added.is_new:
            return added

        # If the earlier one was deleted just now, there is nothing to update and the text is new after all.
        if updated := _add_repeat(project, added.memory, memory):
            return Added(updated, is_new=False)


def _find_target(index: Index, name: str) -> Memory:
    """The memory to override or supersede. A locked file is waited for only if the memory is not known without it."""
    try:
        with index.open(wait=False) as tables:
            return tables.find(name)
    except NotFoundError:
        return index.find(name)


def _override(memory: Memory, targets: list[Memory], chosen_scope: Scope | None) -> Memory:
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


def _supersede(index: Index, memory: Memory, target: Memory) -> Memory:
    if memory.scope is Scope.PROJECT and target.scope is not Scope.PROJECT:
        raise InvalidInputError(
            f"{target.id} is {target.scope}, and a committed file must not name it. Pass --scope {target.scope}."
        )
    validation.refuse_stars(target, memory)
    # It also supersedes what the target did, which would otherwise come back when the target is collected.
    with index.open(wait=False) as tables:
        older = [name for name in target.supersedes if tables.with_id(name)]
    return replace(memory, supersedes=tuple(dict.fromkeys([*memory.supersedes, target.id, *older])))


def _find_closest(index: Index, memory: Memory, scope: Scope | None) -> Memory | None:
    """The current memory that is most like this one, if it is close enough to mention."""
    probe = sorted(search_stems(memory.content), key=len, reverse=True)[:_PROBE_WORDS]
    with index.open(wait=False) as tables:
        matches = tables.matches(probe, Filter(scope=scope, superseded=False), _PROBE_MATCHES)
    # No one would supersede a document, and a long one is slow to compare.
    others = sorted(
        (match.memory for match in matches if not match.memory.path), key=lambda each: each.id, reverse=True
    )
    return best_match(full_text(memory), {other: full_text(other) for other in others}, _CLOSE_OVERLAP)


def merge_repeat_into(memory: Memory, repeat: Memory) -> Memory:
    """`memory` with the tags, votes, links and other fields of a repeat of it. Where both have one, its own stays."""
    merged = apply_extras(memory, extras_fields(repeat))
    merged = _stop_superseding(merged, memory.id).with_tags([*memory.tags, *repeat.tags])
    if merged.tags == memory.tags:
        return merged
    # Ralph ignores the tags of an entry that has no date.
    return replace(merged, created=memory.created or repeat.created)


def _add_repeat(project: Project, stored: Memory, repeat: Memory) -> Memory | None:
    """Give `stored` what is new in a repeat of its text. None if that memory is gone by now."""
    before = stored

    def revise(old: Memory) -> Memory:
        """Options given with a repeat replace the old, except that a pattern gains a story and keeps a chosen type."""
        nonlocal before
        before = old
        options = {name: value for name in ("title", "url", "when") if (value := getattr(repeat, name))}
        new = replace(merge_repeat_into(old, repeat), **options)
        if repeat.subtype not in (None, DEFAULT_PATTERN_TYPE):
            new = replace(new, subtype=repeat.subtype)
        if "learned_from" in repeat.details:
            stories = as_texts(old.details.get("learned_from")) + as_texts(repeat.details["learned_from"])
            new = replace(new, details={**new.details, "learned_from": ", ".join(dict.fromkeys(stories))})
        return validation.check(new, before=old, allow_secret=True)

    memory = next(iter(project.store(stored.scope).update([stored], revise)), None)
    if memory is None:
        return None
    project.notify(f"{memory.id} already holds this text, so no second memory was made.")
    for field in ("title", "url", "when", "subtype"):
        was, now = getattr(before, field), getattr(memory, field)
        if was not in (None, now):
            project.notify(f"Its {field} was {was!r}, and is now {now!r}.")
    _make_current(project, memory)
    try:
        _mark_repeat(project, memory)
    except (ConflictError, GitError) as error:
        project.warn(f"A deletion of {memory.id} on another branch would still take this text. {error}")
    return memory


def _mark_repeat(project: Project, memory: Memory) -> None:
    """Record that this branch added a text again, so that the memory outlives a deletion on another branch.

    Git runs the merge driver only on a file that both sides changed, so the mark goes in the memory's own file.
    Only a committed memory is marked, and only off the default branch. A second call changes nothing.
    """
    if memory.scope is not Scope.PROJECT:
        return
    store = project.store(Scope.PROJECT)
    file = store.file_for(memory)
    path = Path(os.path.realpath(store.notes.locate(memory.id) if memory.memory_type in NOTE_TYPES else file.path))
    checkout = Checkout.around(next(folder for folder in path.parents if folder.is_dir()))
    if checkout is None or not (fork := queries.fork_point(checkout)):
        return
    # The fork is part of the mark, since a branch may go on after it was merged, and a name may be used again.
    mark = text_digest(f"{checkout.branch} {fork} {memory.id}")
    if store.defer_repeat(memory, mark) or not _is_committed(checkout, path, memory):
        return
    if file is store.markdown:
        store.markdown.rewrite(partial(_mark_entry, memory.id, mark))
    else:
        store.update([memory], lambda old: replace(old, details={**old.details, REPEAT_KEY: mark}))


def _is_committed(checkout: Checkout, path: Path, memory: Memory) -> bool:
    data = queries.file_at(checkout, "HEAD", path.relative_to(checkout.root).as_posix())
    if not data:
        return False
    if memory.id.encode() in data:
        return True
    # The id of what was written by hand is not in the file.
    return any(each.id == memory.id for _, each in kind_of(path).examine(data, path.stem).items)


def _mark_entry(memory_id: str, mark: str, data: bytes | None) -> bytes | None:
    document = Document(data or b"")
    entry = next((entry for entry in document.entries if entry.memory.id == memory_id), None)
    if entry is None:
        return data
    if entry.lacks_heading:
        # It has no place for a mark until it is in Ralph's form, which any edit would give it too.
        return _mark_entry(memory_id, mark, edit.revise(document, {entry.span: entry.memory}))
    marked = set_repeat_mark(document.at(entry.span), mark, document.newline)
    return document.spliced([Splice(*entry.span, marked)])


def _make_current(project: Project, memory: Memory) -> None:
    """Adding a superseded text again makes it current. Another scope's lock must not fail the add, or hold it up."""
    with project.index.open(local=True, wait=False) as tables:
        superseding = [other for other in tables.pointing_at(memory.id) if memory.id in other.supersedes]
    for other in superseding:
        store = project.store(other.scope)
        if other.scope is not memory.scope:
            try:
                store.refuse_locked()
            except LockTimeoutError as error:
                project.warn(f"{memory.id} is still superseded by {other.id}. {error}")
                continue
        store.update([other], lambda newer: _stop_superseding(newer, memory.id))
        project.notify(f"It is no longer superseded by {other.id}.")


def _stop_superseding(memory: Memory, memory_id: str) -> Memory:
    return replace(memory, supersedes=tuple(name for name in memory.supersedes if name != memory_id))


def _add_session(project: Project, session: Memory) -> Added:
    """Store a new session with its time, which orders it among the signals and the other scopes' sessions.

    Personal ones are numbered as `rai session start` expects: SES-001, SES-002 and so on. It checks no other scope,
    and sessions there keep random ids, which two branches cannot both take.
    """
    moment = project.now.astimezone(UTC).isoformat().replace("+00:00", "Z")
    session = replace(session, details={**session.details, MOMENT: moment})
    store = project.store(session.scope)
    if session.scope is not Scope.PERSONAL:
        return store.add([StoredEntry(session)])[0]
    reserved = reserved_ids(project)
    with store.one_at_a_time():
        numbered = replace(session, id=next_id(project, reserved))
        return store.add([StoredEntry(numbered)])[0]


def next_id(project: Project, reserved: set[str]) -> str:
    """Call it inside `one_at_a_time`, and store the session before that ends."""
    present = project.store(Scope.PERSONAL).records[MemoryType.SESSION].find(None)
    return ids.next_session_id([session.id for session in present], reserved)


def reserved_ids(project: Project) -> set[str]:
    """Those of sessions that may be restored, that a personal one would hide, or that `rai` has a folder for."""
    reserved = set()
    for archive in map(project.archive, (Scope.PERSONAL, Scope.GLOBAL)):
        reserved |= {memory.id for memory in archive.memories() if memory.memory_type is MemoryType.SESSION}
    with project.index.open(local=True, wait=False) as tables:
        reserved.update(session.id for session in tables.memories(Filter(types=[MemoryType.SESSION], hidden=True)))
    reserved.update(project.files[Scope.PERSONAL].session_folders())
    return reserved
