"""Installing and removing the merge driver."""

import os
from functools import partial
from pathlib import Path

from ralph_mem.agents import pull_requests
from ralph_mem.agents.plans import Plan, Step, at_least_empty, carry_out, unless_empty
from ralph_mem.errors import GitError, NotFoundError, StorageError, Warn
from ralph_mem.git import driver, questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.kinds import MERGE_PATTERNS
from ralph_mem.stores.layout import MEMORIES

_ATTRIBUTES = Plan(partial(driver.with_attributes, MERGE_PATTERNS), partial(driver.without_attributes, MERGE_PATTERNS))


def set_up_git(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    checkout = project.checkout
    if checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository. Run `git init` first.")
    # Where git refuses the repository, this stops before any change, and with the true reason.
    checkout.run("rev-parse", "--git-dir")
    steps = carry_out(project.root, project.cache, {".gitattributes": _ATTRIBUTES}, remove=remove, dry_run=dry_run)
    steps.append(Step(f"git config merge.{driver.NAME}", _registration_action(checkout, remove=remove)))
    steps += _empty_files(project, checkout, remove=remove, dry_run=dry_run)
    if dry_run:
        return steps
    if remove:
        driver.unregister(checkout)
        return steps
    driver.register(checkout)
    if overruled := driver.overruled(checkout, MERGE_PATTERNS):
        project.warn(overruled)
    pull_requests.suggest(project)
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
        if checkout and driver.is_asked_for(checkout, MEMORIES) and driver.is_registered(checkout):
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
        if remove and _is_empty(path) and not questions.tracked(checkout, name):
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
    is_registered = driver.is_registered(checkout)
    if remove and is_registered:
        return "removed"
    if not remove and not is_registered:
        return "created"
    return "unchanged"
