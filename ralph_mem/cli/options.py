"""How commands are declared and parsed, the options that several share, and the shell's completion of their values."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import output, streams
from ralph_mem.cli.context import given_root
from ralph_mem.formats.render import label, one_line, printable
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.errors import InvalidInputError, RalphMemError
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, distinct_tags

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Decorator = Callable[[Any], Any]

STORED_TYPE = click.Choice([kind.value for kind in MemoryType if kind not in SIGNAL_TYPES], case_sensitive=False)
SCOPE = click.Choice([scope.value for scope in Scope], case_sensitive=False)

# In these, a word like -Werror is more likely part of the query than a run of short options.
_QUERY_COMMANDS = ("search", "prime")
_COMPLETION_LOCK_SECONDS = 1


class Command(click.Command):
    """A command with --root and --color, examples in its help, and text that may start with a dash."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared: dict[str, Any] = {"expose_value": False, "is_eager": True, "callback": _keep_in_meta}
        self.params += [
            click.Option(["--root"], metavar="DIR", help="The project's folder.", shell_complete=_folders, **shared),
            click.Option(
                ["--color"], type=click.Choice(["auto", "always", "never"]), help="When to use color.", **shared
            ),
        ]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        examples = (self.epilog or "").splitlines()
        with formatter.section("Examples" if len(examples) > 1 else "Example"):
            formatter.write("".join(f"  {example}\n" for example in examples))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not isinstance(self, click.Group):
            args = self._move_texts_last(ctx, args)
        return super().parse_args(ctx, args)

    def _move_texts_last(self, context: click.Context, arguments: list[str]) -> list[str]:
        """Move all text behind `--`, where click takes none of it for an option.

        Each further value of --files gets a --files of its own, since click gives an option a fixed number of values.
        """
        options: list[str] = []
        texts: list[str] = []
        values: dict[click.Option, str] = {}
        is_in_files = False
        words = iter(arguments)
        for word in words:
            if word == "--":
                texts += words
            elif not self._is_text(word):
                is_in_files = word == "--files"
                options.append(word)
                option, value = self._split_option(word)
                if option and value is None:
                    value = next(words, None)
                    if value is None:
                        # Click reports the missing value only if nothing follows the option.
                        return options
                    options.append(value)
                # Click would keep only the last.
                if option and not option.multiple and values.setdefault(option, value or "") != value:
                    raise click.UsageError(f"{option.opts[-1]} takes one value, and was given two.", context)
            elif is_in_files and not _has_space(word):
                options += ["--files", word]
            else:
                texts.append(word)
        return [*options, "--", *texts] if texts else options

    def _is_text(self, word: str) -> bool:
        """Whether a word is no option. "--force is unsafe" and "--jobs=4 is faster" are text; "--title=A b" is not."""
        if not word.startswith("-") or word == "-":
            return True
        if self.name in _QUERY_COMMANDS and len(word) > 2 and not word.startswith(("--", "-t")):
            return True
        name = word.partition("=")[0]
        if _has_space(name):
            return True
        takes_text = any(isinstance(parameter, click.Argument) for parameter in self.params)
        is_known = any(name in parameter.opts + parameter.secondary_opts for parameter in self.params)
        return _has_space(word) and takes_text and not is_known

    def _split_option(self, word: str) -> tuple[click.Option | None, str | None]:
        """Return the option that a word names, if it takes a value, and the value if the word has it too."""
        if word.startswith("--"):
            name, equals, rest = word.partition("=")
            value = rest if equals else None
        else:
            name, value = word[:2], word[2:] or None
        for parameter in self.params:
            if isinstance(parameter, click.Option) and name in parameter.opts and not parameter.is_flag:
                return parameter, value
        return None, None


class Group(Command, click.Group):
    """A command with subcommands, which suggests one for a mistyped name."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if ctx.resilient_parsing or name.startswith("-") or self.get_command(ctx, name):
            return super().resolve_command(ctx, args)
        from difflib import get_close_matches

        message = f"No such command {name!r}."
        if close := get_close_matches(name.lower(), self.list_commands(ctx), n=1):
            message += f" Did you mean {close[0]!r}?"
        raise click.UsageError(message, ctx)


def command(name: str, *examples: str, **options: Any) -> Decorator:
    return click.command(name, cls=Command, epilog=_format_examples(examples), **options)


def subcommand(parent: Group, name: str, *examples: str) -> Decorator:
    return parent.command(name, cls=Command, epilog=_format_examples(examples))


def group(name: str, help: str, *examples: str) -> Group:
    return Group(name, help=help, epilog=_format_examples(examples))


def _format_examples(examples: tuple[str, ...]) -> str:
    """One example on each line. One that does not name the program gets its name in front."""
    return "\n".join(example if "ralph-mem" in example else f"ralph-mem {example}" for example in examples)


def _keep_in_meta(context: click.Context, option: click.Parameter, value: str | None) -> None:
    """A group and its commands share `meta`, so the option counts before or after the command's name."""
    if value is not None:
        context.meta[str(option.name)] = value


