"""The one memory model that every store, feature and front end shares.

The votes on a memory.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import UTC, date, datetime
from enum import StrEnum
from operator import itemgetter
from typing import Any, Literal, NamedTuple, Self

from ralph_mem.model import ids
from ralph_mem.model.errors import InvalidInputError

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


PIN_TAG = "foundational"
FACT_TAG = "fact"
DEFAULT_PATTERN_TYPE = "process"
#: Keys of a document's details: text that finds it but is never shown, and why it is marked stale.
BACKGROUND = "document background"
STALE_REASON = "stale_reason"
#: The key of a session's or a signal's details that says when it was made.
MOMENT = "timestamp"
# Thirty signs in a row that could all be combining marks. Unicode holds that no real text has more on one letter.
_RUN_OF_MARKS = r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30})"
_SHORT_TEXT = 200


class _Name(StrEnum):
    """A name that people type, in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        for member in cls:
            if member == str(value).strip().lower():
                return member
        raise InvalidInputError(f"{value!r} is not one of {', '.join(cls)}")


class MemoryType(_Name):
    """What a memory is. The first four are Ralph's."""

    PATTERN = "pattern"
    DECISION = "decision"
    FIX = "fix"
    CONTEXT = "context"
    FACT = "fact"
    SNIPPET = "snippet"
    NOTE = "note"
    NODE = "node"
    CALIBRATION = "calibration"
    SESSION = "session"


NOTE_TYPES = frozenset({MemoryType.SNIPPET, MemoryType.NOTE, MemoryType.NODE})
SIGNAL_TYPES = frozenset({MemoryType.CALIBRATION, MemoryType.SESSION})


class Scope(_Name):
    """Whose memory it is. Each member overrides those after it."""

    PERSONAL = "personal"
    PROJECT = "project"
    GLOBAL = "global"

    @property
    def rank(self) -> int:
        return list(Scope).index(self)


class Link(NamedTuple):
    """A link to the memory with the id `other`, or from it if `inbound`."""

    other: str
    why: str | None = None
    inbound: bool = False


