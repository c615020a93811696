"""What 500 documents of 10 KB, read in place, cost beside 1,000 memories."""

import argparse
import json
import time
from contextlib import ExitStack

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table
from speed import in_turn, prepare_ralph_mem, ratios_to_other, time_commands, tool_event

from ralph_mem import Workspace

MEMORIES = 1000
DOCUMENTS = 500
CHARACTERS = 10_000
UNMATCHED = "walrus harpsichord"


def write_documents(root, corpus):
    for number in range(DOCUMENTS):
        text = f"# {corpus.query()}\n"
        while len(text) < CHARACTERS:
            text += f"\n{corpus.text()}\n"
        path = root / f"docs/solutions/topic{number % 10}/lesson{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def time_misses(versions, rounds):
    """The cost of having documents, apart from that of finding and showing them."""
    for number in range(rounds):
        event = {"hook_event_name": "UserPromptSubmit", "prompt": UNMATCHED, "session_id": str(number)}
        for version in in_turn(versions, number):
            version.time("`search` that no document matches", ["search", UNMATCHED], b"")
            version.time("`hook`, for such a prompt", ["hook", "claude"], json.dumps(event).encode())


def time_reads(versions, rounds):
    for number in range(-2, rounds):
        event = tool_event("PreToolUse", number, file_path=f"lib/part{number}.py")
        for version in in_turn(versions, number):
            if number < 0:
                measure([version.command, "hook", "claude"], version.root, event)
            else:
                version.time("`hook`, for a file that nothing cites", ["hook", "claude"], event)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    rounds = parser.parse_args().rounds
    corpus = Corpus()
    corpus.rng.seed(MEMORIES)
    with ExitStack() as stack:
        without, with_documents = versions = [prepare_ralph_mem(stack, RALPH_MEM, MEMORIES) for _ in range(2)]
        write_documents(with_documents.root, corpus)
        Workspace(with_documents.root).setup("docs")
        commit_all(with_documents.root)
        started = time.perf_counter()
        measure([RALPH_MEM, "search", "first"], with_documents.root)
        first_index = time.perf_counter() - started
        time_commands(versions, None, corpus, rounds)
        for version in versions:
            Workspace(version.root).add(f"A {UNMATCHED} needs tuning")
        time_misses(versions, rounds)
        time_reads(versions, rounds)
        rows = []
        for row, ratio in ratios_to_other(with_documents, without).items():
            rows.append([row, *(f"{version.times_the_floor(row):.2f} ×" for version in versions), ratio])
    print_table(["Command", "No documents", "500 documents", "One over the other"], rows)
    print(f"The first index took {first_index:.1f} s.")


if __name__ == "__main__":
    main()
