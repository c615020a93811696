"""Finding the files that `import` reads at the paths that it is given."""

import os
from pathlib import Path
from typing import NamedTuple

_SUFFIXES = {".md", ".markdown", ".mdc", ".jsonl"}
_NAMES = {"progress.txt", "memory.json", ".cursorrules", ".windsurfrules", ".clinerules"}
# Ralph's and RaiSE's folders are our own store.
_NEVER_ENTERED = {".git", ".ralph", ".raise", ".venv", "venv", "node_modules", "__pycache__"}


class Found(NamedTuple):
    path: Path
    #: Whether the user named it, as against a folder that holds it.
    is_named: bool


def files_at(paths: list[Path]) -> tuple[list[Found], list[tuple[Path, str]]]:
    """Each file once, and what was passed over, with the reason."""
    found: list[Found] = []
    passed_over: list[tuple[Path, str]] = []
    for path in paths:
        if os.path.isdir(path):
            _walk(path, found, passed_over)
        else:
            found.append(Found(path, is_named=True))
    distinct: dict[str, Found] = {}
    for file in found:
        distinct.setdefault(os.path.realpath(file.path), file)
    return list(distinct.values()), passed_over


def _walk(folder: Path, found: list[Found], passed_over: list[tuple[Path, str]]) -> None:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        passed_over.append((folder, f"it cannot be read ({error.strerror})"))
        return
    for path in paths:
        if reason := _why_passed_over(path):
            passed_over.append((path, reason))
        elif path.is_dir():
            _walk(path, found, passed_over)
        else:
            found.append(Found(path, is_named=False))


def _why_passed_over(path: Path) -> str | None:
    if path.is_symlink():
        return "a symlink is followed only if you name it"
    if path.is_dir():
        is_mulchs_archive = path.parts[-2:] == (".mulch", "archive")
        if path.name in _NEVER_ENTERED or is_mulchs_archive:
            return "such a folder is read only if you name it"
        return None
    is_cline_rule = path.parent.name == ".clinerules" and path.suffix == ".txt"
    if path.is_file() and (path.suffix.lower() in _SUFFIXES or path.name in _NAMES or is_cline_rule):
        return None
    return "such a file is read only if you name it"
