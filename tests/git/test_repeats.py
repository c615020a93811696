"""A text that one branch adds again, or tidies, while another removes it."""

import os

import pytest

from tests.branches import add, merge
from tests.driving import as_ralph_reads, entry, memory_file

TEXT = "Run the linter first"


@pytest.mark.parametrize("kind", ["fix", "record"])
def test_a_repeat_outlives_a_deletion(repo, kind):
    memory = add(repo, kind, TEXT)
    done = merge(repo, lambda: repo.memory.delete(memory.id), lambda: add(repo, kind, TEXT))
    assert repo.texts() == [TEXT]
    assert "added again" in done.stdout + done.stderr


@pytest.mark.parametrize("name", ["{}.md", "build/{}.md", "lint.markdown"])
def test_a_repeated_note_is_gits_own_conflict(repo, name):
    memory = add(repo, "note", TEXT)
    os.renames(repo.notes / f"{memory.id}.md", repo.notes / name.format(memory.id))
    merge(repo, lambda: repo.memory.delete(memory.id), lambda: add(repo, "note", TEXT), status=1)
    assert repo.texts() == [TEXT]


@pytest.mark.parametrize("written", [f"- {TEXT}\n", f"### Lint\n{TEXT}\n", f"### Lint\r\n{TEXT}\r\n"])
def test_a_repeat_of_what_was_written_by_hand_outlives_a_deletion(repo, written):
    repo.write(repo.file, memory_file(fixes=written))
    [memory] = repo.memory.list()
    merge(repo, lambda: repo.memory.delete(memory.id), lambda: add(repo, "fix", TEXT))
    assert [(each.id, each.content) for each in repo.memory.list()] == [(memory.id, TEXT)]


def test_the_mark_is_left_once_and_only_where_it_matters(repo):
    add(repo, "fix", TEXT)
    repo.commit()
    add(repo, "fix", TEXT)
    loop = repo.worktree("loop")
    add(loop, "fix", "Uncommitted")
    add(loop, "fix", "Uncommitted")
    before = loop.file.read_bytes()
    assert b"repeated_on" not in before + repo.file.read_bytes()
    add(loop, "fix", TEXT)
    marked = loop.file.read_bytes()
    assert marked.count(b"repeated_on") == 1
    assert as_ralph_reads(marked) == as_ralph_reads(before)
    loop.commit()
    add(loop, "fix", TEXT)
    assert loop.file.read_bytes() == marked
    assert loop.json("doctor") == []


@pytest.mark.parametrize("kind", ["fix", "record", "note"])
def test_two_repeats_merge_quietly_and_a_later_deletion_holds(repo, kind):
    memory = add(repo, kind, TEXT)
    repo.commit()
    for name in ("one", "two"):
        loop = repo.worktree(name)
        add(loop, kind, TEXT)
        loop.commit()
    for name in ("one", "two"):
        done = repo.git("merge", "--no-edit", name)
        assert "ralph-mem:" not in done.stdout + done.stderr
    merge(repo, lambda: repo.memory.delete(memory.id), lambda: add(repo, kind, "Unrelated"))
    assert repo.texts() == ["Unrelated"]


@pytest.mark.parametrize("days_ago", [-1, 1])
@pytest.mark.parametrize("is_folded", [False, True])
def test_a_pending_repeat_outlives_a_deletion_in_either_order(team, days_ago, is_folded):
    memory = team.memory.add(TEXT)
    if is_folded:
        team.memory.fold()

    def repeat():
        team.days_ago(days_ago).add(TEXT)
        before = team.snapshot()
        team.memory.add(TEXT)
        assert team.snapshot() == before

    merge(team, lambda: team.memory.delete(memory.id), repeat)
    assert team.texts() == [TEXT]
    team.memory.delete(memory.id)
    assert team.texts() == []
    team.memory.fold()
    assert team.texts() == []


def test_a_pending_repeat_does_not_contest_an_edit(team):
    memory = team.memory.add(TEXT)
    merge(team, lambda: team.memory.edit(memory.id, content="Better"), lambda: team.days_ago(-1).add(TEXT))
    assert team.texts() == ["Better"]


@pytest.mark.parametrize("linked", ["a001", "a002"])
def test_tidy_on_two_branches_keeps_the_same_copy(repo, linked):
    copies = entry("a002", TEXT, created="2026-03-05") + entry("a001", TEXT)
    repo.write(repo.file, memory_file(patterns=copies, fixes=entry("b001", "Other")))

    def link_and_tidy():
        repo.memory.link("b001", linked)
        repo.run("tidy", "--apply")

    merge(repo, lambda: repo.run("tidy", "--apply"), link_and_tidy)
    assert sorted(repo.texts()) == ["Other", TEXT]