# Generating `__eq__`, `__hash__` and `__repr__` for so many fields would cost every command over a millisecond.
@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Memory:
    """One thing worth remembering. `created` is None where no file gives a date."""

    id: str
    memory_type: MemoryType
    content: str
    tags: tuple[str, ...] = ()
    created: date | None = None
    _: KW_ONLY
    scope: Scope = Scope.PROJECT
    #: RaiSE's kind of pattern or session. A pattern that has one lives in patterns.jsonl.
    subtype: str | None = None
    title: str | None = None
    votes: Votes = NO_VOTES
    links: tuple[Link, ...] = ()
    #: Cited files, each as PATH, PATH:LINE or PATH:FIRST-LAST.
    files: tuple[str, ...] = ()
    task: str | None = None
    url: str | None = None
    #: UTC, in ISO 8601. Only snippets, notes and nodes have it.
    updated: str | None = None
    supersedes: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    #: A short digest of each credential that was stored with --allow-secret. Any other is masked for agents.
    allowed_secrets: tuple[str, ...] = ()
    #: When it was last said to be still true. UTC, in ISO 8601.
    verified: str | None = None
    #: What the cited lines held when they were cited or last verified. Only `project.doubts` reads them.
    fingerprints: tuple[str, ...] = ()
    #: The doubts that a verification has settled. Only `project.doubts` reads them.
    accepted: tuple[str, ...] = ()
    #: The fields of a RaiSE record, or the keys of a note, that have no other name here.
    details: Mapping[str, Any] = field(default_factory=dict)
    #: Never stored: a cited file is gone.
    stale: bool = False
    #: Never stored: the branch of the other worktree that holds this memory.
    branch: str | None = None
    #: Never stored: the document or signal file that holds it, relative to the root if it is in the repository.
    path: str | None = None
    #: Never stored: the name of the other project that holds this memory.
    origin: str | None = None
    #: Never stored: `content` is only the passage of a longer text that matched.
    excerpt: bool = False
    #: Never stored: the ids of the memories given with this one that are alike but say something else.
    disagrees_with: tuple[str, ...] = ()
    #: Never stored: the ids of the memories that supersede this one.
    superseded_by: tuple[str, ...] = ()
    #: Never stored: the reasons, in plain words, why it may be out of date.
    doubts: tuple[str, ...] = ()
    #: Never stored: the old and the new path of each file that it names and that has been renamed.
    moved: tuple[tuple[str, str], ...] = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Memory):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in self.__slots__)

    def __hash__(self) -> int:
        return hash((self.id, self.content))

    def __repr__(self) -> str:
        return f"Memory({', '.join(f'{name}={getattr(self, name)!r}' for name in self.__slots__)})"

    @classmethod
    def new(
        cls, memory_type: MemoryType | str, content: str, tags: Iterable[str] | str = (), *, now: datetime | None = None
    ) -> "Memory":
        """Make a memory with a fresh id of Ralph's shape, dated `now`."""
        now = now or datetime.now(UTC)
        memory_type = MemoryType(memory_type)
        memory_id = ids.note_id(now) if memory_type in NOTE_TYPES else ids.entry_id(now)
        memory = cls(memory_id, memory_type, content, created=now.astimezone(UTC).date())
        return memory.with_tags(tags)

    @property
    def elsewhere(self) -> str | None:
        """Where it lives, if not in a file of ours. We then keep only its votes and links, by id."""
        return self.branch or self.path or self.origin

    @property
    def pinned(self) -> bool:
        return self.has_any_tag({PIN_TAG})

    @property
    def age_order(self) -> tuple[date, float]:
        """Sorts from the oldest to the newest. `newest_first` also knows the order of records in their file."""
        day = self.created or date.min
        if self.memory_type in SIGNAL_TYPES:
            return day, ids.session_number(self.id) or _seconds_of(self)
        return day, ids.seconds_in(self.id) or 0

    def is_a(self, memory_type: MemoryType) -> bool:
        """Whether it is of this type. A fact is also context, since that is what Ralph takes it for."""
        if self.memory_type is MemoryType.FACT and memory_type is MemoryType.CONTEXT:
            return True
        return self.memory_type is memory_type

    def has_any_tag(self, folded_tags: set[str] | frozenset[str]) -> bool:
        return any(casefold(tag) in folded_tags for tag in self.tags)

    def contains(self, folded_text: str) -> bool:
        """Ralph's search: a case-blind substring of the text or of a tag."""
        return any(folded_text in casefold(part) for part in (self.content, *self.tags))

    def with_tags(self, tags: Iterable[str] | str) -> "Memory":
        """A copy with these tags. A fact is context tagged `fact`, so type and tag stay in step."""
        memory = replace(self, tags=distinct_tags(tags))
        is_tagged = memory.has_any_tag({FACT_TAG})
        if memory.memory_type is MemoryType.FACT and not is_tagged:
            return replace(memory, tags=(*memory.tags, FACT_TAG))
        if memory.memory_type is MemoryType.CONTEXT and is_tagged:
            return replace(memory, memory_type=MemoryType.FACT)
        return memory

    def revised(
        self,
        *,
        content: str | None = None,
        tags: Iterable[str] | str | None = None,
        memory_type: MemoryType | str | None = None,
    ) -> "Memory":
        """A copy with the given parts changed."""
        memory = self
        if content is not None:
            memory = replace(memory, content=content)
        if memory_type is not None:
            memory = memory._with_type(MemoryType(memory_type))
        if tags is None:
            tags = memory.tags
        return memory.with_tags(tags)

    def _with_type(self, memory_type: MemoryType) -> "Memory":
        """A copy of this type, without what belonged to the old one: its subtype, and a fact's tag."""
        if memory_type is self.memory_type:
            return self
        tags = self.tags
        if self.memory_type is MemoryType.FACT:
            tags = tuple(tag for tag in tags if casefold(tag) != FACT_TAG)
        return replace(self, memory_type=memory_type, subtype=None, tags=tags)


def casefold(text: str) -> str:
    """The form in which text is compared without regard to case or to how accents are encoded."""
    if text.isascii():
        return text.lower()
    return normalized("NFKC", text).casefold()


def normalized(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """As `unicodedata.normalize`, in linear time. That sorts a letter's marks in quadratic time, so runs are cut."""
    if len(text) <= _SHORT_TEXT or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in re.split(_RUN_OF_MARKS, text))


def concept(text: str) -> str:
    """What two texts share if they differ only in case and spacing."""
    return " ".join(casefold(text).split())


def distinct_tags(tags: Iterable[str] | str) -> tuple[str, ...]:
    """Trim tags and drop repeats. One string is a comma-separated list."""
    if isinstance(tags, str):
        tags = tags.split(",")
    spellings: dict[str, str] = {}
    for tag in tags:
        if trimmed := tag.strip():
            spellings.setdefault(casefold(trimmed), trimmed)
    return tuple(spellings.values())


def newest_first(memories: Iterable[Memory]) -> list[Memory]:
    """`memories` are in file order.

    Sessions and calibrations are appended to their file, so one without a time comes just after the one above it.
    """
    keyed = []
    seconds_above: dict[object, float] = {}
    for position, memory in enumerate(memories):
        day, seconds = memory.age_order
        line = 0
        if memory.memory_type in SIGNAL_TYPES:
            file_and_day = (memory.scope, memory.memory_type, memory.path, day)
            seconds = _seconds_of(memory) or seconds_above.get(file_and_day, 0)
            seconds_above[file_and_day] = seconds
            line = position
        keyed.append(((day, seconds, line), memory))
    return [memory for _, memory in sorted(keyed, key=itemgetter(0), reverse=True)]


def _seconds_of(memory: Memory) -> float:
    """The Unix time at which a session or a signal was made, or 0 if it does not say."""
    if MOMENT not in memory.details:
        return 0
    try:
        return datetime.fromisoformat(str(memory.details[MOMENT])).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
