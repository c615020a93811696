"""Checks of what became of changes that two branches made to one memory."""

from collections.abc import Iterator

from ralph_mem.index.filters import Filter
from ralph_mem.merging.pending import OTHER_TEXT_OF
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.pending_scope import PendingScopeStore
from ralph_mem.upkeep.findings import Finding


def findings(project: Project) -> Iterator[Finding]:
    store = project.store(Scope.PROJECT)
    if not isinstance(store, PendingScopeStore):
        return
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
