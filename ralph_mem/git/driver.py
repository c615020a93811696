"""The merge driver: registering it with git, and running it."""

import os
import shlex
import sysconfig
from pathlib import Path, PurePath

from ralph_mem.errors import StorageError
from ralph_mem.files import reading, writing
from ralph_mem.formats.text import Text, join_lines, terminated
from ralph_mem.git.checkout import Checkout
from ralph_mem.merging.files import merge_file
from ralph_mem.merging.outcome import Outcome
from ralph_mem.stores.layout import MEMORIES, RAISE_FOLDER, SIDE_FILE

NAME = "ralph-mem"
#: Not 1 or 2, which a crash and a usage error give.
CONFLICT_EXIT = 65

_AGENT_FOLDER = PurePath(MEMORIES).parent.as_posix()
_PATTERNS = (MEMORIES, f"{_AGENT_FOLDER}/{SIDE_FILE}", f"{_AGENT_FOLDER}/notes/*.md", f"{RAISE_FOLDER}/**/*.jsonl")
_ATTRIBUTES = [f"{pattern} merge={NAME}" for pattern in _PATTERNS]


def _command() -> str:
    """Git takes a driver's failure for a conflict but leaves our side alone in the file, hence the fallback."""
    # An editor's git often runs without the virtual environment, so its folder is searched last.
    scripts = shlex.quote(Path(sysconfig.get_path("scripts")).as_posix()).replace("%", "%%")
    return (
        f'PATH="$PATH":{scripts} ralph-mem merge-driver %O %A %B %P; '
        f"case $? in 0) exit 0;; {CONFLICT_EXIT}) exit 1;; esac; "
        "git merge-file -L ours -L base -L theirs %A %O %B || exit 1"
    )


def is_registered(checkout: Checkout) -> bool:
    return bool(checkout.ask("config", "--get", f"merge.{NAME}.driver").strip())


def is_asked_for(checkout: Checkout) -> bool:
    return checkout.ask("check-attr", "merge", "--", MEMORIES).strip().endswith(f": {NAME}".encode())


def overruled(checkout: Checkout) -> str | None:
    """What to tell the user if another rule gives one of our files another way of merging."""
    examples = (pattern.replace("**/", "").replace("*", "x") for pattern in _PATTERNS)
    answers = checkout.paths("check-attr", "merge", "--", *examples)
    for pattern, value in zip(_PATTERNS, answers[2::3], strict=False):
        if value not in (NAME, "unspecified"):
            return f"git's attributes set merge to {value} for {pattern}. Put the {NAME} lines last in .gitattributes"
    return None


def register(checkout: Checkout) -> None:
    for key, value in (("name", "ralph-mem: merge memories by id"), ("driver", _command())):
        if os.fsdecode(checkout.ask("config", "--local", "--get", f"merge.{NAME}.{key}")).strip() != value:
            checkout.run("config", "--local", f"merge.{NAME}.{key}", value)


def unregister(checkout: Checkout) -> None:
    checkout.ask("config", "--local", "--remove-section", f"merge.{NAME}")


def with_attributes(data: bytes | None) -> bytes:
    text = Text(data or b"")
    present = [line.split() for line in text.data.split(b"\n")]
    missing = [line for line in _ATTRIBUTES if line.encode().split() not in present]
    return (
        text.encode(terminated(text.data, text.newline) + join_lines(missing, text.newline)) if missing else data or b""
    )


def without_attributes(data: bytes | None) -> bytes | None:
    text = Text(data or b"")
    ours = [line.encode().split() for line in _ATTRIBUTES]
    kept = b"".join(line for line in text.data.splitlines(keepends=True) if line.split() not in ours)
    return data if kept == text.data else text.encode(kept) or None


def run(base: Path, ours: Path, theirs: Path, path: PurePath) -> Outcome:
    """Merge git's three temporary files into `ours`, which stays as it was if anything goes wrong."""
    versions = [reading.read(each) for each in (base, ours, theirs)]
    if None in versions:
        raise StorageError("The merge driver needs three files. Git runs it; see `ralph-mem setup git`.")
    outcome = merge_file(path, *(version or b"" for version in versions))
    writing.overwrite(ours, outcome.data)
    return outcome
