"""How each command's time and memory grow from 1,000 to 10,000 memories. Ten times or less is in step."""

import sqlite3
from contextlib import closing

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository

SIZES = (1000, 10_000)
# In an order that leaves enough memories for the commands that follow.
COMMANDS = [
    *("list", "prime", "prime --budget 2000", "search {word} --all", "show {id}", "vote {id} up", "edit {id} --tags x"),
    *(
        "link {id} {other}",
        "hubs",
        "promote {other}",
        "delete {id}",
        "restore --last",
        "status",
        "doctor --fix",
        "diff",
    ),
    *("tidy", "gc --keep 10 -t fix --dry-run", "graph build", "graph query {word}", "graph validate", "view"),
    *("merge-driver base.md ours.md theirs.md memories.md", "export -o ../all.json", "wipe --yes", "restore --last"),
    *("import ../all.json --scope global", "import ../graph.db", "hubs", "search {word}"),
]


def write_graph(path, corpus, nodes):
    """An RA-H database with three edges for each node."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE nodes (id, title, content, created_at)")
        database.execute("CREATE TABLE edges (from_node_id, to_node_id)")
        rows = [(number, corpus.query(), corpus.text(), "2025-11-01T09:00:00Z") for number in range(nodes)]
        database.executemany("INSERT INTO nodes VALUES (?, ?, ?, ?)", rows)
        database.executemany(
            "INSERT INTO edges VALUES (?, ?)", (corpus.rng.sample(range(nodes), 2) for _ in range(3 * nodes))
        )


def one_size(count):
    corpus = Corpus()
    with scratch_repository() as root:
        text = corpus.write_memories(root, count).read_text(encoding="utf-8")
        versions = {
            "base": text,
            "ours": text.replace("tags: b", "tags: ours, b"),
            "theirs": text.replace("> the", "> one"),
        }
        for name, version in versions.items():
            (root / f"{name}.md").write_text(version, encoding="utf-8")
        write_graph(root.parent / "graph.db", corpus, count // 2)
        commit_all(root)
        first, second = (line[4:] for line in [line for line in text.split("\n") if line.startswith("###")][:2])
        measure([RALPH_MEM, "hubs"], root)
        values = {"id": first, "other": second, "word": corpus.words[30]}
        return [measure([RALPH_MEM, *command.format(**values).split()], root) for command in COMMANDS]


if __name__ == "__main__":
    small, large = map(one_size, SIZES)
    rows = [
        [
            f"`{command}`",
            f"{few[0]:.2f} s",
            f"{many[0]:.2f} s",
            f"{many[0] / few[0]:.1f} ×",
            f"{many[1] / few[1]:.1f} ×",
        ]
        for command, few, many in zip(COMMANDS, small, large, strict=True)
    ]
    print_table(["Command", *(f"{size:,}" for size in SIZES), "Time", "Memory"], rows)
