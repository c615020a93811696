"""A sparse checkout that leaves out the memory files."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ralph_mem import MarkdownMemoryStore, Memory
from tests.driving import Folder
from tests.events import Claude

OLD = ["Lesson in a note", "Lesson in a record", "Lesson in the file"]
MODES = [("src",), ("--sparse-index", "src"), ("--no-cone", "/src/")]


@pytest.fixture
def full(billing):
    billing.memory.vote(billing.memory.add(OLD[2]).id, 1)
    billing.memory.add(OLD[0], "note")
    billing.memory.pattern_add(OLD[1])
    billing.memory.config_set("lock_timeout", 7)
    billing.commit()
    return billing


def sparse_worktree(repo, mode=MODES[0]):
    worktree = repo.worktree("loop")
    worktree.git("sparse-checkout", "set", *mode)
    return worktree


@pytest.mark.parametrize("mode", MODES)
def test_reads_find_what_is_committed_and_change_nothing(full, mode):
    full.git("sparse-checkout", "set", *mode)
    before = full.snapshot()
    assert sorted(full.found("lesson")) == OLD
    assert full.memory.search("file")[0].memory.votes.positives == 1
    assert full.memory.config_get("lock_timeout").value == 7
    [finding] = full.json("doctor")
    assert "sparse checkout" in finding["message"]
    assert (full.snapshot(), full.warnings) == (before, [])


@pytest.mark.parametrize("mode", MODES)
def test_the_merge_of_a_sparse_worktree_keeps_everything(full, mode):
    worktree = sparse_worktree(full, mode)
    worktree.memory.add("New note", "note")
    worktree.memory.add("New entry")
    worktree.commit()
    full.git("merge", "loop")
    assert sorted(full.texts()) == [*OLD, "New entry", "New note"]


@pytest.mark.parametrize(
    "command",
    [("init",), ("config", "set", "share_worktrees", "false"), ("setup", "pull-requests"), ("setup", "git")],
)
def test_no_command_starts_a_blank_file(full, command):
    worktree = sparse_worktree(full)
    worktree.run(*command, status=int(command == ("init",)))
    worktree.commit()
    full.git("merge", "loop")
    assert sorted(full.texts()) == OLD
    assert full.memory.search("file")[0].memory.votes.positives == 1
    assert full.memory.config_get("lock_timeout").value == 7


def test_a_memory_that_is_left_out_can_be_changed(full):
    worktree = sparse_worktree(full)
    [hit] = worktree.memory.search("note")
    worktree.memory.delete(hit.memory.id)
    assert sorted(worktree.texts()) == OLD[1:]


def test_pending_memories_are_read_and_kept(team):
    team.memory.add("Waiting lesson")
    team.commit()
    worktree = sparse_worktree(team)
    assert worktree.texts() == ["Waiting lesson"]
    worktree.memory.add("Second lesson")
    worktree.commit()
    team.git("merge", "loop")
    assert len(list(team.pending.glob("*.md"))) == 2


def test_a_write_spares_ignored_files_outside_the_patterns(full):
    full.write("config/base.toml", "")
    full.write(".gitignore", ".env\n")
    full.commit()
    worktree = sparse_worktree(full)
    local = worktree.write("config/.env", "PORT=1")
    worktree.memory.add("New entry")
    assert local.exists()


def test_first_writes_at_once_all_arrive(full):
    worktree = sparse_worktree(full)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda number: worktree.run("add", f"Entry number{number}"), range(4)))
    assert len(worktree.texts()) == len(OLD) + 4


def test_a_user_wide_hook_answers(full):
    before = Claude(full, "s1", "--user").start()
    full.git("sparse-checkout", "set", "src")
    assert Claude(full, "s2", "--user").start() == before != ""


def test_a_clone_that_lacks_the_files_says_so_and_writes_nothing(full):
    full.git("config", "uploadpack.allowFilter", "true")
    full.git("clone", "--sparse", "--filter=blob:none", full.root.as_uri(), "../clone")
    clone = Folder(full.root.parent / "clone")
    assert "git sparse-checkout add" in clone.run("search", "lesson", status=None).stderr
    assert "git sparse-checkout add" in clone.run("add", "New entry", status=1).stderr
    assert clone.git("status", "--short").stdout == ""
    clone.git("sparse-checkout", "add", ".ralph", ".raise")
    assert sorted(clone.texts()) == OLD


def test_the_store_for_one_file_starts_no_blank_file_either(full):
    loop = sparse_worktree(full)
    store = MarkdownMemoryStore.with_default_path(loop.root)
    store.append(Memory.new("fix", "New"))
    assert sorted(memory.content for memory in store.load()) == [OLD[2], "New"]
