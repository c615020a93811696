"""Personal sessions have the ids that `rai session start` accepts, and list in the order in which they were made."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from ralph_mem import Workspace
from ralph_mem.model.ids import next_session_id

INDEX = ".raise/rai/personal/sessions/index.jsonl"


def emit(folder, count):
    return [folder.memory.emit_session(f"topic {number}").id for number in range(count)]


@pytest.mark.parametrize(
    ("present", "reserved", "expected"),
    [
        ([], [], 1),
        ([41, 7], [], 42),
        ([1], [2, 3], 4),
        ([1], range(2, 7), 2),
        ([], range(1, 30), 30),
        ([998], [999], 999),
        ([999], [], 1000),
    ],
)
def test_the_next_number(present, reserved, expected):
    present, reserved = ([f"SES-{number:03}" for number in numbers] for numbers in (present, reserved))
    assert next_session_id([*present, "SES-fae203be20"], reserved) == f"SES-{expected:03}"


def test_concurrent_sessions_with_one_topic_each_get_a_number(folder):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: Workspace(folder.root).emit_session("same"), range(6)))
    assert [session.id for session in folder.memory.list()] == [f"SES-00{number}" for number in range(1, 7)]


def test_a_deleted_session_comes_back_under_its_number_and_in_its_place(folder):
    assert emit(folder, 2) == ["SES-001", "SES-002"]
    folder.memory.delete("SES-002")
    assert emit(folder, 1) == ["SES-003"]
    folder.memory.restore("SES-002")
    assert [session.id for session in folder.memory.list(last=3)] == ["SES-003", "SES-002", "SES-001"]


def test_shared_sessions_have_no_number_and_stay_apart(folder):
    assert len(folder.memory.emit_session("topic 0", scope="project").id) > len("SES-001")
    promoted = folder.memory.promote(*emit(folder, 1))
    assert promoted.details["original_id"] == "SES-001"
    emit(folder, 1)
    assert len(folder.memory.list()) == 3


def test_one_days_sessions_are_in_order_whoever_wrote_them(folder):
    def emit_at(hour):
        Workspace(folder.root, clock=lambda: datetime(2026, 3, 1, hour, tzinfo=UTC)).emit_session(f"at {hour}")

    emit_at(9)
    with (folder.root / INDEX).open("a") as file:
        file.write(json.dumps({"id": "SES-002", "date": "2026-03-01", "topic": "untimed"}) + "\n")
    signal = {"type": "session_event", "timestamp": "2026-03-01T10:00:00Z", "stories": ["signal"]}
    folder.write(".raise/rai/personal/telemetry/signals.jsonl", json.dumps(signal))
    emit_at(11)
    assert [session.content for session in folder.memory.list(last=9)] == ["at 11", "signal", "untimed", "at 9"]


def test_the_sessions_of_the_first_release_keep_their_ids_beside_numbered_ones(folder):
    folder.write(".raise/manifest.yaml", "version: '1.0'\n")
    folder.write(INDEX, json.dumps({"id": "SES-fae203be20", "date": "2026-03-01", "topic": "old"}) + "\n")
    emit(folder, 1)
    assert folder.memory.doctor(fix=True) == []
    assert {session.id for session in folder.memory.list()} == {"SES-fae203be20", "SES-001"}


def test_doctor_notes_the_numbers_that_rai_warns_of(folder):
    folder.write(".raise/manifest.yaml", "version: '1.0'\n")
    folder.write(INDEX, "".join(json.dumps({"id": name, "topic": name}) + "\n" for name in ("SES-001", "SES-1000")))
    gap, too_high = folder.memory.doctor()
    assert ("1 and 1000" in gap.message, "above 999" in too_high.message) == (True, True)
    assert [gap.is_fault, too_high.is_fault] == [False, False]


def test_a_restored_session_whose_number_was_taken_gets_the_next(folder):
    folder.memory.delete(*emit(folder, 1))
    folder.write(INDEX, json.dumps({"id": "SES-001", "date": "2026-03-01", "topic": "topic 0"}) + "\n")
    folder.memory.restore("SES-001")
    assert [session.id for session in folder.memory.list()] == ["SES-001", "SES-002"]


def test_doctor_gives_sessions_with_one_number_the_next_ones(folder):
    folder.write(INDEX, "".join(json.dumps({"id": "SES-001", "topic": topic}) + "\n" for topic in "abcde"))
    folder.memory.doctor(fix=True)
    assert [session.id for session in folder.memory.list()] == [f"SES-00{number}" for number in range(1, 6)]


@pytest.mark.skipif("RALPH_MEM_RAI" not in os.environ, reason="RALPH_MEM_RAI does not name the rai 2.4.1 command")
def test_the_real_rai_starts_a_session_without_a_warning(repo):
    def rai(*arguments):
        command = [os.environ["RALPH_MEM_RAI"], *arguments]
        env = os.environ | {"RAI_NO_UPDATE_CHECK": "1", "COLUMNS": "200"}
        done = subprocess.run(command, cwd=repo.root, env=env, check=True, capture_output=True, text=True)
        return (done.stdout + done.stderr).lower()

    start = ("session", "start", "--name", "Test Account", "--project", ".")
    repo.memory.delete(emit(repo, 2)[-1])
    emit(repo, 1)
    rai("signal", "emit-calibration", "S1.1", "-e", "60", "-a", "45")
    [before] = repo.memory.list(types="calibration")
    assert "warning" not in rai(*start)
    [after] = repo.memory.list(types="calibration")
    assert after.id == before.id
    assert after.path != before.path
    repo.write(INDEX, json.dumps({"id": "SES-fae203be20", "topic": "old"}) + "\n")
    assert "non-standard" in rai(*start)
