"""Opening the index, and the questions that it answers."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import orjson

from ralph_mem.files.cache import Database
from ralph_mem.index import rows, schema
from ralph_mem.index.filters import (
    CLAIMS,
    COUNTS_AS_PINNED,
    EVERYTHING,
    IN_PACKAGE,
    IS_NOT_SILENCED,
    SUPERSESSIONS,
    Filter,
    find_circles,
    within_sight,
)
from ralph_mem.index.sources import Source, Tier
from ralph_mem.model.errors import Warn, ignore
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import PIN_TAG, Memory, Scope, casefold
from ralph_mem.store.cache import INDEX, Cache
from ralph_mem.store.hidden import HiddenFile

Answer = TypeVar("Answer")
#: Hears of a scope's `Refresh.new_texts` and `Refresh.gone_texts`.
OnRead = Callable[[Scope, dict[Memory, str], dict[str, str]], None]

_SPARE_MATCHES = 20
_MEMORY_OF_ROW = f"m.rowid = w.rowid / {schema.ROWS_PER_MEMORY}"
_MATCH_COLUMNS = f"score, m.rowid, (SELECT {schema.ROW_STEMS} FROM words t WHERE t.rowid = w.rowid), {rows.COLUMNS}"
_SAME_IN_A_LOWER_SCOPE = """
    m.tier > :rank AND m.branch IS NULL AND m.rowid IN (
        SELECT t.rowid FROM memories o JOIN memories t ON t.id = o.id OR t.text_key = o.text_key
        WHERE o.id = :id AND o.tier = :rank
    )
"""
# Each link whose owner is not hidden by its id, with the id of the memory at the other end. Both ends are in `:scope`.
# Each target is looked up once, since thousands of links may name a title that thousands of memories share.
_LINKS = f"""
    SELECT e.owner, e.kind, e.why, ends.other
    FROM (
        SELECT t.target, t.kind, (
            SELECT id FROM (
                SELECT id, tier, scope, branch FROM memories WHERE id = t.target AND t.kind != 'title'
                UNION ALL SELECT id, tier, scope, branch FROM memories WHERE title_key = t.target AND t.kind = 'title'
            ) m WHERE tier <= :last_tier AND scope = ifnull(:scope, scope) AND {IS_NOT_SILENCED.format("m")}
            ORDER BY tier, id LIMIT 1
        ) AS other
        FROM edges t WHERE t.kind IN ('to', 'from', 'mention', 'title') GROUP BY t.target, t.kind
    ) ends CROSS JOIN edges e ON e.target = ends.target AND e.kind = ends.kind
    WHERE ends.other NOT NULL AND EXISTS (
        SELECT 1 FROM memories o WHERE o.id = e.owner AND e.tier IN (o.tier, o.scope) AND o.tier <= :last_tier
        AND o.scope = ifnull(:scope, o.scope) AND {IS_NOT_SILENCED.format("o")} AND NOT EXISTS (
            SELECT 1 FROM memories h WHERE h.id = o.id AND h.tier < o.tier AND h.scope = ifnull(:scope, h.scope)
        )
    )
"""


class WordMatch(NamedTuple):
    memory: Memory
    #: That of its best row.
    score: float
    #: The stems of each row that matched: the whole memory, or a passage of a long one.
    rows: list[str]


class Edge(NamedTuple):
    source: str
    target: str
    why: str | None = None


class _Circles(NamedTuple):
    #: The ids in each circle of memories that supersede one another.
    ids: list[list[str]]
    #: The claims within them, as JSON.
    claims: str


class Index:
    """Never open it while holding a file's lock: bringing it up to date may read that file."""

    def __init__(
        self,
        cache: Cache,
        hidden: HiddenFile,
        list_sources: Callable[[bool], list[Source]],
        on_read: OnRead,
        warn: Warn,
        report: Warn,
    ) -> None:
        """`list_sources` is told whether to wait for locks. `report` hears how a long refresh is getting on."""
        self._on_read = on_read
        self._cache = cache
        self._hidden = hidden
        self.list_sources = list_sources
        self._warn = warn
        self._report = report
        self._listed: list[Source] | None = None

    @contextmanager
    def open(self, *, local: bool = False, wait: bool = True, up_to: int = Tier.LAST) -> Iterator["Snapshot"]:
        """The files as they now are. Keep the block short: no other process can update the index meanwhile.

        `local` keeps to the three scopes, and `up_to` to the tiers up to that one. `wait=False` is for a question that
        the command could do without: a locked file is then taken as it was last read, with no warning.
        """
        sources = self._listed or self.list_sources(wait)
        # Where there is no memory, a read leaves no file behind.
        database = self._cache.open(INDEX, schema.SCHEMA) if sources else Database(None, schema.SCHEMA)
        refresh = partial(self._refresh, sources, self._warn if wait else ignore)
        last_tier = Tier.LAST_SCOPE if local else up_to
        with closing(database):
            yield Snapshot(database, sources, last_tier, self._hidden.in_force(), refresh, self._warn)

    def _refresh(self, sources: list[Source], warn_of_lag: Warn, connection: sqlite3.Connection) -> bool:
        """Returns whether a locked file was left as it was last read."""
        from ralph_mem.index.refresh import Refresh  # Most reads find the index up to date, and load no writer.

        refresh = Refresh(connection, warn_of_lag, self._report)
        refresh.run(sources)
        for scope in Scope:
            if came := refresh.new_texts(scope):
                self._on_read(scope, came, refresh.gone_texts(scope))
        return refresh.lags

    @contextmanager
    def listed_once(self) -> Iterator[None]:
        """Within this block the files are looked at only once, however often the index is opened."""
        self._listed = self.list_sources(True)
        try:
            yield
        finally:
            self._listed = None

    def memories(self, wanted: Filter, *, local: bool = False, up_to: int = Tier.LAST) -> list[Memory]:
        with self.open(local=local, up_to=up_to) as snapshot:
            return snapshot.memories(wanted)

    def find(self, name: str, scope: Scope | None = None) -> Memory:
        with self.open() as snapshot:
            return snapshot.find(name, scope)


