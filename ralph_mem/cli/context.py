"""Where a command runs: its workspace, and the paths that were typed in it."""

import os
from functools import partial
from pathlib import Path

import click

from ralph_mem.cli import output
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.memory import Scope


def given_root() -> Path | None:
    """The value of --root, whether it came before or after the command's name."""
    root = click.get_current_context().meta.get("root")
    if root is None:
        return None
    return Path(root)


def open_workspace(memory_dir: str | None = None) -> MaskedWorkspace:
    """The command's workspace, wiped first if --wipe-project-memory was given.

    The wipe waits until here because --root may come after the command's name.
    """
    workspace = MaskedWorkspace(given_root(), on_warning=output.warning, on_notice=output.notice, memory_dir=memory_dir)
    context = click.get_current_context()
    if not os.path.exists(workspace.root):
        context.call_on_close(partial(_report_missing_root, workspace.root))
    if context.meta.pop("wipe", False):
        _wipe_project_memory(workspace)
    return workspace


def _report_missing_root(root: Path) -> None:
    """Say what became of a root that was not there when the command began, since it may be mistyped."""
    if os.path.exists(root):
        output.notice(f"Created the folder {root}, which did not exist.")
    else:
        output.warning(f"The folder {root} does not exist, so it has no memories. Check --root.")


def _wipe_project_memory(workspace: MaskedWorkspace) -> None:
    from ralph_mem.cli.wording import wiped_message

    message = wiped_message(Scope.PROJECT, len(workspace.wipe()))
    is_before_a_command = click.get_current_context().parent is not None
    if is_before_a_command:
        output.notice(message)
    else:
        output.write(output.line(message))


def locate_citation(root: Path, citation: str) -> str:
    """A cited path as it was meant: from the working directory if it is there, else from the project's root."""
    here = Path(os.path.realpath(os.getcwd()))
    if "://" in citation or not here.is_relative_to(root):
        return citation
    without_lines = citation.rpartition(":")[0] or citation
    if (here / citation).exists() or (here / without_lines).exists():
        return str(here / citation)
    if here != root and _matches_any(here, citation):
        return str(here / citation)
    return citation


def _matches_any(folder: Path, pattern: str) -> bool:
    import glob

    return any(glob.iglob(pattern, root_dir=folder, recursive=True))
