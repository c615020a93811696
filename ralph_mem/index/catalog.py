"""Questions to the index. This is where one scope hides another."""

import sqlite3
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

from ralph_mem.index import rows
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, MemoryType, Scope, fold

# The weights of a match in the title, the tags and the text.
_RANK = "bm25(words, 1.0, 1.5, 1.0)"
_SPARE_MATCHES = 20
# An edge counts if the memory `o` that owns it exists, since a side file's line can outlive its entry.
_OWNER = "JOIN memories o ON o.id = e.owner AND e.tier IN (o.tier, o.scope) AND o.tier <= :last_tier"
_HIDES = "o.tier < m.tier AND o.scope = ifnull(:scope, o.scope)"
_VISIBLE = f"""
    NOT EXISTS (SELECT 1 FROM memories o WHERE o.id = m.id AND {_HIDES})
    AND NOT EXISTS (SELECT 1 FROM memories o WHERE o.concept = m.concept AND {_HIDES})
    AND NOT EXISTS (SELECT 1 FROM edges e {_OWNER} WHERE e.target = m.id AND e.kind = 'overrides' AND {_HIDES})
"""
# Another worktree only adds to what is seen here, so it retires none but its own kind.
_CURRENT = f"""
    NOT EXISTS (
        SELECT 1 FROM edges e {_OWNER} WHERE e.target = m.id AND e.kind = 'supersedes'
        AND o.scope = ifnull(:scope, o.scope) AND (o.branch IS NULL OR m.branch NOT NULL)
    )
"""
_IN_FILE_ORDER = """
    (SELECT s.key || printf('%09d', p.position) FROM pages p JOIN sources s ON s.id = p.source WHERE p.id = m.page),
    m.rowid
"""


class Filter(NamedTuple):
    types: Sequence[MemoryType] = ()
    tags: Sequence[str] = ()
    scope: Scope | None = None
    since: date | None = None
    #: Include what a higher scope hides.
    hidden: bool = False
    #: Include what another memory supersedes.
    superseded: bool = True

    def admits(self, memory: Memory) -> bool:
        """By type, tags and scope, for memories that are not in the index."""
        has_type = not self.types or any(map(memory.is_a, self.types))
        has_tag = not self.tags or memory.has_any_tag(set(map(fold, self.tags)))
        return has_type and has_tag and self.scope in (None, memory.scope)


EVERYTHING = Filter(hidden=True)


class Edge(NamedTuple):
    source: str
    target: str
    why: str | None = None


