"""The settings in force: each scope's file laid over those below it.

One scope's memory.toml.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ralph_mem.files import read as reading
from ralph_mem.files import signature
from ralph_mem.formats.text import Text, encoding_warnings, readable
from ralph_mem.model.errors import GitError, InvalidInputError, StorageError, Warn
from ralph_mem.model.limits import MAX_NESTING, MAX_SMALL_FILE_BYTES
from ralph_mem.model.settings import DEFINITIONS, Setting, Settings, Value, parse_value, spelled
from ralph_mem.store.cache import Cache
from ralph_mem.store.layout import ScopeFiles

if TYPE_CHECKING:
    from ralph_mem.store.write import Transform


def layered_settings(highest_first: Iterable[ScopeFiles], cache: Cache, warn: Warn) -> Settings:
    chosen: list[Setting] = []
    for files in reversed(list(highest_first)):
        if os.path.lexists(files.settings):
            chosen += _settings_in(files, cache, warn).values()
    return Settings(chosen)


def are_all_read(scopes: Iterable[ScopeFiles]) -> bool:
    """Whether every settings file can be read, with no line skipped."""

    warnings: list[str] = []
    for files in scopes:
        if os.path.islink(files.settings) and not os.path.exists(files.settings):
            return False
        read(files.settings, warnings.append)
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
    stamp = signature.stamp(os.fspath(files.settings))
    cached = cache.file(f"settings-{files.scope}")
    if stamp and cached:
        with suppress(StorageError, ValueError):
            cached_stamp, *pairs, _end = (reading.read(cached) or b"").decode().split("\0")
            if cached_stamp == stamp:
                return {key: parse_value(key, text) for key, text in zip(pairs[::2], pairs[1::2], strict=True)}
    from ralph_mem.files import write

    warnings: list[str] = []
    values = read(files.settings, warnings.append)
    for warning in warnings:
        warn(warning)
    if stamp and cached and not warnings:
        written = "".join(f"{key}\0{_cached_text(value)}\0" for key, value in values.items())
        with suppress(StorageError):
            write.overwrite(cached, f"{stamp}\0{written}".encode())
    return values


def _cached_text(value: Value) -> str:
    if isinstance(value, list):
        # An item may have a comma in it.
        return "".join(f"{item}\n" for item in value)
    return spelled(value)


def _may_set_private(files: ScopeFiles, key: str, warn: Warn) -> bool:
    """Whether the file is known to be the user's own. One that came with a clone must not name a command."""
    from ralph_mem.store import privacy

    try:
        if not privacy.came_with_clone(files):
            return True
        warn(f"{files.settings}: {key} is ignored in a committed file. Set it with --scope personal.")
    except GitError as error:
        warn(f"{files.settings}: {key} is ignored, since the file may be committed. {error}")
    return False


_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_TOO_MANY_PARTS = rf"(?:\.[ \t\xa0]*+(?:{_KEY_PART})[ \t\xa0]*+){{{MAX_NESTING}}}"


def read(path: Path, warn: Warn) -> dict[str, Value]:
    """The valid settings in a file. Anything else is skipped with a warning."""
    values = {}
    try:
        text = Text(reading.read(path, MAX_SMALL_FILE_BYTES) or b"")
        written = list(_flattened(_parsed(path, text)))
    except StorageError as error:
        warn(f"{error} Its settings are not used.")
        return {}
    for warning in text.describe(path, encoding_warnings(text.data)):
        warn(warning)
    for key, value in written:
        try:
            values[key] = parse_value(key, value)
        except InvalidInputError as error:
            warn(f"{path}:{_line_of(key, text)}: skipped: {error}")
    return values


def with_value(path: Path, key: str, value: Value | None) -> "Transform":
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


def _parsed(path: Path, text: Text) -> dict[str, Any]:
    if not text.data:
        return {}
    import tomllib

    source = readable(text.data).replace("\xa0", " ")
    _check_key_depth(path, source)
    try:
        return tomllib.loads(source)
    except ValueError as error:
        raise StorageError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise StorageError(f"{path} is nested too deeply.") from None


def _line_of(key: str, text: Text) -> int:
    """The first line that has the key's last part."""
    name = key.rpartition(".")[2]
    return text.line_number(max(0, text.data.lower().find(name.encode())))


def _flattened(document: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    for name, value in document.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}".lower(), inner) for key, inner in value.items())
        else:
            yield name.lower(), value


def _spelling(table: Mapping[str, Any], name: str) -> str:
    """The key as the user wrote it, in whatever letter case."""
    return next((key for key in table if key.lower() == name), name)
