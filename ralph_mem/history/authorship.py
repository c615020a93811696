"""Who added each project memory, and when, from one pass over git's history.

A memory was added by the first commit that has its id, so an edit or a fold does not change the answer.
What each commit has is cached, and so a pass that runs out of time leaves less for the next.
"""

import json
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from ralph_mem.doubts import code_history
from ralph_mem.doubts.code_history import FOREVER, History, baseline_of
from ralph_mem.git import log
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids
from ralph_mem.model.errors import GitError
from ralph_mem.model.memory import Memory, Scope, timestamp
from ralph_mem.project import Project
from ralph_mem.store import layout

_SECONDS = 2.0
_COMMITS_PER_BATCH = 50
# The JSONL files in Ralph's folder hold votes and changes, which name a memory without adding it.
_PATHSPECS = (
    f":(glob){layout.AGENT_FOLDER}/**/*.md",
    f":(glob){layout.RAISE_FOLDER}/**/*.jsonl",
    layout.OLD_MEMORIES,
)
# An entry's heading, a line of front matter, or a record.
_ADDED_ID = re.compile(rb"""\n\+(?:### (\S+)|id: ['"]?([^'"\r\n]+)|\{.*?"id": ?"([^"\n]+))""")


class Addition(NamedTuple):
    author: str
    #: UTC, in ISO 8601.
    time: str
    commit: str


class Authorship(NamedTuple):
    #: By id. A memory that is not committed has none.
    additions: dict[str, Addition]
    #: False if git failed, time ran out, or a shallow clone lacks the commit that added one.
    is_complete: bool = True


def authorship(project: Project, memories: Sequence[Memory]) -> Authorship:
    checkout = project.checkout
    if checkout is None:
        return Authorship({})
    location = project.cache.location(code_history.FILE)
    commits: dict[str, str] = {}
    is_complete = False
    try:
        bounded = History(checkout.for_checks(time.monotonic() + _SECONDS), location)
        # What is found before time runs out is kept.
        for memory_id, commit in _first_commits(bounded, memories):
            commits[memory_id] = commit
        is_complete = True
    except GitError:
        pass
    except sqlite3.DatabaseError as error:
        bounded.recover(error)
    try:
        by_commit = _additions(checkout.for_checks(None), set(commits.values()))
    except GitError:
        return Authorship({}, is_complete=False)
    additions = {memory_id: by_commit[commit] for memory_id, commit in commits.items() if commit in by_commit}
    return Authorship(additions, is_complete and len(additions) == len(commits))


def _first_commits(history: History, memories: Sequence[Memory]) -> Iterator[tuple[str, str]]:
    """The id of each committed memory, with the commit that added it."""
    waiting = {memory.id: memory for memory in memories if memory.scope is Scope.PROJECT}
    if not waiting or not history.checkout.head:
        return
    for commit, memory_ids in _ids_by_commit(history):
        for memory_id in memory_ids:
            if waiting.pop(memory_id, None):
                yield memory_id, commit
    # No file spells the id of a document or of a hand-written entry.
    for memory in waiting.values():
        history.checkout.check_time()
        if found := _commit_without_id(history, memory):
            yield memory.id, found


def _commit_without_id(history: History, memory: Memory) -> str | None:
    if memory.path:
        return history.added_in(memory.path)
    if ids.seconds_in(memory.id):
        # It was stored with its id, and so is not committed yet.
        return None
    commit, has_its_text = baseline_of(history, memory)
    if has_its_text:
        return commit
    return None


def _ids_by_commit(history: History) -> Iterator[tuple[str, list[str]]]:
    """Each commit that touches a memory file, parents first, with the ids in the lines that it added."""
    checkout = history.checkout
    options = ("--full-history", "--no-merges", "--date-order", "--reverse")
    commits = checkout.line("rev-list", *options, checkout.head, "--", *_PATHSPECS).split()
    # The oldest commit of a shallow clone seems to add everything, until more is fetched.
    state = " ".join([FOREVER, *sorted(log.shallow_ends(checkout))])
    for start in range(0, len(commits), _COMMITS_PER_BATCH):
        batch = commits[start : start + _COMMITS_PER_BATCH]
        key = f"ids added from {batch[0]} to {batch[-1]}"
        noted = history.fact(key, state)
        if noted is None:
            noted = json.dumps(_read_ids(checkout, batch))
            history.note(key, state, noted)
        yield from json.loads(noted).items()


def _read_ids(checkout: Checkout, commits: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {commit: [] for commit in commits}
    # `log.patches` passes over a file of more than a megabyte, which a large memory file is.
    options = ("--no-walk=unsorted", "--stdin", "--root", "--no-show-signature", "--format=commit %H")
    plain = ("--patch", "--unified=0", "--text", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv")
    output = checkout.run("log", *options, *plain, "--", *_PATHSPECS, given="\n".join(commits))
    for section in (b"\n" + output).split(b"\ncommit ")[1:]:
        commit, _, patch = section.partition(b"\n")
        for spellings in _ADDED_ID.findall(patch):
            found[commit.decode()].append(b"".join(spellings).decode(errors="replace"))
    return found


def _additions(checkout: Checkout, commits: set[str]) -> dict[str, Addition]:
    """By commit. Where a shallow clone ends, the author of what came before is not known."""
    if not commits:
        return {}
    known = commits.difference(log.shallow_ends(checkout))
    if not known:
        return {}
    options = ("--no-walk", "--stdin", "--no-show-signature", "--encoding=UTF-8", "--format=%H %at %aN")
    additions = {}
    for line in checkout.paths("log", *options, given="\n".join(known)):
        commit, seconds, author = line.split(" ", 2)
        with suppress(ValueError, OverflowError, OSError):
            additions[commit] = Addition(author, timestamp(datetime.fromtimestamp(int(seconds), UTC)), commit)
    return additions
