"""Where git refuses the repository, nothing takes that for a "no"."""

from tests.driving import GIT_REFUSES


def test_a_personal_file_that_may_be_committed_cannot_name_a_command(repo):
    repo.write(".raise/rai/personal/memory.toml", '[gc]\njudge = "touch ran"\n')
    repo.commit()
    done = repo.run("config", "get", "gc.judge", env=GIT_REFUSES)
    assert done.stdout.strip() == ""
    assert "safe.directory" in done.stderr


def test_search_answers_and_says_what_it_could_not_check(repo):
    repo.memory.add("The parser was in src/old.py")
    done = repo.run("search", "parser", env=GIT_REFUSES)
    assert "src/old.py" in done.stdout
    assert "safe.directory" in done.stderr


def test_another_worktree_is_left_out_until_git_answers(repo):
    deleted = repo.memory.add("Lesson that main deleted")
    repo.commit()
    loop = repo.worktree("loop")
    repo.memory.delete(deleted.id)
    loop.memory.add("Lesson of the loop")
    done = repo.run("search", "lesson", env=GIT_REFUSES)
    assert "Lesson" not in done.stdout
    assert "safe.directory" in done.stderr
    assert repo.found("lesson") == ["Lesson of the loop"]


def test_changed_files_and_setup_give_gits_reason(repo):
    assert "safe.directory" in repo.run("prime", "--changed", env=GIT_REFUSES).stderr
    assert "safe.directory" in repo.run("setup", "git", env=GIT_REFUSES, status=1).stderr
    assert "safe.directory" in repo.run("setup", env=GIT_REFUSES).stderr


def test_a_worktree_with_its_own_file_can_still_add(repo):
    worktree = repo.worktree("loop")
    assert "safe.directory" in worktree.run("add", "Lesson", env=GIT_REFUSES).stderr
    assert (worktree.texts(), repo.texts()) == (["Lesson"], [])


def test_a_package_that_is_new_in_a_worktree_is_no_failure_of_git(repo):
    worktree = repo.worktree("loop")
    worktree.write("package/main.py", "")
    assert worktree.run("--root", "package", "add", "Lesson").stderr == ""


def test_an_add_needs_no_answer_about_head(repo):
    repo.git("pack-refs", "--all")
    repo.run("add", "Lesson", env=GIT_REFUSES)
    assert "Lesson" in repo.run("search", "lesson", env=GIT_REFUSES).stdout