class Snapshot:
    """The index at one moment. Lists of memories are in file order, the higher scope first, unless a method says so."""

    def __init__(
        self,
        database: Database,
        sources: Sequence[Source],
        last_tier: int,
        silenced: Iterable[str],
        refresh: Callable[[sqlite3.Connection], bool],
        warn: Warn,
    ) -> None:
        """It is brought up to date with `sources` at the first question. The memories of later tiers are left out."""
        self._database = database
        self._sources = sources
        # Nothing can hide the memories of the first tier, so a listing is spared three lookups for each of them.
        self._first_tier = min([Scope.PROJECT.rank, *(source.tier for source in sources)])
        self._last_tier = last_tier
        self._silenced = _json_list(silenced)
        self._refresh = refresh
        self._warn = warn
        self._lags = False
        self._circles_by_scope: dict[Scope | None, _Circles] = {}

    def memories(self, wanted: Filter) -> list[Memory]:
        return self._select(wanted)

    def elsewhere(self, wanted: Filter) -> list[Memory]:
        """Those that are only read here."""
        return self._select(wanted, "m.branch NOT NULL")

    def count_beyond(self, tier: int, wanted: Filter) -> int:
        query = f"SELECT count(*) FROM memories m WHERE m.tier > {tier} AND {wanted.condition()}"
        return int(self._rows(query, self._values(wanted))[0][0])

    def pinned(self, wanted: Filter) -> list[Memory]:
        """The pins. A copy that hides one stands in for it, and is given the pin's tag here alone."""
        pins = self._select(wanted, COUNTS_AS_PINNED, circular=self._circles(wanted.scope).claims)
        return [pin if pin.pinned else replace(pin, tags=(*pin.tags, PIN_TAG)) for pin in pins]

    def with_successors(self, memories: list[Memory], scope: Scope | None = None) -> list[Memory]:
        """The memories, each with its `superseded_by`. With a `scope`, only a memory of that scope supersedes."""
        values = self._values(Filter(scope=scope, superseded=False))
        successors = defaultdict(list)
        for memory_id, branch, successor in self._rows(SUPERSESSIONS, values):
            successors[memory_id, branch].append(successor)
        marked = []
        for memory in memories:
            names = successors.get((memory.id, memory.elsewhere))
            marked.append(replace(memory, superseded_by=tuple(names)) if names else memory)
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
        return self._select(EVERYTHING, "m.id IN (SELECT value FROM json_each(:ids))", ids=_json_list(memory_ids))

    def find(self, name: str, scope: Scope | None = None) -> Memory:
        """The memory whose id is `name`, or alone begins or ends with it."""
        wanted = Filter(scope=scope, hidden=True)
        name = rows.storable(name.strip())
        if found := self.with_id(name, wanted):
            return found[0]
        query = f"SELECT id FROM memories m WHERE instr(lower(id), lower(:name)) AND {wanted.condition()}"
        candidates = self._rows(query, self._values(wanted) | {"name": name})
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

    def matches(self, terms: Sequence[str], wanted: Filter, count: int | None) -> list[WordMatch]:
        """At least the `count` best matches, or all for None, the best first. A term is a stem, or several in a row."""
        if not terms:
            return []
        scored = f"{schema.scores_query(len(terms))} ORDER BY score DESC"
        values = self._values(wanted) | schema.term_values(terms)
        if count is not None:
            # Ranking first and filtering the few best is far quicker, and nearly always finds enough.
            query = f"""
                SELECT {_MATCH_COLUMNS} FROM ({scored} LIMIT {count + _SPARE_MATCHES}) w
                LEFT JOIN memories m ON {_MEMORY_OF_ROW} AND {wanted.condition()}
            """
            if (found := self._read(query, values, partial(_enough_of_the_best, count))) is not None:
                return found
        query = f"""
            SELECT {_MATCH_COLUMNS} FROM ({scored} LIMIT -1) w CROSS JOIN memories m ON {_MEMORY_OF_ROW}
            WHERE {wanted.condition()} ORDER BY score DESC
        """
        return self._read(query, values, partial(_best_with_ties, count))

    def citing(self, paths: Sequence[str], wanted: Filter, *, below: Sequence[str] = ()) -> list[Memory]:
        """The memories that cite one of these very paths, or anything in the folders `below`."""
        rowids = f"""
            SELECT memory FROM ({schema.CITING}) UNION
            SELECT memory FROM json_each(:folders) JOIN cited ON cited.path > value || '/' AND cited.path < value || '0'
        """
        return self._select(wanted, f"m.rowid IN ({rowids})", paths=_json_list(paths), folders=_json_list(below))

    def guards(self, keys: Sequence[str]) -> list[tuple[int, str, str, str, str]]:
        """For each guard with one of these keys, its memory's rowid and the fields of a `Guard`."""
        return self._rows(schema.GUARDS, {"keys": _json_list(keys)})

    def listing(self, wanted: Filter) -> dict[int, str]:
        """By rowid, the tags of all but the logs and signals. `rows.TAG_SEPARATOR` parts them.

        The newest come first, and the packages' last.
        """
        query = f"""
            SELECT m.rowid, m.tags FROM memories m
            WHERE NOT m.is_log AND {wanted.condition()} ORDER BY {IN_PACKAGE}, m.created DESC, m.id DESC
        """
        return self._read(query, self._values(wanted), dict)

    def document_paths(self) -> dict[int, str]:
        """By rowid."""
        query = f"SELECT rowid, branch FROM memories WHERE tier < {Tier.REPOSITORY} AND branch NOT NULL"
        return dict(self._rows(query, {}))

    def numbers_with_ids(self, memory_ids: Iterable[str]) -> set[int]:
        query = "SELECT rowid FROM memories WHERE id IN (SELECT value FROM json_each(:ids))"
        return {number for (number,) in self._rows(query, {"ids": _json_list(memory_ids)})}

    def numbered(self, numbers: list[int], wanted: Filter = EVERYTHING) -> dict[int, Memory]:
        """The memories with these rowids, in that order."""
        if not numbers:
            return {}
        query = f"""
            SELECT m.rowid, {rows.COLUMNS} FROM json_each(:numbers) n CROSS JOIN memories m ON m.rowid = n.value
            WHERE {wanted.condition()} ORDER BY n.key
        """
        values = self._values(wanted) | {"numbers": str(numbers)}
        return self._read(query, values, lambda found: {number: rows.read_memory(row) for number, *row in found})

    def numbers_with_guards(self) -> set[int]:
        query = "SELECT memory FROM guards WHERE kind != 'mention' AND folder = ''"
        return {number for (number,) in self._rows(query, {})}

    def numbers_citing(self, paths: Sequence[str]) -> set[int]:
        return {number for number, _ in self._rows(schema.CITING, {"paths": _json_list(paths)})}

    def vote_balances(self) -> dict[int, int]:
        """By rowid, the up-votes less the down-votes, where they differ."""
        return dict(self._rows("SELECT memory, balance FROM votes", {}))

    def ids_with_edge(self, edges: Iterable[str], length: int) -> list[str]:
        """In lower case, every id that starts or ends with one of these, each of which has this length."""
        among = "IN (SELECT value FROM json_each(:edges))"
        query = f"""
            SELECT lower(id) FROM memories
            WHERE lower(substr(id, 1, :length)) {among} OR lower(substr(id, -:length)) {among}
        """
        return [memory_id for (memory_id,) in self._rows(query, {"edges": _json_list(edges), "length": length})]

    def cited_globs(self) -> list[str]:
        return [row[0] for row in self._rows(schema.GLOBS, {})]

    def cited_paths(self) -> list[str]:
        """Every citation's path, and every word of a text that could be one."""
        return [row[0] for row in self._rows("SELECT DISTINCT path FROM cited", {})]

    def is_on_disk(self) -> bool:
        """Whether the file, and not a stand-in in memory, was brought up to date with every source."""
        self._rows("SELECT 1", {})
        return self._database.path is not None and not self._lags

    def term_counts(self, stems: Sequence[str]) -> dict[str, int]:
        """For each of these stems that any memory has, about how many have it."""
        return dict(self._rows(schema.TERM_COUNTS, schema.terms_value(stems)))

    def memory_count(self) -> int:
        [(count,)] = self._rows(schema.MEMORY_COUNT, {})
        return int(count)

    def edges(self, scope: Scope | None = None) -> list[Edge]:
        """Every link between two memories that exist, whether it was made or only written in the text.

        For the project's scope, that is those between its own memories.
        """
        made = []
        written = set()
        for owner, kind, why, other in self._rows(_LINKS, self._values(within_sight(scope))):
            if kind == "to":
                made.append(Edge(owner, other, why))
            elif kind == "from":
                made.append(Edge(other, owner, why))
            elif other != owner:
                written.add(Edge(owner, other))
        written -= {Edge(edge.source, edge.target) for edge in made}
        return sorted([*made, *written], key=lambda edge: (edge.source, edge.target, edge.why or ""))

    def _values(self, wanted: Filter) -> dict[str, object]:
        values = wanted.values(self._last_tier) | {"first_tier": self._first_tier, "silenced": self._silenced}
        if not wanted.superseded:
            values["circular"] = self._circles(wanted.scope).claims
        return values

    def _circles(self, scope: Scope | None) -> _Circles:
        if scope not in self._circles_by_scope:
            claims = self._rows(CLAIMS, Filter(scope=scope).values(self._last_tier))
            self._circles_by_scope[scope] = _find_circular_claims(claims)
        return self._circles_by_scope[scope]

    def _with_ids(self, memory_ids: Iterable[str]) -> list[Memory]:
        return [memory for memory_id in memory_ids for memory in self.with_id(memory_id)]

    def _select(self, wanted: Filter, condition: str = "1", **values: object) -> list[Memory]:
        query = f"""
            SELECT {rows.COLUMNS} FROM memories m
            WHERE {condition} AND {wanted.condition()} ORDER BY {rows.IN_FILE_ORDER}
        """
        return self._read(query, self._values(wanted) | values, lambda found: list(map(rows.read_memory, found)))

    def _rows(self, sql: str, values: Mapping[str, object]) -> list[Any]:
        return self._read(sql, values, list)

    def _read(self, sql: str, values: Mapping[str, object], read: Callable[[Iterable[Any]], Answer]) -> Answer:
        """What `read` makes of the query's rows. If it finds one damaged, the index is built again."""
        return self._database.retry(lambda: read(self._begin().execute(sql, values)))

    def _begin(self) -> sqlite3.Connection:
        """The connection to an index that is up to date, inside a read transaction so that all answers agree."""
        connection = self._database.connection
        if connection.in_transaction:
            return connection
        rows.define_functions(connection)
        connection.execute("BEGIN")
        # An empty signature proves nothing, so it is made to equal none that is stored.
        signatures = {source.key: source.signature or None for source in self._sources}
        if dict(connection.execute("SELECT key, signature FROM sources")) != signatures:
            connection.execute("ROLLBACK")
            with self._database.transaction():
                self._lags = self._refresh(connection)
            connection.execute("BEGIN")
        for (warnings,) in connection.execute("SELECT warnings FROM sources WHERE warnings NOT NULL ORDER BY key"):
            for warning in warnings.split("\n"):
                self._warn(warning)
        return connection


