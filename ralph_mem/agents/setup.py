"""Installing and removing the wiring for an agent, or for git."""

import os
import shutil
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ralph_mem.agents.edits import Edit, JsonServer, TomlServer
from ralph_mem.agents.registry import AGENTS
from ralph_mem.errors import InvalidInputError, MissingExtraError, NotFoundError, StorageError
from ralph_mem.files import reading, updating, writing
from ralph_mem.formats.text import Text
from ralph_mem.git import driver
from ralph_mem.model import ids
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.project.context import Project
from ralph_mem.stores.kinds import MERGE_PATTERNS
from ralph_mem.stores.layout import MEMORIES


class Step(NamedTuple):
    path: str
    #: created, updated, removed or unchanged.
    action: str


class Wiring(NamedTuple):
    name: str
    is_found: bool
    parts: list[str]


def survey(project: Project) -> list[Wiring]:
    checkout = project.checkout
    is_wired = checkout is not None and driver.is_registered(checkout) and driver.is_asked_for(checkout, MEMORIES)
    wirings = [Wiring("git", checkout is not None, ["merge driver"] * is_wired)]
    for name, agent in AGENTS.items():
        is_found = any((project.root / sign).exists() for sign in agent.signs)
        is_found = is_found or shutil.which(agent.program, path=project.environ.get("PATH")) is not None
        wirings.append(Wiring(name, is_found, [edit.part for edit in agent.edits() if _is_installed(project, edit)]))
    return wirings


def set_up(project: Project, name: str, *, remove: bool, dry_run: bool) -> list[Step]:
    if name == "git":
        return _git(project, remove=remove, dry_run=dry_run)
    if name not in AGENTS:
        raise InvalidInputError(f"{name!r} is not one of git, {', '.join(AGENTS)}")
    edits = AGENTS[name].edits()
    usable = [edit for edit in edits if remove or find_spec("mcp") or not isinstance(edit, JsonServer | TomlServer)]
    if remove:
        usable = [edit for edit in usable if not _is_used_by_another(project, name, edit)]
    plans = {}
    for path, group in groupby(usable, lambda edit: edit.path):
        edited = partial(_edited, path, list(group))
        install, uninstall = partial(edited, remove=False), partial(edited, remove=True)
        plans[path] = _plan(project, install, uninstall, remove=remove, dry_run=dry_run)
    steps = _carry_out(project, plans, dry_run=dry_run)
    if not remove:
        if len(usable) < len(edits):
            project.notify(f"No MCP entry was added. {MissingExtraError('The MCP server', 'mcp')}")
        if not shutil.which("ralph-mem", path=project.environ.get("PATH")):
            project.notify("ralph-mem is not on PATH. The agent needs it there.")
        if name == "codex" and (project.root / "AGENTS.override.md").exists():
            project.notify("Codex reads AGENTS.override.md instead of AGENTS.md. Copy the ralph-mem block there.")
        if AGENTS[name].advice:
            project.notify(AGENTS[name].advice)
    return steps


def try_git(project: Project) -> None:
    """For `init`, which has made its file whether or not git plays along."""
    try:
        if any(step.action != "unchanged" for step in _git(project, remove=False, dry_run=False)):
            project.notify("Set up git to merge memories by id. Commit .gitattributes with the memory file.")
    except StorageError as error:
        project.warn(f"The merge driver was not set up. {error}")


