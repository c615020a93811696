"""What the memory holds: every text if they are few, else a line for each. An agent picks better than we can."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ralph_mem.doubts.check import Doubts
from ralph_mem.formats import render
from ralph_mem.git.queries import changed_files
from ralph_mem.index.query import Snapshot
from ralph_mem.index.rows import TAG_SEPARATOR
from ralph_mem.model.errors import GitError, OutOfTimeError
from ralph_mem.model.memory import ALWAYS_TAG, Memory
from ralph_mem.model.secrets import masked, masked_text
from ralph_mem.project import Project
from ralph_mem.recall.budget import Packer
from ralph_mem.recall.duplicates import reconcile
from ralph_mem.recall.query import Query
from ralph_mem.recall.rank import Hit
from ralph_mem.text.globs import with_folders

_WHOLE_BYTES = 4000
_LINE_CHARACTERS = 85
# Few lines are shorter, and no whole entry is.
_SHORTEST_LINE = 25
_SHORTEST_ID = 4
_MOST_TAGS = 8
_LONGEST_TAG = 24
# Markup, and words that any memory could start with.
_UNTELLING = r"(?i)^(?:[#>*+\s-]|(?:note|important|lesson(?: learned)?|remember|warning|tip|gotcha)\**:)+|\*\*"


def add_rules(packer: Packer, project: Project, query: Query, has: Callable[[Memory], bool] = lambda _: False) -> None:
    """Give the rules that always apply, each whole, in up to half of the room. The rest lead the contents."""
    if not project.sources or query.wanted.tags:
        return
    room, given = packer.room_for_contents() // 2, packer.ids()
    tagged = project.index.memories(query.wanted._replace(tags=[ALWAYS_TAG]), up_to=query.last_tier)
    hits = []
    for rule in sorted(tagged, key=lambda rule: len(rule.content)):
        if rule.path and query.is_news(rule) and rule.id not in given and not has(rule):
            room -= len(render.entry_markdown(rule).encode())
            if room >= 0:
                hits.append(Hit(rule, 1.0))
    packer.add_hits(hits, among=hits)


def add_contents(
    packer: Packer, project: Project, query: Query, doubts: Doubts, has: Callable[[Memory], bool] = lambda _: False
) -> None:
    """Fill the packer's room with what it has not been given. `has` says whether the reader has a memory already."""
    room = packer.room_for_contents()
    with project.index.open(up_to=query.last_tier) as snapshot:
        tags = snapshot.listing(query.wanted)
        known = snapshot.numbers_with_ids(packer.ids())
        if query.is_loaded:
            known.update(number for number, path in snapshot.document_paths().items() if query.is_loaded(path))
        listed = [number for number in tags if number not in known]
        listed = _likeliest_first(project, snapshot, listed, room // _LINE_CHARACTERS)
        if project.sources:
            listed.sort(key=lambda number: ALWAYS_TAG not in tags[number])
        first = list(snapshot.numbered(listed[: room // _SHORTEST_LINE + 1]).values())

    if len(first) == len(listed) and _is_small(first):
        hits = [Hit(memory, 1.0) for memory in doubts.checked_all(first) if not has(memory)]
        if packer.add_whole([hit.memory for hit in reconcile(hits, project.index)]):
            return
    lines: list[Memory] = []
    for memory in first:
        if room > 0:
            lines.append(replace(memory, content=_telling_start(memory)))
            room -= len(lines[-1].content.encode()) + _SHORTEST_ID
    checked = doubts.checked_all(first[: len(lines)])
    lines = [replace(line, doubts=whole.doubts, excerpt=True) for line, whole in zip(lines, checked, strict=True)]
    with project.index.open() as snapshot:
        short_ids = _shorten_ids([line.id for line in lines], snapshot)
    all_tags = _count_tags(tags, listed)

    def describe_rest(count: int) -> str:
        return _describe_rest(len(listed) - count, all_tags - _count_tags(tags, listed[:count]))

    packer.add_lines(lines, short_ids, len(listed), describe_rest)


def _files_being_changed(project: Project) -> list[str]:
    if project.checkout:
        with suppress(GitError, OutOfTimeError):
            return changed_files(project.checkout.for_checks(project.patience.deadline()))
    return []


def _likeliest_first(project: Project, snapshot: Snapshot, newest_first: list[int], places: int) -> list[int]:
    """Guards, then what was voted up, then what cites a file that is being changed. What was voted down is last."""
    guards, balances = snapshot.numbers_with_guards(), snapshot.vote_balances()
    citing: set[int] = set()
    # Git takes its time, so it is asked only where its answer decides who gets a place.
    if len(guards | {number for number, balance in balances.items() if balance > 0}) < places < len(newest_first):
        citing = snapshot.numbers_citing(with_folders(_files_being_changed(project)))
    ordinary = (True, False, 0, False)
    likelihoods = {
        number: (balances.get(number, 0) >= 0, number in guards, balances.get(number, 0), number in citing)
        for number in {*guards, *balances, *citing}
    }
    return sorted(newest_first, key=lambda number: likelihoods.get(number, ordinary), reverse=True)


def _is_small(memories: list[Memory]) -> bool:
    if sum(len(memory.content) for memory in memories) > _WHOLE_BYTES:
        return False
    return sum(len(render.entry_markdown(memory).encode()) for memory in memories) <= _WHOLE_BYTES


def _telling_start(memory: Memory) -> str:
    """Its title, or else the start of its text. Credentials are masked first, as half of one is not recognised."""
    memory = masked(memory)
    text = render.one_line(re.sub(_UNTELLING, "", (memory.title or memory.content)[: 10 * _LINE_CHARACTERS]))
    if len(text) <= _LINE_CHARACTERS:
        return text
    whole_words = text[: _LINE_CHARACTERS + 1].rpartition(" ")[0]
    return (whole_words if len(whole_words) > _LINE_CHARACTERS // 2 else text[:_LINE_CHARACTERS]) + "…"


def _shorten_ids(wanted: Iterable[str], snapshot: Snapshot) -> dict[str, str]:
    """For each wanted id, the shortest end of it that `show` takes for no other."""
    short_ids = {memory_id: memory_id for memory_id in wanted}
    # A rival starts or ends with one of these.
    rivals: dict[str, set[str]] = {
        memory_id[start : start + _SHORTEST_ID].lower(): set()
        for memory_id in short_ids
        for start in range(1, len(memory_id) - _SHORTEST_ID + 1)
    }
    for other in snapshot.ids_with_edge(rivals, _SHORTEST_ID):
        for edge in (other[:_SHORTEST_ID], other[-_SHORTEST_ID:]):
            if edge in rivals:
                rivals[edge].add(other)
    for memory_id in short_ids:
        # Any other id is a name that someone chose, and tells something.
        if re.search(r"-[0-9a-f]{4,}$", memory_id):
            for length in range(_SHORTEST_ID, len(memory_id)):
                end = memory_id[-length:].lower()
                others = (rivals[end[:_SHORTEST_ID]] | rivals[end[-_SHORTEST_ID:]]) - {memory_id.lower()}
                if end[0] != "-" and not any(other.startswith(end) or other.endswith(end) for other in others):
                    short_ids[memory_id] = end
                    break
    return short_ids


def _count_tags(tags: dict[int, str], numbers: Sequence[int]) -> Counter[str]:
    return Counter(TAG_SEPARATOR.join([tags[number] for number in numbers]).split(TAG_SEPARATOR))


def _describe_rest(count: int, counts: Counter[str]) -> str:
    tags = [tag for tag, _ in counts.most_common(2 * _MOST_TAGS) if 0 < len(tag) <= _LONGEST_TAG][:_MOST_TAGS]
    about = f" Their commonest tags: {render.one_line(masked_text(', '.join(tags)))}." if tags else ""
    return f"{count} more {'is' if count == 1 else 'are'} left out, which `ralph-mem search` finds.{about}\n"
