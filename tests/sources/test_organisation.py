"""A store in a submodule carries lessons between repositories, and is trusted no more than any clone."""

import re
import subprocess

import pytest

from ralph_mem.model.errors import InvalidInputError, StorageError
from tests.driving import Folder
from tests.events import Claude


def new_repository(beside, name):
    beside.git("init", f"../{name}")
    folder = Folder(beside.root.parent / name)
    folder.memory.init()
    folder.commit()
    return folder


def clone(folder, name, *options):
    folder.git("clone", *options, ".", f"../{name}")
    return Folder(folder.root.parent / name)


def subscribe(folder):
    folder.git("submodule", "add", str(folder.root.parent / "shared.git"), "org")
    folder.memory.config_set("sources", "org")
    folder.commit()


@pytest.fixture
def org(repo):
    clone(new_repository(repo, "start"), "shared.git", "--bare")
    subscribe(repo)
    return Folder(repo.root / "org")


def test_a_guard_travels_from_one_repository_to_a_worktree_of_anothers_clone(repo, org):
    other = new_repository(repo, "other")
    subscribe(other)
    memory = repo.memory.add("Plan first, since the state is shared", before_command="terraform apply")
    done = repo.run("promote", memory.id, "--to", "org")
    assert "moved to org" in done.stdout
    assert "Plan first" not in repo.file.read_text()
    assert repo.memory.lost() == []
    subprocess.run(re.search("`(git .*?)`", done.stderr)[1], shell=True, cwd=repo.root, check=True)
    other.git("submodule", "update", "--remote")
    other.commit()
    worktree = clone(other, "fresh", "--recurse-submodules").worktree("loop")
    assert list((worktree.root / "org").iterdir()) == []
    refusal = Claude(worktree).tries("terraform apply -auto-approve")
    assert "Plan first" in refusal
    assert "from org" in refusal


def test_a_submodule_that_is_not_checked_out_is_reported(repo, org):
    fresh = clone(repo, "fresh")
    assert "git submodule update --init -- org" in fresh.run("doctor", status=1).stdout
    assert "git submodule update" in fresh.run("status").stdout


def test_it_ranks_between_the_project_and_global_memory(repo, org):
    org.memory.add("Sign commits", tags="foundational")
    repo.memory.add("Sign commits", scope="global")
    assert [hit.memory.origin for hit in repo.memory.search("sign")] == ["org"]
    assert repo.texts(scope="global") == ["Sign commits"]
    repo.memory.add("Sign commits")
    [pin] = repo.memory.prime("unrelated").memories
    assert (pin.origin, pin.scope) == (None, "project")


@pytest.mark.parametrize("is_personal", [False, True])
def test_its_globs_mean_this_projects_files(repo, org, is_personal):
    if is_personal:
        org = new_repository(repo, "api")
        repo.memory.config_set("sources", "../api", scope="personal")
    org.memory.add("Pin actions by hash", files=[".github/workflows/*.yml"])
    given = Claude(repo).read(".github/workflows/ci.yml")
    assert "Pin actions" in given
    assert "out of date:" not in given


def test_its_settings_personal_folder_and_symlinks_are_not_followed(repo, org):
    org.memory.add("A private lesson", scope="personal")
    org.write(".ralph/memory.toml", "pull_requests = true\n")
    repo.memory.promote(repo.memory.add("Shared").id, to="org")
    assert "Shared" in org.file.read_text()
    outside = new_repository(repo, "outside")
    outside.memory.add("A lesson from outside")
    org.file.unlink()
    org.file.symlink_to(outside.file)
    assert repo.found("lesson") == []
    with pytest.raises(StorageError, match="symlink"):
        repo.memory.promote(repo.memory.add("Ours").id, to="org")


def test_nothing_private_goes_along(repo, org):
    private = repo.memory.add("Private", scope="personal")
    lesson = repo.memory.add("Lesson", scope="personal")
    repo.memory.link(lesson.id, private.id)
    repo.memory.promote(lesson.id, to="org")
    assert not any(private.id.encode() in data for data in org.snapshot().values())
    assert repo.get(private.id).links[0].other == lesson.id
    repo.write(".gitignore", "local.py\n")
    repo.write("local.py", "x = 1\n")
    snippet = repo.memory.add("Local", "snippet", files=["local.py"], scope="personal")
    with pytest.raises(InvalidInputError, match="git ignores"):
        repo.memory.promote(snippet.id, to="org")
    with pytest.raises(InvalidInputError, match="neither a scope nor"):
        repo.memory.promote(private.id, to="elsewhere")


def test_promoting_to_global_says_that_teammates_lose_it(repo):
    assert "teammates will lose" in repo.run("promote", repo.memory.add("Lesson").id).stderr


def test_a_committed_setting_does_not_reach_a_store_that_git_ignores(repo):
    repo.write("local/README", "")
    Folder(repo.root / "local").memory.add("A lesson")
    repo.memory.config_set("sources", "local")
    assert repo.found("lesson") == ["A lesson"]
    repo.write(".gitignore", "local/\n")
    done = repo.run("search", "lesson")
    assert "A lesson" not in done.stdout
    assert "git ignores it" in done.stderr


def test_what_is_hidden_at_the_top_is_hidden_in_a_package(repo, org):
    memory = org.memory.add("Plan first", before_command="terraform apply")
    repo.write("web/app.js", "")
    web = Folder(repo.root / "web")
    web.memory.init()
    agent = Claude(web)
    repo.memory.hide(memory.id)
    assert agent.tries("terraform apply") is None
    repo.memory.restore()
    assert "Plan first" in agent.tries("terraform apply")
