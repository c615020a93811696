"""A git or an SQLite that is too old is named as the cause."""

import os
import shutil
import sqlite3

import pytest

from ralph_mem.model.errors import RalphMemError
from tests.driving import entry, memory_file

# It refuses the option as git 2.30 does.
GIT = """#!/bin/sh
case "$*" in
  --version) echo "git version {version}" ;;
  *--diff-merges=*) echo "fatal: unknown value for --diff-merges: first-parent" >&2; exit 128 ;;
  *) exec "{real}" "$@" ;;
esac
"""


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
@pytest.mark.parametrize(("version", "is_too_old"), [("2.30.2", True), ("2.31.0", False), ("3.0.0", False)])
def test_a_failure_of_an_old_git_names_the_least_version(repo, tmp_path_factory, version, is_too_old):
    memory = repo.memory.add("Deploy on Fridays")
    repo.commit()
    git = tmp_path_factory.mktemp("bin") / "git"
    git.write_text(GIT.format(version=version, real=shutil.which("git")))
    git.chmod(0o755)
    error = repo.run("log", memory.id, status=1, env={"PATH": f"{git.parent}:{os.environ['PATH']}"}).stderr
    assert "git log failed" in error
    assert ("needs 2.31 or later" in error) == is_too_old


def test_an_old_sqlite_is_refused_with_the_least_version(folder, monkeypatch):
    folder.write(folder.file, memory_file(entry("aaaa", "Deploy on Fridays")))
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(RalphMemError, match=r"is too old.*SQLite 3\.28 or later"):
        folder.texts()
