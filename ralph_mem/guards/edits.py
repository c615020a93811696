"""The files that a shell command writes, as far as its words tell.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from ralph_mem.text.shell import Command

_WRITERS = frozenset("dos2unix ed ex nano shred sponge tee touch truncate unix2dos vi vim".split())
_REMOVERS = frozenset({"rm", "rmdir", "unlink", "git rm"})
_MOVERS = frozenset({"mv", "git mv"})
_COPIERS = frozenset("cp install ln rsync".split())
# With -i, these write the files that they would otherwise read.
_FILTERS = frozenset("awk gawk gsed perl ruby sed yq".split())
_IN_PLACE = r"-[Ealnprsuwz0-9]*i.*|--in-?place.*"
_REWRITING_OPTIONS = frozenset({"--write", "--fix", "--in-place"})
_OUTPUT_OPTIONS = {"curl": ("-o", "--output"), "sort": ("-o", "--output"), "wget": ("-O", "--output-document")}
_PATCH_HEADINGS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
_DIFF_HEADING = r"(?m)^(?:\+\+\+|---) (?:[ab]/)?([^\t\r\n]+)"

_INTERPRETERS = frozenset("bun deno node perl php python ruby".split())
_SCRIPT_OPTIONS = ("-c", "-e", "-r", "--eval", "eval")
# The mode stands among the arguments of `open`, which may have two more levels of brackets.
_SCRIPT_WRITES = r"""(?x)
    \bopen\b \ ?+ \(?+ (?: [^()\n] | \( (?: [^()\n] | \([^()\n]{0,80}+\) ){0,80}+ \) ){0,200}?
    ["'] (?: [wax][bt+]{0,2} | r[bt]?\+b? | >>?[^"'\n]{0,200} ) ["']
  | write_(?:text|bytes) | (?:write|append)(?:Text)?File | \b(?:File|IO|Bun)\.write | file_put_contents | inplace\s*=
  | \.unlink | \bos\.(?:remove|rename|replace|truncate) | \bshutil\.(?:move|copy|rmtree) | \b(?:rm|rename)Sync
"""
# A name in quotes. The first two forms only read the file.
_SCRIPT_NAME = r"""(?x)
    (?: \bopen | \breadFile\w* | \bFile\.read ) \( \s* ["'] [^"'\s]++ ["'] \s*
    (?: \) | ,\s* (?:["'](?:r[bt]?|utf-?8)["']|enc) )
  | ["'] [^"'\s]++ ["'] \) \.read
  | ["'] >{0,2} (?P<name>[^"'\s*?]++) (?=["'])
"""


def written_files(command: Command) -> Iterator[str]:
    """Each as a path from the command's folder. A folder that goes as a whole is followed by a glob for its files."""
    yield from command.outputs
    program, arguments, folder = command.program, command.arguments, ""
    if program == "git" and arguments:
        program, arguments = f"git {arguments[0]}", arguments[1:]
        folder = dict(pairwise(command.words)).get("-C", "")
    for name in _written_operands(program, arguments, os.path.join(command.folder, folder)):
        yield os.path.join(folder, name)
    if program in ("patch", "git apply") and not {"--check", "--dry-run"}.intersection(arguments):
        yield from re.findall(_DIFF_HEADING, command.stdin)
    yield from patched_files(command.stdin or " ".join(arguments)) if program == "apply_patch" else ()
    if program.rstrip("0123456789.") in _INTERPRETERS:
        yield from _written_by_script(command)


def patched_files(patch: str) -> list[str]:
    """Those of a patch in Codex's form."""
    return [line.partition(": ")[2].strip() for line in patch.splitlines() if line.startswith(_PATCH_HEADINGS)]


def _written_operands(program: str, arguments: list[str], folder: str) -> Iterator[str]:
    operands = [word for word in arguments if word and not word.startswith("-")]
    if not operands or {"--cached", "--staged", "--dry-run"}.intersection(arguments):
        return
    if program in _WRITERS or program == "git restore" or _rewrites_in_place(program, arguments):
        yield from _without_scripts(operands, arguments) if program in _FILTERS else operands
    elif program == "patch":
        yield from operands[:1] if "-i" not in arguments else ()
    elif program == "git checkout":
        yield from _checked_out(arguments, folder)
    elif program == "dd":
        yield from (word.removeprefix("of=") for word in operands if word.startswith("of="))
    elif program in _OUTPUT_OPTIONS:
        yield from (word for option, word in pairwise(arguments) if option in _OUTPUT_OPTIONS[program])
    elif program in _REMOVERS:
        yield from _removed(operands)
    elif program in _MOVERS or program in _COPIERS:
        *sources, target = operands
        yield from _removed(sources) if program in _MOVERS else ()
        if target.endswith("/") or os.path.isdir(os.path.join(folder, target)):
            yield from (os.path.join(target, os.path.basename(source.rstrip("/"))) for source in sources)
        else:
            yield target


def _rewrites_in_place(program: str, arguments: list[str]) -> bool:
    if program in _FILTERS:
        return any(re.fullmatch(_IN_PLACE, word) for word in arguments)
    return not _REWRITING_OPTIONS.isdisjoint(arguments) and program not in ("echo", "grep", "rg", "printf")


def _without_scripts(operands: list[str], arguments: list[str]) -> list[str]:
    """The `s/a/b/` of a filter looks like a path."""
    scripts = [word for option, word in pairwise(arguments) if option in ("-e", "-f")] or operands[:1]
    return [word for word in operands if word not in scripts]


def _checked_out(arguments: list[str], folder: str) -> list[str]:
    """Without `--`, a word that names no file may name a branch."""
    if "--" in arguments:
        return arguments[arguments.index("--") + 1 :]
    return [word for word in arguments if os.path.isfile(os.path.join(folder, word))]


def _removed(names: list[str]) -> list[str]:
    return [*names, *(os.path.join(name, "**") for name in names)]


def _written_by_script(command: Command) -> list[str]:
    """The files that an inline script names or is given, if it writes at all."""
    inline = [word for option, word in pairwise(command.arguments) if option in _SCRIPT_OPTIONS]
    script = "\n".join([*inline, "" if command.is_wrapper else command.stdin])
    if not script.strip() or not re.search(_SCRIPT_WRITES, script):
        return []
    given = [word for word in command.arguments if word not in inline and not word.startswith("-")]
    return [*given, *filter(None, re.findall(_SCRIPT_NAME, script))]
