"""A memory's life, as the events that lie between its consecutive versions."""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from ralph_mem.formats.changes.journal import Record
from ralph_mem.git import log as objects
from ralph_mem.git import queries
from ralph_mem.git.log import Commit
from ralph_mem.git.repo import Checkout
from ralph_mem.history.timeline import Lives, Step
from ralph_mem.index.filters import Filter, within_sight
from ralph_mem.model.change import Change, Difference
from ralph_mem.model.errors import InvalidInputError, NotFoundError
from ralph_mem.model.memory import NO_VOTES, Memory, Scope
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.recovery.archives import latest_named
from ralph_mem.recovery.journals import journals_of
from ralph_mem.recovery.restore import last_known


class Event(NamedTuple):
    difference: Difference
    #: None for what is not committed.
    commit: Commit | None = None
    #: What was asked for in the task that added the memory. Tasks are personal, so only the author's clone knows.
    task_text: str | None = None
    #: For what only the journal has, when it was written. UTC, in ISO 8601.
    at: str | None = None

    def masked(self) -> "Event":
        """The same, with every credential masked."""
        return masked(self)


def log(project: Project, name: str, scope: Scope | None) -> list[Event]:
    """The oldest event first."""
    in_sight = within_sight(scope)
    current = _current(project, name, scope)
    known = current or _archived(project, name, scope) or _in_journal(project, name, scope)
    if known:
        scope = known.scope
    if project.checkout and scope in (None, Scope.PROJECT):
        events = _events_in_git(project, project.checkout, name, known, current, in_sight)
    elif known:
        events = _events_in_journal(project, known, current, in_sight)
    else:
        raise NotFoundError(f"Memory not found: {name}")
    return _with_names(project, events, in_sight)


def _in_journal(project: Project, name: str, scope: Scope | None) -> Memory | None:
    with suppress(NotFoundError):
        return last_known(project, name, scope)
    return None


def _texts_in_journal(project: Project, memory: Memory, in_sight: Filter) -> list[tuple[str, Record]]:
    """Each text that the memory has had here, in order. Those from before a move to another scope count too."""
    texts: list[tuple[str, Record]] = []
    for journal in journals_of(project):
        for record in journal.records():
            if record.memory_id == memory.id and in_sight.scope in (None, record.scope):
                texts += ((text, record) for text in record.texts)
    return [next(alike) for _, alike in groupby(texts, key=itemgetter(0))]


def _events_in_journal(project: Project, memory: Memory, current: Memory | None, in_sight: Filter) -> list[Event]:
    """The events of a memory that no commit has, from the texts that the journal holds."""
    texts = _texts_in_journal(project, memory, in_sight)
    bare = replace(memory, votes=NO_VOTES)
    versions = [replace(bare, content=text) for text, _ in texts]
    events: list[Event] = []
    for (before, after), (_, record) in zip(pairwise([None, *versions]), texts, strict=True):
        events += (Event(difference, at=record.at) for difference in Change(before, after).differences)
    last = None
    if versions:
        last = versions[-1]
    return events + _events([Step(last, memory), Step(memory, current)])


def _drafts(project: Project, memory: Memory, told: list[Event], in_sight: Filter) -> list[tuple[Event, str]]:
    """The texts that were here for a while and are in no other event, each with the commit that it came after."""
    known = {event.difference.memory.content for event in told}
    drafts = []
    for text, record in _texts_in_journal(project, memory, in_sight):
        if text not in known:
            known.add(text)
            drafts.append((Event(Difference("drafted", replace(memory, content=text)), at=record.at), record.head))
    return drafts


def _current(project: Project, name: str, scope: Scope | None) -> Memory | None:
    with suppress(NotFoundError):
        memory = project.index.find(name, scope)
        if memory.path:
            raise InvalidInputError(f"{memory.id} is read from {memory.path}. `git log` gives that file's history.")
        return memory
    return None


def _archived(project: Project, name: str, scope: Scope | None) -> Memory | None:
    with suppress(NotFoundError):
        _, memory = latest_named(project, name, scope)
        return memory
    return None


def _events_in_git(
    project: Project, checkout: Checkout, name: str, known: Memory | None, current: Memory | None, in_sight: Filter
) -> list[Event]:
    tip = checkout.head
    if current and current.branch:
        tip = queries.commit_named(checkout, current.branch) or tip
        current = replace(current, branch=None)
    lives = Lives(project, checkout, tip)
    memory = known or lives.find(name)
    steps, latest = lives.life(memory)
    if not steps and current and (committed := lives.as_last_committed(current)):
        steps, latest = lives.life(committed)
    if not steps:
        return _events_in_journal(project, memory, current, in_sight) + _supersessions(project, lives, memory)
    if latest and current is None:
        current = lives.as_it_is_now(latest)
    events = _events([*steps, Step(latest, current)])
    events += _supersessions(project, lives, memory)

    shallow_ends = objects.shallow_ends(checkout)
    for number, event in enumerate(events):
        if event.difference.change == "added" and event.commit and event.commit.id in shallow_ends:
            events[number] = event._replace(difference=event.difference._replace(change="present"))
            project.warn("This clone is shallow, so what came earlier is unknown. `git fetch --unshallow` gets it.")

    placed = [(lives.position(event.commit and event.commit.id), event) for event in events]
    placed += ((lives.position_after(head), event) for event, head in _drafts(project, memory, events, in_sight))
    return [event for _, event in sorted(placed, key=itemgetter(0))]


def _events(steps: list[Step]) -> list[Event]:
    events = []
    for before, after, commit, _ in steps:
        events += [Event(difference, commit) for difference in Change(before, after).differences]
        if after and before is None:
            # It may have been voted on before its first commit.
            events += [Event(each, commit) for each in Change(replace(after, votes=NO_VOTES), after).differences]
    return events


def _supersessions(project: Project, lives: Lives, memory: Memory) -> list[Event]:
    """When each memory that now supersedes this one began to. That is stored with the other memory."""
    with project.index.open(local=True) as catalog:
        holders = catalog.pointing_at(memory.id)
    events = []
    for successor in holders:
        if successor.scope is Scope.PROJECT and memory.id in successor.supersedes:
            steps = lives.life(successor).steps
            commits = (step.commit for step in steps if step.after and memory.id in step.after.supersedes)
            superseded = replace(memory, superseded_by=(successor.id,))
            events.append(Event(Difference("superseded", superseded, named=(successor,)), next(commits, None)))
    return events


def _with_names(project: Project, events: list[Event], in_sight: Filter) -> list[Event]:
    """The events with the memories that they name, and with the text of the task."""
    task_texts = {task.id: task.text for task in project.tasks.all if in_sight.scope is None}
    named = []
    with project.index.open() as catalog:
        for difference, commit, _, at in events:
            if names := difference.named_ids:
                known = {}
                for name in names:
                    for other in catalog.with_id(name, in_sight):
                        known[name] = other
                difference = difference.naming(known)
            task_text = None
            if difference.change in ("added", "present"):
                task_text = task_texts.get(difference.memory.task or "")
            named.append(Event(difference, commit, task_text, at))
    return named
