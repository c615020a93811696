"""The base for a merge of one file, corrected for what a squash merge has already carried over.

Finding a better base than git's, for two branches that took the same change without a common commit.

A squash merge copies a branch's changes and leaves the merge base where it was. At the next merge, what was done to
those memories since would look like two unrelated additions. So the base of each memory is the last state that both
branches have had.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
States = dict[bytes, bytes]
_ABSENT = b""
_SECTION_START = rb"\n(?=## )"
# A heading with an id, and the lines up to the next heading.
_ENTRY = rb"\n(### (%b).*(?:\n(?!#).*)*)" % OWN_ID.pattern.encode()
_RECORD = rb'(?m)^(.*?"id"\s*:\s*"([^"\n]+)".*)'


class Shape(NamedTuple):
    """How one kind of file is cut into memories, and put together again."""

    states: Callable[[bytes], States]
    with_states: Callable[[bytes, States], bytes]


class Step(NamedTuple):
    """A memory came to have this state in the version of its file with this number."""

    version: int
    state: bytes


def steps_by_id(shape: Shape, fork: bytes, versions: Iterable[bytes]) -> dict[bytes, list[Step]]:
    """What became of each memory that a branch changed. `versions` are the file's since `fork`, the oldest first."""
    steps = defaultdict(list)
    before = shape.states(fork)
    for number, data in enumerate(versions):
        after = shape.states(data)
        for memory_id in {memory_id for memory_id, _ in before.items() ^ after.items()}:
            steps[memory_id].append(Step(number, after.get(memory_id, _ABSENT)))
        before = after
    return steps


def last_shared(ours: Mapping[bytes, list[Step]], theirs: Mapping[bytes, list[Step]]) -> dict[bytes, Step]:
    """For each memory, their step to the latest state that both branches gave it."""
    shared = {}
    for memory_id in ours.keys() & theirs.keys():
        our_places = {step.state: place for place, step in enumerate(ours[memory_id])}
        ranked = []
        for place, step in enumerate(theirs[memory_id]):
            if step.state in our_places:
                # In a tie the absence wins, so that a memory which both deleted and one restored is an addition.
                ranked.append((place + our_places[step.state], step.state == _ABSENT, step))
        if ranked:
            _, _, shared[memory_id] = max(ranked)
    return shared


def states_of(shape: Shape, data: bytes, memory_ids: Iterable[bytes]) -> States:
    states = shape.states(data)
    return {memory_id: states.get(memory_id, _ABSENT) for memory_id in memory_ids}


def _entry_states(data: bytes) -> States:
    """An entry's state begins with its section's heading, which gives its type."""
    states = {}
    for section in re.split(_SECTION_START, b"\n" + Text(data).data):
        heading = section.partition(b"\n")[0] + b"\n"
        for source, memory_id in re.findall(_ENTRY, section):
            states[memory_id] = heading + source.rstrip()
    return states


def _with_entries(base: bytes, states: States) -> bytes:
    document = Document(base or ralph.BLANK_FILE)
    replaced = [entry for entry in document.entries if entry.memory.id.encode() in states]
    blocks = []
    for state in states.values():
        alone = Document(state)
        for entry in alone.entries[:1]:
            blocks.append((entry.memory.memory_type, terminated(alone.at(entry.span), alone.newline)))
    return edit.insert(Document(edit.remove(document, replaced)), blocks)


def _record_states(data: bytes) -> States:
    """Records that share an id have one state, with a line for each."""
    lines = defaultdict(list)
    for line, memory_id in re.findall(_RECORD, Text(data).data):
        lines[memory_id].append(line.strip())
    return {memory_id: b"\n".join(each) for memory_id, each in lines.items()}


def _with_records(base: bytes, states: States) -> bytes:
    lines = []
    for line in Text(base).data.splitlines():
        record = re.match(_RECORD, line)
        if record is None or record[2] not in states:
            lines.append(line)
    lines += (state for state in states.values() if state != _ABSENT)
    return b"".join(line + b"\n" for line in lines)


def _note_state(data: bytes) -> States:
    return {b"note": data}


def _with_note(_base: bytes, states: States) -> bytes:
    return states[b"note"]


ENTRIES = Shape(_entry_states, _with_entries)
RECORDS = Shape(_record_states, _with_records)
NOTE = Shape(_note_state, _with_note)


