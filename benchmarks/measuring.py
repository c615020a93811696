"""Timing a whole process, in a scratch repository with a scratch home."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

RALPH_MEM = str(Path(sysconfig.get_path("scripts")) / "ralph-mem")


@contextmanager
def scratch_repository():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "project"
        os.environ["RAI_HOME"] = str(root.with_name("global"))
        os.environ.pop("RALPH_WORKSPACE_ROOT", None)
        subprocess.run(["git", "init", "--quiet", root], check=True)
        yield root


def commit_all(root):
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "commit.gpgSign=false"]
    for arguments in (["add", "."], ["commit", "--quiet", "--message", "start"]):
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True)


def measure(command, root, stdin=b""):
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
    process.stdin.write(stdin)
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} ended with {process.returncode}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def print_table(headings, rows):
    for cells in (headings, ["---"] + ["--:"] * (len(headings) - 1), *rows):
        print(f"| {' | '.join(map(str, cells))} |")
