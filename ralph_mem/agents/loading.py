"""Which documents an agent loads by itself, so that it is not given them twice."""

import os
from collections.abc import Mapping

from ralph_mem.agents.registry import AGENTS, Instructions
from ralph_mem.model.paths import matches

_MOST_BYTES = 1 << 20


def running_agent(environ: Mapping[str, str]) -> str | None:
    """The agent whose shell this is, if it says so."""
    for agent in AGENTS.values():
        if any(environ.get(variable) for variable in agent.shell_variables):
            return agent.name
    return None


def loads_by_itself(name: str, root: str, path: str) -> bool:
    """`path` is a document's, from the project's root."""
    agent = AGENTS.get(name)
    if agent is None or os.path.isabs(path):
        return False
    if any(matches(f"**/{glob}", path) for glob in agent.loads):
        return True
    return _loads_anothers_file(agent.instructions, root, os.path.join(root, path))


def _loads_anothers_file(instructions: Instructions, root: str, path: str) -> bool:
    """Whether it falls back on that file, or one of its own, in that folder or at the top, brings it in."""
    folder, name = os.path.split(path)
    if name not in (instructions.fallback, instructions.may_include):
        return False
    own_files = _own_files(instructions, {folder, root})
    if not own_files:
        return name == instructions.fallback
    return any(_brings_in(own, path) for own in own_files)


def _own_files(instructions: Instructions, folders: set[str]) -> list[str]:
    names = (instructions.path, instructions.also_at, instructions.private)
    places = [os.path.join(folder, name) for folder in folders for name in names if name]
    return list(filter(os.path.isfile, places))


def _brings_in(own: str, other: str) -> bool:
    try:
        if os.path.samefile(own, other):
            return True
        with open(own, "rb") as file:
            text = file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace")
    except OSError:
        return False
    included = os.path.relpath(other, os.path.dirname(own))
    return f"@{included}" in text or f"@./{included}" in text
