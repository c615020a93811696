"""Checks of pull-request mode: what became of two branches' changes to one memory, and what has piled up."""

from collections.abc import Iterator

from ralph_mem.index.filters import Filter
from ralph_mem.merging.pending import OTHER_TEXT_OF
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.pending_scope import PendingScopeStore
from ralph_mem.upkeep import gc
from ralph_mem.upkeep.findings import Finding

OVER_LIMIT = "over-limit"


def findings(project: Project) -> Iterator[Finding]:
    store = project.store(Scope.PROJECT)
    if not isinstance(store, PendingScopeStore):
        return
    if project.settings.is_on("pull_requests"):
        yield from _types_over_limit(project)
    for remark in store.view(()).overlay.remarks:
        yield Finding("kept-edit", remark, is_fault=False)
    memories = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True), local=True)
    present = {memory.id for memory in memories}
    for memory in memories:
        edited = str(memory.details.get(OTHER_TEXT_OF))
        if edited in present:
            message = (
                f"two branches edited {edited}, and the second text is kept as {memory.id}. "
                "Delete the one that is wrong"
            )
            yield Finding("two-texts", message)


def _types_over_limit(project: Project) -> Iterator[Finding]:
    for memory_type, count, limit in gc.over_limit(project, Scope.PROJECT):
        message = (
            f"{count} memories are over the {memory_type} limit of {limit}, and in pull-request mode `add` archives "
            f"none. Run `ralph-mem gc` on the main branch, or raise limits.{memory_type}"
        )
        yield Finding(OVER_LIMIT, message, is_fault=False)
