"""Taking votes from a source that has only their totals, which may include votes that we have already."""

from dataclasses import replace
from typing import NamedTuple

from ralph_mem.formats.fields import vote_fields, with_extras
from ralph_mem.model.memory import Memory
from ralph_mem.model.votes import NO_VOTES, Votes, latest_evaluation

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
