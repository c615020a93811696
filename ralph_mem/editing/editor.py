"""Editing in the user's editor. No lock is held meanwhile; the result is merged with what others wrote."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ralph_mem.editing import changing, removing
from ralph_mem.errors import ConflictError, InvalidInputError, NotFoundError, RalphMemError
from ralph_mem.files import reading, writing
from ralph_mem.formats import ralph
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import Text, readable
from ralph_mem.merging.markdown import merge_markdown
from ralph_mem.merging.values import merge_text
from ralph_mem.model import ids, validation
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Stored


def edit_file(project: Project, editor: str, scope: Scope, *, allow_secret: bool) -> None:
    store = project.store(scope)
    base = store.markdown.read() or ralph.BLANK_FILE
    removal = removing.new_removal(project, scope)
    with _edited(project, editor, base) as edited:
        if edited == base:
            return
        known = {entry.memory.id: entry.memory for entry in Document(base).entries}
        for entry in Document(edited).entries:
            validation.check(entry.memory, before=known.get(entry.memory.id), allow_secret=allow_secret)

        def transform(current: bytes | None) -> bytes:
            merged = edited if current in (None, base) else _merged(project, base, edited, current or b"")
            kept = {entry.memory.id for entry in Document(merged).entries}
            before = Document(current or b"")
            if gone := [entry for entry in before.entries if entry.memory.id not in kept]:
                side = store.markdown.side_file()
                stored = [store.markdown.stored(before, entry, side) for entry in gone]
                removal.keep(stored, "removed in the editor")
            return merged

        store.markdown.rewrite(transform)


def _merged(project: Project, base: bytes, edited: bytes, current: bytes) -> bytes:
    outcome = merge_markdown(base, edited, current)
    if outcome.conflicts:
        raise ConflictError(f"Someone else changed {', '.join(outcome.conflicts)} while you were editing.")
    for notice in outcome.notices:
        project.warn(notice)
    return outcome.data


def edit_text(project: Project, editor: str, memory: Memory, *, allow_secret: bool) -> Memory:
    with _edited(project, editor, f"{memory.content}\n".encode()) as edited:
        text = readable(Text(edited).data)
        text = (text if "\r" in memory.content else text.replace("\r\n", "\n")).removesuffix("\n")

        def revise(current: Memory) -> Memory:
            if (merged := merge_text(memory.content, text, current.content)) is None:
                raise ConflictError(f"Someone else changed the text of {memory.id} while you were editing.")
            return current.revised(content=merged)

        try:
            return changing.edit(project, memory, revise, allow_secret=allow_secret)
        except NotFoundError:
            if text == memory.content:
                raise
        kept = changing.edited(project, revise, memory, allow_secret=allow_secret)
        project.warn(f"{memory.id} was deleted while you were editing it; the edit is kept")
        return project.store(memory.scope).add([Stored(kept)])[0].memory


@contextmanager
def _edited(project: Project, editor: str, data: bytes) -> Iterator[bytes]:
    """What the user saved. The draft is kept unless all that is done with it succeeds."""
    personal = project.files[Scope.PERSONAL]
    personal.make_private()
    draft = personal.folder / f"draft-{ids.token()}.md"
    writing.overwrite(draft, data)
    try:
        _run(editor, draft)
        yield reading.read(draft) or b""
    except RalphMemError as error:
        if reading.read(draft) not in (None, data):
            raise type(error)(f"{error} Nothing was saved; your text is kept in {draft}") from error
        writing.overwrite(draft, None)
        raise
    writing.overwrite(draft, None)


def _run(editor: str, draft: Path) -> None:
    quoted = subprocess.list2cmdline([draft]) if os.name == "nt" else shlex.quote(str(draft))
    # Through the shell, as git does, since the variable may hold arguments.
    if status := subprocess.call(f"{editor} {quoted}", shell=True):
        raise InvalidInputError(f"The editor ({editor}) ended with status {status}.")
