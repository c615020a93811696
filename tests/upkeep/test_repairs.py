"""Doctor's repairs of records, notes and the side file, as a hand edit or a merge without the driver leaves them."""

import json
from functools import partial

import pytest

from tests.branches import merge
from tests.driving import entry, memory_file

ENTRY_ID = "mem-1772400001-a101"
NOTE_ID = "mem-1772400001-0000a101"


def record(record_id, content, **fields):
    return {"id": record_id, "type": "process", "content": content, "created": "2026-03-02", **fields}


def line(fields):
    return json.dumps(fields) + "\n"


def records_in(path):
    return [json.loads(text) for text in path.read_text().splitlines()]


def note(note_id, text, tags="[]"):
    return f"---\nid: {note_id}\ntype: note\ncreated: 2026-03-02\ntags: {tags}  # by hand\n---\n{text}\n"


def markers(ours, theirs, base=None):
    if base is None:
        return f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> other\n"
    return f"<<<<<<< HEAD\n{ours}||||||| base\n{base}=======\n{theirs}>>>>>>> other\n"


def reported(folder):
    """The kind, file name and line of each finding. Reporting them changes no memory file."""
    before = {path: data for path, data in folder.snapshot().items() if path.suffix in (".md", ".jsonl")}
    findings = folder.memory.doctor()
    assert {path: path.read_bytes() for path in before} == before
    return [(finding.kind, finding.path.name, finding.line) for finding in findings]


def repair(folder):
    """The kinds of finding that were fixed. None may remain."""
    findings = folder.memory.doctor(fix=True)
    assert [finding for finding in findings if not finding.is_fixed] == []
    assert folder.memory.doctor() == []
    return [finding.kind for finding in findings]


def ids_by_text(folder):
    return {memory.content: memory.id for memory in folder.memory.list()}


def test_the_first_record_keeps_a_shared_id_and_each_later_one_gets_its_own(folder):
    first, other = record("PAT-001", "First"), record("PAT-002", "Other")
    later = [record("PAT-001", "Second", positives=2, evaluations=2), record("PAT-001", "Third", theirs={"a": 1})]
    folder.write_records(first, later[0], other, later[1])
    assert reported(folder) == [("duplicate-id", "patterns.jsonl", 2), ("duplicate-id", "patterns.jsonl", 4)]
    assert "duplicate id PAT-001, also at line 1" in folder.run("doctor", status=1).stdout

    assert repair(folder) == ["duplicate-id", "duplicate-id"]
    ids = ids_by_text(folder)
    assert len(set(ids.values())) == 4
    assert all(record_id.startswith("PAT-") for record_id in ids.values())
    assert records_in(folder.patterns) == [
        first,
        later[0] | {"id": ids["Second"], "original_id": "PAT-001"},
        other,
        later[1] | {"id": ids["Third"], "original_id": "PAT-001"},
    ]


def test_exact_copies_of_a_record_are_dropped_and_other_lines_keep_their_bytes(folder):
    copied = line(record("PAT-001", "Copied"))
    other = '{"content":"Größe",   "id":"PAT-002","created":"2026-03-02"}\n\n'
    folder.write(folder.patterns, copied + copied + other + copied)
    assert repair(folder) == ["duplicate-id", "duplicate-id"]
    assert folder.patterns.read_bytes() == (copied + other).encode()


def test_a_copy_of_a_record_that_gets_a_new_id_is_dropped_too(folder):
    folder.write_records(record("PAT-001", "First"), record("PAT-001", "Second"), record("PAT-001", "Second"))
    repair(folder)
    assert [each["content"] for each in records_in(folder.patterns)] == ["First", "Second"]


def test_a_copy_on_a_last_line_without_a_newline_is_dropped(folder):
    copied = line(record("PAT-001", "Copied"))
    folder.write(folder.patterns, copied + copied.rstrip())
    repair(folder)
    assert folder.patterns.read_text() == copied


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_missing_final_newline_is_no_fault_and_is_added_in_the_files_style(folder, newline):
    text = newline.join([json.dumps(record("PAT-001", "First")), json.dumps(record("PAT-002", "Second"))])
    folder.write(folder.patterns, text)
    assert reported(folder) == [("no-final-newline", "patterns.jsonl", 2)]
    folder.run("doctor", status=0)
    assert repair(folder) == ["no-final-newline"]
    assert folder.patterns.read_bytes() == (text + newline).encode()


