"""`tidy`: listing the review queue of one scope, and archiving what it proposes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from ralph_mem.edit import delete
from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.edit.change import refuse_read_only
from ralph_mem.index.filters import Filter
from ralph_mem.model.errors import NotFoundError
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.upkeep.queue import ARCHIVE, REVIEW, Proposal, review_queue


def tidy(
    project: Project,
    scope: Scope,
    types: Sequence[MemoryType],
    names: Sequence[str],
    *,
    apply: bool,
    approve: Callable[[Proposal], bool] | None,
) -> list[Proposal]:
    """Propose a clean-up, or only that of the named memories, and carry out what is applied or approved."""
    proposals = review_queue(project, scope, types)
    if names:
        proposals = _select_named(project, scope, proposals, names)
    if approve:
        proposals = _select_approved(proposals, approve)
    if apply or approve:
        _carry_out(project, scope, proposals)
    return proposals


def _select_named(project: Project, scope: Scope, proposals: list[Proposal], names: Iterable[str]) -> list[Proposal]:
    """The proposals for the named memories, each of which must have one."""
    with project.index.open() as snapshot:
        named = {memory.id: memory for memory in (snapshot.find(name, scope) for name in names)}
    actions = {proposal.memory.id: proposal.action for proposal in proposals}
    for memory in named.values():
        if not memory.in_package:
            refuse_read_only(memory)
        if memory.id not in actions:
            raise NotFoundError(f"There is no proposal for {memory.id}. `ralph-mem tidy` lists them.")
        if actions[memory.id] == REVIEW:
            way_out = " --hide` hides" if memory.elsewhere and not memory.in_package else "` archives"
            project.notify(f"{memory.id} is only for review. `ralph-mem delete {memory.id}{way_out} it.")
    return [proposal for proposal in proposals if proposal.memory.id in named]


def _select_approved(proposals: list[Proposal], approve: Callable[[Proposal], bool]) -> list[Proposal]:
    """Those that `approve` wants archived, with that for their action."""
    return [each._replace(action=ARCHIVE) for each in proposals if approve(each) and not each.is_protected]


def _carry_out(project: Project, scope: Scope, proposals: list[Proposal]) -> None:
    """Archive, as one removal, the memories whose action is that. A duplicate's tags, votes and links stay."""
    proposals = [proposal for proposal in proposals if proposal.action == ARCHIVE]
    duplicates = defaultdict(list)
    for proposal in proposals:
        if proposal.kind == "repeat":
            duplicates[proposal.other].append(proposal.memory)
    if duplicates:
        memories = project.index.memories(Filter(scope=scope, hidden=True), local=True)
        originals = [memory for memory in memories if memory.id in duplicates]
        project.store(scope).update(originals, lambda kept: reduce(merge_repeat_into, duplicates[kept.id], kept))
    reasons = {proposal.memory: f"tidied: {proposal.reason}" for proposal in proposals}
    delete.archive(project, scope, reasons, spare_pinned=True)
