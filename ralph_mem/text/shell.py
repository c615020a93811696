"""A shell's command line, as the commands that it really runs. It expands nothing, and never fails.

`shlex` will not do: it knows neither here-documents nor `$(...)`, and takes a quoted `;` for a separator.
A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import os
import re
from collections.abc import Iterator

_MOST_TOKENS = 20_000
_DEEPEST = 20

_TOKEN = re.compile(
    r"(?P<space>[ \t\r]+|\\\r?\n|#[^\n]*)"
    r"|(?P<redirection>[0-9]*+(?:<<<|<<-?|[<>]&|&>>?|>[>|]?|<)(?!\())"
    r"|(?P<separator>[;&|\n])"
    r"|(?P<arithmetic>\(\([^()]*\)\))"
    r"|(?P<opening>[<>]?\()"
    r"|(?P<closing>\))"
)
_EXPANSION = r"\\.?|\$\(\([^()]*\)\)|\$\(|`[^`]*`?|\$"
_BARE_PIECE = re.compile(rf"""(?s)[^ \t\r\n;&|()<>'"\\`$]+|\$'(?:[^'\\]|\\.)*+'?|'[^']*'?|"|{_EXPANSION}""")
_QUOTED_PIECE = re.compile(rf"""(?s)[^"\\`$]+|"|{_EXPANSION}""")
_KEYWORDS = frozenset("! { } do elif else if then until while".split())

_SHELLS = frozenset("bash dash fish ksh sh zsh".split())
_SHELL_OPTIONS_WITH_VALUE = "-o -eo -euo -euxo -exo -uo"
# The programs that run the rest of their words as a command, each with its options that take a value.
_WRAPPERS = {
    "bundle exec": "",
    "bunx": "-p",
    "command": "",
    "conda run": "-n -p --name",
    "doas": "-u",
    "env": "-u -C",
    "exec": "-a",
    "nice": "-n",
    "nohup": "",
    "npm exec": "-p --package",
    "npx": "-p --package",
    "pipenv run": "",
    "pnpm dlx": "--package",
    "pnpm exec": "",
    "poetry run": "",
    "source": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -h -p -C -D --user --group",
    "time": "-f -o",
    "timeout": "-s -k --signal",
    "uv run": "-p --python --with --extra --group --project --directory --package --env-file",
    "uvx": "-p --python --from --with",
    "watch": "-n",
    "xargs": "-I -n -P -L -d -a",
    "yarn dlx": "-p --package",
}
_GIT_OPTIONS_WITH_VALUE = "-C -c --git-dir --work-tree --namespace"


class Command:
    """One program with its arguments."""

    def __init__(self, folder: str, outer: "Command | None" = None) -> None:
        self.words: list[str] = []
        #: Those that are set for it, each as NAME=VALUE.
        self.variables: list[str] = []
        self.folder = folder
        #: The files that its redirections read, and those that they write.
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        #: Its here-document, or its here-string.
        self.stdin = ""
        #: The command that runs this one, such as `sudo` or `bash -c`.
        self.outer = outer
        #: It only runs other commands, which follow it in the list.
        self.is_wrapper = False

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]).removesuffix(".exe") if self.words else ""

    @property
    def arguments(self) -> list[str]:
        """The words after the program's name. Git's own options are left out, so that its subcommand comes first."""
        if self.program == "git":
            return _after_options(self.words[1:], _GIT_OPTIONS_WITH_VALUE)
        return self.words[1:]

    def add_word(self, word: str) -> None:
        name, equals, _ = word.partition("=")
        if self.words:
            self.words.append(word)
        elif equals and name.isidentifier():
            self.variables.append(word)
        elif word not in _KEYWORDS:
            self.words.append(word)


def parse(line: str, folder: str = "") -> list[Command]:
    """The commands of a line that starts in `folder`. One that runs another is followed by that one."""
    return list(_commands(line, folder, None, 0))


def _commands(line: str, folder: str, outer: Command | None, depth: int) -> Iterator[Command]:
    scanner = _Scanner(line, outer)
    scanner.read_list(folder, depth)
    for command in scanner.commands:
        yield from _with_inner(command, depth)


def _with_inner(command: Command, depth: int) -> Iterator[Command]:
    yield command
    if depth >= _DEEPEST:
        return
    if script := _shell_script(command):
        command.is_wrapper = True
        yield from _commands(script, command.folder, command, depth + 1)
    elif words := _wrapped_words(command):
        command.is_wrapper = True
        inner = Command(command.folder, command)
        inner.variables, inner.stdin = [*command.variables], command.stdin
        for word in words:
            inner.add_word(word)
        yield from _with_inner(inner, depth + 1)


def _shell_script(command: Command) -> str:
    """The command line that a shell is given with -c or on stdin, or that `eval` is."""
    if command.program == "eval":
        return " ".join(command.arguments)
    if command.program not in _SHELLS:
        return ""
    operands = _after_options(command.arguments, _SHELL_OPTIONS_WITH_VALUE)
    if not operands:
        return command.stdin
    options = command.arguments[: -len(operands)]
    return operands[0] if any(option[:2] != "--" and "c" in option for option in options) else ""


