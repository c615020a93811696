"""Wiring in the user's home folder, which serves every project that has memory."""

import os
from collections.abc import Mapping
from pathlib import Path

from ralph_mem.agents.edits import Edit
from ralph_mem.agents.json_settings import JsonHooks, JsonServer
from ralph_mem.agents.parts import is_installed, plans_for
from ralph_mem.agents.plans import Plan, Step, carry_out
from ralph_mem.agents.registry import AGENTS, Agent, Home, Server
from ralph_mem.errors import InvalidInputError

_EMPTY_SETTINGS = b"{}\n"


def set_up(name: str, environ: Mapping[str, str], *, has_server: bool, remove: bool, dry_run: bool) -> list[Step]:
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
