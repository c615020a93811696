"""The parts of an agent's wiring as edits to files, and which of them are in place."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ralph_mem.agents.edits import Edit
from ralph_mem.agents.instructions import InstructionBlock, MovedBlock, file_for_block
from ralph_mem.agents.json_settings import JsonHooks, JsonPermissions, JsonServer
from ralph_mem.agents.plans import Plan, read_inside
from ralph_mem.agents.ralph_config import RalphConfig
from ralph_mem.agents.registry import AGENTS, Agent
from ralph_mem.agents.toml_settings import TomlServer
from ralph_mem.errors import StorageError
from ralph_mem.files.templates import template
from ralph_mem.formats.text import Text


def project_edits(root: Path, agent: Agent) -> list[Edit]:
    edits: list[Edit] = []
    if agent.hooks:
        edits.append(JsonHooks(agent.hooks.path, agent.hooks, agent.name))
    if agent.permissions:
        edits.append(JsonPermissions(agent.permissions))
    if agent.loop_config:
        edits.append(RalphConfig(agent.loop_config))
    if agent.server and agent.server.path.endswith(".toml"):
        edits.append(TomlServer(agent.server.path, agent.server.entry))
    elif agent.server:
        edits.append(JsonServer(agent.server.path, agent.server))
    return edits + _instruction_edits(root, agent)


def _instruction_edits(root: Path, agent: Agent) -> list[Edit]:
    header = ""
    if agent.instructions.header:
        header = template(agent.instructions.header)
    path = file_for_block(root, agent.instructions)
    edits: list[Edit] = [InstructionBlock(path, template("instructions.md"), header)]
    moved = MovedBlock(agent.instructions.path, block="")
    if path != moved.path and is_installed(root, moved):
        edits.append(moved)
    return edits


class ProjectParts:
    """All agents' parts in one project. Agents can share a file, such as AGENTS.md, so each depends on the others."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._edits = {name: project_edits(root, agent) for name, agent in AGENTS.items()}
        self._readers: Mapping[str, set[str]] = defaultdict(set)
        for name, edits in self._edits.items():
            for edit in edits:
                self._readers[self._real_path(edit)].add(name)

    def installed(self, name: str) -> list[Edit]:
        """What is in place for this agent. A shared file alone counts only for the first agent that names it."""
        edits = [edit for edit in self._edits[name] if is_installed(self._root, edit)]
        if self._is_wired(name):
            return edits
        return [edit for edit in edits if _first_to_name(edit.path) == name]

    def removable(self, name: str) -> list[Edit]:
        """This agent's parts, without those that a second agent which is wired in has too."""
        return [edit for edit in self._edits[name] if not any(map(self._is_wired, self._other_readers(name, edit)))]

    def _is_wired(self, name: str) -> bool:
        """Whether a part that no other agent shares is in place."""
        own = [edit for edit in self._edits[name] if not self._other_readers(name, edit)]
        return any(is_installed(self._root, edit) for edit in own)

    def _other_readers(self, name: str, edit: Edit) -> set[str]:
        return self._readers[self._real_path(edit)] - {name}

    def _real_path(self, edit: Edit) -> str:
        return os.path.realpath(self._root / edit.path)


def _first_to_name(path: str) -> str | None:
    for agent in AGENTS.values():
        files = (agent.hooks, agent.server, agent.instructions)
        if any(file and file.path == path for file in files):
            return agent.name
    return None


def is_installed(root: Path, edit: Edit) -> bool:
    return _would_change(root, edit, remove=True)


def is_outdated(root: Path, edit: Edit) -> bool:
    """Whether `setup` would change a part that is in place."""
    return _would_change(root, edit, remove=False)


def is_users_own(root: Path, edit: Edit) -> bool:
    """Whether the user has written this part themselves, so that `setup` neither adds nor removes it."""
    return not is_installed(root, edit) and not _would_change(root, edit, remove=False)


def _would_change(root: Path, edit: Edit, *, remove: bool) -> bool:
    try:
        data = read_inside(root, edit.path)
        return _edited([edit], data, remove=remove) != data
    except StorageError:
        return False


def plans_for(edits: list[Edit]) -> dict[str, Plan]:
    by_path = defaultdict(list)
    for edit in edits:
        by_path[edit.path].append(edit)
    return {
        path: Plan(partial(_edited, group, remove=False), partial(_edited, group, remove=True))
        for path, group in by_path.items()
    }


def _edited(edits: list[Edit], data: bytes | None, *, remove: bool) -> bytes | None:
    """One file's bytes after these edits. None if nothing is left in it."""

    def edit_all(text: str) -> str:
        for edit in edits:
            text = edit.removed(text) if remove else edit.added(text)
        return text

    try:
        new = Text(data or b"").rewritten(edit_all)
    except (ValueError, RecursionError) as error:
        advice = "Nothing was changed. Mend the file and try again."
        raise StorageError(f"Cannot edit {edits[0].path}: {error}. {advice}") from None
    if new == (data or b""):
        return data
    if not Text(new).data:
        return None
    return new
