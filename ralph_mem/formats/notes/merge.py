"""Merging three versions of a note."""

from ralph_mem.formats.fields import Fields, changes_between
from ralph_mem.formats.merge import Outcome, merge_fields, merge_text, pick, sides_disagree
from ralph_mem.formats.notes.note import Note
from ralph_mem.formats.text import readable
from ralph_mem.model.errors import StorageError

# The text is merged as the field `content`, so a header key of that name goes by this one meanwhile.
_ESCAPED_CONTENT_KEY = "header key `content`"


def merge_note(name: str, base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    old, our, their = Note(base, name), Note(ours, name), Note(theirs, name)
    notes = (old, our, their)
    # Git takes a deleted note and a similar new one for a rename, and then asks us to merge the two.
    written_ids = {note.fields["id"] for note in notes if isinstance(note.fields.get("id"), str)}
    both_changed = base not in (ours, theirs)
    if both_changed and len(written_ids) > 1 and our.memory.id != their.memory.id:
        return _whole_file_conflict(f"the different notes {' and '.join(sorted(written_ids))}", our, their)
    if not sides_disagree(base, ours, theirs):
        return Outcome(pick(base, ours, theirs))
    if any(note.damage for note in notes):
        return _whole_file_conflict(our.memory.id, our, their)

    merged = merge_fields(_fields(old) if base else None, _fields(our), _fields(their))
    try:
        template = _merge_comments(old, our, their)
        our_way = _set_fields(template, merged.ours)
        their_way = _set_fields(template, merged.theirs)
    except StorageError:
        return _whole_file_conflict(our.memory.id, our, their)

    outcome = Outcome()
    outcome.kept_ours(our.memory.id, merged.overruled)
    if our_way.data == their_way.data:
        outcome.data = our_way.encode(our_way.data)
        return outcome
    # The markers go around the text alone if they can, so that the front matter stays readable.
    head = our_way.data[: our_way.body]
    if not their_way.data.startswith(head):
        head = b""
    our_rest, their_rest = our_way.data.removeprefix(head), their_way.data.removeprefix(head)
    outcome.data = our.encode(head + outcome.conflict(our.memory.id, our_rest, their_rest, our.newline))
    return outcome


def _whole_file_conflict(subject: str, ours: Note, theirs: Note) -> Outcome:
    outcome = Outcome()
    outcome.data = ours.encode(outcome.conflict(subject, ours.data, theirs.data, ours.newline))
    return outcome


def _fields(note: Note) -> Fields:
    """The header's keys, and the text as `content`."""
    fields = {_ESCAPED_CONTENT_KEY if key == "content" else key: value for key, value in note.fields.items()}
    return fields | {"content": note.content}


def _set_fields(note: Note, fields: Fields) -> Note:
    """`note`, changed so that `_fields` gives these."""
    changes = changes_between(_fields(note), fields)
    changes.pop("content", None)
    if _ESCAPED_CONTENT_KEY in changes:
        changes["content"] = changes.pop(_ESCAPED_CONTENT_KEY)
    return Note(note.changed(changes, fields["content"]), note.name)


def _merge_comments(base: Note, ours: Note, theirs: Note) -> Note:
    """Our note, with their edits to the header's comments and order as far as those merge by line."""
    if not ours.header:
        return theirs
    if not base.header or not theirs.header:
        return ours
    heads = [readable(note.data[: note.body]) for note in (base, ours, theirs)]
    if (head := merge_text(*heads)) is not None:
        note = Note(ours.encode(head.encode() + ours.data[ours.body :]), ours.name)
        keys = [line.partition(":")[0] for line in head.split("\n") if line[:1].isalpha()]
        if note.header and not note.damage and len(keys) == len(set(keys)):
            return note
    old, our, their = ([line for line in each.split("\n") if "#" in line] for each in heads)
    return theirs if our == old != their else ours
