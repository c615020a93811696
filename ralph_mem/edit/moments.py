"""Saying when a memory matters: its cue, and its guards."""

from collections.abc import Iterable
from typing import Any

from ralph_mem.edit.cite import from_root
from ralph_mem.guards.match import names_a_program
from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.memory import one_or_many
from ralph_mem.model.secrets import masked_text
from ralph_mem.project import Project

_Texts = Iterable[str] | str | None


def parse(project: Project, when: str | None, before_command: _Texts, before_edit: _Texts) -> dict[str, Any]:
    """The fields of `Memory` for those that are not None. A single string is one guard, whatever commas it has."""
    fields: dict[str, Any] = {}
    if when is not None:
        fields["when"] = " ".join(when.split()) or None
    if before_command is not None:
        fields["before_command"] = tuple(dict.fromkeys(map(_parse_command, _listed(before_command))))
    if before_edit is not None:
        paths = (from_root(project.root, path, "guarded") for path in _listed(before_edit))
        fields["before_edit"] = tuple(dict.fromkeys(paths))
    return fields


def _listed(texts: Iterable[str] | str) -> list[str]:
    return [text for each in one_or_many(texts) if (text := each.strip())]


def _parse_command(written: str) -> str:
    command = written.strip("`").removeprefix("$ ")
    if command.startswith("-") or not names_a_program(command):
        raise InvalidInputError(
            f"The guard {masked_text(written)[:60]!r} names no program. Write it as it is run, as in 'git stash'."
        )
    return command
