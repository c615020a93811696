"""How often each memory was given to an agent or held one, and when. The counts are private, and hold no text.

Each line of the file has a time, a count and some ids, with tabs between. Giving appends one line and takes no lock,
since it happens on every prompt. The price is that a line written during a compaction may go uncounted.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ralph_mem.files import read, write
from ralph_mem.model.errors import StorageError
from ralph_mem.model.memory import Memory, timestamp
from ralph_mem.model.verification import wording_mark
from ralph_mem.project import Project
from ralph_mem.store import locations

_COMPACT_ABOVE_BYTES = 512 * 1024
# A link or a pipe in the file's place must neither take the write nor block it.
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
# No real time or count is as large, and a much larger time would be no date.
_TOO_LARGE = 2**34


class Usage(NamedTuple):
    times: int = 0
    #: In Unix time.
    last_second: int = 0

    @property
    def last(self) -> datetime:
        return datetime.fromtimestamp(self.last_second, UTC)

    def as_json(self) -> dict[str, object]:
        return {"times": self.times, "last": timestamp(self.last)}


class Holds(NamedTuple):
    held: int
    #: How often the very next call was the same one.
    passed: int


NO_HOLDS = Holds(0, 0)
HELD, PASSED = Holds._fields


def count_holds(project: Project, what: str, memories: Iterable[Memory]) -> None:
    """Note that these memories' guards have `HELD` a call, or have been `PASSED` over."""
    count(project, (_guard_name(what, memory) for memory in memories))


def holds_of(memory: Memory, usages: Mapping[str, Usage]) -> Holds:
    """Since its text or its guards last changed. `usages` are from `by_id`."""
    return Holds(*(usages.get(_guard_name(what, memory), Usage()).times for what in Holds._fields))


def _guard_name(what: str, memory: Memory) -> str:
    return f"{what} {memory.id} {wording_mark(memory)}"


def count(project: Project, memory_ids: Iterable[str]) -> None:
    """Note that these were given. A count is never worth failing a read for, or warning of."""
    countable = sorted(set(filter(str.isprintable, memory_ids)))
    if not countable:
        return
    with suppress(OSError, StorageError):
        path = _file(project)
        if path is None:
            return
        size = _append(path, _line(int(project.now.timestamp()), 1, countable))
        if size > _COMPACT_ABOVE_BYTES:
            _compact(path)


def by_id(project: Project) -> dict[str, Usage]:
    """The count of each memory that was ever given."""
    if checkout := project.checkout:
        paths = [locations.home(checkout, locations.COUNTS), *locations.in_stand_ins(checkout, locations.COUNTS)]
    else:
        paths = list(filter(None, [_file(project)]))
    with suppress(StorageError):
        return _totals(b"".join(read.read(path) or b"" for path in paths))
    return {}


def _file(project: Project) -> Path | None:
    """The one to write to."""
    if project.checkout:
        return locations.place_to_write(project.checkout, locations.COUNTS)
    # Without git, the cache's is the one folder that a read may make. Clearing it spares a name without an owner.
    if cached := project.cache.file("given.tsv"):
        return cached.with_name("given.tsv")
    return None


def _line(second: int, times: int, memory_ids: list[str]) -> bytes:
    """It starts with its line feed, so that a line that was cut short does not spoil the next."""
    return "\t".join([f"\n{second}", str(times), *memory_ids]).encode()


def _append(path: Path, data: bytes) -> int:
    """Add to the file in one write, which no other process's write can split. Returns the file's size."""
    try:
        descriptor = os.open(path, _APPEND, 0o666)
    except FileNotFoundError:
        path.parent.mkdir(exist_ok=True)
        descriptor = os.open(path, _APPEND, 0o666)
    try:
        os.write(descriptor, data)
        return os.fstat(descriptor).st_size
    finally:
        os.close(descriptor)


def _compact(path: Path) -> None:
    """Leave one line for each id. Where that would fill over half the file, those given longest ago are forgotten."""
    with write.set_aside(path) as old_file:
        totals = _totals(old_file.read_bytes())
        latest_first = sorted(((usage.last_second, usage.times, id) for id, usage in totals.items()), reverse=True)
        lines = bytearray()
        for second, times, memory_id in latest_first:
            if len(lines) > _COMPACT_ABOVE_BYTES // 2:
                break
            lines += _line(second, times, [memory_id])
        _append(path, bytes(lines))


def _totals(data: bytes) -> dict[str, Usage]:
    """The sums of the lines. Damaged ones are skipped."""
    totals: dict[str, Usage] = {}
    for line in data.splitlines():
        try:
            written_second, written_times, *memory_ids = line.decode().split("\t")
            second, times = int(written_second), int(written_times)
        except ValueError:
            continue
        if not (0 <= second < _TOO_LARGE and 0 < times < _TOO_LARGE):
            continue
        for memory_id in memory_ids:
            so_far = totals.get(memory_id, Usage())
            totals[memory_id] = Usage(so_far.times + times, max(so_far.last_second, second))
    return totals
