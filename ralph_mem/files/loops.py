"""What to say of a symlink that leads back to itself, as a worktree's link does once it is committed and merged.

Any read or write may be the first to meet one, so git is asked here, below the part that asks all other questions.
"""

import shlex
import subprocess
from pathlib import Path

# The modes of plain files start so. Symlinks and deleted files have others.
_FILE_MODE = "100"


def explanation(link: Path) -> str:
    fault = f"{link} is a symlink that leads back to itself, so it can be neither read nor changed."
    commit = _last_commit_with_file(link)
    if commit is None:
        return f"{fault} Git names no commit that has the file. Remove the link."
    return f"{fault} Commit {commit} has the file: run `git checkout {commit} -- {shlex.quote(str(link))}`, and commit."


def _last_commit_with_file(link: Path) -> str | None:
    options = ("--raw", "--diff-merges=first-parent", "--no-renames", "--no-color", "--no-show-signature")
    command = ["git", "log", *options, "--format=%h", "--", link.name]
    try:
        done = subprocess.run(command, cwd=link.parent, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return None
    commit = None
    # Below each commit is a line that starts with a colon, the old mode and the new.
    for line in filter(None, done.stdout.decode(errors="replace").splitlines()):
        if not line.startswith(":"):
            commit = line
        elif line.split()[1].startswith(_FILE_MODE):
            return commit
    return None
