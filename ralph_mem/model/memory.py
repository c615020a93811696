"""The one memory model that every store, feature and front end shares."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from datetime import UTC, date, datetime
from enum import StrEnum
from operator import itemgetter
from typing import Any, Literal, NamedTuple, Self

from ralph_mem.model import ids
from ralph_mem.model.errors import InvalidInputError

PIN_TAG = "foundational"
#: Marks a rule that is read in place and is meant for every task.
ALWAYS_TAG = "always-applies"
_FAILURE_LOG = re.compile(r"(?is)\s*failure:\s*cmd=|\s*cmd=.{0,500}?\bexit=\d")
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
# The standard score of a 95% confidence interval.
_Z = 1.96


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

    @property
    def privacy(self) -> int:
        """No file may name a memory whose scope has more of this than its own."""
        return (Scope.PROJECT, Scope.GLOBAL, Scope.PERSONAL).index(self)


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
        up = sum(ballot.value > 0 for ballot in ballots)
        down = sum(ballot.value < 0 for ballot in ballots)
        return self._replace(
            positives=max(0, self.positives + sign * up),
            negatives=max(0, self.negatives + sign * down),
            evaluations=max(0, self.evaluations + sign * (up + down)),
        )


NO_VOTES = Votes()


def latest_evaluation(first: Votes, second: Votes) -> str | None:
    days = [votes.last_evaluated for votes in (first, second) if votes.last_evaluated]
    return max(days, default=None)


class Link(NamedTuple):
    """A link to the memory with the id `other`, or from it if `inbound`."""

    other: str
    why: str | None = None
    inbound: bool = False


class ExtraField(NamedTuple):
    """A field of `Memory` that Ralph's format has no place for, and that holds a line of text or a list of them."""

    name: str
    is_list: bool
    #: What messages call one of its texts. None for our own bookkeeping, which is neither checked nor shown.
    label: str | None


def _extra(default: tuple[()] | None, label: str | None) -> Any:
    """Declare an `ExtraField`. Every format then parses, writes, merges, exports and checks it, under its name."""
    return field(default=default, metadata={"label": label})


