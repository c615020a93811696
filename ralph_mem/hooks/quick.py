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
from ralph_mem.guards.match import MENTION
from ralph_mem.hooks.calls import ToolCall
from ralph_mem.hooks.conversation import Checkpoint, Conversation
from ralph_mem.hooks.events import Answer, Event
from ralph_mem.index import schema
from ralph_mem.store.cache import INDEX, Cache
from ralph_mem.text.globs import globs_matching, with_folders, with_old_names

# More than recall takes, since it leaves out what is hidden or superseded and this does not.
_ROWS = 60
# A failure with many known words is first looked up by its few rarest.
_MANY_TERMS = 8
_FEW = 3


def answer_tool_event(cache: Cache, call: ToolCall, answer: Callable[[Event], Answer]) -> Answer:
    """Call `answer`, which loads the whole of recall, only if it may have something to say."""
    if not (call.paths or call.edits or call.commands):
        return Answer()
    with closing(Conversation(cache, call.event.conversation)) as conversation:
        if call.failure is None and conversation.has_struggled(call.job):
            return answer(call.event)
        candidates = _find_candidates(cache, conversation, call)
        if candidates is None:
            return answer(call.event)
        if candidates.key and not conversation.has("exhausted", candidates.key):
            given = answer(call.event)
            if not given.has_more:
                conversation.mark("exhausted", candidates.key)
            return given
        if call.is_about_to_run:
            conversation.note_let_pass(call.identity)
        conversation.note_outcome(call.job, is_unexplained=call.failure is not None and not candidates.explaining)
        return Answer()


class _Candidates:
    """The rowids of the memories that may bear on a call."""

    def __init__(self, index: Database, call: ToolCall, checkpoint: Checkpoint) -> None:
        guards = call.fitting_guards(index.query(schema.GUARDS, {"keys": json.dumps(call.guard_keys)}))
        fitting = [(rowid, guard) for rowid in guards for guard in guards[rowid]]
        holding = [(rowid, guard) for rowid, guard in fitting if call.is_about_to_run and guard.kind != MENTION]
        about = {*guards, *_citing(index, call, checkpoint)} if call.asks_by_subject else set()
        self.explaining = _explaining(index, call.event.command, call.failure) if call.failure else []
        #: The same for any call that has the same candidates, and empty if there are none.
        self.key = ""
        if holding or about or self.explaining:
            self.key = f"{sorted(holding)} {sorted(about)} {self.explaining} {checkpoint}"


def _find_candidates(cache: Cache, conversation: Conversation, call: ToolCall) -> _Candidates | None:
    """None if the index cannot tell."""
    checkpoint = conversation.checkpoint()
    if checkpoint is None or any(
        known == "" or file_signature(path) != known for path, known in checkpoint.signatures.items()
    ):
        return None
    try:
        with closing(cache.open(INDEX, schema.SCHEMA, wait=0)) as index:
            return _Candidates(index, call, checkpoint) if index.query("SELECT 1 FROM sources LIMIT 1") else None
    except sqlite3.DatabaseError:
        return None


def _citing(index: Database, call: ToolCall, checkpoint: Checkpoint) -> set[int]:
    """The rows that cite the call's files, their folders, or a glob that matches them."""
    if not call.paths:
        return set()
    paths = with_old_names(call.paths, checkpoint.renames)
    globs = globs_matching([glob for (glob,) in index.query(schema.GLOBS)], paths)
    cited = {"paths": json.dumps(with_folders(paths) + globs)}
    return {rowid for (rowid,) in index.query(f"SELECT memory FROM ({schema.CITING})", cited)}


def _explaining(index: Database, command: str, output: str) -> list[object]:
    """What tells apart the rows with enough evidence to explain a failure. Empty if there are none."""
    # Only a failure needs the stemmer and the list of common words.
    from ralph_mem.recall import evidence, parts

    failure = parts.split_failure(command, output)
    counts = dict(index.query(schema.TERM_COUNTS, schema.terms_value(parts.distinct_stems(failure))))
    scale = evidence.Evidence(failure, counts, index.query(schema.MEMORY_COUNT)[0][0])

    def look_up(terms: list[str], most: int) -> set[int]:
        query = f"""
            SELECT w.rowid, {schema.ROW_STEMS}
            FROM ({schema.scores_query(len(terms))} ORDER BY score DESC LIMIT {most}) w
            CROSS JOIN words t ON t.rowid = w.rowid
        """
        rows = index.query(query, schema.term_values(terms))
        return {rowid for rowid, stems in rows if scale.reaches(stems, evidence.FAILURE.evidence)}

    groups = scale.best_terms()
    # Recall will look up every term, so one row is enough here. The stems then stand for the rows not seen.
    if groups and len(groups[0]) > _MANY_TERMS and (found := look_up(groups[0][:_FEW], _FEW)):
        return [*sorted(found), *sorted(counts)]
    return [*sorted({rowid for terms in groups for rowid in look_up(terms, _ROWS)})]
