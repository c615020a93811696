"""`ralph-mem setup`: wiring an agent in and out, in a project or user-wide, and finding what is wired."""

import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ralph_mem.files.read import template
from ralph_mem.formats.kinds import AGENT_FOLDER
from ralph_mem.git import queries
from ralph_mem.hooks import conversation
from ralph_mem.hooks.agents import AGENTS, ALLOWED_COMMANDS, ALLOWED_TOOLS, Agent, Instructions, Server
from ralph_mem.model.errors import GitError, InvalidInputError, MissingExtraError, StorageError, Warn
from ralph_mem.model.settings import SOURCES
from ralph_mem.project import Project
from ralph_mem.setup.documents import find_documents, set_up_documents
from ralph_mem.setup.parts import (
    InstructionBlock,
    JsonHooks,
    JsonPermissions,
    JsonServer,
    ScriptHooks,
    Skill,
    TomlServer,
    is_only_our_block,
)
from ralph_mem.setup.plan import FilePart, Step, apply, read_inside
from ralph_mem.setup.project import ATTRIBUTES, has_merge_driver, has_remote, set_up_git, set_up_pull_requests
from ralph_mem.setup.ralph_yml import RalphConfig
from ralph_mem.store.root import keeps_memory
from ralph_mem.upkeep.findings import Finding

#: What `setup` takes besides the name of an agent.
_PROJECT_TARGETS = {"git": set_up_git, "pull-requests": set_up_pull_requests, "docs": set_up_documents}
SKILL = "curate-project-memory"
_NOT_ON_PATH = "ralph-mem is not on PATH. The agent needs it there."
_NOT_IN_LOOPS = "Ralph starts {0} without user-wide hooks. Where you run loops, run `ralph-mem setup {0}` too."


class Wiring(NamedTuple):
    name: str
    is_found: bool
    #: The labels of the parts that are in place.
    parts: list[str]
    #: Whether hooks that answer events are wired, in the project or user-wide.
    has_hooks: bool = False
    #: When the agent's hook last ran in this checkout, at a start or a prompt.
    last_run: datetime | None = None
    #: What to do about wiring that is not yet working, or is out of date.
    advice: str | None = None


def set_up(project: Project, environ: Mapping[str, str], name: str, *, remove: bool, dry_run: bool) -> list[Step]:
    if name in _PROJECT_TARGETS:
        steps = _PROJECT_TARGETS[name](project, remove=remove, dry_run=dry_run)
    elif name in AGENTS:
        steps = _set_up_agent(project, environ, name, remove=remove, dry_run=dry_run)
    else:
        raise InvalidInputError(f"{name!r} is not one of {', '.join([*_PROJECT_TARGETS, *AGENTS])}")
    # Whether memory itself is shared is the user's choice.
    written = [step.path for step in steps if not step.path.startswith((AGENT_FOLDER, "git config"))]
    with suppress(GitError):
        if not remove and (message := _describe_ignored(project, written)):
            project.warn(message)
    return steps


def _set_up_agent(
    project: Project, environ: Mapping[str, str], name: str, *, remove: bool, dry_run: bool
) -> list[Step]:
    if remove:
        return apply(project.root, project.cache, _AllParts(project).removable(name), remove=True, dry_run=dry_run)
    parts = _list_parts(project, AGENTS[name])
    if not find_spec("mcp"):
        parts = [part for part in parts if part.label != JsonServer.label]
    steps = apply(project.root, project.cache, parts, remove=False, dry_run=dry_run)
    for notice in _explain(project.root, environ, AGENTS[name], parts):
        project.notify(notice)
    return steps


