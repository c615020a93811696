"""Giving the rows of RaiSE's database back what they lost on the way there: links, pins and ballots."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.git import log
from ralph_mem.history.timeline import Timeline
from ralph_mem.imports.contents import Contents, Tally, tally_key
from ralph_mem.imports.plan import MemoriesHere
from ralph_mem.imports.readers.raise_db import FROM_FILE
from ralph_mem.model.memory import NO_VOTES, Memory, MemoryType, Scope, Votes, latest_evaluation
from ralph_mem.project import Project
from ralph_mem.rai import migrated
from ralph_mem.recovery.journals import read_journals, removed_on_purpose
from ralph_mem.text.similarity import same_text, similarity

# The ids that `pattern add` gives. RaiSE's own count up, and start again in a new file.
_RANDOM_ID = re.compile(r"PAT-[0-9a-f]{10}")


def complete(project: Project, contents: Contents, here: MemoriesHere, scope: Scope | None) -> Contents:
    """`contents` with each memory as we last knew it, and with the votes that were cast in RaiSE since."""
    result = replace(contents, memories=[], skipped=list(contents.skipped))
    removed = removed_on_purpose(project)
    patterns = [memory for memory in contents.memories if memory.memory_type is MemoryType.PATTERN]
    others = [memory for memory in contents.memories if memory.memory_type is not MemoryType.PATTERN]
    completed = [*_complete_patterns(project, patterns, here, result), *_complete_others(project, others)]
    for memory, was_taken in completed:
        if scope is Scope.PROJECT and memory.scope is not Scope.PROJECT:
            result.skipped.append(f"{memory.id}: it is {memory.scope}, and project memory is committed")
            continue
        result.memories.append(memory)
        if was_taken:
            result.is_deleted[memory.id] = (scope or memory.scope, memory.id) in removed
    return result


def _complete_patterns(
    project: Project, rows: list[Memory], here: MemoriesHere, result: Contents
) -> Iterator[tuple[Memory, bool]]:
    """Each pattern, and whether RaiSE took it from a file. Its tally goes in `result`."""
    last_taken = _group_by_id(migrated.last_taken(project, MemoryType.PATTERN))
    taken_ids = {row.id for row in rows if row.details.get(FROM_FILE)}
    earlier = _group_by_id(_earlier_records(project, taken_ids - set(last_taken)))
    for versions in _group_rows(rows):
        row = versions[-1]
        was_taken = any(version.details.get(FROM_FILE) for version in versions)
        details = {key: value for key, value in row.details.items() if key != FROM_FILE}
        pattern = replace(row, votes=NO_VOTES, details=details)
        tally = Tally(_highest_votes(versions), handed_over=NO_VOTES)
        if was_taken:
            if records := _find_records(row, last_taken):
                pattern = records[0]
                tally = Tally(tally.totals, pattern.votes, pattern.votes)
            else:
                pattern = _merge(_find_records(row, earlier)) or pattern
                tally = Tally(tally.totals, None, pattern.votes)
        pattern = tally.applied_to(replace(pattern, scope=row.scope))
        current = here.get(row.scope, row.id)
        if current and _is_same_pattern(current, row):
            # What is here is newer than what RaiSE took.
            pattern = replace(pattern, content=current.content, links=current.links)
        result.tallies[tally_key(pattern)] = tally
        yield pattern, was_taken


def _complete_others(project: Project, rows: list[Memory]) -> Iterator[tuple[Memory, bool]]:
    """Each calibration and session, and whether RaiSE took it from a file.

    The database has one row for a session id in all projects, so the renamed file may have sessions that it lacks.
    """
    taken = migrated.last_taken(project, MemoryType.SESSION)
    yield from ((session, True) for session in taken)
    seen_ids = {session.id for session in taken}
    for row in rows:
        if row.id not in seen_ids:
            seen_ids.add(row.id)
            yield row, False


def _group_rows(rows: list[Memory]) -> list[list[Memory]]:
    """The rows of each pattern, oldest first. RaiSE makes a new row for a pattern whose text, type or tags changed."""
    groups: defaultdict[tuple[Scope, str], list[list[Memory]]] = defaultdict(list)
    for row in rows:
        same_id = groups[row.scope, row.id]
        for versions in same_id:
            if _is_same_pattern(versions[-1], row):
                versions.append(row)
                break
        else:
            same_id.append([row])
    return [versions for same_id in groups.values() for versions in same_id]


def _is_same_pattern(one: Memory, other: Memory) -> bool:
    """Whether two records with one id are versions of one pattern."""
    if _RANDOM_ID.fullmatch(one.id) or same_text(one.content, other.content):
        return True
    return one.created == other.created and similarity(one.content, other.content) > 0.5


def _highest_votes(versions: list[Memory]) -> Votes:
    """A later row starts with the votes of the earlier one, so they are not added up."""
    votes = NO_VOTES
    for version in versions:
        votes = Votes(
            max(votes.positives, version.votes.positives),
            max(votes.negatives, version.votes.negatives),
            max(votes.evaluations, version.votes.evaluations),
            latest_evaluation(votes, version.votes),
        )
    return votes


def _group_by_id(records: list[Memory]) -> dict[str, list[Memory]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record.id].append(record)
    return grouped


def _find_records(row: Memory, records: dict[str, list[Memory]]) -> list[Memory]:
    return [record for record in records.get(row.id, []) if _is_same_pattern(record, row)]


def _merge(records: list[Memory]) -> Memory | None:
    if not records:
        return None
    merged = records[0]
    for record in records[1:]:
        merged = merge_repeat_into(merged, record)
    return merged


def _earlier_records(project: Project, wanted_ids: set[str]) -> list[Memory]:
    """The last that the journal has of each of these patterns, then the last that was committed."""
    if not wanted_ids:
        return []
    journals = [
        journal
        for journal in read_journals(project)
        if journal.scope is Scope.PROJECT and journal.memory_id in wanted_ids
    ]
    records = [journal.replay() for journal in journals if journal.has_text]
    if checkout := project.checkout:
        changes = Timeline(checkout, project).changes(log.list_commits(checkout, [checkout.head]), wanted_ids)
        records += {each.change.memory.id: each.change.memory for each in changes}.values()
    return records
