"""Six branches at a time, merged as a hosting site does it: by plain git, with no driver and no attributes.

After each round the main branch must hold what a simple model predicts. It prints how many merges conflicted, and why.
"""

import argparse
import os
import random
import subprocess
from collections import Counter
from dataclasses import dataclass, field

from measuring import print_table, scratch_repository

from ralph_mem import Workspace
from ralph_mem.formats.memories_md.document import Document

BRANCHES = 6
CHANGES_PER_ROUND = 3
MEMORY_FILE = ".ralph/agent/memories.md"
TYPES = ["pattern", "decision", "fix", "fact", "note"]
ACTIONS = {"add": 7, "vote": 5, "link": 2, "edit": 3, "retype": 1, "delete": 3}
SHARE_THAT_LIVE_ON = 0.4
SHARE_OF_ROUNDS_FOLDED = 0.6
CLEAN = "No conflict"
SAME_MEMORY = "Both changed one memory"
BESIDE_DELETION = "A deletion right beside another change"
OTHER = "Any other conflict"
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "commit.gpgSign=false"]


def git(root, *arguments, check=True):
    return subprocess.run([*GIT, *arguments], cwd=root, check=check, capture_output=True)


def commit(root):
    git(root, "add", "--all")
    git(root, "commit", "--allow-empty", "--message", "work")


@dataclass
class Known:
    """A memory, as far as the model follows it."""

    text: str
    memory_type: str
    votes: int = 0
    links: set = field(default_factory=set)

    @classmethod
    def of(cls, memory):
        return cls(memory.content, memory.memory_type, memory.votes.positives, {link.other for link in memory.links})


class Branch:
    def __init__(self, main, name, rng):
        self.root = main.with_name(name)
        self.name = name
        self.rng = rng
        git(main, "worktree", "add", "-b", name, self.root)
        self.workspace = Workspace(self.root)
        #: What it has done since it was last merged: the action, the memory's id, and a value.
        self.unmerged = []
        #: How often each memory had been edited or deleted, as far as this branch knows.
        self.versions = Counter()

    def start_afresh(self, model):
        git(self.root, "reset", "--hard", "main")
        self.unmerged = []
        self.versions = model.versions.copy()

    def work(self):
        for _ in range(CHANGES_PER_ROUND):
            self._act()
            if self.rng.random() < 0.3:
                commit(self.root)
        commit(self.root)

    def _act(self):
        [action] = self.rng.choices(list(ACTIONS), list(ACTIONS.values()))
        text = f"Lesson {self.rng.getrandbits(48):x} of {self.name}"
        memories = sorted(self.workspace.list(checked=False), key=lambda memory: memory.content)
        if action == "add" or len(memories) < 2:
            self._add(text)
            return
        memory, other = self.rng.sample(memories, 2)
        value = None
        if action == "vote":
            self.workspace.vote(memory.id, 1)
        elif action == "link":
            self.workspace.link(memory.id, other.id)
            value = other.id
        elif action == "delete":
            self.workspace.delete(memory.id)
        elif action == "retype" and not memory.subtype:
            value = self.workspace.edit(memory.id, memory_type=self.rng.choice(TYPES)).memory_type
        else:
            action, value = "edit", self.workspace.edit(memory.id, content=text).content
        self.unmerged.append((action, memory.id, value))

    def _add(self, text):
        if self.rng.random() < 0.2:
            memory = self.workspace.pattern_add(text)
        else:
            memory = self.workspace.add(text, self.rng.choice(TYPES))
        self.unmerged.append(("add", memory.id, Known.of(memory)))


class Model:
    def __init__(self):
        self.memories = {}
        self.versions = Counter()
        #: Those that two branches edited or deleted at once. Both texts must be kept, and then a person decides.
        self.contested = set()

    def take(self, branch):
        """Returns the texts that the merge must not have lost to a contest."""
        at_stake = {}
        for action, memory_id, value in branch.unmerged:
            if action in ("edit", "retype", "delete"):
                if branch.versions[memory_id] != self.versions[memory_id]:
                    self.contested.add(memory_id)
                self.versions[memory_id] += 1
                branch.versions[memory_id] += 1
            if memory_id not in self.contested:
                self._apply(action, memory_id, value)
            elif action in ("edit", "delete"):
                at_stake[memory_id] = value
        branch.unmerged = []
        return set(filter(None, at_stake.values()))

    def _apply(self, action, memory_id, value):
        known = self.memories.get(memory_id)
        if action == "add":
            self.memories[memory_id] = value
        elif known is None:
            return
        elif action == "vote":
            known.votes += 1
        elif action == "link":
            known.links.add(value)
        elif action == "edit":
            known.text = value
        elif action == "retype":
            known.memory_type = value
        else:
            del self.memories[memory_id]

    def check(self, memories):
        self.contested.update(memory.id for memory in memories if "other_text_of" in memory.details)
        found = [(memory.id, Known.of(memory)) for memory in memories if memory.id not in self.contested]
        expected = [(name, known) for name, known in self.memories.items() if name not in self.contested]
        wrong = [pair for pair in found if pair not in expected] + [pair for pair in expected if pair not in found]
        if wrong or len(found) != len(expected):
            raise AssertionError(f"The main branch differs from the model: {wrong}")


