"""Letting the user's own command choose what garbage collection drops."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from ralph_mem.formats import render
from ralph_mem.project.context import Project

if TYPE_CHECKING:
    from ralph_mem.upkeep.gc import Candidate


def ask(project: Project, command: str, candidates: "list[Candidate]", count: int) -> "list[Candidate]":
    """The candidates that the command names, in its order. If it names none, they stay in ours."""
    question = [render.memory_json(memory, value) | {"reason": reason} for memory, reason, value in candidates]
    environ = {**project.environ, "RALPH_MEM_DROP": str(count)}
    try:
        answer = _run(command, render.json_text(question), environ, project.settings.number("gc.judge_timeout"))
    except subprocess.SubprocessError as error:
        failure = "timed out" if isinstance(error, subprocess.TimeoutExpired) else "failed"
    else:
        # Models wrap an answer in prose or a fence, so any candidate's id in it counts.
        by_id = {candidate.memory.id: candidate for candidate in candidates}
        words = dict.fromkeys([*re.findall(r'"([^"\n]+)"', answer), *re.findall(r"[\w-]+", answer)])
        if chosen := [by_id[word]._replace(reason="chosen by the judge") for word in words if word in by_id]:
            return chosen
        if re.search(r"(?m)^\s*\[\s*\]\s*$", answer):
            return []
        failure = "named no memory that may go"
    project.warn(f"The judge {failure}, so the built-in ranking is used.")
    return candidates


def _run(command: str, given: str, environ: dict[str, str], timeout: float) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, shell=True, stdin=pipe, stdout=pipe, env=environ, start_new_session=True) as judge:
        try:
            output, _ = judge.communicate(given.encode(), timeout)
        except BaseException:
            # The shell's children too, or they would hold the pipe open.
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    judge.kill()
                else:
                    os.killpg(judge.pid, signal.SIGKILL)
            raise
    if judge.returncode:
        raise subprocess.CalledProcessError(judge.returncode, command)
    return output.decode(errors="replace")
