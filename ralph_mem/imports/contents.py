"""What a reader is given, and what it finds there."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.fields import Fields, apply_extras, unreadable_counts, vote_fields
from ralph_mem.formats.jsonl.table import Table
from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.formats.text import Text, readable
from ralph_mem.model.errors import Warn
from ralph_mem.model.limits import MAX_ENTRY_BYTES
from ralph_mem.model.memory import NO_VOTES, Memory, Scope, Votes, latest_evaluation
from ralph_mem.model.secrets import masked_text

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
#: The place of a memory that stands for all of its file.
WHOLE_FILE = "*"
# Among a memory's details: the other program's up-votes, down-votes and evaluations at the last import.
_IMPORTED_VOTES = "imported_votes"
# A view can run without end, and a virtual table needs its extension.
_PLAIN_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"


class ImportedFile:
    """Either text, or a database. Each view of it is empty unless the file is of that kind."""

    def __init__(
        self, path: Path, root: Path, warn: Warn, raw: bytes = b"", database: sqlite3.Connection | None = None
    ) -> None:
        self.path = path
        self.suffix = path.suffix.lower()
        #: That of the project which imports it.
        self.root = root
        self.warn = warn
        self.raw = raw
        self.text = Text(raw)
        self.tables = {name for (name,) in database.execute(_PLAIN_TABLES)} if database else set()
        self._database = database
        looks_like_json = self.text.data.lstrip().startswith((b"{", b"["))
        self.is_json = self.suffix == ".jsonl" or (looks_like_json and self.suffix not in MARKDOWN_SUFFIXES)

    @cached_property
    def json_lines(self) -> Table:
        is_array = self.suffix != ".jsonl" and self.text.data.lstrip().startswith(b"[")
        return Table(self.raw if self.is_json and not is_array else b"")

    def records(self, contents: "Contents") -> Iterator[tuple[int, Fields]]:
        """Each JSON line with its number. Any other line that is not blank is named among the skipped."""
        table = self.json_lines
        by_line = {table.line_number(row.span.start): row.fields for row in table.rows}
        for number, line in enumerate(table.data.split(b"\n"), start=1):
            if number in by_line:
                yield number, by_line[number]
            elif (text := readable(line).strip()).startswith("#"):
                contents.skip(number, "a comment", text)
            elif text:
                contents.skip(number, "not a JSON object", text)
                contents.has_refusals = True

    def rows(self, table: str) -> Iterator[Fields]:
        """A table that this version of the schema lacks has no rows."""
        if self._database and table in self.tables:
            cursor = self._database.execute(f'SELECT * FROM "{table}"')
            names = [column[0] for column in cursor.description]
            yield from (dict(zip(names, cells, strict=True)) for cells in cursor)

    def check_votes(self, place: str, fields: Fields) -> None:
        for damage in unreadable_counts(fields):
            self.warn(f"{self.path}: {place}: {damage}")


class Tally(NamedTuple):
    """The votes of a program that has only their totals, which may include votes that we have already."""

    totals: Votes
    #: The votes that it had from us. None if it had some, but we cannot tell which.
    handed_over: Votes | None
    #: The votes in the last record of the memory, with their ballots.
    recorded: Votes = NO_VOTES

    def applied_to(self, memory: Memory) -> Memory:
        """`memory` with the votes that only the other program has. Doing it twice changes nothing more."""
        if _IMPORTED_VOTES not in memory.details:
            memory = apply_extras(memory, vote_fields(self.recorded))
        parts = str(memory.details.get(_IMPORTED_VOTES)).split("/")
        before = [int(part) for part in parts] if len(parts) == 3 and all(map(str.isdecimal, parts)) else [0, 0, 0]
        totals = _counts(self.totals)
        now = list(map(max, totals, before))
        if now == before:
            return memory
        shared = map(max, before, _counts(memory.votes if self.handed_over is None else self.handed_over))
        up, down, evaluations = (max(0, total - known) for total, known in zip(totals, shared, strict=True))
        votes = memory.votes._replace(
            positives=memory.votes.positives + up,
            negatives=memory.votes.negatives + down,
            evaluations=memory.votes.evaluations + evaluations,
            last_evaluated=latest_evaluation(memory.votes, self.totals),
        )
        return replace(memory, votes=votes, details={**memory.details, _IMPORTED_VOTES: "/".join(map(str, now))})


def _counts(votes: Votes) -> list[int]:
    return [votes.positives, votes.negatives, votes.evaluations]


@dataclass
class Contents:
    #: What the file was taken for, as the user is told: "an export".
    kind: str
    memories: list[Memory] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    #: What could not be taken, each with the reason.
    skipped: list[str] = field(default_factory=list)
    #: Whether any of that is damaged or unfit to be stored, as against being no knowledge.
    has_refusals: bool = False
    #: The ids were derived from a database's rows, so one that is already here marks an earlier import.
    has_derived_ids: bool = False
    #: The file says which of its memories are private, so it does not matter whether git ignores it.
    has_scopes: bool = False
    #: Where in the file a memory stands, by its id. A later import follows a change of the text at such a place.
    places: dict[str, str] = field(default_factory=dict)
    #: The places of which the file says that an earlier text no longer holds.
    withdrawn: set[str] = field(default_factory=set)
    #: The file's votes on a memory, by `tally_key`. A later import takes those that are new.
    tallies: dict[tuple[Scope, str, str], Tally] = field(default_factory=dict)
    #: For each memory that the other program took out of our files, by id: whether the user has deleted it too.
    is_deleted: dict[str, bool] = field(default_factory=dict)
    #: As the user wrote it. `run` sets this and `scope`.
    path: Path = field(default_factory=Path)
    #: Where all of its memories go. With None, each keeps the scope that it has.
    scope: Scope | None = None

    def add(self, memory: Memory, place: str) -> None:
        """Add a memory whose id was derived from its text, unless the file has said the same before."""
        if memory.id not in self.places:
            self.memories.append(memory)
            self.places[memory.id] = place

    def skip(self, line: int, reason: str, text: str) -> None:
        self.skipped.append(f"line {line}, {reason}: {quote(text)}".removesuffix(": "))


def tally_key(memory: Memory) -> tuple[Scope, str, str]:
    return memory.scope, memory.id, memory.content


def quote(text: str) -> str:
    """A skipped text as the report gives it: on one line, and without its credentials."""
    if len(text) > MAX_ENTRY_BYTES:
        return f"({len(text):,} characters)"
    return " ".join(masked_text(text).split())
