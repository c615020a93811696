"""Checks that look beyond one file: shared ids, circles of supersession, and memories that are in doubt.

The check for votes and links that were left behind when a hand edit changed an entry's derived id.

Checks of the personal sessions' ids, which `rai session start` expects to count up.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from ralph_mem.doubts.check import Doubts
from ralph_mem.edit import add
from ralph_mem.edit.move import relink, rename
from ralph_mem.files import read
from ralph_mem.formats.fields import as_text
from ralph_mem.formats.jsonl import table
from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, Scope, concept
from ralph_mem.project import Project
from ralph_mem.recovery.archives import archived
from ralph_mem.recovery.journals import stories
from ralph_mem.text.similarity import best_match
from ralph_mem.upkeep.findings import Finding

_RAISE_MANIFEST = ".raise/manifest.yaml"
# What `ids.record_id` gives. An imported session keeps its id, by which the next import knows it.
_RANDOM_SESSION_ID = r"SES-[a-f][0-9a-f]{9}"


def check_sessions(project: Project, memories: list[Memory]) -> Iterator[Finding]:
    """What `rai session start` would warn of, in a project that `rai init` has set up."""
    if not (project.root / _RAISE_MANIFEST).exists():
        return
    path = project.files[Scope.PERSONAL].records[MemoryType.SESSION]
    numbers = []
    for memory in memories:
        if memory.scope is not Scope.PERSONAL or memory.memory_type is not MemoryType.SESSION:
            continue
        if number := ids.session_number(memory.id):
            numbers.append(number)
        elif re.fullmatch(_RANDOM_SESSION_ID, memory.id):
            message = f"`rai session start` warns of the id {memory.id}, since it expects one like SES-001"
            yield Finding("session-id", message, path, is_fault=False, fix=partial(_number_session, project, memory))
    for lower, higher in pairwise(sorted(numbers)):
        if higher - lower > ids.WIDEST_SESSION_GAP:
            message = (
                f"`rai session start` warns of the gap between the sessions {lower} and {higher}. "
                "That does no harm, and `ralph-mem list --archived` shows any that can be restored"
            )
            yield Finding("session-id", message, path, is_fault=False)
    if max(numbers, default=0) > ids.LAST_SESSION_NUMBER:
        message = f"`rai session start` warns of session numbers above {ids.LAST_SESSION_NUMBER}. That does no harm"
        yield Finding("session-id", message, path, is_fault=False)


def _number_session(project: Project, session: Memory) -> None:
    reserved = add.reserved_ids(project)
    with project.store(Scope.PERSONAL).one_at_a_time():
        rename(project, session, add.next_id(project, reserved), [Scope.PERSONAL])


_DOUBTS_NAMED = 5


def findings(project: Project, doubts: Doubts) -> Iterator[Finding]:
    memories = [memory for memory in project.index.memories(EVERYTHING, local=True) if not memory.path]
    taken = {memory.id for memory in memories}
    stores = {scope: project.store(scope) for scope in Scope}
    first_homes: dict[tuple[Scope, str], Path] = {}
    winners: dict[str, Memory] = {}
    for memory in memories:
        home = stores[memory.scope].file_for(memory).path
        first_home = first_homes.setdefault((memory.scope, memory.id), home)
        if first_home != home:
            message = f"duplicate id {memory.id}, also in {first_home.name}"
            yield Finding("duplicate-id", message, home, fix=partial(_give_new_id, project, memory, taken, []))

        winner = winners.setdefault(memory.id, memory)
        if _hides_by_accident(winner, memory):
            yield _hidden_by_id(project, winner, memory, taken)
    yield from check_sessions(project, memories)
    yield from _circle_findings(project)
    yield from _doubt_findings(project, doubts.checked_all(memories))


def _circle_findings(project: Project) -> Iterator[Finding]:
    """There is no fix, since only a person knows which memory is right."""
    with project.index.open(local=True) as catalog:
        circles = catalog.circles()
    for memory_ids in circles:
        message = (
            f"a circle of memories that supersede one another, so none of them is hidden: {', '.join(memory_ids)}. "
            'Run `ralph-mem edit ID --supersedes ""` on the one that is out of date'
        )
        yield Finding("supersession-circle", message)


def _doubt_findings(project: Project, checked: list[Memory]) -> Iterator[Finding]:
    """Each stale memory, and the first few of those that are otherwise in doubt."""
    doubted = []
    for memory in checked:
        if memory.stale:
            yield Finding("stale", f"{memory.id} is stale: {', '.join(memory.doubts)}", is_fault=False)
        elif memory.doubts:
            doubted.append(memory)
    with project.index.open(local=True) as catalog:
        current = [memory for memory in catalog.with_successors(doubted, None) if not memory.superseded_by]
    for memory in current[:_DOUBTS_NAMED]:
        yield Finding("doubt", f"{memory.id} may be out of date: {', '.join(memory.doubts)}", is_fault=False)
    if unnamed := current[_DOUBTS_NAMED:]:
        message = f"{len(unnamed)} more may be out of date; `ralph-mem list --doubtful` has them all"
        yield Finding("doubt", message, is_fault=False)


def _hides_by_accident(winner: Memory, memory: Memory) -> bool:
    """Whether the winner of an id is in another scope, and neither overrides `memory` nor says the same."""
    if winner.scope is memory.scope or memory.id in winner.overrides:
        return False
    return concept(winner.content) != concept(memory.content)


def _hidden_by_id(project: Project, winner: Memory, hidden: Memory, taken: set[str]) -> Finding:
    """The fix changes the private one of the two, so that no committed file is touched."""
    private = winner
    if winner.scope is Scope.PROJECT:
        private = hidden
    message = f"the {winner.scope} memory {hidden.id} hides an unrelated {hidden.scope} one with the same id"
    home = project.store(private.scope).file_for(private).path
    return Finding("hidden-by-id", message, home, fix=partial(_give_new_id, project, private, taken, [private.scope]))


def _give_new_id(project: Project, memory: Memory, taken: set[str], relinked_scopes: list[Scope]) -> None:
    new_id = ids.unused(memory.id, taken.__contains__)
    taken.add(new_id)
    rename(project, memory, new_id, relinked_scopes)


_COMMITS_READ = 20
# The best candidate needs this share of the words, and this lead over the next.
_LEAST_LEAD = 0.2


def check_rewording(project: Project) -> Iterator[Finding]:
    for scope in Scope:
        markdown = project.store(scope).markdown
        document = Document(markdown.read())
        if ids.DERIVED_PREFIX.encode() not in document.data and all(entry.has_own_id for entry in document.entries):
            continue
        entries = {entry.memory.id: entry for entry in document.entries if ids.is_derived(entry.memory.id)}
        successors = _successors(project, scope, [entry.memory for entry in entries.values()])
        for old_id, new_id in successors.items():
            # Two old entries that became one are for a person to settle.
            if list(successors.values()).count(new_id) > 1:
                continue
            message = f"{new_id} was {old_id} before a hand edit, which left its votes and links behind"
            line = document.line_number(entries[new_id].span.start)
            fix = partial(_reattach, project, scope, old_id, new_id)
            yield Finding("reworded", message, markdown.path, line, is_fault=False, fix=fix)


def _successors(project: Project, scope: Scope, candidates: list[Memory]) -> dict[str, str]:
    """For each id that was left behind, the id of the entry that clearly took its place."""
    wanted = _left_behind(project, scope)
    if not wanted:
        return {}
    successors = {}
    # An entry that only changed its section has the same text under another type.
    for memory in candidates:
        for memory_type in ralph.SECTIONS:
            for title in ("", memory.title or ""):
                old_id = ids.derived_entry_id(memory_type, concept(title), concept(memory.content))
                if old_id in wanted:
                    successors[old_id] = memory.id
    wanted -= successors.keys()
    versions = _earlier_versions(project, scope)
    while wanted and (version := next(versions, None)) is not None:
        new = [memory for memory in candidates if memory.id not in version]
        for old_id in sorted(wanted & version.keys()):
            wanted.remove(old_id)
            if successor := _clearly_most_alike(version[old_id], new):
                successors[old_id] = successor.id
    side = project.store(scope).markdown.side_file()
    # The new entry's own votes and links are never overwritten.
    return {old: new for old, new in successors.items() if not (old in side and new in side)}


def _left_behind(project: Project, scope: Scope) -> set[str]:
    """The derived ids that the side file or a link names, and that no memory has, even in the archive."""
    side = table.Table(read.read(project.store(scope).markdown.side_file().path) or b"")
    named = {as_text(row.fields.get("id")) or "" for row in side.rows}
    memories = project.index.memories(EVERYTHING, local=True)
    for memory in memories:
        named.update(memory.supersedes, memory.overrides, (link.other for link in memory.links))
    missing = set(filter(ids.is_derived, named)) - {memory.id for memory in memories}
    if not missing:
        return missing
    return missing - {item.memory.id for item in archived(project, EVERYTHING.admits)}


def _earlier_versions(project: Project, scope: Scope) -> Iterator[dict[str, Memory]]:
    """The memories of the file's last commits by id, the newest first, and then those of the journal."""
    checkout = project.checkout
    path = project.store(scope).markdown.path
    if checkout and scope is Scope.PROJECT and path.is_relative_to(checkout.root):
        name = f"./{path.relative_to(checkout.root).as_posix()}"
        log = ("rev-list", "--ignore-missing", f"--max-count={_COMMITS_READ}", "HEAD", "--", name)
        for commit in checkout.line(*log).split():
            # Git exits with 128 for the commit that removed the file.
            data = checkout.run("cat-file", "blob", f"{commit}:{name}", empty_on=(128,))
            yield {entry.memory.id: entry.memory for entry in Document(data).entries}
    told = [story for story in stories(project) if story.scope is scope and story.has_text]
    yield {story.memory_id: story.replayed() for story in told}


def _clearly_most_alike(old: Memory, candidates: list[Memory]) -> Memory | None:
    latest = {memory.id: memory for memory in candidates}.values()
    return best_match(old.content, {memory: memory.content for memory in latest}, lead=_LEAST_LEAD)


def _reattach(project: Project, scope: Scope, old_id: str, new_id: str) -> None:
    markdown = project.store(scope).markdown
    with markdown.locked():
        side = markdown.side_file()
        if old_id in side and new_id not in side:
            markdown.put_extras({new_id: side.lines([old_id])[old_id], old_id: {}})
    relink(project, old_id, new_id, Scope)
