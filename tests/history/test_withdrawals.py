"""What a team has taken back in git is in doubt, and what it has kept is whole."""

import json

import pytest

from tests.driving import Folder

BAN = "Never run `make deploy` by hand"


def open_request(folder, text=BAN, kind="pattern", branch="feature"):
    folder.git("switch", "--create", branch)
    folder.write(f"{branch}.py", "code")
    memory = folder.memory.add(text, kind)
    folder.commit()
    folder.git("switch", "main")
    return memory


def squash(folder, branch="feature", subject="Ship it (#12)"):
    folder.git("merge", "--squash", branch)
    folder.git("commit", "--message", subject)
    return head(folder)


def head(folder):
    return folder.git("rev-parse", "HEAD").stdout.strip()


def fold(folder):
    folder.memory.fold()
    folder.commit()


def revert(folder, commit):
    folder.git("revert", "--no-edit", commit)
    return head(folder)


def go_on(folder, branch="feature"):
    folder.git("switch", branch)
    folder.write("more.py", head(folder))
    folder.commit()
    folder.git("switch", "main")


def doubts(folder):
    return {memory.id: memory.doubts for memory in folder.memory.list(doubtful=True)}


def is_held(folder, conversation):
    tool = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}}
    event = {"session_id": conversation, "hook_event_name": "PreToolUse", "cwd": str(folder.root), **tool}
    folder.memory.list()
    return '"deny"' in folder.run("hook", "claude", stdin=json.dumps(event)).stdout


def clone_of(folder, name="clone"):
    folder.git("clone", ".", f"../{name}")
    return Folder(folder.root.with_name(name))


@pytest.mark.parametrize("kind", ["pattern", "note"])
def test_what_a_second_squash_brings_back_is_in_doubt_until_it_is_verified(repo, kind):
    memory = open_request(repo, kind=kind)
    squash(repo)
    repo.memory.delete(memory.id)
    repo.commit()
    deletion = head(repo)
    go_on(repo)
    second = squash(repo)
    reason = f"it was deleted in commit {deletion[:7]}, and came back with {second[:7]}"
    assert doubts(clone_of(repo)) == {memory.id: (reason,)}
    assert not is_held(repo, "one")
    repo.memory.verify(memory.id)
    repo.commit()
    assert doubts(clone_of(repo, "later")) == {}
    assert is_held(repo, "two")


@pytest.mark.parametrize("how", ["restore", "revert", "checkout"])
def test_what_is_brought_back_on_purpose_is_not_in_doubt(repo, how):
    memory = repo.memory.add(BAN)
    repo.commit()
    repo.memory.delete(memory.id)
    repo.commit()
    if how == "restore":
        repo.memory.restore(memory.id)
        repo.write("other.py", "work")
    elif how == "revert":
        revert(repo, "HEAD")
    else:
        repo.git("checkout", "HEAD~", "--", ".ralph")
    repo.commit()
    clone = clone_of(repo)
    assert (clone.texts(), doubts(clone)) == ([BAN], {})


@pytest.mark.parametrize("message", [None, 'Revert "Ship it" (#13)', 'Revert "Ship it (#12)" (#13)'])
def test_the_memories_of_a_reverted_request_are_in_doubt(team, message):
    other = team.memory.add("Money is in cents")
    team.commit()
    memory = open_request(team)
    landing = squash(team)
    fold(team)
    assert is_held(team, "one")
    revert(team, landing)
    if message:
        team.git("commit", "--amend", "--message", message)
    assert doubts(team) == {memory.id: (f"it came with commit {landing[:7]}, which {head(team)[:7]} reverted",)}
    assert team.get(other.id).doubts == ()
    assert not is_held(team, "two")


def test_a_reverted_merge_and_a_reverted_rewording_are_in_doubt_too(team):
    old = team.memory.add("Retry three times")
    team.commit()
    team.git("switch", "--create", "feature")
    team.write("code.py", "code")
    team.memory.edit(old.id, content="Retry for ever")
    new = team.memory.add(BAN)
    team.commit()
    team.git("switch", "main")
    team.git("merge", "--no-ff", "--no-edit", "feature")
    fold(team)
    team.git("revert", "--no-edit", "--mainline", "1", "HEAD~")
    assert doubts(team).keys() == {old.id, new.id}
    team.memory.edit(old.id, content="Retry three times")
    assert doubts(team).keys() == {new.id}


@pytest.mark.parametrize("how", ["squash", "revert"])
@pytest.mark.parametrize("was_deleted", [False, True])
def test_a_request_that_lands_again_has_its_memories_until_it_is_reverted_again(team, how, was_deleted):
    memory = open_request(team)
    landing = squash(team)
    team.memory.vote(memory.id, 1)
    fold(team)
    taking_back = revert(team, landing)
    if was_deleted:
        team.memory.delete(memory.id)
        fold(team)
    again = squash(team) if how == "squash" else revert(team, taking_back)
    assert (memory.id in team.run("doctor").stdout) == was_deleted
    fold(team)
    assert (team.get(memory.id).votes.positives, doubts(team)) == (1, {})
    revert(team, again)
    assert doubts(team).keys() == {memory.id}


