"""diff, log and restore where changes wait in pending files, arrive by squash merges, and are folded."""

import os
import re
import subprocess
from dataclasses import replace

import pytest

from tests.branches import add
from tests.cloning import cloned
from tests.driving import TOP


@pytest.fixture
def team(no_driver):
    no_driver.memory.setup("pull-requests")
    no_driver.commit()
    return no_driver


def squash_and_fold(repo, branch):
    repo.commit()
    repo.git("switch", "main")
    repo.git("merge", "--squash", branch)
    repo.git("commit", "--message", f"Squash {branch}")
    waiting = repo.memory.diff("HEAD~")
    repo.memory.fold()
    assert repo.memory.diff() == []
    repo.commit()
    assert repo.memory.diff("HEAD~..HEAD") == []
    return [each.change for each in waiting]


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
def test_a_life_is_followed_through_squashes_and_folds(team, kind):
    team.git("switch", "--create", "one")
    memory = add(team, kind, "Retry three times")
    assert squash_and_fold(team, "one") == ["added"]
    # The branch lives on, and its file arrives a second time.
    team.git("switch", "one")
    team.memory.edit(memory.id, content="Retry five times")
    team.memory.vote(memory.id, 1, why="it held")
    assert squash_and_fold(team, "one") == ["changed", "voted"]
    whole = team.get(memory.id)
    assert [ballot.why for ballot in whole.votes.ballots] == ["it held"]
    team.git("switch", "--create", "two")
    team.memory.delete(memory.id)
    assert squash_and_fold(team, "two") == ["removed"]

    clone = cloned(team)
    assert [(event.difference.change, event.commit.subject) for event in clone.memory.log(memory.id)] == [
        ("added", "Squash one"),
        ("changed", "Squash one"),
        ("voted", "Squash one"),
        ("removed", "Squash two"),
    ]
    clone.memory.restore(memory.id)
    assert replace(clone.get(memory.id), accepted=()) == whole
    clone.commit()
    clone.memory.fold()
    clone.commit()
    assert replace(clone.get(memory.id), accepted=()) == whole
    assert [event.difference.change for event in clone.memory.log(memory.id)][3:] == ["removed", "added", "voted"]


def test_a_change_of_type_is_followed_while_it_waits_and_after_the_fold(team):
    team.git("switch", "--create", "one")
    first = team.memory.pattern_add("Lesson")
    team.commit()
    last = team.memory.edit(first.id, memory_type="fix")
    team.commit()
    for _ in ("waiting", "folded"):
        assert [event.difference.change for event in team.memory.log(last.id)] == ["added", "changed"]
        team.memory.fold(force=True)
        team.commit()


def test_a_memory_that_was_deleted_while_it_waited_is_restored_from_history(team):
    memory = team.memory.add("Lesson")
    team.commit()
    team.memory.delete(memory.id)
    team.commit()
    clone = cloned(team)
    clone.memory.restore(memory.id)
    assert clone.texts() == ["Lesson"]


@pytest.mark.skipif(os.name == "nt", reason="The workflow runs on Linux.")
def test_the_manuals_workflow_folds_once_and_gives_way_to_a_newer_push(team):
    import yaml

    text = re.search(r"(?s)```yaml\n(.*?)```", (TOP / "docs/review.md").read_text(encoding="utf-8"))[1]
    assert len(text.splitlines()) <= 25
    script = yaml.safe_load(text)["jobs"]["memory"]["steps"][-1]["run"]

    def run_in(runner):
        commit = runner.git("rev-parse", "HEAD").stdout.strip()
        environ = os.environ | {"GITHUB_SHA": commit}
        return subprocess.run(["bash", "-ec", script], cwd=runner.root, env=environ, capture_output=True).returncode

    team.memory.add("First")
    team.commit()
    # Git refuses a push to a branch that is checked out, as a host does one to a protected branch.
    assert run_in(cloned(team, name="refused")) == 1
    team.git("config", "receive.denyCurrentBranch", "updateInstead")
    overtaken = cloned(team, name="overtaken")
    team.memory.add("Second")
    team.commit()
    assert run_in(overtaken) == 0
    assert "First" not in team.file.read_text()
    for name in ("newest", "idle"):
        assert run_in(cloned(team, name=name)) == 0
    assert "First" in team.file.read_text()
    assert "Second" in team.file.read_text()
    assert team.git("log", "--format=%s").stdout.count("Fold") == 1
    assert ".lock" not in team.git("ls-files").stdout
