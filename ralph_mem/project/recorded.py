"""What the journals say of each memory."""

from ralph_mem.model.memory import Scope
from ralph_mem.project import journals
from ralph_mem.project.context import Project
from ralph_mem.stores.journal import Journal


def journals_of(project: Project) -> list[Journal]:
    """Those that exist. A project that was once without git has one from that time too."""
    before_git = journals.journal_in(project.files[Scope.PERSONAL].folder, project.root, project.now)
    by_path = {journal.path: journal for journal in (before_git, *map(project.journal, Scope))}
    return [journal for path, journal in by_path.items() if path.is_file()]
