"""Installing and removing the wiring for an agent, and finding what is wired.

The parts of an agent's wiring as edits to files, and which of them are in place.

Wiring in the user's home folder, which serves every project that has memory.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ralph_mem.files.templates import template
from ralph_mem.formats.text import Text
from ralph_mem.hooks import conversation
from ralph_mem.hooks.agents import AGENTS, ALLOWED_COMMANDS, ALLOWED_TOOLS, Agent, Home, Hooks, Server
from ralph_mem.model.errors import InvalidInputError, MissingExtraError, StorageError, Warn
from ralph_mem.project import Project
from ralph_mem.setup import project as pull_requests
from ralph_mem.setup.documents import DOCUMENTS_NAME, documents_wiring, find, set_up_documents
from ralph_mem.setup.edits import (
    InstructionBlock,
    JsonHooks,
    JsonPermissions,
    JsonServer,
    MovedBlock,
    TomlServer,
    file_for_block,
)
from ralph_mem.setup.plan import SERVER_PART, Edit, Plan, Step, carry_out, read_inside
from ralph_mem.setup.project import (
    set_up_git,
    wired_parts,
)
from ralph_mem.setup.ralph_yml import RalphConfig
from ralph_mem.store.root import keeps_memory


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


_EMPTY_SETTINGS = b"{}\n"


def _set_up_in_home(
    name: str, environ: Mapping[str, str], *, has_server: bool, remove: bool, dry_run: bool
) -> list[Step]:
    agent = AGENTS.get(name)
    if not (agent and agent.hooks and agent.home):
        names = ", ".join(each.name for each in AGENTS.values() if each.home)
        raise InvalidInputError(f"--user is for {names}. Run `ralph-mem setup {name}` in each project.")
    path = _settings_file(agent.home, environ)
    # Many keep this file with their dotfiles, so a link is followed wherever it leads.
    real = Path(os.path.realpath(path))
    edits: list[Edit] = [JsonHooks(real.name, agent.hooks, name, is_user_wide=True)]
    if agent.home.takes_server and (has_server or remove):
        edits.append(JsonServer(real.name, Server(real.name)))
    plan = plans_for(edits)[real.name]
    if path.is_symlink():
        plan = _keeping_the_file(plan)
    # There is no cache, since that belongs to a project.
    (step,) = carry_out(real.parent, None, {real.name: plan}, remove=remove, dry_run=dry_run)
    return [Step(str(path), step.action)]


def is_wired(agent: Agent, environ: Mapping[str, str]) -> bool:
    if not (agent.hooks and agent.home):
        return False
    real = Path(os.path.realpath(_settings_file(agent.home, environ)))
    return is_installed(real.parent, JsonHooks(real.name, agent.hooks, agent.name, is_user_wide=True))


def _keeping_the_file(plan: Plan) -> Plan:
    """A plan that empties the file in place of deleting it, which would leave a link to nothing."""

    def uninstall(old: bytes | None) -> bytes | None:
        new = plan.uninstall(old)
        if old is not None and new is None:
            return _EMPTY_SETTINGS
        return new

    return Plan(plan.install, uninstall)


def _settings_file(home: Home, environ: Mapping[str, str]) -> Path:
    named = environ.get(home.variable)
    if not named:
        return _home_folder(environ) / home.folder / home.hooks
    if home.variable_names_parent:
        return Path(named, home.folder, home.hooks)
    return Path(named, home.hooks)


def _home_folder(environ: Mapping[str, str]) -> Path:
    variable = "HOME"
    if os.name == "nt":
        variable = "USERPROFILE"
    return Path(environ.get(variable) or os.path.expanduser("~"))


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
    wirings = [Wiring("git", project.checkout is not None, wired_parts(project.checkout, project.warn))]
    is_hosted = pull_requests.is_hosted(project.checkout)
    wirings.append(Wiring(pull_requests.NAME, is_hosted, pull_requests.pull_requests_wiring(project)))
    has_documents = bool(find(project))
    wirings.append(Wiring(DOCUMENTS_NAME, has_documents, documents_wiring(project)))
    project_parts = ProjectParts(project.root)
    last_runs = {
        name: datetime.fromtimestamp(time, UTC) for name, time in conversation.last_runs(project.cache).items()
    }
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
    is_user_wide = is_wired(agent, environ)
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
    if not keeps_memory(str(root)):
        return "This project has no memory yet. Run `ralph-mem init`."
    return hooks.if_never_run


def set_up(project: Project, environ: Mapping[str, str], name: str, *, remove: bool, dry_run: bool) -> list[Step]:
    if name == "git":
        return set_up_git(project, remove=remove, dry_run=dry_run)
    if name == pull_requests.NAME:
        return pull_requests.set_up(project, remove=remove, dry_run=dry_run)
    if name == DOCUMENTS_NAME:
        return set_up_documents(project, remove=remove, dry_run=dry_run)
    if name not in AGENTS:
        names = ["git", pull_requests.NAME, DOCUMENTS_NAME, *AGENTS]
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
    steps = _set_up_in_home(name, environ, has_server=bool(find_spec("mcp")), remove=remove, dry_run=dry_run)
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
