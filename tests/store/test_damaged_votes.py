"""A vote that cannot be read is reported, counts for nothing, and costs no memory."""

import json

import pytest

from tests.driving import entry, memory_file

ID = "mem-1772400001-aaaa"
VALUES = [0, None, "\N{MINUS SIGN}1", "maybe", 5]
DAMAGE = [
    ({"positives": None}, "positives is not a number of votes"),
    ({"negatives": -2}, "negatives is not a number of votes"),
    ({"votes": [{"vote": 1}]}, "a vote has no id"),
    *(({"votes": [{"id": "b1", "vote": value}]}, "a vote is neither 1 nor -1") for value in VALUES),
]


def in_side_file(folder, fields):
    folder.write(folder.file, memory_file(entry("aaaa", "Alpha")))
    return folder.write_records({"id": ID, **fields}, path=folder.side_file)


def in_record(folder, fields):
    return folder.write_records({"id": ID, "content": "Alpha", **fields})


def in_note(folder, fields):
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    return folder.write(folder.notes / f"{ID}.md", f"---\nid: {ID}\ntype: note\n{header}---\n\nAlpha\n")


def in_pending_entry(folder, fields):
    comment = f"<!-- fields: {json.dumps({'id': ID, **fields})} -->\n"
    return folder.write(folder.pending / f"{ID}.md", entry("aaaa", "Alpha").lstrip() + comment)


@pytest.mark.parametrize("place", [in_side_file, in_record, in_note, in_pending_entry])
@pytest.mark.parametrize(("fields", "message"), DAMAGE)
def test_a_read_warns_and_doctor_reports(folder, place, fields, message):
    path = place(folder, fields)
    before = path.read_bytes()
    [memory] = folder.memory.list()
    assert (memory.content, memory.votes.positives, memory.votes.negatives) == ("Alpha", 0, 0)
    assert any(f"{path}:1: {message}" in warning for warning in folder.warnings)
    [fault] = [finding for finding in folder.memory.doctor(fix=True) if finding.is_fault]
    assert (fault.kind, fault.path) == ("damage", path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(("written", "value"), [(1, 1), ("+1", 1), ("Up", 1), (-1.0, -1), (" -1", -1), ("down", -1)])
def test_a_vote_as_people_type_it_is_no_damage(folder, written, value):
    in_record(folder, {"votes": [{"id": "b1", "vote": written}]})
    assert ([ballot.value for ballot in folder.get(ID).votes.ballots], folder.warnings) == ([value], [])


@pytest.mark.parametrize("value", [0, "\N{MINUS SIGN}1"])
def test_another_vote_leaves_the_damaged_one_as_it_is(folder, value):
    damaged = {"id": "b1", "vote": value, "why": "Too slow"}
    path = in_side_file(folder, {"negatives": 1, "evaluations": 1, "votes": [damaged]})
    assert folder.memory.vote(ID, 1).votes[:3] == (1, 1, 2)
    assert json.loads(path.read_text())["votes"][0] == damaged
    assert "damaged: Too slow" in folder.run("show", ID).stdout


@pytest.mark.parametrize("value", VALUES)
def test_a_pending_vote_waits_until_it_is_mended(repo, value):
    repo.write(repo.file, memory_file(entry("aaaa", "Alpha")))
    repo.run("setup", "pull-requests")
    repo.commit()
    repo.memory.vote(ID, -1)
    repo.commit()
    [path] = repo.pending.glob("changes-*.jsonl")
    damaged = f'"vote": {json.dumps(value)}'
    repo.replace(path, '"vote": -1', damaged)
    assert repo.get(ID).votes[:3] == (0, 0, 0)
    assert "a vote is neither 1 nor -1" in repo.warnings[0]
    assert f"{path}:1: skipped" in repo.run("doctor", status=1).stdout
    repo.memory.fold()
    repo.replace(path, damaged, '"vote": -1')
    assert repo.get(ID).votes[:3] == (0, 1, 1)


def in_export(folder, fields):
    memory = {"id": ID, "memory_type": "pattern", "content": "Alpha", **fields}
    return folder.write("theirs/export.json", json.dumps({"memories": [memory]}))


def beside_memories_file(folder, fields):
    folder.write_records({"id": ID, **fields}, path="theirs/memories.meta.jsonl")
    return folder.write("theirs/memories.md", memory_file(entry("aaaa", "Alpha")))


def in_note_file(folder, fields):
    return in_note(folder, fields).rename(folder.root / "theirs.md")


@pytest.mark.parametrize("source", [in_export, beside_memories_file, in_note_file])
@pytest.mark.parametrize(("fields", "message"), DAMAGE[:4])
def test_an_import_warns_and_takes_the_memory(folder, source, fields, message):
    folder.memory.import_file(source(folder, fields))
    assert any(message in warning for warning in folder.warnings)
    assert [(memory.content, memory.votes.positives) for memory in folder.memory.list()] == [("Alpha", 0)]
