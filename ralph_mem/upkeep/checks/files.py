"""Checks of the memory files themselves: damage, conflicts, shared ids and credentials.

Finding the credentials in a memory file, without ever quoting one.

The check for text in a memories.md that is in no memory, and so reaches no agent.

Resolving the conflict markers that a merge without our driver left, by the driver's rules.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.items import PendingChange, as_memory
from ralph_mem.formats.kinds import KINDS, MARKDOWN, Examined, FileKind
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import FEWEST_WORDS_OF_STATEMENT
from ralph_mem.formats.memories_md.merge import Block, blocks_of, merge_markdown
from ralph_mem.formats.memories_md.outline import Masked
from ralph_mem.formats.text import CONFLICT_MESSAGE, Text, add_final_newline, readable
from ralph_mem.git.queries import file_at
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids, secrets
from ralph_mem.model.errors import ConflictError, GitError, StorageError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.model.secrets import masked_text
from ralph_mem.project import Project
from ralph_mem.store import settings
from ralph_mem.store.base import same_memory
from ralph_mem.store.memory_files import list_files, locked_path, read_memory_file
from ralph_mem.store.store import Store
from ralph_mem.upkeep.checks import git
from ralph_mem.upkeep.findings import GIT_FAILED, Finding, Fix

_CREDENTIAL_ADVICE = "Revoke it, then use `edit` or `delete --purge`"


def check_credentials(store: Store, path: Path, file: Examined) -> list[Finding]:
    """One for each line with a credential.

    Prose is committed too, so every line counts. So do the parsed records, where escapes hide the text.
    """
    whole = readable(file.text.data)
    if not secrets.kind_in(whole) and path.suffix != ".jsonl":
        return []
    lines = dict(enumerate(whole.split("\n"), start=1))
    by_line: dict[int | None, Finding] = {}
    for memory, numbers in _holders(store, path, file, len(lines)):
        for finding in _in_memory(memory, path, {number: lines[number] for number in numbers}):
            if finding.is_fault or finding.line not in by_line:
                by_line[finding.line] = finding
    for number, line in lines.items():
        if number not in by_line and (kind := secrets.kind_in(line)):
            by_line[number] = Finding(
                "credential", f"looks like a credential ({kind}). {_CREDENTIAL_ADVICE}", path, number
            )
    return [by_line[number] for number in lines if number in by_line]


def _holders(store: Store, path: Path, file: Examined, last_line: int) -> list[tuple[Memory, range]]:
    """Each memory that holds a credential, with its extras, and the numbers of its lines up to the next memory."""
    holders = []
    for position, (offset, item) in enumerate(file.items):
        memory = as_memory(item)
        if isinstance(item, PendingChange):
            # The values that it drops are committed too.
            memory = replace(memory, details=item.as_fields())
        if not secrets.credentials_in(memory):
            continue
        first = file.text.line_number(offset)
        end = last_line + 1
        if position + 1 < len(file.items):
            next_offset, _ = file.items[position + 1]
            end = file.text.line_number(next_offset)
        holders.append((memory, range(first, max(end, first + 1))))
    if holders and path == store.markdown.path:
        side = store.markdown.side_file()
        return [(side.annotate(memory), numbers) for memory, numbers in holders]
    return holders


def _in_memory(memory: Memory, path: Path, lines: dict[int, str]) -> Iterator[Finding]:
    name = secrets.masked_text(memory.id)
    for kind, match in secrets.credentials_in(memory):
        is_masked = secrets.digest(match) not in memory.allowed_secrets
        message = f"{name} holds a credential ({kind}) that was stored with --allow-secret, so agents are given it"
        if is_masked:
            message = (
                f"{name} holds what looks like a credential ({kind}), which is masked for agents. {_CREDENTIAL_ADVICE}"
            )
        opening = match[0].splitlines()[0]
        numbers = [number for number, line in lines.items() if opening in line]
        for number in numbers or [min(lines)]:
            yield Finding("credential", message, path, number, is_fault=is_masked)


class _InGit(NamedTuple):
    """The versions of a file that git keeps while a merge is unfinished. Each is empty if git has none."""

    #: With its markers, before anyone wrote to it again.
    as_left: bytes = b""
    base: bytes = b""
    ours: bytes = b""
    theirs: bytes = b""

    @property
    def is_unmerged(self) -> bool:
        return bool(self.base or self.ours or self.theirs)


def resolved(checkout: Checkout | None, kind: FileKind, path: Path, data: bytes) -> bytes:
    """The file with fewer conflicts, or `data` itself if none can be resolved. What was written since is kept."""
    text = Text(data)
    if not text.conflicts:
        return data
    in_git = _versions_in_git(checkout, path)
    marked_bases = [conflict.base for conflict in text.conflicts]
    if kind.is_one_memory and not in_git.is_unmerged and not all(marked_bases):
        # With no sign of a merge, the markers may be what the note is about.
        return data
    base = in_git.base or _side(text, "base")
    ours = _side(text, "ours")
    theirs = _side(text, "theirs")
    as_left = Text(in_git.as_left)
    try:
        if kind is MARKDOWN and in_git.is_unmerged and as_left.conflicts:
            ours = _branchs_file(_side(as_left, "ours"), ours, in_git.ours)
            theirs = _branchs_file(_side(as_left, "theirs"), theirs, in_git.theirs)
        outcome = kind.format.merge(path.stem, base, ours, theirs, partly_merged=True)
    except ConflictError:
        return data
    if outcome.conflicts and any(marked_bases) and not in_git.base:
        # Our markers show no base, and these hold its only copy. Without it, two edits would pass for two additions.
        return data
    if _is_less_conflicted(Text(outcome.data), text):
        return outcome.data
    return data


def _versions_in_git(checkout: Checkout | None, path: Path) -> _InGit:
    if checkout is None or not path.is_relative_to(checkout.root):
        return _InGit()
    relative = Path(os.path.relpath(path, checkout.root)).as_posix()
    return _InGit(
        as_left=file_at(checkout, "AUTO_MERGE", relative),
        base=file_at(checkout, ":1", relative),
        ours=file_at(checkout, ":2", relative),
        theirs=file_at(checkout, ":3", relative),
    )


def _side(text: Text, name: str) -> bytes:
    """The file with each conflict replaced by its part of this name: base, ours or theirs."""
    return text.resolved(attrgetter(name))


def _branchs_file(side_as_left: bytes, side_now: bytes, in_git: bytes) -> bytes:
    """One branch's own file, with what was written since the merge.

    A side of the markers is not that. It has the other branch's lines wherever git could place them, which
    can be half of a move: an entry twice, or a section's heading twice or not at all.
    """
    outcome = merge_markdown(side_as_left, side_now, in_git)
    if outcome.conflicts:
        return side_now
    return outcome.data


def _is_less_conflicted(after: Text, before: Text) -> bool:
    if len(after.conflicts) < len(before.conflicts):
        return True
    return _memories_in_conflicts(after) < _memories_in_conflicts(before)


def _memories_in_conflicts(text: Text) -> int:
    """The number of entries and records between markers."""
    inside = b"\n".join(text.at(conflict.whole) for conflict in text.conflicts)
    return inside.count(b"\n### ") + inside.count(b"\n{")


_MARKERS = "merge conflict markers"
_ADVICE = "both sides edited this text. Keep the one that is right and remove the markers"


class _Located(NamedTuple):
    path: Path
    line: int
    memory: Memory


def findings(project: Project) -> Iterator[Finding]:
    for scope in Scope:
        store = project.store(scope)
        for kind in KINDS:
            try:
                yield from _in_files_of_kind(store, project.checkout, kind)
            except StorageError as error:
                yield Finding("unreadable", str(error))
        yield from _in_settings(store.files.settings)
    yield from git.check_stashes(project)


def rewriting_fix(store: Store, kind: FileKind, path: Path, mend: Callable[[bytes], bytes]) -> Fix:
    """A fix that passes one file's bytes through `mend`."""

    def transform(data: bytes | None) -> bytes | None:
        if not data:
            return data
        return mend(data)

    def fix() -> None:
        store.writer.rewrite(path, transform, lock=locked_path(kind, path, store.files))

    return fix


