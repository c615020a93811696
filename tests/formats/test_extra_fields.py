"""A field that `Memory` declares as an extra is written, read, merged, shown and checked, with no more code."""

from dataclasses import replace

import orjson
import pytest

from ralph_mem.formats.fields import all_fields, extras_fields, from_fields
from ralph_mem.formats.items import as_memory
from ralph_mem.formats.jsonl.records import write_record
from ralph_mem.formats.kinds import EXTRAS, NOTES, PATTERNS
from ralph_mem.formats.notes.note import write_note
from ralph_mem.formats.render import memory_json
from ralph_mem.model import secrets, validation
from ralph_mem.model.change import Change
from ralph_mem.model.errors import SecretError
from ralph_mem.model.memory import EXTRA_FIELDS, Memory, MemoryType

# It passes for a time too.
VALUE = "2026-03-02T10:00:00Z"
TYPED_FIELDS = [extra for extra in EXTRA_FIELDS if extra.label]
NOTE = Memory("mem-1-a1", MemoryType.NOTE, "Some text")
RECORD = Memory("PAT-1", MemoryType.PATTERN, "Some text", subtype="process")
WRITERS = {
    "note": (NOTES, NOTE, write_note),
    "record": (PATTERNS, RECORD, lambda memory: write_record(memory) + b"\n"),
    "extras": (EXTRAS, NOTE, lambda memory: orjson.dumps({"id": memory.id} | extras_fields(memory)) + b"\n"),
}


def set_extra(memory, extra, value=VALUE):
    return replace(memory, **{extra.name: (value,) if extra.is_list else value})


@pytest.mark.parametrize("extra", EXTRA_FIELDS, ids=lambda extra: extra.name)
@pytest.mark.parametrize("name", WRITERS)
def test_it_is_written_merged_and_read_in_every_format(name, extra):
    kind, base, write = WRITERS[name]
    ours, theirs = set_extra(base, extra), replace(base, details={"note": "theirs"})
    outcome = kind.format.merge("name", write(base), write(ours), write(theirs))
    [(_, item)] = kind.examine(outcome.data, "name").items
    assert getattr(as_memory(item), extra.name) == getattr(ours, extra.name)
    assert as_memory(item).details == {"note": "theirs"}
    assert from_fields(all_fields(ours)) == ours


@pytest.mark.parametrize("extra", TYPED_FIELDS, ids=lambda extra: extra.name)
def test_it_is_shown_and_checked_for_credentials(extra):
    assert VALUE in memory_json(set_extra(NOTE, extra))[extra.name]
    token = "ghp_" + "a1B2" * 9
    leaking = set_extra(NOTE, extra, token)
    assert token not in repr(secrets.masked(leaking))
    with pytest.raises(SecretError, match=f"The {extra.label} looks like"):
        validation.check(leaking)


@pytest.mark.parametrize(
    "extra", [extra for extra in TYPED_FIELDS if extra.label != "time"], ids=lambda each: each.name
)
def test_it_is_among_the_edits_of_a_change(extra):
    assert [edit.new for edit in Change(NOTE, set_extra(NOTE, extra)).edits] == [VALUE]


def test_a_credential_deep_in_the_details_is_refused():
    with pytest.raises(SecretError):
        validation.check(replace(RECORD, details={"deploy": {"keys": ["ghp_" + "a1B2" * 9]}}))
