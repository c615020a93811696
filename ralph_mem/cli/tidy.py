"""tidy."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option, id_argument, scope_option, types_option
from ralph_mem.cli.output import line
from ralph_mem.cli.results import Result, present
from ralph_mem.cli.tables import Row, cut, summary, table
from ralph_mem.cli.wording import UNDO, counted
from ralph_mem.formats import render
from ralph_mem.masked_workspace import MaskedWorkspace

if TYPE_CHECKING:
    from ralph_mem.upkeep.tidy import Proposal

_ASKED_TEXT_WIDTH = 600


@command("tidy", "tidy", "tidy --apply", "tidy --apply a101 a102", "tidy --interactive")
@id_argument("ids", nargs=-1)
@click.option("--apply", is_flag=True, help="Archive all that is proposed, except what is for review.")
@click.option("-i", "--interactive", is_flag=True, help="Go through the proposals one by one, in a terminal.")
@types_option
@scope_option(help="The scope to work on; project by default.")
@format_option()
def tidy(apply: bool, interactive: bool, format: str, **options: Any) -> None:
    """Propose a clean-up of repeats, logs and stale memories.

    With IDs, only the proposals for those memories are listed or applied.
    """
    if interactive and not sys.stdin.isatty():
        raise click.UsageError("--interactive needs a terminal. To apply some proposals, pass --apply and their ids.")
    workspace = open_workspace()
    if not interactive:
        present(_Proposals(workspace.tidy(apply=apply, **options), is_applied=apply), format)
        return
    interview = _Interview(workspace)
    archived = workspace.tidy(approve=interview.approves, **options)
    present(_Approved(archived, was_asked=interview.has_begun), format)


class _Interview:
    """Asks on stderr about one proposal at a time."""

    def __init__(self, workspace: MaskedWorkspace) -> None:
        self._workspace = workspace
        self._is_over = False
        self.has_begun = False

    def approves(self, proposal: "Proposal") -> bool:
        if self._is_over:
            return False
        self.has_begun = True
        memory = proposal.memory
        text = cut(render.one_line(_text(proposal)), _ASKED_TEXT_WIDTH)
        output.notice(f"\n{memory.id} ({proposal.action}): {proposal.reason}\n  {text}")
        answer = _ask(_choices(proposal))
        if answer == "verify":
            self._workspace.verify(memory.id, scope=memory.scope)
        self._is_over = answer == "quit"
        return answer == "archive"


def _choices(proposal: "Proposal") -> list[str]:
    choices = []
    if not proposal.is_protected:
        choices.append("archive")
    if proposal.memory.doubts:
        choices.append("verify")
    return [*choices, "keep", "quit"]


def _ask(choices: list[str]) -> str:
    """One of `choices`, of which the start is enough. No answer keeps the memory."""
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while True:
        answer = click.prompt(question, default="k", err=True).strip().lower() or "k"
        for choice in choices:
            if choice.startswith(answer):
                return choice


class _Proposals(Result):
    def __init__(self, proposals: "list[Proposal]", *, is_applied: bool) -> None:
        self._proposals = proposals
        self._is_applied = is_applied

    def document(self) -> object:
        return [_proposal_document(proposal) for proposal in self._proposals]

    def text(self) -> str:
        if not self._proposals:
            return line("Nothing to tidy")
        return table(map(_proposal_row, self._proposals))

    def hint(self) -> str | None:
        archived = [proposal for proposal in self._proposals if proposal.action == "archive"]
        if not archived:
            return None
        if self._is_applied:
            return f"Archived {counted(len(archived))}. {UNDO}"
        return f"Nothing was changed. `ralph-mem tidy --apply` archives {len(archived)} of these."


class _Approved(_Proposals):
    def __init__(self, archived: "list[Proposal]", *, was_asked: bool) -> None:
        super().__init__(archived, is_applied=True)
        self._was_asked = was_asked

    def text(self) -> str:
        if self._was_asked and not self._proposals:
            return line("Nothing was archived")
        return super().text()


def _proposal_document(proposal: "Proposal") -> dict[str, object]:
    verdict = {"action": proposal.action, "kind": proposal.kind, "reason": proposal.reason}
    return render.memory_json(proposal.memory) | verdict


def _proposal_row(proposal: "Proposal") -> Row:
    return {"ID": proposal.memory.id, "ACTION": proposal.action, "REASON": proposal.reason, "TEXT": _text(proposal)}


def _text(proposal: "Proposal") -> str:
    """Without the doubts, which are the proposal's reason."""
    return summary(replace(proposal.memory, stale=False, doubts=()))
