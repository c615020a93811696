"""Letting the user's own command choose what garbage collection drops."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress

from ralph_mem.errors import RalphMemError
from ralph_mem.formats import render
from ralph_mem.formats.fields import Fields

_QUOTED = r'"([^"\n]+)"'
_WORD = r"[\w-]+"
_EMPTY_LIST = r"(?m)^\s*\[\s*\]\s*$"


class NoAnswerError(RalphMemError):
    """The message says what the judge did instead, such as "timed out"."""


def choose_ids(
    command: str, candidates: list[Fields], count: int, environ: Mapping[str, str], timeout: float
) -> list[str]:
    """Ask the command for `count` memories to drop, and return the candidates' ids that it names, in its order."""
    try:
        answer = _run(command, render.json_text(candidates), {**environ, "RALPH_MEM_DROP": str(count)}, timeout)
    except subprocess.TimeoutExpired:
        raise NoAnswerError("timed out") from None
    except subprocess.SubprocessError:
        raise NoAnswerError("failed") from None
    # Models wrap an answer in prose or a fence, so any candidate's id in it counts.
    candidate_ids = {candidate["id"] for candidate in candidates}
    words = dict.fromkeys([*re.findall(_QUOTED, answer), *re.findall(_WORD, answer)])
    chosen = [word for word in words if word in candidate_ids]
    if not chosen and not re.search(_EMPTY_LIST, answer):
        raise NoAnswerError("named no memory that may go")
    return chosen


def _run(command: str, given: str, environ: dict[str, str], timeout: float) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, shell=True, stdin=pipe, stdout=pipe, env=environ, start_new_session=True) as judge:
        try:
            output, _ = judge.communicate(given.encode(), timeout)
        except BaseException:
            _kill(judge)
            raise
    if judge.returncode:
        raise subprocess.CalledProcessError(judge.returncode, command)
    return output.decode(errors="replace")


def _kill(shell: subprocess.Popen[bytes]) -> None:
    """End the shell and its children, which would hold the pipe open."""
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            shell.kill()
        else:
            os.killpg(shell.pid, signal.SIGKILL)