def set_up_user_wide(name: str, environ: Mapping[str, str], notify: Warn, *, remove: bool, dry_run: bool) -> list[Step]:
    """Put an agent's hooks in the user's home folder, from where they serve every project that has memory."""
    agent = AGENTS.get(name)
    if not (agent and agent.home and (found := _find_user_wide(agent, environ))):
        names = ", ".join(each.name for each in AGENTS.values() if each.home)
        raise InvalidInputError(f"--user is for {names}. Run `ralph-mem setup {name}` in each project.")
    path, hooks = found
    parts: list[FilePart] = [hooks]
    if agent.home.takes_server and (remove or find_spec("mcp")):
        server = Server(hooks.path, allows_comments=hooks.allows_comments)
        parts.append(JsonServer(hooks.path, server, keeps_file=hooks.keeps_file))
    # There is no cache, since that belongs to a project.
    (step,) = apply(Path(os.path.realpath(path)).parent, None, parts, remove=remove, dry_run=dry_run)
    if not remove and not _is_on_path("ralph-mem", environ):
        notify(_NOT_ON_PATH)
    if not remove and agent.advice:
        notify(agent.advice)
    if not remove and agent.home.is_skipped_in_loops:
        notify(_NOT_IN_LOOPS.format(name))
    return [Step(str(path), step.action)]


def survey(project: Project, environ: Mapping[str, str]) -> list[Wiring]:
    """What is wired, for everything that `setup` takes."""
    settings = project.settings
    wirings = [
        Wiring("git", project.checkout is not None, ["merge driver"] if has_merge_driver(project) else []),
        Wiring("pull-requests", has_remote(project), ["pending changes"] if settings.is_on("pull_requests") else []),
        Wiring("docs", bool(find_documents(project)), [SOURCES] if settings.get(SOURCES).value else []),
    ]
    all_parts = _AllParts(project)
    last_runs = conversation.last_runs(project.cache)
    for name, agent in AGENTS.items():
        last_run = datetime.fromtimestamp(last_runs[name], UTC) if name in last_runs else None
        wirings.append(_survey_agent(project.root, environ, agent, all_parts, last_run))
    return wirings


def _survey_agent(
    root: Path, environ: Mapping[str, str], agent: Agent, all_parts: "_AllParts", last_run: datetime | None
) -> Wiring:
    is_found = any((root / sign).exists() for sign in agent.signs) or _is_on_path(agent.name, environ)
    labels = list(dict.fromkeys(part.label for part in all_parts.installed(agent.name)))
    user_wide = _installed_user_wide(agent, environ)
    if user_wide:
        labels.append("user-wide hooks")
    has_hooks = bool(user_wide or (agent.hooks and JsonHooks.label in labels))
    advice = _advise(root, environ, agent, all_parts)
    if not advice and agent.hooks and has_hooks and last_run is None:
        cure = agent.hooks.if_never_run
        if not _is_on_path("ralph-mem", environ):
            cure = _NOT_ON_PATH
        elif not keeps_memory(str(root)):
            cure = "This project has no memory yet. Run `ralph-mem init`."
        advice = f"Its hook has never run here. {cure}"
    return Wiring(agent.name, is_found, labels, has_hooks, last_run, advice)


def check_wiring(environ: Mapping[str, str], project: Project) -> Iterator[Finding]:
    """For `doctor` and `status`: wiring that is out of date, or does not reach everywhere that the project does."""
    all_parts = _AllParts(project)
    for agent in AGENTS.values():
        if advice := _advise(project.root, environ, agent, all_parts):
            yield Finding("wiring", advice, is_fault=False)
    paths = [part.path for name in AGENTS for part in all_parts.installed(name)]
    if ATTRIBUTES.is_installed(project.root):
        paths.append(ATTRIBUTES.path)
    if message := _describe_ignored(project, paths):
        yield Finding("ignored-wiring", message, is_fault=False)


