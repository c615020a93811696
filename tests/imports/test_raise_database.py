"""RaiSE 3's database, and patterns that go there and come back."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.driving import Folder

PATTERNS = ".raise/rai/memory/patterns.jsonl"
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE patterns (
    pattern_id, type DEFAULT 'process', content, context_json DEFAULT '[]', scope DEFAULT 'project',
    positives DEFAULT 0, negatives DEFAULT 0, evaluations DEFAULT 0, created_at DEFAULT '2026-03-02',
    original_id DEFAULT '', archived DEFAULT 0, project_id DEFAULT 'project'
);
CREATE TABLE signals (id INTEGER PRIMARY KEY, type, payload, project_id DEFAULT 'project');
CREATE TABLE sessions (session_id, started, closed, summary, project_id DEFAULT 'project');
"""


class Raise:
    """Does to a database and a project what RaiSE 3 does. Its rows stay in the write-ahead log."""

    def __init__(self, path, connection):
        self.path = path
        self.run = connection.execute

    def insert(self, table="patterns", **cells):
        self.run(f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})", [*cells.values()])

    def start_session(self, project):
        path = project.root / PATTERNS
        for record in map(json.loads, path.read_text().splitlines()):
            if not self.run("SELECT 1 FROM patterns WHERE content = ?", [record["content"]]).fetchall():
                self.insert(content=record["content"], created_at=record["created"], original_id=record["id"])
            self.run(
                "UPDATE patterns SET positives = max(positives, :up), evaluations = max(evaluations, :up), "
                "original_id = :id WHERE content = :content",
                {"up": record.get("positives", 0), **record},
            )
        path.replace(f"{path}.migrated")

    def vote_up(self, text):
        self.run(
            "UPDATE patterns SET positives = positives + 1, evaluations = evaluations + 1 WHERE content = ?", [text]
        )


@pytest.fixture
def rai(home):
    path = home / ".rai/raise.db"
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(SCHEMA)
        yield Raise(path, connection)


def add(project, text, *options):
    return project.json("pattern", "add", text, *options)["id"]


@pytest.fixture
def clock(repo):
    """The id of a pattern with a pin, a vote and a link."""
    fixtures = add(repo, "Use fixtures")
    clock = add(repo, "Freeze the clock", "-c", "foundational")
    repo.memory.link(clock, fixtures)
    repo.memory.vote(clock, 1)
    return clock


def kinds_found(project):
    return [finding.kind for finding in project.memory.status().findings]


@pytest.mark.parametrize("restores_first", [False, True])
def test_a_round_trip_keeps_one_memory_and_counts_each_vote_once(repo, rai, clock, restores_first):
    links = repo.get(clock).links
    for expected_votes in (2, 4):
        rai.start_session(repo)
        rai.vote_up("Freeze the clock")
        assert kinds_found(repo) == ["moved-by-raise"]
        if restores_first:
            repo.run("restore", "--lost")
        repo.memory.import_file(rai.path)
        repo.run("restore", "--lost")
        again = repo.memory.import_file(rai.path)

        assert (again.added, again.voted, kinds_found(repo)) == ([], 0, [])
        assert sorted(repo.texts()) == ["Freeze the clock", "Use fixtures"]
        memory = repo.get(clock)
        assert (memory.pinned, memory.links, memory.votes.positives) == (True, links, expected_votes)
        repo.memory.vote(clock, 1)


def test_votes_on_both_sides_add_up(repo, rai, clock):
    rai.start_session(repo)
    repo.memory.import_file(rai.path)
    repo.memory.vote(clock, 1)
    rai.vote_up("Freeze the clock")
    assert repo.json("import", str(rai.path))["voted"] == 1
    assert repo.get(clock).votes.positives == 3


def test_a_withdrawn_vote_stays_withdrawn(repo, rai):
    pattern = add(repo, "Use fixtures")
    repo.run("pattern", "reinforce", pattern, "--vote", "1", "--from", "S1")
    rai.start_session(repo)
    repo.memory.import_file(rai.path)
    repo.run("pattern", "reinforce", pattern, "--vote", "0", "--from", "S1")
    repo.memory.import_file(rai.path)
    assert repo.get(pattern).votes.positives == 0


@pytest.mark.parametrize("keeper", ["journal", "history"])
def test_an_earlier_batch_comes_back_whole(repo, rai, clock, keeper):
    if keeper == "history":
        repo.commit()
        shutil.rmtree(repo.root / ".git/ralph-mem")
    rai.start_session(repo)
    add(repo, "Trim scanned codes")
    rai.start_session(repo)
    rai.vote_up("Freeze the clock")
    assert len(repo.memory.import_file(rai.path).added) == 3
    memory = repo.get(clock)
    assert (memory.pinned, len(memory.links), memory.votes.positives, len(memory.votes.ballots)) == (True, 1, 2, 1)


