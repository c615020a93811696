"""The settings in force: each scope's file laid over those below it."""

import os
from collections.abc import Iterable
from contextlib import suppress

from ralph_mem.errors import GitError, StorageError, Warn
from ralph_mem.files import reading, stamps
from ralph_mem.model.settings import DEFINITIONS, Setting, Settings, Value, parse_value, spelled
from ralph_mem.project.cache import Cache
from ralph_mem.stores.layout import ScopeFiles


def layered_settings(highest_first: Iterable[ScopeFiles], cache: Cache, warn: Warn) -> Settings:
    chosen: list[Setting] = []
    for files in reversed(list(highest_first)):
        if os.path.lexists(files.settings):
            chosen += _settings_in(files, cache, warn).values()
    return Settings(chosen)


def are_all_read(scopes: Iterable[ScopeFiles]) -> bool:
    """Whether every settings file can be read, with no line skipped."""
    from ralph_mem.stores import settings_file

    warnings: list[str] = []
    for files in scopes:
        if os.path.islink(files.settings) and not os.path.exists(files.settings):
            return False
        settings_file.read(files.settings, warnings.append)
    return not warnings


def _settings_in(files: ScopeFiles, cache: Cache, warn: Warn) -> dict[str, Setting]:
    settings = {}
    for key, value in _values_in(files, cache, warn).items():
        if DEFINITIONS[key].is_private and value and not _may_set_private(files, key, warn):
            continue
        settings[key] = Setting(key, value, files.scope)
    return settings


def _values_in(files: ScopeFiles, cache: Cache, warn: Warn) -> dict[str, Value]:
    """A sound file's values are cached by its stamp, since loading TOML's parser would slow every command by 7%."""
    stamp = stamps.stamp(os.fspath(files.settings))
    cached = cache.file(f"settings-{files.scope}")
    if stamp and cached:
        with suppress(StorageError, ValueError):
            cached_stamp, *pairs, _end = (reading.read(cached) or b"").decode().split("\0")
            if cached_stamp == stamp:
                return {key: parse_value(key, text) for key, text in zip(pairs[::2], pairs[1::2], strict=True)}
    from ralph_mem.files import writing
    from ralph_mem.stores import settings_file

    warnings: list[str] = []
    values = settings_file.read(files.settings, warnings.append)
    for warning in warnings:
        warn(warning)
    if stamp and cached and not warnings:
        written = "".join(f"{key}\0{_cached_text(value)}\0" for key, value in values.items())
        with suppress(StorageError):
            writing.overwrite(cached, f"{stamp}\0{written}".encode())
    return values


def _cached_text(value: Value) -> str:
    if isinstance(value, list):
        # An item may have a comma in it.
        return "".join(f"{item}\n" for item in value)
    return spelled(value)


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
