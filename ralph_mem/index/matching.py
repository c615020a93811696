"""Finding the memories that have a query's terms, by FTS5."""

from collections.abc import Iterable
from functools import partial

from ralph_mem.index import rows
from ralph_mem.index.database import Database, Row
from ralph_mem.model.memory import Memory

# The weights of a match in the title, the tags and the text.
_RANK = "bm25(words, 1.0, 1.5, 1.0)"
_SPARE_MATCHES = 20

Matches = list[tuple[float, Memory]]


def matches(
    database: Database, terms: list[str], condition: str, values: dict[str, object], count: int | None
) -> Matches:
    """At least the `count` best matches that meet `condition`, or all for None.

    The score is BM25, up to twice as much for having all of the terms as for having few.
    """
    if not terms:
        return []
    scored = _scores_query(len(terms))
    # Quoted, and free of punctuation, a term cannot be taken for FTS5's syntax.
    values = values | {f"term{number}": f'"{term}"' for number, term in enumerate(terms)}
    if count is not None:
        # Ranking first and filtering the few best is far quicker, and nearly always finds enough.
        query = f"""
            SELECT score, m.rowid, {rows.COLUMNS}
            FROM ({scored} ORDER BY score DESC LIMIT {count + _SPARE_MATCHES}) w
            LEFT JOIN memories m ON m.rowid = w.rowid AND {condition}
        """
        found = database.query(query, values, partial(_enough_of_the_best, count))
        if found is not None:
            return found
    query = f"""
        SELECT score, {rows.COLUMNS} FROM ({scored}) w CROSS JOIN memories m ON m.rowid = w.rowid
        WHERE {condition} ORDER BY score DESC
    """
    return database.query(query, values, partial(_best_with_ties, count))


def _scores_query(term_count: int) -> str:
    """One query for each term sums to the BM25 of them all, and also tells how many a memory has."""
    parts = " UNION ALL ".join(
        f"SELECT rowid, -{_RANK} AS part FROM words WHERE words MATCH :term{number}" for number in range(term_count)
    )
    return f"""
        SELECT rowid, round(sum(part) * ({term_count} + count(*)), 9) AS score
        FROM ({parts} LIMIT -1) GROUP BY rowid
    """


def _enough_of_the_best(count: int, best: Iterable[Row]) -> Matches | None:
    """Those that passed the filter, or None if they are too few while other matches remain."""
    pool = list(best)
    is_cut = len(pool) == count + _SPARE_MATCHES
    lowest = 0.0
    if is_cut:
        # Which of several equal scores made the cut depends on the index's history, so none of them stays.
        lowest = min(row[0] for row in pool)
    passed = [(score, columns) for score, rowid, *columns in pool if score > lowest and rowid is not None]
    if is_cut and len(passed) < count:
        return None
    return [(score, rows.read_memory(columns)) for score, columns in passed]


def _best_with_ties(count: int | None, best_first: Iterable[Row]) -> Matches:
    found: Matches = []
    for score, *columns in best_first:
        if count is not None and len(found) >= count and score < found[-1][0]:
            break
        found.append((score, rows.read_memory(columns)))
    return found
