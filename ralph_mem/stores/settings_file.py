"""One scope's memory.toml."""

import re
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ralph_mem.errors import InvalidInputError, StorageError, Warn
from ralph_mem.files import reading
from ralph_mem.formats.text import Text, encoding_problems, readable
from ralph_mem.model.limits import MAX_NESTING, MAX_SMALL_FILE_BYTES
from ralph_mem.model.settings import Value, parse_value

if TYPE_CHECKING:
    from ralph_mem.stores.door import Transform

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
    for warning in text.describe(path, encoding_problems(text.data)):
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
