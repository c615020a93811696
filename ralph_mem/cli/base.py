"""The classes of all commands. They add --root and --color, examples in help, and text that starts with a dash.

click's own --help, --version and `Path` look up a translation when they are made, which loads `locale` and costs every
command 2 ms. So the options that every command has are made without them.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# In these, a word like -Werror is more likely part of the query than a run of short options.
_QUERY_COMMANDS = ("search", "prime")


class Command(click.Command):
    """`epilog` holds the examples, one on each line."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared: dict[str, Any] = {"expose_value": False, "is_eager": True, "callback": _keep_in_meta}
        when = click.Choice(["auto", "always", "never"])
        self.params += [
            click.Option(
                ["--root"], metavar="DIR", help="The project's folder.", shell_complete=_complete_folder, **shared
            ),
            click.Option(["--color"], type=when, help="When to use color.", **shared),
        ]

    def get_help_option(self, ctx: click.Context) -> click.Option:
        return self._help

    @cached_property
    def _help(self) -> click.Option:
        return printing_option(["-h", "--help"], click.Context.get_help, "Show this message and exit.")

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        examples = (self.epilog or "").splitlines()
        with formatter.section("Examples" if len(examples) > 1 else "Example"):
            formatter.write("".join(f"  {example}\n" for example in examples))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if isinstance(self, click.Group):
            return super().parse_args(ctx, args)
        return super().parse_args(ctx, self._options_then_texts(ctx, args))

    def _options_then_texts(self, context: click.Context, arguments: list[str]) -> list[str]:
        """The arguments with all text moved behind `--`, where click takes none of it for an option.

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
            elif not self._is_text(context, word):
                is_in_files = word == "--files"
                options.append(word)
                option, value = self._option_in(word)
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
        if not texts:
            return options
        return [*options, "--", *texts]

    def _is_text(self, context: click.Context, word: str) -> bool:
        """Whether a word is no option. "--force is unsafe" and "--jobs=4 is faster" are text; "--title=A b" is not."""
        if not word.startswith("-") or word == "-":
            return True
        if self.name in _QUERY_COMMANDS and len(word) > 2 and not word.startswith(("--", "-t")):
            return True
        name = word.partition("=")[0]
        if _has_space(name):
            return True
        return _has_space(word) and self._takes_text() and not self._has_option(context, name)

    def _takes_text(self) -> bool:
        return any(isinstance(parameter, click.Argument) for parameter in self.params)

    def _has_option(self, context: click.Context, name: str) -> bool:
        return any(name in parameter.opts + parameter.secondary_opts for parameter in self.get_params(context))

    def _option_in(self, word: str) -> tuple[click.Option | None, str | None]:
        """The option that a word names, if it takes a value, and the value if the word has it too."""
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
    command_class = Command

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


def command(name: str, *examples: str, **options: Any) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, epilog=_epilog(examples), **options)


def subcommand(parent: click.Group, name: str, *examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    return parent.command(name, epilog=_epilog(examples))


def group(name: str, help: str, *examples: str) -> Group:
    return Group(name, help=help, epilog=_epilog(examples))


def printing_option(names: list[str], text: Callable[[click.Context], str], help: str) -> click.Option:
    """A flag that prints a text and ends the command."""

    def show(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
        if is_given and not context.resilient_parsing:
            click.echo(text(context))
            context.exit()

    return click.Option(names, is_flag=True, expose_value=False, is_eager=True, callback=show, help=help)


def _complete_folder(_context: click.Context, _option: click.Parameter, incomplete: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    return [CompletionItem(incomplete, type="dir")]


def _epilog(examples: tuple[str, ...]) -> str:
    """One example on each line. One that does not name the program gets its name in front."""
    lines = []
    for example in examples:
        if "ralph-mem" in example:
            lines.append(example)
        else:
            lines.append(f"ralph-mem {example}")
    return "\n".join(lines)


def _keep_in_meta(context: click.Context, option: click.Parameter, value: str | None) -> None:
    """A group and its commands share `meta`, so the option counts before or after the command's name."""
    if value is not None:
        context.meta[str(option.name)] = value


def _has_space(word: str) -> bool:
    return any(map(str.isspace, word))
