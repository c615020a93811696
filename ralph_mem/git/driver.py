"""Registering the merge driver with git. `patterns` are those of the files that it merges.

The two branches that git is joining while it runs the merge driver, and what a file went through on each.
"""

import shlex
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from ralph_mem.formats.text import Text, join_lines, terminated
from ralph_mem.git import log, queries
from ralph_mem.git.discover import read_line
from ralph_mem.git.repo import NONE_FOUND, Checkout

NAME = "ralph-mem"
#: Not 1 or 2, which a crash and a usage error give.
CONFLICT_EXIT = 65


def is_registered(checkout: Checkout) -> bool:
    return bool(checkout.line("config", "--get", f"merge.{NAME}.driver", empty_on=NONE_FOUND))


def is_asked_for(checkout: Checkout, path: str) -> bool:
    """Whether git's attributes give this file to our driver."""
    return _merge_attributes(checkout, [path]) == [NAME]


def overruled(checkout: Checkout, patterns: Sequence[str]) -> str | None:
    """What to tell the user if another rule gives one of our files another way of merging."""
    examples = [pattern.replace("**/", "").replace("*", "x") for pattern in patterns]
    for pattern, value in zip(patterns, _merge_attributes(checkout, examples), strict=False):
        if value not in (NAME, "unspecified"):
            return f"git's attributes set merge to {value} for {pattern}. Put the {NAME} lines last in .gitattributes"
    return None


def register(checkout: Checkout) -> None:
    for key, value in (("name", "ralph-mem: merge memories by id"), ("driver", _command())):
        if _local_setting(checkout, key) != value:
            checkout.run("config", "--local", f"merge.{NAME}.{key}", value)


def unregister(checkout: Checkout) -> None:
    if _local_setting(checkout, "driver") or _local_setting(checkout, "name"):
        checkout.run("config", "--local", "--remove-section", f"merge.{NAME}")


def with_attributes(patterns: Sequence[str], data: bytes | None) -> bytes | None:
    """A .gitattributes with our lines."""
    text = Text(data or b"")
    present = [line.split() for line in text.data.split(b"\n")]
    missing = [line for line in _attribute_lines(patterns) if line.encode().split() not in present]
    if not missing:
        return data
    return text.encode(terminated(text.data, text.newline) + join_lines(missing, text.newline))


def without_attributes(patterns: Sequence[str], data: bytes | None) -> bytes | None:
    """A .gitattributes without our lines. None if nothing else was in it."""
    text = Text(data or b"")
    ours = [line.encode().split() for line in _attribute_lines(patterns)]
    kept = b"".join(line for line in text.data.splitlines(keepends=True) if line.split() not in ours)
    if kept == text.data:
        return data
    return text.encode(kept) or None


def path_entry(folder: PurePath) -> str:
    """A folder as PATH holds it in git's shell. Git for Windows writes C: as /c, since a colon ends an entry."""
    if folder.drive.endswith(":"):
        return f"/{folder.drive[0].lower()}{folder.as_posix().removeprefix(folder.drive)}"
    return folder.as_posix()


def _attribute_lines(patterns: Sequence[str]) -> list[str]:
    return [f"{pattern} merge={NAME}" for pattern in patterns]


def _merge_attributes(checkout: Checkout, paths: Sequence[str]) -> list[str]:
    # Git prints three fields for each path: the path, the attribute and its value.
    return checkout.paths("check-attr", "merge", "--", *paths)[2::3]


def _local_setting(checkout: Checkout, key: str) -> str:
    return checkout.line("config", "--local", "--get", f"merge.{NAME}.{key}", empty_on=NONE_FOUND)


def _command() -> str:
    """The driver, with git's own merge as the fallback.

    Git takes a driver's failure for a conflict, but leaves our side alone in the file.
    """
    # An editor's git often runs without the virtual environment, so its folder is searched last.
    scripts = shlex.quote(path_entry(Path(sysconfig.get_path("scripts")))).replace("%", "%%")
    return (
        f'PATH="$PATH":{scripts} ralph-mem merge-driver %O %A %B %P; '
        f"case $? in 0) exit 0;; {CONFLICT_EXIT}) exit 1;; esac; "
        "git merge-file -L ours -L base -L theirs %A %O %B || exit 1"
    )


# `git merge` sets a variable with this prefix and the id of the commit that it merges.
_MERGED_COMMIT = "GITHEAD_"


class Sides(NamedTuple):
    ours: str
    theirs: str
    #: In a rebase, the one commit of theirs that is being replayed.
    replayed: str | None = None


def being_joined(checkout: Checkout, environ: Mapping[str, str]) -> Sides | None:
    """None for a cherry-pick, a revert or a stash. Each of those asks for one change, whatever came before it."""
    named = {name.removeprefix(_MERGED_COMMIT) for name in environ if name.startswith(_MERGED_COMMIT)}
    merged = named - {checkout.head}
    if len(merged) == 1:
        return Sides(checkout.head, merged.pop())
    rebase = checkout.git_dir / "rebase-merge"
    # A line of the to-do list is a command and then its commit.
    last_done = read_line(rebase / "done").rpartition("\n")[2].split()
    if len(last_done) < 2:
        return None
    replayed = queries.commit_named(checkout, last_done[1])
    if not replayed:
        return None
    return Sides(read_line(rebase / "onto"), read_line(rebase / "orig-head"), replayed)


def commits_since(checkout: Checkout, fork: str, tip: str) -> list[str]:
    """The branch's own line of commits that descend from `fork`, the oldest first."""
    descendants = set(checkout.line("rev-list", "--ancestry-path", f"{fork}..{tip}", "--").split())
    own_line = checkout.line("rev-list", "--first-parent", "--reverse", f"{fork}..{tip}", "--").split()
    return [commit for commit in own_line if commit in descendants]


def changes_to(checkout: Checkout, path: str, commits: Sequence[str]) -> dict[str, log.Blob]:
    """The file's version in each of these commits that has another than the commit before it."""
    asked = "".join(f"{commit}:./{path}\n" for commit in commits)
    answers = checkout.run("cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
    changes = {}
    previous = None
    for commit, answer in zip(commits, answers, strict=False):
        if answer != previous and not answer.endswith(b" missing"):
            changes[commit] = log.Blob(path, answer.decode())
        previous = answer
    return changes


def contents(checkout: Checkout, changes: Mapping[str, log.Blob]) -> Iterator[bytes]:
    for _, data in log.contents(checkout, list(changes.values())):
        yield data
