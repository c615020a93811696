"""Making and recognising ids."""

import itertools
import os
import re
import zlib
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime

from ralph_mem.errors import ConflictError, NotFoundError

_STAMPED = re.compile(r"mem-([1-9][0-9]{8,9})-", re.IGNORECASE)
_SUFFIXES = 1 << 16
# An odd stride visits every suffix once, so that one process does not repeat itself within a second.
_STRIDE = int.from_bytes(os.urandom(2)) | 1
_START = int.from_bytes(os.urandom(2))
_serial = itertools.count()


def entry_id(now: datetime) -> str:
    """An id of Ralph's shape: Unix seconds and four random hex digits."""
    # The process id sets forked children apart.
    start = zlib.crc32(str(os.getpid()).encode(), _START)
    return f"mem-{max(0, int(now.timestamp()))}-{(start + next(_serial) * _STRIDE) % _SUFFIXES:04x}"


def note_id(now: datetime) -> str:
    """Longer than an entry's id, so that the two kinds never collide although they share no lock."""
    return entry_id(now) + token()[:4]


def record_id(prefix: str) -> str:
    """A RaiSE id. The leading letter keeps `rai` from taking it for its counter."""
    return f"{prefix}-{'abcdef'[os.urandom(1)[0] % 6]}{token()[:9]}"


def token() -> str:
    return os.urandom(6).hex()


def derived_entry_id(*parts: str, seconds: int | None = None) -> str:
    """An id that depends on `parts` alone. A leading zero marks a number that is not a time."""
    hashed = digest(*parts)
    number = f"0{hashed >> 16:010d}" if seconds is None else max(0, seconds)
    return f"mem-{number}-{hashed % _SUFFIXES:04x}"


def derived_record_id(prefix: str, *parts: str) -> str:
    return f"{prefix}-d{digest(*parts):012x}"


def digest(*parts: str) -> int:
    """48 bits that stand for `parts`, made without hashlib, whose import would slow every read."""
    data = "\0".join(parts).encode(errors="replace")
    return zlib.crc32(data) << 16 | zlib.crc32(data[::-1]) >> 16


def unused(memory_id: str, is_taken: Callable[[str], bool]) -> str:
    """`memory_id` if it is free, else a new id of the same kind and about the same time."""
    candidate = memory_id
    for attempt in itertools.count():
        if not is_taken(candidate):
            break
        if memory_id.lower().startswith("mem-"):
            seconds = seconds_in(memory_id)
            seconds = None if seconds is None else seconds + attempt // 8
            candidate = derived_entry_id(token(), seconds=seconds)
        else:
            candidate = record_id(memory_id.partition("-")[0].upper())
    return candidate


def seconds_in(memory_id: str) -> int | None:
    match = _STAMPED.match(memory_id)
    return int(match[1]) if match else None


def date_in(memory_id: str) -> date | None:
    seconds = seconds_in(memory_id)
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).date()


def resolve_id(name: str, known: Iterable[str]) -> str:
    """The id that `name` is, in any letter case, or else the only one that begins or ends with it."""
    lowered = name.strip().lower()
    fitting = {
        each for each in known if lowered and (each.lower().startswith(lowered) or each.lower().endswith(lowered))
    }
    fitting = (fitting & {name}) or {each for each in fitting if each.lower() == lowered} or fitting
    if not fitting:
        raise NotFoundError(f"Memory not found: {name}")
    if len(fitting) > 1:
        listed = ", ".join(sorted(fitting)[:5]) + (" and more" if len(fitting) > 5 else "")
        raise ConflictError(f"{name} is ambiguous: it fits {listed}. Give more of the id.")
    return fitting.pop()
