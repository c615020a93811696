"""Ordinary git work that leaves the memory in an odd state."""

import time
from itertools import pairwise

import pytest

from tests.branches import add, merge
from tests.driving import primed


@pytest.mark.parametrize("length", [2, 3, 6])
def test_a_circle_of_supersession_hides_none_of_its_memories(repo, length):
    texts = [f"Deploy {word}" for word in ("daily", "weekly", "monthly", "yearly", "never", "often")[:length]]
    ids = [repo.memory.add(text).id for text in texts]
    retired = repo.memory.add("Deploy by hand").id
    repo.memory.edit(ids[0], supersedes=retired)

    def chain():
        for newer, older in pairwise(ids):
            repo.memory.edit(newer, supersedes=older)

    merge(repo, chain, lambda: repo.memory.edit(ids[-1], supersedes=ids[0]))
    assert sorted(repo.found("deploy")) == sorted(texts)
    assert sorted(primed(repo)) == sorted(texts)
    assert [memory.id for memory in repo.memory.list() if memory.superseded_by] == [retired]
    assert [each["id"] for each in repo.json("tidy") if each["action"] == "archive"] == [retired]
    assert [each["id"] for each in repo.json("gc", "--dry-run", "--keep", "0", "-t", "pattern")] == [retired]
    [finding] = repo.json("doctor", status=1)
    assert all(memory_id in finding["message"] for memory_id in ids)

    repo.memory.edit(ids[-1], supersedes="")
    assert repo.found("deploy") == [texts[0]]
    assert repo.json("doctor") == []


def test_a_first_vote_does_not_stop_an_autostash(repo):
    memory = repo.memory.add("Shared")
    repo.commit()
    loop = repo.worktree("loop")
    loop.memory.vote(memory.id, 1)
    loop.commit()
    repo.memory.vote(memory.id, 1)
    repo.git("merge", "--autostash", "loop")
    assert repo.get(memory.id).votes.positives == 2


def test_a_first_record_does_not_stop_an_autostash(repo):
    repo.patterns.parent.mkdir(parents=True)
    repo.run("setup", "git")
    repo.commit()
    loop = repo.worktree("loop")
    add(loop, "record", "Theirs")
    loop.commit()
    add(repo, "record", "Ours")
    repo.git("merge", "--autostash", "loop")
    assert sorted(repo.texts()) == ["Ours", "Theirs"]


def test_doctor_mends_a_stash_that_cannot_be_popped(repo):
    stashed = repo.memory.add("Stashed", scope="personal")
    repo.memory.vote(stashed.id, 1)
    repo.git("stash", "--all")
    assert "stashed-personal" not in [finding["kind"] for finding in repo.json("doctor")]
    repo.memory.add("Newer", scope="personal")
    repo.git("stash", "pop", status=1)
    assert "stash@{0} holds 1 of your personal memories" in repo.run("doctor", status=1).stdout
    repo.run("doctor", "--fix")
    assert sorted(repo.texts(scope="personal")) == ["Newer", "Stashed"]
    assert repo.get(stashed.id).votes.positives == 1
    repo.memory.delete(stashed.id)
    assert repo.json("doctor") == []


@pytest.mark.parametrize("scopes", [("project", "project"), ("global", "project"), ("personal", "global")])
def test_the_last_removal_is_undone_after_the_clock_stepped_back(repo, monkeypatch, scopes):
    first = repo.memory.add("First", scope=scopes[0])
    second = repo.memory.add("Second", scope=scopes[1])
    ahead = time.time_ns() + 3600 * 10**9
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: ahead)
        repo.memory.delete(first.id)
    repo.memory.delete(second.id)
    repo.run("restore", "--last")
    assert repo.texts() == ["Second"]


def test_a_committed_symlink_loop_is_named_and_left_alone(repo):
    repo.memory.add("Precious")
    repo.commit()
    good = repo.git("rev-parse", "--short", "HEAD").stdout.strip()
    repo.file.unlink()
    repo.file.symlink_to(repo.file)
    repo.commit()
    for command in ("list", "search precious", "prime", "doctor"):
        said = repo.run(*command.split(), status=None).stderr
        assert "leads back to itself" in said
        assert f"git checkout {good} -- " in said
    for command in ("add New", "add New -t note", "init --force", "doctor --fix"):
        repo.run(*command.split(), status=1)
    assert repo.git("status", "--porcelain").stdout == ""
    repo.git("checkout", good, "--", str(repo.file))
    assert repo.texts() == ["Precious"]
