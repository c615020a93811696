"""The SQL that scores the rows of the table `words` for some terms. A term is a stem, or several in a row."""

from collections.abc import Sequence

#: A row's rowid is that of its memory times this, plus its number among the memory's rows.
ROWS_PER_MEMORY = 4096
#: The most terms for one query.
MAX_TERMS = 96
#: Each row is a term that the index has, and the number of rows that have it.
TERM_COUNTS = "SELECT term, doc FROM vocabulary WHERE term IN (SELECT value FROM json_each(:terms))"
MEMORY_COUNT = "SELECT count(*) FROM memories"
#: The stems of a row named `t`, as one text.
ROW_STEMS = "t.title || ' ' || t.body || ' ' || t.tags"
#: What a match in the tags counts for. One in the title or the text counts for 1.
TAG_WEIGHT = 1.5

_RANK = f"bm25(words, 1.0, {TAG_WEIGHT}, 1.0)"


def scores_query(term_count: int) -> str:
    """Gives `rowid` and `score`: BM25, up to twice as much for having all of the terms as for having few.

    One query for each term sums to the BM25 of them all, and also tells how many a row has.
    """
    parts = " UNION ALL ".join(
        f"SELECT rowid, -{_RANK} AS part FROM words WHERE words MATCH :term{number}" for number in range(term_count)
    )
    return f"""
        SELECT rowid, round(sum(part) * ({term_count} + count(*)), 9) AS score
        FROM ({parts} LIMIT -1) GROUP BY rowid
    """


def term_values(terms: Sequence[str]) -> dict[str, object]:
    """The values for `scores_query`. Quoted, a term cannot be taken for FTS5's syntax."""
    return {f"term{number}": f'"{term}"' for number, term in enumerate(terms)}


def terms_value(terms: Sequence[str]) -> dict[str, object]:
    """The value for `TERM_COUNTS`. No stem has a character that JSON escapes."""
    return {"terms": '["' + '", "'.join(terms) + '"]'}
