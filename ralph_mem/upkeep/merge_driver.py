"""The merge driver: its registration with git, its work when git runs it, and the same work where git did not."""

import shlex
import sysconfig
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path, PurePath

from ralph_mem.files import read, write
from ralph_mem.formats.kinds import MARKDOWN, MERGE_PATTERNS, PENDING_CHANGES, FileKind, kind_of
from ralph_mem.formats.memories_md.merge import merge_markdown
from ralph_mem.formats.merge import Outcome
from ralph_mem.formats.text import Text
from ralph_mem.git.queries import file_at
from ralph_mem.git.repo import NONE_FOUND, Checkout
from ralph_mem.history import merge_base
from ralph_mem.model.errors import ConflictError, GitError, StorageError
from ralph_mem.store import layout

NAME = "ralph-mem"
#: Not 1 or 2, which a crash and a usage error give.
CONFLICT_EXIT = 65


def run(base: Path, ours: Path, theirs: Path, path: PurePath, environ: Mapping[str, str] | None = None) -> Outcome:
    """Merge git's three temporary files into `ours`, which stays as it was if anything goes wrong.

    `environ` is the one that git gave the driver, which tells what is being merged.
    """
    old, our, their = read.read(base), read.read(ours), read.read(theirs)
    if old is None or our is None or their is None:
        raise StorageError("The merge driver needs three files. Git runs it; see `ralph-mem setup git`.")
    notices = []
    # Git runs the driver at the top of the checkout.
    if checkout := Checkout.around(Path.cwd()):
        try:
            old = merge_base.corrected(checkout, environ or {}, path, old, their)
        except GitError as error:
            notices.append(f"merged without regard to earlier squash merges. {error}")
    outcome = merge_file(path, old, our, their)
    outcome.notices += notices
    write.overwrite(ours, outcome.data)
    return outcome


def merge_file(path: PurePath, base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    """Merge three versions of the memory file at `path`."""
    return kind_of(path).format.merge(path.stem, base, ours, theirs)


def resolve_conflicts(checkout: Checkout | None, kind: FileKind, path: Path, data: bytes) -> bytes:
    """Resolve the markers that a merge without the driver left, and keep what was written since.

    Returns `data` itself if none can be resolved.
    """
    text = Text(data)
    if not text.conflicts:
        return data
    # While a merge is unfinished, git keeps its three versions, and the file with the markers as it left them.
    git_base = git_ours = git_theirs = as_left = b""
    if checkout and path.is_relative_to(checkout.root):
        name = path.relative_to(checkout.root).as_posix()
        git_base, git_ours, git_theirs, as_left = (
            file_at(checkout, at, name) for at in (":1", ":2", ":3", "AUTO_MERGE")
        )
    is_unmerged = bool(git_base or git_ours or git_theirs)
    marked_bases = [conflict.base for conflict in text.conflicts]
    if kind.is_one_memory and not is_unmerged and not all(marked_bases):
        return data  # With no sign of a merge, the markers may be what the note is about.

    base, ours, theirs = _split_sides(text)
    try:
        if kind is MARKDOWN and is_unmerged and Text(as_left).conflicts:
            # A side of the markers is not that branch's file. It has the other branch's lines wherever git could place
            # them, which can be half of a move. So what was written since is merged into the branch's own file.
            _, ours_as_left, theirs_as_left = _split_sides(Text(as_left))
            ours = _merge_unless_conflicting(ours_as_left, ours, git_ours)
            theirs = _merge_unless_conflicting(theirs_as_left, theirs, git_theirs)
        outcome = kind.format.merge(path.stem, git_base or base, ours, theirs, partly_merged=True)
    except ConflictError:
        return data
    if outcome.conflicts and any(marked_bases) and not git_base:
        # Our markers show no base, and these hold its only copy. Without it, two edits would pass for two additions.
        return data
    merged = Text(outcome.data)
    is_better = len(merged.conflicts) < len(text.conflicts) or _count_conflicted(merged) < _count_conflicted(text)
    return outcome.data if is_better else data


def _split_sides(text: Text) -> list[bytes]:
    """The file with each conflict replaced by its base, by our side, and by theirs."""
    return [text.resolved(attrgetter(side)) for side in ("base", "ours", "theirs")]


def _merge_unless_conflicting(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    outcome = merge_markdown(base, ours, theirs)
    return ours if outcome.conflicts else outcome.data


def _count_conflicted(text: Text) -> int:
    """The number of entries and records between markers."""
    inside = b"\n".join(text.at(conflict.whole) for conflict in text.conflicts)
    return inside.count(b"\n### ") + inside.count(b"\n{")


def is_registered(checkout: Checkout) -> bool:
    return bool(checkout.line("config", "--get", f"merge.{NAME}.driver", empty_on=NONE_FOUND))


def is_asked_for(checkout: Checkout) -> bool:
    """Whether git's attributes give memories.md to our driver."""
    return _read_attributes(checkout, [layout.MEMORIES]) == [NAME]


def covers_folds(checkout: Checkout) -> bool:
    """Whether git's attributes give the record of folds to our driver."""
    return _read_attributes(checkout, list(PENDING_CHANGES.merge_patterns)) == [NAME]


def find_overruling(checkout: Checkout) -> str | None:
    """What to tell the user if another rule gives one of our files another way of merging."""
    examples = [pattern.replace("**/", "").replace("*", "x") for pattern in MERGE_PATTERNS]
    for pattern, value in zip(MERGE_PATTERNS, _read_attributes(checkout, examples), strict=False):
        if value not in (NAME, "unspecified"):
            return f"git's attributes set merge to {value} for {pattern}. Put the {NAME} lines last in .gitattributes"
    return None


def register(checkout: Checkout) -> None:
    # An editor's git often runs without the virtual environment, so its folder is searched last.
    scripts = shlex.quote(path_entry(Path(sysconfig.get_path("scripts")))).replace("%", "%%")
    # Git takes a driver's failure for a conflict, but leaves our side alone in the file. So its own merge steps in.
    command = (
        f'PATH="$PATH":{scripts} ralph-mem merge-driver %O %A %B %P; '
        f"case $? in 0) exit 0;; {CONFLICT_EXIT}) exit 1;; esac; "
        "git merge-file -L ours -L base -L theirs %A %O %B || exit 1"
    )
    for key, value in (("name", "ralph-mem: merge memories by id"), ("driver", command)):
        if _read_local_setting(checkout, key) != value:
            checkout.run("config", "--local", f"merge.{NAME}.{key}", value)


def unregister(checkout: Checkout) -> None:
    if _read_local_setting(checkout, "driver") or _read_local_setting(checkout, "name"):
        checkout.run("config", "--local", "--remove-section", f"merge.{NAME}")


def path_entry(folder: PurePath) -> str:
    """A folder as PATH holds it in git's shell. Git for Windows writes C: as /c, since a colon ends an entry."""
    if folder.drive.endswith(":"):
        return f"/{folder.drive[0].lower()}{folder.as_posix().removeprefix(folder.drive)}"
    return folder.as_posix()


def _read_attributes(checkout: Checkout, paths: list[str]) -> list[str]:
    # Git prints three fields for each path: the path, the attribute and its value.
    return checkout.paths("check-attr", "merge", "--", *paths)[2::3]


def _read_local_setting(checkout: Checkout, key: str) -> str:
    return checkout.line("config", "--local", "--get", f"merge.{NAME}.{key}", empty_on=NONE_FOUND)
