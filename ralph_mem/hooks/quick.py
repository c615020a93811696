"""Finding out quickly that a tool event needs no answer. Most need none, and they come hundreds of times in a run.

Neither this module nor what it imports may load `pathlib`, `typing` or `dataclasses`, which would double its time.

A look at the index as it lies on disk, for a hook that wants to know whether it has anything to say.

It applies no filter and does not bring the index up to date, so it finds all that the catalog would, and maybe more.
"""

import json
import os
import sqlite3
from collections.abc import Sequence

from ralph_mem.files.cache import Database
from ralph_mem.files.signature import stamp
from ralph_mem.hooks.conversation import Ledger
from ralph_mem.hooks.events import ToolUse
from ralph_mem.index import schema
from ralph_mem.model.globs import globs_matching, with_folders, with_old_names
from ralph_mem.store.cache import INDEX, Cache


class Peek:
    """Raises `DatabaseError` if the index is damaged, busy or of another version."""

    def __init__(self, path: str) -> None:
        self._cache = Database(path, schema.SCHEMA, wait=0)
        self._database = self._cache.connection
        if not self._cache.query("SELECT 1 FROM sources LIMIT 1"):
            raise sqlite3.DatabaseError("the index is empty")

    def close(self) -> None:
        self._cache.close()

    def term_counts(self, stems: Sequence[str]) -> dict[str, int]:
        return dict(self._database.execute(schema.TERM_COUNTS, schema.terms_value(stems)))

    def memory_count(self) -> int:
        return int(self._database.execute(schema.MEMORY_COUNT).fetchone()[0])

    def best_rows(self, terms: Sequence[str], count: int) -> dict[int, str]:
        """The stems of the rows that match best, by rowid."""
        query = f"""
            SELECT w.rowid, {schema.ROW_STEMS}
            FROM ({schema.scores_query(len(terms))} ORDER BY score DESC LIMIT {count}) w
            CROSS JOIN words t ON t.rowid = w.rowid
        """
        return dict(self._database.execute(query, schema.term_values(terms)))

    def cited_globs(self) -> list[str]:
        return [glob for (glob,) in self._database.execute(schema.GLOBS)]

    def citing(self, paths: Sequence[str]) -> list[int]:
        """The rowid of each memory that cites one of these very paths."""
        query = f"SELECT DISTINCT memory FROM ({schema.CITING})"
        return [rowid for (rowid,) in self._database.execute(query, {"paths": json.dumps(paths)})]


#: The names of a job's counts in the ledger.
FAILURES = "failures"
AIDED = "aided"
#: The names of the marks for candidates that have nothing more to give, and for those that explained a failure.
SETTLED = "settled"
EXPLAINED = "explained"
_FAILURES_WORTH_A_CURE = 2
# More than the pipeline takes, since it leaves out what is hidden or superseded and this does not.
_ROWS = 60


def may_need_answer(cache: Cache, use: ToolUse) -> bool:
    """Count the command's outcome, and say whether the whole pipeline has to look. When in doubt, it does."""
    if not (use.paths or use.job or use.failure):
        return False
    ledger = Ledger(cache, use.conversation)
    try:
        _count_outcome(ledger, use)
        return use.is_unaided_cure or (bool(use.paths or use.failure) and _has_candidates(cache, ledger, use))
    finally:
        ledger.close()


def _count_outcome(ledger: Ledger, use: ToolUse) -> None:
    if not use.job:
        return
    failures = ledger.count(FAILURES, use.job)
    if use.failure is not None:
        ledger.set_count(FAILURES, use.job, to=failures + 1)
    elif failures:
        use.is_unaided_cure = failures >= _FAILURES_WORTH_A_CURE and not ledger.count(AIDED, use.job)
        ledger.set_count(FAILURES, use.job, to=0)
        ledger.set_count(AIDED, use.job, to=0)


def _has_candidates(cache: Cache, ledger: Ledger, use: ToolUse) -> bool:
    watched = ledger.watched()
    index = cache.location(INDEX)
    if not watched or any(known == "" or stamp(path) != known for path, known in watched.items()):
        return True
    if index is None or not os.path.isfile(index):
        return True
    try:
        rowids = _candidates(index, ledger, use)
    except sqlite3.DatabaseError:
        return True
    if not rowids:
        return False
    use.candidates = f"{sorted(rowids)} {bool(use.failure)} {watched}"
    if ledger.has(EXPLAINED, use.candidates):
        ledger.set_count(AIDED, use.job, to=1)
    return not ledger.has(SETTLED, use.candidates)


def _candidates(index: str, ledger: Ledger, use: ToolUse) -> list[int]:
    peek = Peek(index)
    try:
        if use.failure:
            return _explaining(peek, use.command, use.failure)
        paths = with_old_names(use.paths, ledger.new_paths())
        return peek.citing(with_folders(paths) + globs_matching(peek.cited_globs(), paths))
    finally:
        peek.close()


def _explaining(peek: Peek, command: str, output: str) -> list[int]:
    """The rows with enough evidence to explain a failure."""
    from ralph_mem.recall import evidence
    from ralph_mem.recall.evidence import Evidence
    from ralph_mem.recall.parts import distinct_stems, split_failure

    parts = split_failure(command, output)
    scale = Evidence(parts, peek.term_counts(distinct_stems(parts)), peek.memory_count())
    rows: dict[int, str] = {}
    for terms in scale.best_terms():
        rows |= peek.best_rows(terms, _ROWS)
    return [rowid for rowid, stems in rows.items() if scale.weigh(stems) >= evidence.FAILURE.evidence]