def test_what_was_deleted_before_the_revert_stays_deleted(team):
    memory = open_request(team)
    landing = squash(team)
    fold(team)
    team.memory.delete(memory.id)
    fold(team)
    revert(team, landing)
    squash(team)
    fold(team)
    assert team.texts() == []


@pytest.mark.parametrize("how", ["delete", "promote"])
def test_a_text_that_is_withdrawn_on_its_branch_does_not_reach_main(team, how):
    memory = open_request(team, "Private remark")
    team.git("switch", "feature")
    team.memory.edit(memory.id, content="Private remark, reworded")
    team.commit()
    team.run(*([how, memory.id] if how == "delete" else [how, memory.id, "--to", "personal"]))
    team.commit()
    team.git("switch", "main")
    squash(team)
    team.git("grep", "Private", "HEAD", status=1)


def test_a_pending_file_that_main_has_held_stays_so_that_nothing_conflicts(team):
    memory = open_request(team)
    squash(team)
    fold(team)
    team.git("switch", "feature")
    team.memory.delete(memory.id)
    assert (team.pending / f"{memory.id}.md").exists()
    team.commit()
    team.git("switch", "main")
    squash(team)
    assert team.texts() == []


@pytest.mark.parametrize("setting", ["repo", "team"])
def test_an_edit_saves_a_deleted_memory_whole(request, setting):
    folder = request.getfixturevalue(setting)
    folder.write("upload.py", "code")
    old = folder.memory.add("Always retry")
    fields = {"title": "Uploads", "files": "upload.py", "when": "timeouts", "before_command": "make upload"}
    memory = folder.memory.add("Never retry", supersedes=old.id, **fields)
    folder.memory.vote(memory.id, 1)
    folder.commit()
    folder.git("switch", "--create", "feature")
    whole = folder.memory.edit(memory.id, content="Never retry at all")
    folder.commit()
    folder.git("switch", "main")
    folder.memory.delete(memory.id)
    fold(folder)
    folder.git("merge", "--no-edit", "feature")
    for _ in ("waiting", "folded"):
        assert folder.get(memory.id) == whole
        assert folder.found("retry") == ["Never retry at all"]
        fold(folder)


def test_a_memory_that_is_made_personal_leaves_no_line_in_the_side_file(repo):
    memory = repo.memory.add("Lesson", title="Private title")
    repo.commit()
    repo.git("branch", "other")
    repo.memory.promote(memory.id, to="personal")
    assert repo.side_file.read_text() == ""


def test_an_unrelated_note_under_an_old_file_name_is_a_second_note(team):
    texts = ["Sign the tarball with the hardware key.", "The printer takes 62 mm rolls."]
    for text in texts:
        team.write(team.pending / "notes.md", f"{text}\n")
        fold(team)
    assert sorted(team.texts()) == texts


def test_a_file_that_comes_again_without_a_tag_takes_it_off(team):
    memory = team.memory.add("Lesson", tags="old,kept")
    file = team.pending / f"{memory.id}.md"
    text = file.read_text()
    fold(team)
    team.write(file, text.replace("old, ", ""))
    assert team.get(memory.id).tags == ("kept",)


def test_fold_runs_on_the_default_branch_or_with_force(team):
    open_request(team)
    squash(team)
    for revision, status in (("feature", 1), ("main", 0)):
        team.git("switch", "--detach", revision)
        team.run("fold", status=status)
        team.git("stash", "--include-untracked")
    team.git("switch", "feature")
    assert "--force" in team.run("fold", status=1).stderr
    assert team.json("fold", "--force")["changes"] == 1
    team.memory.add("Another")
    team.run("wipe", "--yes")
    assert team.texts() == []


def test_two_clones_that_each_fold_do_not_conflict(team):
    team.memory.setup("git")
    shared = team.memory.add("Both have this")
    team.memory.vote(shared.id, 1)
    team.commit()
    mate = clone_of(team)
    mate.memory.setup("git")
    for folder, text in ((team, "Apples"), (mate, "Zebras")):
        folder.memory.add(text)
        fold(folder)
    mate.git("pull", "--no-rebase", "--no-edit")
    assert sorted(mate.texts()) == ["Apples", "Both have this", "Zebras"]
    assert mate.get(shared.id).votes.positives == 1


def test_doctor_says_when_the_attributes_do_not_cover_folds(team):
    team.memory.setup("git")
    team.replace(".gitattributes", ".ralph/agent/pending/folded.jsonl merge=ralph-mem\n", "")
    assert "folds in two clones would conflict" in team.run("doctor").stdout


