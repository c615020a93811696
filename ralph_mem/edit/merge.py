"""A memory that supersedes several is their merge. One that supersedes one may say the opposite, and takes nothing."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ralph_mem.doubts.check import Doubts
from ralph_mem.edit.cite import cite
from ralph_mem.guards.bans import guards_of
from ralph_mem.guards.match import COMMAND, EDIT
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import FACT_TAG, PIN_TAG, Link, Memory, MemoryType
from ralph_mem.project import Project
from ralph_mem.text.globs import folder_of, is_glob


def merge(project: Project, memory: Memory, originals: Sequence[Memory]) -> Memory:
    """`memory` with the originals' links, and with their tags, citations and guards where it has none of its own."""
    merged_ids = {original.id for original in originals}
    originals = [original for original in originals if original.scope.privacy <= memory.scope.privacy]
    # These two come with the type and with `--pin`, and are no choice of tags.
    if set(memory.tags) <= {FACT_TAG, PIN_TAG}:
        tags = [tag for each in (*originals, memory) for tag in each.tags]
        memory = memory.with_tags(tag for tag in tags if tag != FACT_TAG or memory.is_a(MemoryType.CONTEXT))
    if not memory.files:
        cited = (file for original in Doubts(project).checked_all(originals) for file in original.files)
        memory = cite(project, memory, [file for file in cited if _exists(project, Citation.parse(file).path)])
    links = {(link.other, link.inbound): link for link in _find_links(project, memory, originals)}
    return replace(
        memory,
        before_command=memory.before_command or _find_guards(COMMAND, memory, originals),
        before_edit=memory.before_edit or _find_guards(EDIT, memory, originals),
        links=tuple(link for link in links.values() if link.other not in merged_ids),
    )


def _exists(project: Project, path: str) -> bool:
    return os.path.exists(project.root / (folder_of(path) if is_glob(path) else path))


def _find_guards(kind: str, memory: Memory, originals: Sequence[Memory]) -> tuple[str, ...]:
    """Bans in their texts count too, unless the new text has them."""
    own = {guard.pattern for guard in guards_of(memory) if guard.kind == kind}
    patterns = (guard.pattern for original in originals for guard in guards_of(original) if guard.kind == kind)
    return tuple(pattern for pattern in dict.fromkeys(patterns) if pattern not in own)


def _find_links(project: Project, memory: Memory, originals: Sequence[Memory]) -> Iterator[Link]:
    """Those in both directions, whichever end holds them."""
    with project.index.open() as snapshot:
        for original in originals:
            yield from original.links
            for holder in snapshot.pointing_at(original.id):
                if holder.scope.privacy <= memory.scope.privacy:
                    to_it = (link for link in holder.links if link.other == original.id)
                    yield from (Link(holder.id, link.why, not link.inbound) for link in to_it)
