"""The merge driver: what it does when git runs it, and its registration with git.

`patterns` are those of the files that it merges, as .gitattributes has them.
"""

import shlex
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from ralph_mem.files import read, write
from ralph_mem.formats.kinds import kind_of
from ralph_mem.formats.merge import Outcome
from ralph_mem.git.repo import NONE_FOUND, Checkout
from ralph_mem.history import merge_base
from ralph_mem.model.errors import GitError, StorageError

NAME = "ralph-mem"
#: Not 1 or 2, which a crash and a usage error give.
CONFLICT_EXIT = 65


def merge_file(path: PurePath, base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    """Merge three versions of the memory file at `path`."""
    return kind_of(path).format.merge(path.stem, base, ours, theirs)


def run(base: Path, ours: Path, theirs: Path, path: PurePath, environ: Mapping[str, str] | None = None) -> Outcome:
    """Merge git's three temporary files into `ours`, which stays as it was if anything goes wrong.

    `environ` is the one that git gave the driver, which tells what is being merged.
    """
    old, our, their = _version(base), _version(ours), _version(theirs)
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


def _version(path: Path) -> bytes:
    data = read.read(path)
    if data is None:
        raise StorageError("The merge driver needs three files. Git runs it; see `ralph-mem setup git`.")
    return data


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


def path_entry(folder: PurePath) -> str:
    """A folder as PATH holds it in git's shell. Git for Windows writes C: as /c, since a colon ends an entry."""
    if folder.drive.endswith(":"):
        return f"/{folder.drive[0].lower()}{folder.as_posix().removeprefix(folder.drive)}"
    return folder.as_posix()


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
