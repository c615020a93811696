"""A team's pull requests in two clones, with all that takes one back. `soak_git.py` runs these episodes too.

After each operation the main branch is compared with a model. It must have what the team has kept, with its votes and
without a doubt, and must give nothing that was withdrawn without one.
"""

import itertools
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from soaking import git, name_of, output_of_git, workspace

#: How often each operation is chosen. Each is a method of `TeamEpisode`, and returns whether it could be done.
WEIGHTS = {
    "open_request": 5,
    "add_to_request": 4,
    "withdraw_in_review": 3,
    "land": 10,
    "close_request": 2,
    "delete_on_main": 3,
    "vote_on_main": 3,
    "revert": 3,
    "revert_the_revert": 1,
    "delete_doubted": 2,
    "verify_doubted": 1,
    "fold": 4,
    "fold_in_two_clones": 2,
}
OPERATIONS = 60
MOST_REQUESTS = 3
# What the team has decided about a memory. One that is only `PROPOSED` is on a branch.
PROPOSED, KEPT, DROPPED, DELETED, REVERTED = "proposed", "kept", "dropped in review", "deleted", "reverted"
# It was deleted while its request was reverted. If that lands again, `doctor` names it until a fold.
CLEARED, AWAITED = "deleted after a revert", "landed again"


@dataclass(eq=False)
class Request:
    clone: object
    branch: str
    is_squashed: bool
    names: list = field(default_factory=list)
    #: The commit that last landed it, the memories that came with that, and the revert if it stands reverted.
    landing: str = ""
    landed: list = field(default_factory=list)
    revert: str = ""
    has_news: bool = True


