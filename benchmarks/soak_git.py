"""Writes in several worktrees, among all that git and editors do to throw them away.

At the end of each episode only the main checkout is left. After `restore --lost`, it must have every acknowledged
memory, vote and link that nobody removed on purpose. Each is followed by an episode of `soak_team.py`.
"""

import argparse
import itertools
import os
import random
import sys
from collections import Counter, defaultdict
from contextlib import suppress

from measuring import scratch_repository
from soak_team import WEIGHTS as TEAM_WEIGHTS
from soak_team import TeamEpisode
from soaking import git, name_of, output_of_git, workspace

from ralph_mem import RalphMemError

#: How often each operation is chosen. Each is a method of `Episode`.
WRITES = {"add": 25, "edit": 8, "vote": 22, "link": 5, "retype": 2, "promote": 3, "delete": 4, "restore": 2}
KEEPING = {"commit": 8, "merge": 2, "new_worktree": 2, "pop_stash": 1, "restore_lost": 1}
DISCARDING = {
    "reset": 2,
    "reset_to_parent": 1,
    "check_out": 2,
    "clean": 2,
    "clean_ignored": 0.5,
    "stash": 2,
    "drop_stash": 1,
    "remove_worktree": 1.5,
    "delete_branch": 1,
    "save_stale_copy": 2,
}
WEIGHTS = WRITES | KEEPING | DISCARDING
OPERATIONS_PER_EPISODE = 250
MOST_WORKTREES = 3
IDENTITY = {"GIT_CONFIG_GLOBAL": os.devnull, "EMAIL": "soak@example.invalid"}
IDENTITY |= {"GIT_AUTHOR_NAME": "soak", "GIT_COMMITTER_NAME": "soak"}