def _has_space(word: str) -> bool:
    return any(map(str.isspace, word))


# Values, and their completion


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

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        known = self._choices or sorted({tag for memory in _read_memories(ctx) for tag in memory.tags})
        before, comma, start = incomplete.rpartition(",")
        return [_offer(before + comma + printable(name)) for name in known if name.startswith(start)]


def _offer(value: str, **options: Any) -> CompletionItem:
    from click.shell_completion import CompletionItem

    return CompletionItem(value, **options)


def _folders(_context: click.Context, _parameter: click.Parameter, incomplete: str) -> list[CompletionItem]:
    return [_offer(incomplete, type="dir")]


def _ids(context: click.Context, _parameter: click.Parameter, incomplete: str) -> list[CompletionItem]:
    fitting = (memory for memory in _read_memories(context) if memory.id.startswith(incomplete))
    return [_offer(one_line(memory.id), help=label(memory)) for memory in fitting]


def _read_memories(context: click.Context) -> list[Memory]:
    """All memories, or none if they cannot be read: a message would land in the line that the user is typing."""
    try:
        return MaskedWorkspace(context.meta.get("root"), lock_timeout=_COMPLETION_LOCK_SECONDS).list(checked=False)
    except RalphMemError:
        return []


# Shared options


def id_argument(name: str = "id", **options: Any) -> Decorator:
    return click.argument(name, shell_complete=_ids, **options)


def id_option(name: str, help: str, *, multiple: bool = False) -> Decorator:
    if multiple:
        help += " May be repeated."
    return click.option(name, metavar="ID", multiple=multiple, shell_complete=_ids, help=help)


def citations_option(help: str) -> Decorator:
    return click.option("--file", "files", multiple=True, metavar="PATH[:LINE[-LINE]]", help=help)


def moment_options(more: str = "") -> Decorator:
    """--when and the guards. `more` ends the help of each."""
    when = click.option(
        "--when", metavar="TEXT", help=f"15 to 25 words: the tasks, symptoms and synonyms that should find it.{more}"
    )
    before_command = click.option(
        "--before-command", multiple=True, metavar="COMMAND", help=f"Hold an agent once before it runs this.{more}"
    )
    before_edit = click.option(
        "--before-edit",
        multiple=True,
        metavar="PATH",
        help=f"The same before it edits this path or glob.{more}",
    )
    return lambda function: when(before_command(before_edit(function)))


def names_option(*names: str, help: str, choices: type[MemoryType] | None = None) -> Decorator:
    """An option that takes a comma-separated list, and may be repeated."""

    def join(_context: click.Context, _parameter: click.Parameter, lists: list[list[str]]) -> tuple[str, ...]:
        return tuple(chain.from_iterable(lists))

    return click.option(*names, type=_Names(choices), multiple=True, callback=join, help=help)


def scope_option(*short_names: str, help: str = "Look in this scope only.") -> Decorator:
    return click.option(*short_names, "--scope", type=SCOPE, help=help)


def shown_scope_option(help: str = "Look in this scope only.") -> Decorator:
    """--scope for a command that prints memories. Where they go to a file that git would commit, it is project."""

    def narrow(context: click.Context, _parameter: click.Parameter, scope: str | None) -> str | None:
        path = context.params.get("path") or streams.stdout_file()
        if path is None or context.resilient_parsing:
            return scope
        return MaskedWorkspace(given_root(), on_notice=output.notice).shareable_scope(path, scope)

    return click.option("--scope", type=SCOPE, callback=narrow, help=help)


def format_option(*formats: str, short: bool = False) -> Decorator:
    """--format, with table and json unless `formats` names others. The first is the default."""
    formats = formats or ("table", "json")
    names = ["-f", "--format"] if short else ["--format"]
    choice = click.Choice(formats, case_sensitive=False)
    return click.option(*names, type=choice, default=formats[0], help="How to print the result.")


memory_formats = format_option("table", "json", "markdown", "quiet")
types_option = names_option("-t", "--type", "types", choices=MemoryType, help="Only these types.")
tags_option = names_option("--tags", help="Only memories with any of these tags.")
secret_option = click.option("--allow-secret", is_flag=True, help="Accept text that looks like a credential.")
# It is read first, since --scope depends on it.
output_option = click.option(
    "-o", "--output", "path", type=click.Path(dir_okay=False), is_eager=True, help="Write to this file."
)
