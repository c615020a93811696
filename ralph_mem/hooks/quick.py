"""A hook's way to silence. Most tool events need no answer, and they come hundreds of times in a run.

It looks at the index as it lies on disk, with no filter, so it finds all that recall would, and maybe more. Neither
this module nor what it imports may load `pathlib` or `dataclasses`, which would take half as long again.
"""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing

from ralph_mem.files.cache import Database
from ralph_mem.files.signature import file_signature
from ralph_mem.hooks.conversation import Checkpoint, Conversation
from ralph_mem.hooks.events import Answer, Event
from ralph_mem.index import schema
from ralph_mem.store.cache import INDEX, Cache
from ralph_mem.text.globs import globs_matching, with_folders, with_old_names

# More than recall takes, since it leaves out what is hidden or superseded and this does not.
_ROWS = 60


def answer_tool_event(cache: Cache, event: Event, answer: Callable[[Event], Answer]) -> Answer:
    """Call `answer`, which loads the whole of recall, only if it may have something to say."""
    if not (event.paths or event.command):
        return Answer()
    with closing(Conversation(cache, event.conversation)) as conversation:
        has_passed = bool(event.command) and event.failure is None
        if has_passed and conversation.has_struggled(event.command):
            return answer(event)
        candidates = _find_candidates(cache, conversation, event)
        if candidates is None:
            return answer(event)
        if candidates and not conversation.has("exhausted", candidates):
            given = answer(event)
            if not given.has_more:
                conversation.mark("exhausted", candidates)
            return given

        if has_passed or (event.command and candidates):
            conversation.forget_failures(event.command)
        elif event.command:
            conversation.count_failure(event.command)
        return Answer()


def _find_candidates(cache: Cache, conversation: Conversation, event: Event) -> str | None:
    """A key for the memories that may bear on the event: "" if there are none, and None if the index cannot tell."""
    if not (event.paths or event.failure):
        return ""
    checkpoint = conversation.checkpoint()
    if checkpoint is None or any(
        known == "" or file_signature(path) != known for path, known in checkpoint.signatures.items()
    ):
        return None
    try:
        with closing(cache.open(INDEX, schema.SCHEMA, wait=0)) as index:
            if not index.query("SELECT 1 FROM sources LIMIT 1"):
                return None
            rowids = (
                _explaining(index, event.command, event.failure) if event.failure else _citing(index, event, checkpoint)
            )
    except sqlite3.DatabaseError:
        return None
    return f"{sorted(rowids)} {bool(event.failure)} {checkpoint}" if rowids else ""


def _citing(index: Database, event: Event, checkpoint: Checkpoint) -> set[int]:
    """The rows that cite the event's files, their folders, or a glob that matches them."""
    paths = with_old_names(event.paths, checkpoint.renames)
    globs = globs_matching([glob for (glob,) in index.query(schema.GLOBS)], paths)
    cited = {"paths": json.dumps(with_folders(paths) + globs)}
    return {rowid for (rowid,) in index.query(f"SELECT memory FROM ({schema.CITING})", cited)}


def _explaining(index: Database, command: str, output: str) -> set[int]:
    """The rows with enough evidence to explain a failure."""
    # Only a failure needs the stemmer and the list of common words.
    from ralph_mem.recall import evidence, parts

    failure = parts.split_failure(command, output)
    counts = dict(index.query(schema.TERM_COUNTS, schema.terms_value(parts.distinct_stems(failure))))
    scale = evidence.Evidence(failure, counts, index.query(schema.MEMORY_COUNT)[0][0])
    rows: dict[int, str] = {}
    for terms in scale.best_terms():
        query = f"""
            SELECT w.rowid, {schema.ROW_STEMS}
            FROM ({schema.scores_query(len(terms))} ORDER BY score DESC LIMIT {_ROWS}) w
            CROSS JOIN words t ON t.rowid = w.rowid
        """
        rows |= index.query(query, schema.term_values(terms))
    return {rowid for rowid, stems in rows.items() if scale.weigh(stems) >= evidence.FAILURE.evidence}
