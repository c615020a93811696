"""Taking in what is new in a source.

Finding the files that `import` reads at the paths that it is given.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ralph_mem.edit import delete
from ralph_mem.edit.change import by_scope
from ralph_mem.formats import render
from ralph_mem.formats.documents import kinds
from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.imports import round_trip
from ralph_mem.imports.earlier import Changes, EarlierImports, with_text_of
from ralph_mem.imports.plan import MemoriesHere, Plan, Renames, plan_import, with_links
from ralph_mem.imports.readers import export, raise_db
from ralph_mem.imports.readers.contents import Contents, Tally, quoted
from ralph_mem.imports.readers.recognize import read_source
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import validation
from ralph_mem.model.errors import InvalidInputError, StorageError, Warn
from ralph_mem.model.memory import NOTE_TYPES, Link, Memory, Scope
from ralph_mem.model.secrets import masked_text
from ralph_mem.project import Project
from ralph_mem.store import privacy
from ralph_mem.store.base import Added, StoredEntry
from ralph_mem.store.store import ScopeStore
from ralph_mem.store.tasks import TaskStore
from ralph_mem.upkeep import gc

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


_NOTES_PER_NOTICE = 500
_LONGEST_WARNING = 160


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
    #: The memories that took on a changed source's text.
    updated: Sequence[Memory] = ()
    #: The memories that were archived, because other pieces of the source now say what they said.
    retired: Sequence[Memory] = ()
    #: How many were imported before, and have been deleted since.
    deleted: int = 0
    #: How many memories that were here already have gained votes.
    voted: int = 0
    #: Whether there was nothing to take, because all was damaged or unfit to be stored.
    is_all_refused: bool = False


class _Source(NamedTuple):
    #: As the user wrote it.
    path: Path
    real_path: Path
    contents: Contents
    scope: Scope | None


def import_paths(
    project: Project, paths: list[Path], scope: Scope | None, *, dry_run: bool, allow_secret: bool, again: bool
) -> Report:
    """Every source is read before anything is written, so a path that cannot be read changes nothing."""
    here = MemoriesHere(project.index.memories(EVERYTHING, local=True))
    sources, skipped, has_refusals = _read_all(project, paths, here, scope, allow_secret=allow_secret)
    _suggest_reading_in_place(project, sources)
    earlier = EarlierImports(project, here, again=again)
    plan = Plan()
    changes = Changes()
    for source in sources:
        found = earlier.compare(source.real_path, source.contents, source.scope)
        deleted = set(found.deleted)
        wanted = replace(source.contents, memories=[each for each in source.contents.memories if each not in deleted])
        part = plan_import(wanted, here, source.scope, found.known)
        here.include(part.new)
        earlier.note(source.real_path, source.contents, part)
        _notify_of_changes(project.notify, source.path, found, part)
        plan.extend(part)
        changes.extend(found)

    new_task_ids = {task.id for task in plan.tasks} - {task.id for task in project.tasks.all}
    added = plan.new
    if not dry_run:
        renames = Renames()
        added = _carry_out(project, plan, new_task_ids, renames)
        _follow_source(project, changes)
        # Receipts come last: one without its memory would read as a deletion.
        earlier.save(renames)
        gc.after_importing(project, added)
    total = sum(len(source.contents.memories) for source in sources)
    return Report(
        ", ".join(dict.fromkeys(source.contents.kind for source in sources)) or "a folder",
        added,
        present=total - len(added) - len(changes.updated) - len(changes.deleted),
        tasks=len(new_task_ids),
        links=_count_new_links(added, plan),
        skipped=skipped,
        updated=list(changes.updated.values()),
        retired=changes.retired,
        deleted=len(changes.deleted),
        voted=sum(tally.applied_to(twin).votes != twin.votes for twin, tally in plan.votes.items()),
        is_all_refused=has_refusals and not (total or plan.tasks),
    )


def _read_all(
    project: Project, paths: list[Path], here: MemoriesHere, scope: Scope | None, *, allow_secret: bool
) -> tuple[list[_Source], list[str], bool]:
    """The sources, all that was skipped, and whether any of that was refused.

    Inside a folder, a file that cannot be read is only skipped.
    """
    sources = []
    has_unreadable = False
    reasons: list[tuple[Path, str]] = []
    files, passed_over = files_at(paths)
    for path, is_named in files:
        real_path = Path(os.path.realpath(path))
        try:
            contents = read_source(real_path, project.warn, project.root)
        except StorageError as error:
            if is_named:
                raise
            passed_over.append((path, str(error)))
            has_unreadable = True
            continue
        if contents.kind == raise_db.KIND:
            contents = round_trip.completed(project, contents, here, scope)
        destination = scope or _scope_for(project, path, contents)
        contents = _without_invalid(contents, destination, allow_secret=allow_secret)
        sources.append(_Source(path, real_path, contents, destination))
        reasons += [(path, reason) for reason in contents.skipped]
    reasons += [(path, f"the whole of it: {reason}") for path, reason in passed_over]

    skipped = []
    is_one_file = len(files) == 1 and not passed_over
    for path, reason in reasons:
        project.warn(f"{path}: skipped {_shortened(masked_text(reason))}")
        if is_one_file:
            skipped.append(reason)
        else:
            skipped.append(f"{path}: {reason}")
    return sources, skipped, has_unreadable or any(source.contents.has_refusals for source in sources)


def _scope_for(project: Project, path: Path, contents: Contents) -> Scope | None:
    """Where a source goes by default. None leaves each memory in the scope that it has."""
    if contents.kind in (export.KIND, raise_db.KIND) or not privacy.is_ignored(project.root, path.absolute()):
        return None
    project.notify(f"git ignores {path}, so it goes to the personal scope. --scope project shares it.")
    return Scope.PERSONAL


def _shortened(reason: str) -> str:
    if len(reason) <= _LONGEST_WARNING:
        return reason
    return f"{reason[:_LONGEST_WARNING]}…"


def _without_invalid(contents: Contents, scope: Scope | None, *, allow_secret: bool) -> Contents:
    """The contents, with each memory that `add` would refuse among the skipped."""
    valid = []
    skipped = list(contents.skipped)
    for memory in contents.memories:
        try:
            admitted = validation.admitted(replace(memory, scope=scope or memory.scope), allow_secret=allow_secret)
            valid.append(replace(admitted, scope=memory.scope))
        except InvalidInputError as error:
            text = quoted(f"{memory.title or ''} {memory.content}")
            skipped.append(f"{memory.id}: {error} {text}".strip())
    has_refusals = contents.has_refusals or len(valid) < len(contents.memories)
    return replace(contents, memories=valid, skipped=skipped, has_refusals=has_refusals)


def _suggest_reading_in_place(project: Project, sources: list[_Source]) -> None:
    inside = [source.real_path for source in sources if source.real_path.is_relative_to(project.root)]
    relative = [PurePosixPath(path.relative_to(project.root)) for path in inside]
    readable = [path for path in relative if kinds.is_read_in_place(path)]
    if not readable:
        return
    named = str(readable[0])
    if len(readable) > 1:
        named += f" and {len(readable) - 1} more"
    project.notify(f"`ralph-mem setup docs` can read {named} in place. Unlike an imported copy, that stays current.")


def _notify_of_changes(notify: Warn, path: Path, changes: Changes, plan: Plan) -> None:
    for twin in plan.differing:
        notify(f"{twin.id} reads differently here and in {path}. It stays as it is here.")
    for old in changes.updated:
        notify(f"{old.id} takes the text that {path} has now, in place of: {render.label(old)}")
    for old in changes.retired:
        notify(f"{old.id} goes to the archive, since {path} has changed or withdrawn it: {render.label(old)}")
    for old in changes.orphaned:
        notify(f"{old.id} is no longer in {path}. It stays until you delete it: {render.label(old)}")
    for memory in changes.deleted:
        notify(f"Deleted since an earlier import, so only --again brings it back: {render.label(memory)}")


def _follow_source(project: Project, changes: Changes) -> None:
    planned = {(old.scope, old.id): (old, new) for old, new in changes.updated.items()}

    def follow(memory: Memory) -> Memory:
        old, new = planned[memory.scope, memory.id]
        if memory.content != old.content:
            # Someone has edited it since the plan was made.
            return memory
        return with_text_of(memory, new)

    for scope, memories in by_scope(changes.updated).items():
        project.store(scope).update(memories, follow)
    for scope, memories in by_scope(changes.retired).items():
        delete.archive(project, scope, dict.fromkeys(memories, "replaced by a later import"))


def _count_new_links(added: list[Memory], plan: Plan) -> int:
    on_added = sum(len(memory.links) for memory in added)
    on_twins = sum(len(set(links) - set(twin.links)) for twin, links in plan.links.items())
    return on_added + on_twins


def _carry_out(project: Project, plan: Plan, new_task_ids: set[str], renames: Renames) -> list[Memory]:
    """Write what is planned, and return the added memories as they are stored. Their ids go in `renames`."""
    if new_task_ids:
        project.tasks.revise(new=plan.tasks)
    outcomes = _add(project, plan.new)

    # A store has the last word on an id: it replaces one that its files cannot hold, or that has just been taken.
    for planned, outcome in outcomes:
        renames.record(planned, outcome.memory.id)
    added = []
    for planned, outcome in outcomes:
        if outcome.is_new:
            added.append(_follow_renames(project, renames, planned, outcome.memory))
    _follow_renames_in_tasks(project.tasks, renames, [task for task in plan.tasks if task.id in new_task_ids])

    for scope, twins in by_scope(plan.links).items():
        links = {twin.id: renames.links_seen_from(scope, plan.links[twin]) for twin in twins}
        _add_links(project.store(scope), twins, links)
    for scope, twins in by_scope(plan.votes).items():
        _add_votes(project.store(scope), twins, {twin.id: plan.votes[twin] for twin in twins})
    return added


def _add(project: Project, memories: list[Memory]) -> list[tuple[Memory, Added]]:
    """Each memory, with what its store made of it."""
    notes = [memory for memory in memories if memory.memory_type in NOTE_TYPES]
    outcomes: list[tuple[Memory, Added]] = []
    for scope, group in by_scope(memories).items():
        store = project.store(scope)
        store.notes.on_written = partial(_notify_of_progress, project.notify, len(notes))
        outcomes += zip(group, store.add([StoredEntry(memory) for memory in group]), strict=True)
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


def _add_votes(store: ScopeStore, twins: list[Memory], tallies_by_id: dict[str, Tally]) -> None:
    def count(twin: Memory) -> Memory:
        return tallies_by_id[twin.id].applied_to(twin)

    store.update(twins, count)
