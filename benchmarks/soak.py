"""Every kind of write from many processes in several worktrees, with kills, hand edits and failed writes.

Each worker journals a write before it tries it, and again when it is acknowledged. At the end the
files must hold what the journals promise. The seed fixes the choices; the timing is the machine's.
"""

import argparse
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
from pathlib import Path

from ralph_mem import RalphMemError, Workspace

SHARED = ("shared-entry", "shared-pattern", "shared-note")
WEIGHTS = {"add": 30, "edit": 12, "vote": 20, "link": 6, "delete": 6, "restore": 6, "promote": 5, "retype": 3}
WEIGHTS |= {"task": 2, "config": 1, "import": 2, "signal": 2, "gc": 1, "tidy": 0.5, "wipe": 0.5, "doctor": 0.3}


def workspace(root):
    return Workspace(root, on_warning=lambda _: None)


class Worker:
    """A memory's text is its name and a version, so the check needs no ids, which a move may change."""

    def __init__(self, name, root, journal, shared_ids):
        self.name, self.rng, self.memory = name, random.Random(name), workspace(root)
        self.journal, self.shared_ids, self.ids, self.deleted = journal, shared_ids, {}, []

    def run(self):
        for step in range(10**9):
            operation = self.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))[0] if self.ids else "add"
            claim, write = getattr(self, f"plan_{operation}")(f"{self.name}x{step}")
            self.log({"operation": operation, "state": "tried", **claim})
            if self.rng.random() < 0.05:
                resource.setrlimit(resource.RLIMIT_FSIZE, (self.rng.randrange(2000), resource.RLIM_INFINITY))
            try:
                write()
                state = "acknowledged"
            except RalphMemError:
                state = "failed"
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            self.log({"operation": operation, "state": state, **claim})

    def log(self, record):
        with self.journal.open("a") as journal:
            journal.write(json.dumps(record) + "\n")

    def keeping(self, name, write):
        return lambda: self.ids.update({name: write().id})

    def own(self):
        name = self.rng.choice(list(self.ids))
        return name, self.ids[name]

    def plan_add(self, name):
        kind, text = self.rng.choice(["fix", "fix", "fact", "note", "raise"]), f"{name} {name}"
        scope = self.rng.choice(["project", "project", "personal", "global"])
        if kind == "raise":
            return {"name": name, "text": text}, self.keeping(name, lambda: self.memory.pattern_add(text, scope=scope))
        return {"name": name, "text": text}, self.keeping(
            name, lambda: self.memory.add(text, kind, scope=scope, title=name)
        )

    def plan_signal(self, name):
        return {"name": name, "text": name}, lambda: self.memory.emit_session(name)

    def plan_import(self, name):
        source = self.journal.with_suffix(".md")
        source.write_text(f"- {name}\n")
        return {"name": name, "text": name}, lambda: self.memory.import_file(source)

    def plan_edit(self, token):
        name, memory_id = self.own()
        return {"name": name, "text": f"{name} {token}"}, lambda: self.memory.edit(memory_id, content=f"{name} {token}")

    def plan_vote(self, token):
        name, memory_id = self.rng.choice([self.own(), *self.shared_ids.items()])
        return {"name": name, "mark": token}, lambda: self.memory.vote(memory_id, 1, source=token)

    def plan_link(self, token):
        name, memory_id = self.own()
        target = self.shared_ids[SHARED[0]]

        def link():
            # A second link between the same two would replace the first one's reason.
            if not self.memory.show(memory_id)[0].memory.links:
                return self.memory.link(memory_id, target, why=token)
            raise RalphMemError

        return {"name": name, "mark": token}, link

    def plan_delete(self, _token):
        name, memory_id = self.own()
        self.deleted.append(name)
        return {"name": name}, lambda: self.memory.delete(memory_id)

    def plan_restore(self, _token):
        name = self.deleted.pop() if self.deleted else self.own()[0]
        return {"name": name}, self.keeping(name, lambda: self.memory.restore(self.ids[name])[0])

    def plan_promote(self, _token):
        name, memory_id = self.own()
        scope = self.rng.choice(["project", "personal", "global"])
        return {}, self.keeping(name, lambda: self.memory.promote(memory_id, to=scope))

    def plan_retype(self, _token):
        name, memory_id = self.own()
        kind = self.rng.choice(["decision", "note"])
        return {}, self.keeping(name, lambda: self.memory.edit(memory_id, memory_type=kind))

    def plan_task(self, token):
        return {"task": token}, lambda: self.memory.task_start(token)

    def plan_config(self, _token):
        return {}, lambda: self.memory.config_set("limits.fact", self.rng.randrange(5, 50), scope="personal")

    def plan_gc(self, _token):
        return {}, lambda: self.memory.gc(keep=10)

    def plan_tidy(self, _token):
        return {}, lambda: self.memory.tidy(apply=True)

    def plan_doctor(self, _token):
        return {}, lambda: self.memory.doctor(fix=True)

    def plan_wipe(self, _token):
        return {}, lambda: self.memory.wipe(scope="global") and self.memory.restore(scope="global")


