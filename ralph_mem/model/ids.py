"""Making and recognising ids."""

import itertools
import os
import re
import zlib
from collections.abc import Callable, Container, Iterable
from datetime import UTC, date, datetime

from ralph_mem.model.errors import ConflictError, NotFoundError

# The start of an id whose number is a time, in Unix seconds.
_STAMPED = re.compile(r"mem-([1-9][0-9]{8,9})-", re.IGNORECASE)
# The shapes of `entry_id`, `note_id`, `record_id` and `next_session_id`.
_GENERATED = r"mem-[1-9][0-9]{8,9}-(?:[0-9a-f]{4}){1,2}|(?:PAT|CAL)-[a-f][0-9a-f]{9}|SES-[0-9]+"
#: An id of this shape can name a file.
FIT_FOR_FILE_NAME = r"\w[\w .,()+-]{0,100}"
#: `rai session start` warns of a higher number, and of a wider gap between two sessions.
LAST_SESSION_NUMBER = 999
WIDEST_SESSION_GAP = 5
_SESSION_PREFIX = "SES-"
_MAX_SESSION_DIGITS = 6
DERIVED_PREFIX = "mem-0"
_ATTEMPTS_PER_SECOND = 8
_MAX_IDS_LISTED = 5
_SUFFIXES = 1 << 16
# An odd stride visits every suffix once, so that one process does not repeat itself within a second.
_STRIDE = int.from_bytes(os.urandom(2)) | 1
_START = int.from_bytes(os.urandom(2))
_serial = itertools.count()


def entry_id(now: datetime) -> str:
    """An id of Ralph's shape: Unix seconds and four random hex digits."""
    # The process id sets forked children apart.
    start = zlib.crc32(str(os.getpid()).encode(), _START)
    suffix = (start + next(_serial) * _STRIDE) % _SUFFIXES
    seconds = max(0, int(now.timestamp()))
    return f"mem-{seconds}-{suffix:04x}"


def note_id(now: datetime) -> str:
    """Longer than an entry's id, so that the two kinds never collide although they share no lock."""
    return entry_id(now) + token()[:4]


def record_id(prefix: str) -> str:
    """A RaiSE id. The leading letter keeps `rai` from taking it for its counter."""
    letters = "abcdef"
    letter = letters[os.urandom(1)[0] % len(letters)]
    return f"{prefix}-{letter}{token()[:9]}"


def session_number(memory_id: str) -> int | None:
    """The number in an id such as SES-007."""
    digits = memory_id.removeprefix(_SESSION_PREFIX)
    if digits != memory_id and digits.isdecimal() and len(digits) <= _MAX_SESSION_DIGITS:
        return int(digits)
    return None


def next_session_id(present: Iterable[str], reserved: Container[str]) -> str:
    """The id after the highest that is `present`. It passes over `reserved` ones as far as `rai` allows."""
    highest = max((session_number(each) or 0 for each in present), default=0)
    last = LAST_SESSION_NUMBER
    if highest:
        last = min(last, highest + WIDEST_SESSION_GAP)
    for number in range(highest + 1, last + 1):
        if _session_id(number) not in reserved:
            return _session_id(number)
    return _session_id(highest + 1)


def _session_id(number: int) -> str:
    return f"{_SESSION_PREFIX}{number:03}"


def token() -> str:
    """Twelve random hex digits."""
    return os.urandom(6).hex()


def derived_entry_id(*parts: str, seconds: int | None = None) -> str:
    """An id that depends on `parts` alone. A leading zero marks a number that is not a time."""
    number, suffix = divmod(digest(*parts), _SUFFIXES)
    if seconds is None:
        return f"mem-0{number:010d}-{suffix:04x}"
    return f"mem-{max(0, seconds)}-{suffix:04x}"


def is_derived(memory_id: str) -> bool:
    """Whether it has the shape of an id that was derived from an entry's text."""
    return memory_id.startswith(DERIVED_PREFIX)


def is_generated(memory_id: str) -> bool:
    """Whether it has the shape of an id that we or Ralph give to a new memory."""
    return re.fullmatch(_GENERATED, memory_id) is not None


def derived_record_id(prefix: str, *parts: str) -> str:
    return f"{prefix}-d{digest(*parts):012x}"


def digest(*parts: str) -> int:
    """48 bits that stand for `parts`. Stored ids rest on it, so it must never change."""
    data = "\0".join(parts).encode(errors="replace")
    forwards = zlib.crc32(data)
    backwards = zlib.crc32(data[::-1])
    return (forwards << 16) | (backwards >> 16)


def unused(memory_id: str, is_taken: Callable[[str], bool]) -> str:
    """`memory_id` if it is free, else a new id of the same kind and about the same time."""
    candidate = memory_id
    attempt = 0
    while is_taken(candidate):
        number = session_number(candidate)
        if number is None:
            candidate = _random_id_like(memory_id, seconds_later=attempt // _ATTEMPTS_PER_SECOND)
        else:
            candidate = _session_id(number + 1)
        attempt += 1
    return candidate


def _random_id_like(memory_id: str, seconds_later: int) -> str:
    if not memory_id.lower().startswith("mem-"):
        prefix, _, _ = memory_id.partition("-")
        return record_id(prefix.upper())
    seconds = seconds_in(memory_id)
    if seconds is None:
        return derived_entry_id(token())
    return derived_entry_id(token(), seconds=seconds + seconds_later)


def seconds_in(memory_id: str) -> int | None:
    """The Unix time in an id, if it has one."""
    match = _STAMPED.match(memory_id)
    return int(match[1]) if match else None


def date_in(memory_id: str) -> date | None:
    seconds = seconds_in(memory_id)
    return datetime.fromtimestamp(seconds, UTC).date() if seconds else None


def resolve_id(name: str, known: Iterable[str]) -> str:
    """The id that `name` is, in any letter case, or else the only one that begins or ends with it."""
    lowered = name.strip().lower()
    fitting = {each for each in known if each.lower().startswith(lowered) or each.lower().endswith(lowered)}
    if not lowered or not fitting:
        raise NotFoundError(f"Memory not found: {name}")
    if name in fitting:
        return name
    best = sorted({each for each in fitting if each.lower() == lowered} or fitting)
    if len(best) > 1:
        listed = ", ".join(best[:_MAX_IDS_LISTED]) + (" and more" if len(best) > _MAX_IDS_LISTED else "")
        raise ConflictError(f"{name} is ambiguous: it fits {listed}. Give more of the id.")
    return best[0]
