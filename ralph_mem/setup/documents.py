"""`setup docs`: finding the documents that a repository has, and listing them in the setting `sources`."""

import os
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ralph_mem.doubts.code import bytes_of
from ralph_mem.files import read
from ralph_mem.git import queries
from ralph_mem.model.errors import GitError, LimitError, StorageError
from ralph_mem.model.globs import leaves_root, matches, with_folders
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Scope
from ralph_mem.model.settings import SOURCES
from ralph_mem.project import Project
from ralph_mem.setup.plan import Step, action_between
from ralph_mem.sources.documents import Walk
from ralph_mem.store import layout
from ralph_mem.store.settings import with_value

DOCUMENTS_NAME = "docs"
# What lies in these is someone else's, or only a sample.
_FOREIGN_FOLDERS = frozenset("node_modules vendor third_party fixtures testdata test tests templates examples".split())
_SUFFIXES = (".md", ".mdc", ".txt", "rules")


class Found(NamedTuple):
    #: A folder or a file, as `sources` lists it.
    source: str
    genre: str
    in_force: int
    skipped: int


def set_up_documents(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    sources = None
    if not remove:
        found = find(project)
        for line in _report(found):
            project.notify(line)
        sources = _with_found(project, found) or None
    store = project.store(Scope.PROJECT)
    path = store.files.settings
    transform = with_value(path, SOURCES, sources)
    old = read.read(path)
    step = Step(layout.PROJECT_SETTINGS, action_between(old, transform(old)))
    if sources == _committed(project):
        return [step._replace(action="unchanged")]
    if not dry_run and step.action != "unchanged":
        store.door.rewrite(path, transform)
    return [step]


def suggest_documents(project: Project) -> None:
    """Mention `setup docs` where it has not been run and would find something."""
    if not _committed(project) and (count := sum(each.in_force for each in find(project))):
        project.notify(
            f"`ralph-mem setup {DOCUMENTS_NAME}` would make this project's documents searchable: it finds {count}."
        )


def documents_wiring(project: Project) -> list[str]:
    if project.settings.get(SOURCES).value:
        return [SOURCES]
    return []


def find(project: Project) -> list[Found]:
    from ralph_mem.formats.documents.read import memories_in

    in_force: Counter[tuple[str, str]] = Counter()
    skipped: Counter[tuple[str, str]] = Counter()
    for path, source in _documents(project).items():
        try:
            data = read.read(project.root / path, MAX_SMALL_FILE_BYTES) or b""
        except (StorageError, LimitError):
            data = b""
        count = len(memories_in(data, "", PurePosixPath(path)))
        in_force[source] += count
        skipped[source] += 1 - count
    return [Found(*source, count, skipped[source]) for source, count in sorted(in_force.items()) if count]


def _documents(project: Project) -> dict[str, tuple[str, str]]:
    """For each document, the entry of `sources` that reaches it, and its genre."""
    from ralph_mem.formats.documents.kinds import PLACES, Genre, place_of

    record_folder = bytes_of(project.root, ".adr-dir").decode(errors="replace").strip().removeprefix("./").rstrip("/")
    documents = {}
    for path in _candidates(project):
        if record_folder and not leaves_root(record_folder) and path.startswith(f"{record_folder}/"):
            documents[path] = (record_folder, Genre.DECISION.value)
        elif place := place_of(PurePosixPath(path)):
            documents[path] = (_source_for(path, place), PLACES[place].value)
    return documents


def _candidates(project: Project) -> list[str]:
    root = os.fspath(project.root)
    if project.checkout is None:
        paths = [path for pattern in (".", ".*") for path in Walk().files(root, pattern)]
    else:
        try:
            paths = queries.unignored_files(project.checkout)
        except GitError as error:
            project.warn(f"No documents were looked for. {error}")
            return []
    paths = [path for path in paths if path.endswith(_SUFFIXES) and _FOREIGN_FOLDERS.isdisjoint(path.split("/"))]
    return [path for path in paths if _is_regular_file(project.root / path)]


def _is_regular_file(path: Path) -> bool:
    return os.path.isfile(path) and os.path.realpath(path) == os.fspath(path)


def _source_for(path: str, place: str) -> str:
    """The folder, where a place has any number of documents, so that later ones are read too."""
    pattern, has_many, _ = place.partition("/**/")
    if has_many:
        for folder in reversed(with_folders([path])):
            if matches(f"**/{pattern}", folder):
                return folder
    return path


def _committed(project: Project) -> list[str]:
    return project.settings.by_scope(SOURCES).get(Scope.PROJECT, [])


def _with_found(project: Project, found: list[Found]) -> list[str]:
    """What the setting has stays, and what it reaches already is not added."""
    root = os.fspath(project.root)
    sources = _committed(project)
    reached = {path for pattern in sources if not leaves_root(pattern) for path in Walk().files(root, pattern)}
    return sources + [each.source for each in found if not reached.issuperset(Walk().files(root, each.source))]


def _report(found: list[Found]) -> list[str]:
    if not found:
        return [f"Found no decision records, write-ups or rules. To name some: ralph-mem config set {SOURCES} PATH"]
    lines = []
    for each in found:
        line = f"Found {each.in_force} {each.genre}{'s' if each.in_force > 1 else ''} in {each.source}"
        if each.skipped:
            line += f", and skipped {each.skipped} (not in force, a template or an index)"
        lines.append(line)
    return lines
