"""diff."""

from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option
from ralph_mem.cli.output import line
from ralph_mem.cli.remarks import Remark, difference_document, edit_remarks, gained_votes_text
from ralph_mem.cli.results import Result, present
from ralph_mem.cli.tables import cut, memory_row, summary, table
from ralph_mem.formats.render import ballot_text, code_span, label, one_line
from ralph_mem.model.change import Difference

_BULLET_WIDTH = 300


@command("diff", "diff", "diff origin/main --format markdown", "diff main...feature")
@click.argument("revision", default="HEAD")
@format_option("table", "json", "markdown")
def diff(revision: str, format: str) -> None:
    """List what happened to the memories since this branch left a revision.

    That includes those that changes to the code have put in doubt. A...B is what B did since it left A, and A..B
    compares two commits as they are. Neither needs a checkout.
    """
    present(_Differences(open_workspace().diff(revision), revision), format)


class _Differences(Result):
    def __init__(self, differences: list[Difference], revision: str) -> None:
        self._differences = differences
        self._revision = revision
        # Votes are many and seldom need a look, so they share one line.
        self._voted = [each for each in differences if each.change == "voted"]
        self._listed = [each for each in differences if each.change != "voted"]

    def document(self) -> object:
        return [difference_document(difference) for difference in self._differences]

    def text(self) -> str:
        if not self._differences:
            preposition = "in" if ".." in self._revision else "since"
            return line(f"No memory changes {preposition} {self._revision}")
        rows = table({"CHANGE": each.change, **memory_row(each.memory)} for each in self._listed)
        lines = rows.split("\n")[:1] if rows else []
        for difference, row in zip(self._listed, rows.split("\n")[1:], strict=False):
            lines.append(row)
            lines += (f"  {remark.text()}" for remark in edit_remarks(difference))
        if self._voted:
            counts = (f"{one_line(each.memory.id)} ({gained_votes_text(each)})" for each in self._voted)
            lines.append(f"Votes: {', '.join(counts)}")
            lines += (f"  {remark.text()}" for remark in self._reasons())
        return "\n".join(lines) + "\n"

    def markdown(self) -> str:
        if not self._differences:
            return self.text()
        lines = ["## Memory changes"]
        for change, differences in groupby(self._listed, attrgetter("change")):
            lines.append(f"\n### {change.capitalize()}\n")
            lines += map(_bullet, differences)
        if self._voted:
            lines.append("\n### Voted\n")
            lines.append(", ".join(f"{code_span(each.memory.id)} ({gained_votes_text(each)})" for each in self._voted))
        if reasons := self._reasons():
            lines.append("")
            lines += (f"- {remark.markdown()}" for remark in reasons)
        return "".join(map(line, lines))

    def _reasons(self) -> list[Remark]:
        reasons = []
        for difference in self._voted:
            subject = f"{difference.memory.id} ({label(difference.memory)})"
            reasons += [Remark("", f"{subject} {ballot_text(ballot)}") for ballot in difference.ballots if ballot.why]
        return reasons


def _bullet(difference: Difference) -> str:
    memory = difference.memory
    text = cut(summary(replace(memory, stale=False, doubts=())), _BULLET_WIDTH)
    remarks = edit_remarks(difference) + [Remark("", reason) for reason in memory.doubts]
    below = "".join(f"\n  - {remark.markdown()}" for remark in remarks)
    return f"- {code_span(memory.id)} ({memory.memory_type}): {code_span(text)}{below}"
