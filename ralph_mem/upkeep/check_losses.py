"""The check for what git or an editor has thrown away."""

from collections.abc import Iterator

from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project import losses
from ralph_mem.project.context import Project
from ralph_mem.upkeep import check_raise
from ralph_mem.upkeep.findings import LOST, Finding

_IDS_NAMED = 3


def findings(project: Project) -> Iterator[Finding]:
    """A loss is no fault of the files, and may be just what the user meant."""
    # What RaiSE 3 has taken has a finding of its own, whose advice also brings the votes that were cast there.
    moved = check_raise.kinds_moved(project)
    lost = [loss for loss in losses.lost(project) if not _is_among(loss.memory, moved)]
    if not lost:
        return
    named = ", ".join(f"{loss.memory.id} ({loss.what})" for loss in lost[:_IDS_NAMED])
    if unnamed := lost[_IDS_NAMED:]:
        named += f" and {len(unnamed)} more"
    advice = "`ralph-mem list --lost` shows it, `restore --lost` puts it back, and `delete --lost` lets it go"
    yield Finding(LOST, f"lost to git or an editor: {named}. {advice}", is_fault=False)


def _is_among(memory: Memory, kinds: set[tuple[Scope, MemoryType]]) -> bool:
    if memory.memory_type is MemoryType.PATTERN and not memory.subtype:
        # It lives in memories.md, which RaiSE leaves alone.
        return False
    return (memory.scope, memory.memory_type) in kinds
