"""Setting a project up for merges on a hosting site, where no merge driver runs."""

import re
from pathlib import Path

from ralph_mem.agents.plans import Step, action_between, at_least_empty, unless_empty
from ralph_mem.errors import GitError
from ralph_mem.files import reading
from ralph_mem.git.checkout import NONE_FOUND, Checkout
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.stores import layout, settings_file
from ralph_mem.stores.door import Transform

NAME = "pull-requests"
_SETTING = "pull_requests"
_RECORD = f"{layout.AGENT_FOLDER}/{layout.PENDING_FOLDER}/{layout.FOLD_RECORD}"
# Any address on the web, and one over SSH whose host is named after the software that such sites run.
_HOSTED = r"(?im)\shttps?://|\s(?:ssh://)?[\w.@-]*(?:github|gitlab|bitbucket|codeberg|gitea|forgejo|azure)[\w.-]*[:/]"


def set_up(project: Project, *, remove: bool, dry_run: bool) -> list[Step]:
    store = project.store(Scope.PROJECT)
    record = store.files.pending / layout.FOLD_RECORD

    def change(name: str, path: Path, locked: Path, transform: Transform) -> Step:
        old = reading.read(path)
        step = Step(name, action_between(old, transform(old)))
        if not dry_run and step.action != "unchanged":
            with store.door.locked(locked):
                store.door.update(path, transform)
        return step

    settings = store.files.settings
    if remove:
        steps = [
            change(layout.PROJECT_SETTINGS, settings, settings, settings_file.with_value(settings, _SETTING, None)),
            # Receipts stay, since a branch that is still open may bring what they are for again.
            change(_RECORD, record, record.parent, unless_empty),
        ]
    else:
        steps = [
            change(layout.PROJECT_SETTINGS, settings, settings, settings_file.with_value(settings, _SETTING, True)),
            # Git would take a fold that emptied the folder for a rename of it, and every open branch would conflict.
            change(_RECORD, record, record.parent, at_least_empty),
        ]
    if remove and store.pending_count():
        project.notify("Changes are still pending. `ralph-mem fold` moves them into the main files.")
    elif not remove:
        project.notify("Commit .ralph. After pull requests are merged, run `ralph-mem fold` on the main branch.")
    return steps


def wired_parts(project: Project) -> list[str]:
    if project.settings.is_on(_SETTING):
        return ["pending changes"]
    return []


def suggest(project: Project) -> None:
    """Mention the setting where it is off and the project is probably merged on a hosting site."""
    if not project.settings.is_on(_SETTING) and is_hosted(project.checkout):
        project.notify(
            "Hosting sites merge without the driver. If you merge pull requests there, "
            f"`ralph-mem setup {NAME}` keeps them from conflicting."
        )


def is_hosted(checkout: Checkout | None) -> bool:
    if checkout is None:
        return False
    try:
        remotes = checkout.line("config", "--get-regexp", r"^remote\..*\.url$", empty_on=NONE_FOUND)
    except GitError:
        return False
    return re.search(_HOSTED, remotes) is not None