def _enough_of_the_best(count: int, best: Iterable[Any]) -> list[WordMatch] | None:
    """Those that passed the filter, or None if they are too few while other matches remain."""
    pool = sorted(best, key=itemgetter(0), reverse=True)
    is_cut = len(pool) == count + _SPARE_MATCHES
    if is_cut:
        # Which of several equal scores made the cut depends on the index's history, so none of them stays.
        pool = [row for row in pool if row[0] > pool[-1][0]]
    found = _best_with_ties(None, (row for row in pool if row[1] is not None))
    if is_cut and len(found) < count:
        return None
    return found


def _best_with_ties(count: int | None, best_first: Iterable[Any]) -> list[WordMatch]:
    found: dict[int, WordMatch] = {}
    last_score = 0.0
    for score, rowid, stems, *columns in best_first:
        if count is not None and len(found) >= count and score < last_score:
            break
        if rowid not in found:
            found[rowid] = WordMatch(rows.read_memory(columns), score, [])
        found[rowid].rows.append(stems)
        last_score = score
    return list(found.values())


def _find_circular_claims(claims: list[Any]) -> _Circles:
    ids = {source: memory_id for source, _, memory_id in claims}
    arrows = [(source, target) for source, target, _ in claims if target in ids]
    groups = find_circles(arrows)
    numbers = {key: number for number, group in enumerate(groups) for key in group}
    within = [
        (source, target) for source, target in arrows if source in numbers and numbers[source] == numbers.get(target)
    ]
    return _Circles(sorted(sorted(ids[key] for key in group) for group in groups), orjson.dumps(within).decode())


def _json_list(texts: Iterable[str]) -> str:
    return orjson.dumps(list(map(rows.storable, texts))).decode()
