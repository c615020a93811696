"""Finding the circles among arrows, in time that grows with their number."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def circles(arrows: Sequence[tuple[Node, Node]]) -> list[list[Node]]:
    """Each largest group of nodes in which arrows lead from every one to every one. This is Kosaraju's algorithm."""
    forward = defaultdict(list)
    backward = defaultdict(list)
    for source, target in arrows:
        forward[source].append(target)
        backward[target].append(source)
    seen: set[Node] = set()
    finished = []
    for node in forward:
        finished += _walk(node, forward, seen)
    seen.clear()
    found = []
    for node in reversed(finished):
        group = _walk(node, backward, seen)
        if len(group) > 1 or (group and node in forward.get(node, ())):
            found.append(group)
    return found


def _walk(start: Node, arrows: Mapping[Node, Iterable[Node]], seen: set[Node]) -> list[Node]:
    """The unseen nodes that `start` leads to, each after all that it leads to. They are added to `seen`."""
    if start in seen:
        return []
    seen.add(start)
    finished = []
    path = [(start, iter(arrows.get(start, ())))]
    while path:
        node, targets = path[-1]
        following = next((target for target in targets if target not in seen), None)
        if following is None:
            finished.append(node)
            path.pop()
        else:
            seen.add(following)
            path.append((following, iter(arrows.get(following, ()))))
    return finished
