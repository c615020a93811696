"""The files that a memory cites, and the code that a snippet copies from one."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ralph_mem.doubts.lines import read_lines, take_fingerprints
from ralph_mem.formats.notes import snippet
from ralph_mem.formats.render import counted
from ralph_mem.git.checkouts import Checkouts
from ralph_mem.model.citations import Citation
from ralph_mem.model.errors import InvalidInputError, Warn
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES, MEBIBYTE
from ralph_mem.model.memory import Memory, MemoryType, one_or_many
from ralph_mem.project import Project
from ralph_mem.text.globs import is_glob

# Claude Code's folder for a worktree, which may be gone by now, or be named from inside that worktree.
_NESTED_WORKTREE = r"^\.claude/worktrees/[^/*?]+/"


def cite(project: Project, memory: Memory, files: Iterable[str] | str) -> Memory:
    """Return the memory with these citations in place of its own, and the fingerprints of the lines that they name."""
    written = one_or_many(files)
    citations = tuple(dict.fromkeys(_parse_citation(project.root, each, project.notify) for each in written if each))
    # The lines of a snippet's first citation are in its text.
    fingerprinted = citations[1:] if memory.memory_type is MemoryType.SNIPPET else citations
    return replace(memory, files=citations, fingerprints=take_fingerprints(project.root, fingerprinted))


def compose_snippet(root: Path, description: str, citations: tuple[str, ...], code: str | None) -> str:
    """The description and the code, which is copied from the first cited file unless it is given."""
    path = None
    if citations:
        first = Citation.parse(citations[0])
        path = first.path
        if code is None:
            code = _copy_code(root, first)
    _, code_in_description = snippet.split(description)
    if code is None and code_in_description is not None:
        return description
    if not (code and code.strip()):
        raise InvalidInputError("A snippet needs code. Pass --file PATH:FIRST-LAST, or pipe the code to stdin.")
    return snippet.compose(description, code, path)


def from_root(root: Path, path: str, purpose: str) -> str:
    """A path as it holds in every clone, and so never through a worktree."""
    checkouts = Checkouts(root)
    full = Path(checkouts.here(path))
    if not full.is_relative_to(root):
        full = Path(checkouts.here(os.path.realpath(full)))
    if not full.is_relative_to(root):
        raise InvalidInputError(f"{path} is outside the project {root}, so it cannot be {purpose}.")
    return re.sub(_NESTED_WORKTREE, "", full.relative_to(root).as_posix())


def _parse_citation(root: Path, written: str, notify: Warn) -> str:
    if "://" in written:
        raise InvalidInputError(f"{written} is a URL, not a file. Give it with --url.")
    citation = Citation.parse(written)
    path = from_root(root, citation.path, "cited")
    runs_backwards = citation.last is not None and citation.last < (citation.first or 0)
    if citation.first == 0 or runs_backwards:
        raise InvalidInputError(f"{written} is not a range of lines. Write it as PATH:FIRST-LAST, counting from 1.")
    if not os.path.exists(root / path) and not is_glob(citation.path):
        fault = "is only in another worktree" if os.path.exists(root / citation.path) else "does not exist"
        notify(f"{citation.path} {fault}, so the memory will show as stale.")
    elif citation.first and (lines := read_lines(root, path)) is not None and citation.first > len(lines):
        notify(f"{citation.path} has only {counted(len(lines), 'line')}, so no change to {citation} can be noticed.")
    return str(citation._replace(path=path))


def _copy_code(root: Path, citation: Citation) -> str:
    lines = read_lines(root, citation.path)
    file = root / citation.path
    if lines is None and file.is_file() and file.stat().st_size > MAX_SMALL_FILE_BYTES:
        raise InvalidInputError(
            f"Cannot copy from {citation.path}: it is over the size limit of {MAX_SMALL_FILE_BYTES // MEBIBYTE} MiB. "
            "Pipe the code to stdin."
        )
    if lines is None:
        raise InvalidInputError(f"Cannot copy from {citation.path}: it is not a readable file in the project.")
    first = citation.first or 1
    last = citation.last or citation.first or len(lines)
    if last > len(lines):
        raise InvalidInputError(
            f"{citation.path} has only {counted(len(lines), 'line')}, so {citation} cannot be copied."
        )
    return "\n".join(lines[first - 1 : last])
