"""Giving memory out of a repository that git refuses to read, as it does one that has another owner."""

import pytest

OTHER_OWNER = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}


@pytest.mark.parametrize("revision", ["HEAD", "main"])
def test_diff_gives_gits_reason(repo, revision):
    error = repo.run("diff", revision, status=1, env=OTHER_OWNER).stderr
    assert "safe.directory" in error
    assert "Revision not found" not in error


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("export -o out.json", "out.json"),
        ("view --no-open -o out.html", "out.html"),
        ("graph build -o out.json", "out.json"),
        ("graph build", ".raise/rai/memory/index.json"),
    ],
)
def test_a_written_file_holds_no_private_memory(repo, command, path):
    for scope in ("personal", "project", "global"):
        repo.memory.add(f"Kept in {scope}", scope=scope)
    # Not even a path that git ignores, since it cannot say so.
    repo.write(".gitignore", "out.*\n")
    assert "safe.directory" in repo.run(*command.split(), env=OTHER_OWNER).stderr
    written = (repo.root / path).read_text()
    assert "Kept in project" in written
    assert "Kept in personal" not in written
    assert "Kept in global" not in written


@pytest.mark.parametrize("command", ["export", "view"])
def test_asking_for_personal_memory_in_a_file_is_refused(repo, command):
    repo.memory.add("Mine", scope="personal")
    done = repo.run(command, "-o", "out", "--scope", "personal", status=None, env=OTHER_OWNER)
    assert done.returncode
    assert "safe.directory" in done.stderr
    assert not (repo.root / "out").exists()