def corrected(checkout: Checkout, environ: Mapping[str, str], path: PurePath, base: bytes, theirs: bytes) -> bytes:
    """`base`, with each memory as both branches last had it. Raises `GitError` if the history cannot be read."""
    joined = being_joined(checkout, environ)
    if joined is None:
        return base
    name = path.as_posix()
    fork = queries.merge_base(checkout, joined.ours, joined.theirs)
    if not fork:
        return base
    at_fork, incoming = queries.files_in_commits(checkout, [(fork, name), (joined.replayed or joined.theirs, name)])
    # Git also runs the driver for an autostash and between several merge bases, with the same variables set.
    if incoming != theirs or (not joined.replayed and at_fork != base):
        return base

    shape = _shape_of(path)
    their_commits = commits_since(checkout, fork, joined.theirs)
    their_changes = changes_to(checkout, name, their_commits)
    our_changes = changes_to(checkout, name, commits_since(checkout, fork, joined.ours))
    shared = last_shared(
        steps_by_id(shape, at_fork, contents(checkout, our_changes)),
        steps_by_id(shape, at_fork, contents(checkout, their_changes)),
    )
    states = {memory_id: step.state for memory_id, step in shared.items()}
    if joined.replayed:
        # A commit up to the one that made the shared state has nothing new to say about that memory.
        versions = list(their_changes)
        from_replayed_on = _from(joined.replayed, their_commits)
        landed = [memory_id for memory_id, step in shared.items() if versions[step.version] in from_replayed_on]
        states = states_of(shape, theirs, landed)
    if not states:
        return base
    return shape.with_states(base, states)


def _from(commit: str, commits: list[str]) -> set[str]:
    """This commit and the later ones. None of them if it is not on their line."""
    if commit not in commits:
        return set()
    return set(commits[commits.index(commit) :])


def _shape_of(path: PurePath) -> Shape:
    kind = kind_of(path)
    if kind is MARKDOWN:
        return ENTRIES
    if kind is NOTES:
        return NOTE
    return RECORDS


# `git merge` sets a variable with this prefix and the id of the commit that it merges.
_MERGED_COMMIT = "GITHEAD_"


class Sides(NamedTuple):
    ours: str
    theirs: str
    #: In a rebase, the one commit of theirs that is being replayed.
    replayed: str | None = None


def being_joined(checkout: Checkout, environ: Mapping[str, str]) -> Sides | None:
    """None for a cherry-pick, a revert or a stash. Each of those asks for one change, whatever came before it."""
    named = {name.removeprefix(_MERGED_COMMIT) for name in environ if name.startswith(_MERGED_COMMIT)}
    merged = named - {checkout.head}
    if len(merged) == 1:
        return Sides(checkout.head, merged.pop())
    rebase = checkout.git_dir / "rebase-merge"
    # A line of the to-do list is a command and then its commit.
    last_done = read_line(rebase / "done").rpartition("\n")[2].split()
    if len(last_done) < 2:
        return None
    replayed = queries.commit_named(checkout, last_done[1])
    if not replayed:
        return None
    return Sides(read_line(rebase / "onto"), read_line(rebase / "orig-head"), replayed)


def commits_since(checkout: Checkout, fork: str, tip: str) -> list[str]:
    """The branch's own line of commits that descend from `fork`, the oldest first."""
    descendants = set(checkout.line("rev-list", "--ancestry-path", f"{fork}..{tip}", "--").split())
    own_line = checkout.line("rev-list", "--first-parent", "--reverse", f"{fork}..{tip}", "--").split()
    return [commit for commit in own_line if commit in descendants]


def changes_to(checkout: Checkout, path: str, commits: Sequence[str]) -> dict[str, log.Blob]:
    """The file's version in each of these commits that has another than the commit before it."""
    asked = "".join(f"{commit}:./{path}\n" for commit in commits)
    answers = checkout.run("cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
    changes = {}
    previous = None
    for commit, answer in zip(commits, answers, strict=False):
        if answer != previous and not answer.endswith(b" missing"):
            changes[commit] = log.Blob(path, answer.decode())
        previous = answer
    return changes


def contents(checkout: Checkout, changes: Mapping[str, log.Blob]) -> Iterator[bytes]:
    for _, data in log.contents(checkout, list(changes.values())):
        yield data