def _wrapped_words(command: Command) -> list[str]:
    program, arguments = command.program, command.arguments
    if program in _SHELLS:
        # With -n, a shell only checks the script's syntax.
        return [] if arguments[:1] == ["-n"] else _after_options(arguments, _SHELL_OPTIONS_WITH_VALUE)
    if program.rstrip("0123456789.") == "python":
        return [] if {"-c", "-"}.intersection(arguments[:2]) else _after_options(arguments, "-W -X")
    if program == "find" and "-exec" in arguments:
        return arguments[arguments.index("-exec") + 1 :]
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return []
    if program in _WRAPPERS:
        words = _after_options(arguments, _WRAPPERS[program])
        return words[1:] if program == "timeout" else words
    if (name := " ".join([program, *arguments[:1]])) in _WRAPPERS:
        return _after_options(arguments[1:], _WRAPPERS[name])
    return []


def _after_options(words: list[str], options_with_value: str) -> list[str]:
    position = 0
    while position < len(words) and words[position].startswith("-"):
        position += 2 if words[position] in options_with_value.split() else 1
    return words[position:]


class _Scanner:
    def __init__(self, line: str, outer: Command | None, tokens_left: int = _MOST_TOKENS) -> None:
        self.commands: list[Command] = []
        self._line = line
        self._outer = outer
        self._position = 0
        self._tokens_left = tokens_left
        #: The command and the last line of each here-document that starts after the current line.
        self._here_documents: list[tuple[Command, str]] = []

    def read_list(self, folder: str, depth: int, *, is_in_brackets: bool = False) -> None:
        """Read commands up to the closing bracket, or the end. A `cd` among them holds only as far as that."""
        command = Command(folder, self._outer)
        redirection = ""
        while self._has_more(depth):
            token = _TOKEN.match(self._line, self._position)
            if token is None:
                word = self._read_word(command.folder, depth)
                if redirection:
                    self._redirect(command, redirection, word)
                else:
                    command.add_word(word)
                redirection = ""
                continue
            self._position = token.end()
            if token["redirection"]:
                redirection = token[0].lstrip("0123456789")
            elif token["opening"]:
                self.read_list(command.folder, depth + 1, is_in_brackets=True)
                redirection = ""
            elif token["closing"] and is_in_brackets:
                break
            elif token["separator"] or token["closing"]:
                finished, command, redirection = command, self._finish(command), ""
                if token[0] == "\n":
                    self._read_here_documents()
                elif token[0] == "|" and finished.words == ["cat"]:
                    self._pass_here_document(finished, command)
        self._finish(command)

    def _has_more(self, depth: int) -> bool:
        self._tokens_left -= 1
        if depth > _DEEPEST or self._tokens_left < 0:
            self._position = len(self._line)
        return self._position < len(self._line)

    def _finish(self, command: Command) -> Command:
        """Keep a command, and return an empty one to follow it."""
        if command.words or command.outputs:
            self.commands.append(command)
        folder = command.folder
        if command.program in ("cd", "pushd") and command.arguments:
            folder = os.path.join(folder, os.path.expanduser(command.arguments[-1].replace("\0", "")))
        return Command(folder, self._outer)

    def _read_word(self, folder: str, depth: int) -> str:
        """A word without its quotes. The commands that it substitutes are kept, and stand in it as `$`."""
        word = ""
        is_quoted = False
        while match := (_QUOTED_PIECE if is_quoted else _BARE_PIECE).match(self._line, self._position):
            piece, self._position = match[0], match.end()
            if piece == '"':
                is_quoted = not is_quoted
            elif piece == "$(":
                self.read_list(folder, depth + 1, is_in_brackets=True)
                word += "$"
            elif piece.startswith("`"):
                substituted = _Scanner(piece.strip("`"), self._outer, self._tokens_left)
                substituted.read_list(folder, depth + 1)
                self.commands += substituted.commands
                self._tokens_left = substituted._tokens_left
                word += "$"
            else:
                word += _unquoted(piece, is_in_quotes=is_quoted)
            if not self._has_more(depth):
                break
        return word

    def _redirect(self, command: Command, operator: str, word: str) -> None:
        if operator == "<<<":
            command.stdin = word
        elif operator.startswith("<<"):
            self._here_documents.append((command, word))
        elif operator == "<":
            command.inputs.append(word)
        elif not operator.endswith("&"):
            command.outputs.append(word)

    def _pass_here_document(self, cat: Command, reader: Command) -> None:
        """`cat <<EOF | python` is `python <<EOF`."""
        if self._here_documents and self._here_documents[-1][0] is cat:
            self._here_documents[-1] = (reader, self._here_documents[-1][1])

    def _read_here_documents(self) -> None:
        for command, last_line in self._here_documents:
            end = re.compile(rf"(?m)^\t*+{re.escape(last_line)}(?:\r?$|(?=\)))|\Z").search(self._line, self._position)
            assert end
            command.stdin, self._position = self._line[self._position : end.start()], end.end()
        self._here_documents.clear()


def _unquoted(piece: str, *, is_in_quotes: bool) -> str:
    if piece == "\\\n":
        return ""
    if piece.startswith("\\") and (not is_in_quotes or piece[1:] in '"\\`$'):
        return piece[1:]
    if not is_in_quotes and piece.startswith(("'", "$'")):
        return piece.partition("'")[2].removesuffix("'")
    return piece
