"""Installing and removing the wiring for an agent, and finding what is wired."""

import shutil
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ralph_mem.agents import documents_setup, git_setup, pull_requests, user_wide
from ralph_mem.agents.edits import SERVER_PART, Edit
from ralph_mem.agents.json_settings import JsonHooks, JsonServer
from ralph_mem.agents.parts import ProjectParts, is_outdated, is_users_own, plans_for, project_edits
from ralph_mem.agents.plans import Step, carry_out
from ralph_mem.agents.registry import AGENTS, ALLOWED_COMMANDS, ALLOWED_TOOLS, Agent, Hooks
from ralph_mem.errors import InvalidInputError, MissingExtraError, Warn
from ralph_mem.project import ledger, places
from ralph_mem.project.context import Project

_NOT_ON_PATH = "ralph-mem is not on PATH. The agent needs it there."


class Wiring(NamedTuple):
    name: str
    is_found: bool
    parts: list[str]
    #: Whether hooks that answer events are wired, in the project or user-wide.
    has_hooks: bool = False
    #: When the agent's hook last ran in this checkout, at a start or a prompt.
    last_run: datetime | None = None
    #: What to do about wiring that is not yet working, or is out of date.
    advice: str | None = None


def survey(project: Project, environ: Mapping[str, str]) -> list[Wiring]:
    wirings = [Wiring("git", project.checkout is not None, git_setup.wired_parts(project.checkout, project.warn))]
    is_hosted = pull_requests.is_hosted(project.checkout)
    wirings.append(Wiring(pull_requests.NAME, is_hosted, pull_requests.wired_parts(project)))
    has_documents = bool(documents_setup.find(project))
    wirings.append(Wiring(documents_setup.NAME, has_documents, documents_setup.wired_parts(project)))
    project_parts = ProjectParts(project.root)
    last_runs = {name: datetime.fromtimestamp(time, UTC) for name, time in ledger.last_runs(project.cache).items()}
    for agent in AGENTS.values():
        installed = project_parts.installed(agent.name)
        wirings.append(_wiring_of(agent, project.root, environ, installed, last_runs.get(agent.name)))
    return wirings


def _wiring_of(
    agent: Agent, root: Path, environ: Mapping[str, str], installed: list[Edit], last_run: datetime | None
) -> Wiring:
    is_found = any((root / sign).exists() for sign in agent.signs) or _is_on_path(agent.name, environ)
    parts = list(dict.fromkeys(edit.part for edit in installed))
    project_hooks = [edit for edit in installed if isinstance(edit, JsonHooks)]
    is_user_wide = user_wide.is_wired(agent, environ)
    if is_user_wide:
        parts.append("user-wide hooks")
    has_hooks = bool(project_hooks) or is_user_wide
    advice = None
    if any(is_outdated(root, edit) for edit in project_hooks):
        advice = f"Its hooks are out of date. Run `ralph-mem setup {agent.name}`."
    elif agent.hooks and has_hooks and last_run is None:
        advice = f"Its hook has never run here. {_cure_for_never_run(root, environ, agent.hooks)}"
    return Wiring(agent.name, is_found, parts, has_hooks, last_run, advice)


def _cure_for_never_run(root: Path, environ: Mapping[str, str], hooks: Hooks) -> str:
    if not _is_on_path("ralph-mem", environ):
        return _NOT_ON_PATH
    if not places.keeps_memory(str(root)):
        return "This project has no memory yet. Run `ralph-mem init`."
    return hooks.if_never_run


def set_up(project: Project, environ: Mapping[str, str], name: str, *, remove: bool, dry_run: bool) -> list[Step]:
    if name == "git":
        return git_setup.set_up_git(project, remove=remove, dry_run=dry_run)
    if name == pull_requests.NAME:
        return pull_requests.set_up(project, remove=remove, dry_run=dry_run)
    if name == documents_setup.NAME:
        return documents_setup.set_up(project, remove=remove, dry_run=dry_run)
    if name not in AGENTS:
        names = ["git", pull_requests.NAME, documents_setup.NAME, *AGENTS]
        raise InvalidInputError(f"{name!r} is not one of {', '.join(names)}")
    if remove:
        edits = ProjectParts(project.root).removable(name)
        return carry_out(project.root, project.cache, plans_for(edits), remove=True, dry_run=dry_run)
    agent = AGENTS[name]
    edits = project_edits(project.root, agent)
    if not find_spec("mcp"):
        edits = [edit for edit in edits if edit.part != SERVER_PART]
    steps = carry_out(project.root, project.cache, plans_for(edits), remove=False, dry_run=dry_run)
    for notice in (*_what_is_allowed(project.root, agent, edits), *_what_is_left_to_do(project.root, environ, agent)):
        project.notify(notice)
    return steps


def set_up_user_wide(name: str, environ: Mapping[str, str], notify: Warn, *, remove: bool, dry_run: bool) -> list[Step]:
    steps = user_wide.set_up(name, environ, has_server=bool(find_spec("mcp")), remove=remove, dry_run=dry_run)
    if remove:
        return steps
    if not _is_on_path("ralph-mem", environ):
        notify(_NOT_ON_PATH)
    if advice := AGENTS[name].advice:
        notify(advice)
    return steps


def _what_is_allowed(root: Path, agent: Agent, edits: list[Edit]) -> Iterator[str]:
    who = agent.name.capitalize()
    if agent.permissions:
        yield f"With this wiring, {who} may run these ralph-mem commands unasked: {', '.join(ALLOWED_COMMANDS)}."
    servers = [edit for edit in edits if isinstance(edit, JsonServer)]
    is_trusted = any(edit.server.entry.get("trust") and not is_users_own(root, edit) for edit in servers)
    if is_trusted or (servers and agent.permissions):
        yield f"With this wiring, {who} may call these MCP tools unasked: {', '.join(ALLOWED_TOOLS)}."


def _what_is_left_to_do(root: Path, environ: Mapping[str, str], agent: Agent) -> Iterator[str]:
    if agent.server and not find_spec("mcp"):
        yield f"No MCP entry was added. {MissingExtraError('The MCP server', 'mcp')}"
    if not _is_on_path("ralph-mem", environ):
        yield _NOT_ON_PATH
    override = agent.instructions.overridden_by
    if override and (root / override).exists():
        instead = f"{override} instead of {agent.instructions.path}"
        yield f"{agent.name.capitalize()} reads {instead}. Copy the ralph-mem block there."
    if agent.advice:
        yield agent.advice


def _is_on_path(program: str, environ: Mapping[str, str]) -> bool:
    return shutil.which(program, path=environ.get("PATH")) is not None
