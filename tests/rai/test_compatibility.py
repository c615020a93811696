"""RaiSE's own commands, scores and files."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from ralph_mem import Workspace
from tests.driving import Folder

FIXTURES = "Use fixtures for database setup in tests"


def test_the_documented_commands(folder):
    folder.run("pattern", "add", FIXTURES, "-t", "technical", "-c", "pytest,testing", "--from", "S3.5")
    [record] = map(json.loads, folder.patterns.read_text().splitlines())
    assert list(record) == ["id", "type", "content", "context", "learned_from", "created"]
    assert not record["id"].removeprefix("PAT-").isdigit()
    calibration = ("signal", "emit-calibration", "S3.5", "--name", "Auth Module", "-s", "M", "-a", "45", "-e", "60")
    assert "1.33x" in folder.run(*calibration).stdout
    session = folder.json("signal", "emit-session", "S3.5 Auth Module", "-t", "story", "-o", "JWT setup,Tests")
    assert (session["scope"], folder.found("jwt")) == ("personal", ["S3.5 Auth Module"])
    assert FIXTURES in folder.run("show", session["id"]).stdout
    assert FIXTURES in folder.run("graph", "query", "testing patterns", "--types", "pattern").stdout
    assert folder.json("graph", "query", "auth")["metadata"]["types_found"] == {"calibration": 1, "session": 1}
    assert len(folder.json("graph", "list", "--memory-only")) == 3
    assert "wilson=0.21" in folder.run("pattern", "reinforce", record["id"], "--vote", "1", "--from", "R-1").stdout
    assert "negatives=1" in folder.run("pattern", "reinforce", record["id"], "--vote", "-1").stdout
    folder.run("graph", "build")
    folder.run("graph", "validate")


@pytest.mark.parametrize(
    ("query", "age", "up", "down", "flag", "score"),
    [
        ("database fixtures", 0, 0, 0, None, 1.0),
        ("database fixtures", 1, 0, 0, None, 0.9931),
        ("database fixtures", 30, 0, 0, None, 0.85),
        ("database fixtures", 90, 0, 0, None, 0.7375),
        ("database deploy", 0, 0, 0, None, 0.65),
        ("database deploy cache", 7, 0, 0, None, 0.4885),
        ("pattern", 0, 0, 0, None, 0.3),
        ("database fixtures", 0, 1, 0, None, 0.2065),
        ("database fixtures", 0, 3, 0, None, 0.4385),
        ("database fixtures", 30, 8, 2, None, 0.4166),
        ("database deploy", 60, 1, 1, None, 0.0402),
        ("database fixtures", 0, 0, 1, None, 0.0),
        ("database deploy", 365, 0, 0, "foundational", 0.5),
        ("database fixtures", 365, 0, 5, "base", 1.0),
    ],
)
def test_the_scores_that_raise_core_2_2_1_computes(folder, query, age, up, down, flag, score):
    now = datetime(2026, 6, 1, tzinfo=UTC)
    record = {"id": "PAT-001", "content": FIXTURES, "created": str((now - timedelta(age)).date())}
    folder.write_records(record | {"positives": up, "negatives": down, "evaluations": up + down} | {str(flag): True})
    concepts = Workspace(folder.root, clock=lambda: now).graph_query(query, formula="raise")
    assert [concept.score for concept in concepts] == [score]


@pytest.mark.skipif("RALPH_MEM_RAI" not in os.environ, reason="RALPH_MEM_RAI does not name the rai 2.4.1 command")
def test_the_real_rai_and_we_read_each_others_files(repo: Folder):
    def rai(*arguments):
        env = os.environ | {"RAI_NO_UPDATE_CHECK": "1", "COLUMNS": "200"}
        return subprocess.run(
            [env["RALPH_MEM_RAI"], *arguments], cwd=repo.root, env=env, check=True, capture_output=True, text=True
        ).stdout

    ours = repo.memory.pattern_add(FIXTURES + " \u2028é", "technical", "pytest", source="S3.5")
    repo.memory.vote(ours.id, 1, source="S1")
    repo.memory.emit_calibration("S3.5", name="Auth Module", actual=45, estimated=60)
    repo.memory.emit_session("S3.5 Auth Module", outcomes="JWT")
    for kind in ("fix", "fact", "node"):
        repo.memory.add(f"A database {kind}", kind)
    repo.memory.graph_build()
    assert "A database fix" in rai("graph", "query", "database", "--format", "agent")
    rai("graph", "build")
    assert ours.id in rai("graph", "query", "fixtures", "--format", "agent")
    assert len(rai("graph", "query", "auth", "--format", "agent").strip().splitlines()) == 2
    rai("pattern", "reinforce", ours.id, "--vote", "1", "--from", "S2")
    rai("pattern", "add", "Written by rai", "--scope", "project")
    mine, theirs = repo.memory.list(types="pattern")
    assert (mine.content, mine.votes.positives, len(mine.votes.ballots)) == (ours.content, 2, 1)
    assert (theirs.id[-4:], theirs.content) == ("-001", "Written by rai")
