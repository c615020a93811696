"""Findings, as doctor, status and graph validate show them."""

from ralph_mem.cli.output import line, styled
from ralph_mem.cli.results import Result
from ralph_mem.cli.wording import counted
from ralph_mem.formats.fields import without_empty
from ralph_mem.formats.render import printable
from ralph_mem.upkeep.findings import LOST, Finding

_COLORS = {"fixed": "green", "fault": "red", "note": "yellow"}


class Findings(Result):
    """`all_clear` is the last line where no fault remains."""

    def __init__(self, findings: list[Finding], all_clear: str) -> None:
        self._findings = findings
        self._all_clear = all_clear
        self._faults = [finding for finding in findings if _level(finding) == "fault"]

    def exit_status(self) -> int:
        return 1 if self._faults else 0

    def document(self) -> object:
        return [finding_document(finding) for finding in self._findings]

    def text(self) -> str:
        listed = "".join(map(finding_line, self._findings))
        if self._faults:
            return listed + line(f"{counted(len(self._faults), 'fault')} found")
        if any(finding.kind == LOST for finding in self._findings):
            return listed + line("The files are sound, but something is lost")
        return listed + line(self._all_clear)


def finding_line(finding: Finding) -> str:
    level = _level(finding)
    # An id or a file's name can hold a line feed, which would start what looks like another finding.
    text = printable(str(finding)).replace("\n", "\\n")
    return f"{styled(level, fg=_COLORS[level])}: {text}\n"


def finding_document(finding: Finding) -> dict[str, object]:
    place = without_empty({"path": finding.path and str(finding.path), "line": finding.line})
    return {"level": _level(finding), "kind": finding.kind, "message": finding.message, **place}


def _level(finding: Finding) -> str:
    if finding.is_fixed:
        return "fixed"
    if finding.is_fault:
        return "fault"
    return "note"