def _in_files_of_kind(store: Store, checkout: Checkout | None, kind: FileKind) -> Iterator[Finding]:
    located: list[_Located] = []
    id_fixes: dict[Path, Fix] = {}
    for path in map(Path, list_files(kind, store.files)):
        try:
            file = kind.examine(read_memory_file(kind, path, store.writer.lock_timeout), path.stem)
        except StorageError as error:
            yield Finding("unreadable", str(error))
            continue
        yield from _damage(store, checkout, kind, path, file)
        yield from check_credentials(store, path, file)
        if kind.needs_final_newline and file.text.lacks_final_newline:
            message = "no final newline, so `rai` would join its next record to this one"
            fix = rewriting_fix(store, kind, path, add_final_newline)
            line = file.text.line_number(len(file.text.data))
            yield Finding("no-final-newline", message, path, line, is_fault=False, fix=fix)
        if _should_have_distinct_ids(kind, file):
            located += (_Located(path, file.text.line_number(offset), as_memory(item)) for offset, item in file.items)
            id_fixes[path] = rewriting_fix(store, kind, path, partial(kind.format.separate_ids, name=path.stem))
    yield from _shared_ids(located, id_fixes)


def _in_settings(path: Path) -> list[Finding]:
    warnings: list[str] = []
    settings.read(path, warnings.append)
    return [Finding("settings", warning) for warning in warnings]