class Episode:
    def __init__(self, main, seed, *, pull_requests):
        self.main = main
        self.rng = random.Random(seed)
        self.tokens = (f"t{number}" for number in itertools.count())
        self.roots = [main]
        self.abandoned_branches = []
        #: By name, the sources of the acknowledged votes and the reasons of the links.
        self.marks = defaultdict(set)
        self.deleted = {}
        self.counts = Counter()
        git(main, "symbolic-ref", "HEAD", "refs/heads/main")
        memory = workspace(main)
        memory.init()
        for key in ("limits.fact", "limits.note"):
            memory.config_set(key, 0)
        if pull_requests:
            memory.setup("pull-requests")
        self.commit(main)
        self.first_commit = output_of_git(main, "rev-parse", "HEAD")

    def step(self):
        [operation] = self.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
        # A write is refused where, say, the memory is another worktree's.
        with suppress(RalphMemError):
            getattr(self, operation)(self.rng.choice(self.roots))
            self.counts[operation] += 1

    def choose(self, root, **filters):
        """Sometimes a memory of another worktree."""
        if self.rng.random() < 0.2:
            root = self.rng.choice(self.roots)
        memories = sorted(workspace(root).list(checked=False, **filters), key=name_of)
        if not memories:
            raise RalphMemError
        return self.rng.choice(memories)

    def add(self, root):
        name = next(self.tokens)
        kind = self.rng.choice(["fix", "fix", "fact", "note", "raise"])
        scope = self.rng.choice(["project", "project", "project", "personal"])
        if kind == "raise":
            workspace(root).pattern_add(f"{name} new", scope=scope)
        else:
            workspace(root).add(f"{name} new", kind, scope=scope)
        self.marks[name] = set()

    def edit(self, root):
        memory = self.choose(root)
        workspace(root).edit(memory.id, content=f"{name_of(memory)} {next(self.tokens)}")

    def retype(self, root):
        memory = self.choose(root, types=["fix", "decision", "note"])
        workspace(root).edit(memory.id, memory_type=self.rng.choice(["decision", "note"]))

    def vote(self, root):
        memory, source = self.choose(root), next(self.tokens)
        workspace(root).vote(memory.id, 1, source=source)
        self.marks[name_of(memory)].add(source)

    def link(self, root):
        memory, target, why = self.choose(root), self.choose(root, scope="project"), next(self.tokens)
        # A second link between the same two would replace the first one's reason.
        if not any(mark.startswith("link") for mark in self.marks[name_of(memory)]):
            workspace(root).link(memory.id, target.id, why=f"link {why}")
            self.marks[name_of(memory)].add(f"link {why}")

    def promote(self, root):
        workspace(root).promote(self.choose(root, scope="personal").id)

    def delete(self, root):
        memory = workspace(root).delete(self.choose(root).id)
        self.deleted[name_of(memory)] = memory.id

    def restore(self, root):
        """It stays among the deleted, since a merge may yet bring another branch's deletion of it."""
        if self.deleted:
            workspace(root).restore(self.rng.choice(list(self.deleted.values())))

    def restore_lost(self, root):
        workspace(root).restore_lost()

    def commit(self, root):
        git(root, "add", "--all")
        git(root, "commit", "--message", "work")

    def merge(self, root):
        self.commit(self.main)
        if root != self.main and not git(self.main, "merge", "--no-edit", root.name):
            git(self.main, "reset", "--hard")

    def new_worktree(self, _root):
        if len(self.roots) <= MOST_WORKTREES:
            self.roots.append(self.main.with_name(next(self.tokens)))
            git(self.main, "worktree", "add", self.roots[-1])

    def remove_worktree(self, root):
        if root != self.main:
            git(self.main, "worktree", "remove", "--force", root)
            self.roots.remove(root)
            self.abandoned_branches.append(root.name)

    def delete_branch(self, _root):
        if self.abandoned_branches:
            git(self.main, "branch", "-D", self.abandoned_branches.pop())

    def reset(self, root):
        git(root, "reset", "--hard")

    def reset_to_parent(self, root):
        if git(root, "merge-base", "--is-ancestor", self.first_commit, "HEAD~"):
            git(root, "reset", "--hard", "HEAD~")

    def check_out(self, root):
        git(root, "checkout", "--", ".")

    def clean(self, root):
        git(root, "clean", "-fd")

    def clean_ignored(self, root):
        git(root, "clean", "-fdx")

    def stash(self, root):
        git(root, "stash", "--include-untracked")

    def pop_stash(self, root):
        if not git(root, "stash", "pop"):
            git(root, "reset", "--hard")

    def drop_stash(self, root):
        git(root, "stash", "drop")

    def save_stale_copy(self, root):
        files = sorted(path for path in root.glob(".ra*/**/*") if path.suffix in (".md", ".jsonl"))
        path = self.rng.choice([path for path in files if path.parent.name != "archive"])
        opened = path.read_bytes()
        for write in (self.add, self.vote, self.edit):
            with suppress(RalphMemError):
                write(root)
        path.write_bytes(opened)

    def finish(self):
        """Returns how many memories `restore --lost` mended, and what is still missing."""
        for root in self.roots[1:]:
            self.remove_worktree(root)
        while self.abandoned_branches:
            self.delete_branch(self.main)
        git(self.main, "stash", "clear")
        memory = workspace(self.main)
        mended = len(memory.restore_lost())
        found = defaultdict(set)
        for each in memory.list(checked=False):
            found[name_of(each)].update(ballot.source for ballot in each.votes.ballots)
            found[name_of(each)].update(link.why for link in each.links)
        losses = [loss for loss in memory.lost() if not loss.needs_id]
        missing = [f"still listed as lost: {loss.what} of {loss.memory.content}" for loss in losses]
        for name in self.marks.keys() - self.deleted.keys():
            if name not in found:
                missing.append(f"memory {name}")
            missing += (f"{mark} on {name}" for mark in self.marks[name] - found[name])
        return mended, missing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the first episode; each further one takes the next")
    parser.add_argument("--operations", type=int, default=20_000)
    options = parser.parse_args()
    os.environ.update(IDENTITY)
    counts = Counter()
    mended = 0
    lost = []
    for seed in itertools.count(options.seed):
        if counts.total() >= options.operations:
            break
        with scratch_repository() as root:
            episode = Episode(root, seed, pull_requests=seed % 2 == 0)
            for _ in range(OPERATIONS_PER_EPISODE):
                episode.step()
            mended_here, missing = episode.finish()
        with scratch_repository() as root:
            team = TeamEpisode(root, seed, pull_requests=seed % 2 == 0)
            missing += team.run()
        counts += episode.counts + team.counts
        mended += mended_here
        lost += (f"seed {seed}: {each}" for each in missing)
    writes, discards = (sum(counts[name] for name in group) for group in (WRITES, DISCARDING))
    print(f"operations: {counts.total()}, acknowledged writes: {writes}, discards: {discards}, put back: {mended}")
    print(", ".join(f"{name}: {counts[name]}" for name in TEAM_WEIGHTS))
    print(f"lost or wrongly given: {len(lost)}", *lost, sep="\n")
    if lost:
        sys.exit(1)


if __name__ == "__main__":
    main()
