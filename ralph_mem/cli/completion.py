"""What the shell offers for ids, tags and types."""

from collections.abc import Iterable

import click
from click.shell_completion import CompletionItem

from ralph_mem.formats.render import label, one_line, printable
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.errors import RalphMemError
from ralph_mem.model.memory import Memory

_LOCK_SECONDS = 1


def ids(context: click.Context, incomplete: str) -> list[CompletionItem]:
    fitting = (memory for memory in _memories(context) if memory.id.startswith(incomplete))
    return [CompletionItem(one_line(memory.id), help=label(memory)) for memory in fitting]


def last_name(known: Iterable[str], incomplete: str) -> list[CompletionItem]:
    """The ways to complete the last name of a comma-separated list."""
    before, comma, start = incomplete.rpartition(",")
    return [CompletionItem(before + comma + printable(name)) for name in known if name.startswith(start)]


def stored_tags(context: click.Context) -> list[str]:
    tags: set[str] = set()
    for memory in _memories(context):
        tags.update(memory.tags)
    return sorted(tags)


def _memories(context: click.Context) -> list[Memory]:
    """All memories, or none if they cannot be read: a message would land in the line that the user is typing."""
    try:
        return MaskedWorkspace(context.meta.get("root"), lock_timeout=_LOCK_SECONDS).list(checked=False)
    except RalphMemError:
        return []