@dataclass(frozen=True, slots=True)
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
    votes: Votes = NO_VOTES
    links: tuple[Link, ...] = ()
    title: str | None = _extra(None, "title")
    #: The cue: the tasks, symptoms and synonyms of someone who has not read it. It finds the memory, like its text.
    when: str | None = _extra(None, "cue")
    #: The guards: the commands, and the files, folders or globs, at which an agent is held once to read it.
    before_command: tuple[str, ...] = _extra((), "guard")
    before_edit: tuple[str, ...] = _extra((), "guard")
    url: str | None = _extra(None, "URL")
    task: str | None = _extra(None, "task")
    #: UTC, in ISO 8601. Only snippets, notes and nodes have it.
    updated: str | None = _extra(None, "time")
    #: Cited files, each as PATH, PATH:LINE or PATH:FIRST-LAST.
    files: tuple[str, ...] = _extra((), "path")
    supersedes: tuple[str, ...] = _extra((), "id")
    overrides: tuple[str, ...] = _extra((), "id")
    #: A short digest of each credential that was stored with --allow-secret. Any other is masked for agents.
    allowed_secrets: tuple[str, ...] = _extra((), None)
    #: What the cited lines held when they were cited or last verified.
    fingerprints: tuple[str, ...] = _extra((), None)
    #: The doubts that a verification has settled, and its marks.
    accepted: tuple[str, ...] = _extra((), None)
    #: When it was last said to be still true. UTC, in ISO 8601.
    verified: str | None = _extra(None, "time")
    #: The fields of a RaiSE record, or the keys of a note, that have no other name here.
    details: Mapping[str, Any] = field(default_factory=dict)

    # The rest is never stored. It is found out when a memory is read.
    #: A cited file is gone.
    stale: bool = False
    #: The branch of the other worktree that holds this memory.
    branch: str | None = None
    #: The document or signal file that holds it, relative to the root if it is in the repository.
    path: str | None = None
    #: The name of the other project that holds this memory, or the folder of a package or an organisation's store.
    origin: str | None = None
    #: `origin` is a package, within which its pin, its guards and the paths in its text apply.
    in_package: bool = False
    #: `content` is only the passage of a longer text that matched.
    excerpt: bool = False
    #: The ids of the memories given with this one that are alike but say something else.
    disagrees_with: tuple[str, ...] = ()
    #: The ids of the memories that supersede this one.
    superseded_by: tuple[str, ...] = ()
    #: The reasons, in plain words, why it may be out of date.
    doubts: tuple[str, ...] = ()
    #: The old and the new path of each file that it names and that has been renamed.
    moved: tuple[tuple[str, str], ...] = ()

    def __hash__(self) -> int:
        return hash((self.id, self.content))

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
    def is_failure_log(self) -> bool:
        """Ralph's instructions ask for such an entry after every failed command."""
        return "cmd=" in self.content[:50] and _FAILURE_LOG.match(self.content) is not None

    @property
    def is_run_log(self) -> bool:
        """A failure log, or one of the reports in which Ralph's confession preset has a run audit itself."""
        return self.is_failure_log or self.content.startswith("confession:")

    @property
    def age_order(self) -> tuple[date, float]:
        """Sorts from the oldest to the newest. `newest_first` also knows the order of records in their file."""
        day = self.created or date.min
        if self.memory_type in SIGNAL_TYPES:
            return day, ids.session_number(self.id) or _seconds_of(self)
        return day, ids.seconds_in(self.id) or 0

    def texts(self) -> Iterator[tuple[str, str]]:
        """Every text that a person may have written, after the name that messages give to its part."""
        yield "text", self.content
        parts: list[tuple[str, object]] = [("tag", self.tags), ("subtype", self.subtype), ("text", self.details)]
        parts += ((extra.label, getattr(self, extra.name)) for extra in EXTRA_FIELDS if extra.label)
        for link in self.links:
            parts += (("id", link.other), ("link's reason", link.why))
        for ballot in self.votes.ballots:
            parts += (("vote's source", ballot.source), ("vote's reason", ballot.why))
        for label, value in parts:
            if value:
                yield from ((label, text) for text in _strings_in(value))

    def is_a(self, memory_type: MemoryType) -> bool:
        """Whether it is of this type. A fact is also context, since that is what Ralph takes it for."""
        is_fact = self.memory_type is MemoryType.FACT
        return self.memory_type is memory_type or (is_fact and memory_type is MemoryType.CONTEXT)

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
        memory = self if content is None else replace(self, content=content)
        if memory_type is not None and MemoryType(memory_type) is not self.memory_type:
            # What belonged to the old type goes: its subtype, and a fact's tag.
            was_fact = self.memory_type is MemoryType.FACT
            kept = tuple(tag for tag in self.tags if not (was_fact and casefold(tag) == FACT_TAG))
            memory = replace(memory, memory_type=MemoryType(memory_type), subtype=None, tags=kept)
        return memory.with_tags(memory.tags if tags is None else tags)


EXTRA_FIELDS = tuple(
    ExtraField(each.name, each.default == (), each.metadata["label"]) for each in fields(Memory) if each.metadata
)


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _strings_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings_in(item)


def casefold(text: str) -> str:
    """The form in which text is compared without regard to case or to how accents are encoded."""
    return text.lower() if text.isascii() else normalized("NFKC", text).casefold()


def normalized(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """As `unicodedata.normalize`, in linear time. That sorts a letter's marks in quadratic time, so runs are cut."""
    if len(text) <= _SHORT_TEXT or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in re.split(_RUN_OF_MARKS, text))


def text_key(text: str) -> str:
    """What two texts share if they differ only in case and spacing."""
    return " ".join(casefold(text).split())


def one_or_many(texts: Iterable[str] | str) -> list[str]:
    """A single string is one item, whatever commas it has."""
    return [texts] if isinstance(texts, str) else list(map(str, texts))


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
