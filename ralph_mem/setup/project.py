"""Installing and removing the merge driver.

Setting a project up for merges on a hosting site, where no merge driver runs.

`setup docs`: finding the documents that a repository has, and listing them in the setting `sources`.
"""

import os
import re
from functools import partial
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.kinds import MERGE_PATTERNS
from ralph_mem.git import queries
from ralph_mem.git.repo import NONE_FOUND, Checkout
from ralph_mem.model.errors import GitError, NotFoundError, StorageError, Warn
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.setup.plan import Plan, Step, action_between, at_least_empty, carry_out, unless_empty
from ralph_mem.store import layout
from ralph_mem.store.layout import MEMORIES
from ralph_mem.store.settings import with_value
from ralph_mem.store.write import Transform
from ralph_mem.upkeep import merge_driver

NAME = "pull-requests"
_SETTING = "pull_requests"
_RECORD = f"{layout.AGENT_FOLDER}/{layout.PENDING_FOLDER}/{layout.FOLD_RECORD}"
# Any address on the web, and one over SSH whose host is named after the software that such sites run.
_HOSTED = r"(?im)\shttps?://|\s(?:ssh://)?[\w.@-]*(?:github|gitlab|bitbucket|codeberg|gitea|forgejo|azure)[\w.-]*[:/]"


def set_up(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    store = project.store(Scope.PROJECT)
    record = store.files.pending / layout.FOLD_RECORD

    def change(name: str, path: Path, locked: Path, transform: Transform) -> Step:
        old = read.read(path)
        step = Step(name, action_between(old, transform(old)))
        if not dry_run and step.action != "unchanged":
            with store.door.locked(locked):
                store.door.update(path, transform)
        return step

    settings = store.files.settings
    if remove:
        steps = [
            change(layout.PROJECT_SETTINGS, settings, settings, with_value(settings, _SETTING, None)),
            # Receipts stay, since a branch that is still open may bring what they are for again.
            change(_RECORD, record, record.parent, unless_empty),
        ]
    else:
        steps = [
            change(layout.PROJECT_SETTINGS, settings, settings, with_value(settings, _SETTING, True)),
            # Git would take a fold that emptied the folder for a rename of it, and every open branch would conflict.
            change(_RECORD, record, record.parent, at_least_empty),
        ]
    if remove and store.pending_count():
        project.notify("Changes are still pending. `ralph-mem fold` moves them into the main files.")
    elif not remove:
        project.notify("Commit .ralph. After pull requests are merged, run `ralph-mem fold` on the main branch.")
    return steps


def pull_requests_wiring(project: Project) -> list[str]:
    if project.settings.is_on(_SETTING):
        return ["pending changes"]
    return []


def suggest(project: Project) -> None:
    """Mention the setting where it is off and the project is probably merged on a hosting site."""
    if not project.settings.is_on(_SETTING) and is_hosted(project.checkout):
        project.notify(
            "Hosting sites merge without the driver. If you merge pull requests there, "
            f"`ralph-mem setup {NAME}` keeps them from conflicting."
        )


def is_hosted(checkout: Checkout | None) -> bool:
    if checkout is None:
        return False
    try:
        remotes = checkout.line("config", "--get-regexp", r"^remote\..*\.url$", empty_on=NONE_FOUND)
    except GitError:
        return False
    return re.search(_HOSTED, remotes) is not None


_ATTRIBUTES = Plan(
    partial(merge_driver.with_attributes, MERGE_PATTERNS), partial(merge_driver.without_attributes, MERGE_PATTERNS)
)


def set_up_git(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    checkout = project.checkout
    if checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository. Run `git init` first.")
    # Where git refuses the repository, this stops before any change, and with the true reason.
    checkout.run("rev-parse", "--git-dir")
    steps = carry_out(project.root, project.cache, {".gitattributes": _ATTRIBUTES}, remove=remove, dry_run=dry_run)
    steps.append(Step(f"git config merge.{merge_driver.NAME}", _registration_action(checkout, remove=remove)))
    steps += _empty_files(project, checkout, remove=remove, dry_run=dry_run)
    if dry_run:
        return steps
    if remove:
        merge_driver.unregister(checkout)
        return steps
    merge_driver.register(checkout)
    if overruled := merge_driver.overruled(checkout, MERGE_PATTERNS):
        project.warn(overruled)
    suggest(project)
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


def wired_parts(checkout: Checkout | None, warn: Warn) -> list[str]:
    try:
        if checkout and merge_driver.is_asked_for(checkout, MEMORIES) and merge_driver.is_registered(checkout):
            return ["merge driver"]
    except GitError as error:
        warn(str(error))
    return []


def _empty_files(project: Project, checkout: Checkout, *, remove: bool, dry_run: bool) -> list[Step]:
    """Create the files that a first write would, so that they are committed beforehand, or take them back.

    `git merge --autostash` stashes no untracked file, and aborts if the other branch brings one of the same name.
    """
    door = project.store(Scope.PROJECT).door
    steps = []
    for path, locked in _first_written(project).items():
        name = path.relative_to(project.root).as_posix()
        if remove and _is_empty(path) and not queries.tracked(checkout, name):
            steps.append(Step(name, "removed"))
            transform = unless_empty
        elif not remove and not os.path.lexists(path):
            steps.append(Step(name, "created"))
            transform = at_least_empty
        else:
            continue
        if not dry_run:
            with door.locked(locked):
                door.update(path, transform)
    return steps


def _first_written(project: Project) -> dict[Path, Path]:
    """This checkout's files that two branches may both create, each with the file whose lock covers it."""
    files = project.files[Scope.PROJECT]
    paths = {}
    if files.memories.is_file():
        paths[files.side_file] = files.memories
    for memory_type in (MemoryType.PATTERN, MemoryType.CALIBRATION):
        records = files.records[memory_type]
        # A project that does not use RaiSE is spared its folder.
        if records.parent.is_dir():
            paths[records] = records
    return {path: locked for path, locked in paths.items() if path.is_relative_to(project.root)}


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0


def _registration_action(checkout: Checkout, *, remove: bool) -> str:
    is_registered = merge_driver.is_registered(checkout)
    if remove and is_registered:
        return "removed"
    if not remove and not is_registered:
        return "created"
    return "unchanged"
