"""Recording that a branch added a text again, so that the memory outlives a deletion on another branch.

Git runs the merge driver only on a file that both sides changed, so the mark goes in the memory's own file.
"""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.errors import ConflictError, GitError
from ralph_mem.formats import markdown_edits, repeat_marks
from ralph_mem.formats.amendments import Action, text_digest
from ralph_mem.formats.deltas import Delta
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import Splice
from ralph_mem.git import default_branch, questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.model.memory import NOTE_TYPES, Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.kinds import kind_of
from ralph_mem.stores.pending_scope import PendingScopeStore
from ralph_mem.stores.scope import ScopeStore


def mark_repeat(project: Project, memory: Memory) -> None:
    """Only a committed memory is marked, and only off the default branch. A second call changes nothing."""
    if memory.scope is not Scope.PROJECT:
        return
    try:
        _mark(project, memory)
    except (ConflictError, GitError) as error:
        project.warn(f"A deletion of {memory.id} on another branch would still take this text. {error}")


def _mark(project: Project, memory: Memory) -> None:
    store = project.store(Scope.PROJECT)
    path = _file_of(store, memory)
    checkout = Checkout.around(next(folder for folder in path.parents if folder.is_dir()))
    if checkout is None:
        return
    fork = default_branch.fork_point(checkout)
    if not fork:
        return
    # The fork is part of the mark, since a branch may go on after it was merged, and a name may be used again.
    mark = text_digest(f"{checkout.branch} {fork} {memory.id}")
    if isinstance(store, PendingScopeStore) and _is_deferred(project, store, memory):
        _add_amendment(project, store, memory, mark)
    elif not _is_committed(checkout, path, memory):
        return
    elif store.home_of(memory) is store.markdown:
        store.markdown.rewrite(partial(_with_marked_entry, memory.id, mark))
    else:
        store.update([memory], partial(_with_marked_details, mark))


def _file_of(store: ScopeStore, memory: Memory) -> Path:
    if memory.memory_type in NOTE_TYPES:
        path = store.notes.file_of(memory.id)
    else:
        path = store.home_of(memory).path
    return Path(os.path.realpath(path))


def _is_deferred(project: Project, store: PendingScopeStore, memory: Memory) -> bool:
    return project.settings.is_on("pull_requests") or store.view([memory.id]).is_touched(memory.id)


def _is_committed(checkout: Checkout, path: Path, memory: Memory) -> bool:
    data = questions.file_at(checkout, "HEAD", path.relative_to(checkout.root).as_posix())
    if not data:
        return False
    if memory.id.encode() in data:
        return True
    # The id of what was written by hand is not in the file.
    return any(each.id == memory.id for _, each in kind_of(path).examine(data, path.stem).memories)


def _add_amendment(project: Project, store: PendingScopeStore, memory: Memory, mark: str) -> None:
    with store.folder.locked():
        view = store.view([memory.id])
        present = view.by_id.get(memory.id)
        if present is None or view.own_file(memory.id) or mark in view.repeats_of(memory.id):
            return
        same_text = Delta({"content": present.content}, {}, {})
        amendment = view.amendment(present, project.now, Action.CHANGE, same_text)
        store.folder.append([amendment._replace(name=mark)], project.now)


def _with_marked_entry(memory_id: str, mark: str, data: bytes | None) -> bytes | None:
    document = Document(data or b"")
    entry = next((entry for entry in document.entries if entry.memory.id == memory_id), None)
    if entry is None:
        return data
    if entry.lacks_heading:
        # It has no place for a mark until it is in Ralph's form, which any edit would give it too.
        return _with_marked_entry(memory_id, mark, markdown_edits.revise(document, {entry.span: entry.memory}))
    marked = repeat_marks.with_mark(document.at(entry.span), mark, document.newline)
    return document.spliced([Splice(*entry.span, marked)])


def _with_marked_details(mark: str, memory: Memory) -> Memory:
    return replace(memory, details={**memory.details, repeat_marks.KEY: mark})
