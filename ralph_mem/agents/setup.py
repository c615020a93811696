"""Installing and removing the wiring for an agent, and finding what is wired."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ralph_mem.agents import git_setup
from ralph_mem.agents.edits import SERVER_PART, Edit
from ralph_mem.agents.instructions import InstructionBlock
from ralph_mem.agents.json_settings import JsonHooks, JsonServer
from ralph_mem.agents.plans import Plan, Step, carry_out, read_inside
from ralph_mem.agents.ralph_config import RalphConfig
from ralph_mem.agents.registry import AGENTS, Agent
from ralph_mem.agents.toml_settings import TomlServer
from ralph_mem.errors import InvalidInputError, MissingExtraError, StorageError
from ralph_mem.files.templates import template
from ralph_mem.formats.text import Text
from ralph_mem.project.context import Project


class Wiring(NamedTuple):
    name: str
    is_found: bool
    parts: list[str]


def survey(project: Project, environ: Mapping[str, str]) -> list[Wiring]:
    wirings = [Wiring("git", project.checkout is not None, git_setup.wired_parts(project.checkout, project.warn))]
    for agent in AGENTS.values():
        is_used = any((project.root / sign).exists() for sign in agent.signs)
        parts = [edit.part for edit in _edits_for(agent) if _is_installed(project.root, edit)]
        wirings.append(Wiring(agent.name, is_used or _is_on_path(agent.name, environ), parts))
    return wirings


def set_up(project: Project, environ: Mapping[str, str], name: str, *, remove: bool, dry_run: bool) -> list[Step]:
    if name == "git":
        return git_setup.set_up_git(project, remove=remove, dry_run=dry_run)
    if name not in AGENTS:
        raise InvalidInputError(f"{name!r} is not one of git, {', '.join(AGENTS)}")
    agent = AGENTS[name]
    edits = _edits_for(agent)
    if remove:
        edits = [edit for edit in edits if not _is_used_by_another(project.root, agent, edit)]
    elif not find_spec("mcp"):
        edits = [edit for edit in edits if edit.part != SERVER_PART]
    steps = carry_out(project.root, project.cache, _plans(edits), remove=remove, dry_run=dry_run)
    if not remove:
        for advice in _what_is_left_to_do(project.root, environ, agent):
            project.notify(advice)
    return steps


def _edits_for(agent: Agent) -> list[Edit]:
    edits: list[Edit] = []
    if hooks := agent.hooks:
        edits.append(JsonHooks(hooks.path, hooks, f"ralph-mem hook {agent.name}"))
    if agent.loop_config:
        edits.append(RalphConfig(agent.loop_config))
    if agent.server and agent.server.path.endswith(".toml"):
        edits.append(TomlServer(agent.server.path, agent.server.entry))
    elif agent.server:
        edits.append(JsonServer(agent.server.path, agent.server.entry))
    header = ""
    if agent.instructions.header:
        header = template(agent.instructions.header)
    edits.append(InstructionBlock(agent.instructions.path, template("instructions.md"), header))
    return edits


def _what_is_left_to_do(root: Path, environ: Mapping[str, str], agent: Agent) -> Iterator[str]:
    if agent.server and not find_spec("mcp"):
        yield f"No MCP entry was added. {MissingExtraError('The MCP server', 'mcp')}"
    if not _is_on_path("ralph-mem", environ):
        yield "ralph-mem is not on PATH. The agent needs it there."
    override = agent.instructions.overridden_by
    if override and (root / override).exists():
        instead = f"{override} instead of {agent.instructions.path}"
        yield f"{agent.name.capitalize()} reads {instead}. Copy the ralph-mem block there."
    if agent.advice:
        yield agent.advice


def _is_on_path(program: str, environ: Mapping[str, str]) -> bool:
    return shutil.which(program, path=environ.get("PATH")) is not None


def _plans(edits: list[Edit]) -> dict[str, Plan]:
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


def _is_used_by_another(root: Path, agent: Agent, edit: Edit) -> bool:
    """Whether a second agent that is wired in has this file too, as where CLAUDE.md is a link to AGENTS.md."""
    shared = os.path.realpath(root / edit.path)
    for other in AGENTS.values():
        if other is agent:
            continue
        edits = _edits_for(other)
        elsewhere = [each for each in edits if os.path.realpath(root / each.path) != shared]
        if len(elsewhere) < len(edits) and any(_is_installed(root, each) for each in elsewhere):
            return True
    return False


def _is_installed(root: Path, edit: Edit) -> bool:
    try:
        data = read_inside(root, edit.path)
        return _edited([edit], data, remove=True) != data
    except StorageError:
        return False
