"""Reading and editing each scope's memory.toml. The settings themselves are defined in `model.settings`."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from ralph_mem.files import read as reading
from ralph_mem.formats.text import Text, encoding_warnings, readable
from ralph_mem.model.errors import GitError, InvalidInputError, StorageError, Warn
from ralph_mem.model.limits import MAX_NESTING, MAX_SMALL_FILE_BYTES
from ralph_mem.model.settings import DEFINITIONS, Setting, Settings, Value, parse_value
from ralph_mem.store import privacy
from ralph_mem.store.layout import ScopeFiles

_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_TOO_MANY_PARTS = rf"(?:\.[ \t\xa0]*+(?:{_KEY_PART})[ \t\xa0]*+){{{MAX_NESTING}}}"


def layered_settings(highest_first: Iterable[ScopeFiles], warn: Warn) -> Settings:
    """The settings in force: each scope's file laid over those below it."""
    chosen = []
    for files in reversed(list(highest_first)):
        if not os.path.lexists(files.settings):
            continue
        for key, value in read(files.settings, warn).items():
            is_private = DEFINITIONS[key].is_private and value
            if not is_private or _may_set_private(files, key, warn):
                chosen.append(Setting(key, value, files.scope))
    return Settings(chosen)


def _may_set_private(files: ScopeFiles, key: str, warn: Warn) -> bool:
    """Whether the file is known to be the user's own. One that came with a clone must not name a command."""
    try:
        if not privacy.came_with_clone(files):
            return True
        warn(f"{files.settings}: {key} is ignored in a committed file. Set it with --scope personal.")
    except GitError as error:
        warn(f"{files.settings}: {key} is ignored, since the file may be committed. {error}")
    return False


def are_all_read(scopes: Iterable[ScopeFiles]) -> bool:
    """Whether every settings file can be read, with no line skipped."""
    warnings: list[str] = []
    for files in scopes:
        if os.path.islink(files.settings) and not os.path.exists(files.settings):
            return False
        read(files.settings, warnings.append)
    return not warnings


def read(path: Path, warn: Warn) -> dict[str, Value]:
    """The valid settings in a file. Anything else is skipped with a warning."""
    try:
        text = Text(reading.read(path, MAX_SMALL_FILE_BYTES) or b"")
        document = _parse(path, readable(text.data).replace("\xa0", " "))
    except StorageError as error:
        warn(f"{error} Its settings are not used.")
        return {}
    for warning in text.describe(path, encoding_warnings(text.data)):
        warn(warning)
    values = {}
    for name, item in document.items():
        dotted = {f"{name}.{key}": inner for key, inner in item.items()} if isinstance(item, dict) else {name: item}
        for key, written in dotted.items():
            try:
                values[key.lower()] = parse_value(key.lower(), written)
            except InvalidInputError as error:
                # TOML's parser gives no positions, so this is the first line that has the key's last part.
                offset = text.data.lower().find(key.lower().rpartition(".")[2].encode())
                warn(f"{path}:{text.line_number(max(0, offset))}: skipped: {error}")
    return values


def _parse(path: Path, source: str) -> dict[str, Any]:
    import tomllib

    _check_key_depth(path, source)
    try:
        return tomllib.loads(source)
    except ValueError as error:
        raise StorageError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise StorageError(f"{path} is nested too deeply.") from None


def with_value(path: Path, key: str, value: Value | None) -> Callable[[bytes | None], bytes | None]:
    """The change that sets one key, or for None removes it. Comments, order and other keys stay."""
    import tomlkit

    def edit(source: str) -> str:
        _check_key_depth(path, source)
        try:
            document = tomlkit.parse(source)
        except ValueError as error:
            raise StorageError(f"{path} is not valid TOML: {error}. Mend it by hand.") from None
        table: Any = document
        *parents, name = key.split(".")
        for parent in parents:
            table = table.setdefault(_spelling(table, parent), tomlkit.table())
            if not isinstance(table, MutableMapping):
                raise StorageError(f"{parent} in {path} is not a table, so {key} cannot be set. Mend it by hand.")
        if value is None:
            table.pop(_spelling(table, name), None)
        else:
            table[_spelling(table, name)] = value
        return tomlkit.dumps(document)

    def transform(data: bytes | None) -> bytes | None:
        reading.check_size(path, len(data or b""), MAX_SMALL_FILE_BYTES)
        new = Text(data or b"").rewritten(edit)
        reading.check_room(path, len(new), MAX_SMALL_FILE_BYTES)
        return new or None

    return transform


def has_too_deep_key(source: str) -> bool:
    """Whether TOML has a key of very many dotted parts, for which a parser needs memory by the square."""
    return source.count(".") >= MAX_NESTING and re.search(_TOO_MANY_PARTS, source) is not None


def _check_key_depth(path: Path, source: str) -> None:
    if has_too_deep_key(source):
        raise StorageError(f"{path} has a key of more than {MAX_NESTING} dotted parts.")


def _spelling(table: Mapping[str, Any], name: str) -> str:
    """The key as the user wrote it, in whatever letter case."""
    return next((key for key in table if key.lower() == name), name)
