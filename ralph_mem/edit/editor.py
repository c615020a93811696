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
    with _saved_in_editor(editor, base, project.files[Scope.PERSONAL]) as saved:
        if saved == base:
            return
        _check_entries(base, saved, allow_secret=allow_secret)

        def transform(current: bytes | None) -> bytes:
            merged = _merged(base, saved, current, project.warn)
            if removed := _removed_entries(markdown, current or b"", merged):
                removal.keep(removed, "removed in the editor")
            return merged

        markdown.rewrite(transform)
    _record_allowed_secrets(markdown, _changed_entries(base, saved), allow_secret=allow_secret)


def edit_text(project: Project, editor: str, memory: Memory, *, allow_secret: bool) -> Memory:
    """Edit one memory's text."""
    with _saved_in_editor(editor, f"{memory.content}\n".encode(), project.files[Scope.PERSONAL]) as saved:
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
        kept = change.edited(store, project.now, revise, memory, allow_secret=allow_secret)
        project.warn(f"{memory.id} was deleted while you were editing it; the edit is kept")
        [added] = store.add([StoredEntry(kept)])
        return added.memory


def _check_entries(base: bytes, saved: bytes, *, allow_secret: bool) -> None:
    before = {entry.memory.id: entry.memory for entry in Document(base).entries}
    for entry in Document(saved).entries:
        validation.check(entry.memory, before=before.get(entry.memory.id), allow_secret=allow_secret)


def _changed_entries(base: bytes, saved: bytes) -> list[Memory]:
    before = {entry.memory for entry in Document(base).entries}
    return [entry.memory for entry in Document(saved).entries if entry.memory not in before]


def _record_allowed_secrets(markdown: MemoriesFile, changed: list[Memory], *, allow_secret: bool) -> None:
    """Allow the credentials in the entries that the user changed, and forget those that were taken out."""
    side = markdown.side_file()
    allowed = {}
    for memory in map(side.annotate, changed):
        digests = memory.allowed_secrets
        if allow_secret:
            digests = secrets.allowing_all(memory).allowed_secrets
        if digests or memory.allowed_secrets:
            allowed[memory.id] = digests

    def record(memory: Memory) -> Memory:
        return secrets.without_unused_digests(replace(memory, allowed_secrets=allowed[memory.id]))

    if allowed:
        markdown.update(set(allowed), record)


def _merged(base: bytes, saved: bytes, current: bytes | None, warn: Warn) -> bytes:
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
    removed = [entry for entry in document.entries if entry.memory.id not in kept]
    if not removed:
        return []
    side = markdown.side_file()
    return [markdown.stored(document, entry, side) for entry in removed]


@contextmanager
def _saved_in_editor(editor: str, data: bytes, personal: ScopeFiles) -> Iterator[bytes]:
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
    # It runs through the shell, as it does for git, since the variable may hold arguments.
    status = subprocess.call(f"{editor} {_quoted(draft)}", shell=True)
    if status:
        raise InvalidInputError(f"The editor ({editor}) ended with status {status}.")


def _quoted(path: Path) -> str:
    if os.name == "nt":
        return subprocess.list2cmdline([path])
    return shlex.quote(str(path))
