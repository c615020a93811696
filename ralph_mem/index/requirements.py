"""What the index needs of the SQLite that Python was built with."""

import sqlite3

from ralph_mem.errors import RalphMemError

# With 3.26, a hook finds nothing for a prompt that has an answer, and no query fails.
_LEAST_VERSION = (3, 28)
# A query that fails without each optional part.
_PROBES = {"FTS5": "SELECT fts5_source_id()", "JSON": "SELECT json(1)"}


def check_sqlite(database: sqlite3.Connection) -> None:
    """Raise if this SQLite is too old, or was built without a part that we use."""
    if sqlite3.sqlite_version_info < _LEAST_VERSION:
        raise _unfit("is too old")
    for part, probe in _PROBES.items():
        try:
            database.execute(probe).fetchall()
        except sqlite3.OperationalError:
            raise _unfit(f"was built without {part}") from None


def _unfit(fault: str) -> RalphMemError:
    least = ".".join(map(str, _LEAST_VERSION))
    return RalphMemError(
        f"This Python's SQLite {sqlite3.sqlite_version} {fault}. "
        f"Install ralph-mem with a Python that has SQLite {least} or later, with FTS5 and JSON."
    )
