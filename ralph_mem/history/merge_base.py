"""A better base than git's for the merge of one file, where two branches took the same change without a common commit.

A squash merge copies a branch's changes and leaves the merge base where it was. At the next merge, what was done to
those memories since would look like two unrelated additions. So the base of each memory is the last version that both
branches have had.

The timeline cannot answer this. A merge is of one file and keeps its bytes, so the versions here are raw entries.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import NamedTuple

from ralph_mem.formats.kinds import MARKDOWN, NOTES, kind_of
from ralph_mem.formats.memories_md import edit, ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import OWN_ID
from ralph_mem.formats.text import Text, terminated
from ralph_mem.git import log, queries
from ralph_mem.git.discover import read_line
from ralph_mem.git.repo import Checkout

#: By id, the bytes that a file has for each memory. They are found without parsing, since a history can be long.
Entries = dict[bytes, bytes]
#: For each memory that a branch changed, each commit that did with the bytes that it left, the oldest first.
Edits = dict[bytes, list[tuple[str, bytes]]]
_ABSENT = b""
# `git merge` sets a variable with this prefix and the id of the commit that it merges.
_MERGED_COMMIT = "GITHEAD_"
_SECTION_START = re.compile(rb"\n(?=## )")
# A heading with an id, and the lines up to the next heading.
_ENTRY = re.compile(rb"\n(### (%b).*(?:\n(?!#).*)*)" % OWN_ID.pattern.encode())
_RECORD = re.compile(rb'(?m)^(.*?"id"\s*:\s*"([^"\n]+)".*)')


class _Merge(NamedTuple):
    ours: str
    theirs: str
    #: In a rebase, the one commit of theirs that is being replayed.
    replayed: str | None = None


def corrected(checkout: Checkout, environ: Mapping[str, str], path: PurePath, base: bytes, theirs: bytes) -> bytes:
    """`base`, with each memory as both branches last had it. Raises `GitError` if the history cannot be read."""
    merge = _find_merge(checkout, environ)
    if merge is None or not (fork := queries.merge_base(checkout, merge.ours, merge.theirs)):
        return base
    name = path.as_posix()
    at_fork = queries.file_at(checkout, fork, name)
    incoming = queries.file_at(checkout, merge.replayed or merge.theirs, name)
    # Git also runs the driver for an autostash and between several merge bases, with the same variables set.
    if incoming != theirs or (not merge.replayed and at_fork != base):
        return base

    split, put_back = {MARKDOWN: (_split_markdown, _put_markdown), NOTES: (_split_note, _put_note)}.get(
        kind_of(path), (_split_records, _put_records)
    )
    their_commits = _commits_since(checkout, fork, merge.theirs)
    our_edits = _read_edits(checkout, name, at_fork, _commits_since(checkout, fork, merge.ours), split)
    # A squash that was reverted has left nothing to share, so its branch brings it all anew.
    reverts = log.find_reverts(checkout, log.list_commits(checkout, [merge.ours], exclude=fork))
    reverted = {commit.id for targets in reverts.values() for commit in targets}
    our_edits = {key: [each for each in edits if each[0] not in reverted] for key, edits in our_edits.items()}
    shared = _last_shared(our_edits, _read_edits(checkout, name, at_fork, their_commits, split))
    entries = {memory_id: entry for memory_id, (_, entry) in shared.items()}
    if merge.replayed:
        # A commit up to the one that made the shared version has nothing new to say about that memory.
        later = set(their_commits[their_commits.index(merge.replayed) :]) if merge.replayed in their_commits else set()
        replayed = split(theirs)
        entries = {key: replayed.get(key, _ABSENT) for key, (commit, _) in shared.items() if commit in later}
    return put_back(base, entries) if entries else base


def _find_merge(checkout: Checkout, environ: Mapping[str, str]) -> _Merge | None:
    """None for a cherry-pick, a revert or a stash. Each of those asks for one change, whatever came before it."""
    merged = {name.removeprefix(_MERGED_COMMIT) for name in environ if name.startswith(_MERGED_COMMIT)}
    merged.discard(checkout.head)
    if len(merged) == 1:
        return _Merge(checkout.head, merged.pop())
    rebase = checkout.git_dir / "rebase-merge"
    # A line of the to-do list is a command and then its commit.
    last_done = read_line(rebase / "done").rpartition("\n")[2].split()
    if len(last_done) < 2 or not (replayed := queries.commit_named(checkout, last_done[1])):
        return None
    return _Merge(read_line(rebase / "onto"), read_line(rebase / "orig-head"), replayed)


def _commits_since(checkout: Checkout, fork: str, tip: str) -> list[str]:
    """The branch's own line of commits that descend from `fork`, the oldest first."""
    descendants = set(checkout.line("rev-list", "--ancestry-path", f"{fork}..{tip}", "--").split())
    own_line = checkout.line("rev-list", "--first-parent", "--reverse", f"{fork}..{tip}", "--").split()
    return [commit for commit in own_line if commit in descendants]


