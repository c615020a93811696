"""A project folder, driven as a user would: through the installed command, the library and git."""

import functools
import json
import os
import re
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ralph_mem import Workspace
from tests.fork_server import ForkServer

CASES = Path(__file__).parent / "cases"
TOP = Path(__file__).parent.parent
# With this, git takes a repository for another user's and refuses it, as it does in many containers.
GIT_REFUSES = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
PERSONAL = ".raise/rai/personal"
BILLING = """\
def settle_invoice(invoice):
    invoice.cents = round(invoice.cents)
    return invoice


def send_reminder(invoice):
    return f"Please pay {invoice.cents}"
"""


class Folder:
    def __init__(self, root):
        self.root = root.resolve()
        self.warnings, self.notices = [], []
        self.memory = self.days_ago(0)
        self.file = self.root / ".ralph/agent/memories.md"
        self.side_file = self.file.with_name("memories.meta.jsonl")
        self.notes = self.file.with_name("notes")
        self.pending = self.file.with_name("pending")
        self.patterns = self.root / ".raise/rai/memory/patterns.jsonl"

    def days_ago(self, days):
        return Workspace(
            self.root,
            on_warning=self.warnings.append,
            on_notice=self.notices.append,
            clock=lambda: datetime.now(UTC) - timedelta(days),
        )

    def write(self, path, content):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def replace(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def write_records(self, *records, path=None):
        return self.write(path or self.patterns, "".join(json.dumps(record) + "\n" for record in records))

    def texts(self, **filters):
        return [memory.content for memory in self.memory.list(**filters)]

    def found(self, query, **options):
        return [hit.memory.content for hit in self.memory.search(query, **options)]

    def get(self, memory_id, **options):
        return self.memory.show(memory_id, **options)[0].memory

    def snapshot(self):
        files = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path: path.read_bytes() for path in files}

    def run(self, *arguments, stdin="", status=0, env=None, **options):
        done = self._run(["ralph-mem", *arguments], stdin, status, env, **options)
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--format", "json", **options).stdout)

    def git(self, *arguments, status=0, env=None):
        return self._run(["git", *arguments], "", status, env)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "work")

    def worktree(self, name, *options):
        self.git("worktree", "add", *(options or ("-b", name)), str(self.root.parent / name))
        return Folder(self.root.parent / name)

    def linked_worktree(self, name):
        """As Ralph makes one where the file is not committed."""
        worktree = self.worktree(name)
        worktree.file.parent.mkdir(parents=True)
        worktree.file.symlink_to(self.file)
        return worktree

    def _run(self, command, stdin, status, env, **options):
        options.setdefault("cwd", self.root)
        given = stdin.encode() if isinstance(stdin, str) else stdin
        environ = os.environ | (env or {})
        if command[0] == "ralph-mem" and list(options) == ["cwd"] and _may_fork(env or {}):
            done = _fork_server().run(command, given, options["cwd"], environ)
        else:
            done = subprocess.run(command, input=given, capture_output=True, env=environ, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done


def _may_fork(env):
    """Python reads some variables only as it starts. RALPH_MEM_NO_FORK runs the installed command every time."""
    if any(name.startswith(("PYTHON", "LC_", "LANG")) for name in env) or os.environ.get("RALPH_MEM_NO_FORK"):
        return False
    return sys.platform == "linux" and threading.current_thread() is threading.main_thread()


_fork_server = functools.cache(ForkServer)


def primed(folder, *arguments, **options):
    return [memory.content for memory in folder.memory.prime(*arguments, **options).memories]


def entry(suffix, text, tags="", created="2026-03-02"):
    quote = "".join(f"> {line}\n" for line in text.split("\n"))
    return f"\n### mem-1772400001-{suffix}\n{quote}<!-- tags: {tags} | created: {created} -->\n"


def memory_file(patterns="", decisions="", fixes="", context=""):
    return f"# Memories\n\n## Patterns\n{patterns}\n## Decisions\n{decisions}\n## Fixes\n{fixes}\n## Context\n{context}"


def is_one_insertion(before, after):
    shared = next((n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), len(before))
    return len(after) > len(before) and after.endswith(before[shared:])


def as_ralph_reads(data):
    """Ralph's five rules, written apart from the package's own model of them: (id, type, text, tags)."""

    sections = {"## Patterns": "pattern", "## Decisions": "decision", "## Fixes": "fix", "## Context": "context"}
    kind, entries, is_open = "pattern", [], False
    for line in (line.removesuffix("\r") for line in data.decode(errors="replace").split("\n")):
        if heading := next((name for name in sections if line.startswith(name)), None):
            kind, is_open = sections[heading], False
        elif match := re.match(r"### (mem-[0-9]+-[0-9a-f]{4})", line):
            entries.append([match[1], kind, [], []])
            is_open = True
        elif is_open and line.startswith("> ") and len(line) > 2:
            entries[-1][2].append(line[2:])
        elif is_open and (match := re.match(r"<!-- tags: ([^|]*) \| created: \d{4}-\d\d-\d\d -->", line)):
            entries[-1][3] = [tag.strip() for tag in match[1].split(",") if tag.strip()]
    return [(name, kind, "\n".join(lines), tags) for name, kind, lines, tags in entries if lines]
