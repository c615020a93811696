"""The index gives the files' answers, whatever happens to it or to them."""

import os
import random
import sqlite3
import time

import pytest

from tests.driving import entry, memory_file


def test_an_edit_that_keeps_size_and_mtime_is_noticed(repo):
    repo.memory.add("Use port apple")
    time.sleep(0.05)
    assert repo.found("apple")
    before = repo.file.stat()
    with repo.file.open("r+b") as file:
        file.write(repo.file.read_bytes().replace(b"apple", b"melon"))
    os.utime(repo.file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (repo.found("apple"), repo.found("melon")) == ([], ["Use port melon"])


@pytest.mark.parametrize("trouble", ["garbage", "truncated", "version", "tables", "locked", "folder"])
def test_the_answers_are_the_same_whatever_befalls_the_index(repo, trouble):
    for text in ("Retry reads", "Retry writes twice"):
        repo.memory.add(text)
    expected = repo.memory.search("retry reads")
    [index] = repo.root.glob(".git/ralph-mem/cache/*index.db")
    other = sqlite3.connect(index, isolation_level=None)
    statement = {"version": "PRAGMA user_version = 999", "tables": "DROP TABLE words", "locked": "BEGIN EXCLUSIVE"}
    if trouble in statement:
        other.execute(statement[trouble])
    elif trouble == "folder":
        index.unlink()
        index.mkdir()
    else:
        index.write_bytes(b"garbage" * 999 if trouble == "garbage" else index.read_bytes()[:9000])
    assert repo.memory.search("retry reads") == expected
    other.close()


def test_an_index_kept_up_by_pages_answers_as_a_new_one_does(repo):
    rng, words = random.Random(7), [f"word{number}" for number in range(12)]
    entries = [entry(f"{n:02x}{'00' if n % 9 == 0 else '11'}", " ".join(rng.sample(words, 3))) for n in range(150)]
    repo.write(repo.file, memory_file("".join(entries[:100]), fixes="".join(entries[100:])))
    for step in range(25):
        chosen = rng.choice(repo.memory.list()).id
        rng.choice(
            [
                lambda name: repo.memory.delete(name),
                lambda name: repo.memory.edit(name, content=rng.choice(words), memory_type="decision"),
                lambda name: repo.memory.edit(name, title=rng.choice(words)),
                lambda name: repo.memory.vote(name, 1),
                lambda name: repo.memory.pattern_add(f"{rng.choice(words)} {name}"),
            ]
        )(chosen)
        if step % 8 == 0:
            warm = repo.memory.list(), [repo.memory.search(word) for word in words]
            next(repo.root.glob(".git/ralph-mem/cache/*index.db")).unlink()
            assert (repo.memory.list(), [repo.memory.search(word) for word in words]) == warm
