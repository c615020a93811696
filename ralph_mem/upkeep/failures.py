"""Telling a failure log that teaches something lasting from the record of one red step.

Ralph asks for `failure: cmd=…, exit=…, error=…, next=…`. What lasts is about the environment or about how a tool is
used, and its `next` says how to work. The `next` of one red step says what to change in the code,
where to look, or to try again. Any other is for a person to judge.
"""

import re
from enum import Enum

from ralph_mem.model.memory import Memory

_FIELD_END = r"(?=[,;]?\s*\b(?:exit|error|next)=|\Z)"
_LONGEST_READ = 2000
# The shell's statuses for a program that cannot be run, and for one that is not there.
_CANNOT_RUN = ("126", "127")

_ENVIRONMENT = (
    r"command not found|executable (?:file )?not found|not (?:installed|recognized as|on (?:the )?\$?PATH|in \$?PATH)"
    r"|permission denied|operation not permitted|read-only file system|\bE(?:ACCES|PERM|ADDRINUSE|CONNREFUSED)\b"
    r"|address already in use|connection refused|could not resolve host|certificate verif|out of memory|no space left"
    r"|externally.managed|docker daemon|not logged in|environment variable|\benv var|\btoolchain\b"
    r"|requires (?:python|node|go|rustc?|java)\b|no module named|module_?not_?found|dependency resolution"
)
_USAGE = (
    r"\b(?:unexpected|unknown|unrecogni[sz]ed|invalid|illegal|unsupported|no such) "
    r"(?:argument|option|flag|(?:sub)?command|switch)|flag provided but not defined|missing script|no rule to make"
    r"|no matches found|bad substitution|command substitution"
)
_CHANGES_THE_CODE = (
    r"(?:implement|add|fix|refactor|wire|extend|update|teach|replace|remove|rename|create|write|define|adjust|patch"
    r"|correct|introduce|handle|change|make)\b"
)
_ONLY_MOVES_ON = (
    r"(?:inspect|locate|read|open|list|search|check|discover|find|look|investigate|debug|resolve|assert|re-?run|retry)\b"
    r"|.*\b(?:then|and) re-?run\b"
)
_CALLS_IT_OTHERWISE = r"(?:re-?)?(?:run|use|call|invoke|retry)\b.*(?:\bwithout\b|\binstead\b|\b(?:with|via) [`'\"]?-)"


class Worth(Enum):
    LESSON = "lesson"
    UNSURE = "unsure"
    ONE_OFF = "one-off"


def field(log: Memory, name: str) -> str:
    """The value of cmd, exit, error or next. Empty if the log has none."""
    match = re.search(rf"(?s)\b{name}=(.*?){_FIELD_END}", log.content[:_LONGEST_READ])
    if match is None:
        return ""
    return match[1].strip().strip("'\"")


def worth_of(log: Memory) -> Worth:
    error = field(log, "error")
    remedy = field(log, "next")
    if field(log, "exit") in _CANNOT_RUN or _says_program_is_missing(field(log, "cmd"), error):
        return Worth.LESSON
    is_about_the_tools = re.search(f"(?i){_ENVIRONMENT}|{_USAGE}", error) is not None
    changes_the_code = re.match(f"(?i){_CHANGES_THE_CODE}", remedy) is not None
    if is_about_the_tools and remedy and not changes_the_code:
        return Worth.LESSON
    if re.match(f"(?is){_CALLS_IT_OTHERWISE}", remedy):
        return Worth.LESSON
    if is_about_the_tools:
        return Worth.UNSURE
    if not remedy or changes_the_code or re.match(f"(?is){_ONLY_MOVES_ON}", remedy):
        return Worth.ONE_OFF
    return Worth.UNSURE


def _says_program_is_missing(command: str, error: str) -> bool:
    """As "cargo not found" does for `cargo test`."""
    program = command.partition(" ")[0]
    if not program:
        return False
    pattern = rf"(?i)(?<![\w./-]){re.escape(program)}\W{{1,3}}(?:is |was )?(?:not found|missing|unavailable)"
    return re.search(pattern, error) is not None
