"""The speed of search, prime and add, as ratios to `python -c "import click"` from the same run."""

import argparse
import json
import shutil
import statistics
import sys
import time
from collections import defaultdict

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository

FLOOR = [sys.executable, "-c", "import click"]


def prepare_mulch(root, corpus, count):
    measure(["mulch", "init"], root)
    measure(["mulch", "add", "main"], root)
    records = (
        {"type": "convention", "content": corpus.text(), "classification": "tactical", "id": f"mx-{number:06x}"}
        | {"recorded_at": "2026-09-15T00:00:00.000Z"}
        for number in range(count)
    )
    (root / ".mulch/expertise/main.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def one_size(count, rounds):
    """Each ratio is to a floor measured just before it, since a shared machine's speed drifts."""
    corpus, ratios, floors = Corpus(), defaultdict(list), []
    with scratch_repository() as root:
        corpus.write_memories(root, count)
        commit_all(root)
        build_seconds, peak = measure([RALPH_MEM, "search", corpus.query()], root)
        has_mulch = shutil.which("mulch") is not None and count <= 10_000
        if has_mulch:
            prepare_mulch(root, corpus, count)
        for number in range(rounds):
            query = corpus.query()
            event = {"hook_event_name": "UserPromptSubmit", "prompt": query, "session_id": str(number)}
            commands = [
                ("`search`", [RALPH_MEM, "search", query]),
                ("`prime TASK --budget 2000`", [RALPH_MEM, "prime", query, "--budget", "2000"]),
                ("`hook`, for a prompt", [RALPH_MEM, "hook", "claude"]),
                ("`add`", [RALPH_MEM, "add", corpus.text()]),
                ("`search` straight after one `add`", [RALPH_MEM, "search", query]),
            ]
            if has_mulch:
                commands.append(("`mulch search`", ["mulch", "search", query]))
                commands.append(("`mulch record`", ["mulch", "record", "main", "--type", "convention", corpus.text()]))
            for name, command in commands:
                floors.append(measure(FLOOR, root)[0])
                seconds, megabytes = measure(command, root, json.dumps(event).encode())
                ratios[name].append(seconds / floors[-1])
                peak = max(peak, megabytes if command[0] == RALPH_MEM else 0)
        floor = statistics.median(floors)
        cells = {name: f"{statistics.median(each):.2f} ×" for name, each in ratios.items()}
        cells["`Workspace.search` in a running process"] = f"{in_process(root, corpus) / floor:.3f} ×"
    cells["First index build"] = f"{build_seconds / floor:.0f} ×"
    return cells | {"Peak memory": f"{peak:.0f} MB", "The floor": f"{floor * 1000:.0f} ms"}


def in_process(root, corpus):
    from ralph_mem import Workspace

    workspace, times = Workspace(root), []
    for query in [corpus.query() for _ in range(101)]:
        started = time.perf_counter()
        workspace.search(query)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=41)
    options = parser.parse_args()
    columns = [one_size(size, options.rounds) for size in options.sizes]
    rows = [[name, *(column.get(name, "") for column in columns)] for name in columns[0]]
    print_table(["Entries", *(f"{size:,}" for size in options.sizes)], rows)
