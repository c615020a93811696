"""Which memories a question is about, and that as SQL. This is where one scope hides another."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from ralph_mem.index import rows
from ralph_mem.index.sources import PACKAGE_TIERS, SHARED_TIERS
from ralph_mem.model.memory import Memory, MemoryType, Scope, casefold

_SHARED = f"BETWEEN {SHARED_TIERS[0]} AND {SHARED_TIERS[-1]}"
_PACKAGE = f"BETWEEN {PACKAGE_TIERS[0]} AND {PACKAGE_TIERS[-1]}"
IN_PACKAGE = f"m.tier {_PACKAGE}"


def _outranks(one: str) -> str:
    """Whether the memory of this name comes before `m`, in the order that `Tier` describes."""
    return f"""{one}.tier NOT {_PACKAGE} AND NOT {IN_PACKAGE} AND CASE
        WHEN {one}.tier = {Scope.GLOBAL.rank} AND m.tier {_SHARED} THEN 0
        WHEN m.tier = {Scope.GLOBAL.rank} AND {one}.tier {_SHARED} THEN {one}.tier <= :last_tier
        ELSE {one}.tier < m.tier
    END"""


# In these, `m` is the memory in question, `o` another one, and `e` an edge from `o`.
# An edge counts only if its owner exists, since a side file's line can outlive its entry.
_OWNER = "JOIN memories o ON o.id = e.owner AND e.tier IN (o.tier, o.scope) AND o.tier <= :last_tier"
_IS_ABOVE = f"{_outranks('o')} AND o.scope = ifnull(:scope, o.scope)"
_IS_OVERRIDDEN = f"""
    EXISTS (SELECT 1 FROM edges e {_OWNER} WHERE e.target = m.id AND e.kind = 'overrides' AND {_IS_ABOVE})
"""
_IS_VISIBLE = f"""(
    m.tier <= :first_tier OR NOT EXISTS (SELECT 1 FROM memories o WHERE o.id = m.id AND {_IS_ABOVE})
    AND NOT EXISTS (SELECT 1 FROM memories o WHERE o.text_key = m.text_key AND {_IS_ABOVE})
    AND NOT {_IS_OVERRIDDEN}
)"""
#: Of a row of `memories`: `delete --hide` has not put it among the `:silenced`. That leaves our own memories alone.
IS_NOT_SILENCED = "({0}.branch IS NULL OR {0}.id NOT IN (SELECT value FROM json_each(:silenced)))"
# A signal may lie in two files, or have been imported as a record. The record counts, or else the first signal.
_IS_NO_SECOND_COPY = f"""
    (m.branch IS NULL OR m.tier != {Scope.PERSONAL.rank} OR NOT EXISTS (
        SELECT 1 FROM memories o WHERE o.id = m.id AND o.tier = m.tier AND (o.branch IS NULL OR o.rowid < m.rowid)
    ))
"""
# Another worktree only adds to what is seen here, so it supersedes only the memories of other worktrees.
# A package supersedes only its own.
_CLAIMS_TO_SUPERSEDE = f"""
    e.target = m.id AND e.kind = 'supersedes' AND (o.tier NOT {_PACKAGE} OR o.tier = m.tier)
    AND o.scope = ifnull(:scope, o.scope) AND (o.branch IS NULL OR m.branch NOT NULL)
"""
_CLAIM = "json_array(o.id, o.branch), json_array(m.id, m.branch)"
#: For each claim to supersede, a key for the memory that makes it, a key for its target, and the first one's id.
CLAIMS = f"SELECT {_CLAIM}, o.id FROM edges e CROSS {_OWNER} CROSS JOIN memories m WHERE {_CLAIMS_TO_SUPERSEDE}"
# A merge can close a circle of claims, which would leave none of its memories. So those in `:circular` do not count.
_SUPERSEDES = f"""
    {_CLAIMS_TO_SUPERSEDE} AND ({_CLAIM}) NOT IN (
        SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(:circular)
    )
