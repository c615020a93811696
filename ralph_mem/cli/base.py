"""What every command shares: --root and --color, examples in help, and the common options."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ralph_mem.cli import output
from ralph_mem.errors import InvalidInputError, RalphMemError, ignore
from ralph_mem.formats.render import label, one_line, printable
from ralph_mem.model.limits import MAX_TEXT_BYTES, MEBIBYTE
from ralph_mem.model.memory import SIGNAL_TYPES, MemoryType, Scope, distinct_tags
from ralph_mem.workspace import Workspace

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

UNDO = "`ralph-mem restore --last` undoes this."

# In these, a word like -Werror is more likely part of the query than a run of short options.
_TAKE_A_QUERY = ("search", "prime")

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[str(option.name)] = value


class Command(click.Command):
    """`epilog` holds the examples, one on each line."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared: dict[str, Any] = {"expose_value": False, "is_eager": True, "callback": _remember}
        self.params += [
            click.Option(["--root"], type=click.Path(), metavar="DIR", help="The project's folder.", **shared),
            click.Option(
                ["--color"], type=click.Choice(["auto", "always", "never"]), help="When to use color.", **shared
            ),
        ]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples" if "\n" in (self.epilog or "") else "Example"):
            formatter.write("".join(f"  {line}\n" for line in (self.epilog or "").splitlines()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if isinstance(self, click.Group) else self._as_meant(args))

    def _as_meant(self, args: list[str]) -> list[str]:
        """Take "--force is unsafe" for text rather than an option, and let --files have many values."""
        valued = {
            name for each in self.params if isinstance(each, click.Option) and not each.is_flag for name in each.opts
        }
        options: list[str] = []
        texts: list[str] = []
        in_files = False
        words = iter(args)
        for word in words:
            is_text = not word.startswith("-") or word == "-" or any(map(str.isspace, word.partition("=")[0]))
            is_text = is_text or (self.name in _TAKE_A_QUERY and len(word) > 2 and word[:2] not in ("--", "-t"))
            if word == "--":
                texts += words
            elif not is_text:
                in_files = word == "--files"
                options += [word, value] if word in valued and (value := next(words, None)) is not None else [word]
            elif in_files and not any(map(str.isspace, word)):
                options += ["--files", word]
            else:
                texts.append(word)
        is_value_missing = args[-1:] == options[-1:] and args[-1:] != [] and args[-1] in valued
        return [*options, "--", *texts] if texts and not is_value_missing else options


class Group(Command, click.Group):
    command_class = Command


def command(name: str, *examples: str, **options: Any) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, epilog=_examples(examples), **options)


def subcommand(parent: click.Group, name: str, *examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    return parent.command(name, epilog=_examples(examples))


def group(name: str, help: str, *examples: str) -> Group:
    return Group(name, help=help, epilog=_examples(examples))


def _examples(examples: tuple[str, ...]) -> str:
    return "\n".join(each if "ralph-mem" in each else f"ralph-mem {each}" for each in examples)


def given_root() -> Path | None:
    """The value of --root, whether it came before or after the command's name."""
    root = click.get_current_context().meta.get("root")
    if root is None:
        return None
    return Path(root)


def workspace(memory_dir: str | None = None) -> Workspace:
    meta = click.get_current_context().meta
    found = Workspace(meta.get("root"), on_warning=output.warning, on_notice=output.notice, memory_dir=memory_dir)
    # Done here because --root may come after the subcommand.
    if meta.pop("wipe", False):
        is_alone = click.get_current_context().parent is None
        (output.line if is_alone else output.notice)(wiped_message(Scope.PROJECT, len(found.wipe())))
    return found


def wiped_message(scope: str, count: int) -> str:
    if not count:
        return f"No {scope} memory found to wipe."
    return f"{scope.capitalize()} memory wiped: {output.counted(count)} archived. {UNDO}"


class _Names(click.ParamType):  # type: ignore[type-arg]  # Older versions of click take no parameter.
    """A comma-separated list. With `choices`, each name must be one of them."""

    name = "a,b"

    def __init__(self, choices: type[MemoryType] | None = None) -> None:
        self._choices = choices

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, ...]:
        try:
            return tuple(map(self._choices or str, distinct_tags(value)))
        except InvalidInputError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        before, comma, start = incomplete.rpartition(",")
        known = self._choices or sorted({tag for memory in _for_completion(ctx) for tag in memory.tags})
        return [CompletionItem(before + comma + printable(name)) for name in known if name.startswith(start)]


