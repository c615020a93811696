"""Our hook and skills folder in ralph.yml. Each line that we add ends in a comment, by which it is found again."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from ralph_mem.setup.plan import FilePart

_MARK = "  # ralph-mem"
_HOOK = '{name: ralph-mem-share-lock, command: ["ralph-mem", "hook", "ralph"], on_error: warn}'
# Spelled with ./ so that it can be told from the user's own in a one-line list.
_SKILLS_FOLDER = '"./.ralph/skills"'
_INDENT = 2
_END_OF_DOCUMENT = "...\n"


@dataclass(frozen=True)
class RalphConfig(FilePart):
    label = "hooks"

    def add(self, text: str) -> str:
        settings = _parse(text)
        hooks = settings.get("hooks") if isinstance(settings, dict) else None
        if isinstance(hooks, dict) and hooks.get("enabled") is not True:
            if hooks.get("events"):
                raise ValueError("hooks.enabled is not true, and turning it on would start your other hooks too")
            if "enabled" in hooks:
                raise ValueError("you have turned hooks.enabled off, and the hook needs it on")
        if text and not text.endswith("\n"):
            text += "\n"
        text = _add_item(text, ["skills", "dirs"], _SKILLS_FOLDER)
        place = _locate(text, ["hooks", "enabled"])
        if place.missing_keys:
            *parents, key = place.missing_keys
            text = _insert(text, place.offset, place.indent, parents, f"{key}: true")
        return _add_item(text, ["hooks", "events", "pre.loop.start"], _HOOK)

    def remove(self, text: str) -> str:
        _parse(text)
        # From the bottom up, since whether a key stays depends on what is left under it.
        kept: list[str] = []
        below = ""
        for line in reversed(text.splitlines(keepends=True)):
            if not line.rstrip("\n").endswith(_MARK):
                # In a list in brackets, no comment can mark our items.
                for item in (_HOOK, _SKILLS_FOLDER):
                    line = line.replace(f", {item}", "").replace(item, "")
            elif _is_parent(line, below):
                # The user has since put something of their own under this key.
                line = line.replace(_MARK, "")
            else:
                continue
            kept.append(line)
            if line.strip() and not line.strip().startswith("#"):
                below = line
        return "".join(reversed(kept))


class _KeyPlace(NamedTuple):
    """How far a path of keys leads into the file."""

    #: The value of the last key that exists.
    node: yaml.Node | None
    #: The rest of the path, from the first key that does not exist.
    missing_keys: list[str]
    #: Where a new line under that last key goes, and its indentation.
    offset: int
    indent: int


def _locate(text: str, keys: list[str]) -> _KeyPlace:
    _parse(text)
    node = yaml.compose(text, Loader=yaml.SafeLoader)
    offset = len(text)
    if text.endswith(f"\n{_END_OF_DOCUMENT}"):
        offset -= len(_END_OF_DOCUMENT)
    indent = 0
    for depth, key in enumerate(keys):
        if _is_empty(node):
            return _KeyPlace(node, keys[depth:], offset, indent)
        if not isinstance(node, yaml.MappingNode) or node.flow_style:
            raise ValueError(f"{'.'.join(keys[:depth]) or 'its top level'} is not a block of keys")
        first_key, _ = node.value[0]
        indent = first_key.start_mark.column
        pairs = [(key_node, value_node) for key_node, value_node in node.value if key_node.value == key]
        if not pairs:
            return _KeyPlace(node, keys[depth:], offset, indent)
        key_node, node = pairs[0]
        offset = text.index("\n", key_node.end_mark.index) + 1
        indent += _INDENT
    return _KeyPlace(node, [], offset, indent)


def _add_item(text: str, keys: list[str], item: str) -> str:
    """Make the list at this path of keys hold `item`."""
    node, missing_keys, offset, indent = _locate(text, keys)
    if missing_keys or _is_empty(node):
        return _insert(text, offset, indent, missing_keys, f"- {item}")
    if not isinstance(node, yaml.SequenceNode):
        line_number = text.count("\n", 0, offset)
        raise ValueError(f"line {line_number} does not hold a list")
    if _parse(item) in yaml.SafeLoader("").construct_document(node):
        return text
    if not node.flow_style:
        return _insert(text, offset, node.start_mark.column, [], f"- {item}")
    if node.value:
        offset, item = node.value[-1].end_mark.index, f", {item}"
    else:
        offset = node.start_mark.index + len("[")
    return text[:offset] + item + text[offset:]


def _insert(text: str, offset: int, indent: int, keys: list[str], last_line: str) -> str:
    """Insert a marked line for each key and then `last_line`, each nested under the one before."""
    lines = [*(f"{key}:" for key in keys), last_line]
    marked = "".join(f"{' ' * (indent + level * _INDENT)}{line}{_MARK}\n" for level, line in enumerate(lines))
    result = text[:offset] + marked + text[offset:]
    _parse(result)
    return result


def _is_empty(node: yaml.Node | None) -> bool:
    return node is None or (isinstance(node, yaml.ScalarNode) and node.value == "")


def _is_parent(line: str, below: str) -> bool:
    """Whether `line` is a key that opens a block, and `below` is in that block."""
    if not line.partition("#")[0].rstrip().endswith(":"):
        return False
    indent, indent_below = (len(each) - len(each.lstrip(" ")) for each in (line, below))
    # YAML lets a list stand in the same column as its key.
    return indent_below > indent or (indent_below == indent and below.lstrip().startswith("- "))


def _parse(text: str) -> Any:
    """Raise ValueError unless the text is valid YAML."""
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