def _read_edits(
    checkout: Checkout, path: str, at_fork: bytes, commits: list[str], split: Callable[[bytes], Entries]
) -> Edits:
    given = "".join(f"{commit}:./{path}\n" for commit in commits)
    blob_ids = checkout.line("cat-file", "--batch-check=%(objectname)", given=given).splitlines()
    versions: dict[str, log.Blob] = {}
    for commit, blob_id, previous in zip(commits, blob_ids, [None, *blob_ids], strict=False):
        if blob_id != previous and not blob_id.endswith(" missing"):
            versions[commit] = log.Blob(path, blob_id)

    edits: Edits = defaultdict(list)
    before = split(at_fork)
    for commit, (_, data) in zip(versions, log.contents(checkout, list(versions.values())), strict=True):
        after = split(data)
        for memory_id in {memory_id for memory_id, _ in before.items() ^ after.items()}:
            edits[memory_id].append((commit, after.get(memory_id, _ABSENT)))
        before = after
    return edits


def _last_shared(ours: Edits, theirs: Edits) -> dict[bytes, tuple[str, bytes]]:
    """For each memory, the latest version that both branches gave it, with their commit that did."""
    shared = {}
    for memory_id in ours.keys() & theirs.keys():
        our_places = {entry: place for place, (_, entry) in enumerate(ours[memory_id])}
        # In a tie the absence wins, so that a memory which both deleted and one restored is an addition.
        ranked = [
            (place + our_places[entry], entry == _ABSENT, place)
            for place, (_, entry) in enumerate(theirs[memory_id])
            if entry in our_places
        ]
        if ranked:
            shared[memory_id] = theirs[memory_id][max(ranked)[-1]]
    return shared


def _split_markdown(data: bytes) -> Entries:
    """Each entry begins with its section's heading, which gives its type."""
    entries = {}
    for section in _SECTION_START.split(b"\n" + Text(data).data):
        heading = section.partition(b"\n")[0] + b"\n"
        for source, memory_id in _ENTRY.findall(section):
            entries[memory_id] = heading + source.rstrip()
    return entries


def _put_markdown(base: bytes, entries: Entries) -> bytes:
    document = Document(base or ralph.BLANK_FILE)
    replaced = [entry for entry in document.entries if entry.memory.id.encode() in entries]
    blocks = []
    for alone in map(Document, entries.values()):
        for entry in alone.entries[:1]:
            blocks.append((entry.memory.memory_type, terminated(alone.at(entry.span), alone.newline)))
    return edit.insert(Document(edit.remove(document, replaced)), blocks)


def _split_records(data: bytes) -> Entries:
    """Records that share an id are one entry, with a line for each."""
    lines = defaultdict(list)
    for line, memory_id in _RECORD.findall(Text(data).data):
        lines[memory_id].append(line.strip())
    return {memory_id: b"\n".join(each) for memory_id, each in lines.items()}


def _put_records(base: bytes, entries: Entries) -> bytes:
    lines = []
    for line in Text(base).data.splitlines():
        record = _RECORD.match(line)
        if record is None or record[2] not in entries:
            lines.append(line)
    lines += (entry for entry in entries.values() if entry != _ABSENT)
    return b"".join(line + b"\n" for line in lines)


def _split_note(data: bytes) -> Entries:
    return {b"note": data}


def _put_note(_base: bytes, entries: Entries) -> bytes:
    return entries[b"note"]