"""
_IS_CURRENT = f"NOT EXISTS (SELECT 1 FROM edges e {_OWNER} WHERE {_SUPERSEDES})"
#: The id and branch of each superseded memory, and the id of one that supersedes it.
SUPERSESSIONS = f"""
    SELECT DISTINCT m.id, m.branch, o.id FROM edges e CROSS {_OWNER} CROSS JOIN memories m
    WHERE {_SUPERSEDES} ORDER BY o.id
"""
#: Whether `m` is pinned, or is a copy that hides a pin without having been told to override it.
#: A pin that only another worktree has is not passed on, since it may have been taken off here.
#: A package's pin comes with that package's files instead.
COUNTS_AS_PINNED = f"""
    m.rowid IN (
        SELECT rowid FROM memories WHERE is_pinned AND tier NOT {_PACKAGE}
        UNION ALL
        SELECT copy.rowid FROM memories m CROSS JOIN memories copy ON copy.id = m.id OR copy.text_key = m.text_key
        WHERE m.is_pinned AND (m.branch IS NULL OR m.tier {_SHARED}) AND {_outranks("copy")} AND :scope IS NULL
        AND NOT {_IS_OVERRIDDEN} AND {_IS_CURRENT}
    )
"""


class Filter(NamedTuple):
    types: Sequence[MemoryType] = ()
    tags: Sequence[str] = ()
    scope: Scope | None = None
    since: date | None = None
    #: Include what a higher scope or `delete --hide` hides.
    hidden: bool = False
    #: Include what another memory supersedes.
    superseded: bool = True

    def admits(self, memory: Memory) -> bool:
        """By type, tags and scope, for memories that are not in the index."""
        has_type = not self.types or any(map(memory.is_a, self.types))
        has_tag = not self.tags or memory.has_any_tag(set(map(casefold, self.tags)))
        return has_type and has_tag and self.scope in (None, memory.scope)

    def condition(self) -> str:
        """SQL about the memory `m`. It takes `values`, `:first_tier`, `:silenced`, and for the current, `:circular`."""
        conditions = ["m.tier <= :last_tier", "m.scope = ifnull(:scope, m.scope)", _IS_NO_SECOND_COPY]
        if self.types:
            conditions.append(f"m.type IN ({self._type_names()})")
        if self.since:
            conditions.append(f"m.created >= '{self.since.isoformat()}'")
        if self.tags:
            conditions.append("shares_tag(m.tags, :tags)")
        if not self.hidden:
            conditions += [_IS_VISIBLE, IS_NOT_SILENCED.format("m")]
        if not self.superseded:
            conditions.append(_IS_CURRENT)
        return " AND ".join(conditions)

    def values(self, last_tier: int) -> dict[str, object]:
        tags = rows.storable(casefold(rows.TAG_SEPARATOR.join(self.tags)))
        return {"last_tier": last_tier, "scope": self.scope and self.scope.rank, "tags": tags}

    def _type_names(self) -> str:
        types = set(self.types)
        if MemoryType.CONTEXT in types:
            types.add(MemoryType.FACT)
        return ", ".join(f"'{memory_type.value}'" for memory_type in types)


EVERYTHING = Filter(hidden=True)
CURRENT = Filter(superseded=False)


def within_sight(scope: Scope | None) -> Filter:
    """The memories that may be named beside those of `scope`. What is asked of the project shows nothing private."""
    if scope is Scope.PROJECT:
        return Filter(scope=scope, hidden=True)
    return EVERYTHING


def find_circles(arrows: Sequence[tuple[str, str]]) -> list[list[str]]:
    """Each largest group of nodes in which arrows lead from every one to every one: Kosaraju's algorithm."""
    forward = defaultdict(list)
    backward = defaultdict(list)
    for source, target in arrows:
        forward[source].append(target)
        backward[target].append(source)
    seen: set[str] = set()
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


def _walk(start: str, arrows: Mapping[str, Iterable[str]], seen: set[str]) -> list[str]:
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
