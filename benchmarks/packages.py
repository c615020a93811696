"""What 50 packages of 100 memories each cost at a monorepo's top, beside one store that has as many."""

import argparse
from contextlib import ExitStack

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table
from speed import in_turn, prepare_ralph_mem, tool_event

PACKAGES = 50
MEMORIES = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    rounds = parser.parse_args().rounds
    corpus = Corpus(seed=2)
    with ExitStack() as stack:
        versions = [prepare_ralph_mem(stack, RALPH_MEM, count) for count in ((PACKAGES + 1) * MEMORIES, MEMORIES)]
        monorepo = versions[1].root
        for number in range(PACKAGES):
            corpus.write_memories(monorepo / f"packages/part{number}", MEMORIES)
        commit_all(monorepo)
        for number in range(-2, rounds):
            commands = {
                "`hook`, for a file that nothing cites": (
                    ["hook", "claude"],
                    tool_event("PreToolUse", number, file_path=f"packages/part1/lib/new{number}.py"),
                ),
                "`search`": (["search", corpus.query()], b""),
            }
            for version in in_turn(versions, number):
                for row, (arguments, event) in commands.items():
                    if number < 0:
                        measure([RALPH_MEM, *arguments], version.root, event, version.environment)
                    else:
                        version.time(row, arguments, event)
        rows = [[row, *(f"{version.times_the_floor(row):.2f} ×" for version in versions)] for row in commands]
    print_table(["Over the floor", "One store", "50 packages"], rows)


if __name__ == "__main__":
    main()