class TeamEpisode:
    def __init__(self, first, seed, *, pull_requests):
        self.rng = random.Random(seed)
        self.tokens = (f"t{number}" for number in itertools.count())
        self.pull_requests = pull_requests
        self.states = {}
        self.votes = defaultdict(set)
        self.requests = []
        self.counts = Counter()
        self.faults = []
        git(first, "symbolic-ref", "HEAD", "refs/heads/main")
        workspace(first).init()
        workspace(first).config_set("limits.note", 0)
        if pull_requests:
            workspace(first).setup("pull-requests")
        self.commit(first)
        git(first, "clone", "--bare", ".", "../remote.git")
        self.clones = [first.with_name(name) for name in ("one", "two")]
        for clone in self.clones:
            git(first, "clone", "../remote.git", clone)
            workspace(clone).setup("git")

    def run(self):
        while self.counts.total() < OPERATIONS and not self.faults:
            [operation] = self.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
            if getattr(self, operation)():
                self.counts[operation] += 1
                self.faults += (f"after {operation}: {fault}" for fault in self.compare(self.main()))
        return self.faults

    def compare(self, clone):
        memory = workspace(clone)
        found = {name_of(each): each for each in memory.list(scope="project", checked=False)}
        doubted = {name_of(each) for each in memory.list(doubtful=True)}
        for name, state in self.states.items():
            if state == KEPT and (name not in found or name in doubted):
                yield f"{name} was kept, and is {'in doubt' if name in found else 'gone'}"
            elif state == KEPT and not self.votes[name] <= {ballot.source for ballot in found[name].votes.ballots}:
                yield f"{name} has lost a vote"
            elif state not in (KEPT, AWAITED) and name in found and name not in doubted:
                yield f"{name} was {state}, and is given without a doubt"
        if (awaited := len(self.named(AWAITED))) and awaited != sum(
            each.kind == "landed-again" for each in memory.doctor()
        ):
            yield "doctor does not name what has landed again"

    # On a branch

    def open_request(self):
        if len(self.requests) >= MOST_REQUESTS:
            return False
        request = Request(self.main(), next(self.tokens), is_squashed=self.rng.random() < 0.7)
        git(request.clone, "branch", request.branch)
        self.requests.append(request)
        return self.add_to_request(request)

    def add_to_request(self, request=None):
        request = request or self.choose(self.requests)
        if request:
            git(request.clone, "switch", request.branch)
            request.names += (self.add(request.clone, PROPOSED) for _ in range(self.rng.randint(1, 2)))
            (request.clone / f"{next(self.tokens)}.txt").write_text("code")
            request.has_news = True
            self.commit(request.clone)
        return bool(request)

    def withdraw_in_review(self):
        name = self.choose(self.named(PROPOSED))
        if name is None:
            return False
        request = next(request for request in self.requests if name in request.names)
        git(request.clone, "switch", request.branch)
        memory, memory_id = workspace(request.clone), self.find(request.clone, name).id
        how = self.rng.choice(["delete", "make personal", "by hand"])
        if how == "delete":
            memory.delete(memory_id)
        elif how == "make personal":
            memory.promote(memory_id, to="personal")
        else:
            remove_by_hand(request.clone, memory_id)
        self.states[name] = DROPPED
        return self.commit(request.clone)

    def close_request(self):
        """What its branch alone had is then lost, and is put back."""
        request = self.choose(self.requests)
        if request is None:
            return False
        clone = self.main(request.clone)
        git(clone, "branch", "-D", request.branch)
        self.requests.remove(request)
        workspace(clone).restore_lost()
        self.decide(request.names, {PROPOSED: KEPT})
        return self.push(clone)

    # On the main branch

    def land(self):
        request = self.choose([each for each in self.requests if each.has_news or (each.revert and each.is_squashed)])
        # Git does not bring again what a reverted merge had.
        if request is None or (request.revert and not request.is_squashed):
            return False
        clone = self.main(request.clone)
        if not self.try_git(clone, "merge", "--squash" if request.is_squashed else "--no-ff", request.branch):
            return False
        self.push(clone, f"Land {request.branch}")
        request.landed = [name for name in request.names if self.states[name] in (PROPOSED, REVERTED, CLEARED)]
        self.note_landing(request, clone)
        dropped = [name for name in request.names if self.states[name] == DROPPED]
        self.faults += (
            f"{name} was dropped, and its text is merged" for name in dropped if git(clone, "grep", f"{name} ", "HEAD")
        )
        return True

    def revert(self):
        request = self.choose([each for each in self.requests if each.landing and not each.revert])
        if request is None or self.named(AWAITED):
            return False
        clone = self.main()
        if not self.try_git(clone, "revert", "--mainline=1", request.landing):
            return False
        request.revert = output_of_git(clone, "rev-parse", "HEAD")
        self.decide(request.landed, {KEPT: REVERTED})
        if not self.pull_requests:
            # A record or a note holds its own votes, and the revert has removed them with it.
            self.votes.update({name: set() for name in request.landed})
        return self.push(clone)

    def revert_the_revert(self):
        request = self.choose([each for each in self.requests if each.revert])
        clone = self.main()
        if request is None or not self.try_git(clone, "revert", request.revert):
            return False
        has_news = request.has_news
        self.note_landing(request, clone)
        request.has_news = has_news
        return self.push(clone)

    def delete_on_main(self):
        def delete(memory, found):
            memory.delete(found.id)
            is_reverted = any(request.revert and name_of(found) in request.landed for request in self.requests)
            self.states[name_of(found)] = CLEARED if is_reverted and self.pull_requests else DELETED

        return self.change_one([KEPT], delete, {})

    def delete_doubted(self):
        return self.change_one([REVERTED, DELETED], lambda memory, found: memory.delete(found.id), {REVERTED: CLEARED})

    def verify_doubted(self):
        outcomes = {REVERTED: KEPT, DELETED: KEPT}
        return self.change_one([REVERTED, DELETED], lambda memory, found: memory.verify(found.id), outcomes)

    def vote_on_main(self):
        def vote(memory, found):
            source = next(self.tokens)
            memory.vote(found.id, 1, source=source)
            self.votes[name_of(found)].add(source)

        return self.change_one([KEPT], vote, {})

    def fold(self):
        clone = self.main()
        workspace(clone).fold()
        self.decide(self.states, {AWAITED: KEPT})
        return self.push(clone)

    def fold_in_two_clones(self):
        for clone in list(map(self.main, self.clones)):
            self.add(clone, KEPT)
            workspace(clone).fold()
            self.commit(clone)
        self.decide(self.states, {AWAITED: KEPT})
        for clone in self.clones:
            if not git(clone, "pull", "--no-rebase", "--no-edit"):
                self.faults.append(f"two folds conflict: {output_of_git(clone, 'status', '--short')}")
            self.push(clone)
        return True

    # The steps of these

    def main(self, clone=None):
        """A clone, on the main branch as the remote has it."""
        clone = clone or self.rng.choice(self.clones)
        git(clone, "switch", "main")
        git(clone, "pull", "--ff-only")
        return clone

    def add(self, clone, state):
        name, kind = next(self.tokens), self.rng.choice(["fix", "fix", "note", "raise"])
        if kind == "raise":
            workspace(clone).pattern_add(f"{name} lesson")
        else:
            workspace(clone).add(f"{name} lesson", kind)
        self.states[name] = state
        return name

    def change_one(self, states, change, outcomes):
        clone = self.main()
        present = sorted(workspace(clone).list(scope="project", checked=False), key=name_of)
        found = self.choose([each for each in present if self.states[name_of(each)] in states])
        if found is None:
            return False
        change(workspace(clone), found)
        self.decide([name_of(found)], outcomes)
        return self.push(clone)

    def note_landing(self, request, clone):
        request.landing, request.revert, request.has_news = output_of_git(clone, "rev-parse", "HEAD"), "", False
        present = {name_of(each) for each in workspace(clone).list(checked=False)}
        self.decide(request.landed, {PROPOSED: KEPT, REVERTED: KEPT, CLEARED: AWAITED})
        self.decide(present, {AWAITED: KEPT})

    def decide(self, names, outcomes):
        for name in names:
            self.states[name] = outcomes.get(self.states[name], self.states[name])

    def named(self, state):
        return [name for name in self.states if self.states[name] == state]

    def choose(self, options):
        return self.rng.choice(options) if options else None

    def find(self, clone, name):
        return next(each for each in workspace(clone).list(checked=False) if name_of(each) == name)

    def try_git(self, clone, command, *arguments):
        """A conflict is git's own, and the team gives the operation up."""
        if git(clone, command, "--no-edit", *arguments):
            return True
        git(clone, "reset", "--hard")
        return False

    def commit(self, clone, subject="Work"):
        git(clone, "add", "--all")
        git(clone, "commit", "--message", subject)
        return True

    def push(self, clone, subject="Work"):
        self.commit(clone, subject)
        return git(clone, "push")


def remove_by_hand(root, memory_id):
    for path in root.glob(".ra*/**/*"):
        if path.stem == memory_id:
            path.unlink()
        elif path.name in ("memories.md", "patterns.jsonl") and "personal" not in path.parts:
            entry_or_record = rf'\n### {memory_id}\n.*\n.*\n|(?m:^\{{"id": ?"{memory_id}".*\n)'
            path.write_text(re.sub(entry_or_record, "", path.read_text()))
