"""The timeline: what it says that each commit did, and that no way of storing or merging a file hides a change."""

import time

import pytest

from ralph_mem.git import log
from ralph_mem.history import trees
from ralph_mem.history.timeline import Timeline
from ralph_mem.model.errors import OutOfTimeError
from tests.driving import Folder, entry, memory_file


def open_timeline(folder, deadline=None):
    project = folder.memory._project()
    commits = log.list_commits(project.checkout, [project.checkout.head])
    return Timeline(project.checkout.for_checks(deadline), project), commits


def texts(folder, memory_id):
    """The text before and after each commit that changed the memory."""
    timeline, commits = open_timeline(folder)
    changes = timeline.changes(commits, [memory_id])
    return [tuple(version and version.content for version in each.change) for each in changes]


def many_entries(count):
    return "".join(entry(f"{number:04x}", f"Filler number {number} {'and more ' * 25}") for number in range(count))


@pytest.fixture
def parsed_pages(monkeypatch):
    pages = []
    dump_page = trees._dump_page
    monkeypatch.setattr(trees, "_dump_page", lambda page: pages.append(page.key) or dump_page(page))
    return pages


@pytest.mark.parametrize("pull_requests", [False, True])
@pytest.mark.parametrize("memory_type", ["fix", "note"])
def test_each_commit_gives_the_memory_before_and_after(repo, memory_type, pull_requests):
    if pull_requests:
        repo.run("setup", "pull-requests")
    memory = repo.memory.add("One", memory_type)
    repo.commit()
    repo.run("edit", memory.id, "--content", "Two")
    repo.commit()
    repo.run("vote", memory.id, "up")
    repo.commit()
    if pull_requests:
        repo.run("fold")
        repo.commit()
    repo.memory.delete(memory.id)
    repo.commit()
    assert texts(repo, memory.id) == [(None, "One"), ("One", "Two"), ("Two", "Two"), ("Two", None)]


def test_a_merge_repeats_a_change_that_is_told_only_once(repo):
    topic = repo.worktree("topic")
    memory = topic.memory.add("From the branch")
    topic.commit()
    repo.git("merge", "--no-ff", "--no-edit", "topic")
    assert texts(repo, memory.id) == [(None, "From the branch")] * 2
    timeline, commits = open_timeline(repo)
    [told] = timeline.follow(commits, memory.id).changes
    assert len(told.commit.parents) == 1


def test_only_the_changed_page_of_a_new_commit_is_parsed(repo, parsed_pages):
    repo.write(repo.file, memory_file(many_entries(1000)))
    repo.commit()
    assert len(texts(repo, "mem-1772400001-0123")) == 1
    assert len(parsed_pages) > 3
    parsed_pages.clear()
    repo.replace(repo.file, "number 291 ", "two hundred and ninety-one ")
    repo.commit()
    assert len(texts(repo, "mem-1772400001-0123")) == 2
    assert len(parsed_pages) == 1


def test_what_was_parsed_before_time_ran_out_is_not_parsed_again(repo, parsed_pages, monkeypatch):
    repo.write(repo.file, memory_file(many_entries(1000)))
    repo.commit()
    timeline, commits = open_timeline(repo, deadline=time.monotonic() + 600)
    now = time.monotonic
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now() + 1000 * (len(parsed_pages) >= 3))
        with pytest.raises(OutOfTimeError):
            timeline.first_commits(commits)
    assert len(parsed_pages) == 3
    assert len(texts(repo, "mem-1772400001-0123")) == 1
    assert len(set(parsed_pages)) == len(parsed_pages)


def test_a_known_history_is_not_read_again(repo, monkeypatch):
    memory = repo.memory.add("One")
    repo.commit()
    first = repo.memory.log(memory.id)
    monkeypatch.delattr(log, "read_objects")
    assert repo.memory.log(memory.id) == first


def test_a_damaged_cache_changes_no_answer(repo):
    memory = repo.memory.add("One")
    repo.commit()
    texts(repo, memory.id)
    [cache] = repo.root.glob(".git/**/*-timeline.db")
    cache.write_bytes(cache.read_bytes().replace(b"One", b"Two"))
    assert texts(repo, memory.id) == [(None, "One")]


def test_a_shallow_clone_that_fetches_more_finds_the_real_first_commit(repo, tmp_path):
    memory = repo.memory.add("One")
    repo.commit()
    repo.run("edit", memory.id, "--content", "Two")
    repo.commit()
    repo.git("clone", "--depth", "1", repo.root.as_uri(), str(tmp_path / "shallow"))
    clone = Folder(tmp_path / "shallow")
    assert texts(clone, memory.id) == [(None, "Two")]
    clone.git("fetch", "--unshallow")
    assert texts(clone, memory.id) == [(None, "One"), ("One", "Two")]


@pytest.mark.parametrize("others", [10, 5000])
def test_a_removed_name_is_a_doubt_however_large_the_memory_file(repo, others):
    repo.write("src/billing.py", "def settle_invoice(): ...\n")
    lesson = entry("ffff", "Call `settle_invoice` first")
    repo.write(repo.file, memory_file(many_entries(others) + lesson))
    repo.commit()
    repo.write("src/billing.py", "def close(): ...\n")
    repo.commit()
    assert [memory.id for memory in repo.memory.list(doubtful=True)] == ["mem-1772400001-ffff"]


@pytest.mark.parametrize("attribute", ["-diff", "binary"])
def test_a_squashed_and_deleted_memory_stays_gone_where_git_shows_no_patch(repo, attribute):
    repo.write(".gitattributes", f".ralph/agent/memories.md {attribute}\n")
    repo.commit()
    loop = repo.worktree("loop")
    memory = loop.memory.add("Lesson of the loop")
    loop.commit()
    assert repo.found("lesson") == ["Lesson of the loop"]
    repo.git("merge", "--squash", "loop")
    repo.commit()
    repo.memory.delete(memory.id)
    repo.commit()
    assert repo.found("lesson") == []
