"""config list, get and set."""

import shlex

import click

from ralph_mem.cli.base import group, subcommand
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option, scope_option
from ralph_mem.cli.results import Message, Result, present
from ralph_mem.cli.tables import Row, table
from ralph_mem.model.settings import DEFINITIONS, Setting, spelled


def _complete_key(_context: click.Context, _parameter: click.Parameter, incomplete: str) -> list[str]:
    return [key for key in DEFINITIONS if key.startswith(incomplete)]


_key_argument = click.argument("key", shell_complete=_complete_key)

config = group("config", "Show and change settings.", "config set limits.fact 100")


@subcommand(config, "list", "config list")
@format_option()
def list_settings(format: str) -> None:
    """List the settings in force, and where each comes from."""
    present(_Settings(open_workspace().config_list()), format)


class _Settings(Result):
    def __init__(self, settings: list[Setting]) -> None:
        self._settings = settings

    def document(self) -> object:
        return [_setting_document(setting) for setting in self._settings]

    def text(self) -> str:
        return table(map(_setting_row, self._settings))


@subcommand(config, "get", "config get lock_timeout")
@_key_argument
@format_option()
def get(key: str, format: str) -> None:
    """Print the value of one setting."""
    setting = open_workspace().config_get(key)
    present(Message(spelled(setting.value), _setting_document(setting)), format)


@subcommand(config, "set", "config set auto_context false --scope personal")
@_key_argument
@click.argument("value")
@scope_option(help="Whose file to change; project by default, and personal for what a committed file may not set.")
@format_option()
def set_(key: str, value: str, scope: str | None, format: str) -> None:
    """Change one setting. The file's comments stay."""
    setting = open_workspace().config_set(key, value, scope=scope)
    message = f"Set {key} to {shlex.quote(spelled(setting.value))} in the {setting.scope} scope"
    present(Message(message, _setting_document(setting)), format)


def _setting_document(setting: Setting) -> dict[str, object]:
    return {"key": setting.key, "value": setting.value, "scope": setting.scope or "default"}


def _setting_row(setting: Setting) -> Row:
    return {
        "KEY": setting.key,
        "VALUE": spelled(setting.value) or '""',
        "SCOPE": setting.scope or "default",
        "MEANING": DEFINITIONS[setting.key].meaning,
    }
