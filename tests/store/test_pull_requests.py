"""Branches with pending changes, merged by plain git, with folds on main in between."""

import subprocess
import sys

import pytest

from tests.branches import add, diverge
from tests.driving import TOP


def squash(team, branch="other"):
    team.git("merge", "--squash", branch)
    team.commit()


def fold(team):
    team.memory.fold()
    team.commit()


def go_on(team, work):
    team.git("switch", "other")
    work()
    team.commit()
    team.git("switch", "main")


@pytest.mark.slow
def test_a_short_simulation_has_no_needless_conflict_and_matches_its_model():
    command = [sys.executable, TOP / "benchmarks/pull_requests.py", "--rounds", "8", "--only-with-setting"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| With it | 48 |" in done.stdout


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
def test_a_second_squash_doubles_nothing_and_brings_nothing_back(team, kind):
    made = {}

    def work():
        made.update({text: add(team, kind, text).id for text in ("Deleted on main", "Edited on main", "Voted")})
        team.memory.vote(made["Voted"], 1)

    diverge(team, team.texts, work)
    squash(team)
    fold(team)
    team.memory.delete(made["Deleted on main"])
    team.memory.edit(made["Edited on main"], content="Main's text")
    fold(team)
    go_on(team, lambda: (add(team, kind, "Later"), team.memory.vote(made["Deleted on main"], 1)))
    squash(team)
    assert team.json("status")["pending"] == 2
    for _ in range(2):
        assert sorted(team.texts()) == ["Later", "Main's text", "Voted"]
        assert team.get(made["Voted"]).votes.positives == 1
        fold(team)
    assert not team.side_file.exists() or made["Deleted on main"] not in team.side_file.read_text()


def test_a_file_that_comes_again_with_new_text_is_an_edit(team):
    diverge(team, team.texts, lambda: team.memory.add("First text"))
    squash(team)
    [memory] = team.memory.list()
    team.memory.vote(memory.id, 1)
    fold(team)
    go_on(team, lambda: team.replace(team.pending / f"{memory.id}.md", "First", "Second"))
    squash(team)
    for _ in range(2):
        assert [(each.id, each.content, each.votes.positives) for each in team.memory.list()] == [
            (memory.id, "Second text", 1)
        ]
        fold(team)


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
@pytest.mark.parametrize("folds_first", [False, True])
def test_two_edits_of_one_text_are_both_kept_until_a_person_deletes_one(team, kind, folds_first):
    memory = add(team, kind, "Base")
    diverge(
        team, lambda: team.memory.edit(memory.id, content="Ours"), lambda: team.memory.edit(memory.id, content="Theirs")
    )
    if folds_first:
        fold(team)
    squash(team)
    for _ in range(2):
        assert sorted(team.texts()) == ["Ours", "Theirs"]
        assert f"two branches edited {memory.id}" in team.run("doctor", status=1).stdout
        if folds_first:
            fold(team)
    [rival] = [each for each in team.memory.list() if each.id != memory.id]
    team.memory.delete(rival.id)
    for _ in range(2):
        assert [each.id for each in team.memory.list()] == [memory.id]
        assert team.memory.doctor() == []
        fold(team)


@pytest.mark.parametrize("folds_first", [False, True])
@pytest.mark.parametrize("main_deletes", [False, True])
def test_an_edit_is_kept_over_a_deletion_in_any_order(team, folds_first, main_deletes):
    memory = team.memory.pattern_add("Base", tags=["auth"])
    sides = [lambda: team.memory.edit(memory.id, content="Edited"), lambda: team.memory.delete(memory.id)]
    diverge(team, *(reversed(sides) if main_deletes else sides))
    if folds_first:
        fold(team)
    squash(team)
    assert [finding.kind for finding in team.memory.doctor()] == ["kept-edit"]
    for _ in range(2):
        assert team.memory.list() == [memory.revised(content="Edited")]
        fold(team)


def test_purging_the_second_of_two_texts_takes_it_out_of_the_files(team):
    memory = team.memory.add("Base")
    diverge(
        team, lambda: team.memory.edit(memory.id, content="Secret"), lambda: team.memory.edit(memory.id, content="Fine")
    )
    squash(team)
    [second] = [each for each in team.memory.list() if each.id != memory.id]
    team.memory.delete(second.id, purge=True)
    assert team.texts() == ["Fine"]
    assert not [path for path, data in team.snapshot().items() if b"Secret" in data]


def test_the_second_text_of_a_clash_has_a_history_and_outlives_a_purge_of_the_first(team):
    memory = team.memory.add("Base")
    diverge(
        team, lambda: team.memory.edit(memory.id, content="Ours"), lambda: team.memory.edit(memory.id, content="Theirs")
    )
    squash(team)
    [rival] = [each for each in team.memory.list() if each.id != memory.id]
    assert team.memory.log(rival.id)[0].commit is not None
    team.memory.vote(rival.id, 1)
    team.memory.delete(memory.id, purge=True)
    for _ in range(2):
        assert [(each.content, each.votes.positives) for each in team.memory.list()] == [(rival.content, 1)]
        fold(team)
