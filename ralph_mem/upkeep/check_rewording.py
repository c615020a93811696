"""The check for votes and links that were left behind when a hand edit changed an entry's derived id."""

from collections.abc import Iterator
from functools import partial

from ralph_mem.editing.moving import relink
from ralph_mem.editing.removed import archived
from ralph_mem.files import reading
from ralph_mem.formats import jsonl, ralph
from ralph_mem.formats.fields import as_text
from ralph_mem.formats.markdown import Document
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, Scope, concept
from ralph_mem.model.similarity import overlap
from ralph_mem.model.words import word_set
from ralph_mem.project.context import Project
from ralph_mem.project.recorded import stories
from ralph_mem.upkeep.findings import Finding

_COMMITS_READ = 20
# The best candidate needs this share of the words, and this lead over the next.
_LEAST_OVERLAP = 0.4
_LEAST_LEAD = 0.2


def findings(project: Project) -> Iterator[Finding]:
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
    side = jsonl.Table(reading.read(project.store(scope).markdown.side_file().path) or b"")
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
    words = word_set(old.content)
    by_id = {memory.id: memory for memory in candidates}
    ranked = sorted(((overlap(words, word_set(memory.content)), memory.id) for memory in by_id.values()), reverse=True)
    if not ranked:
        return None
    best, memory_id = ranked[0]
    is_close = len(ranked) > 1 and best - ranked[1][0] < _LEAST_LEAD
    if best < _LEAST_OVERLAP or is_close:
        return None
    return by_id[memory_id]


def _reattach(project: Project, scope: Scope, old_id: str, new_id: str) -> None:
    markdown = project.store(scope).markdown
    with markdown.locked():
        side = markdown.side_file()
        if old_id in side and new_id not in side:
            markdown.put_extras({new_id: side.lines([old_id])[old_id], old_id: {}})
    relink(project, old_id, new_id, Scope)
