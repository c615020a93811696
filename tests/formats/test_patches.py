"""A patch carries a change to any stored field of a memory, through the journal too."""

from dataclasses import replace
from datetime import date

import pytest

from ralph_mem import Memory, MemoryType, Scope
from ralph_mem.formats.changes.journal import JournalLine, Operation, parse_journal
from ralph_mem.formats.patch import make_patch
from ralph_mem.model.memory import EXTRA_FIELDS, NO_VOTES, Ballot, Link

PLAIN = Memory("mem-1772400001-a101", MemoryType.FIX, "Old", ("a", "b"), date(2026, 3, 2))
TIME = "2026-03-03T10:00:00Z"
EDITS = {
    "content": "New\u2028text",
    "tags": ("b", "c", "a"),
    "memory_type": MemoryType.DECISION,
    "links": (Link("mem-1772400002-a102", "refines"),),
    "votes": NO_VOTES.cast(Ballot("one", 1), date(2026, 3, 3)),
    **{extra.name: (TIME,) if extra.is_list else TIME for extra in EXTRA_FIELDS},
}


@pytest.mark.parametrize("field", EDITS)
@pytest.mark.parametrize("is_undone", [False, True])
def test_a_change_to_any_field_is_journalled_and_applies_once(field, is_undone):
    before, after = PLAIN, replace(PLAIN, **{field: EDITS[field]})
    if is_undone:
        before, after = after, before
    written = JournalLine("name", TIME, Operation.CHANGE, Scope.PROJECT, PLAIN.id, make_patch(before, after))
    [line] = parse_journal(written.encode())
    assert line == written
    assert line.patch.applied_to(before) == line.patch.applied_to(after) == after
    assert (line.patch.is_applied_to(before), line.patch.is_applied_to(after)) == (False, True)


def test_a_journal_line_from_a_folder_whose_name_is_not_utf_8_is_read():
    data = b'\n{"change": "c", "at": "", "deed": "add", "scope": "project", "id": "x", "checkout": "/caf\xe9"}'
    assert [line.memory_id for line in parse_journal(data)] == ["x"]
