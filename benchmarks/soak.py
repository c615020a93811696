"""Every kind of write from many processes in several worktrees, with kills, hand edits and failed writes.

Each worker journals a write before it tries it, and again when it is acknowledged. At the end the
files must hold what the journals promise. The seed fixes the choices; the timing is the machine's.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem import Memory, RalphMemError, Workspace

MEMORIES = ".ralph/agent/memories.md"
SHARED_ENTRY = "shared-entry"
#: How often each operation is chosen. Each has a method `Worker.plan_<operation>`.
WEIGHTS = {
    "add": 30,
    "edit": 12,
    "vote": 20,
    "link": 6,
    "delete": 6,
    "restore": 6,
    "promote": 5,
    "retype": 3,
    "task": 2,
    "config": 1,
    "import": 2,
    "signal": 2,
    "gc": 1,
    "tidy": 0.5,
    "wipe": 0.5,
    "doctor": 0.3,
}
#: The share of writes that run under a limit on file size, which stands in for a full disk.
SHARE_WITH_SIZE_LIMIT = 0.05
MAX_LOSSES_SHOWN = 20


class Plan(NamedTuple):
    #: For the journal: the memory's `name`, and the `text`, `mark` or `task` that must be found afterwards.
    #: A mark is a vote's source or a link's reason.
    claim: dict[str, str]
    write: Callable[[], object]


def ignore_warning(_message):
    pass


def workspace(root):
    return Workspace(root, on_warning=ignore_warning)


def limit_file_size(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


class Worker:
    """Makes random writes until it is killed.

    A memory's text is its name and a version, so the check needs no ids, which a move may change.
    Each `plan_` method takes a token that no other step has, to use as a name, a version or a mark.
    """

    def __init__(self, name, root, journal, shared_ids):
        self.name = name
        self.rng = random.Random(name)
        self.memory = workspace(root)
        self.journal = journal
        self.shared_ids = shared_ids
        self.own_ids = {}
        self.deleted_names = []

    def run(self):
        for step in itertools.count():
            operation = self.choose_operation()
            plan = getattr(self, f"plan_{operation}")(f"{self.name}x{step}")
            self.log({"operation": operation, "state": "tried", **plan.claim})
            state = self.attempt(plan.write)
            self.log({"operation": operation, "state": state, **plan.claim})

    def choose_operation(self):
        if not self.own_ids:
            return "add"
        return self.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]

    def choose_own_name(self):
        return self.rng.choice(list(self.own_ids))

    def choose_name_to_restore(self):
        if self.deleted_names:
            return self.deleted_names.pop()
        return self.choose_own_name()

    def attempt(self, write):
        """Make the write, and return its state for the journal."""
        if self.rng.random() < SHARE_WITH_SIZE_LIMIT:
            limit_file_size(self.rng.randrange(2000))
        try:
            write()
        except RalphMemError:
            return "failed"
        finally:
            limit_file_size(resource.RLIM_INFINITY)
        return "acknowledged"

    def log(self, record):
        with self.journal.open("a") as journal:
            journal.write(json.dumps(record) + "\n")

    def plan_add(self, name):
        kind = self.rng.choice(["fix", "fix", "fact", "note", "raise"])
        scope = self.rng.choice(["project", "project", "personal", "global"])
        text = f"{name} {name}"

        def add():
            if kind == "raise":
                added = self.memory.pattern_add(text, scope=scope)
            else:
                added = self.memory.add(text, kind, scope=scope, title=name)
            self.own_ids[name] = added.id

        return Plan({"name": name, "text": text}, add)

    def plan_signal(self, name):
        return Plan({"name": name, "text": name}, partial(self.memory.emit_session, name))

    def plan_import(self, name):
        # A file of its own, since a second import of a changed file replaces the text that the first one brought.
        source = self.journal.with_name(f"{name}.md")
        source.write_text(f"- {name}\n")
        return Plan({"name": name, "text": name}, partial(self.memory.import_file, source))

    def plan_edit(self, token):
        name = self.choose_own_name()
        text = f"{name} {token}"
        return Plan({"name": name, "text": text}, partial(self.memory.edit, self.own_ids[name], content=text))

    def plan_vote(self, token):
        own_name = self.choose_own_name()
        candidates = {own_name: self.own_ids[own_name], **self.shared_ids}
        name = self.rng.choice(list(candidates))
        return Plan({"name": name, "mark": token}, partial(self.memory.vote, candidates[name], 1, source=token))

    def plan_link(self, token):
        name = self.choose_own_name()
        memory_id = self.own_ids[name]

        def link():
            # A second link between the same two would replace the first one's reason.
            if self.memory.show(memory_id)[0].memory.links:
                raise RalphMemError
            self.memory.link(memory_id, self.shared_ids[SHARED_ENTRY], why=token)

        return Plan({"name": name, "mark": token}, link)

    def plan_delete(self, _token):
        name = self.choose_own_name()
        self.deleted_names.append(name)
        return Plan({"name": name}, partial(self.memory.delete, self.own_ids[name]))

    def plan_restore(self, _token):
        name = self.choose_name_to_restore()

        def restore():
            self.own_ids[name] = self.memory.restore(self.own_ids[name])[0].id

        return Plan({"name": name}, restore)

    def plan_promote(self, _token):
        name = self.choose_own_name()
        scope = self.rng.choice(["project", "personal", "global"])

        def promote():
            self.own_ids[name] = self.memory.promote(self.own_ids[name], to=scope).id

        return Plan({}, promote)

    def plan_retype(self, _token):
        name = self.choose_own_name()
        kind = self.rng.choice(["decision", "note"])

        def retype():
            self.own_ids[name] = self.memory.edit(self.own_ids[name], memory_type=kind).id

        return Plan({}, retype)

    def plan_task(self, token):
        return Plan({"task": token}, partial(self.memory.task_start, token))

    def plan_config(self, _token):
        limit = self.rng.randrange(5, 50)
        return Plan({}, partial(self.memory.config_set, "limits.fact", limit, scope="personal"))

    def plan_gc(self, _token):
        return Plan({}, partial(self.memory.gc, keep=10))

    def plan_tidy(self, _token):
        return Plan({}, partial(self.memory.tidy, apply=True))

    def plan_doctor(self, _token):
        return Plan({}, partial(self.memory.doctor, fix=True))

    def plan_wipe(self, _token):
        def wipe_and_restore():
            if self.memory.wipe(scope="global"):
                self.memory.restore(scope="global")

        return Plan({}, wipe_and_restore)


class Checkouts:
    """The main checkout, two worktrees with Ralph's symlink, and one with files of its own."""

    def __init__(self, base):
        self.main = base / "main"
        linked = [base / "linked-1", base / "linked-2"]
        own = base / "own"
        self.roots = [self.main, *linked, own]
        self.main.mkdir()
        self._git("init")
        self._git("commit", "--allow-empty", "--message", "start")
        for root in [*linked, own]:
            self._git("worktree", "add", str(root))
            (root / MEMORIES).parent.mkdir(parents=True)
        #: The ids, by name, of the memories that every worker votes on.
        self.shared_ids = self._add_shared_memories()
        for root in linked:
            (root / MEMORIES).symlink_to(self.main / MEMORIES)
        (own / MEMORIES).write_text("# Memories\n")

    def _git(self, *arguments):
        identity = ["-c", "user.name=soak", "-c", "user.email=soak@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=self.main, check=True, capture_output=True)

    def _add_shared_memories(self):
        memory = workspace(self.main)
        shared = [
            memory.add(SHARED_ENTRY, tags="foundational"),
            memory.pattern_add("shared-pattern", foundational=True),
            memory.add("shared-note", "note", "foundational"),
        ]
        return {each.content: each.id for each in shared}


class Copy(NamedTuple):
    memory: Memory
    #: Why it is in the archive, or None if it is live.
    archive_reason: str | None


def read_copies(checkouts):
    """Every memory, live or archived, in every checkout and scope."""
    main = workspace(checkouts.main)
    live = []
    for root in checkouts.roots:
        live += workspace(root).list(scope="project")
    for scope in ("personal", "global"):
        live += main.list(scope=scope)
    copies = [Copy(memory, None) for memory in live]
    copies += [Copy(archived.memory, archived.reason) for archived in main.archived()]
    return copies


def read_journals(base):
    for journal in base.glob("*.journal"):
        # What follows the last newline is empty, or a line that a kill cut short.
        for line in journal.read_text().split("\n")[:-1]:
            yield json.loads(line)


def is_acknowledged(record):
    return record["state"] == "acknowledged"


def lost_marks(records, copies, checkouts):
    """The acknowledged votes, links and tasks that no file holds."""
    marks = {task.text for task in workspace(checkouts.main).task_list()}
    for copy in copies:
        marks.update(ballot.source for ballot in copy.memory.votes.ballots)
        marks.update(link.why for link in copy.memory.links)
    # A vote on another worktree's memory is kept in the voter's own side file.
    side_files = ""
    for root in checkouts.roots:
        side_files += "".join(path.read_text() for path in root.glob(".ralph/agent/*.jsonl"))
    for record in filter(is_acknowledged, records):
        mark = record.get("mark") or record.get("task")
        if mark and mark not in marks and f'"{mark}"' not in side_files:
            yield f"{record['operation']} {mark}"


def allowed_texts(records):
    """By name, the last acknowledged text and those tried since. A write that was cut short may or may not show."""
    texts = {}
    for record in records:
        if "text" not in record:
            continue
        name = record["name"]
        if is_acknowledged(record):
            texts[name] = {record["text"]}
        elif name in texts:
            texts[name].add(record["text"])
    return texts


def possibly_deleted_names(records):
    names = set()
    for record in records:
        if record["operation"] == "delete":
            names.add(record["name"])
        elif record["operation"] == "restore" and is_acknowledged(record):
            names.discard(record["name"])
    return names


def lost_memories(records, copies):
    """The memories with no copy that has an allowed text. One may be in the archive only if something removed it."""
    possibly_deleted = possibly_deleted_names(records)
    found_texts = defaultdict(set)
    for copy in copies:
        name = copy.memory.content.split()[0]
        if copy.archive_reason != "deleted" or name in possibly_deleted:
            found_texts[name].add(copy.memory.content)
    for name, allowed in allowed_texts(records).items():
        if allowed.isdisjoint(found_texts[name]):
            yield f"memory {name}"


class Pool:
    """The running workers, and a count of those that were killed or had crashed."""

    def __init__(self, base, checkouts, seed):
        self._base = base
        self._checkouts = checkouts
        self._seed = seed
        self._numbers = itertools.count()
        self._processes = []
        self.kills = 0
        self.crashes = 0

    def start_worker(self):
        number = next(self._numbers)
        name = f"s{self._seed}w{number}"
        roots = self._checkouts.roots
        worker = Worker(name, roots[number % len(roots)], self._base / f"{name}.journal", self._checkouts.shared_ids)
        process = multiprocessing.get_context("fork").Process(target=worker.run)
        process.start()
        self._processes.append(process)

    def replace_worker(self, position):
        self._kill(self._processes.pop(position))
        self.kills += 1
        self.start_worker()

    def stop(self):
        for process in self._processes:
            self._kill(process)

    def _kill(self, process):
        if not process.is_alive():
            self.crashes += 1
        process.kill()
        process.join()


def soak(base, seed, seconds, processes):
    """Run the soak and print its figures. Returns whether it passed."""
    os.environ.update(HOME=str(base), RAI_HOME=str(base / "global"))
    checkouts = Checkouts(base)
    memories = checkouts.main / MEMORIES
    rng = random.Random(seed)
    pool = Pool(base, checkouts, seed)
    for _ in range(processes):
        pool.start_worker()
    hand_edits = []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(rng.uniform(0.1, 0.7))
        pool.replace_worker(rng.randrange(processes))
        hand_edits.append(f"typed{pool.kills} by hand")
        with memories.open("a") as file:
            file.write(f"\n- {hand_edits[-1]}\n")
    pool.stop()

    records = list(read_journals(base))
    copies = read_copies(checkouts)
    lost = [*lost_marks(records, copies, checkouts), *lost_memories(records, copies)]
    states = Counter(record["state"] for record in records)
    final_text = memories.read_text()
    overwritten = [text for text in hand_edits if text not in final_text]
    print(f"acknowledged writes: {states['acknowledged']}, refused or failed: {states['failed']}")
    print(
        f"kills: {pool.kills}, crashes: {pool.crashes}, hand edits: {len(hand_edits)} ({len(overwritten)} overwritten)"
    )
    print(f"lost: {len(lost)}", *lost[:MAX_LOSSES_SHOWN], sep="\n")
    return states["acknowledged"] > 0 and not lost and not pool.crashes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--processes", type=int, default=16)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        has_passed = soak(Path(folder).resolve(), options.seed, options.seconds, options.processes)
    if not has_passed:
        sys.exit(1)


if __name__ == "__main__":
    main()
