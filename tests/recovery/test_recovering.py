"""What git or an editor throws away is found, and put back from the journal."""

import os
import stat
import sys

import pytest

from ralph_mem import MarkdownMemoryStore, NotFoundError
from ralph_mem.store.journal import COMPACT_ABOVE_BYTES
from tests.branches import add
from tests.driving import Folder

KINDS = ["fix", "note", "record"]


@pytest.fixture(params=["in place", "pending"])
def project(request, repo):
    if request.param == "pending":
        repo.memory.setup("pull-requests")
        repo.commit()
    return repo


def throw_away(folder):
    folder.git("reset", "--hard")
    folder.git("clean", "-fd")


def lost(folder):
    return {loss.memory.id: loss.what for loss in folder.memory.lost()}


def journal_of(folder):
    [path] = (folder.root / ".git/ralph-mem").glob("*journal.log")
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_a_memory_comes_back_with_its_edits_votes_and_links(project, kind):
    other = project.memory.add("Committed")
    project.commit()
    memory = add(project, kind, "Frist", ["auth"])
    project.memory.edit(memory.id, content="First")
    project.memory.vote(memory.id, 1, why="It held")
    project.memory.link(memory.id, other.id, why="refines")
    before = project.get(memory.id)
    assert lost(project) == {}
    throw_away(project)
    assert lost(project) == {memory.id: "the memory"}
    for _ in range(2):
        assert [each.id for each in project.memory.restore_lost()] == [memory.id]
        assert (project.get(memory.id), lost(project)) == (before, {})
        throw_away(project)


@pytest.mark.parametrize("kind", KINDS)
def test_changes_to_a_committed_memory_come_back_beside_later_ones(project, kind):
    memory, other = add(project, kind, "Old"), project.memory.add("Other")
    project.memory.link(other.id, memory.id)
    project.memory.fold()
    project.commit()
    project.memory.edit(memory.id, content="Newer")
    project.memory.edit(memory.id, content="Newest")
    project.memory.vote(memory.id, 1)
    project.memory.vote(memory.id, 1, source="withdrawn")
    project.memory.vote(memory.id, 0, source="withdrawn")
    project.memory.unlink(other.id, memory.id)
    throw_away(project)
    project.memory.vote(memory.id, -1)
    assert lost(project) == {memory.id: "an edit, a vote", other.id: "a link"}
    project.memory.restore_lost()
    now = project.get(memory.id)
    assert (now.content, now.votes.positives, now.votes.negatives, now.links) == ("Newest", 1, 1, ())
    assert lost(project) == {}


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_lost_edit_never_goes_over_a_newer_text_and_stays_in_the_log(repo, by_hand):
    memory = repo.memory.add("Old")
    repo.commit()
    repo.memory.edit(memory.id, content="Thrown away")
    repo.memory.vote(memory.id, 1)
    throw_away(repo)
    if by_hand:
        repo.replace(repo.file, "Old", "Newer")
    else:
        repo.memory.edit(memory.id, content="Newer")
    [back] = repo.memory.restore_lost()
    assert (back.content, back.votes.positives, lost(repo)) == ("Newer", 1, {})
    assert "> Thrown away" in repo.run("log", memory.id).stdout


def test_a_change_of_type_comes_back(project):
    memory = project.memory.add("Moves", "fix")
    project.commit()
    project.memory.edit(memory.id, memory_type="note")
    assert lost(project) == {}
    throw_away(project)
    project.memory.restore_lost()
    assert [(each.id, each.memory_type) for each in project.memory.list()] == [(memory.id, "note")]


def test_a_worktrees_memories_are_lost_only_once_no_checkout_or_branch_has_them(project):
    loop = project.worktree("loop")
    committed = loop.memory.add("Committed there")
    loop.commit()
    loose = loop.memory.add("Never committed")
    loop.memory.vote(committed.id, 1)
    project.memory.vote(loose.id, -1)
    assert lost(project) == {}
    project.git("worktree", "remove", "--force", loop.root)
    assert lost(project) == {committed.id: "a vote", loose.id: "the memory"}
    project.git("branch", "-D", "loop")
    assert lost(project) == {committed.id: "the memory", loose.id: "the memory"}
    project.memory.restore_lost()
    assert (project.get(committed.id).votes.positives, project.get(loose.id).votes.negatives) == (1, 1)


def test_a_vote_on_a_memory_of_another_branch_comes_back_to_meet_it_in_the_merge(project):
    project.git("switch", "--create", "other")
    memory = project.memory.add("On the branch")
    project.commit()
    project.memory.vote(memory.id, 1)
    throw_away(project)
    project.git("switch", "main")
    project.memory.restore_lost()
    assert (project.texts(), lost(project)) == ([], {})
    project.commit()
    project.git("merge", "other", "--no-edit")
    assert project.get(memory.id).votes.positives == 1


