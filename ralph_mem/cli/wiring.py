"""setup, hook, mcp, and the merge driver that git runs."""

import gc
import os
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import click

from ralph_mem.cli import output
from ralph_mem.cli.base import command
from ralph_mem.cli.context import given_root, open_workspace
from ralph_mem.cli.options import format_option
from ralph_mem.cli.results import Result, present
from ralph_mem.cli.tables import Row, table
from ralph_mem.hooks.agents import AGENTS, HOOKED

if TYPE_CHECKING:
    from ralph_mem.setup.plan import Step
    from ralph_mem.setup.run import Wiring


@command(
    "setup", "setup", "setup claude", "setup claude --user", "setup docs", "setup git --dry-run", "setup pull-requests"
)
@click.argument(
    "name",
    required=False,
    type=click.Choice(["git", "pull-requests", "docs", *AGENTS], case_sensitive=False),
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
        present(_Steps(steps, dry_run=dry_run), format)
    elif remove:
        raise click.UsageError("Say what to remove, as in `ralph-mem setup claude --remove`.")
    elif user:
        raise click.UsageError("Say which agent, as in `ralph-mem setup claude --user`.")
    else:
        present(_Wirings(open_workspace().wiring()), format)


class _Steps(Result):
    def __init__(self, steps: "list[Step]", *, dry_run: bool) -> None:
        self._steps = steps
        self._dry_run = dry_run

    def document(self) -> object:
        return [step._asdict() for step in self._steps]

    def text(self) -> str:
        return table({"ACTION": self._action_text(step), "PATH": step.path} for step in self._steps)

    def _action_text(self, step: "Step") -> str:
        if self._dry_run:
            return f"would be {step.action}"
        return step.action


class _Wirings(Result):
    def __init__(self, wirings: "list[Wiring]") -> None:
        self._wirings = wirings

    def document(self) -> object:
        return [_wiring_document(wiring) for wiring in self._wirings]

    def text(self) -> str:
        return table(map(_wiring_row, self._wirings))

    def hint(self) -> str:
        return "\n".join(f"{wiring.name}: {wiring.advice}" for wiring in self._wirings if wiring.advice)


def _wiring_document(wiring: "Wiring") -> dict[str, object]:
    last_run = None
    if wiring.last_run:
        last_run = wiring.last_run.isoformat(timespec="seconds")
    return {
        "name": wiring.name,
        "found": wiring.is_found,
        "wired": wiring.parts,
        "last_run": last_run,
        "advice": wiring.advice,
    }


def _wiring_row(wiring: "Wiring") -> Row:
    return {
        "NAME": wiring.name,
        "FOUND": "yes" if wiring.is_found else "no",
        "WIRED": ", ".join(wiring.parts) or "no",
        "HOOK RAN": _last_run_text(wiring),
    }


def _last_run_text(wiring: "Wiring") -> str:
    if wiring.last_run:
        return f"{wiring.last_run.astimezone():%Y-%m-%d %H:%M}"
    if wiring.has_hooks:
        return "never"
    return ""


@command("hook", 'echo \'{"hook_event_name": "SessionStart"}\' | ralph-mem hook claude')
@click.argument("agent", metavar="|".join(HOOKED))
@click.option("--user", is_flag=True, help="Stay silent where a project has no memory, or has a hook of its own.")
def hook(agent: str, user: bool) -> None:
    """Answer an agent's event on stdin. `setup` installs it, and it always exits 0."""
    from ralph_mem.hook import run

    run(agent, given_root(), is_user_wide=user)


@command("mcp", "mcp")
def mcp() -> None:
    """Serve the memory over MCP on stdio. It needs the extra `mcp`."""
    from ralph_mem.mcp.server import build_server

    gc.enable()  # Unlike the other commands, this one runs for long.
    build_server(open_workspace().root).run()


@command("merge-driver", "merge-driver %O %A %B %P", hidden=True)
@click.argument("base_file", type=click.Path(path_type=Path))
@click.argument("ours", type=click.Path(path_type=Path))
@click.argument("theirs", type=click.Path(path_type=Path))
@click.argument("path")
def merge_driver(base_file: Path, ours: Path, theirs: Path, path: str) -> int:
    """Merge three versions of a memory file into OURS. Git runs this; see `setup git`."""
    from ralph_mem.upkeep.merge_driver import CONFLICT_EXIT
    from ralph_mem.upkeep.merge_driver import run as run_driver

    outcome = run_driver(base_file, ours, theirs, PurePath(path), os.environ)
    for message in outcome.notices:
        output.notice(f"ralph-mem: {path}: {message}")
    for name in outcome.conflicts:
        output.notice(f"ralph-mem: {path}: conflict in {name}")
    return CONFLICT_EXIT if outcome.conflicts else 0
