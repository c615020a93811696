"""gc, tidy, status and wipe."""

import sys

import pytest

from tests.driving import entry, memory_file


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


def test_tidy_proposes_then_applies_and_never_merges_lookalikes(folder):
    log = "failure: cmd={}, exit=1, error={}".format
    alike = "When the shell says that {} is not found, check that the virtual environment is active".format
    entries = [
        entry("a001", "Twice", "x"),
        entry("a002", "Twice", "y"),
        entry("a003", alike("python")),
        entry("a004", alike("pytest")),
    ]
    entries += [entry("b001", log("ls gone", "missing")), entry("b002", log("ls pinned", "x"), "foundational")]
    entries += [entry(f"c00{n}", log("fmt --check", f"diff{n} in{n} file{n}")) for n in range(3)]
    folder.write(folder.file, memory_file("".join(entries) + entry("d001", "Wrong") + entry("d002", "Outdated")))
    folder.memory.add(log("make", "fresh"))
    folder.memory.add("Newer", supersedes="d002")
    for name in ("d001", "d001", "a002"):
        folder.memory.vote(name, 1 if name == "a002" else -1)
    before = folder.file.read_bytes()
    assert {each["id"][-4:]: each["kind"] for each in folder.json("tidy")} == {
        "a002": "repeat",
        "a004": "near-duplicate",
        "d001": "contradicted",
        "d002": "superseded",
        **dict.fromkeys(["b001", "c001", "c002"], "failure-log"),
    }
    assert folder.file.read_bytes() == before
    folder.run("tidy", "--apply")
    assert {alike("python"), alike("pytest")} <= set(folder.texts())
    assert (folder.get("a001").tags, folder.get("a001").votes.positives, len(folder.memory.archived())) == (
        ("x", "y"),
        1,
        6,
    )


@pytest.mark.parametrize("command", [["wipe", "--yes"], ["--wipe-project-memory"], ["--wipe-project-memory", "status"]])
def test_wipe_clears_one_scopes_memory_and_restore_brings_it_all_back(folder, command):
    folder.write(folder.file, "Prose stays.\n\n## Patterns\n- Typed\n")
    folder.memory.link(folder.memory.add("Fact", "fact").id, folder.memory.add("Note", "note").id)
    folder.write_records({"id": "PAT-001", "content": "Record", "unknown": [1]})
    folder.memory.add("Mine", scope="personal")
    folder.memory.config_set("lock_timeout", 9)
    before = folder.snapshot()
    assert "💾 Memory: 1 facts, 0 snippets, 1 notes (use" in folder.run("status").stdout
    assert "--yes" in folder.run("wipe", status=2).stderr
    folder.run(*command)
    assert (folder.texts(), folder.memory.config_get("lock_timeout").value) == (["Mine"], 9)
    assert "Prose stays." in folder.file.read_text()
    folder.run("restore", "--last")
    assert all(path.read_bytes() == data for path, data in before.items() if "cache" not in path.parts)


def test_tidy_keeps_a_valid_copy_and_heeds_no_private_superseder(folder):
    for name in ("a.py", "b.py"):
        folder.write(name, "x = 1\n")
        folder.memory.add("Same", "snippet", files=f"{name}:1")
    folder.memory.add("My way", scope="personal", supersedes=folder.memory.add("The team's way").id)
    (folder.root / "b.py").unlink()
    assert [proposal.memory.files for proposal in folder.memory.tidy() if proposal.action == "archive"] == [("b.py:1",)]


def test_what_was_superseded_comes_back_only_when_a_person_deletes_the_latest(folder):
    first = folder.memory.add("Port 1", tags="foundational")
    second = folder.memory.add("Port 2", supersedes=first.id)
    third = folder.memory.add("Port 3", supersedes=second.id)
    for _ in range(2):
        folder.memory.vote(third.id, -1)
    assert [proposal.memory.id for proposal in folder.memory.tidy(apply=True)] == [second.id]
    assert folder.memory.gc(types="pattern", keep=0) == []
    assert folder.found("port") == ["Port 3"]
    folder.memory.delete(third.id)
    assert folder.notices[-1] == f"{first.id}, which it superseded, is current again."


def test_tidy_sends_a_bullet_typed_twice_to_doctor(folder):
    folder.write(folder.file, "- Use tabs\n- Use tabs\n")
    assert [proposal.reason for proposal in folder.memory.tidy()] == ["shares its id; run `ralph-mem doctor --fix`"]