def test_what_any_stash_has_is_not_lost(project):
    first = project.memory.add("First")
    project.git("stash", "--include-untracked")
    project.memory.add("Second", "note")
    project.git("stash", "--include-untracked")
    assert lost(project) == {}
    project.git("stash", "drop", "stash@{1}")
    assert lost(project) == {first.id: "the memory"}


def test_personal_memory_that_a_stash_has_is_not_lost(repo):
    memory = repo.memory.add("Mine", scope="personal")
    repo.git("stash", "--all")
    assert lost(repo) == {}
    repo.git("stash", "drop")
    assert lost(repo) == {memory.id: "the memory"}


def test_git_clean_takes_neither_personal_memory_nor_what_was_archived(repo):
    personal, deleted = repo.memory.add("Mine", scope="personal"), repo.memory.add("Deleted")
    repo.memory.vote(personal.id, 1)
    repo.memory.delete(deleted.id)
    repo.git("clean", "-fdx")
    assert lost(repo) == {personal.id: "the memory"}
    repo.memory.restore_lost()
    assert [(each.content, each.scope, each.votes.positives) for each in repo.memory.list()] == [
        ("Mine", "personal", 1)
    ]
    assert repo.memory.restore(deleted.id) == [deleted]
    assert "Mine" not in repo.git("diff").stdout


@pytest.mark.parametrize("scope", ["project", "personal", "global"])
def test_an_editor_that_saves_an_older_copy_loses_nothing_even_without_git(folder, home, scope):
    first = folder.memory.add("First", scope=scope)
    [path] = [*folder.root.rglob("memories.md"), *home.rglob("memories.md")]
    older = path.read_bytes()
    second = folder.memory.add("Second", scope=scope)
    folder.memory.edit(first.id, content="First, edited")
    path.write_bytes(older)
    assert lost(folder) == {first.id: "an edit", second.id: "the memory"}
    folder.run("restore", "--lost", second.id[-4:])
    assert lost(folder) == {first.id: "an edit"}
    folder.run("restore", "--lost")
    assert sorted(folder.texts()) == ["First, edited", "Second"]
    texts = [event["content"] for event in folder.json("log", first.id)]
    assert texts == ["First", "First, edited", "First", "First, edited"]


def test_a_promotion_or_a_restoration_that_is_reset_is_lost(project):
    restored = project.memory.add("Restored")
    project.memory.fold()
    project.commit()
    project.memory.delete(restored.id)
    project.commit()
    project.memory.restore(restored.id)
    promoted = project.memory.promote(project.memory.add("Promoted", scope="personal").id)
    throw_away(project)
    assert lost(project) == {restored.id: "the memory", promoted.id: "the memory"}
    project.memory.restore_lost()
    assert sorted(project.texts(scope="project")) == sorted(project.texts()) == ["Promoted", "Restored"]


def test_what_was_removed_on_purpose_is_not_lost(repo):
    by_hand, by_command, by_library = (repo.memory.add(text, "note") for text in ("Hand", "Command", "Library"))
    repo.commit()
    repo.memory.vote(by_hand.id, 1)
    (repo.notes / f"{by_hand.id}.md").unlink()
    repo.memory.delete(by_command.id)
    by_library = repo.memory.edit(by_library.id, memory_type="fix")
    MarkdownMemoryStore.with_default_path(repo.root).delete(by_library.id)
    reworded = repo.memory.add("Reworded by hand", tags="typo")
    repo.replace(repo.file, "typo", "tag")
    repo.replace(repo.file, reworded.content, "Something else")
    repo.memory.promote(repo.memory.add("Moved").id)
    repo.commit()
    repo.git("clean", "-fdx")
    assert lost(repo) == {}
    assert repo.memory.doctor() == []


