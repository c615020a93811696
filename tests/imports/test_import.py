"""Importing databases and Markdown, and the round trip through export."""

import itertools
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from ralph_mem import Scope, StorageError
from tests.driving import CASES, Folder

RA_AID = """
PRAGMA journal_mode = WAL;
CREATE TABLE human_input (id INTEGER PRIMARY KEY, created_at, content);
CREATE TABLE key_fact (id INTEGER PRIMARY KEY, created_at, content, human_input_id);
CREATE TABLE key_snippet (id INTEGER PRIMARY KEY, created_at, filepath, line_number, snippet, description);
INSERT INTO human_input VALUES (1, '2025-03-07 12:00:00', 'Explain loans');
INSERT INTO key_snippet VALUES (1, '2025-03-07 12:00:00.5', 'a.py', 4, 'x = 1', NULL);
INSERT INTO key_fact VALUES (1, '2025-03-07 12:00:00', 'The key is AKIA' || 'Q7ZK3M9XW2B4N6PL', 1);
WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 61)
INSERT INTO key_fact SELECT i, '2025-03-07 12:00:00', 'Fact ' || i, 1 FROM n;
"""
RA_H_2025 = """
CREATE TABLE nodes (id, title, content, link, created_at, updated_at);
CREATE TABLE edges (id, from_node_id, to_node_id, context);
CREATE TABLE node_dimensions (node_id, dimension);
INSERT INTO node_dimensions VALUES (1, 'soil|care');
INSERT INTO edges VALUES (1, 1, 2, '{"explanation": "feeds"}'), (2, 2, 1, '{}'), (3, 1, 2, NULL), (4, 1, 9, 'x');
"""
RA_H_2026 = """
CREATE TABLE nodes (id, title, source, link, created_at, updated_at);
CREATE TABLE edges (id, from_id, to_id, explanation);
CREATE TABLE dimension_migration_snapshots (payload);
INSERT INTO dimension_migration_snapshots VALUES ('[{"node_id": 1, "dimension": "soil|care"}]');
INSERT INTO edges VALUES (1, 1, 2, 'feeds'), (2, 2, 1, NULL), (3, 1, 2, NULL), (4, 1, 9, 'x');
"""
RA_H_NODES = """
INSERT INTO nodes VALUES
    (1, 'Compost', 'Rots', 'https://example.org', '2025-11-01T09:00:00.000Z', '2025-12-01 10:00:00'),
    (2, NULL, NULL, NULL, '2025-11-02T09:00:00.000Z', '2025-11-02T09:00:00.000Z');
"""


def test_ra_aid_rows_still_in_the_wal_come_in_once_and_the_source_is_untouched(folder, tmp_path):
    source = Folder(tmp_path / "ra-aid")
    with closing(sqlite3.connect(source.write("pk.db", b""))) as still_open:
        still_open.executescript(RA_AID)
        before, path = source.snapshot(), str(source.root / "pk.db")
        assert "Would import 60 facts, 1 snippet, 1 task" in folder.run("import", path, "--dry-run").stdout
        assert not folder.snapshot()
        assert "credential" in folder.run("import", path).stderr
        assert folder.json("import", path)["imported"] == {}
        assert source.snapshot() == before
    [task] = folder.memory.task_list()
    assert [(fact.task, fact.created.year) for fact in folder.memory.list(types="fact")] == [(task.id, 2025)] * 60
    assert folder.memory.list(types="snippet")[0].files == ("a.py:4",)


@pytest.mark.parametrize("schema", [RA_H_2025, RA_H_2026], ids=["2025", "2026"])
def test_either_ra_h_schema(folder, tmp_path, schema):
    with closing(sqlite3.connect(tmp_path / "rah.sqlite")) as database:
        database.executescript(schema + RA_H_NODES)
    assert len(folder.memory.import_file(tmp_path / "rah.sqlite").skipped) == 1
    (compost, edges), (untitled, _) = folder.memory.hubs()
    assert (compost.content, compost.tags, compost.url, edges) == ("Rots", ("soil care",), "https://example.org", 3)
    assert (compost.links[0], untitled.title) == ((untitled.id, "feeds", False), "Untitled node")
    folder.memory.edit(compost.id, content="Edited here")
    before = folder.memory.list()
    folder.memory.import_file(tmp_path / "rah.sqlite")
    assert folder.memory.list() == before


