"""The `import` command: find the files, read them all, plan, and then write."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem.edit import delete
from ralph_mem.edit.change import by_scope
from ralph_mem.formats.documents.kinds import find_place
from ralph_mem.imports import round_trip
from ralph_mem.imports.contents import MARKDOWN_SUFFIXES, Contents, quote
from ralph_mem.imports.plan import MemoriesHere, Plan, add_links, take_text
from ralph_mem.imports.readers import raise_db
from ralph_mem.imports.readers.registry import read_file
from ralph_mem.imports.receipts import Known, Receipts
from ralph_mem.imports.renames import Renames
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import validation
from ralph_mem.model.errors import InvalidInputError, StorageError, Warn
from ralph_mem.model.memory import NOTE_TYPES, Memory, Scope
from ralph_mem.model.secrets import masked_text
from ralph_mem.project import Project
from ralph_mem.store import privacy
from ralph_mem.store.base import StoredEntry
from ralph_mem.upkeep import gc

# What is read inside a folder. Ralph's and RaiSE's folders are our own store.
_SUFFIXES = {*MARKDOWN_SUFFIXES, ".jsonl"}
_NAMES = {"progress.txt", "memory.json", ".cursorrules", ".windsurfrules", ".clinerules"}
_NEVER_ENTERED = {".git", ".ralph", ".raise", ".venv", "venv", "node_modules", "__pycache__"}
_NOTES_PER_NOTICE = 500
_LONGEST_WARNING = 160


class Report(NamedTuple):
    #: What the files were taken for.
    kind: str
    added: list[Memory]
    #: How many memories were here already.
    present: int
    tasks: int
    #: On the added memories, and new on those that were here.
    links: int
    skipped: list[str]
    #: The memories that took on a changed file's text.
    updated: list[Memory]
    #: The memories that were archived, because others now say what they said.
    retired: list[Memory]
    #: How many were imported before, and have been deleted since.
    deleted: int
    #: How many memories that were here already have gained votes.
    voted: int
    #: Whether there was nothing to take, because all was damaged or unfit to be stored.
    is_all_refused: bool


def import_paths(
    project: Project, paths: list[Path], scope: Scope | None, *, dry_run: bool, allow_secret: bool, again: bool
) -> Report:
    """Every file is read before anything is written, so a path that cannot be read changes nothing."""
    here = MemoriesHere(project.index.memories(EVERYTHING, local=True))
    files, skipped, has_refusals = _read_all(project, paths, here, scope, allow_secret=allow_secret)
    _suggest_reading_in_place(project, files)

    plan = Plan(here, project.notify)
    all_receipts = [Receipts(project, each, plan, again=again) for each in Scope]
    for contents in files:
        known: Known = {}
        for receipts in all_receipts:
            known |= receipts.compare(contents)
        placed = plan.add(contents, known)
        for receipts in all_receipts:
            receipts.record(contents, placed)

    new_task_ids = {task.id for task in plan.tasks} - {task.id for task in project.tasks.all}
    added = plan.new
    if not dry_run:
        added, renames = _write_new(project, plan, new_task_ids)
        _write_changes(project, plan, renames)
        # Receipts come last: one without its memory would read as a deletion.
        for receipts in all_receipts:
            receipts.save(renames)
        gc.after_importing(project, added)

    total = sum(len(contents.memories) for contents in files)
    gained_links = sum(len(set(links) - set(memory.links)) for memory, links in plan.links.items())
    return Report(
        ", ".join(dict.fromkeys(contents.kind for contents in files)) or "a folder",
        added,
        present=total - len(added) - len(plan.updated) - plan.deleted,
        tasks=len(new_task_ids),
        links=sum(len(memory.links) for memory in added) + gained_links,
        skipped=skipped,
        updated=list(plan.updated.values()),
        retired=plan.retired,
        deleted=plan.deleted,
        voted=sum(tally.applied_to(memory).votes != memory.votes for memory, tally in plan.votes.items()),
        is_all_refused=has_refusals and not (total or plan.tasks),
    )


def _read_all(
    project: Project, paths: list[Path], here: MemoriesHere, scope: Scope | None, *, allow_secret: bool
) -> tuple[list[Contents], list[str], bool]:
    """What each file holds, all that was skipped, and whether any of that was refused."""
    passed_over: dict[Path, str] = {}
    found: dict[str, Path] = {}
    for named in paths:
        for path in _walk(named, passed_over) if os.path.isdir(named) else [named]:
            found.setdefault(os.path.realpath(path), path)

    files = []
    for real_path, path in found.items():
        try:
            contents = read_file(Path(real_path), project.warn, project.root)
        except StorageError as error:
            if path in paths:
                raise
            passed_over[path] = str(error)
            continue
        if contents.kind == raise_db.KIND:
            contents = round_trip.complete(project, contents, here, scope)
        contents.path, contents.scope = path, scope
        if not scope and not contents.has_scopes and privacy.is_ignored(project.root, path.absolute()):
            project.notify(f"git ignores {path}, so it goes to the personal scope. --scope project shares it.")
            contents.scope = Scope.PERSONAL
        _skip_invalid(contents, allow_secret=allow_secret)
        files.append(contents)

    reasons = [(contents.path, reason) for contents in files for reason in contents.skipped]
    reasons += [(path, f"the whole of it: {reason}") for path, reason in passed_over.items()]
    for path, reason in reasons:
        masked = masked_text(reason)
        project.warn(f"{path}: skipped {masked[:_LONGEST_WARNING]}{'…' if len(masked) > _LONGEST_WARNING else ''}")
    is_one_file = len(found) == 1 and not passed_over
    skipped = [reason if is_one_file else f"{path}: {reason}" for path, reason in reasons]
    return files, skipped, len(files) < len(found) or any(contents.has_refusals for contents in files)


def _walk(folder: Path, passed_over: dict[Path, str]) -> Iterator[Path]:
    """The files to read below a folder. All else goes in `passed_over`, with the reason."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        passed_over[folder] = f"it cannot be read ({error.strerror})"
        return
    for path in paths:
        is_cline_rule = folder.name == ".clinerules" and path.suffix == ".txt"
        if path.is_symlink():
            passed_over[path] = "a symlink is followed only if you name it"
        elif path.is_dir() and (path.name in _NEVER_ENTERED or path.parts[-2:] == (".mulch", "archive")):
            passed_over[path] = "such a folder is read only if you name it"
        elif path.is_dir():
            yield from _walk(path, passed_over)
        elif path.is_file() and (path.suffix.lower() in _SUFFIXES or path.name in _NAMES or is_cline_rule):
            yield path
        else:
            passed_over[path] = "such a file is read only if you name it"


