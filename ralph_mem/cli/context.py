"""What a command works on: its workspace, and the paths that were typed in it."""

import glob
import os
from functools import partial
from pathlib import Path

import click

from ralph_mem.cli import output
from ralph_mem.formats.render import counted
from ralph_mem.masked_workspace import MaskedWorkspace


def given_root() -> Path | None:
    """The value of --root, whether it came before or after the command's name."""
    root = click.get_current_context().meta.get("root")
    return None if root is None else Path(root)


def open_workspace(memory_dir: str | None = None) -> MaskedWorkspace:
    """Return the command's workspace, wiped first if --wipe-project-memory was given.

    The wipe waits until here because --root may come after the command's name.
    """
    workspace = MaskedWorkspace(given_root(), on_warning=output.warning, on_notice=output.notice, memory_dir=memory_dir)
    context = click.get_current_context()
    if not os.path.exists(workspace.root):
        context.call_on_close(partial(_report_missing_root, workspace.root))
    if context.meta.pop("wipe", False):
        message = describe_wipe("project", len(workspace.wipe()))
        if context.parent:  # The command that follows has stdout to itself.
            output.notice(message)
        else:
            output.write(f"{message}\n")
    return workspace


def _report_missing_root(root: Path) -> None:
    """Say what became of a root that was not there when the command began, since it may be mistyped."""
    if os.path.exists(root):
        output.notice(f"Created the folder {root}, which did not exist.")
    else:
        output.warning(f"The folder {root} does not exist, so it has no memories. Check --root.")


def describe_wipe(scope: str, count: int) -> str:
    if not count:
        return f"No {scope} memory found to wipe."
    return f"{scope.capitalize()} memory wiped: {counted(count)} archived. {output.UNDO}"


def locate_citation(root: Path, citation: str) -> str:
    """Return a cited path as it was meant: from the working directory if it is there, else from the project's root."""
    here = Path(os.path.realpath(os.getcwd()))
    if "://" in citation or not here.is_relative_to(root):
        return citation
    without_lines = citation.rpartition(":")[0] or citation
    if (here / citation).exists() or (here / without_lines).exists():
        return str(here / citation)
    if here != root and any(glob.iglob(citation, root_dir=here, recursive=True)):
        return str(here / citation)
    return citation
