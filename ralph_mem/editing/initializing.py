"""Starting a scope's memories.md."""

from pathlib import Path

from ralph_mem.editing import removing
from ralph_mem.errors import AlreadyExistsError
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project


def create_file(project: Project, scope: Scope, *, force: bool) -> Path:
    """Write a blank memories.md and return its path. With `force`, what an existing one holds is archived."""
    markdown = project.store(scope).markdown
    if force:
        removing.start_afresh(project, scope, "init --force")
        return markdown.path
    try:
        markdown.create()
    except AlreadyExistsError:
        if scope is not Scope.PROJECT:
            raise
        raise AlreadyExistsError(
            f"{markdown.path} already exists, and is ready to use. To have git merge it in this clone, "
            "run `ralph-mem setup git`. Use --force only to start it afresh."
        ) from None
    return markdown.path
