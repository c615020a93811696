"""Editing ralph.yml. Each line that we add ends in a comment, by which it is found again."""

from dataclasses import dataclass
from typing import Any

import yaml

from ralph_mem.agents.edits import Edit

SKILLS_FOLDER = ".ralph/skills"
_MARK = "  # ralph-mem"
_HOOK = '{name: ralph-mem-share-lock, command: ["ralph-mem", "hook", "ralph"], on_error: warn}'
# Spelled with ./ so that it can be told from the user's own in a one-line list.
_FOLDER = f'"./{SKILLS_FOLDER}"'


@dataclass(frozen=True)
class RalphConfig(Edit):
    part = "hooks"

    def added(self, text: str) -> str:
        settings = _loaded(text)
        hooks = settings.get("hooks") if isinstance(settings, dict) else None
        if isinstance(hooks, dict) and hooks.get("enabled") is not True:
            if hooks.get("events"):
                raise ValueError("hooks.enabled is not true, and turning it on would start your other hooks too")
            if "enabled" in hooks:
                raise ValueError("you have turned hooks.enabled off, and the hook needs it on")
        text += "\n" * (text[-1:] not in ("", "\n"))
        text = _with(text, ["skills", "dirs"], _FOLDER, is_item=True)
        text = _with(text, ["hooks", "enabled"], "true", is_item=False)
        return _with(text, ["hooks", "events", "pre.loop.start"], _HOOK, is_item=True)

    def removed(self, text: str) -> str:
        _loaded(text)
        kept: list[str] = []
        for line in reversed(text.splitlines(keepends=True)):
            if not line.rstrip("\n").endswith(_MARK):
                kept.append(
                    line.replace(f", {_HOOK}", "").replace(_HOOK, "").replace(f", {_FOLDER}", "").replace(_FOLDER, "")
                )
            elif line.split("#")[0].rstrip().endswith(":") and _has_child(line, kept):
                # The user has since put something of their own under this key.
                kept.append(line.replace(_MARK, ""))
        return "".join(reversed(kept))


def _has_child(line: str, later_lines_reversed: list[str]) -> bool:
    following = next((each for each in reversed(later_lines_reversed) if each.strip()[:1] not in ("", "#")), "")
    indent, next_indent = (len(each) - len(each.lstrip(" ")) for each in (line, following))
    return next_indent > indent or (next_indent == indent and following.lstrip().startswith("- "))


def _loaded(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _with(text: str, keys: list[str], value: str, *, is_item: bool) -> str:
    """See that the key at this path exists, and if `is_item`, that it is a list that holds `value`."""
    _loaded(text)
    end = len(text) - len("...\n") * text.endswith("\n...\n")
    node, indent, offset = yaml.compose(text, Loader=yaml.SafeLoader), 0, end
    for depth, key in enumerate(keys):
        pairs = []
        if isinstance(node, yaml.MappingNode) and not node.flow_style:
            pairs, indent = node.value, node.value[0][0].start_mark.column
        elif not _is_empty(node):
            raise ValueError(f"{'.'.join(keys[:depth]) or 'its top level'} is not a block of keys")
        pair = next((pair for pair in pairs if pair[0].value == key), None)
        if pair is None:
            lines = [f"{'  ' * level}{name}:" for level, name in enumerate(keys[depth:])]
            lines[-1:] = [lines[-1], f"{'  ' * len(lines)}- {value}"] if is_item else [f"{lines[-1]} {value}"]
            return _inserted(text, offset, indent, lines)
        node, indent, offset = pair[1], indent + 2, text.index("\n", pair[0].end_mark.index) + 1
    return _with_item(text, node, value, offset, indent) if is_item else text


def _with_item(text: str, node: yaml.Node | None, value: str, offset: int, indent: int) -> str:
    if _is_empty(node):
        return _inserted(text, offset, indent, [f"- {value}"])
    if not isinstance(node, yaml.SequenceNode):
        raise ValueError(f"line {text.count(chr(10), 0, offset)} does not hold a list")
    if _loaded(value) in yaml.SafeLoader("").construct_document(node):
        return text
    if not node.flow_style:
        return _inserted(text, offset, node.start_mark.column, [f"- {value}"])
    end = node.value[-1].end_mark.index if node.value else node.start_mark.index + 1
    return text[:end] + (f", {value}" if node.value else value) + text[end:]


def _is_empty(node: yaml.Node | None) -> bool:
    return node is None or (isinstance(node, yaml.ScalarNode) and node.value == "")


def _inserted(text: str, offset: int, indent: int, lines: list[str]) -> str:
    result = text[:offset] + "".join(f"{' ' * indent}{line}{_MARK}\n" for line in lines) + text[offset:]
    _loaded(result)
    return result