def merge(main, branch, way):
    """Returns CLEAN, or else the cause of the conflict, and leaves the main branch as it was."""
    if way == "rebase":
        if git(branch.root, "rebase", "main", check=False).returncode:
            cause = cause_of_conflict(branch.root)
            git(branch.root, "rebase", "--abort")
            return cause
        git(main, "merge", "--ff-only", branch.name)
        return CLEAN
    option = "--squash" if way == "squash" else "--no-ff"
    if git(main, "merge", option, "--no-commit", branch.name, check=False).returncode:
        cause = cause_of_conflict(main)
        git(main, "reset", "--hard")
        return cause
    commit(main)
    return CLEAN


def cause_of_conflict(root):
    paths = git(root, "diff", "--name-only", "--diff-filter=U").stdout.decode().split()
    if not paths or any(path != MEMORY_FILE and "/notes/" not in path for path in paths):
        return OTHER
    if MEMORY_FILE not in paths:
        return SAME_MEMORY
    base, ours, theirs = (entries_in(git(root, "show", f":{stage}:{MEMORY_FILE}").stdout) for stage in (1, 2, 3))
    if any(len({base.get(name), ours.get(name), theirs.get(name)}) == 3 for name in base):
        return SAME_MEMORY
    if deletes_beside_change(base, ours, theirs) or deletes_beside_change(base, theirs, ours):
        return BESIDE_DELETION
    return OTHER


def entries_in(data):
    return {entry.memory.id: (entry.section.memory_type, data[slice(*entry.span)]) for entry in Document(data).entries}


def deletes_beside_change(base, deleting, other):
    def with_neighbours(entries, name):
        section = [each for each in entries.items() if each[1][0] == base[name][0]]
        position = [each for each, _ in section].index(name)
        return section[:position][-1:], section[position + 1 :][:1]

    for name in base.keys() - deleting.keys():
        if other.get(name) != base[name] or with_neighbours(other, name) != with_neighbours(base, name):
            return True
    return False


def simulate(seed, rounds, *, with_setting):
    """The number of merges with each outcome."""
    rng = random.Random(seed)
    outcomes = Counter()
    model = Model()
    with scratch_repository() as main:
        workspace = set_up(main, with_setting)
        branches = [Branch(main, f"branch-{number}", rng) for number in range(BRANCHES)]
        for _ in range(rounds):
            for branch in branches:
                branch.work()
            fold_after = rng.randrange(BRANCHES) if rng.random() < SHARE_OF_ROUNDS_FOLDED else None
            ended = []
            for position, branch in enumerate(rng.sample(branches, BRANCHES)):
                outcome = merge(main, branch, rng.choice(["merge", "squash", "rebase"]))
                outcomes[outcome] += 1
                if outcome == CLEAN and (at_stake := model.take(branch)) and with_setting:
                    lost = at_stake - {memory.content for memory in workspace.list(checked=False)}
                    assert not lost, f"Lost to a contest: {lost}"
                if outcome != CLEAN or rng.random() > SHARE_THAT_LIVE_ON:
                    ended.append(branch)
                if position == fold_after:
                    workspace.fold()
                    commit(main)
            if with_setting:
                model.check(workspace.list(checked=False))
            for branch in ended:
                branch.start_afresh(model)
    return outcomes


def set_up(main, with_setting):
    git(main, "symbolic-ref", "HEAD", "refs/heads/main")
    # Edits that clash are expected here, and the fold warns of each.
    workspace = Workspace(main, on_warning=lambda _message: None)
    workspace.init()
    workspace.setup("git", remove=True)
    for key, value in (("share_worktrees", False), ("limits.fact", 0), ("limits.note", 0)):
        workspace.config_set(key, value)
    if with_setting:
        workspace.setup("pull-requests")
    commit(main)
    return workspace


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--only-with-setting", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    rows = []
    for name, with_setting in (("Without the setting", False), ("With it", True)):
        if options.only_with_setting and not with_setting:
            continue
        outcomes = simulate(options.seed, options.rounds, with_setting=with_setting)
        rate = 1 - outcomes[CLEAN] / outcomes.total()
        causes = [outcomes[cause] for cause in (SAME_MEMORY, BESIDE_DELETION, OTHER)]
        rows.append([name, outcomes.total(), f"{rate:.1%}", *causes])
    print_table(["", "Merges", "Conflicted", SAME_MEMORY, BESIDE_DELETION, OTHER], rows)
    if outcomes[OTHER]:
        raise SystemExit("With the setting, some merges conflicted that should not have.")


if __name__ == "__main__":
    main()
