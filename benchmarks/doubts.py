"""What doubts cost in a large repository: the review queue, and the hooks before and after a new commit."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository

FLOOR = [sys.executable, "-c", "import click"]
FUNCTIONS_PER_FILE = 20
FILES_PER_COMMIT = 3
#: Of the commits, one in so many also writes a memory, and one in so many also moves a file.
COMMITS_PER_MEMORY = 10
COMMITS_PER_MOVE = 50
SECONDS_PER_COMMIT = 600
MEMORY_FILE = ".ralph/agent/memories.md"


class Project:
    """Made-up code whose functions are renamed, and whose files are moved, while memories about them are written."""

    def __init__(self, files):
        self.corpus = Corpus()
        self.rng = random.Random(1)
        self.names = {f"src/part{number % 100}/unit{number}.py": self._new_names() for number in range(files)}
        self.memories = "# Memories\n\n## Patterns\n"
        self.lessons = []

    def _new_name(self):
        return "_".join(self.rng.sample(self.corpus.words, 3))

    def _new_names(self):
        return [self._new_name() for _ in range(FUNCTIONS_PER_FILE)]

    def code(self, path):
        return "".join(f"def {name}(value):\n    return value + {len(name)}\n\n\n" for name in self.names[path])

    def rename_a_function(self, path):
        self.names[path][self.rng.randrange(FUNCTIONS_PER_FILE)] = self._new_name()

    def add_memory(self, path, seconds):
        first, second = self.rng.sample(self.names[path], 2)
        lesson = f"Call `{first}` before `{second}` in {path}. {self.corpus.text()}"
        day = time.strftime("%Y-%m-%d", time.gmtime(seconds))
        self.memories += f"\n### mem-{seconds}-0000\n> {lesson}\n<!-- tags:  | created: {day} -->\n"
        self.lessons.append(lesson)

    def history(self, commits):
        """The input of `git fast-import`."""
        start = int(time.time()) - commits * SECONDS_PER_COMMIT
        yield commit_header(start)
        yield from (file_change(path, self.code(path)) for path in self.names)
        for number in range(1, commits + 1):
            seconds = start + number * SECONDS_PER_COMMIT
            yield commit_header(seconds)
            paths = self.rng.sample(list(self.names), FILES_PER_COMMIT + 1)
            for path in paths[1:]:
                self.rename_a_function(path)
                yield file_change(path, self.code(path))
            if number % COMMITS_PER_MOVE == 0:
                new_path = f"lib/moved{number}.py"
                self.names[new_path] = self.names.pop(paths[0])
                yield f"R {paths[0]} {new_path}\n".encode()
            if number % COMMITS_PER_MEMORY == 0:
                self.add_memory(paths[1], seconds)
                yield file_change(MEMORY_FILE, self.memories)


def commit_header(seconds):
    return f"commit refs/heads/main\ncommitter bench <bench@example.invalid> {seconds} +0000\ndata 0\n".encode()


def file_change(path, text):
    data = text.encode()
    return b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)


def check_out(project, commits, root):
    subprocess.run(["git", "fast-import", "--quiet"], input=b"".join(project.history(commits)), cwd=root, check=True)
    subprocess.run(["git", "checkout", "--quiet", "--force", "main"], cwd=root, check=True)


def forget_history(root):
    for cache in (*root.glob(".git/**/*-history-of-code.db"), *root.glob(".git/**/*-timeline.db")):
        cache.unlink()


def hook_seconds(root, lesson, session):
    event = {"hook_event_name": "UserPromptSubmit", "prompt": lesson, "session_id": session}
    return measure([RALPH_MEM, "hook", "claude"], root, json.dumps(event).encode()).seconds


def commit_a_change(project, root):
    path = project.rng.choice(list(project.names))
    project.rename_a_function(path)
    (root / path).write_text(project.code(path), encoding="utf-8")
    commit_all(root)


def time_round(project, root, number):
    """Seconds by row of the table."""
    queue = [RALPH_MEM, "list", "--doubtful"]
    lesson = project.rng.choice(project.lessons)
    seconds = {"The floor": measure(FLOOR, root).seconds}
    forget_history(root)
    seconds["A prompt's hook, with no history cached"] = hook_seconds(root, lesson, f"cold {number}")
    forget_history(root)
    seconds["`list --doubtful`, with no history cached"] = measure(queue, root).seconds
    seconds["`list --doubtful` again"] = measure(queue, root).seconds
    seconds["A prompt's hook, with all of it cached"] = hook_seconds(root, lesson, f"warm {number}")
    commit_a_change(project, root)
    seconds["A prompt's hook, after a new commit"] = hook_seconds(root, lesson, f"new {number}")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--commits", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    project = Project(options.files)
    with scratch_repository() as root:
        check_out(project, options.commits, root)
        measure([RALPH_MEM, "search", project.lessons[0]], root)
        rounds = [time_round(project, root, number) for number in range(options.rounds)]
        queue = subprocess.check_output([RALPH_MEM, "list", "--doubtful", "--format", "json"], cwd=root)
    medians = {row: statistics.median(each[row] for each in rounds) for row in rounds[0]}
    floor = medians.pop("The floor")
    rows = [[row, f"{seconds:.2f} s", f"{seconds / floor:.1f} ×"] for row, seconds in medians.items()]
    print_table(["Command", "Time", "Over the floor"], rows)
    print(f"\n{len(json.loads(queue))} of {len(project.lessons)} memories are in doubt.")


if __name__ == "__main__":
    main()
