"""Our block in a Markdown file of instructions."""

import re
from dataclasses import dataclass

from ralph_mem.agents.edits import Edit, appended

_BEGIN = "<!-- ralph-mem:begin -->"
_END = "<!-- ralph-mem:end -->"
_BLANK_LINE_ABOVE = r"(?:(?<=\n)\n)?"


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


def _find_block(text: str) -> re.Match[str] | None:
    if text.count(_BEGIN) != text.count(_END):
        raise ValueError(f"{_BEGIN} and {_END} do not pair up")
    return re.search(rf"(?s){_BLANK_LINE_ABOVE}(?P<block>{_BEGIN}.*?{_END}\n?)", text)
