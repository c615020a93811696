"""What a reader found in a source."""

from dataclasses import dataclass, field

from ralph_mem.exchange.readers.tally import Tally
from ralph_mem.formats.fields import Fields, unreadable_counts
from ralph_mem.formats.tasks import Task
from ralph_mem.model.limits import MAX_ENTRY_BYTES
from ralph_mem.model.masking import masked_text
from ralph_mem.model.memory import Memory, Scope

#: The place of a memory that stands for all of its source.
WHOLE_FILE = "*"


@dataclass
class Contents:
    #: What the source was taken for, as the user is told: "an export".
    kind: str
    memories: list[Memory] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    #: What could not be taken, each with the reason.
    skipped: list[str] = field(default_factory=list)
    #: What is wrong with the votes of memories that were taken all the same.
    damage: list[str] = field(default_factory=list)
    #: Whether any of that is damaged or unfit to be stored, as against being no knowledge.
    has_refusals: bool = False
    #: The ids were derived from the source's rows, so one that is already here marks an earlier import.
    has_derived_ids: bool = False
    #: Where in the source a memory stands, by its id. A later import follows a change of the text at such a place.
    places: dict[str, str] = field(default_factory=dict)
    #: The places of which the source says that an earlier text no longer holds.
    withdrawn: set[str] = field(default_factory=set)
    #: What imports that left no receipts made of the same source, so that those memories are recognised.
    former_cut: list[Memory] = field(default_factory=list)
    #: The source's votes on a memory, by `tally_key`. A later import takes those that are new.
    tallies: dict[tuple[Scope, str, str], Tally] = field(default_factory=dict)
    #: For each memory that the source's program took out of our files, by id: whether the user has deleted it too.
    is_deleted: dict[str, bool] = field(default_factory=dict)

    def add(self, memory: Memory, place: str) -> None:
        """Add a memory whose id was derived from its text, unless the source has said the same before."""
        if memory.id not in self.places:
            self.memories.append(memory)
            self.places[memory.id] = place

    def check_votes(self, place: str, fields: Fields) -> None:
        self.damage += (f"{place}: {remark}" for remark in unreadable_counts(fields))

    def skip(self, line: int, reason: str, text: str) -> None:
        self.skipped.append(f"line {line}, {reason}: {quoted(text)}".removesuffix(": "))


def tally_key(memory: Memory) -> tuple[Scope, str, str]:
    return memory.scope, memory.id, memory.content


def quoted(text: str) -> str:
    """A skipped text as the report gives it: on one line, and without its credentials."""
    if len(text) > MAX_ENTRY_BYTES:
        return f"({len(text):,} characters)"
    return " ".join(masked_text(text).split())