def test_the_databases_that_the_two_projects_made(folder, data, tmp_path):
    for name in ("ra-aid/pk.db", "ra-h/rah.sqlite"):
        assert not folder.memory.import_file(shutil.copy(data / name, tmp_path)).skipped
    ra_aid, ra_h = (json.loads((data / name / "expected.json").read_text()) for name in ("ra-aid", "ra-h"))
    for kind, table in (("fact", "key_fact"), ("note", "research_note")):
        assert sorted(folder.texts(types=kind)) == sorted(row["content"] for row in ra_aid[table])
    assert all(any(row["snippet"] in text for text in folder.texts(types="snippet")) for row in ra_aid["key_snippet"])
    assert [task.text for task in folder.memory.task_list()] == [row["content"] for row in ra_aid["human_input"]]
    nodes = folder.memory.list(types="node")
    for node, row in zip(nodes, ra_h["nodes"], strict=True):
        assert (node.title, str(node.created)) == (row["title"], row["created_at"][:10])
        assert (row["content"] or "") in node.content
        assert len(node.links) == sum(edge["from_node_id"] == row["id"] for edge in ra_h["edges"])
    assert [(hub.memory.title, hub.edges) for hub in folder.memory.hubs()] == [
        (r["title"], r["edge_count"]) for r in ra_h["top10"]
    ]


def test_markdown_of_any_layout(folder):
    source = folder.write(
        "MEMORY.md", "# Memory\n\n## Preferences\nShort answers,\nalways.\n\n- Use tabs\n\n## Fixes\nRestart it.\n"
    )
    for path in (source, source, CASES / "one-id-two-memories.md", CASES / "one-id-two-memories.md"):
        folder.memory.import_file(path)
    assert sorted((memory.memory_type, memory.content[:14]) for memory in folder.memory.list()) == [
        ("context", "Preferences:\nS"),
        ("fix", "Restart it."),
        ("pattern", "Run the linter"),
        ("pattern", "The queue drop"),
    ]


def test_export_then_import_gives_the_same_memories(folder, tmp_path, monkeypatch):
    memory = folder.memory
    folder.write(
        folder.file,
        (CASES / "slug-headings.md").read_text()
        + "- Undated\n\n"
        + (CASES / "invented-id.md").read_text().replace("a101", "a102"),
    )
    folder.write("a.py", "x = 1\n")
    memory.task_start("The task")
    made = [
        memory.add(f"A {kind}", kind, "t", title="T", files="a.py:1")
        for kind in ("fix", "fact", "snippet", "note", "node")
    ]
    made += [memory.pattern_add("Record", source="S1", foundational=True), memory.add("Mine", scope="global")]
    made += [
        memory.emit_calibration("S1", name="N", actual=5, estimated=7),
        memory.emit_session("S1 N", outcomes="a,b"),
    ]
    for one, other in itertools.pairwise(made):
        memory.link(one.id, other.id, why="because")
        memory.vote(one.id, 1, source="S1")
    memory.add("Newer", supersedes=made[0].id)
    expected = {each for scope in Scope for each in memory.list(scope=scope)}
    exported = folder.write(tmp_path / "all.json", folder.run("export").stdout)
    monkeypatch.setenv("RAI_HOME", str(tmp_path / "another home"))
    empty = Folder(tmp_path / "empty")
    empty.write("a.py", "x = 1\n")
    for count in (len(expected), 0):
        assert len(empty.memory.import_file(exported).added) == count
    assert {each for scope in Scope for each in empty.memory.list(scope=scope)} == expected
    assert [task.text for task in empty.memory.task_list()] == ["The task"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"SQLite format 3\0" + b"x" * 999, "Cannot read"),
        (b"{}", "not what"),
        (b"[" * 999, "nested"),
        (b"\0\1", "neither"),
    ],
    ids=["database", "json", "deep", "binary"],
)
def test_a_source_that_cannot_be_read_is_refused_with_the_cause(folder, content, reason):
    with pytest.raises(StorageError, match=reason):
        folder.memory.import_file(folder.write("source", content))


def test_markdown_whose_front_matter_names_it_is_one_note(folder):
    source = folder.write("db.md", "---\nname: Real DB\nwhy: burned\ntags: [db]\ndate: 2025-01-02\n---\nOne.\n\nTwo.\n")
    for _ in range(2):
        folder.memory.import_file(source)
    [note] = folder.memory.list()
    assert (note.title, note.content, note.tags, str(note.created)) == (
        "Real DB",
        "One.\n\nTwo.",
        ("db",),
        "2025-01-02",
    )
    assert note.details["why"] == "burned"


def test_a_second_import_reports_new_links_and_changed_texts(folder, tmp_path):
    for script in (RA_H_2026 + RA_H_NODES, "INSERT INTO edges VALUES (5, 2, 1, 'new'); UPDATE nodes SET source = 'x'"):
        with closing(sqlite3.connect(tmp_path / "rah.sqlite")) as database:
            database.executescript(script)
        done = folder.run("import", str(tmp_path / "rah.sqlite"))
    assert "Imported 1 link " in done.stdout
    assert done.stderr.count("reads differently") == 2
