"""Set up: init, setup, config, and the commands that agents and git run."""

from __future__ import annotations

import gc
import os
import shlex
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import click

from ralph_mem.cli import output
from ralph_mem.cli.context import given_root, open_workspace
from ralph_mem.cli.options import command, format_option, group, scope_option, subcommand
from ralph_mem.cli.output import Row, show, table
from ralph_mem.hook import run as run_hook
from ralph_mem.hooks.agents import AGENTS, HOOKED
from ralph_mem.model.settings import DEFINITIONS, Setting, spelled

if TYPE_CHECKING:
    from ralph_mem.setup.run import Wiring


@command("init", "init")
@click.option("--force", is_flag=True, help="Start afresh. `restore --last` brings the old file back.")
@scope_option(help="Whose file to create; project by default.")
@format_option()
def init(force: bool, scope: str | None, format: str) -> None:
    """Create the memory file, and set up git to merge it."""
    path = open_workspace().init(force=force, scope=scope)
    show(format, table=f"Initialized memories file at {path}", json={"path": str(path)})


@command(
    "setup", "setup", "setup claude", "setup claude --user", "setup docs", "setup git --dry-run", "setup pull-requests"
)
@click.argument(
    "name", required=False, type=click.Choice(["git", "pull-requests", "docs", *AGENTS], case_sensitive=False)
)
@click.option("--remove", is_flag=True, help="Take the wiring out again.")
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@click.option("--user", is_flag=True, help="Put the hooks in your home folder, for every project that has memory.")
@format_option()
def setup(name: str | None, remove: bool, dry_run: bool, user: bool, format: str) -> None:
    """Wire ralph-mem into git or an agent, or show what is wired.

    `pull-requests` is for teams that merge on a hosting site: changes then wait in files of their own for `fold`.
    `docs` finds the decision records, write-ups and rules that the project has, to read them where they are.
    """
    if name:
        steps = open_workspace().setup(name, remove=remove, dry_run=dry_run, user=user)
        rows = ({"ACTION": f"would be {step.action}" if dry_run else step.action, "PATH": step.path} for step in steps)
        show(format, table=table(rows), json=steps)
    elif remove:
        raise click.UsageError("Say what to remove, as in `ralph-mem setup claude --remove`.")
    elif user:
        raise click.UsageError("Say which agent, as in `ralph-mem setup claude --user`.")
    else:
        wirings = open_workspace().wiring()
        advice = "\n".join(f"{wiring.name}: {wiring.advice}" for wiring in wirings if wiring.advice)
        show(format, table=table(map(_wiring_row, wirings)), json=map(_wiring_json, wirings), hint=advice)


def _wiring_row(wiring: Wiring) -> Row:
    last_run = "never" if wiring.has_hooks else None
    if wiring.last_run:
        last_run = f"{wiring.last_run.astimezone():%Y-%m-%d %H:%M}"
    return {
        "NAME": wiring.name,
        "FOUND": "yes" if wiring.is_found else "no",
        "WIRED": ", ".join(wiring.parts) or "no",
        "HOOK RAN": last_run,
    }


def _wiring_json(wiring: Wiring) -> dict[str, object]:
    return {
        "name": wiring.name,
        "found": wiring.is_found,
        "wired": wiring.parts,
        "last_run": wiring.last_run and wiring.last_run.isoformat(timespec="seconds"),
        "advice": wiring.advice,
    }


config = group("config", "Show and change settings.", "config set limits.fact 100")
_key_argument = click.argument(
    "key", shell_complete=lambda _context, _parameter, start: [key for key in DEFINITIONS if key.startswith(start)]
)


@subcommand(config, "list", "config list")
@format_option()
def config_list(format: str) -> None:
    """List the settings in force, and where each comes from."""
    settings = open_workspace().config_list()
    show(format, table=table(map(_setting_row, settings)), json=map(_setting_json, settings))


@subcommand(config, "get", "config get lock_timeout")
@_key_argument
@format_option()
def config_get(key: str, format: str) -> None:
    """Print the value of one setting."""
    setting = open_workspace().config_get(key)
    show(format, table=spelled(setting.value), json=_setting_json(setting))


@subcommand(config, "set", "config set auto_context false --scope personal")
@_key_argument
@click.argument("value")
@scope_option(help="Whose file to change; project by default, and personal for what a committed file may not set.")
@format_option()
def config_set(key: str, value: str, scope: str | None, format: str) -> None:
    """Change one setting. The file's comments stay."""
    setting = open_workspace().config_set(key, value, scope=scope)
    message = f"Set {key} to {shlex.quote(spelled(setting.value))} in the {setting.scope} scope"
    show(format, table=message, json=_setting_json(setting))


def _setting_row(setting: Setting) -> Row:
    return {
        "KEY": setting.key,
        "VALUE": spelled(setting.value) or '""',
        "SCOPE": setting.scope or "default",
        "MEANING": DEFINITIONS[setting.key].meaning,
    }


def _setting_json(setting: Setting) -> dict[str, object]:
    return {"key": setting.key, "value": setting.value, "scope": setting.scope or "default"}


@command("hook", 'echo \'{"hook_event_name": "SessionStart"}\' | ralph-mem hook claude')
@click.argument("agent", metavar="|".join(HOOKED))
@click.option("--user", is_flag=True, help="Stay silent where a project has no memory, or has a hook of its own.")
@click.option("--plugin", is_flag=True, help="As --user, and also stay silent where your home folder has a hook.")
def hook(agent: str, user: bool, plugin: bool) -> None:
    """Answer an agent's event on stdin. `setup` installs it, and it always exits 0."""
    run_hook(agent, given_root(), is_user_wide=user, is_plugin=plugin)


@command("mcp", "mcp")
@click.option("--plugin", is_flag=True, help="Offer no tools where a project has no memory.")
def mcp(plugin: bool) -> None:
    """Serve the memory over MCP on stdio. It needs the extra `mcp`."""
    from ralph_mem.mcp.server import build_server

    # Unlike the other commands, this one runs for long. Collections need not look at what is loaded by now.
    gc.freeze()
    gc.enable()
    build_server(open_workspace().root, is_plugin=plugin).run()


@command("merge-driver", "merge-driver %O %A %B %P", hidden=True)
@click.argument("base_file", type=click.Path(path_type=Path))
@click.argument("ours", type=click.Path(path_type=Path))
@click.argument("theirs", type=click.Path(path_type=Path))
@click.argument("path")
def merge(base_file: Path, ours: Path, theirs: Path, path: str) -> int:
    """Merge three versions of a memory file into OURS. Git runs this; see `setup git`."""
    from ralph_mem.upkeep import merge_driver

    outcome = merge_driver.run(base_file, ours, theirs, PurePath(path), os.environ)
    for message in outcome.notices:
        output.notice(f"ralph-mem: {path}: {message}")
    for name in outcome.conflicts:
        output.notice(f"ralph-mem: {path}: conflict in {name}")
    return merge_driver.CONFLICT_EXIT if outcome.conflicts else 0
