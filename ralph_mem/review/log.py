"""What has happened to a memory, from git's history and the journal, and who added each."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from ralph_mem.doubts.code_history import CodeHistory
from ralph_mem.formats.changes.journal import JournalLine
from ralph_mem.git import queries
from ralph_mem.git.log import Commit, list_commits, shallow_ends
from ralph_mem.git.repo import Checkout
from ralph_mem.history.timeline import Timeline
from ralph_mem.index.filters import Filter, within_sight
from ralph_mem.model.change import Change, Difference
from ralph_mem.model.errors import GitError, InvalidInputError, NotFoundError
from ralph_mem.model.memory import NO_VOTES, Memory, Scope, timestamp
from ralph_mem.model.secrets import masked
from ralph_mem.project import Patience, Project
from ralph_mem.recovery.journals import read_lines
from ralph_mem.recovery.restore import find_removed

_PROJECT_MEMORIES = Filter(scope=Scope.PROJECT, hidden=True)


class LogEntry(NamedTuple):
    difference: Difference
    #: None for what is not committed.
    commit: Commit | None = None
    #: What was asked for in the task that added the memory. Tasks are personal, so only the author's clone knows.
    task_text: str | None = None
    #: For what only the journal has, when it was written. UTC, in ISO 8601.
    at: str | None = None

    def masked(self) -> "LogEntry":
        """The same, with every credential masked."""
        return masked(self)


class Addition(NamedTuple):
    author: str
    #: UTC, in ISO 8601.
    time: str
    commit: str


def log(project: Project, name: str, scope: Scope | None) -> list[LogEntry]:
    """The oldest event first."""
    visible = within_sight(scope)
    current, known = _find_memory(project, name, scope)
    if project.checkout and (known.scope if known else scope) in (None, Scope.PROJECT):
        events = _events_in_git(project, project.checkout, known or name, current, visible)
    elif known:
        events = _events_in_journal(project, known, current, visible)
    else:
        raise NotFoundError(f"Memory not found: {name}")

    task_texts = {task.id: task.text for task in project.tasks.all if visible.scope is None}
    with project.index.open() as snapshot:
        for number, event in enumerate(events):
            difference = event.difference
            if named_ids := difference.named_ids:
                others = {other_id: other for other_id in named_ids for other in snapshot.with_id(other_id, visible)}
                event = event._replace(difference=difference.naming(others))
            if difference.change in ("added", "present"):
                event = event._replace(task_text=task_texts.get(difference.memory.task or ""))
            events[number] = event
    return events


def find_authors(project: Project, memories: Sequence[Memory]) -> tuple[dict[str, Addition], bool]:
    """Who added each committed memory, by id, and whether that is all of them.

    It is not if git failed, time ran out, or a shallow clone lacks the commit that added one.
    """
    ours = [memory for memory in memories if memory.scope is Scope.PROJECT]
    if project.checkout is None or not ours:
        return {}, True
    checkout = project.checkout.for_checks(time.monotonic() + Patience.NORMAL.value)
    try:
        commits = list_commits(checkout, [checkout.head])
        first = Timeline(checkout, project).first_commits(commits)
        by_id = {commit.id: commit for commit in commits}
        code = CodeHistory(project, checkout)
        first |= {each.id: by_id[added] for each in ours if each.path and (added := code.added_in(each.path))}
    except (GitError, sqlite3.DatabaseError):
        return {}, False
    # The oldest commit of a shallow clone seems to add everything.
    unknown = shallow_ends(checkout)
    added_in = {memory.id: first[memory.id] for memory in ours if memory.id in first}
    additions = {}
    for memory_id, commit in added_in.items():
        if commit.id not in unknown:
            with suppress(ValueError, OverflowError):
                at = timestamp(datetime.fromisoformat(commit.time))
                additions[memory_id] = Addition(commit.author, at, commit.id)
    return additions, len(additions) == len(added_in)


def _find_memory(project: Project, name: str, scope: Scope | None) -> tuple[Memory | None, Memory | None]:
    """The memory as the files have it, and as they, or else the archive or the journal, last had it."""
    with suppress(NotFoundError):
        memory = project.index.find(name, scope)
        if memory.path:
            raise InvalidInputError(f"{memory.id} is read from {memory.path}. `git log` gives that file's history.")
        return memory, memory
    with suppress(NotFoundError):
        return None, find_removed(project, name, scope)
    return None, None


def _events_in_git(
    project: Project, checkout: Checkout, memory: Memory | str, current: Memory | None, visible: Filter
) -> list[LogEntry]:
    """`memory` is the name that was typed, where only git may know it."""
    tip = checkout.head
    if current and current.branch:
        tip = queries.commit_named(checkout, current.branch) or tip
        current = replace(current, branch=None)
    timeline = Timeline(checkout, project)
    commits = list_commits(checkout, [tip])
    if isinstance(memory, str):
        memory = timeline.changes(commits, [timeline.resolve_id(commits, memory)])[-1].change.memory

    changes, latest = timeline.follow(commits, memory.id)
    # The working files may have given it another id.
    if current and not changes and (old := timeline.find_old_id(tip, current, _list_current(project))):
        changes, latest = timeline.follow(commits, old.id)
    if latest and current is None:
        current = timeline.find_current(tip, latest, _list_current(project))
    supersessions = _supersessions(project, timeline, commits, memory)
    if not changes:
        return _events_in_journal(project, memory, current, visible) + supersessions

    events = [event for each in changes for event in _describe(each.change, each.commit)]
    events += _describe(Change(latest, current)) + supersessions
    oldest = shallow_ends(checkout)
    for number, event in enumerate(events):
        if event.difference.change == "added" and event.commit and event.commit.id in oldest:
            events[number] = event._replace(difference=event.difference._replace(change="present"))
            project.warn("This clone is shallow, so what came earlier is unknown. `git fetch --unshallow` gets it.")

    positions = {"": -1} | {commit.id: position for position, commit in enumerate(commits)}
    placed: list[tuple[float, LogEntry]] = [
        (positions[event.commit.id] if event.commit else len(commits), event) for event in events
    ]
    # A text that was here for a while, and is in no other event, comes just after the commit that was checked out.
    told = {event.difference.memory.content for event in events}
    for text, record in _texts_in_journal(project, memory, visible):
        if text not in told:
            told.add(text)
            draft = LogEntry(Difference("drafted", replace(memory, content=text)), at=record.at)
            placed.append((positions.get(record.head, len(commits) - 1) + 0.5, draft))
    return [event for _, event in sorted(placed, key=itemgetter(0))]


def _events_in_journal(project: Project, memory: Memory, current: Memory | None, visible: Filter) -> list[LogEntry]:
    """The events of a memory that no commit has, from the texts that the journal holds."""
    events = []
    last = None
    for text, record in _texts_in_journal(project, memory, visible):
        version = replace(memory, content=text, votes=NO_VOTES)
        events += [LogEntry(difference, at=record.at) for difference in Change(last, version).differences]
        last = version
    return events + _describe(Change(last, memory)) + _describe(Change(memory, current))


def _texts_in_journal(project: Project, memory: Memory, visible: Filter) -> list[tuple[str, JournalLine]]:
    """Each text that the memory has had here, in order. Those from before a move to another scope count too."""
    texts: list[tuple[str, JournalLine]] = []
    for record in read_lines(project):
        if record.memory_id == memory.id and visible.scope in (None, record.scope):
            texts += ((text, record) for text in record.texts)
    return [next(alike) for _, alike in groupby(texts, key=itemgetter(0))]


def _describe(change: Change, commit: Commit | None = None) -> list[LogEntry]:
    differences = change.differences
    if change.after and change.before is None:
        # It may have been voted on before its first commit.
        differences += Change(replace(change.after, votes=NO_VOTES), change.after).differences
    return [LogEntry(difference, commit) for difference in differences]


def _supersessions(project: Project, timeline: Timeline, commits: list[Commit], memory: Memory) -> list[LogEntry]:
    """When each memory that now supersedes this one began to. That is stored with the other memory."""
    with project.index.open(local=True) as snapshot:
        successors = snapshot.pointing_at(memory.id)
    events = []
    for successor in successors:
        if successor.scope is Scope.PROJECT and memory.id in successor.supersedes:
            changes = timeline.follow(commits, successor.id).changes
            commit = next((each.commit for each in changes if memory.id in each.change.memory.supersedes), None)
            superseded = replace(memory, superseded_by=(successor.id,))
            events.append(LogEntry(Difference("superseded", superseded, named=(successor,)), commit))
    return events


def _list_current(project: Project) -> list[Memory]:
    return project.index.memories(_PROJECT_MEMORIES, local=True)
