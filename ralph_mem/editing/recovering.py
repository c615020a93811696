"""Putting back what git or an editor threw away, from the journal."""

from collections.abc import Sequence

from ralph_mem.editing import changing
from ralph_mem.errors import NotFoundError, Warn
from ralph_mem.formats.deltas import NO_DELTA, Delta
from ralph_mem.formats.fields import EXTRA_KEYS, stand_in
from ralph_mem.formats.journal import Deed
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import losses
from ralph_mem.project.context import Project
from ralph_mem.project.losses import Lost
from ralph_mem.project.recorded import TIMES, Story, stories
from ralph_mem.stores.base import Stored


def restore_lost(project: Project, names: Sequence[str], scope: Scope | None) -> list[Memory]:
    """Put back the named losses. Without `names`, put back every loss but those that were once pushed."""
    chosen = lost_named(project, names, scope)
    if not names:
        _tell_of_pushed([loss for loss in chosen if loss.was_pushed], project.notify)
        chosen = [loss for loss in chosen if not loss.was_pushed]
    restored = []
    for home in Scope:
        in_scope = [loss for loss in chosen if loss.memory.scope is home]
        restored += _put_back(project, home, [loss.memory for loss in in_scope if loss.is_whole])
        restored += _mend_here(project, home, [loss for loss in in_scope if loss.is_here])
    for loss in chosen:
        if not (loss.is_whole or loss.is_here) and _keep_by_id(project, loss):
            restored.append(loss.memory)
    return restored


def lost_named(project: Project, names: Sequence[str], scope: Scope | None) -> list[Lost]:
    """The losses of the named memories, or every loss if none is named."""
    found = [loss for loss in losses.lost(project) if scope in (None, loss.memory.scope)]
    if not names:
        return found
    wanted = set()
    for name in names:
        try:
            wanted.add(resolve_id(name, (loss.memory.id for loss in found)))
        except NotFoundError:
            raise NotFoundError(f"Nothing of {name} is lost. `ralph-mem list --lost` shows what is.") from None
    return [loss for loss in found if loss.memory.id in wanted]


def dismiss(project: Project, chosen: Sequence[Lost]) -> list[Memory]:
    for scope in dict.fromkeys(loss.memory.scope for loss in chosen):
        project.journal(scope).dismiss(stand_in(loss.known_as, scope) for loss in chosen if loss.memory.scope is scope)
    return [loss.memory for loss in chosen]


def restore(project: Project, name: str, scope: Scope | None) -> list[Memory]:
    """Bring back a memory that was removed here, or that is lost. Raises `NotFoundError` for any other."""
    story = _absent_story(project, name, scope)
    if story.records[-1].deed in (Deed.REMOVE, Deed.DISMISS):
        return _put_back(project, story.scope, [story.replayed()])
    return restore_lost(project, [story.memory_id], story.scope)


def last_known(project: Project, name: str, scope: Scope | None) -> Memory:
    """The journal's last version of a memory that no scope here has."""
    return _absent_story(project, name, scope).replayed()


def _absent_story(project: Project, name: str, scope: Scope | None) -> Story:
    present = {memory.id for memory in project.index.memories(EVERYTHING, local=True)}
    absent = [story for story in stories(project) if story.has_text and story.memory_id not in present]
    by_id = {story.memory_id: story for story in absent if scope in (None, story.scope)}
    return by_id[resolve_id(name, by_id)]


def _put_back(project: Project, scope: Scope, memories: list[Memory]) -> list[Memory]:
    """Add the memories again, each with what the side file has kept for it meanwhile."""
    if not memories:
        return []
    store = project.store(scope)
    side = store.markdown.side_file()
    return [added.memory for added in store.add([Stored(side.annotate(memory)) for memory in memories])]


def _mend_here(project: Project, scope: Scope, chosen: list[Lost]) -> list[Memory]:
    """Make the lost changes again to memories that are still here. A text that was edited meanwhile stays."""
    if not chosen:
        return []
    store = project.store(scope)
    by_id = {loss.memory.id: loss for loss in chosen}
    present = store.find(by_id)
    texts_judged = {memory.id: memory.content for memory in present}

    def mend(memory: Memory) -> Memory:
        delta = _as_one(by_id[memory.id].changes)
        if memory.content != texts_judged[memory.id]:
            delta = delta.without({"content"})
        return delta.applied_to(memory)

    staying = []
    moving = []
    for memory in present:
        if store.home_of(mend(memory)) is store.home_of(memory):
            staying.append(memory)
        else:
            moving.append(memory)
    mended = store.update(staying, mend)
    for memory in moving:
        mended.append(changing.edit(project, memory, mend, allow_secret=False))
    return mended


def _keep_by_id(project: Project, loss: Lost) -> bool:
    """Store the lost votes and links of a memory that only another branch has. Returns whether there were any."""
    delta = _as_one(loss.changes)
    if delta.drop or delta.without(EXTRA_KEYS).keys:
        project.warn(f"{loss.memory.id} is on another branch. To put back {loss.what}, run this there.")
    kept = delta._replace(drop={}).only(EXTRA_KEYS)
    if kept.keys <= TIMES:
        return False
    project.store(loss.memory.scope).annotate(loss.memory, kept.applied_to)
    return True


def _as_one(changes: Sequence[Delta]) -> Delta:
    total = NO_DELTA
    for change in changes:
        total = total.then(change)
    return total


def _tell_of_pushed(pushed: list[Lost], notify: Warn) -> None:
    for loss in pushed:
        name = loss.memory.id
        notify(f"{name} was once pushed, and a reviewer may have dropped it. It comes back only by its id.")