class Catalog:
    def __init__(self, database: sqlite3.Connection, *, local: bool) -> None:
        """With `local`, the memories of other worktrees are left out."""
        self._database = database
        self._last_tier = len(Scope) - 1 if local else 1 << 30

    def memories(self, wanted: Filter) -> list[Memory]:
        return self._select(wanted)

    def pinned(self, wanted: Filter) -> list[Memory]:
        return self._select(wanted, "m.is_pinned")

    def containing(self, text: str, wanted: Filter) -> list[Memory]:
        folded = fold(text)
        self._database.create_function("holds_text", 1, lambda column: folded in fold(column))
        return self._select(wanted, "(holds_text(m.content) OR holds_text(m.tags))")

    def with_id(self, memory_id: str, wanted: Filter = EVERYTHING) -> list[Memory]:
        """Every memory with this very id, the one that wins first."""
        return self._select(wanted, "m.id = :id", id=memory_id)

    def find(self, name: str, scope: Scope | None = None) -> Memory:
        """The memory whose id is `name`, or alone begins or ends with it."""
        wanted = Filter(scope=scope, hidden=True)
        name = name.strip().encode(errors="replace").decode()
        if found := self.with_id(name, wanted):
            return found[0]
        conditions, values = self._conditions(wanted)
        query = f"SELECT id FROM memories m WHERE instr(lower(id), lower(:name)) AND {conditions}"
        candidates = (memory_id for (memory_id,) in self._database.execute(query, values | {"name": name}))
        return self.with_id(resolve_id(name, candidates), wanted)[0]

    def namesakes(self, memory: Memory) -> list[Memory]:
        """The different memories that have this one's id in its own scope, as the two sides of a conflict do."""
        found = self.with_id(memory.id, Filter(scope=memory.scope, hidden=True))
        return [other for other in found if other.branch == memory.branch and other != memory]

    def hidden_by(self, memory: Memory) -> list[Memory]:
        """What this memory hides in the scopes below its own."""
        same = """m.tier > :rank AND m.branch IS NULL AND m.rowid IN (
            SELECT t.rowid FROM memories o JOIN memories t ON t.id = o.id OR t.concept = o.concept
            WHERE o.id = :id AND o.tier = :rank)"""
        found = self._select(EVERYTHING, same, id=memory.id, rank=memory.scope.rank)
        overridden = [other for name in memory.overrides for other in self.with_id(name)]
        return found + [other for other in overridden if other.scope.rank > memory.scope.rank and other not in found]

    def held_back_by(self, memory: Memory) -> list[Memory]:
        """What this memory supersedes, unless it is superseded itself."""
        if not memory.supersedes or not self.with_id(memory.id, Filter(hidden=True, superseded=False)):
            return []
        return [older for name in memory.supersedes for older in self.with_id(name)]

    def pointing_at(self, memory_id: str) -> list[Memory]:
        return self._select(EVERYTHING, "m.id IN (SELECT owner FROM edges WHERE target = :id)", id=memory_id)

    def matches(self, terms: list[str], wanted: Filter, count: int | None) -> list[tuple[float, Memory]]:
        """At least the `count` best matches, or all for None, each with its score.

        That is BM25, up to twice as much for having all of the terms as for having few.
        """
        if not terms:
            return []
        conditions, values = self._conditions(wanted)
        # One query for each term sums to the BM25 of them all, and also tells how many a memory has.
        each = (f"SELECT rowid, -{_RANK} AS part FROM words WHERE words MATCH :term{n}" for n in range(len(terms)))
        scored = f"""
            SELECT rowid, round(sum(part) * ({len(terms)} + count(*)), 9) AS score
            FROM ({" UNION ALL ".join(each)} LIMIT -1) GROUP BY rowid
        """
        # Quoted, and free of punctuation, a term cannot be taken for FTS5's syntax.
        values |= {f"term{n}": f'"{term}"' for n, term in enumerate(terms)}
        if count is not None:
            # Ranking first and filtering the few best is far quicker, and nearly always finds enough.
            size = count + _SPARE_MATCHES
            best = f"{scored} ORDER BY score DESC LIMIT {size}"
            joined = f"({best}) w LEFT JOIN memories m ON m.rowid = w.rowid AND {conditions}"
            query = f"SELECT score, {rows.COLUMNS} FROM {joined}"
            pool = self._database.execute(query, values).fetchall()
            # Which of several equal scores made the cut depends on the index's history, so none of them stays.
            cut = min(row[0] for row in pool) if len(pool) == size else 0.0
            found = [row for row in pool if row[0] > cut and row[3] is not None]
            if not cut or len(found) >= count:
                return [(row[0], _read(row[1:])) for row in found]
        query = f"SELECT score, {rows.COLUMNS} FROM ({scored}) w CROSS JOIN memories m ON m.rowid = w.rowid"
        ranked: list[tuple[float, Memory]] = []
        for row in self._database.execute(f"{query} WHERE {conditions} ORDER BY score DESC", values):
            if count is not None and len(ranked) >= count and row[0] < ranked[-1][0]:
                break
            ranked.append((row[0], _read(row[1:])))
        return ranked

    def edges(self) -> list[Edge]:
        """Every link between two memories that exist, whether it was made or only written in the text."""
        query = """
            SELECT e.owner, e.kind, e.why, (
                SELECT id FROM (
                    SELECT id, tier FROM memories WHERE id = e.target AND e.kind != 'title'
                    UNION ALL SELECT id, tier FROM memories WHERE title_key = e.target AND e.kind = 'title'
                ) WHERE tier <= :last_tier ORDER BY tier, id LIMIT 1
            ) AS other
            FROM edges e
            WHERE e.kind IN ('to', 'from', 'mention', 'title') AND other NOT NULL AND EXISTS (
                SELECT 1 FROM memories o WHERE o.id = e.owner AND e.tier IN (o.tier, o.scope) AND o.tier <= :last_tier
                AND NOT EXISTS (SELECT 1 FROM memories h WHERE h.id = o.id AND h.tier < o.tier)
            )
        """
        made, written = [], set()
        for owner, kind, why, other in self._database.execute(query, {"last_tier": self._last_tier}):
            if kind in ("to", "from"):
                made.append(Edge(owner, other, why) if kind == "to" else Edge(other, owner, why))
            elif other != owner:
                written.add(Edge(owner, other))
        written -= {Edge(edge.source, edge.target) for edge in made}
        return sorted([*made, *written], key=lambda edge: (edge.source, edge.target, edge.why or ""))

    def _select(self, wanted: Filter, condition: str = "1", **extra: object) -> list[Memory]:
        conditions, values = self._conditions(wanted)
        query = f"SELECT {rows.COLUMNS} FROM memories m WHERE {condition} AND {conditions} ORDER BY {_IN_FILE_ORDER}"
        return [_read(row) for row in self._database.execute(query, values | extra)]

    def _conditions(self, wanted: Filter) -> tuple[str, dict[str, Any]]:
        conditions = ["m.tier <= :last_tier", "m.scope = ifnull(:scope, m.scope)"]
        if wanted.types:
            names = {*wanted.types, *[MemoryType.FACT] * (MemoryType.CONTEXT in wanted.types)}
            conditions.append(f"m.type IN ({', '.join(repr(name.value) for name in names)})")
        if wanted.since:
            conditions.append(f"m.created >= '{wanted.since.isoformat()}'")
        if wanted.tags:
            self._define_has_tag(wanted.tags)
            conditions.append("has_tag(m.tags)")
        conditions += [_VISIBLE] * (not wanted.hidden) + [_CURRENT] * (not wanted.superseded)
        scope = None if wanted.scope is None else wanted.scope.rank
        return " AND ".join(conditions), {"last_tier": self._last_tier, "scope": scope}

    def _define_has_tag(self, tags: Iterable[str]) -> None:
        folded = set(map(fold, tags))
        self._database.create_function(
            "has_tag", 1, lambda column: not folded.isdisjoint(fold(column).split(rows.TAG_SEPARATOR))
        )


def _read(row: Sequence[Any]) -> Memory:
    try:
        return rows.read_memory(row)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise sqlite3.DatabaseError("a row of the index is damaged") from error