def _skip_invalid(contents: Contents, *, allow_secret: bool) -> None:
    """Move each memory that `add` would refuse to the skipped."""
    valid = []
    for memory in contents.memories:
        try:
            moved = replace(memory, scope=contents.scope or memory.scope)
            valid.append(replace(validation.admitted(moved, allow_secret=allow_secret), scope=memory.scope))
        except InvalidInputError as error:
            text = quote(f"{memory.title or ''} {memory.content}")
            contents.skipped.append(f"{memory.id}: {error} {text}".strip())
            contents.has_refusals = True
    contents.memories = valid


def _suggest_reading_in_place(project: Project, files: list[Contents]) -> None:
    paths = [Path(os.path.realpath(contents.path)) for contents in files]
    inside = [path.relative_to(project.root) for path in paths if path.is_relative_to(project.root)]
    if documents := [path.as_posix() for path in inside if find_place(path)]:
        named = documents[0] if len(documents) == 1 else f"{documents[0]} and {len(documents) - 1} more"
        project.notify(
            f"`ralph-mem setup docs` can read {named} in place. Unlike an imported copy, that stays current."
        )


def _write_new(project: Project, plan: Plan, new_task_ids: set[str]) -> tuple[list[Memory], Renames]:
    """Return the added memories as they are stored, and the ids that they were given.

    A store has the last word on an id: it replaces one that its files cannot hold, or that has just been taken.
    """
    if new_task_ids:
        project.tasks.revise(new=plan.tasks)
    renames = Renames()
    stored = []
    note_count = sum(memory.memory_type in NOTE_TYPES for memory in plan.new)
    for scope, memories in by_scope(plan.new).items():
        store = project.store(scope)
        store.notes.on_written = partial(_report_progress, project.notify, note_count)
        for planned, outcome in zip(memories, store.add([StoredEntry(memory) for memory in memories]), strict=True):
            renames.record(planned, outcome.memory.id)
            if outcome.is_new:
                stored.append((planned, outcome.memory))

    def follow_renames(planned_id: str, memory: Memory) -> Memory:
        return replace(renames.apply(replace(memory, id=planned_id)), id=memory.id)

    added = []
    for planned, memory in stored:
        if renames.apply(planned) != planned:
            project.store(memory.scope).update([memory], partial(follow_renames, planned.id))
            memory = follow_renames(planned.id, memory)
        added.append(memory)
    if any(renames.apply_to_task(task) != task for task in plan.tasks if task.id in new_task_ids):
        project.tasks.revise(lambda task: renames.apply_to_task(task) if task.id in new_task_ids else task)
    return added, renames


def _report_progress(notify: Warn, total: int, written: int) -> None:
    if written % _NOTES_PER_NOTICE == 0:
        notify(f"Importing: {written:,} of {total:,} notes")


def _write_changes(project: Project, plan: Plan, renames: Renames) -> None:
    """Give the memories that were here their new links, votes and texts, and archive those that are replaced."""
    links = {(ours.scope, ours.id): renames.apply_to_links(new, ours.scope) for ours, new in plan.links.items()}
    tallies = {(ours.scope, ours.id): tally for ours, tally in plan.votes.items()}
    # Keyed by the old text too, since someone may have edited the memory after the plan was made.
    texts = {(old.scope, old.id, old.content): new for old, new in plan.updated.items()}

    def update(memory: Memory) -> Memory:
        key = memory.scope, memory.id
        if key in links:
            memory = add_links(memory, links[key])
        if key in tallies:
            memory = tallies[key].applied_to(memory)
        new = texts.get((*key, memory.content))
        return take_text(memory, new) if new else memory

    changed = {(memory.scope, memory.id): memory for memory in (*plan.links, *plan.votes, *plan.updated)}
    for scope, memories in by_scope(changed.values()).items():
        project.store(scope).update(memories, update)
    for scope, memories in by_scope(plan.retired).items():
        delete.archive(project, scope, dict.fromkeys(memories, "replaced by a later import"))
