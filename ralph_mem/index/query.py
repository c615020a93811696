"""Questions to the index.

Finding the memories that have a query's terms.

Finding the circles among arrows, in time that grows with their number.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from ralph_mem.index import rows, schema
from ralph_mem.index.database import Database, Row
from ralph_mem.index.filters import CLAIMS, COUNTS_AS_PINNED, EVERYTHING, SUPERSESSIONS, Filter, within_sight
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import PIN_TAG, Memory, Scope, casefold

_SPARE_MATCHES = 20
_MEMORY_OF_ROW = f"m.rowid = w.rowid / {schema.ROWS_PER_MEMORY}"
_MATCH_COLUMNS = f"score, m.rowid, (SELECT {schema.ROW_STEMS} FROM words t WHERE t.rowid = w.rowid), {rows.COLUMNS}"


class Match:
    def __init__(self, memory: Memory, score: float) -> None:
        self.memory = memory
        #: That of its best row.
        self.score = score
        #: The stems of each row that matched: the whole memory, or a passage of a long one.
        self.rows: list[str] = []


def matches(
    database: Database, terms: Sequence[str], condition: str, values: dict[str, object], count: int | None
) -> list[Match]:
    """At least the `count` best matches that meet `condition`, or all for None."""
    if not terms:
        return []
    scored = schema.scores_query(len(terms))
    values = values | schema.term_values(terms)
    if count is not None:
        # Ranking first and filtering the few best is far quicker, and nearly always finds enough.
        query = f"""
            SELECT {_MATCH_COLUMNS} FROM ({scored} ORDER BY score DESC LIMIT {count + _SPARE_MATCHES}) w
            LEFT JOIN memories m ON {_MEMORY_OF_ROW} AND {condition}
        """
        found = database.query(query, values, partial(_enough_of_the_best, count))
        if found is not None:
            return found
    query = f"""
        SELECT {_MATCH_COLUMNS} FROM ({scored} ORDER BY score DESC LIMIT -1) w CROSS JOIN memories m ON {_MEMORY_OF_ROW}
        WHERE {condition} ORDER BY score DESC
    """
    return database.query(query, values, partial(_best_with_ties, count))


def _enough_of_the_best(count: int, best: Iterable[Row]) -> list[Match] | None:
    """Those that passed the filter, or None if they are too few while other matches remain."""
    pool = sorted(best, key=_score_of, reverse=True)
    is_cut = len(pool) == count + _SPARE_MATCHES
    if is_cut:
        # Which of several equal scores made the cut depends on the index's history, so none of them stays.
        pool = [row for row in pool if _score_of(row) > _score_of(pool[-1])]
    found = _best_with_ties(None, (row for row in pool if row[1] is not None))
    if is_cut and len(found) < count:
        return None
    return found


def _best_with_ties(count: int | None, best_first: Iterable[Row]) -> list[Match]:
    found: dict[int, Match] = {}
    last_score = 0.0
    for score, rowid, stems, *columns in best_first:
        if count is not None and len(found) >= count and score < last_score:
            break
        if rowid not in found:
            found[rowid] = Match(rows.read_memory(columns), score)
        found[rowid].rows.append(stems)
        last_score = score
    return list(found.values())


def _score_of(row: Row) -> float:
    return float(row[0])


_SAME_IN_A_LOWER_SCOPE = """
    m.tier > :rank AND m.branch IS NULL AND m.rowid IN (
        SELECT t.rowid FROM memories o JOIN memories t ON t.id = o.id OR t.concept = o.concept
        WHERE o.id = :id AND o.tier = :rank
    )
"""
# Each link whose owner is not hidden by its id, with the id of the memory at the other end. Both ends are in `:scope`.
# Each target is looked up once, since thousands of links may name a title that thousands of memories share.
_LINKS = """
    SELECT e.owner, e.kind, e.why, ends.other
    FROM (
        SELECT t.target, t.kind, (
            SELECT id FROM (
                SELECT id, tier, scope FROM memories WHERE id = t.target AND t.kind != 'title'
                UNION ALL SELECT id, tier, scope FROM memories WHERE title_key = t.target AND t.kind = 'title'
            ) WHERE tier <= :last_tier AND scope = ifnull(:scope, scope) ORDER BY tier, id LIMIT 1
        ) AS other
        FROM edges t WHERE t.kind IN ('to', 'from', 'mention', 'title') GROUP BY t.target, t.kind
    ) ends CROSS JOIN edges e ON e.target = ends.target AND e.kind = ends.kind
    WHERE ends.other NOT NULL AND EXISTS (
        SELECT 1 FROM memories o WHERE o.id = e.owner AND e.tier IN (o.tier, o.scope) AND o.tier <= :last_tier
        AND o.scope = ifnull(:scope, o.scope) AND NOT EXISTS (
            SELECT 1 FROM memories h WHERE h.id = o.id AND h.tier < o.tier AND h.scope = ifnull(:scope, h.scope)
        )
    )
