"""`setup git` and `setup pull-requests`: how branches merge memory, with our driver and on sites that run none."""

import os
from dataclasses import dataclass
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.kinds import AGENT_FOLDER, FOLD_RECORD, MERGE_PATTERNS, PENDING_FOLDER
from ralph_mem.git import queries
from ralph_mem.model.errors import GitError, NotFoundError, StorageError
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.setup.plan import FilePart, Step, apply
from ralph_mem.store import layout
from ralph_mem.store.settings import with_value
from ralph_mem.upkeep import merge_driver

_ATTRIBUTE_LINES = [f"{pattern} merge={merge_driver.NAME}" for pattern in MERGE_PATTERNS]


@dataclass(frozen=True)
class GitAttributes(FilePart):
    label = "merge driver"

    def add(self, text: str) -> str:
        present = [line.split() for line in text.split("\n")]
        missing = "".join(f"{line}\n" for line in _ATTRIBUTE_LINES if line.split() not in present)
        return text.removesuffix("\n") + "\n" + missing if text and missing else text + missing

    def remove(self, text: str) -> str:
        lines = text.splitlines(keepends=True)
        return "".join(line for line in lines if " ".join(line.split()) not in _ATTRIBUTE_LINES)


ATTRIBUTES = GitAttributes(".gitattributes")


def set_up_git(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    checkout = project.checkout
    if checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository. Run `git init` first.")
    # Where git refuses the repository, this stops before any change, and with the true reason.
    checkout.run("rev-parse", "--git-dir")
    steps = apply(project.root, project.cache, [ATTRIBUTES], remove=remove, dry_run=dry_run)
    was_registered = merge_driver.is_registered(checkout) or None
    steps.append(Step.between(f"git config merge.{merge_driver.NAME}", was_registered, None if remove else True))

    # `git merge --autostash` stashes no untracked file, and aborts if the other branch brings one of the same name.
    # So the files that a first write would create are made now, to be committed beforehand.
    for path, locked in _find_first_written(project).items():
        name = path.relative_to(project.root).as_posix()
        if remove and (not path.is_file() or path.stat().st_size or queries.tracked(checkout, name)):
            continue
        if remove or not os.path.lexists(path):
            steps.append(_set_up_empty_file(project, name, path, locked, remove=remove, dry_run=dry_run))

    if dry_run:
        return steps
    if remove:
        merge_driver.unregister(checkout)
        return steps
    merge_driver.register(checkout)
    if overruled := merge_driver.find_overruling(checkout):
        project.warn(overruled)
    if not project.settings.is_on("pull_requests") and has_remote(project):
        project.notify(
            "Hosting sites merge without the driver. If you merge pull requests there, "
            "`ralph-mem setup pull-requests` keeps them from conflicting."
        )
    return steps


def set_up_after_init(project: Project) -> None:
    """A failure is only a warning, since `init` has made its file whether or not git plays along."""
    try:
        steps = set_up_git(project, remove=False, dry_run=False)
    except StorageError as error:
        project.warn(f"The merge driver was not set up. {error}")
        return
    if any(step.action != "unchanged" for step in steps):
        project.notify("Set up git to merge memories by id. Commit .gitattributes with the memory files.")


def has_merge_driver(project: Project) -> bool:
    checkout = project.checkout
    try:
        return bool(checkout and merge_driver.is_asked_for(checkout) and merge_driver.is_registered(checkout))
    except GitError as error:
        project.warn(str(error))
        return False


def set_up_pull_requests(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    store = project.store(Scope.PROJECT)
    steps = [change_setting(project, "pull_requests", None if remove else True, dry_run=dry_run)]
    # Git would take a fold that emptied the folder for a rename of it, and every open branch would conflict.
    # Once the record has lines it stays, since a branch that is still open may bring what they are for again.
    name = f"{AGENT_FOLDER}/{PENDING_FOLDER}/{FOLD_RECORD}"
    folder = store.files.pending
    steps.append(_set_up_empty_file(project, name, folder / FOLD_RECORD, folder, remove=remove, dry_run=dry_run))
    if not remove:
        project.notify("Commit .ralph. After pull requests are merged, run `ralph-mem fold` on the main branch.")
    elif store.pending_count():
        project.notify("Changes are still pending. `ralph-mem fold` moves them into the main files.")
    return steps


def has_remote(project: Project) -> bool:
    try:
        return bool(project.checkout and queries.remotes(project.checkout))
    except GitError:
        return False


def change_setting(project: Project, key: str, value: bool | list[str] | None, *, dry_run: bool) -> Step:
    """Set a key in the project's settings, or for None remove it."""
    store = project.store(Scope.PROJECT)
    path = store.files.settings
    transform = with_value(path, key, value)
    old = read.read(path)
    step = Step.between(layout.PROJECT_SETTINGS, old, transform(old))
    if not dry_run and step.action != "unchanged":
        store.writer.rewrite(path, transform)
    return step


def _set_up_empty_file(project: Project, name: str, path: Path, locked: Path, *, remove: bool, dry_run: bool) -> Step:
    """Create a memory file that is missing, or remove one that is empty. The lock of `locked` covers it."""

    def transform(data: bytes | None) -> bytes | None:
        return data or (None if remove else b"")

    old = read.read(path)
    step = Step.between(name, old, transform(old))
    if not dry_run and step.action != "unchanged":
        project.store(Scope.PROJECT).writer.rewrite(path, transform, lock=locked)
    return step


def _find_first_written(project: Project) -> dict[Path, Path]:
    """This checkout's files that two branches may both create, each with the file whose lock covers it."""
    files = project.files[Scope.PROJECT]
    paths = {files.side_file: files.memories} if files.memories.is_file() else {}
    for memory_type in (MemoryType.PATTERN, MemoryType.CALIBRATION):
        records = files.records[memory_type]
        # A project that does not use RaiSE is spared its folder.
        if records.parent.is_dir():
            paths[records] = records
    return {path: locked for path, locked in paths.items() if path.is_relative_to(project.root)}
