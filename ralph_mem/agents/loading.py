"""Which documents an agent loads by itself, so that it is not given them twice."""

import os
from collections.abc import Mapping

from ralph_mem.agents.registry import AGENTS, Agent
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
    folder, file = os.path.split(os.path.join(root, path))
    return _loads_anothers_file(agent, folder, file)


def _loads_anothers_file(agent: Agent, folder: str, file: str) -> bool:
    """Whether it falls back on that file, or its own file in that folder includes it or is a link to it."""
    instructions = agent.instructions
    if file not in (instructions.fallback, instructions.may_include):
        return False
    places = [os.path.join(folder, name) for name in (instructions.path, instructions.also_at) if name]
    own_files = list(filter(os.path.isfile, places))
    if not own_files:
        return file == instructions.fallback
    return any(_brings_in(own, os.path.join(folder, file)) for own in own_files)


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
