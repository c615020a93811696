"""Another project's memory, and that at the top of this repository, as sources for the index."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.files.signature import file_signature
from ralph_mem.formats.items import Extras, Item, NewMemory, as_memory
from ralph_mem.formats.kinds import FileKind
from ralph_mem.formats.text import Page, Parsed, ParseWarning
from ralph_mem.index.sources import Source, owning_scope, read_file
from ralph_mem.model.errors import LimitError, StorageError, Warn
from ralph_mem.model.memory import Memory
from ralph_mem.store.layout import ScopeFiles, memory_files, subfolders
from ralph_mem.text.globs import is_glob

# Enough for a write to end. Work here must not stop for a lock that is held for long somewhere else.
_LOCK_SECONDS = 0.25


def list_project_sources(
    root: Path, other: Path, label: str, tier: int, signatures: dict[str, str | None], warn: Warn
) -> list[Source]:
    """The project memory at `other`, for the project at `root`. `signatures` gains all that it rests on."""
    files = ScopeFiles.project(other.joinpath)
    for folder in (os.fspath(files.notes), *subfolders(files.notes), os.fspath(files.pending)):
        signatures[folder] = file_signature(folder)
    sources = []
    for kind, path in memory_files(files, warn):
        found = signatures[path] = file_signature(path)
        if found is not None:
            read = partial(_read, kind, path, other, root)
            sources.append(Source(path, kind, owning_scope(tier), tier, found, read, label, may_lag=True))
    return sources


def cited_from(page: Page, base: str | Path, root: Path) -> Page:
    """The page with its citations, which start at `base`, written as they are seen from `root`."""
    if Path(base) == root:
        return page

    def move_citations(item: Item) -> Item:
        files = [_seen_from(root, base, citation) for citation in as_memory(item).files]
        match item:
            case Memory():
                return replace(item, files=tuple(files))
            case NewMemory():
                return item._replace(memory=replace(item.memory, files=tuple(files)))
            case Extras():
                return item._replace(fields=item.fields | {"files": files})
        return item

    def read(warnings: list[ParseWarning]) -> list[Item]:
        return [move_citations(item) for item in page.read(warnings)]

    return page._replace(read=read)


def _seen_from(root: Path, base: str | Path, citation: str) -> str:
    fits_any_folder = citation.startswith("**") or (is_glob(citation) and "/" not in citation)
    if fits_any_folder and root.is_relative_to(base):
        return citation
    return os.path.relpath(os.path.join(base, citation), root).replace(os.sep, "/")


def _read(kind: FileKind, path: str, other: Path, root: Path) -> Parsed:
    try:
        parsed = read_file(kind, path, _LOCK_SECONDS)
    except LimitError as error:
        raise StorageError(f"Some memory of {other} is left out. {error}") from None
    return parsed._replace(pages=[cited_from(page, other, root) for page in parsed.pages])