def _advise(root: Path, environ: Mapping[str, str], agent: Agent, all_parts: "_AllParts") -> str | None:
    """What to run if the agent's hooks or instructions are out of date, or if a loop would run without them."""
    outdated = f"The wiring for {agent.name} is out of date, so the agent may miss lessons."
    parts = all_parts.installed(agent.name)
    has_own_hooks = any(part.label == JsonHooks.label for part in parts)
    user_wide = _installed_user_wide(agent, environ)
    if not user_wide and all_parts.is_wired(agent.name):
        # An earlier version gave some agents no hooks.
        parts += _list_hooks(agent)
    if any(isinstance(part, JsonHooks | ScriptHooks | InstructionBlock) and part.needs_writing(root) for part in parts):
        return f"{outdated} Run `ralph-mem setup {agent.name}`."
    if not (user_wide and agent.home):
        return None
    folder, hooks = user_wide
    if hooks.needs_writing(folder):
        return f"{outdated} Run `ralph-mem setup {agent.name} --user`."
    runs_loops = any(each.loop_config and (root / each.loop_config).exists() for each in AGENTS.values())
    if runs_loops and agent.home.is_skipped_in_loops and not has_own_hooks:
        return _NOT_IN_LOOPS.format(agent.name)
    return None


def _describe_ignored(project: Project, paths: list[str]) -> str | None:
    """What to say if git ignores some of these files."""
    ignored = sorted(queries.ignored(project.checkout, paths)) if project.checkout and paths else []
    if not ignored:
        return None
    return (
        "Git ignores some of the wiring, so that reaches no worktree and no teammate. "
        f"To share it, run `git add -f {shlex.join(ignored)}` and commit."
    )


def _installed_user_wide(agent: Agent, environ: Mapping[str, str]) -> tuple[Path, JsonHooks] | None:
    """Our hooks in the user's home, if they are there, with the folder of their file."""
    if found := _find_user_wide(agent, environ):
        path, hooks = found
        folder = Path(os.path.realpath(path)).parent
        if hooks.is_installed(folder):
            return folder, hooks
    return None


def _list_hooks(agent: Agent) -> list[FilePart]:
    if agent.hooks is None:
        return []
    if agent.hooks.script:
        return [ScriptHooks(agent.hooks.path, template(agent.hooks.script))]
    return [JsonHooks(agent.hooks.path, agent.hooks, f"ralph-mem hook {agent.name}")]


def _list_parts(project: Project, agent: Agent) -> list[FilePart]:
    """All that `setup` puts into a project for this agent."""
    parts = _list_hooks(agent)
    if agent.permissions:
        parts.append(JsonPermissions(agent.permissions))
    if agent.loop_config:
        parts.append(RalphConfig(agent.loop_config))
    if agent.server:
        server_part = TomlServer if agent.server.path.endswith(".toml") else JsonServer
        server = server_part(agent.server.path, agent.server)
        other = agent.server.also_at
        if other and (project.root / other).exists() and not server.is_installed(project.root):
            server = server_part(other, agent.server)
        parts.append(server)
    header = template(agent.instructions.header) if agent.instructions.header else ""
    path = _choose_instructions_file(project, agent.instructions)
    parts.append(InstructionBlock(path, template("instructions.md"), header))
    moved = InstructionBlock(agent.instructions.path, block=None)
    if path != moved.path and moved.is_installed(project.root):
        parts.append(moved)
    front_matter, end, skill = template(f"skills/{SKILL}.md").partition("\n---\n")
    parts.append(Skill(f"{agent.skills}/{SKILL}/SKILL.md", skill.lstrip(), front_matter + end))
    return parts


def _choose_instructions_file(project: Project, instructions: Instructions) -> str:
    """The file through which the agent gets our block once, and loses nothing that it read before."""
    root, own = project.root, instructions.path
    if (root / own).is_symlink():
        return own
    try:
        data = read_inside(root, own)
    except StorageError:
        return own
    text = (data or b"").decode("utf-8-sig", "replace")

    def is_another_file(path: str) -> bool:
        return os.path.realpath(root / path) != os.path.realpath(root / own)

    if (included := instructions.may_include) and is_another_file(included):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)
        if re.search(rf"(?<!\S)@(\./)?{re.escape(included)}(?!\S)", prose):
            return included

    # Creating the agent's own file would stop it from reading the one that it falls back on.
    fallback = instructions.fallback
    if not (fallback and is_another_file(fallback)) or (
        instructions.also_at and (root / instructions.also_at).exists()
    ):
        return own
    # Version 0.1 did create it. Such a file can go, unless a second agent reads it.
    is_shared = sum(agent.instructions.path == own for agent in AGENTS.values()) > 1
    if data is not None and (is_shared or not is_only_our_block(text)):
        return own
    if (root / fallback).exists():
        return fallback
    with suppress(GitError):
        below = f":(glob)*/**/{fallback}"
        if instructions.falls_back_below and project.checkout and queries.unignored_files(project.checkout, below):
            return fallback
    return own


