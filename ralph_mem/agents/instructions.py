"""Our block in a Markdown file of instructions, and which file gets it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ralph_mem.agents.edits import Edit, appended
from ralph_mem.agents.plans import read_inside
from ralph_mem.agents.registry import AGENTS, Instructions
from ralph_mem.errors import GitError, StorageError
from ralph_mem.git import questions
from ralph_mem.git.checkout import Checkout

_BEGIN = "<!-- ralph-mem:begin -->"
_END = "<!-- ralph-mem:end -->"
_BLANK_LINE_ABOVE = r"(?:(?<=\n)\n)?"
_CODE = r"(?s)```.*?```|`[^`\n]*`"


@dataclass(frozen=True)
class InstructionBlock(Edit):
    block: str
    #: What a file that we create starts with.
    header: str = ""
    part = "instructions"

    def added(self, text: str) -> str:
        marked = f"{_BEGIN}\n{self.block}{_END}\n"
        if found := _find_block(text):
            return text[: found.start("block")] + marked + text[found.end() :]
        return appended(text or self.header, marked)

    def removed(self, text: str) -> str:
        found = _find_block(text)
        if not found:
            return text
        rest = text[: found.start()] + text[found.end() :]
        if rest == self.header:
            return ""
        return rest


@dataclass(frozen=True)
class MovedBlock(InstructionBlock):
    """A block that now belongs in another file, so that installing takes it out too."""

    def added(self, text: str) -> str:
        return self.removed(text)


def file_for_block(root: Path, instructions: Instructions) -> str:
    """The file through which the agent gets our block once, and loses nothing that it read before."""
    try:
        data = read_inside(root, instructions.path)
    except StorageError:
        return instructions.path
    if (root / instructions.path).is_symlink():
        return instructions.path
    text = (data or b"").decode("utf-8-sig", "replace")
    included = instructions.may_include
    if included and _includes(text, included) and not _is_same_file(root, included, instructions.path):
        return included
    fallback = instructions.fallback
    if not fallback or _is_same_file(root, fallback, instructions.path):
        return instructions.path
    if instructions.also_at and (root / instructions.also_at).exists():
        return instructions.path
    if data is not None and not _is_dispensable(instructions.path, text):
        return instructions.path
    if (root / fallback).exists() or (instructions.falls_back_below and _is_in_a_subfolder(root, fallback)):
        return fallback
    return instructions.path


def _is_in_a_subfolder(root: Path, name: str) -> bool:
    checkout = Checkout.around(root)
    try:
        return checkout is not None and bool(questions.unignored_files(checkout, f":(glob)*/**/{name}"))
    except GitError:
        return False


def _includes(text: str, path: str) -> bool:
    prose = re.sub(_CODE, "", text)
    return re.search(rf"(?<!\S)@(\./)?{re.escape(path)}(?!\S)", prose) is not None


def _is_same_file(root: Path, first: str, second: str) -> bool:
    return os.path.realpath(root / first) == os.path.realpath(root / second)


def _is_dispensable(path: str, text: str) -> bool:
    """Whether the file holds nothing but our block, and only one agent looks for it. Earlier versions made those."""
    readers = [agent for agent in AGENTS.values() if agent.instructions.path == path]
    is_only_block = text.count(_END) == 1 and text.startswith(_BEGIN) and text.endswith((f"{_END}\n", f"{_END}\r\n"))
    return len(readers) == 1 and is_only_block


def _find_block(text: str) -> re.Match[str] | None:
    if text.count(_BEGIN) != text.count(_END):
        raise ValueError(f"{_BEGIN} and {_END} do not pair up")
    return re.search(rf"(?s){_BLANK_LINE_ABOVE}(?P<block>{_BEGIN}.*?{_END}\n?)", text)
