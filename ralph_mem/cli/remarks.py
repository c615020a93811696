"""A difference between two versions of a memory, as `diff` and `log` put it: in words, and as JSON."""

from typing import NamedTuple

from ralph_mem.cli.tables import cut
from ralph_mem.formats import render
from ralph_mem.formats.fields import ballot_fields, without_empty
from ralph_mem.model.change import NAMING_PARTS, Difference, Edit
from ralph_mem.text.word_diff import changed_words

_VALUE_WIDTH = 200
# What is said when an edit brings a value, and when it takes one away.
_VERBS = {
    "pin": ("pinned", "unpinned"),
    "supersedes": ("supersedes", "no longer supersedes"),
    "overrides": ("overrides", "no longer overrides"),
    "link": ("linked to", "unlinked from"),
    "file": ("cites", "no longer cites"),
    "tag": ("tagged", "untagged"),
    "allowed credentials": ("has more allowed credentials", "has fewer allowed credentials"),
}
_PARTS_WITHOUT_VALUE = ("pin", "allowed credentials")


class Remark(NamedTuple):
    """Our own words, and then stored text, which must not become markup."""

    words: str
    stored: str = ""

    def text(self) -> str:
        return render.one_line(f"{self.words} {self.stored}")

    def markdown(self) -> str:
        if not self.stored.strip():
            return self.words
        return f"{self.words} {render.code_span(self.stored)}".lstrip()


def edit_remarks(difference: Difference) -> list[Remark]:
    labels = {memory.id: render.label(memory) for memory in difference.named}
    return list(dict.fromkeys(_edit_remark(edit, labels) for edit in difference.edits))


def _edit_remark(edit: Edit, labels: dict[str, str]) -> Remark:
    if edit.part == "text":
        if words := changed_words(edit.old or "", edit.new or ""):
            return Remark("text:", words)
        return Remark("text: only white space")
    if edit.part not in _VERBS or (edit.old and edit.new):
        values = " → ".join(cut(value or "none", _VALUE_WIDTH) for value in (edit.old, edit.new))
        part, _, key = edit.part.partition(".")
        return Remark(f"{part}:", f"{key} {values}".lstrip())
    brought, took = _VERBS[edit.part]
    verb = brought if edit.new else took
    if edit.part in _PARTS_WITHOUT_VALUE:
        return Remark(verb)
    value = edit.new or edit.old or ""
    if edit.part in NAMING_PARTS and value in labels:
        value += f" {labels[value]}"
    if edit.why:
        value += f" ({edit.why})"
    return Remark(verb, value)


def ballot_remarks(difference: Difference) -> list[Remark]:
    """One for each vote that has more to it than its direction."""
    return [Remark("", render.ballot_text(ballot)) for ballot in difference.ballots if ballot.source or ballot.why]


def gained_votes_text(difference: Difference) -> str:
    """Such as "+2 up, -1 down"."""
    counts = zip(difference.gained_votes, ("up", "down"), strict=True)
    return ", ".join(f"{count:+} {direction}" for count, direction in counts if count) or "same totals"


def difference_document(difference: Difference) -> dict[str, object]:
    document = {"change": difference.change, **render.memory_json(difference.memory)}
    if difference.before:
        document["before"] = render.memory_json(difference.before)
    edits = [_edit_document(edit) for edit in difference.edits]
    ballots = [ballot_fields(ballot) for ballot in difference.ballots]
    return document | without_empty({"edits": edits, "ballots": ballots})


def _edit_document(edit: Edit) -> dict[str, object]:
    document = without_empty(edit._asdict())
    if edit.part == "text":
        document["words"] = changed_words(edit.old or "", edit.new or "")
    return document