class _AllParts:
    """All agents' parts in one project. Agents can share a file, such as AGENTS.md, so each depends on the others."""

    def __init__(self, project: Project) -> None:
        self._root = project.root
        self._parts = {name: _list_parts(project, agent) for name, agent in AGENTS.items()}
        self._readers = defaultdict[str, set[str]](set)
        for name, parts in self._parts.items():
            for part in parts:
                self._readers[os.path.realpath(self._root / part.path)].add(name)
        self._wired = {
            name
            for name, parts in self._parts.items()
            if any(part.is_installed(self._root) for part in parts if not self._other_readers(name, part))
        }

    def installed(self, name: str) -> list[FilePart]:
        """What is in place for this agent. A shared file that no wired agent has counts for the first that names it."""
        if self.is_wired(name):
            return [part for part in self._parts[name] if part.is_installed(self._root)]
        named = [part for part in self.removable(name) if _first_to_name(part.path) == name]
        return [part for part in named if part.is_installed(self._root)]

    def removable(self, name: str) -> list[FilePart]:
        """This agent's parts, without those that a second agent which is wired in has too."""
        return [part for part in self._parts[name] if not any(map(self.is_wired, self._other_readers(name, part)))]

    def is_wired(self, name: str) -> bool:
        """Whether a part that no other agent shares is in place."""
        return name in self._wired

    def _other_readers(self, name: str, part: FilePart) -> set[str]:
        return self._readers[os.path.realpath(self._root / part.path)] - {name}


def _first_to_name(path: str) -> str | None:
    for agent in AGENTS.values():
        if any(file and file.path == path for file in (agent.hooks, agent.server, agent.instructions)):
            return agent.name
    return None


def _find_user_wide(agent: Agent, environ: Mapping[str, str]) -> tuple[Path, JsonHooks] | None:
    """The agent's file of hooks in the user's home, and our part of the real file. None if it has no such file."""
    if not (agent.hooks and agent.home):
        return None
    path = Path(agent.home.locate_hooks(environ))
    # Many keep this file with their dotfiles, so a link is followed wherever it leads.
    name = Path(os.path.realpath(path)).name
    return path, JsonHooks(name, agent.hooks, f"ralph-mem hook {agent.name} --user", keeps_file=path.is_symlink())


def _explain(root: Path, environ: Mapping[str, str], agent: Agent, parts: list[FilePart]) -> Iterator[str]:
    """What the new wiring allows the agent, and what is left for the user to do."""
    who = agent.name.capitalize()
    if agent.permissions:
        yield f"With this wiring, {who} may run these ralph-mem commands unasked: {', '.join(ALLOWED_COMMANDS)}."
    for part in parts:
        if isinstance(part, JsonServer):
            is_ours = part.is_installed(root) or part.needs_writing(root)
            if agent.permissions or (is_ours and part.server.entry.get("trust")):
                yield f"With this wiring, {who} may call these MCP tools unasked: {', '.join(ALLOWED_TOOLS)}."
    if agent.server and not find_spec("mcp"):
        yield f"No MCP entry was added. {MissingExtraError('The MCP server', 'mcp')}"
    if not _is_on_path("ralph-mem", environ):
        yield _NOT_ON_PATH
    override = agent.instructions.overridden_by
    if override and (root / override).exists():
        yield f"{who} reads {override} instead of {agent.instructions.path}. Copy the ralph-mem block there."
    if agent.advice:
        yield agent.advice


def _is_on_path(program: str, environ: Mapping[str, str]) -> bool:
    return shutil.which(program, path=environ.get("PATH")) is not None