def make_checkouts(base):
    """The main checkout, two worktrees with Ralph's symlink, and one with files of its own."""
    main = base / "main"
    main.mkdir()

    def git(*arguments):
        identity = ["-c", "user.name=soak", "-c", "user.email=soak@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=main, check=True, capture_output=True)

    git("init")
    git("commit", "--allow-empty", "--message", "start")
    roots = [main, base / "linked-1", base / "linked-2", base / "own"]
    for root in roots[1:]:
        git("worktree", "add", str(root))
        (root / ".ralph/agent").mkdir(parents=True)
    memory = workspace(main)
    shared = [memory.add(SHARED[0], tags="foundational"), memory.pattern_add(SHARED[1], foundational=True)]
    shared.append(memory.add(SHARED[2], "note", "foundational"))
    for root in roots[1:3]:
        (root / ".ralph/agent/memories.md").symlink_to(main / ".ralph/agent/memories.md")
    (roots[3] / ".ralph/agent/memories.md").write_text("# Memories\n")
    return roots, {each.content: each.id for each in shared}


def read_journals(base):
    for journal in base.glob("*.journal"):
        yield from (json.loads(line) for line in journal.read_text().split("\n")[:-1])


def losses(records, roots):
    """A memory may be in the archive only if something removed it. A write that was cut short may or may not show."""
    live = [memory for root in roots for memory in workspace(root).list(scope="project")]
    live += [memory for scope in ("personal", "global") for memory in workspace(roots[0]).list(scope=scope)]
    archived = workspace(roots[0]).archived()
    copies = defaultdict(list)
    for memory, reason in [*((memory, None) for memory in live), *(item[:2] for item in archived)]:
        copies[memory.content.split()[0]].append((memory, reason))
    # A vote on another worktree's memory is kept in the voter's own side file.
    side_files = "".join(path.read_text() for root in roots for path in root.glob(".ralph/agent/*.jsonl"))
    marks = {ballot.source for each in copies.values() for memory, _ in each for ballot in memory.votes.ballots}
    marks |= {link.why for each in copies.values() for memory, _ in each for link in memory.links}
    marks |= {task.text for task in workspace(roots[0]).task_list()}
    texts, may_be_deleted = {}, set()
    for record in records:
        name, is_acknowledged = record.get("name"), record["state"] == "acknowledged"
        if "text" in record and (is_acknowledged or name in texts):
            texts[name] = {record["text"]} | (set() if is_acknowledged else texts[name])
        if record["operation"] == "delete":
            may_be_deleted.add(name)
        elif record["operation"] == "restore" and is_acknowledged:
            may_be_deleted.discard(name)
        mark = record.get("mark") or record.get("task")
        if mark and is_acknowledged and mark not in marks and f'"{mark}"' not in side_files:
            yield f"{record['operation']} {mark}"
    for name, allowed in texts.items():
        kept = (memory for memory, reason in copies[name] if reason != "deleted" or name in may_be_deleted)
        if not any(memory.content in allowed for memory in kept):
            yield f"memory {name}"


def soak(base, seed, seconds, processes):
    os.environ.update(HOME=str(base), RAI_HOME=str(base / "global"))
    roots, shared_ids = make_checkouts(base)
    rng, fork = random.Random(seed), multiprocessing.get_context("fork")

    def start(number):
        name = f"s{seed}w{number}"
        worker = Worker(name, roots[number % len(roots)], base / f"{name}.journal", shared_ids)
        process = fork.Process(target=worker.run)
        process.start()
        return process

    workers, kills, crashes, typed = [start(number) for number in range(processes)], 0, 0, []
    memories = roots[0] / ".ralph/agent/memories.md"
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(rng.uniform(0.1, 0.7))
        victim = workers.pop(rng.randrange(processes))
        crashes += not victim.is_alive()
        victim.kill()
        victim.join()
        workers.append(start(processes + kills))
        kills += 1
        typed.append(f"typed{kills}")
        with memories.open("a") as file:
            file.write(f"\n- {typed[-1]} by hand\n")
    for worker in workers:
        crashes += not worker.is_alive()
        worker.kill()
        worker.join()
    records = list(read_journals(base))
    lost, states = list(losses(records, roots)), Counter(record["state"] for record in records)
    overwritten = sum(f"{name} by hand" not in memories.read_text() for name in typed)
    print(f"acknowledged writes: {states['acknowledged']}, refused or failed: {states['failed']}")
    print(f"kills: {kills}, crashes: {crashes}, hand edits: {len(typed)} ({overwritten} overwritten)")
    print(f"lost: {len(lost)}", *lost[:20], sep="\n")
    return bool(lost or crashes or not states["acknowledged"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--processes", type=int, default=16)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(soak(Path(folder).resolve(), options.seed, options.seconds, options.processes))
