"""Recall@5 of `Workspace.search` on labelled sets: the share of a query's relevant memories in its first five.

A set is a JSON file: {"stores": [{"memories": [{"key", "text"}], "queries": [{"text", "relevant": [key]}]}]}.
"""

import argparse
import json
import os
import statistics
import sys
from pathlib import Path

from measuring import print_table, scratch_repository

from ralph_mem import Workspace


def recalls(store, semantic):
    keys = {f"mem-{1_700_000_000 + number}-0000": each["key"] for number, each in enumerate(store["memories"])}
    memories = [
        {"id": memory_id, "memory_type": "context", "content": each["text"], "created": "2026-01-01"}
        for memory_id, each in zip(keys, store["memories"], strict=True)
    ]
    with scratch_repository() as root:
        (root / "set.json").write_text(json.dumps(memories))
        workspace = Workspace(root)
        workspace.import_file(root / "set.json", allow_secret=True)
        for query in store["queries"]:
            found = {keys[hit.memory.id] for hit in workspace.search(query["text"], 5, semantic=semantic)}
            yield len(found.intersection(query["relevant"])) / len(set(query["relevant"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semantic", action="store_true", help="measure with the extra `semantic` as well")
    modes = [False, True] if parser.parse_args().semantic else [False]
    sets = sorted(Path(os.environ.get("RALPH_MEM_DATA", "/nonexistent")).glob("retrieval/*.json"))
    if not sets:
        print("Skipped: RALPH_MEM_DATA does not name a folder with retrieval/*.json")
        sys.exit()
    rows = []
    for path in sets:
        stores = json.loads(path.read_text(encoding="utf-8"))["stores"]
        results = [[each for store in stores for each in recalls(store, semantic)] for semantic in modes]
        rows.append([path.stem, len(results[0]), *(f"{100 * statistics.mean(each):.1f}" for each in results)])
    print_table(["Set", "Queries", *(["Words", "With `semantic`"][: len(modes)])], rows)
