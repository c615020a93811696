"""The one way from a request to ranked memories: candidates and relevance, the floor, then votes, age and staleness.

`search`, `prime` and the hooks differ only in the `Request` that they make, and in how they pack the result.
"""

from ralph_mem.project.context import Project
from ralph_mem.recall import relevance
from ralph_mem.recall.ranking import Hit, weighed
from ralph_mem.recall.request import Request


def recall(project: Project, request: Request) -> list[Hit]:
    """The hits in no order. `ranking.best_first` sorts them, and checks for staleness only as far as they are read."""
    scored = relevance.candidates(project, request)
    if request.floor:
        scored = request.floor(request, scored)
    return [weighed(score, memory, project.today) for score, memory in scored]
