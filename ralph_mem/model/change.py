"""What differs between two versions of one memory. `diff` and `log` both tell it from here."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ralph_mem.model.memory import NO_VOTES, PIN_TAG, Ballot, Link, Memory, Votes, concept, fold
from ralph_mem.model.secrets import masked

# The attributes that hold one value, and those that hold several, by the name of their part.
_SINGLE_PARTS = {
    "id": "id",
    "type": "memory_type",
    "subtype": "subtype",
    "title": "title",
    "text": "content",
    "url": "url",
    "date": "created",
    "task": "task",
}
_LIST_PARTS = {
    "supersedes": "supersedes",
    "overrides": "overrides",
    "file": "files",
    "allowed credentials": "allowed_secrets",
}
#: The parts whose values are the ids of other memories.
NAMING_PARTS = ("supersedes", "overrides", "link")
# The parts of a new memory that bear on other memories, or on what every agent is given.
_FAR_REACHING_PARTS = ("pin", *NAMING_PARTS)


class Edit(NamedTuple):
    """One part of a memory that came, went or changed. It is None on the side that lacks it."""

    part: str
    old: str | None
    new: str | None
    #: The reason of a link.
    why: str | None = None


class Difference(NamedTuple):
    #: added, changed, verified, voted or removed.
    #: `diff` also has doubted, and `log` superseded, present and drafted.
    change: str
    #: As it is now, or as it was if it has been removed.
    memory: Memory
    before: Memory | None = None
    #: The memories that it links to, supersedes or overrides, as far as they are known.
    named: tuple[Memory, ...] = ()

    @property
    def edits(self) -> list[Edit]:
        """What changed. For a new memory, its pin and what it says of other memories."""
        if self.change == "added":
            bare = Memory(self.memory.id, self.memory.memory_type, self.memory.content)
            return [edit for edit in _edits(bare, self.memory) if edit.part in _FAR_REACHING_PARTS]
        if self.before is None:
            return []
        if self.change == "changed":
            return list(_edits(_with_upkeep_of(self.memory, self.before), self.memory))
        if self.change == "verified" and len(self.before.files) == len(self.memory.files):
            pairs = zip(self.before.files, self.memory.files, strict=True)
            return [Edit("file", old, new) for old, new in pairs if old != new]
        return []

    @property
    def ballots(self) -> list[Ballot]:
        """The votes that were cast. Those that `rai` counts have no ballot, and show only in `gained_votes`."""
        if self.change != "voted":
            return []
        earlier = {ballot.id for ballot in self._earlier_votes.ballots}
        return [ballot for ballot in self.memory.votes.ballots if ballot.id not in earlier]

    @property
    def gained_votes(self) -> tuple[int, int]:
        """How many up-votes and down-votes more it has. A vote that was withdrawn makes that negative."""
        old, new = self._earlier_votes, self.memory.votes
        return new.positives - old.positives, new.negatives - old.negatives

    @property
    def named_ids(self) -> list[str]:
        """The other memories that its edits name."""
        return [edit.new or edit.old or "" for edit in self.edits if edit.part in NAMING_PARTS]

    def naming(self, known: Mapping[str, Memory]) -> "Difference":
        """The same, with those of the `known` memories, by id, that its edits name."""
        return self._replace(named=tuple(known[name] for name in self.named_ids if name in known))

    def masked(self) -> "Difference":
        """The same, with the credentials masked in every memory."""
        return masked(self)

    @property
    def _earlier_votes(self) -> Votes:
        if self.before is None:
            return NO_VOTES
        return self.before.votes


def between(before: Memory | None, after: Memory | None) -> list[Difference]:
    """What happened from one version to the next. None stands for a memory that is not there."""
    if before and after is None:
        return [Difference("removed", before)]
    if after is None or after == before:
        return []
    if before is None:
        return [Difference("added", after)]
    found = []
    if _with_upkeep_of(after, before) != after:
        found.append(Difference("changed", after, before))
    if _is_verified_anew(before, after):
        found.append(Difference("verified", after, before))
    if _tally(before.votes) != _tally(after.votes):
        found.append(Difference("voted", after, before))
    return found


def identity_marks(memory: Memory) -> list[tuple[str, str]]:
    """What shows that a memory which went and one which came are one under two ids: the text, or a vote."""
    marks = [("ballot", ballot.id) for ballot in memory.votes.ballots]
    if text := concept(memory.content or memory.title or ""):
        marks.append(("text", text))
    return marks


def _with_upkeep_of(after: Memory, before: Memory) -> Memory:
    """`before` with what votes and verifications have written since, so that only edits set it apart from `after`."""
    memory = replace(before, votes=after.votes, updated=after.updated)
    memory = replace(memory, verified=after.verified, fingerprints=after.fingerprints, accepted=after.accepted)
    if _is_verified_anew(before, after) and len(before.files) == len(after.files):
        # A verification moves each citation to where its file and lines now are.
        memory = replace(memory, files=after.files)
    if set(before.links) == set(after.links):
        # A merge may reorder them.
        memory = replace(memory, links=after.links)
    return memory


def _is_verified_anew(before: Memory, after: Memory) -> bool:
    """Two verifications within one second have the same time, but may have settled different doubts."""
    if after.verified is None:
        return False
    return after.verified != before.verified or after.accepted != before.accepted


def _tally(votes: Votes) -> tuple[int, int, int, set[Ballot]]:
    return votes.positives, votes.negatives, votes.evaluations, set(votes.ballots)


def _edits(before: Memory, after: Memory) -> Iterator[Edit]:
    for part, attribute in _SINGLE_PARTS.items():
        yield from _value_edits(part, getattr(before, attribute), getattr(after, attribute))
    yield from _list_edits("pin", _pins(before), _pins(after))
    yield from _list_edits("tag", _plain_tags(before), _plain_tags(after))
    for part, attribute in _LIST_PARTS.items():
        yield from _list_edits(part, getattr(before, attribute), getattr(after, attribute))
    yield from _link_edits(before.links, after.links)
    for key in {**before.details, **after.details}:
        yield from _value_edits(f"details.{key}", before.details.get(key), after.details.get(key))


def _value_edits(part: str, old: object, new: object) -> Iterator[Edit]:
    if old != new:
        yield Edit(part, _as_text(old), _as_text(new))


def _as_text(value: object) -> str | None:
    if value is None:
        return None
    return str(value)


def _list_edits(part: str, old: Iterable[str], new: Iterable[str]) -> Iterator[Edit]:
    old_items, new_items = dict.fromkeys(old), dict.fromkeys(new)
    yield from (Edit(part, item, None) for item in old_items if item not in new_items)
    yield from (Edit(part, None, item) for item in new_items if item not in old_items)


def _link_edits(old: tuple[Link, ...], new: tuple[Link, ...]) -> Iterator[Edit]:
    """A link with a new reason counts as made anew."""
    old_links = set(old)
    kept_ends = {link.other for link in new}
    yield from (Edit("link", link.other, None, link.why) for link in old if link.other not in kept_ends)
    yield from (Edit("link", None, link.other, link.why) for link in new if link not in old_links)


def _pins(memory: Memory) -> list[str]:
    if memory.pinned:
        return [PIN_TAG]
    return []


def _plain_tags(memory: Memory) -> list[str]:
    return [tag for tag in memory.tags if fold(tag) != PIN_TAG]
