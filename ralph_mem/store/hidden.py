"""hidden.jsonl, which is personal: the ids of the memories that are only read here, and that are not to be given."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import orjson

from ralph_mem.files import read
from ralph_mem.model.errors import Warn

if TYPE_CHECKING:
    from ralph_mem.store.write import Writer


class Hidden(NamedTuple):
    id: str
    #: UTC, in ISO 8601.
    at: str
    #: The name that a removal would have had, which orders it among those in the archive.
    removal: str


class HiddenFile:
    def __init__(self, path: Path, open_writer: "Callable[[], Writer]", warn: Warn, of_top: Path | None) -> None:
        """`of_top` is, for a package, the file of the repository's top."""
        self._path = path
        self.paths = [path, of_top] if of_top else [path]
        self._open_writer = open_writer
        self._warn = warn

    def read(self) -> dict[str, Hidden]:
        """By id, those that were hidden from here."""
        return self._read(self._path)

    def in_force(self) -> dict[str, Hidden]:
        """What is hidden at the top is hidden in its packages too."""
        return {memory_id: hidden for path in self.paths for memory_id, hidden in self._read(path).items()}

    def _read(self, path: Path) -> dict[str, Hidden]:
        found = {}
        for number, line in enumerate((read.read(path) or b"").splitlines(), start=1):
            if hidden := _parse(line):
                found[hidden.id] = hidden
            elif line.strip():
                self._warn(f"{path}:{number}: skipped: not a hidden memory")
        return found

    def revise(self, *, add: Collection[Hidden] = (), drop: Collection[str] = ()) -> None:
        def transform(data: bytes | None) -> bytes | None:
            kept = [line for line in (data or b"").splitlines() if not ((old := _parse(line)) and old.id in drop)]
            return b"".join(line + b"\n" for line in (*kept, *(orjson.dumps(new._asdict()) for new in add))) or None

        self._open_writer().rewrite(self._path, transform)


def _parse(line: bytes) -> Hidden | None:
    with suppress(ValueError, LookupError, TypeError):
        fields = orjson.loads(line.decode("utf-8-sig"))
        return Hidden(str(fields["id"]), str(fields.get("at", "")), str(fields.get("removal", "")))
    return None
