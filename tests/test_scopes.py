"""Three scopes, and layered settings."""

import pytest

from ralph_mem import InvalidInputError, Scope

PERSONAL = ".raise/rai/personal"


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


def test_doctor_renumbers_a_private_record_that_hides_an_unrelated_one(folder):
    shared = folder.write_records({"id": "PAT-001", "content": "The team's"}).read_bytes()
    folder.write_records({"id": "PAT-001", "content": "Mine", "positives": 2}, path=f"{PERSONAL}/patterns.jsonl")
    assert folder.texts() == ["Mine"]
    assert "hides an unrelated" in folder.run("doctor", status=1).stdout
    folder.run("doctor", "--fix")
    mine, _ = folder.memory.list()
    assert (mine.details["original_id"], mine.votes.positives) == ("PAT-001", 2)
    assert folder.patterns.read_bytes() == shared


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
def test_promote_moves_a_memory_with_its_votes(folder, kind):
    memory = folder.memory
    added = (
        memory.pattern_add("Text", scope="personal") if kind == "record" else memory.add("Text", kind, scope="personal")
    )
    votes = memory.vote(added.id, 1).votes
    for scope in ("project", "global"):
        folder.run("promote", added.id)
        assert [(each.scope, each.votes) for name in Scope for each in memory.list(scope=name)] == [(scope, votes)]


def test_no_committed_file_names_a_private_memory(repo):
    shared, private = repo.memory.add("Shared"), repo.memory.add("Private zebra", scope="personal")
    promoted = repo.memory.add("Promoted", scope="personal")
    repo.memory.link(shared.id, private.id, why="zebra reasons")
    repo.memory.link(promoted.id, private.id)
    repo.memory.promote(promoted.id)
    repo.memory.task_start("zebra task")
    repo.memory.add("During the task")
    for command in ("graph build -o graph.json", "view -o page.html", "export -o all.json", "graph list -o list.md"):
        assert "left out" in repo.run(*command.split()).stderr
    repo.commit()
    repo.git("grep", "-e", "zebra", "-e", private.id, status=1)
    assert [link.inbound for link in repo.get(private.id).links] == [True, True]


def test_a_linked_worktree_uses_the_main_checkouts_personal_scope(repo):
    worktree = repo.worktree("loop")
    worktree.memory.add("Mine", scope="personal")
    worktree.memory.delete(worktree.memory.add("Deleted there").id)
    repo.git("worktree", "remove", str(worktree.root))
    repo.memory.restore()
    assert repo.texts() == ["Mine", "Deleted there"]


def test_settings_are_layered_and_keep_comments(folder):
    path = folder.write(".ralph/memory.toml", "# Team settings\r\nlock_timeout = 5  # slow disks\r\n")
    folder.run("config", "set", "lock_timeout", "7")
    folder.run("config", "set", "limits.fact", "9", "--scope", "global")
    assert path.read_bytes() == b"# Team settings\r\nlock_timeout = 7  # slow disks\r\n"
    folder.run("config", "set", "lock_timeout", "0.5", "--scope", "personal")
    assert folder.run("config", "get", "lock_timeout").stdout == "0.5\n"
    assert {"key": "limits.fact", "value": 9, "scope": "global"} in folder.json("config", "list")
    assert "true or false" in folder.run("config", "set", "auto_context", "maybe", status=1).stderr


@pytest.mark.parametrize("content", ["lock_timeout = ", 'lock_timeout = "soon"', "lock_timeout = " + "[" * 5000])
def test_a_damaged_setting_is_skipped_with_a_warning(folder, content):
    folder.write(".ralph/memory.toml", content)
    assert folder.memory.config_get("lock_timeout").value == 30
    assert "memory.toml" in folder.warnings[0]


@pytest.mark.parametrize("path", [".ralph/memory.toml", f"{PERSONAL}/memory.toml"])
def test_a_committed_settings_file_cannot_name_a_command(repo, path):
    repo.write(path, 'semantic = true\n[gc]\njudge = "touch ran"\n')
    repo.git("add", "--force", path)
    for text in ("One", "Two"):
        repo.memory.add(text, "fact")
    assert len(repo.memory.gc(keep=1)) == 1
    assert not (repo.root / "ran").exists()
    assert not repo.memory.config_get("semantic").value


def test_two_events_with_one_name_do_not_hide_each_other(folder):
    for scope, actual in (("project", 45), ("personal", 90)):
        folder.memory.emit_calibration("S1", estimated=60, actual=actual, scope=scope)
    assert folder.memory.velocity()[0].stories == 2


def test_a_personal_file_that_git_tracks_is_not_written(repo):
    repo.memory.add("First", scope="personal")
    repo.git("add", "--force", f"{PERSONAL}/memories.md")
    assert "git rm --cached" in repo.run("add", "Second", "--scope", "personal", status=1).stderr


@pytest.mark.parametrize("command", ["export", "view", "graph build"])
def test_output_never_overwrites_a_memory_file(folder, command):
    folder.memory.add("Keep me")
    assert "one of the memory files" in folder.run(*command.split(), "-o", str(folder.file), status=1).stderr
    assert folder.texts() == ["Keep me"]
