"""What a tool call does: the commands that it runs, and the project's files that it reads and writes.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from ralph_mem.git.checkouts import Checkouts
from ralph_mem.guards.edits import written_files
from ralph_mem.guards.match import Guard, keys_for
from ralph_mem.hooks import agents
from ralph_mem.hooks.events import Event
from ralph_mem.text import shell
from ralph_mem.text.globs import is_glob
from ralph_mem.text.shell import Command

# They only read, so their output is someone's text, and for most of them exit 1 is an answer.
_READERS = frozenset(
    "awk bat cat cmp diff echo egrep fd find grep head jq less ls nl printf rg sed stat tail test tree wc [".split()
)
_READING_GIT = frozenset("blame diff grep log show status".split())
_OURS = "ralph-mem"
_MOST_PATHS = 50
_MOST_EDITS = 1000


class ToolCall:
    def __init__(self, event: Event, root: str) -> None:
        self.event = event
        folder = os.path.join(root, event.folder)
        commands = shell.parse(event.command, folder)
        #: The commands of the line, other than ours.
        self.commands = [command for command in commands if command.program != _OURS]
        self._working = [each for each in self.commands if not (each.is_wrapper or _only_reads(each))]
        #: What the command printed, if it failed.
        self.failure = event.failure
        if len(self.commands) < len(commands):
            # Our output is the text of memories.
            self.failure = None
        elif event.output and self._seems_to_have_failed(event.output):
            self.failure = event.output

        edits = [os.path.join(folder, path) for path in event.edits]
        edits += [os.path.join(each.folder, path) for each in commands for path in written_files(each)]
        del edits[_MOST_EDITS:]
        read = [*(os.path.join(folder, path) for path in event.paths), *_named_files(self.commands)][:_MOST_PATHS]
        folders = map(_working_folder, self._working)
        checkouts = Checkouts(root)
        #: The project's root in the checkout where the call writes, or else works, or else reads.
        self.root = checkouts.root_for(*edits, *folders, *read, *map(_working_folder, self.commands[-1:]))
        self._checkouts = checkouts if self.root == root else Checkouts(self.root)
        #: The files that it writes, from the root. A glob stands for its matches.
        self.edits = self._from_root(edits)
        #: The files that it reads or writes.
        self.paths = self._from_root([*read, *(path for path in edits if not is_glob(path))][:_MOST_PATHS])

    @property
    def identity(self) -> tuple[str, ...]:
        """What two calls share if they are the same."""
        return self.event.command, self.event.change, *self.edits

    @property
    def is_about_to_run(self) -> bool:
        return self.event.kind == agents.BEFORE_TOOL

    @property
    def takes_context(self) -> bool:
        """Whether the agent passes on anything but a refusal."""
        return not (self.is_about_to_run and self._drops_early_context)

    @property
    def asks_by_subject(self) -> bool:
        """Whether the memories about its files and commands are due. A failure's have mostly come before it ran."""
        return self.takes_context and (self.failure is None or self._drops_early_context)

    @property
    def job(self) -> str:
        """Of a command that has ended, the words of its last program that does something, without options."""
        if self.is_about_to_run or self.event.is_unfinished or not self._working:
            return ""
        return " ".join(word for word in self._working[-1].words if not word.startswith("-"))

    @property
    def lines(self) -> tuple[int, int] | None:
        """The first and last of the lines that it reads, where it names them."""
        for command in self.commands:
            if command.program == "sed" and (found := re.search(r"\b(\d{1,9}),(\d{1,9})p\b", " ".join(command.words))):
                return int(found[1]), int(found[2])
        return self.event.lines

    @property
    def guard_keys(self) -> list[str]:
        return keys_for(self.commands, self.edits)

    def fitting_guards(self, rows: Iterable[tuple[int, str, str, str, str]]) -> dict[int, list[Guard]]:
        """From the index's rows for `guard_keys`, the guards that fit, by their memory's rowid."""
        fitting = defaultdict(list)
        for number, *fields in rows:
            guard = Guard._make(fields)
            if guard.fits(self.commands, self.edits, self.root):
                fitting[number].append(guard)
        return fitting

    @property
    def _drops_early_context(self) -> bool:
        hooks = agents.hooks_of(self.event.agent)
        return hooks is not None and hooks.drops_context_before_tool

    def _seems_to_have_failed(self, output: str) -> bool:
        if not self.job:
            return output.startswith(tuple(f"{command.program}: " for command in self.commands))
        from ralph_mem.recall.parts import complaints  # Compiles patterns that most events do not need.

        return bool(complaints(output))

    def _from_root(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that are in the project, in any of its checkouts, as a memory would cite them."""
        inside = []
        prefix = os.path.join(self.root, "")
        for path in paths:
            for spelling in map(self._checkouts.here, (path, os.path.realpath(path.replace("\0", "")))):
                if spelling.startswith(prefix):
                    inside.append(spelling.removeprefix(prefix).replace(os.sep, "/"))
        return list(dict.fromkeys(inside))


def _named_files(commands: list[Command]) -> Iterable[str]:
    """The files that exist, and that a command has among its words."""
    names = (os.path.join(each.folder, word) for each in commands for word in [*each.words, *each.inputs])
    return filter(os.path.isfile, dict.fromkeys(names))


def _working_folder(command: Command) -> str:
    given = dict(pairwise(command.words)).get("-C", "") if command.program in ("git", "make") else ""
    return os.path.join(command.folder, given)


def _only_reads(command: Command) -> bool:
    if command.program == "git":
        return not _READING_GIT.isdisjoint(command.arguments[:1])
    return command.program in _READERS or command.program in ("", "cd", "fi", "done")