def _git(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    checkout = project.checkout
    if checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository. Run `git init` first.")
    plan = _plan(
        project,
        partial(driver.with_attributes, MERGE_PATTERNS),
        partial(driver.without_attributes, MERGE_PATTERNS),
        remove=remove,
        dry_run=dry_run,
    )
    steps = _carry_out(project, {".gitattributes": plan}, dry_run=dry_run)
    was_registered = driver.is_registered(checkout)
    if not dry_run:
        driver.unregister(checkout) if remove else driver.register(checkout)
    if not (dry_run or remove) and (overruled := driver.overruled(checkout, MERGE_PATTERNS)):
        project.warn(overruled)
    action = "unchanged" if was_registered != remove else "removed" if remove else "created"
    return [*steps, Step(f"git config merge.{driver.NAME}", action)]


def _carry_out(project: Project, plans: dict[str, updating.Transform], *, dry_run: bool) -> list[Step]:
    """Every file is worked out before any is written, so one that cannot be parsed leaves all as they were."""
    paths = {relative: _inside(project, relative) for relative in plans}
    steps = []
    for relative, plan in plans.items():
        old = reading.read(paths[relative], MAX_SMALL_FILE_BYTES)
        new = plan(old)
        action = "unchanged" if new == old else "created" if old is None else "removed" if new is None else "updated"
        steps.append(Step(relative, action))
    for relative, action in () if dry_run else steps:
        updating.update(paths[relative], plans[relative])
        with suppress(OSError):
            for folder in Path(relative).parents[:-1] if action == "removed" else ():
                (project.root / folder).rmdir()
    return steps


def _plan(
    project: Project, install: updating.Transform, uninstall: updating.Transform, *, remove: bool, dry_run: bool
) -> updating.Transform:
    """Taking our part out cannot tell an empty `{}` or a missing final newline that was there before.

    So where it would not give back the original, that is kept, filed under what we made of it.
    """

    def original_of(installed: bytes | None) -> Path | None:
        return project.cache.file(f"setup-{ids.digest((installed or b'').hex()):012x}")

    def installing(old: bytes | None) -> bytes | None:
        new = install(old)
        is_first_time = old is not None and uninstall(old) == old
        if is_first_time and uninstall(new) != old and not dry_run and (original := original_of(new)):
            writing.overwrite(original, old)
        return new

    def removing(old: bytes | None) -> bytes | None:
        if (new := uninstall(old)) == old:
            return old
        original = original_of(old)
        kept = reading.read(original) if original else None
        return kept if kept is not None and install(kept) == old else new

    return removing if remove else installing


def _edited(path: str, edits: list[Edit], data: bytes | None, *, remove: bool) -> bytes | None:
    def edit_all(text: str) -> str:
        for edit in edits:
            text = edit.removed(text) if remove else edit.added(text)
        return text

    try:
        new = Text(data or b"").rewritten(edit_all)
    except (ValueError, RecursionError) as error:
        raise StorageError(f"Cannot edit {path}: {error}. Nothing was changed. Mend the file and try again.") from None
    return data if new == (data or b"") else new if Text(new).data else None


def _is_used_by_another(project: Project, name: str, edit: Edit) -> bool:
    """Two agents share one block of instructions where CLAUDE.md is a link to AGENTS.md."""
    shared = os.path.realpath(project.root / edit.path)
    for edits in (agent.edits() for other, agent in AGENTS.items() if other != name):
        own = [each for each in edits if os.path.realpath(project.root / each.path) != shared]
        if len(own) < len(edits) and any(_is_installed(project, each) for each in own):
            return True
    return False


def _is_installed(project: Project, edit: Edit) -> bool:
    try:
        data = reading.read(_inside(project, edit.path), MAX_SMALL_FILE_BYTES)
        return _edited(edit.path, [edit], data, remove=True) != data
    except StorageError:
        return False


def _inside(project: Project, relative: str) -> Path:
    """CLAUDE.md is often a link to AGENTS.md. A link out of the project, or to another kind of file, is refused."""
    real = Path(os.path.realpath(project.root / relative))
    is_same_kind = real.name == Path(relative).name or real.suffix == Path(relative).suffix == ".md"
    if not (real.is_relative_to(project.root) and is_same_kind and ".git" not in real.relative_to(project.root).parts):
        raise StorageError(f"{relative} is a symlink to {real}, so it is left alone. Edit that file by hand.")
    return real
