"""What `log ID` costs where every commit changes a large memory file: cold, warm, and after one more commit."""

import argparse
import re
import statistics
import subprocess
import time

from corpus import Corpus
from doubts import MEMORY_FILE, commit_header, file_change
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository

#: Of the commits, one in so many rewords the memory that is asked about. Each adds another.
COMMITS_PER_EDIT = 10
ROUNDS = 5


def make_history(root, entries, commits):
    """Commit the versions of the file, and return the id of the memory that is reworded."""
    corpus = Corpus()
    corpus.write_memories(root, entries)
    text = (root / MEMORY_FILE).read_text(encoding="utf-8")
    memory_id = re.findall(r"(?m)^### (\S+)", text)[entries // 2]
    start = int(time.time()) - commits
    with subprocess.Popen(["git", "fast-import", "--quiet"], stdin=subprocess.PIPE, cwd=root) as git:
        for number in range(commits):
            text += f"\n### mem-{start + number}-ffff\n> {corpus.text()}\n<!-- tags:  | created: 2026-03-02 -->\n"
            if number % COMMITS_PER_EDIT == 0:
                text = text.replace(f"### {memory_id}\n> ", f"### {memory_id}\n> Again ")
            git.stdin.write(commit_header(start + number) + file_change(MEMORY_FILE, text))
    subprocess.run(["git", "checkout", "--quiet", "--force", "main"], cwd=root, check=True)
    return memory_id


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=10_000)
    parser.add_argument("--commits", type=int, default=300)
    options = parser.parse_args()
    with scratch_repository() as root:
        log = [RALPH_MEM, "log", make_history(root, options.entries, options.commits)]
        measure([RALPH_MEM, "list", "--last", "1"], root)
        results = {"With no history cached": [measure(log, root)]}
        results["Again"] = [measure(log, root) for _ in range(ROUNDS)]
        results["After a new commit"] = []
        for number in range(ROUNDS):
            measure([RALPH_MEM, "add", f"Lesson number {number}"], root)
            commit_all(root)
            results["After a new commit"].append(measure(log, root))
    rows = []
    for name, runs in results.items():
        seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
        rows.append([name, f"{seconds:.2f} s", f"{megabytes:.0f} MB"])
    print_table(["`log ID`", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    main()
