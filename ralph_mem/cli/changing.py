"""edit, delete, restore, promote, vote, verify, link and unlink."""

import os
import sys
from typing import Any

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import locate_citation, open_workspace
from ralph_mem.cli.options import (
    SCOPE,
    STORED_TYPE,
    format_option,
    id_argument,
    ids_option,
    memory_formats,
    scope_option,
    secret_option,
)
from ralph_mem.cli.results import ChangedMemories, ChangedMemory, Document, Message, present
from ralph_mem.cli.stdin import text_or_stdin
from ralph_mem.cli.wording import counted
from ralph_mem.model.memory import Memory

_VOTE_VALUES = {"up": 1, "down": -1}
_REVIEW_BELOW = 0.15


@command(
    "edit",
    'edit a101 --content "Run the linter first" --tags build',
    "edit a101 --file src/auth.py:40-55",
    "edit a101",
    "edit",
)
@id_argument(required=False)
@click.option("--content", help="The new text, or - to read it from stdin.")
@click.option("--tags", multiple=True, metavar="A,B", help="The new tags, in place of the old.")
@click.option("-t", "--type", "memory_type", type=STORED_TYPE, help="The new type.")
@click.option("--title", help="The new title.")
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="PATH[:LINE[-LINE]]",
    help='The files to cite, in place of the old; "" cites none. A snippet keeps its code.',
)
@ids_option("--supersedes", help='Retire this memory from search and prime; "" brings back all that it retired.')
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
    if files:
        changes["files"] = [locate_citation(workspace.root, file) for file in files if file]
    if all(value is None for value in changes.values()):
        memory = workspace.edit_in(_editor(), id, scope=scope, allow_secret=allow_secret)
    elif id is None:
        raise click.UsageError("Missing argument 'ID'. Say which memory to change.")
    else:
        if changes["content"]:
            changes["content"] = text_or_stdin(changes["content"])
        memory = workspace.edit(id, scope=scope, allow_secret=allow_secret, **changes)
    if memory:
        present(ChangedMemory(f"Memory updated: {memory.id}", memory), format)
    else:
        # The whole file was edited, so there is no one memory to show.
        present(Document({}), format)


def _editor() -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if editor:
        return editor
    if not sys.stdin.isatty():
        raise click.UsageError("Nothing to change. Pass --content, --tags, --type, --title or --file, or set $EDITOR.")
    return "notepad" if os.name == "nt" else "vi"


@command("delete", "delete mem-1772400001-a101", "delete a101 a102", "delete --lost")
@id_argument("ids", nargs=-1, metavar="[ID...]")
@click.option("--purge", is_flag=True, help="Keep no copy, and drop any that the archive or the journal has.")
@click.option("--lost", is_flag=True, help="Only stop reporting what these memories, or all, have lost.")
@scope_option()
@memory_formats
def delete(ids: tuple[str, ...], purge: bool, lost: bool, scope: str | None, format: str) -> None:
    """Move memories to the archive."""
    if lost and purge:
        raise click.UsageError("Give either --lost or --purge. --purge takes a lost memory's id too.")
    if lost:
        dismissed = open_workspace().dismiss_lost(*ids, scope=scope)
        present(ChangedMemories(f"Dismissed the losses of {counted(len(dismissed))}", dismissed), format)
    elif ids:
        deleted = open_workspace().delete_many(*ids, scope=scope, purge=purge)
        present(_each_changed("Memory deleted", deleted, ids), format)
    else:
        raise click.UsageError("Missing argument 'ID...'.")


def _each_changed(heading: str, memories: list[Memory], ids: tuple[str, ...]) -> ChangedMemories:
    """A line for each memory. The document is an object if one id was given, and otherwise a list."""
    message = "\n".join(f"{heading}: {memory.id}" for memory in memories)
    if len(ids) == 1:
        return ChangedMemory(message, memories[0])
    return ChangedMemories(message, memories)