def test_a_damaged_line_survives_the_repairs_around_it(folder):
    copied, damaged = line(record("PAT-001", "Copied")), '{"id": "PAT-002", "content": "Cut sh\n'
    folder.write(folder.patterns, copied + damaged + copied)
    folder.run("doctor", "--fix", status=1)
    assert folder.patterns.read_text() == copied + damaged
    assert reported(folder) == [("damage", "patterns.jsonl", 2)]


def test_of_two_notes_with_one_id_the_file_named_after_it_keeps_it(folder):
    original = folder.write(folder.notes / f"{NOTE_ID}.md", note(NOTE_ID, "Original"))
    copy = folder.write(folder.notes / "a-copy.md", note(NOTE_ID, "Copy", "[kept]"))
    assert reported(folder) == [("duplicate-id", "a-copy.md", 1)]
    assert repair(folder) == ["duplicate-id"]
    assert original.read_text() == note(NOTE_ID, "Original")
    assert copy.read_text() == note("a-copy", "Copy", "[kept]")
    assert ids_by_text(folder) == {"Original": NOTE_ID, "Copy": "a-copy"}


def test_of_notes_with_one_id_that_names_none_of_their_files_the_first_keeps_it(folder):
    for name in ("one", "three", "two"):
        folder.write(folder.notes / f"{name}.md", note(NOTE_ID, f"Note {name}"))
    assert repair(folder) == ["duplicate-id", "duplicate-id"]
    assert ids_by_text(folder) == {"Note one": NOTE_ID, "Note three": "three", "Note two": "two"}


def test_a_copied_note_gets_a_free_id_whatever_its_file_is_called(folder):
    folder.write(folder.notes / f"{NOTE_ID}.md", note(NOTE_ID, "Original"))
    folder.write(folder.notes / f"{NOTE_ID} (copy).md", note(NOTE_ID, "Copy"))
    repair(folder)
    ids = ids_by_text(folder)
    assert ids["Original"] == NOTE_ID
    assert folder.get(ids["Copy"]).content == "Copy"


def test_records_that_both_sides_of_a_conflict_added_are_all_kept(folder):
    old, ours, theirs = (line(record(f"PAT-00{number}", f"Text {number}")) for number in (1, 2, 3))
    folder.write(folder.patterns, old + markers(ours, theirs))
    assert reported(folder) == [("conflict", "patterns.jsonl", 2)]
    assert repair(folder) == ["conflict"]
    assert folder.patterns.read_text() == old + ours + theirs


def test_where_both_sides_of_a_conflict_added_one_id_theirs_gets_another(folder):
    ours, theirs = record("PAT-001", "Ours"), record("PAT-001", "Theirs")
    folder.write(folder.patterns, markers(line(ours), line(theirs)))
    assert repair(folder) == ["conflict"]
    new_id = ids_by_text(folder)["Theirs"]
    assert new_id != "PAT-001"
    assert records_in(folder.patterns) == [ours, theirs | {"id": new_id, "original_id": "PAT-001"}]


def test_counters_in_a_conflict_add_up_from_its_base(folder):
    base, ours, theirs = (line(record("PAT-001", "Text", positives=n, negatives=0, evaluations=n)) for n in (1, 2, 4))
    folder.write(folder.patterns, markers(ours, theirs, base))
    assert repair(folder) == ["conflict"]
    assert records_in(folder.patterns) == [record("PAT-001", "Text", positives=5, negatives=0, evaluations=5)]


def test_two_edits_of_a_records_text_are_left_to_the_user_and_the_rest_is_resolved(no_driver):
    base, ours, theirs = (line(record("PAT-001", text)) for text in ("Before", "Ours", "Theirs"))
    added = line(record("PAT-002", "Added"))
    write = partial(no_driver.write, no_driver.patterns)
    write(base)
    merge(no_driver, partial(write, ours), partial(write, theirs + added), status=1)
    assert "Keep the one that is right" in no_driver.run("doctor", "--fix", status=1).stdout
    assert no_driver.patterns.read_text() == f"<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n{added}"


