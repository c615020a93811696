"""An import that gives a memory a new id, and the fields that name it."""

import json

import pytest

from tests.driving import entry, memory_file


def record(memory_id, text, scope="project", **fields):
    core = {"id": memory_id, "memory_type": "pattern", "subtype": "process", "content": text, "scope": scope}
    return core | fields


def run_import(folder, *memories, tasks=(), scope=None):
    source = folder.write("source.json", json.dumps({"memories": memories, "tasks": tasks}))
    report = folder.memory.import_file(source, scope=scope)
    assert not report.skipped
    return report


def by_text(folder):
    found = {}
    for scope in ("personal", "project", "global"):
        found |= {memory.content: memory for memory in folder.memory.list(scope=scope)}
    return found


def test_an_override_follows_its_renamed_target(folder):
    run_import(folder, record("PAT-001", "Ours"))
    source = record("PAT-002", "Mine", "personal", overrides=["PAT-001"]), record("PAT-001", "Theirs")
    run_import(folder, *source)
    assert sorted(folder.texts()) == ["Mine", "Ours"]
    here = by_text(folder)
    assert here["Mine"].overrides == (here["Theirs"].id,)
    assert not run_import(folder, *source).added
    assert by_text(folder) == here


def test_an_override_follows_a_target_that_is_here_under_another_id(folder):
    run_import(folder, record("PAT-009", "Shared"))
    run_import(folder, record("PAT-002", "Mine", "personal", overrides=["PAT-001"]), record("PAT-001", "Shared"))
    assert folder.texts() == ["Mine"]


@pytest.mark.parametrize("overrides", [["PAT-001"], []], ids=["named", "by the id alone"])
@pytest.mark.parametrize("taken_in", ["personal", "project", "global"])
def test_one_id_in_every_scope_is_renamed_in_one(folder, taken_in, overrides):
    run_import(folder, record("PAT-001", "Ours", taken_in))
    run_import(
        folder,
        record("PAT-001", "personal", "personal", overrides=overrides),
        record("PAT-001", "project"),
        record("PAT-001", "global", "global"),
        record("PAT-002", "Points", links=["PAT-001"]),
    )
    here = by_text(folder)
    assert here[taken_in].id != "PAT-001"
    assert set(folder.texts()) - {"Ours"} == {"personal", "Points"}
    assert here["Points"].links[0].other == here["project"].id


def test_an_override_does_not_follow_a_rename_in_its_own_scope(folder):
    run_import(folder, record("PAT-001", "Ours", "personal"))
    run_import(folder, record("PAT-001", "Mine", "personal", overrides=["PAT-001"]))
    assert by_text(folder)["Mine"].overrides == ("PAT-001",)


def test_ids_mean_what_they_did_in_the_source_when_all_goes_to_one_scope(folder):
    run_import(
        folder,
        record("PAT-001", "Mine", "personal"),
        record("PAT-001", "Old"),
        record("PAT-002", "New", supersedes=["PAT-001"]),
        scope="global",
    )
    here = by_text(folder)
    assert here["New"].supersedes == (here["Old"].id,)


def test_tasks_and_records_follow_a_renamed_session(folder):
    session = {"memory_type": "session", "scope": "personal"}
    run_import(folder, record("SES-001", "Ours", **session))
    run_import(
        folder,
        record("SES-001", "Theirs", **session),
        record("PAT-001", "Learned", details={"learned_from": "S1, ses-001"}),
        record("CAL-001", "S1", memory_type="calibration", subtype=None, details={"session": "SES-001"}),
        tasks=[{"id": "task-1", "text": "Work", "primed": ["SES-001", "PAT-001"]}],
    )
    here = by_text(folder)
    new_id = here["Theirs"].id
    assert here["Learned"].details["learned_from"] == f"S1, {new_id}"
    assert here["S1"].details["session"] == new_id
    assert folder.memory.task_list()[0].primed == (new_id, "PAT-001")


def test_fields_follow_an_id_that_cannot_name_a_file(folder):
    run_import(folder, record("PAT-001", "Twin"))
    report = run_import(
        folder,
        record("a/b", "Note", memory_type="note", subtype=None),
        record("PAT-001", "Twin", links=["a/b"]),
        record("PAT-002", "Mine", "personal", overrides=["a/b"]),
        tasks=[{"id": "task-1", "text": "Work", "primed": ["a/b"]}],
    )
    here = by_text(folder)
    new_id = here["Note"].id
    assert new_id != "a/b"
    assert here["Mine"].overrides == report.added[1].overrides == (new_id,)
    assert here["Twin"].links[0].other == new_id
    assert folder.memory.task_list()[0].primed == (new_id,)


def test_a_side_file_follows_an_id_that_ralph_could_not_read(folder):
    source = folder.write("other/memories.md", memory_file(entry("wxyz", "Old") + entry("a001", "New")))
    line = {"id": "mem-1772400001-a001", "supersedes": ["mem-1772400001-wxyz"]}
    folder.write_records(line, path="other/memories.meta.jsonl")
    folder.memory.import_file(source)
    here = by_text(folder)
    assert here["Old"].id != "mem-1772400001-wxyz"
    assert here["New"].supersedes == (here["Old"].id,)
