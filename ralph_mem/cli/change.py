"""Change memories: edit, delete, restore and promote."""

import os
import sys
from typing import Any

import click

from ralph_mem.cli.context import locate_citation, open_workspace
from ralph_mem.cli.options import (
    STORED_TYPE,
    citations_option,
    command,
    id_argument,
    id_option,
    memory_formats,
    moment_options,
    names_option,
    scope_option,
    secret_option,
)
from ralph_mem.cli.output import show_each_memory, show_memories, show_memory
from ralph_mem.cli.streams import text_or_stdin
from ralph_mem.formats.render import counted


@command(
    "edit",
    "edit a101 --content 'Run the linter first' --tags build",
    "edit a101 --pin --add-tag ci --remove-tag build",
    "edit a101 --file src/auth.py:40-55",
    "edit a101",
    "edit",
)
@id_argument(required=False)
@click.option("--content", help="The new text, or - to read it from stdin.")
@click.option("--tags", multiple=True, metavar="A,B", help="The new tags, in place of the old.")
@names_option("--add-tag", "add_tags", help="Add a tag, and keep the others. May be repeated.")
@names_option("--remove-tag", "remove_tags", help="Remove a tag, and keep the others. May be repeated.")
@click.option("--pin/--no-pin", default=None, help="Whether agents get it at the start of every conversation.")
@click.option("-t", "--type", "memory_type", type=STORED_TYPE, help="The new type.")
@click.option("--title", help="The new title.")
@citations_option('The files to cite, in place of the old; "" cites none. A snippet keeps its code.')
@moment_options(' It replaces the old; "" clears it.')
@id_option(
    "--supersedes", 'Retire this memory from search and prime; "" brings back all that it retired.', multiple=True
)
@scope_option()
@secret_option
@memory_formats
def edit(
    id: str | None, files: tuple[str, ...], scope: str | None, allow_secret: bool, format: str, **changes: Any
) -> None:
    """Change a memory in place.

    With no options, $EDITOR opens the memory's text, and with no ID, the whole file. What you save is
    merged with whatever was written meanwhile.
    """
    workspace = open_workspace()
    for name in ("tags", "supersedes"):
        # An option that is not given leaves its part as it is, and an empty one clears it.
        changes[name] = ",".join(changes[name]) if changes[name] else None
    changes["before_command"] = changes["before_command"] or None
    changes["before_edit"] = [path and locate_citation(workspace.root, path) for path in changes["before_edit"]] or None
    if files:
        changes["files"] = [locate_citation(workspace.root, file) for file in files if file]
    if all(value in (None, ()) for value in changes.values()):
        memory = workspace.edit_in(_choose_editor(), id, scope=scope, allow_secret=allow_secret)
    elif id is None:
        raise click.UsageError("Missing argument 'ID'. Say which memory to change.")
    else:
        if changes["content"]:
            changes["content"] = text_or_stdin(changes["content"])
        memory = workspace.edit(id, scope=scope, allow_secret=allow_secret, **changes)
    if memory:
        show_memory(format, memory, f"Memory updated: {memory.id}")
    else:
        # The whole file was edited, so there is no one memory to show.
        show_memories(format, [], table=(), json={})


def _choose_editor() -> str:
    if editor := os.environ.get("VISUAL") or os.environ.get("EDITOR"):
        return editor
    if not sys.stdin.isatty():
        raise click.UsageError("Nothing to change. Pass --content or another option from --help, or set $EDITOR.")
    return "notepad" if os.name == "nt" else "vi"


@command("delete", "delete mem-1772400001-a101", "delete a101 a102", "delete a101 --hide", "delete --lost")
@id_argument("ids", nargs=-1, metavar="[ID...]")
@click.option("--purge", is_flag=True, help="Keep no copy, and drop any that the archive or the journal has.")
@click.option("--lost", is_flag=True, help="Only stop reporting what these memories, or all, have lost.")
@click.option("--hide", is_flag=True, help="Stop a memory that is only read here from being given in this clone.")
@scope_option()
@memory_formats
def delete(ids: tuple[str, ...], purge: bool, lost: bool, hide: bool, scope: str | None, format: str) -> None:
    """Move memories to the archive."""
    if lost and purge:
        raise click.UsageError("Give either --lost or --purge. --purge takes a lost memory's id too.")
    if hide and (lost or purge):
        raise click.UsageError("--hide does not go with --lost or --purge.")
    if lost:
        dismissed = open_workspace().dismiss_lost(*ids, scope=scope)
        show_memories(format, dismissed, table=f"Dismissed the losses of {counted(len(dismissed))}")
    elif ids and hide:
        show_each_memory(format, open_workspace().hide(*ids, scope=scope), "Memory hidden", ids)
    elif ids:
        deleted = open_workspace().delete_many(*ids, scope=scope, purge=purge)
        show_each_memory(format, deleted, "Memory deleted", ids)
    else:
        raise click.UsageError("Missing argument 'ID...'.")


@command("restore", "restore --last", "restore mem-1772400001-a101", "restore --lost")
@click.argument("ids", nargs=-1, metavar="[ID...]")
@click.option("--last", is_flag=True, help="Undo the last delete, gc, tidy, wipe or init --force.")
@click.option("--lost", is_flag=True, help="Put back what git or an editor has thrown away, of these memories or all.")
@scope_option()
@memory_formats
def restore(ids: tuple[str, ...], last: bool, lost: bool, scope: str | None, format: str) -> None:
    """Bring memories back from hiding, the archive, the journal or git's history."""
    if last == bool(ids or lost):
        raise click.UsageError("Give either an ID or --last, or --lost. `ralph-mem list --archived` shows the ids.")
    workspace = open_workspace()
    undeleted = set()
    if lost:
        undeleted = {loss.memory.id for loss in workspace.lost(scope=scope) if loss.is_deletion} if ids else set()
        restored = workspace.restore_lost(*ids, scope=scope)
    elif last:
        restored = workspace.restore(scope=scope)
    else:
        restored = [memory for id in ids for memory in workspace.restore(id, scope=scope)]
    lines = [f"Memory deleted again: {memory.id}" for memory in restored if memory.id in undeleted]
    back = [memory for memory in restored if memory.id not in undeleted]
    if back or not lines:
        lines.append(f"Memory restored: {back[0].id}" if len(back) == 1 else f"Restored {counted(len(back))}")
    show_memories(format, restored, table=lines)


@command("promote", "promote a101", "promote PAT-001 --to global", "promote a101 --to org-memory")
@id_argument()
@click.option(
    "--to",
    metavar="SCOPE|FOLDER",
    help="A scope, or an organisation's store. By default personal goes to project, and project to global.",
)
@scope_option()
@secret_option
@memory_formats
def promote(id: str, format: str, **options: Any) -> None:
    """Move a memory, with its votes, to another scope, or copy another worktree's here."""
    workspace = open_workspace()
    verb = "copied" if workspace.show(id, scope=options["scope"])[0].memory.branch else "moved"
    memory = workspace.promote(id, **options)
    show_memory(format, memory, f"Memory {verb} to {memory.origin or memory.scope}: {memory.id}")
