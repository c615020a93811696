"""The one way from a request to ranked memories: candidates and relevance, the floor, then votes, age and staleness.

`search`, `prime` and the hooks differ only in the `Request` that they make, and in how they pack the result.
"""

from collections.abc import Sequence

from ralph_mem.project.context import Project
from ralph_mem.recall import relevance
from ralph_mem.recall.ranking import Hit, weighed
from ralph_mem.recall.request import Request


class Recalled:
    """The hits are in no order. `ranking.best_first` sorts them, and checks each for staleness as it comes up."""

    def __init__(self, hits: list[Hit], below_floor: Sequence[Hit] = (), needed: float = 0.0) -> None:
        self.hits = hits
        self.below_floor = below_floor
        #: The evidence that it took to pass.
        self.needed = needed


def recall(project: Project, request: Request) -> Recalled:
    needed = 0.0
    if request.floor is None:
        candidates = relevance.best_matches(project, request)
    else:
        from ralph_mem.recall import support

        candidates = [hit for hit in support.supported(project, request) if request.is_news(hit.memory)]
        needed = request.floor.needed(max((hit.evidence for hit in candidates), default=0.0))
    hits = [weighed(hit, project.today) for hit in candidates if hit.evidence >= needed]
    return Recalled(hits, [hit for hit in candidates if hit.evidence < needed], needed)
