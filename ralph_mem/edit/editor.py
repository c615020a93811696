"""Editing in the user's editor. No lock is held meanwhile; the result is merged with what others wrote."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ralph_mem.edit import change, delete
from ralph_mem.files import read, write
from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.merge import merge_markdown
from ralph_mem.formats.merge import merge_text
from ralph_mem.formats.text import Text, readable
from ralph_mem.model import ids, secrets, validation
from ralph_mem.model.errors import ConflictError, InvalidInputError, NotFoundError, RalphMemError, Warn
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.base import StoredEntry
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.memories_md import MemoriesFile


def edit_file(project: Project, editor: str, scope: Scope, *, allow_secret: bool) -> None:
    """Edit all of a scope's memories.md. The entries that the user removes are archived."""
    markdown = project.store(scope).markdown
    base = markdown.read() or ralph.BLANK_FILE
    removal = delete.new_removal(project, scope)
    with _open_in_editor(editor, base, project.files[Scope.PERSONAL]) as saved:
        if saved == base:
            return
        before = {entry.memory.id: entry.memory for entry in Document(base).entries}
        after = [entry.memory for entry in Document(saved).entries]
        for memory in after:
            validation.check(memory, before=before.get(memory.id), allow_secret=allow_secret)

        def transform(current: bytes | None) -> bytes:
            merged = _merge(base, saved, current, project.warn)
            if removed := _removed_entries(markdown, current or b"", merged):
                removal.keep(removed, "removed in the editor")
            return merged

        markdown.rewrite(transform)
    changed = [memory for memory in after if memory != before.get(memory.id)]
    _record_allowed_secrets(markdown, changed, allow_secret=allow_secret)


def edit_text(project: Project, editor: str, memory: Memory, *, allow_secret: bool) -> Memory:
    """Edit one memory's text."""
    with _open_in_editor(editor, f"{memory.content}\n".encode(), project.files[Scope.PERSONAL]) as saved:
        text = readable(Text(saved).data)
        if "\r" not in memory.content:
            text = text.replace("\r\n", "\n")
        text = text.removesuffix("\n")

        def revise(current: Memory) -> Memory:
            merged = merge_text(memory.content, text, current.content)
            if merged is None:
                raise ConflictError(f"Someone else changed the text of {memory.id} while you were editing.")
            return current.revised(content=merged)

        try:
            return change.edit(project, memory, revise, allow_secret=allow_secret)
        except NotFoundError:
            if text == memory.content:
                raise
        store = project.store(memory.scope)
        kept = change.apply_edit(store, project.now, revise, memory, allow_secret=allow_secret)
        project.warn(f"{memory.id} was deleted while you were editing it; the edit is kept")
        [added] = store.add([StoredEntry(kept)])
        return added.memory


def _record_allowed_secrets(markdown: MemoriesFile, changed: list[Memory], *, allow_secret: bool) -> None:
    """Allow the credentials in the entries that the user changed, and forget those that were taken out."""
    side = markdown.side_file()
    allowed = {}
    for memory in map(side.apply, changed):
        digests = memory.allowed_secrets
        if allow_secret:
            digests = secrets.allowing_all(memory).allowed_secrets
        if digests or memory.allowed_secrets:
            allowed[memory.id] = digests

    def record(memory: Memory) -> Memory:
        return secrets.without_unused_digests(replace(memory, allowed_secrets=allowed[memory.id]))

    if allowed:
        markdown.update(set(allowed), record)


def _merge(base: bytes, saved: bytes, current: bytes | None, warn: Warn) -> bytes:
    """What the user saved, with what others have written since `base`."""
    if current is None or current == base:
        return saved
    outcome = merge_markdown(base, saved, current)
    if outcome.conflicts:
        raise ConflictError(f"Someone else changed {', '.join(outcome.conflicts)} while you were editing.")
    for notice in outcome.notices:
        warn(notice)
    return outcome.data


def _removed_entries(markdown: MemoriesFile, before: bytes, after: bytes) -> list[StoredEntry]:
    kept = {entry.memory.id for entry in Document(after).entries}
    document = Document(before)
    return markdown.stored_entries(document, [entry for entry in document.entries if entry.memory.id not in kept])


@contextmanager
def _open_in_editor(editor: str, data: bytes, personal: ScopeFiles) -> Iterator[bytes]:
    """Open a draft of `data`, and give what the user saved. If the block fails, a changed draft is kept."""
    personal.make_private()
    draft = personal.folder / f"draft-{ids.token()}.md"
    write.overwrite(draft, data)
    try:
        _run(editor, draft)
        yield read.read(draft) or b""
    except RalphMemError as error:
        if read.read(draft) not in (None, data):
            raise type(error)(f"{error} Nothing was saved; your text is kept in {draft}") from error
        write.overwrite(draft, None)
        raise
    write.overwrite(draft, None)


def _run(editor: str, draft: Path) -> None:
    quoted = subprocess.list2cmdline([draft]) if os.name == "nt" else shlex.quote(str(draft))
    # It runs through the shell, as it does for git, since the variable may hold arguments.
    if status := subprocess.call(f"{editor} {quoted}", shell=True):
        raise InvalidInputError(f"The editor ({editor}) ended with status {status}.")