def test_two_edits_of_a_records_text_stay_with_the_user_when_only_the_markers_hold_the_base(folder):
    base, ours, theirs = (line(record("PAT-001", text)) for text in ("Before", "Ours", "Theirs"))
    conflicted = markers(ours, theirs + line(record("PAT-002", "Added")), base)
    folder.write(folder.patterns, conflicted)
    folder.run("doctor", "--fix", status=1)
    assert "Keep the one that is right" in folder.run("doctor", "--fix", status=1).stdout
    assert folder.patterns.read_text() == conflicted


def test_a_conflict_in_the_side_file_keeps_both_sides_votes_and_links(no_driver):
    memory = no_driver.memory
    voted, target = memory.add("Voted"), memory.add("Target")
    memory.vote(voted.id, 1)

    def ours():
        memory.vote(voted.id, -1)

    def theirs():
        memory.vote(voted.id, 1)
        memory.link(voted.id, target.id, why="Because")

    merge(no_driver, ours, theirs, status=1)
    entries = no_driver.file.read_bytes()
    assert ("conflict", "memories.meta.jsonl", 1) in [
        (finding.kind, finding.path.name, finding.line) for finding in memory.doctor() if finding.path
    ]
    assert "conflict" in repair(no_driver)
    merged = no_driver.get(voted.id)
    assert (merged.votes.positives, merged.votes.negatives) == (2, 1)
    assert [(link.other, link.why) for link in merged.links] == [(target.id, "Because")]
    assert [each["id"] for each in records_in(no_driver.side_file)] == [voted.id]
    assert no_driver.file.read_bytes() == entries


def test_a_conflict_in_a_notes_tags_is_resolved_from_its_base_and_keeps_the_comment(folder):
    base, ours, theirs = (f"tags: {tags}  # by hand\n" for tags in ("[old, gone]", "[old, a]", "[old, gone, b]"))
    text = note(NOTE_ID, "Text", "[old, gone]").replace(base, markers(ours, theirs, base))
    path = folder.write(folder.notes / f"{NOTE_ID}.md", text)
    assert reported(folder) == [("conflict", path.name, 5)]
    assert repair(folder) == ["conflict"]
    merged = folder.get(NOTE_ID)
    assert (merged.content, merged.tags) == ("Text", ("old", "a", "b"))
    assert path.read_text().count("# by hand") == 1


def test_two_edits_of_a_notes_text_are_left_to_the_user(no_driver):
    memory = no_driver.memory
    note_id = memory.add("Before", "note").id

    def ours():
        memory.edit(note_id, content="Ours")

    def theirs():
        memory.edit(note_id, content="Theirs")

    merge(no_driver, ours, theirs, status=1)
    path = no_driver.notes / f"{note_id}.md"
    conflicted = path.read_bytes()
    assert "Keep the one that is right" in no_driver.run("doctor", "--fix", status=1).stdout
    assert path.read_bytes() == conflicted


def test_an_entry_keeps_an_id_that_a_note_has_too(folder):
    entries = memory_file(entry("a101", "Entry"))
    folder.write(folder.file, entries)
    folder.write(folder.notes / f"{ENTRY_ID}.md", note(ENTRY_ID, "Note", "[kept]"))
    assert [kind for kind, _, _ in reported(folder)] == ["duplicate-id"]
    assert repair(folder) == ["duplicate-id"]
    ids = ids_by_text(folder)
    assert folder.file.read_text() == entries
    assert ids["Note"] != ENTRY_ID
    assert [path.read_text() for path in folder.notes.glob("*.md")] == [note(ids["Note"], "Note", "[kept]")]


def test_an_entry_keeps_an_id_that_a_record_has_too_and_the_record_remembers_it(folder):
    entries = memory_file(entry("a101", "Entry"))
    shadowed = record(ENTRY_ID, "Record", positives=1, evaluations=1)
    folder.write(folder.file, entries)
    folder.write_records(shadowed)
    assert reported(folder) == [("duplicate-id", "patterns.jsonl", None)]
    assert repair(folder) == ["duplicate-id"]
    new_id = ids_by_text(folder)["Record"]
    assert folder.file.read_text() == entries
    assert new_id != ENTRY_ID
    assert records_in(folder.patterns) == [shadowed | {"id": new_id, "original_id": ENTRY_ID}]
