"""`setup docs`: finding the documents that a repository has, and listing them in the setting `sources`."""

import os
from collections import Counter
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.doubts.lines import read_file
from ralph_mem.files import read
from ralph_mem.formats.documents.kinds import PLACES, DocumentKind, find_place
from ralph_mem.formats.documents.read import read_document
from ralph_mem.git import queries
from ralph_mem.model.errors import GitError, LimitError, StorageError
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Scope
from ralph_mem.model.settings import SOURCES
from ralph_mem.project import Project
from ralph_mem.setup.plan import Step
from ralph_mem.setup.project import change_setting
from ralph_mem.sources.documents import Walk
from ralph_mem.sources.packages import FOREIGN_FOLDERS
from ralph_mem.store import layout
from ralph_mem.text.globs import leaves_root, matches, with_folders

_SUFFIXES = (".md", ".mdc", ".txt", "rules")


class DocumentCount(NamedTuple):
    #: A folder or a file, as `sources` lists it.
    source: str
    genre: str
    in_force: int
    skipped: int

    def __str__(self) -> str:
        text = f"{self.in_force} {self.genre}{'s' if self.in_force > 1 else ''} in {self.source}"
        if self.skipped:
            text += f", and skipped {self.skipped} (not in force, a template or an index)"
        return text


def set_up_documents(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    if remove:
        return [change_setting(project, SOURCES, None, dry_run=dry_run)]
    found = find_documents(project)
    for count in found:
        project.notify(f"Found {count}")
    if not found:
        project.notify(
            f"Found no decision records, write-ups or rules. To name some: ralph-mem config set {SOURCES} PATH"
        )
        return []
    # What the setting has stays, and what it reaches already is not added.
    root = os.fspath(project.root)
    listed = project.settings.by_scope(SOURCES).get(Scope.PROJECT, [])
    reached = {path for pattern in listed if not leaves_root(pattern) for path in Walk().files(root, pattern)}
    new = [count.source for count in found if not reached.issuperset(Walk().files(root, count.source))]
    if not new:
        return [Step(layout.PROJECT_SETTINGS, "unchanged")]
    return [change_setting(project, SOURCES, listed + new, dry_run=dry_run)]


def suggest_documents(project: Project) -> None:
    """Mention `setup docs` where it has not been run and would find something."""
    if project.settings.by_scope(SOURCES).get(Scope.PROJECT):
        return
    if total := sum(count.in_force for count in find_documents(project)):
        project.notify(f"`ralph-mem setup docs` would make this project's documents searchable: it finds {total}.")


def find_documents(project: Project) -> list[DocumentCount]:
    """Count the documents in each place that has some in force."""
    adr_folder = (read_file(project.root, ".adr-dir") or b"").decode(errors="replace")
    adr_folder = adr_folder.strip().removeprefix("./").rstrip("/")
    in_force: Counter[tuple[str, str]] = Counter()
    skipped: Counter[tuple[str, str]] = Counter()
    for path in _list_candidates(project):
        if adr_folder and not leaves_root(adr_folder) and path.startswith(f"{adr_folder}/"):
            key = (adr_folder, DocumentKind.DECISION.value)
        elif place := find_place(PurePosixPath(path)):
            key = (_choose_source(path, place), PLACES[place].value)
        else:
            continue
        try:
            data = read.read(project.root / path, MAX_SMALL_FILE_BYTES) or b""
        except (StorageError, LimitError):
            data = b""
        memories = read_document(data, "", PurePosixPath(path))
        in_force[key] += len(memories)
        skipped[key] += not memories
    return [DocumentCount(*key, count, skipped[key]) for key, count in sorted(in_force.items()) if count]


def _list_candidates(project: Project) -> list[str]:
    """The project's own regular files that could be documents."""
    root = project.root
    if project.checkout is None:
        paths = [path for pattern in (".", ".*") for path in Walk().files(os.fspath(root), pattern)]
    else:
        try:
            paths = queries.unignored_files(project.checkout)
        except GitError as error:
            project.warn(f"No documents were looked for. {error}")
            return []
    paths = [path for path in paths if path.endswith(_SUFFIXES) and FOREIGN_FOLDERS.isdisjoint(path.split("/"))]
    return [path for path in paths if os.path.isfile(root / path) and os.path.realpath(root / path) == str(root / path)]


def _choose_source(path: str, place: str) -> str:
    """The folder, where a place has any number of documents, so that later ones are read too."""
    pattern, has_many, _ = place.partition("/**/")
    if has_many:
        for folder in reversed(with_folders([path])):
            if matches(f"**/{pattern}", folder):
                return folder
    return path
