"""A cache with a zeroed sector gives the same answers as none."""

import random
import subprocess
import sys
import time
from contextlib import closing

from ralph_mem.files.cache import Database
from tests.driving import entry, memory_file

SECTOR = 512


def zero(path, sector):
    with path.open("r+b") as file:
        file.seek(sector * SECTOR)
        file.write(bytes(SECTOR))


def test_a_zeroed_sector_of_the_index_changes_no_answer(repo):
    entries = (entry(f"{number:04x}", f"Lesson number{number} " + "and more words " * 30) for number in range(60))
    repo.write(repo.file, memory_file("".join(entries)))
    expected = repo.found("lesson", limit=100)
    [index] = repo.root.glob(".git/ralph-mem/cache/*-index.db")
    for sector in random.Random(1).sample(range(index.stat().st_size // SECTOR), 40):
        zero(index, sector)
        assert repo.found("lesson", limit=100) == expected


def test_our_own_writes_cause_no_rebuild(repo):
    repo.memory.add("Lesson one")
    assert repo.found("lesson")
    [index] = repo.root.glob(".git/ralph-mem/cache/*-index.db")
    with index.open("rb") as first:
        repo.memory.add("Lesson two")
        assert len(repo.found("lesson")) == 2
        assert first.read() == index.read_bytes()


def test_a_small_database_with_a_zeroed_sector_starts_afresh(tmp_path):
    schema = "CREATE TABLE IF NOT EXISTS paths (path BLOB, at INTEGER, PRIMARY KEY (path, at)) WITHOUT ROWID"
    rows = sorted((f"src/file{number}.py".encode(), number) for number in range(500))
    for sector in range(32):
        path = tmp_path / f"{sector}.db"
        with closing(Database(str(path), schema, is_synced=False)) as database:
            database.write_many("INSERT INTO paths VALUES (?, ?)", rows)
        with closing(Database(str(path), schema)) as database:
            assert database.query("SELECT * FROM paths") == rows
        time.sleep(0.02)  # One tick of the file system's clock.
        zero(path, sector)
        with closing(Database(str(path), schema)) as database:
            assert database.query("SELECT * FROM paths") == []
            assert database.path


def test_a_cache_with_another_schema_starts_afresh(tmp_path):
    path = str(tmp_path / "cache.db")
    Database(path, "CREATE TABLE notes (text)").write("INSERT INTO notes VALUES ('old')")
    assert Database(path, "CREATE TABLE notes (text, day)").query("SELECT text, day FROM notes") == []


def test_processes_that_share_a_cache_never_take_it_for_damaged(tmp_path):
    path, schema = str(tmp_path / "cache.db"), "CREATE TABLE marks (number)"
    program = f"""
from ralph_mem.files.cache import Database
for number in range(50):
    Database({path!r}, {schema!r}, wait=60, is_synced=False).write("INSERT INTO marks VALUES (?)", [number])
"""
    writers = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert Database(path, schema).query("SELECT count(*) FROM marks") == [(200,)]
