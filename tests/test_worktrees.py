"""Worktree loops that see each other, editing beside them, and reviewing what they did."""

import sysconfig

import pytest

from ralph_mem import ConflictError
from tests.driving import Folder


def test_eight_worktrees_see_each_other_at_once_and_merge_to_one_of_each(repo):
    worktrees = [repo.worktree(f"loop-{number}") for number in range(8)]
    for number, worktree in enumerate(worktrees):
        worktree.memory.add(f"Lesson number{number}", ["fix", "note"][number % 2])
        [hit] = worktrees[number - 1].json("search", f"number{number}")
        assert hit["branch"] == f"loop-{number}"
    assert repo.texts() == repo.found("lesson", local=True) == []
    for number, worktree in enumerate(worktrees):
        worktree.commit()
        repo.git("merge", "--no-edit", f"loop-{number}")
        assert len(repo.found("lesson")) == len(worktrees[0].found("lesson")) == 8
    assert sorted(repo.texts()) == [f"Lesson number{number}" for number in range(8)]


@pytest.mark.parametrize("kind", ["fix", "note"])
def test_what_this_checkout_deleted_does_not_come_back(repo, kind):
    old = repo.memory.add("Lesson from before", kind)
    repo.commit()
    worktree = repo.worktree("loop")
    squashed = worktree.memory.add("Lesson squashed in", kind)
    worktree.commit()
    repo.git("merge", "--squash", "loop")
    repo.commit()
    worktree.memory.add("Lesson that is new", kind)
    for memory in (old, squashed):
        repo.memory.delete(memory.id)
    assert repo.found("lesson") == ["Lesson that is new"]
    repo.commit()
    assert repo.found("lesson") == ["Lesson that is new"]


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
def test_a_vote_or_link_for_a_siblings_memory_is_kept_here_and_meets_it_in_the_merge(repo, kind):
    worktree = repo.worktree("loop")
    theirs = worktree.memory.pattern_add("Theirs") if kind == "record" else worktree.memory.add("Theirs", kind)
    worktree.memory.vote(theirs.id, 1)
    untouched, ours = worktree.snapshot(), repo.memory.add("Ours")
    assert repo.memory.vote(theirs.id, 1, source="S1").votes.positives == 2
    repo.memory.link(theirs.id, ours.id)
    with pytest.raises(ConflictError, match="on the branch loop"):
        repo.memory.delete(theirs.id)
    assert worktree.snapshot() == untouched
    worktree.commit()
    repo.commit()
    repo.git("merge", "--no-edit", "loop")
    assert repo.memory.vote(theirs.id, -1, source="S1").votes[:2] == (1, 1)
    assert (repo.get(theirs.id).votes[:2], len(repo.get(ours.id).links)) == ((1, 1), 1)


def test_a_setting_turns_sharing_off(repo):
    repo.worktree("loop").memory.add("Theirs")
    assert len(repo.memory.prime().memories) == 1
    repo.memory.config_set("share_worktrees", False)
    assert repo.found("theirs") == []


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_worktree_without_the_file_uses_the_main_checkouts(folder, is_ignored):
    folder.git("init")
    folder.write(".gitignore", ".ralph/\n" * is_ignored)
    folder.commit()
    if not is_ignored:
        folder.memory.init()
    worktree = folder.worktree("loop")
    worktree.memory.add("From the loop")
    assert folder.texts() == worktree.texts() == ["From the loop"]
    assert not (worktree.root / ".ralph").exists()


def test_detached_and_removed_worktrees(repo):
    detached, removed = repo.worktree("detached", "--detach"), repo.worktree("removed")
    detached.memory.add("Lesson one")
    removed.memory.add("Lesson two")
    removed.root.rename(removed.root.with_name("gone"))
    repo.git("pack-refs", "--all")
    assert [hit.memory.branch[:11] for hit in repo.memory.search("lesson")] == ["detached at"]


def test_worktrees_of_a_bare_repository(repo):
    repo.git("clone", "--bare", ".", "../bare.git")
    first, second = (Folder(repo.root.parent / "bare.git").worktree(name) for name in ("first", "second"))
    first.memory.add("Shared lesson")
    first.memory.add("Personal lesson", scope="personal")
    assert sorted(second.found("lesson")) == ["Personal lesson", "Shared lesson"]


def test_a_submodule_is_a_project_of_its_own_with_its_own_worktrees(repo):
    repo.git("clone", ".", "../library")
    repo.git("submodule", "add", str(repo.root.parent / "library"), "library")
    submodule = Folder(repo.root / "library")
    submodule.memory.add("Inner lesson", scope="personal")
    assert repo.found("lesson") == []
    assert submodule.worktree("inner-loop").found("lesson") == ["Inner lesson"]


