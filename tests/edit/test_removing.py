"""Delete, purge, wipe and restore."""

import pytest

from tests.driving import CASES, memory_file


def test_restore_undoes_delete_and_init_force(folder):
    original = folder.write(folder.file, (CASES / "front-matter-and-prose.md").read_bytes()).read_bytes()
    voted = folder.memory.vote("a101", 1)
    folder.run("delete", "a101")
    assert [each["reason"] for each in folder.json("list", "--archived")] == ["deleted"]
    folder.run("restore", "a101")
    assert (folder.file.read_bytes(), folder.memory.list()) == (original, [voted])
    folder.run("init", "--force")
    assert folder.file.read_text() == memory_file()
    folder.run("restore", "--last")
    assert (folder.file.read_bytes(), folder.memory.list()) == (original, [voted])
    assert "Nothing to restore" in folder.run("restore", "--last", status=1).stderr


def test_restoring_at_once_gives_back_the_very_bytes(folder):
    folder.write(folder.file, (CASES / "bullets.md").read_bytes())
    folder.write_records(*({"id": f"PAT-{number}", "content": "Text"} for number in range(3)))
    before = folder.snapshot()
    for memory in folder.memory.list():
        folder.memory.delete(memory.id)
        assert folder.memory.restore() == [memory]
        assert all(path.read_bytes() == data for path, data in before.items())
    assert not folder.side_file.exists()


def test_restoring_a_whole_file_keeps_what_was_added_since(folder):
    folder.write(folder.file, "Keep it short.\n\n## Patterns\n- Typed by hand\n")
    folder.memory.init(force=True)
    folder.memory.add("Added since", "fix")
    folder.memory.restore()
    assert folder.texts() == ["Typed by hand", "Added since"]
    assert "Keep it short." in folder.file.read_text()


def test_purge_leaves_no_copy_anywhere(repo):
    memory = repo.memory.add("Regrettable zebra")
    repo.memory.init(force=True)
    repo.memory.restore(memory.id)
    for command in ("search zebra", "graph build", "view"):
        repo.run(*command.split())
    repo.run("delete", "--purge", memory.id)
    assert not [path for path in repo.root.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()]


@pytest.mark.parametrize("command", [["wipe", "--yes"], ["--wipe-project-memory"], ["--wipe-project-memory", "status"]])
def test_wipe_clears_one_scopes_memory_and_restore_brings_it_all_back(folder, command):
    folder.write(folder.file, "Prose stays.\n\n## Patterns\n- Typed\n")
    folder.memory.link(folder.memory.add("Fact", "fact").id, folder.memory.add("Note", "note").id)
    folder.write_records({"id": "PAT-001", "content": "Record", "unknown": [1]})
    folder.memory.add("Mine", scope="personal")
    folder.memory.config_set("lock_timeout", 9)
    before = folder.snapshot()
    assert "💾 Memory: 1 fact, 0 snippets, 1 note (use" in folder.run("status").stdout
    assert "--yes" in folder.run("wipe", status=2).stderr
    folder.run(*command)
    assert (folder.texts(), folder.memory.config_get("lock_timeout").value) == (["Mine"], 9)
    assert "Prose stays." in folder.file.read_text()
    folder.run("restore", "--last")
    lasting = [path for path in before if "cache" not in path.parts and path.name != "journal.log"]
    assert all(path.read_bytes() == before[path] for path in lasting)


def test_what_was_superseded_comes_back_only_when_a_person_deletes_the_latest(folder):
    first = folder.memory.add("Port 1", tags="foundational")
    second = folder.memory.add("Port 2", supersedes=first.id)
    third = folder.memory.add("Port 3", supersedes=second.id)
    for _ in range(2):
        folder.memory.vote(third.id, -1)
    proposals = folder.memory.tidy(apply=True)
    assert [proposal.memory.id for proposal in proposals if proposal.action == "archive"] == [second.id]
    assert folder.memory.gc(types="pattern", keep=0) == []
    assert folder.found("port") == ["Port 3"]
    folder.memory.delete(third.id)
    assert folder.notices[-1] == f"{first.id}, which it superseded, is current again."


def test_restore_leaves_another_worktrees_removal_for_it(repo):
    memory = repo.memory.add("Shared")
    repo.commit()
    worktree = repo.worktree("loop")
    worktree.memory.delete(memory.id)
    assert "Nothing to restore" in repo.run("restore", "--last", status=1).stderr
    repo.memory.restore(memory.id)
    assert worktree.memory.restore() == [memory]


def test_several_ids_of_any_scopes_go_as_one_removal_or_not_at_all(repo):
    repo.memory.delete(repo.memory.add("Earlier").id)
    ids = [repo.memory.add(f"In {scope}", scope=scope).id for scope in ("global", "project", "personal")]
    ids.append(repo.memory.add("A note", "note").id)
    for options in ([], ["--purge"]):
        repo.run("delete", *ids, "nope", *options, status=1)
    assert len(repo.texts()) == 4
    assert [each["id"] for each in repo.json("delete", *ids, ids[0])] == ids
    assert repo.texts() == []
    repo.run("restore", "--last")
    assert sorted(repo.texts()) == ["A note", "In global", "In personal", "In project"]
    assert [item.memory.content for item in repo.memory.archived()] == ["Earlier"]


def test_several_ids_are_purged_whether_stored_or_archived(repo):
    wiped = [repo.memory.add(text).id for text in ("First secret", "Second secret")]
    repo.run("init", "--force")
    stored = repo.memory.add("Third secret").id
    assert repo.run("delete", "--purge", *wiped, stored).stdout.count("Memory deleted") == 3
    assert not [path for path, data in repo.snapshot().items() if b"secret" in data]
