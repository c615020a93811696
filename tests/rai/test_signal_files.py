"""RaiSE's signals are read where they lie."""

import json
import shutil

import pytest

from ralph_mem import Workspace
from ralph_mem.model.errors import ConflictError
from ralph_mem.sources.raise_signals import signal_memory

TELEMETRY = ".raise/rai/personal/telemetry/signals.jsonl"
MOVED = ".raise/rai/personal/sessions/S-A-260301-0900/signals.jsonl"
USAGE = {"type": "command_usage", "timestamp": "2026-03-01T08:00:00Z", "command": "signal", "subcommand": "calibration"}
CALIBRATION = {
    "type": "calibration",
    "timestamp": "2026-03-01T09:00:00.250000Z",
    "story_id": "S4.2",
    "story_size": "M",
    "estimated_min": 30,
    "actual_min": 20,
    "velocity": 1.5,
}
SESSION = {"type": "session_event", "timestamp": "2026-03-01T10:00:00Z", "session_type": "story", "stories": ["S4.2"]}


def lines(*signals):
    return "".join(json.dumps(signal) + "\n" for signal in signals)


@pytest.fixture
def signalled(folder):
    folder.write(TELEMETRY, lines(USAGE, CALIBRATION, USAGE, SESSION))
    return folder


def test_the_sample_gives_what_it_expects(data, tmp_path):
    expected = json.loads((data / "raise-signals/expected.json").read_text())
    shutil.copytree(data / "raise-signals/project", tmp_path / "sample", copy_function=shutil.copyfile)
    memory = Workspace(tmp_path / "sample")
    assert len(memory.list()) == expected["counts"]["calibrations"] + expected["counts"]["sessions"]
    for found, signal in zip(memory.list(types="calibration"), expected["calibrations"], strict=True):
        assert (found.path, found.content) == (signal["file"], signal["story_id"])
        assert (found.details["size"], found.details["ratio"]) == (signal["story_size"], signal["velocity"])
        assert all(found.details[key] == signal[key] for key in ("timestamp", "estimated_min", "actual_min"))
    for found, signal in zip(memory.list(types="session"), expected["sessions"], strict=True):
        assert (found.path, found.subtype) == (signal["file"], signal["session_type"])
        assert all(found.details[key] == signal[key] for key in ("timestamp", "outcome", "duration_min", "stories"))


def test_velocity_and_the_graph_see_signals(signalled):
    assert [(each.size, each.stories, each.median) for each in signalled.memory.velocity()] == [("M", 1, 1.5)]
    assert len(signalled.memory.graph_query("S4.2")) == 2


def test_a_signal_keeps_its_id_and_votes_and_counts_once_while_it_moves(signalled):
    before = [memory.id for memory in signalled.memory.list()]
    signalled.memory.vote(before[0], 1)
    signalled.write(MOVED, (signalled.root / TELEMETRY).read_text())
    assert sorted(memory.id for memory in signalled.memory.list()) == before
    (signalled.root / TELEMETRY).unlink()
    after = signalled.memory.list()
    assert [(memory.id, memory.path) for memory in after] == [(name, MOVED) for name in before]
    assert after[0].votes.positives == 1


def test_a_record_made_from_a_signal_takes_its_place(signalled):
    record = {"id": signal_memory(CALIBRATION).id, "story": "S4.2"}
    signalled.write(".raise/rai/personal/calibration.jsonl", lines(record))
    assert [memory.path for memory in signalled.memory.list(types="calibration")] == [None]


def test_the_id_rests_on_what_a_signal_says():
    respelt = CALIBRATION | {"timestamp": "2026-03-01T10:00:00.25+01:00", "actual_min": 20.0, "trace": "x"}
    assert signal_memory(respelt).id == signal_memory(CALIBRATION).id
    assert signal_memory(CALIBRATION | {"timestamp": "2026-03-01T09:00:01Z"}).id != signal_memory(CALIBRATION).id


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_long_file_is_read_however_it_was_saved(signalled, encoding, line_end):
    text = lines(CALIBRATION, *[USAGE | {"subcommand": "start"}] * 4000, SESSION).replace("\n", line_end)
    (signalled.root / TELEMETRY).write_bytes(text.rstrip().encode(encoding))
    assert [memory.id for memory in signalled.memory.list()] == [signal_memory(s).id for s in (CALIBRATION, SESSION)]


def test_only_a_damaged_memory_is_a_warning_and_it_names_its_line(folder):
    folder.write(TELEMETRY, lines(USAGE) + '{"type":"command_us\n{"type":"calibration","sto\n' + lines(SESSION))
    warnings = []
    assert len(Workspace(folder.root, on_warning=warnings.append).list()) == 1
    [warning] = warnings
    assert "signals.jsonl:3" in warning


def test_nothing_changes_or_removes_a_signal(signalled):
    memory = signalled.memory
    before = (signalled.root / TELEMETRY).read_bytes()
    name = signal_memory(CALIBRATION).id
    for command in (memory.delete, memory.promote, lambda name: memory.edit(name, content="other")):
        with pytest.raises(ConflictError, match=f"is a signal in {TELEMETRY}"):
            command(name)
    assert not memory.gc(types="calibration", keep=0, scope="personal")
    assert not memory.tidy(scope="personal")
    assert not memory.wipe(scope="personal")
    assert len(memory.list()) == 2
    assert (signalled.root / TELEMETRY).read_bytes() == before
