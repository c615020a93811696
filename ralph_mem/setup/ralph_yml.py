"""Editing ralph.yml. Each line that we add ends in a comment, by which it is found again."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from ralph_mem.setup.plan import Edit

SKILLS_FOLDER = ".ralph/skills"
_MARK = "  # ralph-mem"
_HOOK = '{name: ralph-mem-share-lock, command: ["ralph-mem", "hook", "ralph"], on_error: warn}'
# Spelled with ./ so that it can be told from the user's own in a one-line list.
_FOLDER = f'"./{SKILLS_FOLDER}"'
_INDENT = 2
_END_OF_DOCUMENT = "...\n"


@dataclass(frozen=True)
class RalphConfig(Edit):
    part = "hooks"

    def added(self, text: str) -> str:
        _refuse_if_hooks_are_off(_load(text))
        if text and not text.endswith("\n"):
            text += "\n"
        text = _with_item(text, ["skills", "dirs"], _FOLDER)
        text = _with_default(text, ["hooks", "enabled"], "true")
        return _with_item(text, ["hooks", "events", "pre.loop.start"], _HOOK)

    def removed(self, text: str) -> str:
        _refuse_if_invalid(text)
        # From the bottom up, since whether a key stays depends on what is left under it.
        kept: list[str] = []
        for line in reversed(text.splitlines(keepends=True)):
            if not line.rstrip("\n").endswith(_MARK):
                kept.append(_without_our_items(line))
            elif _opens_block(line) and _is_child(_first_with_content(reversed(kept)), of=line):
                # The user has since put something of their own under this key.
                kept.append(line.replace(_MARK, ""))
        return "".join(reversed(kept))


class _Place(NamedTuple):
    """How far a path of keys leads into the file."""

    #: The value of the last key that exists.
    node: yaml.Node | None
    #: The rest of the path, from the first key that does not exist.
    missing_keys: list[str]
    #: Where a new line under that last key goes, and its indentation.
    offset: int
    indent: int


def _refuse_if_hooks_are_off(settings: Any) -> None:
    if not isinstance(settings, dict):
        return
    hooks = settings.get("hooks")
    if not isinstance(hooks, dict) or hooks.get("enabled") is True:
        return
    if hooks.get("events"):
        raise ValueError("hooks.enabled is not true, and turning it on would start your other hooks too")
    if "enabled" in hooks:
        raise ValueError("you have turned hooks.enabled off, and the hook needs it on")


def _with_default(text: str, keys: list[str], value: str) -> str:
    """The text with `value` at this path of keys, unless the path exists already."""
    place = _find(text, keys)
    if not place.missing_keys:
        return text
    lines = _key_lines(place.missing_keys)
    lines[-1] += f" {value}"
    return _with_lines(text, place.offset, place.indent, lines)


def _with_item(text: str, keys: list[str], item: str) -> str:
    """The text with a list at this path of keys that holds `item`."""
    place = _find(text, keys)
    node = place.node
    if place.missing_keys or _is_empty(node):
        lines = _key_lines(place.missing_keys)
        lines.append(_indented(f"- {item}", level=len(lines)))
        return _with_lines(text, place.offset, place.indent, lines)
    if not isinstance(node, yaml.SequenceNode):
        line_number = text.count("\n", 0, place.offset)
        raise ValueError(f"line {line_number} does not hold a list")
    if _load(item) in yaml.SafeLoader("").construct_document(node):
        return text
    if node.flow_style:
        return _with_item_in_brackets(text, node, item)
    return _with_lines(text, place.offset, node.start_mark.column, [f"- {item}"])


def _with_item_in_brackets(text: str, items: yaml.SequenceNode, item: str) -> str:
    if items.value:
        offset = items.value[-1].end_mark.index
        item = f", {item}"
    else:
        offset = items.start_mark.index + len("[")
    return text[:offset] + item + text[offset:]


def _find(text: str, keys: list[str]) -> _Place:
    _refuse_if_invalid(text)
    node = yaml.compose(text, Loader=yaml.SafeLoader)
    offset = len(text)
    if text.endswith(f"\n{_END_OF_DOCUMENT}"):
        offset -= len(_END_OF_DOCUMENT)
    indent = 0
    for depth, key in enumerate(keys):
        if _is_empty(node):
            return _Place(node, keys[depth:], offset, indent)
        if not isinstance(node, yaml.MappingNode) or node.flow_style:
            raise ValueError(f"{'.'.join(keys[:depth]) or 'its top level'} is not a block of keys")
        first_key, _ = node.value[0]
        indent = first_key.start_mark.column
        pairs = [(key_node, value_node) for key_node, value_node in node.value if key_node.value == key]
        if not pairs:
            return _Place(node, keys[depth:], offset, indent)
        key_node, node = pairs[0]
        offset = text.index("\n", key_node.end_mark.index) + 1
        indent += _INDENT
    return _Place(node, [], offset, indent)


def _is_empty(node: yaml.Node | None) -> bool:
    return node is None or (isinstance(node, yaml.ScalarNode) and node.value == "")


def _key_lines(keys: list[str]) -> list[str]:
    """A line for each key, each under the one before."""
    return [_indented(f"{key}:", level) for level, key in enumerate(keys)]


def _indented(line: str, level: int) -> str:
    return " " * _INDENT * level + line


def _with_lines(text: str, offset: int, indent: int, lines: list[str]) -> str:
    marked = "".join(f"{' ' * indent}{line}{_MARK}\n" for line in lines)
    result = text[:offset] + marked + text[offset:]
    _refuse_if_invalid(result)
    return result


def _without_our_items(line: str) -> str:
    """A line without what we put into a list in brackets, where no comment can mark it."""
    for item in (_HOOK, _FOLDER):
        line = line.replace(f", {item}", "").replace(item, "")
    return line


def _opens_block(line: str) -> bool:
    before_comment, _, _ = line.partition("#")
    return before_comment.rstrip().endswith(":")


def _first_with_content(lines: Iterable[str]) -> str:
    """The first line that is neither blank nor a comment. Empty if there is none."""
    for line in lines:
        if line.strip() and not line.strip().startswith("#"):
            return line
    return ""


def _is_child(line: str, *, of: str) -> bool:
    if _indentation(line) == _indentation(of):
        # YAML lets a list stand in the same column as its key.
        return line.lstrip().startswith("- ")
    return _indentation(line) > _indentation(of)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _refuse_if_invalid(text: str) -> None:
    _load(text)


def _load(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
