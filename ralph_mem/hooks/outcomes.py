"""How a shell command ended. Each agent reports that in a frame of its own, around the command's output."""

import json
import os
import re
from contextlib import suppress
from typing import NamedTuple

# A record has the command's output, escaped, and those of calls that ran beside it may follow.
_TRANSCRIPT_TAIL_BYTES = 1 << 18
_BYTES_PER_CHARACTER = 12


class Outcome(NamedTuple):
    output: str = ""
    #: None if the agent does not say, as of a command that was cancelled or still runs.
    has_failed: bool | None = None


def read_outcome(payload: dict[str, object]) -> Outcome:
    """From the event that follows a command."""
    match payload:
        case {"tool_response": {"llmContent": str(framed)}}:
            return _read_gemini(framed)
        case {"tool_response": str(output), "transcript_path": str(path), "tool_use_id": str(call)}:
            return Outcome(output, _has_failed_in_transcript(path, call, len(output)))
        case {"tool_response": str(output)}:
            return Outcome(output)
        case {"tool_result": {"text_result_for_llm": str(framed)}}:
            # Copilot CLI calls every command a success.
            output, _, ending = framed.rpartition("<")
            status = re.search(r"with exit code (-?\d+)>", ending)
            return Outcome(output, status[1] != "0") if status else Outcome()
        case {"tool_output": result}:
            return _read_result(result)
    # Claude Code has another event for a failure.
    return Outcome(has_failed=False)


def _read_gemini(framed: str) -> Outcome:
    text = framed.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if text.startswith("Command was automatically cancelled"):
        return Outcome(text, has_failed=True)
    if text.startswith(("Command was cancelled", "Command moved to background")):
        return Outcome()
    lines = text.partition("Output: ")[2].split("\n")
    has_failed = False
    while lines and lines[-1].startswith(("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")):
        name, _, value = lines.pop().partition(": ")
        has_failed |= name in ("Exit Code", "Signal") and value not in ("0", "(none)")
    return Outcome("\n".join(lines).removeprefix("(empty)"), has_failed)


def _read_result(result: object) -> Outcome:
    """Cursor's, which is JSON in a string, or opencode's. The status of a killed command is null."""
    with suppress(ValueError):
        result = json.loads(result) if isinstance(result, str) else result
    if not isinstance(result, dict) or "exitCode" not in result:
        return Outcome()
    output = "\n".join(str(result[key]) for key in ("output", "stdout", "stderr") if result.get(key))
    return Outcome(output, result["exitCode"] != 0)


def _has_failed_in_transcript(path: str, call: str, output_length: int) -> bool | None:
    """Codex's event has no exit status. Its transcript has, in a format that it calls unstable."""
    if not (call and os.path.isfile(path)):
        return None
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TRANSCRIPT_TAIL_BYTES - _BYTES_PER_CHARACTER * output_length))
        wanted = call.encode(errors="replace")
        for line in reversed([line for line in file if wanted in line]):
            with suppress(ValueError):
                match json.loads(line):
                    case {"payload": {"item": {"id": found, "exit_code": int(status)}}} if found == call:
                        return status != 0
    return None
