"""The merge driver's place in git: when it runs, fails or is overruled."""

import pytest

from tests.branches import diverge, merge


def test_autostash_merges_past_a_running_loops_uncommitted_entries(repo):
    diverge(repo, lambda: repo.memory.add("Committed"), lambda: repo.memory.add("Theirs"))
    repo.memory.add("Not committed yet")
    assert "would be overwritten" in repo.git("merge", "other", status=None).stderr
    repo.git("merge", "other", "--no-edit", "--autostash")
    assert sorted(repo.texts()) == ["Committed", "Not committed yet", "Theirs"]


@pytest.mark.parametrize("script", ["exit 1", "exit 2", "kill -9 $$", "exec no-such-program"])
def test_a_failing_driver_gives_an_ordinary_conflict(repo, tmp_path, script):
    broken = repo.write(tmp_path / "bin/ralph-mem", f"#!/bin/sh\n{script}\n")
    broken.chmod(0o755)
    path = {"PATH": f"{broken.parent}:/usr/bin:/bin:/usr/local/bin"}
    merge(repo, lambda: repo.memory.add("Ours"), lambda: repo.memory.add("Theirs"), status=1, env=path)
    assert "<<<<<<<" in repo.file.read_text()
    assert sorted(repo.texts()) == ["Ours", "Theirs"]


@pytest.mark.parametrize("rule", ["*.md merge=union", "*.jsonl -merge"])
def test_a_later_attribute_that_overrules_the_driver_is_reported(repo, rule):
    repo.write(".gitattributes", (repo.root / ".gitattributes").read_text() + rule + "\n")
    assert "lines last in .gitattributes" in repo.run("setup", "git").stderr
    assert "lines last in .gitattributes" in repo.run("doctor").stdout
