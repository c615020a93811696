"""A look at the index as it lies on disk, for a hook that wants to know whether it has anything to say.

It applies no filter and does not bring the index up to date, so it finds all that the catalog would, and maybe more.
"""

import json
import sqlite3
from collections.abc import Sequence

from ralph_mem.index import schema, scoring, seals


class Peek:
    """Raises `DatabaseError` if the index is damaged, busy or of another version."""

    def __init__(self, path: str) -> None:
        self._database = sqlite3.connect(path, timeout=0)
        if self._database.execute("PRAGMA user_version").fetchone() != (schema.VERSION,):
            self.close()
            raise sqlite3.DatabaseError("the index is of another version")
        if not seals.is_intact(path):
            self.close()
            raise sqlite3.DatabaseError("the index is not as it was left")

    def close(self) -> None:
        self._database.close()

    def term_counts(self, stems: Sequence[str]) -> dict[str, int]:
        return dict(self._database.execute(scoring.TERM_COUNTS, scoring.terms_value(stems)))

    def memory_count(self) -> int:
        return int(self._database.execute(scoring.MEMORY_COUNT).fetchone()[0])

    def best_rows(self, terms: Sequence[str], count: int) -> dict[int, str]:
        """The stems of the rows that match best, by rowid."""
        query = f"""
            SELECT w.rowid, {scoring.ROW_STEMS}
            FROM ({scoring.scores_query(len(terms))} ORDER BY score DESC LIMIT {count}) w
            CROSS JOIN words t ON t.rowid = w.rowid
        """
        return dict(self._database.execute(query, scoring.term_values(terms)))

    def cited_globs(self) -> list[str]:
        return [glob for (glob,) in self._database.execute(schema.GLOBS)]

    def citing(self, paths: Sequence[str]) -> list[int]:
        """The rowid of each memory that cites one of these very paths."""
        query = f"SELECT DISTINCT memory FROM ({schema.CITING})"
        return [rowid for (rowid,) in self._database.execute(query, {"paths": json.dumps(paths)})]
