"""The lines of a command's output that tell what went wrong."""

# Of a long output, the lines that complain are kept, and this many others from each end.
_EDGE_LINES = 8
_MOST_COMPLAINTS = 12
_LONGEST_LINE = 300
# Of a longer one, half of this many lines are read from each end.
_MOST_LINES = 8000
_SIGNS_OF_FAILURE = (
    *("error", "fail", "fatal", "panic", "exception", "traceback", "abort", "segmentation fault", "killed", "err!"),
    *("cannot ", "can't ", "could not", "couldn't", "unable to", "not found", "no such ", "not allowed", "denied"),
    *("refused", "rejected", "timed out", "out of memory", "already in use", "no space left", "undefined ", "***"),
    *("invalid ", "unknown ", "unrecognized ", "unexpected ", "missing ", "exit code", "exit status"),
)
# Lines of a command that passed may have those words too.
_SIGNS_OF_SUCCESS = (
    " 0 fail",
    " 0 error",
    " no error",
    "failures: 0",
    "errors: 0",
    "failed: 0",
    "exit code: 0",
    " warning",
)
_PASSING_ENDS = (" ok", " passed", "%]")


def complaints(output: str) -> list[str]:
    """The first few lines that speak of a failure."""
    lines = _lines(output)
    text = "\n".join(lines).lower()
    # Few signs occur at all, and looking for those alone keeps a long output quick.
    signs = [sign for sign in _SIGNS_OF_FAILURE if sign in text]
    found = []
    for line in lines:
        if _complains(f" {line.lower().rstrip()}", signs):
            found.append(line)
            if len(found) == _MOST_COMPLAINTS:
                break
    return found


def ends(output: str) -> list[str]:
    """The first and the last few lines."""
    lines = _lines(output)
    return lines[:_EDGE_LINES] + lines[_EDGE_LINES:][-_EDGE_LINES:]


def _lines(output: str) -> list[str]:
    lines = output.splitlines()
    half = _MOST_LINES // 2
    read = lines[:half] + lines[half:][-half:]
    return list(dict.fromkeys(line[:_LONGEST_LINE] for line in read if line.strip()))


def _complains(line: str, signs: list[str]) -> bool:
    if not any(sign in line for sign in signs) or any(sign in line for sign in _SIGNS_OF_SUCCESS):
        return False
    return "fail" in line or not line.endswith(_PASSING_ENDS)
