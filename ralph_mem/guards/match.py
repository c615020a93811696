"""Whether a guard fits the commands that are about to run, or the files that are about to change.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import os
import posixpath
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ralph_mem.text import shell
from ralph_mem.text.globs import is_glob, matches
from ralph_mem.text.shell import Command

COMMAND = "command"
EDIT = "edit"
#: A command that a memory only names. It holds nothing, and the memory comes with the command's result.
MENTION = "mention"

# In `-rf`, each letter is an option. A longer one, such as `-delete`, is more likely a word.
_LONGEST_CLUSTER = len("-rfv")
# A subcommand stands among this many of a command's first words.
_KEY_WORDS = 12


class Guard(NamedTuple):
    kind: str
    #: A command line; or a file, a folder or a glob.
    pattern: str
    #: The forms of the command that the memory recommends, one on each line.
    allowed: str = ""
    #: The package within which it applies, and from which its paths start. Empty for the whole project.
    folder: str = ""

    @property
    def key(self) -> str:
        """What the index finds it by: the program, and its subcommand if it has one. All edits have the same key."""
        if self.kind == EDIT:
            return ""
        command = _outermost(self.pattern)[-1]
        return f"{command.program} {_subcommand(command)}".rstrip()

    def fits(self, commands: Sequence[Command], edits: Sequence[str], root: str) -> bool:
        """`edits` are paths from the root. One that is a glob stands for all its matches."""
        if self.folder:
            root, prefix = os.path.join(root, self.folder), f"{self.folder}/"
            edits = [path.removeprefix(prefix) for path in edits if path.startswith(prefix)]
            commands = [command for command in commands if _works_in(command, root)]
        if self.kind == EDIT:
            return any(_covers(self.pattern, path, root) for path in edits)
        allowed = [form for line in self.allowed.splitlines() for form in _outermost(line)[-1:]]
        suspects = [command for command in commands if not _is_allowed(command, allowed)]
        return all(any(_is_case_of(part, command) for command in suspects) for part in _outermost(self.pattern))


def keys_for(commands: Sequence[Command], edits: Sequence[str]) -> list[str]:
    """The keys of all the guards that may fit."""
    keys = {""} if edits else set()
    for command in commands:
        for program in {command.program, _without_version(command.program)} - {""}:
            keys.add(program)
            keys.update(f"{program} {word}" for word in command.arguments[:_KEY_WORDS])
    return sorted(keys)


def names_a_program(line: str) -> bool:
    return bool(_outermost(line))


def is_narrower(form: str, pattern: str) -> bool:
    """Whether the command line `form` is one case of `pattern`, and not the whole of it."""
    is_a_case = Guard(COMMAND, pattern).fits(shell.parse(form), (), "")
    return is_a_case and not all(_is_allowed(part, _outermost(form)) for part in _outermost(pattern))


def _works_in(command: Command, folder: str) -> bool:
    """Whether it runs in the folder or names a path there, as in `npm --prefix web install`."""
    start = os.path.realpath(command.folder.replace("\0", ""))
    places = (os.path.normpath(os.path.join(start, word)) for word in [".", *_operands(command)])
    return any(os.path.join(place, "").startswith(os.path.join(os.path.normpath(folder), "")) for place in places)


def _outermost(line: str) -> list[Command]:
    """As a pattern, `sudo pip install` means just that, and not any `pip install`."""
    return [command for command in shell.parse(line) if command.program and command.outer is None]


def _is_allowed(command: Command | None, forms: list[Command]) -> bool:
    """Whether it, or a command that runs it, has one of these forms."""
    while command:
        if any(form.program == command.program and _is_case_of(form, command) for form in forms):
            return True
        command = command.outer
    return False


def _is_case_of(pattern: Command, command: Command) -> bool:
    """Whether it has the pattern's program and subcommand, its options anywhere, and its other words in order."""
    is_other_version = bool(pattern.arguments) and pattern.program == _without_version(command.program)
    if pattern.program != command.program and not is_other_version:
        return False
    options = set(_options(command))
    if "--help" in options or not set(pattern.variables) <= set(command.variables):
        return False
    if not all(option in options or _letters(option) <= options for option in _written_options(pattern)):
        return False
    subcommand = _subcommand(pattern)
    if subcommand and subcommand not in _possible_subcommands(command):
        return False
    # `in` uses the iterator up, which keeps the order.
    operands = _operands(command)
    return all(word in operands for word in _operands(pattern))


def _without_version(program: str) -> str:
    """As in `python3.12` and `npx prisma@latest`."""
    name = program.rstrip("0123456789.")
    return name if name in ("python", "pip") else program.partition("@")[0]


def _written_options(command: Command) -> Iterator[str]:
    for word in command.words[1:]:
        if word.startswith("-"):
            yield word.partition("=")[0]
        if word == "--":
            return


def _options(command: Command) -> Iterator[str]:
    for option in _written_options(command):
        yield option
        yield from _letters(option, longest=_LONGEST_CLUSTER + 1)


def _letters(option: str, longest: int = _LONGEST_CLUSTER) -> set[str]:
    if len(option) <= longest and option[1:].isalpha():
        return {f"-{letter}" for letter in option[1:]}
    return {option}


def _operands(command: Command) -> Iterator[str]:
    """The words that are no options, and the values of the options. `./build/` is `build`."""
    for word in command.words[1:]:
        operand = word.partition("=")[2] if word.startswith("-") else word
        if operand:
            yield posixpath.normpath(operand)


def _subcommand(pattern: Command) -> str:
    """A plain word straight after the program. It counts only in that place, unlike the `build` of `rm -r build`."""
    first = pattern.arguments[0] if pattern.arguments else ""
    return first if first[:1].isalpha() and "/" not in first and "." not in first else ""


def _possible_subcommands(command: Command) -> Iterator[str]:
    """The first word that is no option. After an option it may be that one's value, so the next counts too."""
    for before, word in pairwise(["", *command.arguments]):
        if not word.startswith("-"):
            yield word
            is_value = before.startswith("-") and "=" not in before and word not in ("run", "help")
            # Settings come first in `make V=1 clean` and `cargo +nightly fmt`.
            if not (is_value or "=" in word or word.startswith("+")):
                return


def _covers(pattern: str, path: str, root: str) -> bool:
    pattern = posixpath.normpath(pattern)
    if is_glob(pattern):
        return matches(pattern, path) or ("/" in pattern and matches(f"{pattern}/**", path))
    if pattern == "." or f"{path}/".startswith(f"{pattern}/"):
        return True
    if is_glob(path) and matches(f"./{path}", f"./{pattern}"):
        return os.path.lexists(os.path.join(root, pattern))
    # A bare name that the root does not have means that file or folder, wherever it is.
    return pattern in path.split("/") and not os.path.lexists(os.path.join(root, pattern))