"""


class Edge(NamedTuple):
    source: str
    target: str
    why: str | None = None


class _Circles(NamedTuple):
    #: The ids in each circle of memories that supersede one another.
    ids: list[list[str]]
    #: The claims within them, as JSON.
    claims: str


class Catalog:
    """Lists of memories are in file order, the higher scope first, unless a method says otherwise."""

    def __init__(self, database: Database, last_tier: int) -> None:
        """The memories of later tiers are left out."""
        self._database = database
        self._last_tier = last_tier
        self._circles_by_scope: dict[Scope | None, _Circles] = {}

    def memories(self, wanted: Filter) -> list[Memory]:
        return self._select(wanted)

    def pinned(self, wanted: Filter) -> list[Memory]:
        """The pins. A copy that hides one stands in for it, and is given the pin's tag here alone."""
        return list(map(_with_pin, self._select(wanted, COUNTS_AS_PINNED, circular=self._circles(wanted.scope).claims)))

    def with_successors(self, memories: list[Memory], scope: Scope | None = None) -> list[Memory]:
        """The memories, each with its `superseded_by`. With a `scope`, only a memory of that scope supersedes."""
        values = self._values(Filter(scope=scope, superseded=False))
        successors = defaultdict(list)
        for memory_id, branch, successor in self._database.query(SUPERSESSIONS, values, list):
            successors[memory_id, branch].append(successor)
        if not successors:
            return memories
        marked = []
        for memory in memories:
            if names := successors.get((memory.id, memory.elsewhere)):
                marked.append(replace(memory, superseded_by=tuple(names)))
            else:
                marked.append(memory)
        return marked

    def circles(self) -> list[list[str]]:
        """The ids in each group of memories that supersede one another, however indirectly. None hides another."""
        return self._circles(None).ids

    def containing(self, text: str, wanted: Filter) -> list[Memory]:
        """Ralph's search: the memories whose text or tags hold `text`, in any letter case."""
        return self._select(wanted, "(holds_text(m.content, :text) OR holds_text(m.tags, :text))", text=casefold(text))

    def with_id(self, memory_id: str, wanted: Filter = EVERYTHING) -> list[Memory]:
        """Every memory with this very id, the one that wins first."""
        return self._select(wanted, "m.id = :id", id=memory_id)

    def with_any_id(self, memory_ids: Sequence[str]) -> list[Memory]:
        names = {f"id{number}": memory_id for number, memory_id in enumerate(memory_ids)}
        return self._select(EVERYTHING, f"m.id IN ({', '.join(f':{name}' for name in names)})", **names)

    def find(self, name: str, scope: Scope | None = None) -> Memory:
        """The memory whose id is `name`, or alone begins or ends with it."""
        wanted = Filter(scope=scope, hidden=True)
        name = name.strip().encode(errors="replace").decode()
        if found := self.with_id(name, wanted):
            return found[0]
        query = f"SELECT id FROM memories m WHERE instr(lower(id), lower(:name)) AND {wanted.condition()}"
        candidates = self._database.query(query, self._values(wanted) | {"name": name}, list)
        return self.with_id(resolve_id(name, (memory_id for (memory_id,) in candidates)), wanted)[0]

    def namesakes(self, memory: Memory) -> list[Memory]:
        """The different memories that have this one's id in its own scope, as the two sides of a conflict do."""
        found = self.with_id(memory.id, Filter(scope=memory.scope, hidden=True))
        return [other for other in found if other.elsewhere == memory.elsewhere and other != memory]

    def hidden_by(self, memory: Memory) -> list[Memory]:
        """What this memory hides in the scopes below its own."""
        hidden = self._select(EVERYTHING, _SAME_IN_A_LOWER_SCOPE, id=memory.id, rank=memory.scope.rank)
        for other in self._with_ids(memory.overrides):
            if other.scope.rank > memory.scope.rank and other not in hidden:
                hidden.append(other)
        return hidden

    def held_back_by(self, memory: Memory) -> list[Memory]:
        """What this memory supersedes, unless it is superseded itself."""
        if not memory.supersedes or not self.with_id(memory.id, Filter(hidden=True, superseded=False)):
            return []
        return self._with_ids(memory.supersedes)

    def pointing_at(self, memory_id: str) -> list[Memory]:
        return self._select(EVERYTHING, "m.id IN (SELECT owner FROM edges WHERE target = :id)", id=memory_id)

    def matches(self, terms: Sequence[str], wanted: Filter, count: int | None) -> list[Match]:
        """At least the `count` best matches, or all for None, the best first. A term is a stem, or several in a row."""
        return matches(self._database, terms, wanted.condition(), self._values(wanted), count)

    def citing(self, paths: Sequence[str], wanted: Filter, *, below: Sequence[str] = ()) -> list[Memory]:
        """The memories that cite one of these very paths, or anything in the folders `below`."""
        from json import dumps

        rowids = f"""
            SELECT memory FROM ({schema.CITING}) UNION
            SELECT memory FROM json_each(:folders) JOIN cited ON cited.path > value || '/' AND cited.path < value || '0'
        """
        return self._select(wanted, f"m.rowid IN ({rowids})", paths=dumps(paths), folders=dumps(below))

    def cited_globs(self) -> list[str]:
        return [row[0] for row in self._database.query(schema.GLOBS, {}, list)]

    def cited_paths(self) -> list[str]:
        """Every citation's path, and every word of a text that could be one."""
        return [row[0] for row in self._database.query("SELECT DISTINCT path FROM cited", {}, list)]

    def is_on_disk(self) -> bool:
        return self._database.is_on_disk()

    def term_counts(self, stems: Sequence[str]) -> dict[str, int]:
        """For each of these stems that any memory has, about how many have it."""
        found = self._database.query(schema.TERM_COUNTS, schema.terms_value(stems), list)
        return {row[0]: row[1] for row in found}

    def memory_count(self) -> int:
        [(count,)] = self._database.query(schema.MEMORY_COUNT, {}, list)
        return int(count)

    def edges(self, scope: Scope | None = None) -> list[Edge]:
        """Every link between two memories that exist, whether it was made or only written in the text.

        For the project's scope, that is those between its own memories.
        """
        made = []
        written = set()
        for owner, kind, why, other in self._database.query(_LINKS, self._values(within_sight(scope)), list):
            if kind == "to":
                made.append(Edge(owner, other, why))
            elif kind == "from":
                made.append(Edge(other, owner, why))
            elif other != owner:
                written.add(Edge(owner, other))
        written -= {Edge(edge.source, edge.target) for edge in made}
        return sorted([*made, *written], key=_edge_order)

    def _values(self, wanted: Filter) -> dict[str, object]:
        values = wanted.values(self._last_tier)
        if not wanted.superseded:
            values["circular"] = self._circles(wanted.scope).claims
        return values

    def _circles(self, scope: Scope | None) -> _Circles:
        if scope not in self._circles_by_scope:
            claims = self._database.query(CLAIMS, Filter(scope=scope).values(self._last_tier), list)
            self._circles_by_scope[scope] = _circles_among(claims)
        return self._circles_by_scope[scope]

    def _with_ids(self, memory_ids: Iterable[str]) -> list[Memory]:
        found = []
        for memory_id in memory_ids:
            found += self.with_id(memory_id)
        return found

    def _select(self, wanted: Filter, condition: str = "1", **values: object) -> list[Memory]:
        query = f"""
            SELECT {rows.COLUMNS} FROM memories m
            WHERE {condition} AND {wanted.condition()} ORDER BY {rows.IN_FILE_ORDER}
        """
        return self._database.query(query, self._values(wanted) | values, _memories)


def _circles_among(claims: list[Row]) -> _Circles:
    ids = {source: memory_id for source, _, memory_id in claims}
    arrows = [(source, target) for source, target, _ in claims if target in ids]
    if not arrows:
        return _Circles([], "[]")
    from json import dumps

    groups = circles(arrows)
    numbers = {key: number for number, group in enumerate(groups) for key in group}
    within = [
        (source, target) for source, target in arrows if source in numbers and numbers[source] == numbers.get(target)
    ]
    return _Circles(sorted(sorted(ids[key] for key in group) for group in groups), dumps(within))


def _memories(found: Iterable[Row]) -> list[Memory]:
    return [rows.read_memory(row) for row in found]


def _with_pin(memory: Memory) -> Memory:
    if memory.pinned:
        return memory
    return replace(memory, tags=(*memory.tags, PIN_TAG))


def _edge_order(edge: Edge) -> tuple[str, str, str]:
    return edge.source, edge.target, edge.why or ""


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
