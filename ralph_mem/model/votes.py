"""The votes on a memory."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

# The standard score of a 95% confidence interval.
_Z = 1.96


class Ballot(NamedTuple):
    """One vote. Its id keeps the same vote from two branches apart in a merge."""

    id: str
    #: 1 or -1. A damaged ballot has 0, and counts as neither.
    value: int
    source: str | None = None
    #: The reason that was given for it.
    why: str | None = None
    #: What a damaged ballot has for its value, so that it is written back as it was.
    damaged_value: str | float | None = None


class Votes(NamedTuple):
    """RaiSE's counters, which hold the totals, and the ballots behind those that we cast."""

    positives: int = 0
    negatives: int = 0
    evaluations: int = 0
    last_evaluated: str | None = None
    ballots: tuple[Ballot, ...] = ()

    @property
    def wilson(self) -> float:
        """The lower bound of the 95% Wilson interval for the share of up-votes; 0 without votes."""
        count = self.positives + self.negatives
        if self.positives == 0:
            return 0.0
        share = self.positives / count
        z_squared = _Z * _Z
        centre = share + z_squared / (2 * count)
        spread: float = _Z * ((share * (1 - share) + z_squared / (4 * count)) / count) ** 0.5
        return (centre - spread) / (1 + z_squared / count)

    @property
    def balance(self) -> float:
        """The Wilson bound of the up-votes less that of the down-votes: from -1 to 1, and 0 without votes.

        Each up-vote raises it, and each down-vote lowers it.
        """
        return self.wilson - Votes(positives=self.negatives, negatives=self.positives).wilson

    def cast(self, ballot: Ballot, today: date) -> "Votes":
        """Count a ballot in place of any earlier one from its source. A value of 0 only withdraws."""
        replaced = [old for old in self.ballots if ballot.source and old.source == ballot.source]
        votes = self.without(replaced)
        if ballot.value == 0:
            return votes
        return votes.including([ballot])._replace(last_evaluated=today.isoformat())

    def including(self, ballots: Iterable[Ballot]) -> "Votes":
        """These votes with the ballots counted in, each id once."""
        known = {ballot.id for ballot in self.ballots}
        new_by_id = {ballot.id: ballot for ballot in ballots if ballot.id not in known}
        new = tuple(new_by_id.values())
        return self._counting(new, +1)._replace(ballots=self.ballots + new)

    def without(self, ballots: Iterable[Ballot]) -> "Votes":
        gone = set(ballots).intersection(self.ballots)
        kept = tuple(ballot for ballot in self.ballots if ballot not in gone)
        return self._counting(tuple(gone), -1)._replace(ballots=kept)

    @property
    def anonymous(self) -> "Votes":
        """The votes that have no ballot, such as those that `rai` counted."""
        return self.without(self.ballots)

    def _counting(self, ballots: tuple[Ballot, ...], sign: int) -> "Votes":
        """The counters with these ballots added, or with a `sign` of -1 taken away."""
        up = len([ballot for ballot in ballots if ballot.value > 0])
        down = len([ballot for ballot in ballots if ballot.value < 0])
        return self._replace(
            positives=max(0, self.positives + sign * up),
            negatives=max(0, self.negatives + sign * down),
            evaluations=max(0, self.evaluations + sign * (up + down)),
        )


NO_VOTES = Votes()


def latest_evaluation(first: Votes, second: Votes) -> str | None:
    days = [votes.last_evaluated for votes in (first, second) if votes.last_evaluated]
    return max(days, default=None)