@pytest.mark.parametrize("how", ["forced over", "deleted after a write", "deleted after a status"])
def test_what_was_once_pushed_comes_back_only_by_its_id(repo, tmp_path, how):
    repo.git("init", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.git("switch", "--create", "other")
    pushed = repo.memory.add("Pushed")
    repo.commit()
    repo.git("push", "origin", "other")
    if how == "deleted after a status":
        repo.memory.status()
    else:
        repo.memory.add("Not pushed")
        repo.commit()
    repo.git("switch", "main")
    repo.git("push", "origin", "+main:other" if how == "forced over" else ":other")
    repo.git("branch", "-D", "other")
    assert "comes back only by its id" in repo.run("restore", "--lost").stderr
    assert "Pushed" not in repo.texts()
    assert [(each["id"], each["pushed"]) for each in repo.json("list", "--lost")] == [(pushed.id, True)]
    repo.run("restore", "--lost", pushed.id)
    assert "Pushed" in repo.texts()


def test_status_and_doctor_tell_of_a_loss_until_it_is_dismissed(repo):
    kept = repo.memory.add("Kept")
    repo.commit()
    gone = repo.memory.add("Gone")
    repo.memory.vote(kept.id, 1)
    throw_away(repo)
    for command in ("status", "doctor"):
        shown = repo.run(command).stdout
        assert f"lost to git or an editor: {kept.id} (a vote), {gone.id} (the memory)" in shown
        assert "No faults found" not in shown
    repo.run("delete", gone.id)
    repo.run("delete", "--lost", kept.id)
    assert (repo.texts(), repo.memory.doctor()) == (["Kept"], [])
    assert repo.memory.restore() == [gone]
    with pytest.raises(NotFoundError, match="Nothing of"):
        repo.memory.restore_lost(kept.id)


def test_log_has_a_text_that_was_never_committed_in_its_place(repo):
    memory = repo.memory.add("Draft")
    repo.memory.edit(memory.id, content="Committed")
    repo.commit()
    repo.memory.edit(memory.id, content="Second draft")
    repo.memory.edit(memory.id, content="Now")
    assert [(event["change"], event["content"]) for event in repo.json("log", memory.id)] == [
        ("drafted", "Draft"),
        ("added", "Committed"),
        ("drafted", "Second draft"),
        ("changed", "Now"),
    ]


@pytest.mark.parametrize("is_lost", [False, True])
def test_purge_leaves_no_byte_of_any_version(repo, home, is_lost):
    kept = repo.memory.add("Kept")
    memory = repo.memory.pattern_add("First hunter2", scope="global")
    repo.memory.edit(memory.id, content="Second hunter2")
    repo.memory.promote(memory.id, to="project")
    memory = repo.memory.edit(memory.id, memory_type="fix")
    repo.memory.vote(memory.id, 1, why="hunter2")
    assert repo.found("hunter2")
    if is_lost:
        throw_away(repo)
    repo.memory.delete(memory.id, purge=True)
    files = [path for top in (repo.root, home) for path in top.rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []
    assert stat.S_IMODE(journal_of(repo).stat().st_mode) == 0o600
    throw_away(repo)
    assert lost(repo) == {kept.id: "the memory"}


def test_a_journal_that_cannot_be_written_or_is_cut_short_fails_nothing(repo):
    first = repo.memory.add("First")
    journal = journal_of(repo)
    journal.write_bytes(journal.read_bytes() + b'\n{"change": "cut sh')
    second = repo.memory.add("Second")
    throw_away(repo)
    assert set(lost(repo)) == {first.id, second.id}
    journal.unlink()
    journal.mkdir()
    assert repo.run("add", "Third").stderr == ""
    assert (repo.texts(), repo.memory.doctor()) == (["Third"], [])


@pytest.mark.slow
def test_what_a_remotes_default_branch_holds_ages_out_and_nothing_else_does(repo, tmp_path):
    repo.git("init", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    filler = ("x" * 99 + " ") * 200
    repo.git("switch", "--create", "other")
    on_branch = repo.memory.add("Only on a branch")
    repo.commit()
    repo.git("switch", "main")
    personal = repo.memory.add("Personal", scope="personal")
    for number in range(60):
        memory = repo.memory.add(f"{number} {filler}")
        repo.memory.vote(personal.id, 1)
        repo.memory.edit(personal.id, content=f"Personal {number} {filler[:2000]}")
        repo.commit()
        repo.git("push", "origin", "main")
        if number % 2:
            repo.memory.delete(memory.id)
    assert journal_of(repo).stat().st_size < 2 * COMPACT_ABOVE_BYTES
    repo.git("branch", "-D", "other")
    repo.git("clean", "-fdx")
    assert {each.id: each.votes.positives for each in repo.memory.restore_lost()} == {on_branch.id: 0, personal.id: 60}
    assert repo.get(personal.id).content.startswith("Personal 59")


def test_promote_keeps_another_worktrees_memory_under_its_id(project):
    loop = project.worktree("loop")
    memory = loop.memory.add("Learned in a failed attempt", tags="ci")
    loop.memory.vote(memory.id, 1)
    assert "copied from the branch loop" in project.run("promote", memory.id).stderr
    assert project.memory.list() == loop.memory.list()
    project.git("worktree", "remove", "--force", loop.root)
    assert (project.get(memory.id).votes.positives, lost(Folder(project.root))) == (1, {})


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_the_journal_works_in_a_folder_whose_name_is_not_utf_8(repo):
    moved = Folder(repo.root.rename(repo.root.with_name(os.fsdecode(b"caf\xe9"))))
    memory = moved.memory.add("Lesson")
    throw_away(moved)
    assert lost(moved) == {memory.id: "the memory"}
