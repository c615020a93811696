"""Recall@5 of `Workspace.search` on labelled sets: the share of a query's relevant memories in its first five.

A set is a JSON file: {"stores": [{"memories": [{"key", "text"}], "queries": [{"text", "relevant": [key]}]}]}.
The figures of moments.py follow.
"""

import argparse
import json
import os
import statistics
from pathlib import Path

import moments
from measuring import print_table, scratch_repository

from ralph_mem import Workspace

TOP_HITS = 5


def store_recalls(store, semantic):
    """The recall of each of the store's queries."""
    keys_by_id = {}
    memories = []
    for number, memory in enumerate(store["memories"]):
        memory_id = f"mem-{1_700_000_000 + number}-0000"
        keys_by_id[memory_id] = memory["key"]
        memories.append({"id": memory_id, "memory_type": "context", "content": memory["text"], "created": "2026-01-01"})
    with scratch_repository() as root:
        (root / "set.json").write_text(json.dumps(memories))
        workspace = Workspace(root)
        workspace.import_file(root / "set.json", allow_secret=True)
        for query in store["queries"]:
            hits = workspace.search(query["text"], TOP_HITS, semantic=semantic)
            found = {keys_by_id[hit.memory.id] for hit in hits}
            relevant = set(query["relevant"])
            yield len(found & relevant) / len(relevant)


def mean_recall(stores, *, semantic):
    """The mean over every store's queries, in percent."""
    recalls = []
    for store in stores:
        recalls += store_recalls(store, semantic)
    return f"{100 * statistics.mean(recalls):.1f}"


def table_row(path, with_semantic):
    stores = json.loads(path.read_text(encoding="utf-8"))["stores"]
    query_count = sum(len(store["queries"]) for store in stores)
    row = [path.stem, query_count, mean_recall(stores, semantic=False)]
    if with_semantic:
        row.append(mean_recall(stores, semantic=True))
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semantic", action="store_true", help="measure with the extra `semantic` as well")
    options = parser.parse_args()
    data = Path(os.environ.get("RALPH_MEM_DATA", "/nonexistent"))
    sets = sorted(data.glob("retrieval/*.json"))
    if not sets:
        print("Skipped: RALPH_MEM_DATA does not name a folder with retrieval/*.json")
        return
    headings = ["Set", "Queries", "Words"]
    if options.semantic:
        headings.append("With `semantic`")
    print_table(headings, [table_row(path, options.semantic) for path in sets])
    print()
    print_table(moments.HEADINGS, moments.table_rows(data, with_semantic=options.semantic))


if __name__ == "__main__":
    main()
