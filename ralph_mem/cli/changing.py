"""edit, delete, restore, promote, vote, link and unlink."""

import os
import sys
from typing import Any

import click

from ralph_mem.cli import base, output
from ralph_mem.formats import render
from ralph_mem.model.memory import Memory

_REVIEW_BELOW = 0.15


@base.command("edit", 'edit a101 --content "Run the linter first" --tags build', "edit a101", "edit")
@base.id_argument(required=False)
@click.option("--content", help="The new text, or - to read it from stdin.")
@click.option("--tags", type=base.NAMES, help="The new tags, in place of the old.")
@click.option("-t", "--type", "memory_type", type=base.STORED_TYPE, help="The new type.")
@click.option("--title", help="The new title.")
@base.scope_option()
@base.secret_option
@base.memory_formats
def edit(id: str | None, scope: str | None, allow_secret: bool, format: str, **changes: Any) -> None:
    """Change a memory in place.

    With no options, $EDITOR opens the memory's text, and with no ID, the whole file. What you save is
    merged with whatever was written meanwhile.
    """
    workspace = base.workspace()
    memory: Memory | None
    if all(value is None for value in changes.values()):
        memory = workspace.edit_in(_editor(), id, scope=scope, allow_secret=allow_secret)
    elif id is None:
        raise click.UsageError("Missing argument 'ID'. Say which memory to change.")
    else:
        changes["content"] = changes["content"] and base.text_or_stdin(changes["content"])
        memory = workspace.edit(id, scope=scope, allow_secret=allow_secret, **changes)
    if memory:
        output.result(memory, format, f"Memory updated: {memory.id}")
    elif format == "json":
        output.json({})


def _editor() -> str:
    if editor := os.environ.get("VISUAL") or os.environ.get("EDITOR"):
        return editor
    if not sys.stdin.isatty():
        raise click.UsageError("Nothing to change. Pass --content, --tags, --type or --title, or set $EDITOR.")
    return "notepad" if os.name == "nt" else "vi"


@base.command("delete", "delete mem-1772400001-a101")
@base.id_argument()
@click.option("--purge", is_flag=True, help="Keep no copy, and drop any that the archive has.")
@base.scope_option()
@base.memory_formats
def delete(id: str, format: str, **options: Any) -> None:
    """Move a memory to the archive."""
    memory = base.workspace().delete(id, **options)
    output.result(memory, format, f"Memory deleted: {memory.id}")


@base.command("restore", "restore --last", "restore mem-1772400001-a101")
@click.argument("id", required=False)
@click.option("--last", is_flag=True, help="Undo the last delete, gc, tidy, wipe or init --force.")
@base.scope_option()
@base.memory_formats
def restore(id: str | None, last: bool, scope: str | None, format: str) -> None:
    """Bring memories back from the archive."""
    if last == (id is not None):
        raise click.UsageError("Give either an ID or --last. `ralph-mem list --archived` shows the ids.")
    restored = base.workspace().restore(id, scope=scope)
    if format != "table":
        output.memories(restored, format)
    else:
        output.line(
            f"Memory restored: {restored[0].id}" if len(restored) == 1 else f"Restored {output.counted(len(restored))}"
        )


@base.command("promote", "promote a101", "promote PAT-001 --to global")
@base.id_argument()
@click.option("--to", type=base.SCOPE, help="By default personal goes to project, and project to global.")
@base.scope_option()
@base.secret_option
@base.memory_formats
def promote(id: str, format: str, **options: Any) -> None:
    """Move a memory, with its votes, to another scope."""
    report_promotion(base.workspace().promote(id, **options), format)


def report_promotion(memory: Memory, format: str) -> None:
    output.result(memory, format, f"Memory moved to {memory.scope}: {memory.id}")


@base.command("vote", "vote a101 up", "vote PAT-001 down --from S3.5")
@base.id_argument()
@click.argument("direction", type=click.Choice(["up", "down"], case_sensitive=False))
@click.option("--from", "source", help="Who or what votes. It replaces an earlier vote from the same.")
@base.scope_option()
@base.memory_formats
def vote(id: str, direction: str, format: str, **options: Any) -> None:
    """Say that a memory helped, or that it misled."""
    report_votes(base.workspace().vote(id, 1 if direction == "up" else -1, **options), format)


def report_votes(memory: Memory, format: str) -> None:
    votes = memory.votes
    if format == "json":
        output.json(render.memory_json(memory) | {"wilson": round(votes.wilson, 4)})
        return
    counts = f"positives={votes.positives}, negatives={votes.negatives}, evaluations={votes.evaluations}"
    output.result(memory, format, f"{memory.id}: {counts}, wilson={votes.wilson:.2f}")
    if votes.negatives and votes.wilson < _REVIEW_BELOW:
        output.notice("This memory is in doubt. Review it, then edit or delete it.")


@base.command("link", 'link a101 a102 --why "explains the limit"')
@base.id_argument("source")
@base.id_argument("target")
@click.option("--why", help="The reason for the link.")
@base.format_option()
def link(source: str, target: str, why: str | None, format: str) -> None:
    """Link one memory to another."""
    _report_link("Linked", base.workspace().link(source, target, why=why), format)


@base.command("unlink", "unlink a101 a102")
@base.id_argument("source")
@base.id_argument("target")
@base.format_option()
def unlink(source: str, target: str, format: str) -> None:
    """Remove the link between two memories."""
    _report_link("Unlinked", base.workspace().unlink(source, target), format)


def _report_link(verb: str, ends: tuple[Memory, Memory], format: str) -> None:
    if format == "json":
        output.json({"from": ends[0].id, "to": ends[1].id})
    else:
        output.line(f"{verb}: {ends[0].id} → {ends[1].id}")