def test_a_single_checkout_never_starts_git_to_search(repo, tmp_path):
    repo.memory.add("Lesson")
    spy = repo.write(tmp_path / "bin/git", f"#!/bin/sh\necho > '{tmp_path}/ran'\n")
    spy.chmod(0o755)

    repo.run("search", "lesson", env={"PATH": f"{spy.parent}:{sysconfig.get_path('scripts')}"})
    assert not (tmp_path / "ran").exists()


def test_doctor_finds_a_committed_symlink(folder):
    folder.git("init")
    folder.commit()
    folder.memory.add("Text")
    worktree = folder.linked_worktree("loop")
    worktree.commit()
    assert "committed-symlink" in [finding["kind"] for finding in worktree.json("doctor", status=1)]


def editor(folder, script):
    return {"EDITOR": f"sh {folder.write(folder.root.parent / 'editor.sh', script)}"}


def test_editing_the_whole_file_merges_with_what_loops_wrote_meanwhile(folder):
    folder.memory.add("Old wording")
    folder.write(folder.file, folder.file.read_text() + "- Unwanted\n")
    script = 'ralph-mem add Meanwhile -t fix && sed -i.bak -e "s/Old/New/" -e "/Unwanted/d" "$1"'
    folder.run("edit", env=editor(folder, script))
    assert folder.texts() == ["New wording", "Meanwhile"]
    assert [item.memory.content for item in folder.memory.archived()] == ["Unwanted"]


@pytest.mark.parametrize("whole_file", [True, False])
def test_the_users_text_is_kept_when_the_merge_conflicts(folder, whole_file):
    memory = folder.memory.add("Old wording")
    script = f'ralph-mem edit {memory.id} --content Theirs && sed -i.bak "s/Old/My/" "$1"'
    refused = folder.run("edit", *[memory.id] * (not whole_file), env=editor(folder, script), status=1).stderr
    assert "My wording" in (folder.root / refused.partition("kept in ")[2].strip()).read_text()
    assert folder.texts() == ["Theirs"]


def test_editing_one_memory_keeps_a_tag_added_meanwhile(folder):
    memory = folder.memory.add("Old")
    folder.run("edit", memory.id, env=editor(folder, f'ralph-mem edit {memory.id} --tags late && echo New > "$1"'))
    assert [(each.content, each.tags) for each in folder.memory.list()] == [("New", ("late",))]


def test_diff_lists_each_kind_of_change(repo):
    memory = repo.memory
    changed, voted, removed = memory.add("Changed", "note"), memory.add("Voted"), memory.pattern_add("Removed")
    memory.vote(memory.add("Untouched").id, 1)
    repo.commit()
    memory.edit(changed.id, tags="new")
    memory.vote(voted.id, 1)
    memory.delete(removed.id)
    memory.add("Added <img> @team")
    memory.add("Private", scope="personal")
    assert [(each["change"], each["content"].split()[0]) for each in repo.json("diff")] == [
        (word.lower(), word) for word in ("Added", "Changed", "Voted", "Removed")
    ]
    repo.commit()
    assert "(pattern): `Added <img> @team`" in repo.run("diff", "HEAD~", "--format", "markdown").stdout
    assert "Revision not found" in repo.run("diff", "nope", status=1).stderr


def test_restore_leaves_another_worktrees_removal_for_it(repo):
    memory = repo.memory.add("Shared")
    repo.commit()
    worktree = repo.worktree("loop")
    worktree.memory.delete(memory.id)
    assert "Nothing to restore" in repo.run("restore", "--last", status=1).stderr
    repo.memory.restore(memory.id)
    assert worktree.memory.restore() == [memory]


def test_another_worktree_cannot_retire_this_checkouts_memory(repo):
    memory = repo.memory.add("Deploy by script")
    repo.commit()
    repo.worktree("loop").memory.add("Deploy by hand", supersedes=memory.id)
    assert sorted(repo.found("deploy")) == ["Deploy by hand", "Deploy by script"]


def test_a_personal_memory_is_not_stale_while_any_worktree_has_its_file(repo):
    worktree = repo.worktree("loop")
    worktree.write("new.py", "")
    assert not repo.get(worktree.memory.add("About it", files="new.py", scope="personal").id).stale


def test_an_edit_outlives_a_deletion_made_while_the_editor_was_open(folder):
    memory = folder.memory.add("Old wording", tags="kept")
    script = f'ralph-mem delete {memory.id} && sed -i.bak "s/Old/My/" "$1"'
    assert "the edit is kept" in folder.run("edit", memory.id, env=editor(folder, script)).stderr
    assert folder.memory.list() == [memory.revised(content="My wording")]


def test_a_snippet_that_an_edit_saves_from_deletion_keeps_its_code(folder):
    snippet = folder.memory.add("Old", "snippet", code="x = 1")
    folder.run("edit", snippet.id, env=editor(folder, f'ralph-mem delete {snippet.id} && echo New > "$1"'))
    assert folder.texts() == ["New\n\n```\nx = 1\n```"]
