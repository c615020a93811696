"""setup, config, hook, mcp, and the merge driver that git runs."""

import gc
import shlex
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import base, output
from ralph_mem.model.settings import DEFINITIONS, spelled

if TYPE_CHECKING:
    from ralph_mem.model.settings import Setting

_KEY = click.argument(
    "key", shell_complete=lambda _context, _key, start: [k for k in DEFINITIONS if k.startswith(start)]
)


@base.command("setup", "setup", "setup claude", "setup git --dry-run")
@click.argument(
    "name",
    required=False,
    type=click.Choice(["git", "claude", "codex", "cursor", "gemini", "ralph"], case_sensitive=False),
)
@click.option("--remove", is_flag=True, help="Take the wiring out again.")
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@base.format_option()
def setup(name: str | None, remove: bool, dry_run: bool, format: str) -> None:
    """Wire ralph-mem into git or an agent, or show what is wired."""
    rows: list[dict[str, Any]]
    if name:
        steps = base.workspace().setup(name, remove=remove, dry_run=dry_run)
        documents = [step._asdict() for step in steps]
        rows = [{"ACTION": "would be " * dry_run + step.action, "PATH": step.path} for step in steps]
    elif remove:
        raise click.UsageError("Say what to remove, as in `ralph-mem setup claude --remove`.")
    else:
        wirings = base.workspace().wiring()
        documents = [{"name": each.name, "found": each.is_found, "wired": each.parts} for each in wirings]
        rows = [
            {"NAME": n, "FOUND": "yes" if found else "no", "WIRED": ", ".join(parts) or "no"}
            for n, found, parts in wirings
        ]
    output.json(documents) if format == "json" else output.table(rows)


config = base.group("config", "Show and change settings.", "config set limits.fact 100")


@base.subcommand(config, "list", "config list")
@base.format_option()
def list_settings(format: str) -> None:
    """List the settings in force, and where each comes from."""
    settings = base.workspace().config_list()
    if format == "json":
        output.json(list(map(_document, settings)))
    else:
        output.table(
            [
                {
                    "KEY": key,
                    "VALUE": spelled(value) or '""',
                    "SCOPE": scope or "default",
                    "MEANING": DEFINITIONS[key].meaning,
                }
                for key, value, scope in settings
            ]
        )


@base.subcommand(config, "get", "config get lock_timeout")
@_KEY
@base.format_option()
def get(key: str, format: str) -> None:
    """Print the value of one setting."""
    setting = base.workspace().config_get(key)
    output.json(_document(setting)) if format == "json" else output.line(spelled(setting.value))


@base.subcommand(config, "set", "config set auto_context false --scope personal")
@_KEY
@click.argument("value")
@base.scope_option("Whose file to change; project by default, and personal for what a committed file may not set.")
@base.format_option()
def set_(key: str, value: str, scope: str | None, format: str) -> None:
    """Change one setting. The file's comments stay."""
    setting = base.workspace().config_set(key, value, scope=scope)
    if format == "json":
        output.json(_document(setting))
    else:
        output.line(f"Set {key} to {shlex.quote(spelled(setting.value))} in the {setting.scope} scope")


def _document(setting: "Setting") -> dict[str, object]:
    return {"key": setting.key, "value": setting.value, "scope": setting.scope or "default"}


@base.command("hook", 'echo \'{"hook_event_name": "SessionStart"}\' | ralph-mem hook claude')
@click.argument("agent", metavar="claude|codex|gemini|ralph")
def hook(agent: str) -> None:
    """Answer an agent's event on stdin. `setup` installs it, and it always exits 0."""
    from ralph_mem import hooks

    hooks.run(agent, base.given_root())


@base.command("mcp", "mcp")
def mcp() -> None:
    """Serve the memory over MCP on stdio. It needs the extra `mcp`."""
    from ralph_mem.mcp_server import build_server

    gc.enable()  # Unlike the other commands, this one runs for long.
    build_server(base.workspace().root).run()


@base.command("merge-driver", "merge-driver %O %A %B %P", hidden=True)
@click.argument("base_file", type=click.Path(path_type=Path))
@click.argument("ours", type=click.Path(path_type=Path))
@click.argument("theirs", type=click.Path(path_type=Path))
@click.argument("path")
def merge_driver(base_file: Path, ours: Path, theirs: Path, path: str) -> int:
    """Merge three versions of a memory file into OURS. Git runs this; see `setup git`."""
    from ralph_mem.git import driver

    outcome = driver.run(base_file, ours, theirs, PurePath(path))
    for message in [*outcome.notices, *(f"conflict in {name}" for name in outcome.conflicts)]:
        output.notice(f"ralph-mem: {path}: {message}")
    return driver.CONFLICT_EXIT if outcome.conflicts else 0
