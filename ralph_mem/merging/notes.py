"""Merging three versions of a note."""

from ralph_mem.errors import StorageError
from ralph_mem.formats.fields import Fields, changes_between
from ralph_mem.formats.note import Note
from ralph_mem.formats.text import readable
from ralph_mem.merging.outcome import Outcome
from ralph_mem.merging.values import merge_fields, merge_text, pick


def merge_note(name: str, base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    outcome = Outcome()
    old, our, their = notes = [Note(data, name) for data in (base, ours, theirs)]

    def whole_file_conflict(reason: str) -> Outcome:
        outcome.data = our.encode(outcome.conflict(reason, our.data, their.data, our.newline))
        return outcome

    # Git takes a deleted note and a similar new one for a rename, and then asks us to merge the two.
    written_ids = {note.fields["id"] for note in notes if isinstance(note.fields.get("id"), str)}
    if len(written_ids) > 1 and not (our.memory.id == their.memory.id or base in (ours, theirs)):
        return whole_file_conflict(f"the different notes {' and '.join(sorted(written_ids))}")
    if base in (ours, theirs) or ours == theirs:
        return Outcome(pick(base, ours, theirs))
    if any(note.damage for note in notes):
        return whole_file_conflict(our.memory.id)
    merged = merge_fields(_fields(old) if base else None, _fields(our), _fields(their))
    try:
        carrier = _with_their_comments(old, our, their)
        versions = [_written(carrier, fields) for fields in merged.versions]
    except StorageError:
        return whole_file_conflict(our.memory.id)
    outcome.kept_ours(our.memory.id, merged.overruled)
    if versions[0].data == versions[1].data:
        outcome.data = versions[0].encode(versions[0].data)
        return outcome
    # The markers go around the text alone if they can, so that the front matter stays readable.
    head = versions[0].data[: versions[0].body]
    head = head if versions[1].data.startswith(head) else b""
    our_rest, their_rest = (version.data[len(head) :] for version in versions)
    outcome.data = our.encode(head + outcome.conflict(our.memory.id, our_rest, their_rest, our.newline))
    return outcome


def _fields(note: Note) -> Fields:
    # A header key named `content` must not be taken for the text.
    return {("content:" if key == "content" else key): value for key, value in note.fields.items()} | {
        "content": note.content
    }


def _written(note: Note, fields: Fields) -> Note:
    changes = changes_between(_fields(note), fields)
    changes.pop("content", None)
    return Note(
        note.changed({key.removesuffix(":"): value for key, value in changes.items()}, fields["content"]), note.name
    )


def _with_their_comments(base: Note, ours: Note, theirs: Note) -> Note:
    """Our note, with their edits to the header's comments and order as far as those merge by line."""
    if not (base.header and ours.header and theirs.header):
        return ours if ours.header else theirs
    headers = [readable(note.data[: note.body]) for note in (base, ours, theirs)]
    if (joined := merge_text(*headers)) is not None:
        note = Note(ours.encode(joined.encode() + ours.data[ours.body :]), ours.name)
        keys = [line.partition(":")[0] for line in joined.split("\n") if line[:1].isalpha()]
        if note.header and not note.damage and len(keys) == len(set(keys)):
            return note
    comments = [[line for line in header.split("\n") if "#" in line] for header in headers]
    return theirs if comments[0] == comments[1] != comments[2] else ours
