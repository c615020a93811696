"""What a reader found in a source.

Taking votes from a source that has only their totals, which may include votes that we have already.

What the readers of JSON Lines share.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ralph_mem.formats.fields import Fields, unreadable_counts, vote_fields, with_extras
from ralph_mem.formats.jsonl.table import Table
from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.formats.text import readable
from ralph_mem.model.limits import MAX_ENTRY_BYTES
from ralph_mem.model.memory import NO_VOTES, Memory, Scope, Votes, latest_evaluation
from ralph_mem.model.secrets import masked_text

#: Among a memory's details: the source's up-votes, down-votes and evaluations at the last import.
IMPORTED_VOTES = "imported_votes"


class Tally(NamedTuple):
    #: The source's totals.
    totals: Votes
    #: The votes that the source had from us. None if it had some, but we cannot tell which.
    handed_over: Votes | None
    #: The votes in the last record of the memory, with their ballots.
    recorded: Votes = NO_VOTES

    def applied_to(self, memory: Memory) -> Memory:
        """`memory` with the votes that only the source has. Doing it twice changes nothing more."""
        if IMPORTED_VOTES not in memory.details:
            memory = with_extras(memory, vote_fields(self.recorded))
        totals = _counts(self.totals)
        ours = _counts(memory.votes)
        shared = ours
        if self.handed_over is not None:
            shared = _counts(self.handed_over)
        shared = list(map(max, shared, _imported(memory)))
        up, down, evaluations = (max(0, total - known) for total, known in zip(totals, shared, strict=True))
        imported = list(map(max, totals, _imported(memory)))
        if imported == _imported(memory):
            return memory
        votes = memory.votes._replace(
            positives=memory.votes.positives + up,
            negatives=memory.votes.negatives + down,
            evaluations=memory.votes.evaluations + evaluations,
            last_evaluated=latest_evaluation(memory.votes, self.totals),
        )
        return replace(memory, votes=votes, details={**memory.details, IMPORTED_VOTES: _written(imported)})


def _counts(votes: Votes) -> list[int]:
    return [votes.positives, votes.negatives, votes.evaluations]


def _written(counts: list[int]) -> str:
    return "/".join(map(str, counts))


def _imported(memory: Memory) -> list[int]:
    parts = str(memory.details.get(IMPORTED_VOTES)).split("/")
    none = _counts(NO_VOTES)
    if len(parts) == len(none) and all(part.isdecimal() for part in parts):
        return [int(part) for part in parts]
    return none


#: The place of a memory that stands for all of its source.
WHOLE_FILE = "*"


@dataclass
class Contents:
    #: What the source was taken for, as the user is told: "an export".
    kind: str
    memories: list[Memory] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    #: What could not be taken, each with the reason.
    skipped: list[str] = field(default_factory=list)
    #: What is wrong with the votes of memories that were taken all the same.
    damage: list[str] = field(default_factory=list)
    #: Whether any of that is damaged or unfit to be stored, as against being no knowledge.
    has_refusals: bool = False
    #: The ids were derived from the source's rows, so one that is already here marks an earlier import.
    has_derived_ids: bool = False
    #: Where in the source a memory stands, by its id. A later import follows a change of the text at such a place.
    places: dict[str, str] = field(default_factory=dict)
    #: The places of which the source says that an earlier text no longer holds.
    withdrawn: set[str] = field(default_factory=set)
    #: What imports that left no receipts made of the same source, so that those memories are recognised.
    former_cut: list[Memory] = field(default_factory=list)
    #: The source's votes on a memory, by `tally_key`. A later import takes those that are new.
    tallies: dict[tuple[Scope, str, str], Tally] = field(default_factory=dict)
    #: For each memory that the source's program took out of our files, by id: whether the user has deleted it too.
    is_deleted: dict[str, bool] = field(default_factory=dict)

    def add(self, memory: Memory, place: str) -> None:
        """Add a memory whose id was derived from its text, unless the source has said the same before."""
        if memory.id not in self.places:
            self.memories.append(memory)
            self.places[memory.id] = place

    def check_votes(self, place: str, fields: Fields) -> None:
        self.damage += (f"{place}: {remark}" for remark in unreadable_counts(fields))

    def skip(self, line: int, reason: str, text: str) -> None:
        self.skipped.append(f"line {line}, {reason}: {quoted(text)}".removesuffix(": "))


def tally_key(memory: Memory) -> tuple[Scope, str, str]:
    return memory.scope, memory.id, memory.content


def quoted(text: str) -> str:
    """A skipped text as the report gives it: on one line, and without its credentials."""
    if len(text) > MAX_ENTRY_BYTES:
        return f"({len(text):,} characters)"
    return " ".join(masked_text(text).split())


def records(table: Table, contents: Contents) -> Iterator[tuple[int, Fields]]:
    """Each object with the number of its line. Any other line that is not blank is named among the skipped."""
    rows = iter(table.rows)
    row = next(rows, None)
    end = 0
    for number, line in enumerate(table.data.split(b"\n"), start=1):
        end += len(line) + 1
        text = readable(line).strip()
        if row and row.span.start < end:
            yield number, row.fields
            row = next(rows, None)
        elif text.startswith("#"):
            contents.skip(number, "a comment", text)
        elif text:
            contents.skip(number, "not a JSON object", text)
            contents.has_refusals = True
