"""What 500 pending changes, each in a file of its own, cost beside 10,000 memories."""

import argparse
from contextlib import ExitStack

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, print_table
from speed import prepare_ralph_mem, ratios_to_other, time_commands

from ralph_mem import MarkdownMemoryStore, Workspace

MEMORIES = 10_000
NEW_MEMORIES = 400
VOTES = 100


def add_changes(root, corpus):
    workspace = Workspace(root)
    for _ in range(NEW_MEMORIES):
        workspace.add(corpus.text())
    for memory in corpus.rng.sample(MarkdownMemoryStore.with_default_path(root).load(), VOTES):
        workspace.vote(memory.id, 1)
        commit_all(root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    rounds = parser.parse_args().rounds
    corpus = Corpus()
    corpus.rng.seed(MEMORIES)
    with ExitStack() as stack:
        without, waiting = versions = [prepare_ralph_mem(stack, RALPH_MEM, MEMORIES) for _ in range(2)]
        for version in versions:
            Workspace(version.root).setup("pull-requests")
            commit_all(version.root)
        add_changes(waiting.root, corpus)
        time_commands(versions, None, corpus, rounds)
        rows = []
        for row, ratio in ratios_to_other(waiting, without).items():
            rows.append([row, *(f"{version.times_the_floor(row):.2f} ×" for version in versions), ratio])
    print_table(["Command", "None waiting", "500 waiting", "One over the other"], rows)


if __name__ == "__main__":
    main()
