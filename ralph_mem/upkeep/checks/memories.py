"""Checks that look beyond one file: shared ids, circles of supersession, and ids that a hand edit changed."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ralph_mem.edit.move import relink, rename
from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.git import log
from ralph_mem.history.timeline import Timeline
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, Scope, text_key
from ralph_mem.project import Project
from ralph_mem.recovery.archives import archived
from ralph_mem.recovery.journals import read_journals
from ralph_mem.text.similarity import best_match, same_text
from ralph_mem.upkeep.findings import Finding

# An entry is taken for the rewording of an old one only with this lead in similarity over the next.
_LEAST_LEAD = 0.2


def check_ids(project: Project) -> Iterator[Finding]:
    """An id that two files of one scope share, or that hides an unrelated memory of another scope."""
    memories = [memory for memory in project.index.memories(EVERYTHING, local=True) if not memory.path]
    taken = {memory.id for memory in memories}
    stores = {scope: project.store(scope) for scope in Scope}

    def give_new_id(memory: Memory, relinked_scopes: list[Scope]) -> None:
        new_id = ids.unused(memory.id, taken.__contains__)
        taken.add(new_id)
        rename(project, memory, new_id, relinked_scopes)

    first_paths: dict[tuple[Scope, str], Path] = {}
    winners: dict[str, Memory] = {}
    for memory in memories:
        path = stores[memory.scope].file_for(memory).path
        first_path = first_paths.setdefault((memory.scope, memory.id), path)
        if first_path != path:
            message = f"duplicate id {memory.id}, also in {first_path.name}"
            yield Finding("duplicate-id", message, path, fix=partial(give_new_id, memory, []))

        winner = winners.setdefault(memory.id, memory)
        if winner.scope is memory.scope or memory.id in winner.overrides or same_text(winner.content, memory.content):
            continue
        # The fix changes the private one of the two, so that no committed file is touched.
        private = memory if winner.scope is Scope.PROJECT else winner
        message = f"the {winner.scope} memory {memory.id} hides an unrelated {memory.scope} one with the same id"
        path = stores[private.scope].file_for(private).path
        yield Finding("hidden-by-id", message, path, fix=partial(give_new_id, private, [private.scope]))


def check_circles(project: Project) -> Iterator[Finding]:
    """There is no fix, since only a person knows which memory is right."""
    with project.index.open(local=True) as snapshot:
        circles = snapshot.circles()
    for memory_ids in circles:
        message = (
            f"a circle of memories that supersede one another, so none of them is hidden: {', '.join(memory_ids)}. "
            'Run `ralph-mem edit ID --supersedes ""` on the one that is out of date'
        )
        yield Finding("supersession-circle", message)


def check_rewording(project: Project) -> Iterator[Finding]:
    """Votes and links that were left behind when a hand edit changed an entry's derived id."""
    for scope in Scope:
        markdown = project.store(scope).markdown
        document = Document(markdown.read())
        if ids.DERIVED_PREFIX.encode() not in document.data and all(entry.has_own_id for entry in document.entries):
            continue
        entries = {entry.memory.id: entry for entry in document.entries if ids.is_derived(entry.memory.id)}
        successors = _find_successors(project, scope, [entry.memory for entry in entries.values()])
        predecessor_counts = Counter(successors.values())
        for old_id, new_id in successors.items():
            # Two old entries that became one are for a person to settle.
            if predecessor_counts[new_id] == 1:
                message = f"{new_id} was {old_id} before a hand edit, which left its votes and links behind"
                line = document.line_number(entries[new_id].span.start)
                fix = partial(_reattach, project, scope, old_id, new_id)
                yield Finding("reworded", message, markdown.path, line, is_fault=False, fix=fix)


def _find_successors(project: Project, scope: Scope, candidates: list[Memory]) -> dict[str, str]:
    """For each id that was left behind, the id of the entry that clearly took its place."""
    wanted = _find_orphaned_ids(project, scope)
    if not wanted:
        return {}
    successors = {}
    # An entry that only changed its section has the same text under another type.
    for memory in candidates:
        for memory_type in ralph.SECTIONS:
            for title in ("", memory.title or ""):
                old_id = ids.derived_entry_id(memory_type, text_key(title), text_key(memory.content))
                if old_id in wanted:
                    successors[old_id] = memory.id
    wanted -= successors.keys()
    versions = _read_old_versions(project, scope, set(wanted), {memory.id for memory in candidates})
    while wanted and (version := next(versions, None)) is not None:
        new_texts = {memory.id: memory.content for memory in candidates if memory.id not in version}
        for old_id in sorted(wanted & version.keys()):
            wanted.remove(old_id)
            if new_id := best_match(version[old_id].content, new_texts, lead=_LEAST_LEAD):
                successors[old_id] = new_id
    side = project.store(scope).markdown.side_file()
    # The new entry's own votes and links are never overwritten.
    return {old: new for old, new in successors.items() if not (old in side and new in side)}


def _find_orphaned_ids(project: Project, scope: Scope) -> set[str]:
    """The derived ids that the side file or a link names, and that no memory has, even in the archive."""
    named = set(project.store(scope).markdown.side_file().rows_by_id)
    memories = project.index.memories(EVERYTHING, local=True)
    for memory in memories:
        named.update(memory.supersedes, memory.overrides, (link.other for link in memory.links))
    missing = set(filter(ids.is_derived, named)) - {memory.id for memory in memories}
    if missing:
        missing -= {item.memory.id for item in archived(project)}
    return missing


def _read_old_versions(
    project: Project, scope: Scope, gone: set[str], present: set[str]
) -> Iterator[dict[str, Memory]]:
    """These memories by id: in HEAD, before each commit that removed one of the `gone`, and then in the journal."""
    if (checkout := project.checkout) and scope is Scope.PROJECT:
        timeline = Timeline(checkout, project)
        changes = timeline.changes(log.list_commits(checkout, [checkout.head]), gone)
        for commit in [checkout.head, *(each.parent for each in reversed(changes) if each.change.after is None)]:
            versions = timeline.versions_at(commit, gone | present)
            yield {memory_id: version.memory for memory_id, version in versions.items() if version.is_there}
    journals = [journal for journal in read_journals(project) if journal.scope is scope and journal.has_text]
    rewordings = {line.new_id for journal in journals for line in journal.lines}
    yield {journal.memory_id: journal.replay() for journal in journals if journal.memory_id not in rewordings}


def _reattach(project: Project, scope: Scope, old_id: str, new_id: str) -> None:
    markdown = project.store(scope).markdown
    with markdown.locked():
        side = markdown.side_file()
        if old_id in side and new_id not in side:
            markdown.put_extras({new_id: side.lines([old_id])[old_id], old_id: {}})
    relink(project, old_id, new_id, Scope)
