"""How each command's time and memory grow from 1,000 to 10,000 memories. Ten times or less is in step."""

import re
import sqlite3
from contextlib import closing

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository

SIZES = (1000, 10_000)
# In an order that leaves enough memories for the commands that follow.
COMMANDS = [
    "list",
    "prime",
    "prime --budget 2000",
    "search {word} --all",
    "show {id}",
    "vote {id} up",
    "edit {id} --tags x",
    "link {id} {other}",
    "hubs",
    "promote {other}",
    "delete {id}",
    "restore --last",
    "status",
    "doctor --fix",
    "diff",
    "tidy",
    "gc --keep 10 -t fix --dry-run",
    "graph build",
    "graph query {word}",
    "graph validate",
    "view",
    "merge-driver base.md ours.md theirs.md memories.md",
    "export -o ../all.json",
    "wipe --yes",
    "restore --last",
    "import ../all.json --scope global",
    "import ../graph.db",
    "hubs",
    "search {word}",
]


def write_graph(path, corpus, node_count):
    """An RA-H database with three edges for each node."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE nodes (id, title, content, created_at)")
        database.execute("CREATE TABLE edges (from_node_id, to_node_id)")
        nodes = [(number, corpus.query(), corpus.text(), "2025-11-01T09:00:00Z") for number in range(node_count)]
        database.executemany("INSERT INTO nodes VALUES (?, ?, ?, ?)", nodes)
        edges = [corpus.rng.sample(range(node_count), 2) for _ in range(3 * node_count)]
        database.executemany("INSERT INTO edges VALUES (?, ?)", edges)


def write_merge_inputs(root, text):
    """The merge driver's three files: ours changes tags, and theirs changes texts."""
    versions = {
        "base": text,
        "ours": text.replace("tags: b", "tags: ours, b"),
        "theirs": text.replace("> the", "> one"),
    }
    for name, version in versions.items():
        (root / f"{name}.md").write_text(version, encoding="utf-8")


def measure_size(count):
    """A measurement for each of COMMANDS."""
    corpus = Corpus()
    with scratch_repository() as root:
        text = corpus.write_memories(root, count).read_text(encoding="utf-8")
        write_merge_inputs(root, text)
        write_graph(root.parent / "graph.db", corpus, count // 2)
        commit_all(root)
        # Builds the index, so that the first command does not pay for it.
        measure([RALPH_MEM, "hubs"], root)
        ids = re.findall(r"^### (.+)", text, re.MULTILINE)
        values = {"id": ids[0], "other": ids[1], "word": corpus.words[30]}
        return [measure([RALPH_MEM, *command.format(**values).split()], root) for command in COMMANDS]


def table_row(command, small, large):
    return [
        f"`{command}`",
        f"{small.seconds:.2f} s",
        f"{large.seconds:.2f} s",
        f"{large.seconds / small.seconds:.1f} ×",
        f"{large.megabytes / small.megabytes:.1f} ×",
    ]


def main():
    small, large = map(measure_size, SIZES)
    rows = map(table_row, COMMANDS, small, large)
    print_table(["Command", *(f"{size:,}" for size in SIZES), "Time", "Memory"], rows)


if __name__ == "__main__":
    main()
