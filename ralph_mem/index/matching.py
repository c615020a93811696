"""Finding the memories that have a query's terms."""

from collections.abc import Iterable, Sequence
from functools import partial

from ralph_mem.index import rows, scoring
from ralph_mem.index.database import Database, Row
from ralph_mem.model.memory import Memory

_SPARE_MATCHES = 20
_MEMORY_OF_ROW = f"m.rowid = w.rowid / {scoring.ROWS_PER_MEMORY}"
_MATCH_COLUMNS = f"score, m.rowid, (SELECT {scoring.ROW_STEMS} FROM words t WHERE t.rowid = w.rowid), {rows.COLUMNS}"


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
    scored = scoring.scores_query(len(terms))
    values = values | scoring.term_values(terms)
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
