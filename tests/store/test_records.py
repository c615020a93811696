"""Reading and changing RaiSE's JSONL records."""

import subprocess
import sys

import pytest


def test_odd_lines_are_read_or_reported_and_always_kept(folder):
    lines = [
        b'{"id":"PAT-001",  "pattern":"Old name","from":"S1","big":123456789012345678901234567890,"tags":"a, b"}',
        b"not json",
        b"[1, 2]",
        '{"Content": "No id \u2028 here", "date": "2 Jan 2026"}'.encode(),
        b'{"id": "PAT-003", "content": "Caf\xe9", "score": NaN}{"id": "PAT-004", "content": "Joined"}',
        b'{"id": "PAT-005", "content": "Deep", "x": ' + b"[" * 100 + b"]" * 100 + b"}",
    ]
    folder.write(folder.patterns, b"\r\n".join(lines))
    old, no_id, *_ = folder.memory.list()
    assert folder.texts() == ["Old name", "No id \u2028 here", "Caf\ufffd", "Joined"]
    assert (old.tags, old.details["learned_from"], str(no_id.created)) == (("a", "b"), "S1", "2026-01-02")
    assert {warning.split(":")[1] for warning in folder.warnings} == {"2", "3", "5", "6"}
    folder.memory.edit("PAT-001", content="New")
    folder.memory.pattern_add("Appended")
    assert folder.patterns.read_bytes().split(b"\r\n")[:-2] == [lines[0].replace(b"Old name", b"New"), *lines[1:]]
    assert folder.memory.vote(no_id.id, 1) == folder.get(no_id.id)


def test_a_counter_that_is_no_number_and_a_record_without_text_are_reported(folder):
    folder.write_records({"id": "PAT-001", "content": "x", "positives": "n/a"}, {"id": "PAT-002", "content": None})
    assert folder.texts() == ["x", ""]
    assert [warning.partition(":")[2] for warning in folder.warnings] == [
        "1: positives is not a number of votes, so it counts as 0",
        "2: this record has no text",
    ]


def test_real_records_load_and_a_vote_changes_one_line(folder, data):
    for name in ("patterns.jsonl", "calibration.jsonl"):
        folder.write(folder.patterns.with_name(name), (data / "raise-real" / name).read_bytes())
    assert [len(folder.texts(types=kind)) for kind in ("pattern", "calibration")] == [770, 64]
    assert all(folder.texts())
    before = folder.patterns.read_bytes().split(b"\n")
    folder.run("pattern", "reinforce", "PAT-E-183", "--vote", "1", "--from", "RAISE-170")
    assert sum(old != new for old, new in zip(before, folder.patterns.read_bytes().split(b"\n"), strict=True)) == 1
    assert not folder.warnings


@pytest.mark.slow
def test_eight_processes_adding_and_voting_lose_nothing(folder):
    targets = [folder.memory.pattern_add("Record").id, folder.memory.add("Entry").id, folder.memory.add("N", "note").id]
    program = (
        "import sys; from ralph_mem import Workspace\n"
        "for n in range(6):\n"
        " Workspace().pattern_add(f'{sys.argv[1]} {n}'); [Workspace().vote(each, 1) for each in sys.argv[2:]]"
    )
    processes = [subprocess.Popen([sys.executable, "-c", program, str(n), *targets], cwd=folder.root) for n in range(8)]
    assert [process.wait() for process in processes] == [0] * 8
    assert len(folder.texts()) == 3 + 48
    assert [folder.get(each).votes.positives for each in targets] == [48] * 3


def test_non_breaking_spaces_between_values_are_spaces(folder):
    folder.write(folder.patterns, '{"id":\xa0"PAT-001",\xa0"content": "10\xa0km"}\xa0\n')
    folder.memory.vote("PAT-001", 1)
    assert (folder.texts(), folder.get("PAT-001").votes.positives, folder.warnings) == (["10\xa0km"], 1, [])