def test_a_reverted_squash_lands_again_whole_through_the_driver(repo):
    memory = open_request(repo)
    landing = squash(repo)
    revert(repo, landing)
    repo.memory.add("Meanwhile")
    repo.commit()
    squash(repo)
    assert (repo.get(memory.id).content, doubts(repo)) == (BAN, {})


def merge_request(folder, branch, title):
    folder.git("merge", "--no-ff", branch, "--message", f"Merge pull request #12 from team/{branch}\n\n{title}")
    return head(folder)


def merge_revert_request(folder, merge, title):
    """GitHub's revert of a merge names no commit."""
    folder.git("switch", "--force-create", "revert")
    folder.git("revert", "--no-commit", "--mainline", "1", merge)
    folder.git("commit", "--message", f'Revert "{title}"')
    folder.git("switch", "main")
    return merge_request(folder, "revert", f'Revert "{title}"')


@pytest.mark.parametrize("how", ["request", "revert"])
def test_a_merged_request_is_reverted_by_its_title_and_lands_again(team, how):
    memory = open_request(team)
    landing = merge_request(team, "feature", "Ship it")
    fold(team)
    taking_back = merge_revert_request(team, landing, "Ship it")
    assert doubts(team).keys() == {memory.id}
    if how == "request":
        merge_revert_request(team, taking_back, 'Revert "Ship it"')
    else:
        team.git("revert", "--no-edit", "--mainline", "1", taking_back)
    assert doubts(team) == {}


def test_a_squashed_reapply_lands_a_request_again(team):
    open_request(team)
    landing = squash(team)
    fold(team)
    revert(team, revert(team, landing))
    team.git("commit", "--amend", "--message", 'Reapply "Ship it (#12)" (#14)')
    assert doubts(team) == {}


def test_an_unrelated_file_of_the_same_name_lands_nothing_again(team):
    team.write(team.pending / "notes.md", "Sign the tarball with the hardware key.\n")
    team.write("code.py", "code")
    team.commit()
    fold(team)
    revert(team, "HEAD~")
    team.write(team.pending / "notes.md", "The printer takes 62 mm rolls.\n")
    team.commit()
    assert doubts(team).keys() == {"notes"}


def test_a_squash_that_only_mentions_a_revert_still_deletes(repo):
    memory = open_request(repo, kind="note")
    squash(repo)
    repo.memory.delete(memory.id)
    repo.git("commit", "--all", "--message", 'Tidy (#3)\n\n* Revert "Try"\n\nThis reverts commit 1234567890abcdef.')
    go_on(repo)
    squash(repo)
    assert doubts(repo).keys() == {memory.id}


@pytest.mark.parametrize("setting", ["repo", "team"])
def test_what_a_merge_keeps_against_a_deletion_is_not_in_doubt(request, setting):
    folder = request.getfixturevalue(setting)
    memory = folder.memory.add(BAN)
    folder.commit()
    open_request(folder)
    folder.memory.delete(memory.id)
    folder.commit()
    folder.git("merge", "--no-edit", "feature")
    assert (folder.texts(), doubts(folder)) == ([BAN], {})


def test_what_a_merge_after_a_squash_brings_back_is_in_doubt(repo):
    memory = open_request(repo, kind="note")
    squash(repo)
    repo.memory.delete(memory.id)
    repo.commit()
    go_on(repo)
    repo.git("merge", "--no-edit", "feature")
    assert doubts(repo).keys() == {memory.id}


def test_a_shallow_clone_does_not_blame_its_first_commit_for_every_memory(team):
    other = team.memory.add("Money is in cents")
    team.commit()
    open_request(team)
    landing = squash(team)
    fold(team)
    revert(team, landing)
    team.git("clone", "--depth", "3", team.root.as_uri(), "../shallow")
    assert other.id not in doubts(Folder(team.root.with_name("shallow")))


def test_the_default_branch_is_known_under_any_name_of_the_remote(team):
    team.git("branch", "--move", "develop")
    team.git("clone", "--origin", "upstream", ".", "../clone")
    clone = Folder(team.root.with_name("clone"))
    clone.git("switch", "--create", "feature")
    memory = clone.memory.add("Private remark")
    clone.commit()
    clone.memory.delete(memory.id)
    clone.commit()
    clone.git("grep", "Private", "HEAD", status=1)
    assert "develop" in clone.run("fold", status=1).stderr


def test_what_is_made_personal_and_then_shared_again_is_not_in_doubt(repo):
    memory = repo.memory.add(BAN)
    for scope in ("personal", "project"):
        repo.commit()
        repo.memory.promote(memory.id, to=scope)
    repo.write("other.py", "work")
    repo.commit()
    assert doubts(repo) == {}