def test_edits_and_deletions_survive_the_next_trip(repo, rai, clock):
    doomed = add(repo, "Trim scanned codes")
    rai.start_session(repo)
    repo.memory.import_file(rai.path)
    repo.memory.edit(clock, content="Never read the real time")
    repo.memory.delete(doomed)
    assert kinds_found(repo) == []
    rai.start_session(repo)
    assert repo.memory.import_file(rai.path).deleted == 1
    assert sorted(repo.texts()) == ["Never read the real time", "Use fixtures"]


def test_two_patterns_that_were_given_one_counted_id_stay_two(repo, rai):
    rai.insert(pattern_id="PAT-1", original_id="PAT-001", content="Use fixtures")
    rai.insert(pattern_id="PAT-2", original_id="PAT-001", content="Freeze the clock")
    assert len(repo.memory.import_file(rai.path).added) == 2
    assert repo.memory.import_file(rai.path).added == []


@pytest.mark.parametrize("options", [(), ("--scope", "project")])
def test_private_rows_reach_no_committed_file_and_the_database_is_untouched(repo, rai, options):
    rai.insert(pattern_id="PAT-1", content="Shared")
    for number, scope in enumerate(("personal", "global", "unheard of"), start=2):
        rai.insert(pattern_id=f"PAT-{number}", content=f"Private {number}", scope=scope)
    rai.insert(pattern_id="PAT-8", content="Pruned", archived=1)
    rai.insert(pattern_id="PAT-9", content="Foreign", project_id="other")
    before = {path.name: path.read_bytes() for path in rai.path.parent.glob("raise.db*")}
    repo.run("import", str(rai.path), *options)
    assert {path.name: path.read_bytes() for path in rai.path.parent.glob("raise.db*")} == before
    repo.commit()
    repo.git("grep", "Shared")
    repo.git("grep", "-E", "Private|Pruned|Foreign", status=1)


def test_a_second_calibration_of_one_story_is_new(repo, rai):
    for hour in (10, 11):
        signal = {"type": "calibration", "timestamp": f"2026-03-02T{hour}:00:00Z", "story_id": "S1", "actual_min": 5}
        rai.insert("signals", type="calibration", payload=json.dumps(signal))
        assert len(repo.memory.import_file(rai.path).added) == 1
    rai.insert("signals", type="calibration", payload="{")
    report = repo.memory.import_file(rai.path)
    assert (report.added, len(report.skipped)) == ([], 1)


def test_the_project_is_named_by_its_manifest_then_by_its_remote(repo, rai):
    for name in ("shop", "till"):
        rai.insert(pattern_id=f"PAT-{name}", content=name, project_id=name)
    assert "shop, till" in repo.memory.import_file(rai.path).skipped[0]
    repo.git("remote", "add", "origin", "../team/shop.git")
    assert [memory.content for memory in repo.memory.import_file(rai.path).added] == ["shop"]
    repo.write(".raise/manifest.yaml", "project:\n  name: till\n")
    assert [memory.content for memory in repo.memory.import_file(rai.path).added] == ["till"]


@pytest.mark.parametrize("name", ["seedbank", "toolshed"])
def test_the_sample_gives_what_is_expected(data, tmp_path, name):
    sample = data / "raise-3"
    expected = json.loads((sample / "expected.json").read_text())
    project = Folder(tmp_path / name)
    project.root.mkdir()
    if name == "seedbank":
        for path in (sample / "project").rglob("*.migrated"):
            project.write(str(path.relative_to(sample / "project")), path.read_text())
        assert "moved-by-raise" in kinds_found(project)
    database = sample / "home/.rai/raise.db"
    project.memory.import_file(database)
    assert project.memory.import_file(database).added == []
    assert not [finding for finding in project.memory.status().findings if finding.is_fault]

    counts = expected["counts"][name]
    for memory_type, count in (
        ("pattern", counts["patterns"]),
        ("calibration", counts["calibrations"]),
        ("session", counts["session_events"] + counts["closed_sessions"]),
    ):
        assert len(project.json("list", "--type", memory_type)) == count
    for row in expected["patterns"]:
        if row["project_id"] == name and not row["archived"]:
            memory = project.get(row["original_id"] or row["pattern_id"])
            assert (memory.content, memory.scope, memory.subtype) == (row["content"], row["scope"], row["type"])
            assert list(memory.tags) == row["context"]
            assert memory.votes[:3] == (row["positives"], row["negatives"], row["evaluations"])
