"""Another store as sources for the index: the repository's top, a package, an organisation's or another project."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.files.signature import file_signature
from ralph_mem.formats.items import Extras, Item, NewMemory, as_memory
from ralph_mem.formats.kinds import AGENT_FOLDER, KINDS, NOTES, RAISE_FOLDER, FileKind
from ralph_mem.formats.text import Page, Parsed, ParseWarning
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.index.sources import Source, Tier, owning_scope, read_file
from ralph_mem.model.errors import GitError, LimitError, StorageError, Warn
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store.layout import MEMORIES, PROJECT_SETTINGS, ScopeFiles, memory_files, subfolders
from ralph_mem.text.globs import is_glob

# Enough for a write to end. Work here must not stop for a lock that is held for long somewhere else.
_LOCK_SECONDS = 0.25
_ORGANISATION_TIERS = range(Tier.FIRST_ORGANISATION, Tier.FIRST_PACKAGE)
_RECORD_KINDS = [kind for kind in KINDS if kind.memory_type]
_PENDING_KINDS = [kind for kind in KINDS if kind.is_pending]


def list_project_sources(
    root: Path, other: Path, base: Path, label: str, tier: int, signatures: dict[str, str | None], warn: Warn
) -> list[Source]:
    """The project memory at `other`, for the project at `root`. Its citations start at `base`.

    `signatures` gains all that it rests on.
    """
    # A file that comes changes its folder, so what is absent need not be looked for. A monorepo has many stores.
    agent_folder, records_folder = f"{other}/{AGENT_FOLDER}", f"{other}/{RAISE_FOLDER}"
    signatures.update((folder, file_signature(folder)) for folder in (agent_folder, records_folder))
    absent = []
    if signatures[records_folder] is None:
        files = ScopeFiles(Scope.PROJECT, other / MEMORIES, {}, other / PROJECT_SETTINGS)
        absent += _RECORD_KINDS
    else:
        files = ScopeFiles.project(other.joinpath)
        signatures.update((os.fspath(each), file_signature(os.fspath(each))) for each in files.records.values())
    if (real_folder := os.path.dirname(files.side_file)) != agent_folder:
        signatures[real_folder] = file_signature(real_folder)
    for folder, kinds in ((os.fspath(files.notes), [NOTES]), (os.fspath(files.pending), _PENDING_KINDS)):
        if (found := file_signature(folder)) is None:
            absent += kinds
        else:
            signatures[folder] = found
            signatures.update((each, file_signature(each)) for each in subfolders(folder))
    rules: str | None = None
    if tier in _ORGANISATION_TIERS:
        rules = signatures[f"{base}/.gitignore"] = file_signature(f"{base}/.gitignore")
    sources = []
    for kind, path in memory_files(files, warn, [kind for kind in KINDS if kind not in absent]):
        if (found := file_signature(path)) is not None:
            signatures[path] = found
            if found and rules is not None:
                found = rules and f"{found} {rules}"
            read = partial(_read, kind, path, other, base, root, tier)
            sources.append(Source(path, kind, owning_scope(tier), tier, found, read, label, may_lag=True))
    return sources


def cited_from(page: Page, base: str | Path, root: Path, *, keeps_globs: bool = False) -> Page:
    """The page with its citations, which start at `base`, written as they are seen from `root`."""
    if Path(base) == root:
        return page

    def move_citations(item: Item) -> Item:
        cited = as_memory(item).files
        files = [each if keeps_globs and is_glob(each) else _seen_from(root, base, each) for each in cited]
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
    if fits_any_folder and not citation.startswith("**"):
        citation = f"**/{citation}"
    return os.path.relpath(os.path.join(base, citation), root).replace(os.sep, "/")


def _is_ignored(folder: Path, base: Path) -> bool:
    """Whether git keeps the folder out of the project at `base`. Without git's answer, it does not."""
    checkout = Checkout.around(base) if folder.is_relative_to(base) else None
    if checkout is None:
        return False
    name = folder.relative_to(base).as_posix()
    try:
        is_matched = bool(queries.ignored(checkout, [f"{name}/"], by_rules_alone=True))
        return is_matched and not queries.tracked(checkout, name)
    except GitError:
        return False


def _read(kind: FileKind, path: str, other: Path, base: Path, root: Path, tier: int) -> Parsed:
    came_with_clone = Tier.FIRST_ORGANISATION <= tier < Tier.FIRST_PROJECT
    if came_with_clone and not (os.path.realpath(path) == path and Path(path).is_relative_to(other)):
        raise StorageError(f"Some memory of {other} is left out, since it lies behind a symlink.")
    try:
        if tier in _ORGANISATION_TIERS and _is_ignored(other, base):
            raise StorageError(
                f"The memory of {other} is left out, since git ignores it. Name it in `sources` with --scope personal."
            )
        parsed = read_file(kind, path, _LOCK_SECONDS)
    except LimitError as error:
        raise StorageError(f"Some memory of {other} is left out. {error}") from None
    keeps_globs = tier >= Tier.FIRST_PROJECT
    return parsed._replace(pages=[cited_from(page, base, root, keeps_globs=keeps_globs) for page in parsed.pages])
