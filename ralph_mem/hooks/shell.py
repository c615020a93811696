"""What can be told from a shell command, and from its output where the agent gives no exit status."""

import os
import shlex

_MAX_COMMAND_CHARACTERS = 4000
_OPERATORS = frozenset("&|;()")
# They only read, so their output is someone's text, and for most of them exit 1 is an answer.
_READERS = frozenset(
    "awk bat cat cmp diff echo egrep fd find grep head jq less ls nl printf rg sed stat tail test tree wc [".split()
)
_READING_GIT = frozenset("blame diff grep log show status".split())
_OURS = "ralph-mem"


class CommandLine:
    """A command line, as the programs that it runs."""

    def __init__(self, text: str) -> None:
        #: The words of each program, without the variables that are set for it.
        self._programs = _programs(text[:_MAX_COMMAND_CHARACTERS])

    @property
    def is_ours(self) -> bool:
        return any(os.path.basename(words[0]) == _OURS for words in self._programs)

    def job(self) -> str:
        """The words of its last program that does something, without options. Empty if all only read."""
        working = [words for words in self._programs if words[0] != "cd" and not _only_reads(words)]
        if not working:
            return ""
        return " ".join(word for word in working[-1] if not word.startswith("-"))

    def files(self, folder: str) -> list[str]:
        """The files that it names and that exist, when it is run in `folder`."""
        found: list[str] = []
        for program, *arguments in self._programs:
            if program == "cd" and arguments:
                folder = os.path.join(folder, arguments[0])
                continue
            paths = (os.path.join(folder, argument) for argument in arguments if not argument.startswith("-"))
            found += filter(os.path.isfile, paths)
        return found

    def seems_to_have_failed(self, output: str) -> bool:
        if not self.job():
            return output.startswith(tuple(f"{words[0]}: " for words in self._programs))
        from ralph_mem.recall.parts import complaints  # Compiles patterns that most events do not need.

        return bool(complaints(output))


def _only_reads(words: list[str]) -> bool:
    program = os.path.basename(words[0])
    return program in _READERS or (program == "git" and not _READING_GIT.isdisjoint(words[1:3]))


def _programs(text: str) -> list[list[str]]:
    programs: list[list[str]] = [[]]
    for word in _words(text):
        if _OPERATORS.issuperset(word):
            programs.append([])
        elif not (word.isdigit() or word[0] in "<>" or ("=" in word and not programs[-1])):
            programs[-1].append(word)
    programs = [words for words in programs if words]
    if (
        len(programs) == 1
        and len(programs[0]) == 3
        and programs[0][1] in ("-c", "-lc")
        and programs[0][0].endswith("sh")
    ):
        return _programs(programs[0][2])
    return programs


def _words(text: str) -> list[str]:
    """What follows the start of a here-document is text, and is left out."""
    lexer = shlex.shlex(
        text.partition("<<")[0].replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=True
    )
    lexer.whitespace_split = True
    try:
        return [word for word in lexer if word]
    except ValueError:
        return text.split()
