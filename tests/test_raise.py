"""RaiSE's records, votes, scores and index."""

import json
import os
import subprocess
import sys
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
    assert [concept.score for concept in Workspace(folder.root, clock=lambda: now).graph_query(query)] == [score]


def test_a_vote_replaces_one_from_the_same_source_and_zero_is_no_evaluation(folder):
    original = folder.write_records({"id": "PAT-001", "content": "x", "positives": 2, "evaluations": 2}).read_bytes()
    folder.memory.vote("PAT-001", 0, source="S1")
    assert folder.patterns.read_bytes() == original
    steps = [
        (1, "S1", (3, 0, 3)),
        (-1, "S1", (2, 1, 3)),
        (1, None, (3, 1, 4)),
        (1, None, (4, 1, 5)),
        (0, "S1", (4, 0, 4)),
    ]
    for value, source, counts in steps:
        assert folder.memory.vote("PAT-001", value, source=source).votes[:3] == counts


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
        "1: positives is not a number, so it counts as 0",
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


def test_velocity_gives_a_profile_and_a_prediction(folder):
    for number, actual in enumerate((60, 60, 40, 30, 30)):
        folder.memory.emit_calibration(f"S{number}", size="M", estimated=60, actual=actual)
    folder.memory.emit_calibration("S9", size="L", actual=100)
    medium, large = folder.json("velocity")
    assert (medium["stories"], medium["median"], medium["spread"], medium["trend"]) == (5, 1.5, [1, 2], 2)
    assert (large["median"], large["median_minutes"]) == (None, 100)
    assert "Expect 40 min (likely 30 to 60)" in folder.run("velocity", "--size", "M", "--estimate", "60").stdout
    assert "of all sizes" in folder.run("velocity", "--size", "L", "--estimate", "60").stdout


DOCUMENTS = {
    "governance/prd.md": "### RF-01: Login\nUsers log in.\n",
    "governance/vision.md": "| Outcome | What |\n|---|---|\n| **Fast Feedback** | Quick tests |\n",
    "governance/guardrails.md": "### Code\n| ID | Rule |\n|---|---|\n| `MUST-1` | Type hints |\n",
    "governance/roadmap.md": "| ID | Name | Epics |\n|---|---|---|\n| REL-V1 | First | E1, E9 |\n",
    "governance/backlog.md": "# Backlog: shop\n| ID | Epic |\n|---|---|\n| E1 | Auth |\n| [KEY-2](x) | Billing |\n",
    "work/epics/e1-auth/scope.md": "# Auth\n| ID | Story |\n|---|---|\n| F1.1 | Form |\n| S1.2 | Tokens |\n",
    "dev/decisions/adr-001-jwt.md": "---\nid: ADR-001\ntitle: Use JWT\n---\n## Decision\nTokens.\n",
    ".claude/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Ship it\n---\n",
}


def test_the_index_merges_memory_and_documents_without_leaking(repo):
    for path, text in DOCUMENTS.items():
        repo.write(path, text)
    repo.commit()
    first, second = repo.memory.add("Mine", scope="global"), repo.memory.add("Linked", "note", scope="personal")
    repo.memory.link(first.id, second.id, why="because")
    repo.memory.graph_build()
    written = repo.patterns.with_name("index.json").read_text()
    index = json.loads(written)
    assert list(index) == ["directed", "multigraph", "graph", "nodes", "edges"]
    assert {node["id"] for node in index["nodes"]} == {first.id, second.id, "/deploy", "decision-adr-001"} | set(
        "req-rf-01 outcome-fast-feedback guardrail-must-1 rel-v1 project-shop".split()
        + "epic-e1 epic-key-2 story-f1-1 story-s1-2".split()
    )
    assert {(first.id, second.id), ("story-s1-2", "epic-e1"), ("epic-e1", "rel-v1")} <= {
        (edge["source"], edge["target"]) for edge in index["edges"]
    }
    assert str(repo.root.parent.parent) not in written
    assert repo.git("status", "--porcelain").stdout == ""
    assert [each.node.id for each in repo.memory.graph_query("rel-v1", lookup=True)] == ["rel-v1", "epic-e1"]


def module(name, depends_on):
    return f"governance/architecture/modules/{name}.md", f"---\nname: {name}\ndepends_on: [{depends_on}]\n---\n"


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ([(".raise/rai/memory/calibration.jsonl", "{oops\n")], "damage"),
        (
            [(".raise/rai/memory/calibration.jsonl", '{"id": "C", "story": "a"}\n{"id": "C", "story": "b"}\n')],
            "duplicate-id",
        ),
        ([module("a", "missing")], "dangling-edge"),
        ([module("a", "b"), module("b", "a")], "cycle"),
        ([(".ralph/agent/memories.md", "- Typed since the build\n")], "out-of-date"),
    ],
)
def test_validate_fails_on_each_kind_of_fault(folder, files, kind):
    folder.memory.graph_build()
    for path, text in files:
        folder.write(path, text)
    assert kind in [finding["kind"] for finding in folder.json("graph", "validate", status=1)]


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


def test_a_repeated_pattern_gains_its_story_and_keeps_a_chosen_type(folder):
    folder.memory.pattern_add("Same", "technical", source="S1")
    again = folder.memory.pattern_add("Same", source="S2")
    assert (folder.memory.list(), again.subtype, again.details) == ([again], "technical", {"learned_from": "S1, S2"})


def test_non_breaking_spaces_between_values_are_spaces(folder):
    folder.write(folder.patterns, '{"id":\xa0"PAT-001",\xa0"content": "10\xa0km"}\xa0\n')
    folder.memory.vote("PAT-001", 1)
    assert (folder.texts(), folder.get("PAT-001").votes.positives, folder.warnings) == (["10\xa0km"], 1, [])