@command("restore", "restore --last", "restore mem-1772400001-a101", "restore --lost")
@click.argument("ids", nargs=-1, metavar="[ID...]")
@click.option("--last", is_flag=True, help="Undo the last delete, gc, tidy, wipe or init --force.")
@click.option("--lost", is_flag=True, help="Put back what git or an editor has thrown away, of these memories or all.")
@scope_option()
@memory_formats
def restore(ids: tuple[str, ...], last: bool, lost: bool, scope: str | None, format: str) -> None:
    """Bring memories back from the archive, the journal or git's history."""
    if [bool(ids) or lost, last].count(True) != 1:
        raise click.UsageError("Give either an ID or --last, or --lost. `ralph-mem list --archived` shows the ids.")
    workspace = open_workspace()
    if lost:
        restored = workspace.restore_lost(*ids, scope=scope)
    elif last:
        restored = workspace.restore(scope=scope)
    else:
        restored = [memory for id in ids for memory in workspace.restore(id, scope=scope)]
    present(ChangedMemories(_restored_message(restored), restored), format)


def _restored_message(restored: list[Memory]) -> str:
    if len(restored) == 1:
        return f"Memory restored: {restored[0].id}"
    return f"Restored {counted(len(restored))}"


@command("promote", "promote a101", "promote PAT-001 --to global")
@id_argument()
@click.option("--to", type=SCOPE, help="By default personal goes to project, and project to global.")
@scope_option()
@secret_option
@memory_formats
def promote(id: str, format: str, **options: Any) -> None:
    """Move a memory, with its votes, to another scope, or copy another worktree's here."""
    present(PromotedMemory(open_workspace().promote(id, **options)), format)


class PromotedMemory(ChangedMemory):
    def __init__(self, memory: Memory) -> None:
        super().__init__(f"Memory moved to {memory.scope}: {memory.id}", memory)


@command("vote", "vote a101 up", 'vote a101 down --why "the flag is gone"', "vote PAT-001 down --from S3.5")
@id_argument()
@click.argument("direction", type=click.Choice(["up", "down"], case_sensitive=False))
@click.option("--from", "source", help="Who or what votes. It replaces an earlier vote from the same.")
@click.option("--why", help="The reason, which show, diff and log give.")
@scope_option()
@memory_formats
def vote(id: str, direction: str, format: str, **options: Any) -> None:
    """Say that a memory helped, or that it misled."""
    memory = open_workspace().vote(id, _VOTE_VALUES[direction], **options)
    present(VotedMemory(memory), format)


class VotedMemory(ChangedMemory):
    def __init__(self, memory: Memory) -> None:
        votes = memory.votes
        counts = f"positives={votes.positives}, negatives={votes.negatives}, evaluations={votes.evaluations}"
        super().__init__(f"{memory.id}: {counts}, wilson={votes.wilson:.2f}", memory)

    def document(self) -> dict[str, object]:
        return super().document() | {"wilson": round(self.memory.votes.wilson, 4)}

    def hint(self) -> str | None:
        votes = self.memory.votes
        if votes.negatives and votes.wilson < _REVIEW_BELOW:
            return "Its votes are low. Review it, then verify, edit or delete it."
        return None


@command("verify", "verify a101", "verify a101 a102")
@id_argument("ids", nargs=-1, required=True, metavar="ID...")
@scope_option()
@memory_formats
def verify(ids: tuple[str, ...], format: str, **options: Any) -> None:
    """Say that memories are still true.

    That settles the doubts that they have now, and moves their citations to where the code now is.
    """
    present(_each_changed("Memory verified", open_workspace().verify(*ids, **options), ids), format)


@command("link", 'link a101 a102 --why "explains the limit"')
@id_argument("source")
@id_argument("target")
@click.option("--why", help="The reason for the link.")
@format_option()
def link(source: str, target: str, why: str | None, format: str) -> None:
    """Link one memory to another."""
    start, end = open_workspace().link(source, target, why=why)
    present(_link_message("Linked", start, end), format)


@command("unlink", "unlink a101 a102")
@id_argument("source")
@id_argument("target")
@format_option()
def unlink(source: str, target: str, format: str) -> None:
    """Remove the link between two memories."""
    start, end = open_workspace().unlink(source, target)
    present(_link_message("Unlinked", start, end), format)


def _link_message(verb: str, start: Memory, end: Memory) -> Message:
    return Message(f"{verb}: {start.id} → {end.id}", {"from": start.id, "to": end.id})
