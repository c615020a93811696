"""The options, arguments and value types that several commands have."""

from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.context import given_root
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.memory import SIGNAL_TYPES, MemoryType, Scope, distinct_tags

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Decorator = Callable[[Any], Any]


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
        from ralph_mem.cli import completion

        return completion.last_name(self._choices or completion.stored_tags(ctx), incomplete)


STORED_TYPE = click.Choice([kind.value for kind in MemoryType if kind not in SIGNAL_TYPES], case_sensitive=False)
SCOPE = click.Choice([scope.value for scope in Scope], case_sensitive=False)


def complete_id(context: click.Context, _parameter: click.Parameter, incomplete: str) -> "list[CompletionItem]":
    from ralph_mem.cli import completion

    return completion.ids(context, incomplete)


def id_argument(name: str = "id", **options: Any) -> Decorator:
    return click.argument(name, shell_complete=complete_id, **options)


def id_option(name: str, help: str) -> Decorator:
    return click.option(name, metavar="ID", shell_complete=complete_id, help=help)


def ids_option(name: str, help: str) -> Decorator:
    return click.option(name, metavar="ID", multiple=True, shell_complete=complete_id, help=f"{help} May be repeated.")


def shown_scope_option(help: str = "Look in this scope only.") -> Decorator:
    """--scope for a command that prints memories. Where they go to a file that git would commit, it is project."""
    return click.option("--scope", type=SCOPE, callback=_shareable_scope, help=help)


def _shareable_scope(context: click.Context, _parameter: click.Parameter, scope: str | None) -> str | None:
    path = context.params.get("path") or output.stdout_file()
    if path is None or context.resilient_parsing:
        return scope
    return MaskedWorkspace(given_root(), on_notice=output.notice).shareable_scope(path, scope)


def scope_option(*short_names: str, help: str = "Look in this scope only.") -> Decorator:
    return click.option(*short_names, "--scope", type=SCOPE, help=help)


def format_option(*formats: str, short: bool = False) -> Decorator:
    """--format, with table and json unless `formats` names others. The first is the default."""
    formats = formats or ("table", "json")
    names = ["-f", "--format"] if short else ["--format"]
    choice = click.Choice(formats, case_sensitive=False)
    return click.option(*names, type=choice, default=formats[0], help="How to print the result.")


def names_option(*names: str, help: str, choices: type[MemoryType] | None = None) -> Decorator:
    """An option that takes a comma-separated list, and may be repeated."""
    return click.option(*names, type=_Names(choices), multiple=True, callback=_join_lists, help=help)


def _join_lists(
    _context: click.Context, _parameter: click.Parameter, lists: tuple[tuple[str, ...], ...]
) -> tuple[str, ...]:
    return tuple(chain.from_iterable(lists))


memory_formats = format_option("table", "json", "markdown", "quiet")
types_option = names_option("-t", "--type", "types", choices=MemoryType, help="Only these types.")
tags_option = names_option("--tags", help="Only memories with any of these tags.")
local_option = click.option("--local", is_flag=True, help="Leave out what other worktrees have added.")
secret_option = click.option("--allow-secret", is_flag=True, help="Accept text that looks like a credential.")
semantic_option = click.option(
    "--semantic/--no-semantic", default=None, help="Rank by meaning too. It needs the extra `semantic`."
)
# It is read first, since --scope depends on it.
output_option = click.option(
    "-o", "--output", "path", type=click.Path(dir_okay=False), is_eager=True, help="Write to this file."
)
