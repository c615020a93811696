"""Taking in what is new in a source."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem.errors import InvalidInputError, Warn
from ralph_mem.exchange.planning import Plan, plan_import, with_links
from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.exchange.readers.recognising import read_source
from ralph_mem.exchange.renames import Renames
from ralph_mem.formats.tasks import Task
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import validation
from ralph_mem.model.memory import NOTE_TYPES, Link, Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Added, Stored
from ralph_mem.stores.scope import ScopeStore
from ralph_mem.stores.tasks import TaskStore

_NOTES_PER_NOTICE = 500


class Report(NamedTuple):
    #: What the source was taken for.
    kind: str
    added: list[Memory]
    #: How many memories were here already.
    present: int
    tasks: int
    #: On the added memories, and new on those that were here.
    links: int
    skipped: list[str]


def import_paths(
    project: Project, paths: list[Path], scope: Scope | None, *, dry_run: bool, allow_secret: bool, again: bool
) -> Report:
    reports = [_import_file(project, path, scope, dry_run=dry_run, allow_secret=allow_secret) for path in paths]
    return Report(
        ", ".join(dict.fromkeys(report.kind for report in reports)),
        [memory for report in reports for memory in report.added],
        present=sum(report.present for report in reports),
        tasks=sum(report.tasks for report in reports),
        links=sum(report.links for report in reports),
        skipped=[reason for report in reports for reason in report.skipped],
    )


def _import_file(project: Project, path: Path, scope: Scope | None, *, dry_run: bool, allow_secret: bool) -> Report:
    contents = read_source(Path(os.path.realpath(path)), project.warn)
    contents = _without_invalid(contents, allow_secret=allow_secret)
    for reason in contents.skipped:
        project.warn(f"{path}: skipped {reason}")
    plan = plan_import(contents, project.index.memories(EVERYTHING, local=True), scope)
    for twin in plan.differing:
        project.notify(f"{twin.id} reads differently here and in {path}. It stays as it is here.")
    new_task_ids = {task.id for task in plan.tasks} - {task.id for task in project.tasks.all}
    added = plan.new
    if not dry_run:
        added = _carry_out(project, plan, new_task_ids)
    return Report(
        contents.kind,
        added,
        present=len(contents.memories) - len(added),
        tasks=len(new_task_ids),
        links=_count_new_links(added, plan),
        skipped=contents.skipped,
    )


def _without_invalid(contents: Contents, *, allow_secret: bool) -> Contents:
    """The contents, with each memory that `add` would refuse among the skipped."""
    valid = []
    skipped = list(contents.skipped)
    for memory in contents.memories:
        try:
            valid.append(validation.admitted(memory, allow_secret=allow_secret))
        except InvalidInputError as error:
            skipped.append(f"{memory.id}: {error}")
    return replace(contents, memories=valid, skipped=skipped)


def _count_new_links(added: list[Memory], plan: Plan) -> int:
    on_added = sum(len(memory.links) for memory in added)
    on_twins = sum(len(set(links) - set(twin.links)) for twin, links in plan.links.items())
    return on_added + on_twins


def _carry_out(project: Project, plan: Plan, new_task_ids: set[str]) -> list[Memory]:
    """Write what is planned, and return the added memories as they are stored."""
    if new_task_ids:
        project.tasks.revise(new=plan.tasks)
    outcomes = _add(project, plan.new)

    # A store has the last word on an id: it replaces one that its files cannot hold, or that has just been taken.
    renames = Renames()
    for planned, outcome in outcomes:
        renames.record(planned, outcome.memory.id)
    added = []
    for planned, outcome in outcomes:
        if outcome.is_new:
            added.append(_follow_renames(project, renames, planned, outcome.memory))
    _follow_renames_in_tasks(project.tasks, renames, [task for task in plan.tasks if task.id in new_task_ids])

    for scope, twins in _by_scope(plan.links).items():
        links = {twin.id: renames.links_seen_from(scope, plan.links[twin]) for twin in twins}
        _add_links(project.store(scope), twins, links)
    return added


def _add(project: Project, memories: list[Memory]) -> list[tuple[Memory, Added]]:
    """Each memory, with what its store made of it."""
    notes = [memory for memory in memories if memory.memory_type in NOTE_TYPES]
    outcomes: list[tuple[Memory, Added]] = []
    for scope, group in _by_scope(memories).items():
        store = project.store(scope)
        store.notes.on_written = partial(_notify_of_progress, project.notify, len(notes))
        outcomes += zip(group, store.add([Stored(memory) for memory in group]), strict=True)
    return outcomes


def _notify_of_progress(notify: Warn, total: int, written: int) -> None:
    if written % _NOTES_PER_NOTICE == 0:
        notify(f"Importing: {written:,} of {total:,} notes")


def _follow_renames(project: Project, renames: Renames, planned: Memory, stored: Memory) -> Memory:
    """Rewrite a memory that was just stored, if it names one whose id a store has replaced."""
    followed = renames.followed_by(planned)
    if followed == planned:
        return stored

    def follow(memory: Memory) -> Memory:
        return replace(renames.followed_by(replace(memory, id=planned.id)), id=memory.id)

    project.store(stored.scope).update([stored], follow)
    return follow(stored)


def _follow_renames_in_tasks(store: TaskStore, renames: Renames, added: list[Task]) -> None:
    outdated_ids = {task.id for task in added if renames.followed_by_task(task) != task}

    def follow(task: Task) -> Task:
        if task.id in outdated_ids:
            return renames.followed_by_task(task)
        return task

    if outdated_ids:
        store.revise(follow)


def _add_links(store: ScopeStore, twins: list[Memory], links_by_id: dict[str, tuple[Link, ...]]) -> None:
    def link(twin: Memory) -> Memory:
        return with_links(twin, links_by_id[twin.id])

    store.update(twins, link)


def _by_scope(memories: Iterable[Memory]) -> dict[Scope, list[Memory]]:
    groups = defaultdict(list)
    for memory in memories:
        groups[memory.scope].append(memory)
    return groups
