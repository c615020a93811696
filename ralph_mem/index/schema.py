"""The index's tables, and the SQL that finds memories by their words and citations.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

from collections.abc import Sequence

# FTS5 gives no weight to a word that half the rows have, which in a file of four entries is any word in two. So `words`
# starts with rows that stand for the memories yet to come. No word is spelled like theirs.
_BALLAST_ROWS = 50
_BALLAST_WORDS = 30

# The column `branch` says where a memory lives that is not ours. By its tier, that is a path, a project or a branch.
# Raise the version whenever a parser or the splitting of words changes.
SCHEMA = f"""
-- Version 26
CREATE TABLE sources (id INTEGER PRIMARY KEY, key TEXT UNIQUE, signature TEXT, warnings TEXT);
CREATE TABLE pages (id INTEGER PRIMARY KEY, source INTEGER, key TEXT, position INTEGER, is_sound INTEGER);
CREATE INDEX pages_by_source ON pages (source);
CREATE TABLE memories (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER, tier INTEGER, scope INTEGER, branch TEXT, text_key INTEGER, title_key TEXT, is_pinned INTEGER,
    is_log INTEGER, id TEXT, type TEXT, created TEXT, tags TEXT, title TEXT, rest TEXT, content TEXT
);
CREATE INDEX memories_by_page ON memories (page);
CREATE INDEX memories_by_id ON memories (id, tier, scope);
CREATE INDEX memories_by_text ON memories (text_key, tier, scope);
CREATE INDEX memories_by_title ON memories (title_key) WHERE title_key IS NOT NULL;
CREATE INDEX pinned_memories ON memories (is_pinned) WHERE is_pinned;
CREATE TABLE extras (page INTEGER, tier INTEGER, id TEXT, fields TEXT);
CREATE INDEX extras_by_page ON extras (page);
CREATE INDEX extras_by_id ON extras (id);
CREATE TABLE edges (page INTEGER, tier INTEGER, owner TEXT, kind TEXT, target TEXT, why TEXT);
CREATE INDEX edges_by_page ON edges (page);
CREATE INDEX edges_by_target ON edges (target, kind);
CREATE TABLE pending (
    page INTEGER, tier INTEGER, branch TEXT, id TEXT, second_id TEXT, role TEXT, number INTEGER, fields TEXT
);
CREATE INDEX pending_by_page ON pending (page);
CREATE INDEX pending_by_id ON pending (id);
CREATE INDEX pending_by_second_id ON pending (second_id) WHERE second_id NOT NULL;
CREATE TABLE cited (memory INTEGER, path TEXT, PRIMARY KEY (path, memory)) WITHOUT ROWID;
CREATE INDEX cited_by_memory ON cited (memory);
CREATE INDEX cited_globs ON cited (path) WHERE path GLOB '*[*?]*';
CREATE TABLE guards (memory INTEGER, key TEXT, kind TEXT, pattern TEXT, allowed TEXT, folder TEXT);
CREATE INDEX guards_by_key ON guards (key);
CREATE INDEX guards_by_memory ON guards (memory);
CREATE TABLE votes (memory INTEGER PRIMARY KEY, balance INTEGER);
CREATE VIRTUAL TABLE words USING fts5 (title, tags, body, tokenize="ascii tokenchars '+#.-'");
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row);
WITH RECURSIVE ballast (number) AS (SELECT -1 UNION ALL SELECT number - 1 FROM ballast WHERE number > -{_BALLAST_ROWS})
INSERT INTO words (rowid, body) SELECT number, '{"+ " * _BALLAST_WORDS}' FROM ballast
"""

GLOBS = "SELECT DISTINCT path FROM cited INDEXED BY cited_globs WHERE path GLOB '*[*?]*'"
#: Gives `memory`, a rowid, and `path` for each citation of a path in the JSON list `:paths`.
CITING = "SELECT memory, path FROM cited WHERE path IN (SELECT value FROM json_each(:paths))"
#: Gives `memory` and the fields of a `Guard`, for each guard whose key is in the JSON list `:keys`.
GUARDS = "SELECT memory, kind, pattern, allowed, folder FROM guards WHERE key IN (SELECT value FROM json_each(:keys))"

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
_TAG_WEIGHT = 1.5

_RANK = f"bm25(words, 1.0, {_TAG_WEIGHT}, 1.0)"


def scores_query(term_count: int) -> str:
    """Gives `rowid` and `score`: BM25, up to twice as much for having all of the terms as for having few.

    A term is a stem, or several in a row. One query for each term sums to the BM25 of them all, and also tells
    how many a row has.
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
