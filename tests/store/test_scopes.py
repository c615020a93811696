"""The three scopes, and how a memory in one hides a memory in another."""

import pytest

from ralph_mem import InvalidInputError, Scope
from tests.driving import PERSONAL


def test_each_scope_has_its_own_file(folder, home, monkeypatch, tmp_path):
    for scope in Scope:
        folder.memory.add(f"Text for {scope}", scope=scope)
    assert "personal" in (folder.root / PERSONAL / "memories.md").read_text()
    assert "global" in (home / ".rai/memories.md").read_text()
    assert folder.texts(scope="project") == ["Text for project"]
    monkeypatch.setenv("RAI_HOME", str(tmp_path / "moved"))
    assert folder.texts() == ["Text for personal", "Text for project"]


def test_the_same_text_is_hidden_between_scopes_but_not_within_one(folder):
    folder.memory.add("use  TABS", scope="global")
    folder.memory.pattern_add("Use tabs")
    folder.memory.add("Use tabs", "fix")
    assert folder.texts() == ["Use tabs", "Use tabs"]
    mine = folder.memory.add("use tabs", scope="personal")
    assert folder.found("tabs") == [memory.content for memory in folder.memory.prime().memories] == ["use tabs"]
    assert [each["scope"] for each in folder.json("show", mine.id)["hides"]] == ["project", "project", "global"]
    assert folder.texts(scope="global") == ["use  TABS"]


def test_an_override_hides_on_purpose_and_only_while_it_exists(folder):
    entry, record = folder.memory.add("Use npm"), folder.memory.pattern_add("Use make")
    mine = folder.memory.add("Use pnpm", overrides=entry.id)
    assert folder.memory.pattern_add("Use just", overrides=record.id, scope="personal").id == record.id
    assert folder.texts() == ["Use pnpm", "Use just"]
    assert folder.memory.doctor() == []
    folder.memory.delete(mine.id)
    assert folder.texts() == ["Use just", "Use npm"]
    with pytest.raises(InvalidInputError, match="--supersedes"):
        folder.memory.add("Use yarn", overrides=entry.id, scope="project")


def test_a_linked_worktree_uses_the_main_checkouts_personal_scope(repo):
    worktree = repo.worktree("loop")
    worktree.memory.add("Mine", scope="personal")
    worktree.memory.delete(worktree.memory.add("Deleted there").id)
    repo.git("worktree", "remove", str(worktree.root))
    repo.memory.restore()
    assert repo.texts() == ["Mine", "Deleted there"]


def test_two_events_with_one_name_do_not_hide_each_other(folder):
    for scope, actual in (("project", 45), ("personal", 90)):
        folder.memory.emit_calibration("S1", estimated=60, actual=actual, scope=scope)
    assert folder.memory.velocity()[0].stories == 2


@pytest.mark.parametrize("command", ["export", "view", "graph build"])
def test_output_never_overwrites_a_memory_file(folder, command):
    folder.memory.add("Keep me")
    assert "one of the memory files" in folder.run(*command.split(), "-o", str(folder.file), status=1).stderr
    assert folder.texts() == ["Keep me"]
