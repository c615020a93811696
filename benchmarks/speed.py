"""The speed of search, prime, add and the hook, as ratios to `python -c "import click"` from the same run."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from typing import NamedTuple

from corpus import Corpus
from measuring import RALPH_MEM, commit_all, measure, print_table, scratch_repository

FLOOR = [sys.executable, "-c", "import click"]
INDEX_BUILD = "First index build"
#: Few, since one build of the largest index takes seconds. Even, so that each version goes first as often.
INDEX_BUILD_ROUNDS = 4
IN_PROCESS_SEARCHES = 101
MULCH_MAX_ENTRIES = 10_000
GUARDS = 200


class Timing(NamedTuple):
    seconds: float
    #: Measured just before the command, since a shared machine's speed drifts.
    floor: float
    megabytes: float


class Program:
    """An installed command, the repository that it runs in, and its timings by row of the table."""

    def __init__(self, command, root, environment):
        self.command = command
        self.root = root
        self.environment = environment
        self.timings = defaultdict(list)

    def time(self, row, arguments, stdin=b""):
        floor = measure(FLOOR, self.root)
        run = measure([self.command, *arguments], self.root, stdin, self.environment)
        self.timings[row].append(Timing(run.seconds, floor.seconds, run.megabytes))

    def all_timings(self):
        for timings in self.timings.values():
            yield from timings

    def times_the_floor(self, row):
        return statistics.median(timing.seconds / timing.floor for timing in self.timings[row])

    def peak_megabytes(self):
        return max(timing.megabytes for timing in self.all_timings())


class Resident:
    """The plugin's server, called as Claude Code calls it. Its timings go to the program's, beside the command's."""

    def __init__(self, stack, program):
        self.program = program
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [program.command, "mcp", "--plugin"]
        self.server = stack.enter_context(subprocess.Popen(command, cwd=program.root, env=program.environment, **pipes))
        client = {"name": "speed", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self.server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def request(self, method, parameters):
        message = {"jsonrpc": "2.0", "id": time.monotonic_ns() % 2**48, "method": method, "params": parameters}
        self.server.stdin.write(json.dumps(message).encode() + b"\n")
        self.server.stdin.flush()
        return json.loads(self.server.stdout.readline())["result"]

    def time(self, row, event):
        """In a conversation of its own, so that it is given what the command hook was."""
        fields = {
            key: value if isinstance(value, str) else json.dumps(value) for key, value in json.loads(event).items()
        }
        fields |= {"agent": "claude", "cwd": str(self.program.root), "session_id": f"resident {fields['session_id']}"}
        floor = measure(FLOOR, self.program.root)
        started = time.perf_counter()
        result = self.request("tools/call", {"name": "hook", "arguments": fields})
        seconds = time.perf_counter() - started
        self.program.timings[f"{row}, resident"].append(Timing(seconds, floor.seconds, 0))
        return result["content"][0]["text"]


class Columns(NamedTuple):
    """One size's cells in each table, by row."""

    to_floor: dict[str, str]
    to_other: dict[str, str]


def prepare_ralph_mem(stack, command, count):
    """Every call writes the same memories, into a new repository that lasts as long as `stack`."""
    root = stack.enter_context(scratch_repository())
    Corpus().write_memories(root, count)
    add_guards(root)
    commit_all(root)
    return Program(command, root, dict(os.environ))


def add_guards(root):
    """Half are for git, which most command lines run, and half for edits."""
    bans = [f"Never run `git job{number} --force`" for number in range(GUARDS // 2)]
    bans += [f"Do not edit gen/part{number}/*.py" for number in range(GUARDS // 2)]
    with (root / ".ralph/agent/memories.md").open("a", encoding="utf-8") as file:
        for number, ban in enumerate(bans):
            file.write(f"\n### mem-1780000000-{number:04x}\n> {ban}\n<!-- tags: rules | created: 2026-05-28 -->\n")


def prepare_mulch(stack, corpus, count):
    root = stack.enter_context(scratch_repository())
    measure(["mulch", "init"], root)
    measure(["mulch", "add", "main"], root)
    with (root / ".mulch/expertise/main.jsonl").open("w") as file:
        for number in range(count):
            record = {
                "type": "convention",
                "content": corpus.text(),
                "classification": "tactical",
                "id": f"mx-{number:06x}",
                "recorded_at": "2026-09-15T00:00:00.000Z",
            }
            file.write(json.dumps(record) + "\n")
    return Program("mulch", root, dict(os.environ))


def in_turn(versions, round_number):
    """This round's order. It alternates, since the second to run may gain from caches that the first warmed."""
    if round_number % 2:
        return reversed(versions)
    return versions


def remove_index(root):
    files = list(root.rglob("*index.db*"))
    if not files:
        raise RuntimeError(f"Found no index to remove in {root}")
    for path in files:
        path.unlink()


def time_index_builds(versions, corpus, rounds):
    for number in range(min(rounds, INDEX_BUILD_ROUNDS)):
        query = corpus.query()
        for version in in_turn(versions, number):
            if number > 0:
                remove_index(version.root)
            version.time(INDEX_BUILD, ["search", query])


def time_commands(versions, mulch, corpus, rounds):
    for number in range(rounds):
        query = corpus.query()
        event = {"hook_event_name": "UserPromptSubmit", "prompt": query, "session_id": str(number)}
        arguments_by_row = {
            "`search`": ["search", query],
            "`prime TASK --budget 2000`": ["prime", query, "--budget", "2000"],
            "`hook`, for a prompt": ["hook", "claude"],
            "`add`": ["add", corpus.text()],
            "`search` straight after one `add`": ["search", query],
        }
        for row, arguments in arguments_by_row.items():
            for version in in_turn(versions, number):
                version.time(row, arguments, json.dumps(event).encode())
        if mulch:
            mulch.time("`mulch search`", ["search", query])
            mulch.time("`mulch record`", ["record", "main", "--type", "convention", corpus.text()])


def time_tool_events(ours, resident, corpus, rounds):
    """These come after the other rows, so that no `add` changes the files between them."""
    text = (ours.root / ".ralph/agent/memories.md").read_text(encoding="utf-8")
    cited = re.findall(r"src/\S+\.py", text)
    lessons = re.findall(r"(?m)^> (.*)", text)
    measure([ours.command, "hook", "claude"], ours.root, tool_event("PreToolUse", 0, file_path="warm.py"))
    for number in range(rounds):
        unexplained = f"error: {corpus.query()}\nmake: *** [Makefile:12: all] Error 1"
        prompt = {"hook_event_name": "UserPromptSubmit", "prompt": lessons[rounds + number][:80]}
        prompt["session_id"] = f"prompt {number}"
        events_by_row = {
            "A file that no memory cites": tool_event("PreToolUse", number, file_path=f"lib/part{number}.py"),
            "A command that nothing guards": tool_event("PreToolUse", number, command="cd lib && git status | head"),
            "An edit that nothing guards": tool_event("PreToolUse", number, tool="Edit", file_path="lib/part.py"),
            "A command that passed": tool_event("PostToolUse", number, command="make"),
            "A failure that no memory explains": tool_event("PostToolUseFailure", number, unexplained, command="make"),
            "A file that a memory cites": tool_event("PreToolUse", number, file_path=cited[number]),
            "A failure that a memory explains": tool_event(
                "PostToolUseFailure", number, lessons[number], command="make"
            ),
            "A command that is held": tool_event("PreToolUse", number, command="git job7 --force"),
            "A prompt that a memory answers": json.dumps(prompt).encode(),
        }
        for row, event in events_by_row.items():
            ours.time(row, ["hook", "claude"], event)
            if not resident.time(row, event) and row == "A command that is held":
                raise RuntimeError("The server answers no event")
        ours.time("The briefing", ["hook", "claude"], tool_event("SessionStart", number))


def tool_event(name, session, error="", tool="", **tool_input):
    event = {"hook_event_name": name, "session_id": str(session), "tool_name": tool, "tool_input": tool_input}
    return json.dumps(event | {"error": error}).encode()


def in_process_seconds(root, corpus):
    from ralph_mem import Workspace

    workspace = Workspace(root)
    times = []
    for _ in range(IN_PROCESS_SEARCHES):
        query = corpus.query()
        started = time.perf_counter()
        workspace.search(query)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def ratios_to_floor(ours, mulch, search_seconds):
    floor = statistics.median(timing.floor for timing in ours.all_timings())
    cells = {row: f"{ours.times_the_floor(row):.2f} ×" for row in ours.timings if row != INDEX_BUILD}
    if mulch:
        cells |= {row: f"{mulch.times_the_floor(row):.2f} ×" for row in mulch.timings}
    cells["`Workspace.search` in a running process"] = f"{search_seconds / floor:.3f} ×"
    cells[INDEX_BUILD] = f"{ours.times_the_floor(INDEX_BUILD):.0f} ×"
    cells["Peak memory"] = f"{ours.peak_megabytes():.0f} MB"
    cells["The floor"] = f"{floor * 1000:.0f} ms"
    return cells


def ratios_to_other(ours, other):
    """For each row, the median of the rounds' ratios. Below 1, ours is the faster."""
    cells = {}
    for row in other.timings:
        pairs = zip(ours.timings[row], other.timings[row], strict=True)
        ratio = statistics.median(our.seconds / their.seconds for our, their in pairs)
        cells[row] = f"{ratio:.2f} ×"
    return cells


def measure_size(count, rounds, other_command):
    corpus = Corpus()
    # The same words as in the repositories but other texts, so that no `add` is a repeat.
    corpus.rng.seed(count)
    other = mulch = None
    with ExitStack() as stack:
        if other_command:
            other = prepare_ralph_mem(stack, other_command, count)
            # A checkout on this path would be imported in place of the other version's own package.
            other.environment.pop("PYTHONPATH", None)
        if shutil.which("mulch") and count <= MULCH_MAX_ENTRIES:
            mulch = prepare_mulch(stack, corpus, count)
        ours = prepare_ralph_mem(stack, RALPH_MEM, count)
        versions = [ours]
        if other:
            versions.append(other)
        time_index_builds(versions, corpus, rounds)
        time_commands(versions, mulch, corpus, rounds)
        time_tool_events(ours, Resident(stack, ours), corpus, rounds)
        to_floor = ratios_to_floor(ours, mulch, in_process_seconds(ours.root, corpus))
    if other:
        return Columns(to_floor, ratios_to_other(ours, other))
    return Columns(to_floor, {})


def print_columns(title, sizes, columns):
    rows = []
    for row in columns[0]:
        cells = [column.get(row, "") for column in columns]
        rows.append([row, *cells])
    print_table([title, *(f"{size:,}" for size in sizes)], rows)


def installed_command(name):
    """The absolute path, since the command runs in another folder."""
    path = shutil.which(name)
    if path is None:
        raise argparse.ArgumentTypeError(f"no such command: {name}")
    return os.path.abspath(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument(
        "--against",
        metavar="COMMAND",
        type=installed_command,
        help="another installed ralph-mem to time in the same run, and to compare this one with",
    )
    options = parser.parse_args()
    results = [measure_size(size, options.rounds, options.against) for size in options.sizes]
    print_columns("Entries", options.sizes, [result.to_floor for result in results])
    if options.against:
        print()
        print_columns("This version over the other", options.sizes, [result.to_other for result in results])


if __name__ == "__main__":
    main()
