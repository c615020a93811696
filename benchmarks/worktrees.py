"""What a commit costs the next prompt's hook, beside 20 worktrees that diverged over 3,000 commits.

Run it with `python benchmarks/worktrees.py`.
"""

import json
import statistics
import subprocess
import time

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository

from ralph_mem import Workspace

WORKTREES = 20
COMMITS = 3000
MEMORIES = 1000
#: One commit in this many adds a memory.
MEMORY_EVERY = 10
ROUNDS = 3
#: The checks for doubts read the history a little at each prompt, until they have it all.
WARMING_PROMPTS = 10
# A file that changed a moment ago is read again in any case.
SETTLING_SECONDS = 0.05


def git(root, *arguments, given=None):
    return subprocess.run(["git", *arguments], cwd=root, input=given, check=True, capture_output=True, text=True).stdout


def add_history(root, corpus, numbers, *, pending):
    branch = git(root, "symbolic-ref", "HEAD").strip()
    memories = (root / ".ralph/agent/memories.md").read_text()
    stream = [f"reset {branch}\nfrom {git(root, 'rev-parse', 'HEAD')}"]
    for number in numbers:
        path, text = f"src/module{number % 200}.py", f"VALUE = {number}\n"
        if number % MEMORY_EVERY == 0:
            memory_id = f"mem-{1_790_000_000 + number}-0000"
            entry = f"\n### {memory_id}\n> {corpus.text()}\n<!-- tags:  | created: 2026-09-21 -->\n"
            memories += entry
            path, text = ".ralph/agent/memories.md", memories
            if pending:
                path, text = f".ralph/agent/pending/{memory_id}.md", f"## Patterns\n{entry}"
        stream.append(f"commit {branch}\ncommitter bench <bench@example.invalid> {int(time.time())} +0000\ndata 0\n")
        stream.append(f"M 100644 inline {path}\ndata {len(text.encode())}\n{text}\n")
    git(root, "fast-import", "--quiet", given="".join(stream))
    git(root, "reset", "--hard")


def build(root, corpus, *, pending):
    """Each worktree starts at another commit, and has a memory of its own."""
    corpus.write_memories(root, MEMORIES)
    if pending:
        Workspace(root).setup("pull-requests")
    commit_all(root)
    step = COMMITS // WORKTREES
    for number in range(WORKTREES):
        worktree = root.with_name(f"loop-{number}")
        git(root, "worktree", "add", worktree)
        Workspace(worktree).add(corpus.text())
        commit_all(worktree)
        add_history(root, corpus, range(number * step, (number + 1) * step), pending=pending)


def seconds_by_moment(*, pending):
    corpus = Corpus()
    with scratch_repository() as root:
        build(root, corpus, pending=pending)

        def hook():
            time.sleep(SETTLING_SECONDS)
            event = {"hook_event_name": "UserPromptSubmit", "prompt": corpus.query(), "session_id": corpus.query()}
            return measure([RALPH_MEM, "hook", "claude"], root, json.dumps(event).encode()).seconds

        def commit_code(folder):
            (folder / "code.py").write_text(corpus.text())
            commit_all(folder)

        def commit_memory():
            Workspace(root).add(corpus.text())
            commit_all(root)

        changes = {
            "Nothing changed": lambda: None,
            "After a commit of code": lambda: commit_code(root),
            "After a commit of a memory": commit_memory,
            "After a commit in the oldest worktree": lambda: commit_code(root.with_name("loop-0")),
        }
        seconds = {"With no cache": hook()}
        seconds[f"The slowest of the next {WARMING_PROMPTS}"] = max(hook() for _ in range(WARMING_PROMPTS))
        for name, change in changes.items():
            times = []
            for _ in range(ROUNDS):
                change()
                times.append(hook())
            seconds[name] = statistics.median(times)
        return seconds


def main():
    in_place = seconds_by_moment(pending=False)
    pending = seconds_by_moment(pending=True)
    rows = [(name, f"{in_place[name]:.2f} s", f"{pending[name]:.2f} s") for name in in_place]
    print_table(("A prompt's hook", "In place", "With pending files"), rows)


if __name__ == "__main__":
    main()
