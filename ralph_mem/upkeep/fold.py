"""`fold`: where it may run, and what it brings back first. `store/pending/fold.py` moves the changes."""

from ralph_mem.git import queries
from ralph_mem.model.errors import ConflictError
from ralph_mem.model.memory import Scope
from ralph_mem.project import Project
from ralph_mem.recovery.restore import restore_landed_again
from ralph_mem.store.base import Folded


def fold(project: Project, *, force: bool) -> Folded:
    checkout = project.checkout
    if checkout and not force and not queries.is_on_default_branch(checkout):
        default = queries.default_branch(checkout).name or "the default branch"
        here = checkout.branch if checkout.is_detached else f"on {checkout.branch}"
        raise ConflictError(
            f"This checkout is {here}, and a fold here would conflict with the next one on {default}. "
            "Fold there, or give --force for a pull request that only folds."
        )
    for memory in restore_landed_again(project):
        project.notify(f"{memory.id} is back, since its pull request has landed again.")
    return project.store(Scope.PROJECT).fold()
