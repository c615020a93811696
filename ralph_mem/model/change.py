"""A change to one memory: its version before and after, and what differs between the two.

`formats.patch` derives the form of a change that can be stored and applied.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ralph_mem.model.memory import EXTRA_FIELDS, NO_VOTES, PIN_TAG, Ballot, Link, Memory, Votes, casefold, text_key
from ralph_mem.model.secrets import masked

_EDITABLE = [extra for extra in EXTRA_FIELDS if extra.label not in (None, "time")]
# The attributes that hold one value, and those that hold several, by the name of their part.
_SINGLE_PARTS = {
    "id": "id",
    "type": "memory_type",
    "subtype": "subtype",
    "title": "title",
    "text": "content",
    "date": "created",
    **{extra.name: extra.name for extra in _EDITABLE if not extra.is_list},
}
_LIST_PARTS = {
    **{"file" if extra.name == "files" else extra.name: extra.name for extra in _EDITABLE if extra.is_list},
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


class Change(NamedTuple):
    """A memory before and after. `before` is None if it was added, and `after` if it was removed."""

    before: Memory | None
    after: Memory | None

    @property
    def memory(self) -> Memory:
        """As it is now, or as it was if it has been removed."""
        memory = self.after or self.before
        assert memory, "a change has at least one side"
        return memory

    @property
    def differences(self) -> list["Difference"]:
        """What happened, as `diff` and `log` list it. A memory can be changed, verified and voted on at once."""
        before, after = self
        if before == after:
            return []
        if before is None or after is None:
            return [Difference("added" if after else "removed", self.memory)]
        happened = {
            "changed": _ignore_upkeep(before, after) != after,
            "verified": _is_verified_anew(before, after),
            "voted": _tally(before.votes) != _tally(after.votes),
        }
        return [Difference(kind, after, before) for kind, did in happened.items() if did]

    @property
    def edits(self) -> list[Edit]:
        """The parts that were edited, votes and verifications aside.

        For a new memory, those are its pin and what it says of other memories.
        """
        before, after = self
        if after is None:
            return []
        if before is None:
            bare = Memory(after.id, after.memory_type, after.content)
            return [edit for edit in _edits(bare, after) if edit.part in _FAR_REACHING_PARTS]
        return list(_edits(_ignore_upkeep(before, after), after))


class Difference(NamedTuple):
    """One line of `diff` or `log`: one side of a `Change`, or something else that befell a memory."""

    #: added, changed, verified, voted or removed.
    #: `diff` also has doubted, and `log` superseded, present and drafted.
    change: str
    #: As it is now, or as it was if it has been removed.
    memory: Memory
    before: Memory | None = None
    #: The memories that it links to, supersedes or overrides, as far as they are known.
    named: tuple[Memory, ...] = ()
    #: In `diff`, why this puts the memory in the review queue.
    review: tuple[str, ...] = ()

    @property
    def edits(self) -> list[Edit]:
        if self.change in ("added", "changed"):
            return Change(self.before, self.memory).edits
        if self.change == "verified" and self.before and len(self.before.files) == len(self.memory.files):
            pairs = zip(self.before.files, self.memory.files, strict=True)
            return [Edit("file", old, new) for old, new in pairs if old != new]
        return []

    @property
    def ballots(self) -> list[Ballot]:
        """The votes that were cast. Those that `rai` counts have no ballot, and show only in `gained_votes`."""
        if self.change != "voted" or self.before is None:
            return []
        earlier = {ballot.id for ballot in self.before.votes.ballots}
        return [ballot for ballot in self.memory.votes.ballots if ballot.id not in earlier]

    @property
    def gained_votes(self) -> tuple[int, int]:
        """How many up-votes and down-votes more it has. A vote that was withdrawn makes that negative."""
        old, new = self.before.votes if self.before else NO_VOTES, self.memory.votes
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


def identity_marks(memory: Memory) -> list[tuple[str, str]]:
    """What shows that a memory which went and one which came are one under two ids: the text, or a vote."""
    marks = [("ballot", ballot.id) for ballot in memory.votes.ballots]
    if text := text_key(memory.content or memory.title or ""):
        marks.append(("text", text))
    return marks


def _ignore_upkeep(before: Memory, after: Memory) -> Memory:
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
    yield from _list_edits("pin", [PIN_TAG] if before.pinned else [], [PIN_TAG] if after.pinned else [])
    yield from _list_edits("tag", _plain_tags(before), _plain_tags(after))
    for part, attribute in _LIST_PARTS.items():
        yield from _list_edits(part, getattr(before, attribute), getattr(after, attribute))
    yield from _link_edits(before.links, after.links)
    for key in {**before.details, **after.details}:
        yield from _value_edits(f"details.{key}", before.details.get(key), after.details.get(key))


def _value_edits(part: str, old: object, new: object) -> Iterator[Edit]:
    if old != new:
        yield Edit(part, None if old is None else str(old), None if new is None else str(new))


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


def _plain_tags(memory: Memory) -> list[str]:
    return [tag for tag in memory.tags if casefold(tag) != PIN_TAG]
