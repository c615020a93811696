"""The settings in force: each scope's file laid over those below it."""

import os
from collections.abc import Iterable

from ralph_mem.errors import GitError, Warn
from ralph_mem.model.settings import DEFINITIONS, Setting, Settings
from ralph_mem.stores.layout import ScopeFiles


def layered_settings(highest_first: Iterable[ScopeFiles], warn: Warn) -> Settings:
    chosen: dict[str, Setting] = {}
    for files in reversed(list(highest_first)):
        if os.path.lexists(files.settings):
            chosen |= _settings_in(files, warn)
    return Settings(chosen)


def _settings_in(files: ScopeFiles, warn: Warn) -> dict[str, Setting]:
    from ralph_mem.stores import settings_file

    settings = {}
    for key, value in settings_file.read(files.settings, warn).items():
        if DEFINITIONS[key].is_private and value and not _may_set_private(files, key, warn):
            continue
        settings[key] = Setting(key, value, files.scope)
    return settings


def _may_set_private(files: ScopeFiles, key: str, warn: Warn) -> bool:
    """Whether the file is known to be the user's own. One that came with a clone must not name a command."""
    from ralph_mem.project import privacy

    try:
        if not privacy.came_with_clone(files):
            return True
        warn(f"{files.settings}: {key} is ignored in a committed file. Set it with --scope personal.")
    except GitError as error:
        warn(f"{files.settings}: {key} is ignored, since the file may be committed. {error}")
    return False