def complete_id(context: click.Context, _parameter: click.Parameter, incomplete: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    fitting = (memory for memory in _for_completion(context) if memory.id.startswith(incomplete))
    return [CompletionItem(one_line(memory.id), help=label(memory)) for memory in fitting]


def _for_completion(context: click.Context) -> list[Any]:
    try:
        return Workspace(context.meta.get("root"), on_warning=ignore, lock_timeout=1).list()
    except RalphMemError:
        return []


NAMES = _Names()
STORED_TYPE = click.Choice([kind.value for kind in MemoryType if kind not in SIGNAL_TYPES], case_sensitive=False)
SCOPE = click.Choice([scope.value for scope in Scope], case_sensitive=False)


def _joined(
    _context: click.Context, _parameter: click.Parameter, lists: tuple[tuple[str, ...], ...]
) -> tuple[str, ...]:
    return tuple(name for names in lists for name in names)


def id_argument(name: str = "id", **options: Any) -> Decorator[Any]:
    return click.argument(name, shell_complete=complete_id, **options)


def scope_option(help: str = "Look in this scope only.", name: str = "--scope") -> Decorator[Any]:
    return click.option(*dict.fromkeys([name, "--scope"]), "scope", type=SCOPE, help=help)


def format_option(*formats: str, short: bool = False) -> Decorator[Any]:
    """The first format is the default."""
    names = ["-f", "--format"] if short else ["--format"]
    choice = click.Choice(formats or ("table", "json"), case_sensitive=False)
    return click.option(*names, type=choice, default=(formats or ("table",))[0], help="How to print the result.")


def names_option(*names: str, help: str, choices: type[MemoryType] | None = None) -> Decorator[Any]:
    return click.option(*names, type=_Names(choices), multiple=True, callback=_joined, help=help)


memory_formats = format_option("table", "json", "markdown", "quiet")
types_option = names_option("-t", "--type", "types", choices=MemoryType, help="Only these types.")
tags_option = names_option("--tags", help="Only memories with any of these tags.")
local_option = click.option("--local", is_flag=True, help="Leave out what other worktrees have added.")
secret_option = click.option("--allow-secret", is_flag=True, help="Accept text that looks like a credential.")


def text_or_stdin(text: str) -> str:
    return read_stdin() if text == "-" else text


def read_stdin() -> str:
    from ralph_mem.formats.text import Text

    # Twice the limit, since UTF-16 is accepted.
    raw = sys.stdin.buffer.read(2 * MAX_TEXT_BYTES + 5)
    if len(raw) > 2 * MAX_TEXT_BYTES + 4:
        raise InvalidInputError(f"The text is over the limit of {MAX_TEXT_BYTES // MEBIBYTE} MiB.")
    text = (Text(raw).data if b"\n" in raw else raw.removeprefix(b"\xef\xbb\xbf")).decode(errors="surrogateescape")
    return text.removesuffix("\r\n") if text.endswith("\r\n") else text.removesuffix("\n")


def from_here(root: Path, citation: str) -> str:
    """A path as typed: from the working directory if it is there, else from the project's root."""
    here = Path(os.path.realpath(os.getcwd()))
    is_here = here.is_relative_to(root) and any(
        (here / part).exists() for part in (citation, citation.rpartition(":")[0] or citation)
    )
    return str(here / citation) if is_here and "://" not in citation else citation