def _damage(store: Store, checkout: Checkout | None, kind: FileKind, path: Path, file: Examined) -> Iterator[Finding]:
    text = file.text
    conflict = Finding("conflict", f"{_MARKERS}: {_ADVICE}", path)
    if text.conflicts:
        resolve = partial(resolved, checkout, kind, path)
        raw = text.encode(text.data)
        try:
            if resolve(raw) != raw:
                conflict = Finding("conflict", _MARKERS, path, fix=rewriting_fix(store, kind, path, resolve))
        except GitError as error:
            # There is no fix, since without the merge's base an edit cannot be told from an addition.
            conflict = Finding("conflict", _MARKERS, path)
            yield Finding(GIT_FAILED, str(error))
    for offset, message in sorted(set(file.warnings)):
        line = text.line_number(offset)
        if message == CONFLICT_MESSAGE:
            yield replace(conflict, line=line)
        else:
            yield Finding("damage", message, path, line)


def _should_have_distinct_ids(kind: FileKind, file: Examined) -> bool:
    """An id may well recur in the side file, among pending changes, and on the two sides of a conflict."""
    if kind.is_one_memory:
        return True
    return not (kind.is_extras or kind.is_pending or file.text.conflicts)


def _shared_ids(located: list[_Located], fixes: dict[Path, Fix]) -> Iterator[Finding]:
    first_with_id: dict[str, _Located] = {}
    # The note whose file is named after the id comes first, and so keeps it.
    for each in sorted(located, key=_is_named_otherwise):
        first = first_with_id.setdefault(each.memory.id, each)
        if first is each:
            continue
        where = first.path.name
        if first.path == each.path:
            where = f"line {first.line}"
        message = f"duplicate id {each.memory.id}, also at {where}"
        is_typed_twice = ids.is_derived(each.memory.id) and same_memory(first.memory, each.memory)
        yield Finding("duplicate-id", message, each.path, each.line, is_fault=not is_typed_twice, fix=fixes[each.path])


def _is_named_otherwise(located: _Located) -> bool:
    return located.path.stem != located.memory.id


_QUOTED_CHARACTERS = 50
_TAGS_COMMENT = r"(?i)<!--\s*tags?\s*:"


def check_unread(project: Project) -> Iterator[Finding]:
    for scope in Scope:
        markdown = project.store(scope).markdown
        document = Document(markdown.read())
        for offset, text in _unread(document):
            quoted = " ".join(masked_text(text).split())[:_QUOTED_CHARACTERS]
            message = f"this text is in no memory: {quoted!r}. If it should be one, make it a list item"
            if re.match(_TAGS_COMMENT, text):
                message = f"these tags belong to no memory: {quoted!r}. Put them right below its text"
            yield Finding("in-no-memory", message, markdown.path, document.line_number(offset), is_fault=False)


def _unread(document: Document) -> Iterator[tuple[int, str]]:
    """Each paragraph that is neither in a memory's text nor in its title, with its offset."""
    titled = set()
    for title in {entry.memory.title or "" for entry in document.entries}:
        titled.add(_words(title))
        titled.update(map(_words, title.split(" / ", 1)))
    for offset, lines in _loose_paragraphs(document):
        text = "\n".join(lines)
        if _words(text) and _words(text) not in titled:
            yield offset, text


def _loose_paragraphs(document: Document) -> list[tuple[int, list[str]]]:
    paragraphs: list[tuple[int, list[str]]] = []
    end = document.outline.sections[0].body
    end_of_paragraph = None
    for block in blocks_of(document, after=end):
        start = end + len(block.lead)
        end = start + len(block.source)
        if block.entry or block.is_oversized or _needs_no_mention(document, block, start):
            continue
        if start != end_of_paragraph:
            paragraphs.append((start, []))
        paragraphs[-1][1].append(readable(block.source).strip())
        end_of_paragraph = None if block.is_heading else end
    return paragraphs


def _needs_no_mention(document: Document, block: Block, start: int) -> bool:
    if block.is_heading:
        return len((block.section.title or "").split()) < FEWEST_WORDS_OF_STATEMENT
    mask = document.outline.mask_at(start)
    if mask and mask.kind is Masked.MARKER:
        return True
    text = readable(block.source).strip()
    is_comment = text.startswith("<!--") and text.endswith("-->")
    return is_comment and not re.match(_TAGS_COMMENT, text)


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text))
