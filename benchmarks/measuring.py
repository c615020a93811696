"""Timing a whole process, in a scratch repository with a scratch home."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

RALPH_MEM = str(Path(sysconfig.get_path("scripts")) / "ralph-mem")


class Measurement(NamedTuple):
    seconds: float
    #: The process's peak memory.
    megabytes: float


@contextmanager
def scratch_repository():
    """An empty repository. This process's environment is changed to keep the global scope beside it."""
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


def measure(command, root, stdin=b"", environment=None):
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=root, env=environment, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
    process.stdin.write(stdin)
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} ended with {process.returncode}")
    return Measurement(time.perf_counter() - started, _peak_megabytes(usage))


def _peak_megabytes(usage):
    """macOS counts in bytes, and Linux in kilobytes."""
    if sys.platform == "darwin":
        return usage.ru_maxrss / 1e6
    return usage.ru_maxrss / 1e3


def print_table(headings, rows):
    """Print Markdown, with every column but the first aligned to the right."""
    alignments = ["---"] + ["--:"] * (len(headings) - 1)
    for cells in (headings, alignments, *rows):
        print(f"| {' | '.join(map(str, cells))} |")
