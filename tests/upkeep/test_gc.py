"""When gc collects, and what it spares."""

import sys

import pytest

from tests.driving import PERSONAL, entry, memory_file


def facts(count):
    return memory_file(context="".join(entry(f"{n:04x}", f"Fact item{n} value{n}", "fact") for n in range(count)))


def test_the_51st_fact_sets_off_collection_which_restore_undoes(folder):
    folder.write(folder.file, facts(49))
    assert folder.run("add", "The 50th", "-t", "fact").stderr == ""
    folder.memory.vote("0007", -1)
    told = folder.run("add", "The 51st", "-t", "fact").stderr
    assert "mem-1772400001-0007" in told
    assert "restore --last" in told
    assert len(folder.texts()) == 50
    folder.run("restore", "--last")
    assert len(folder.texts()) == 51


def test_one_add_collects_at_most_five_and_gc_the_rest(folder):
    folder.write(folder.file, facts(70))
    folder.memory.add("One more", "fact")
    assert len(folder.texts()) == 66
    assert all(each["reason"] for each in folder.json("gc", "--dry-run"))
    assert len(folder.texts()) == 66
    folder.run("gc")
    assert len(folder.texts()) == 50


def test_an_add_neither_counts_nor_collects_what_is_hand_written(folder):
    for n in range(40):
        header = f"---\nid: runbook-{n}\n---\n" if n % 2 else ""
        folder.write(folder.notes / f"r{n}.md", f"{header}# Runbook {n}\n\nStep{n}\n")
    folder.write(folder.file, memory_file(context="".join(f"\n- Bullet{n}\n" for n in range(3))))
    folder.memory.config_set("limits.context", 1)
    folder.memory.add("One more", "note")
    folder.memory.add("Another", "context")
    assert (len(folder.texts()), folder.notices) == (45, [])
    assert len(folder.memory.gc(dry_run=True)) == 11 + 3


def test_an_add_neither_counts_nor_collects_what_is_imported_up_voted_or_verified(folder):
    memory, old = folder.memory, folder.days_ago(100)
    memory.config_set("limits.fact", 2)
    memory.import_file(folder.write("theirs.md", facts(1)))
    memory.vote(old.add("Voted up", "fact").id, 1)
    memory.verify(old.add("Verified", "fact").id)
    folder.days_ago(9).add("First", "fact")
    memory.add("Second", "fact")
    assert len(folder.texts()) == 5
    memory.add("Third", "fact")
    assert sorted(folder.texts()) == ["Fact item0 value0", "Second", "Third", "Verified", "Voted up"]


@pytest.mark.parametrize("kind", ["fact", "note", "node", "pattern"])
def test_an_add_collects_what_an_add_stored(folder, kind):
    folder.memory.config_set(f"limits.{kind}", 1)
    folder.memory.add("First", kind, title="One")
    folder.memory.add("Second", kind, title="Two")
    assert folder.texts() == ["Second"]


@pytest.mark.parametrize("path", [".ralph/memory.toml", f"{PERSONAL}/memory.toml"])
@pytest.mark.parametrize("settings", ["auto_context = True\n[limits]\nfact = 0\n", '[limits]\nfact = "none"\n', None])
def test_an_add_collects_nothing_where_settings_cannot_be_read(folder, path, settings):
    folder.write(folder.file, facts(50))
    file = folder.write(path, settings or "")
    if settings is None:
        file.unlink()
        file.symlink_to("unmounted.toml")
    assert "Garbage collection was skipped. A settings file" in folder.run("add", "The 51st", "-t", "fact").stderr
    assert len(folder.texts()) == 51


def test_in_pull_request_mode_status_tells_of_the_limit_and_an_add_collects_nothing(repo):
    repo.write(repo.file, facts(50))
    repo.run("setup", "pull-requests")
    repo.commit()
    assert "limit" not in repo.run("status").stdout
    repo.memory.add("The 51st", "fact")
    assert repo.file.read_text() == facts(50)
    assert "51 memories are over the fact limit of 50" in repo.run("status").stdout
    repo.run("doctor")
    repo.run("gc")
    assert "limit" not in repo.run("status").stdout


def test_pins_and_any_worktrees_current_task_are_protected(repo):
    worktree = repo.worktree("loop")
    repo.memory.add("Pinned", "fact", "foundational", scope="personal")
    repo.memory.add("Ordinary", "fact", scope="personal")
    worktree.memory.task_start("Work")
    worktree.memory.add("From the task", "fact", scope="personal")
    repo.memory.config_set("limits.fact", 1)
    repo.memory.add("Just added", "fact", scope="personal")
    assert sorted(repo.texts()) == ["From the task", "Just added", "Pinned"]


def test_gc_weighs_task_votes_links_age_staleness_and_redundancy(folder):
    memory, old = folder.memory, folder.days_ago(100)
    memory.vote(old.add("Voted up", "fact").id, 1)
    memory.link(old.add("Linked", "fact").id, memory.add("Other end").id)
    old.add("Invoices round up", "fact")
    old.add("Plain and old", "fact")
    memory.add("Plain and new", "fact")
    memory.add("Cites a lost file", "fact", files="gone.py")
    old.add("one two three four five", "fact")
    memory.add("one two three four five six", "fact")
    memory.task_start("Fix the invoices")
    dropped = [each.memory.content for each in memory.gc(keep=5)]
    assert set(dropped[:2]) == {"Cites a lost file", "one two three four five"}
    assert dropped[2:] == ["Plain and old"]


def test_a_linked_worktrees_own_copy_is_not_collected_automatically(repo):
    repo.write(repo.file, facts(50))
    repo.commit()
    worktree = repo.worktree("loop")
    worktree.memory.add("The 51st", "fact")
    assert len(worktree.texts()) == 51


@pytest.mark.parametrize(
    ("program", "is_followed"),
    [
        ("import json, sys; print(json.dumps(['mem-1772400001-ffff', json.load(sys.stdin)[-1]['id']]))", True),
        ("print('mem-1772400001-ffff')", False),
        ("print('I cannot help')", False),
        ("import time; time.sleep(30)", False),
        ("raise SystemExit(3)", False),
    ],
)
def test_a_judge_chooses_but_cannot_take_a_pin_or_hold_us_up(folder, program, is_followed):
    folder.write(folder.file, facts(3) + entry("ffff", "Pinned", "fact, foundational"))
    folder.memory.vote("0000", -1)
    folder.memory.vote("0002", 1)
    folder.memory.config_set("gc.judge_timeout", 1 if "sleep" in program else 30)
    [dropped] = folder.memory.gc(keep=3, judge=f"{sys.executable} {folder.write('judge.py', program)}")
    assert dropped.memory.id[-4:] == ("0002" if is_followed else "0000")
    assert bool(folder.warnings) != is_followed
