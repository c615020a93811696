"""Telling what teaches something lasting from what only records a run. The rules know English only.

Ralph asks for `failure: cmd=…, exit=…, error=…, next=…` after each failed command. What lasts is about the environment
or about how a tool is used, and its `next` says how to work. The `next` of one red step says what to change in the
code, where to look, or to try again. Any other is for a person to judge.

A report of work done often describes the code as well, which may be worth keeping, so only a bare one is a sure case.
"""

import re
from enum import Enum

from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType

_FIELD_END = r"(?=[,;]?\s*\b(?:exit|error|next)=|\Z)"
_LONGEST_READ = 2000
# The shell's statuses for a program that cannot be run, and for one that is not there.
_CANNOT_RUN = ("126", "127")

_ABOUT_THE_TOOLS = re.compile(
    r"(?i)command not found|executable (?:file )?not found"
    r"|not (?:installed|recognized as|on (?:the )?\$?PATH|in \$?PATH)"
    r"|permission denied|operation not permitted|read-only file system|\bE(?:ACCES|PERM|ADDRINUSE|CONNREFUSED)\b"
    r"|address already in use|connection refused|could not resolve host|certificate verif|out of memory|no space left"
    r"|externally.managed|docker daemon|not logged in|environment variable|\benv var|\btoolchain\b"
    r"|requires (?:python|node|go|rustc?|java)\b|no module named|module_?not_?found|dependency resolution"
    # A tool that was called wrongly.
    r"|\b(?:unexpected|unknown|unrecogni[sz]ed|invalid|illegal|unsupported|no such) "
    r"(?:argument|option|flag|(?:sub)?command|switch)|flag provided but not defined|missing script|no rule to make"
    r"|no matches found|bad substitution|command substitution"
)
_CHANGES_THE_CODE = re.compile(
    r"(?i)(?:implement|add|fix|refactor|wire|extend|update|teach|replace|remove|rename|create|write|define|adjust|patch"
    r"|correct|introduce|handle|change|make)\b"
)
_ONLY_MOVES_ON = re.compile(
    r"(?is)(?:inspect|locate|read|open|list|search|check|discover|find|look|investigate|debug|resolve|assert"
    r"|re-?run|retry)\b|.*\b(?:then|and) re-?run\b"
)
_CALLS_IT_OTHERWISE = re.compile(
    r"(?is)(?:re-?)?(?:run|use|call|invoke|retry)\b.*(?:\bwithout\b|\binstead\b|\b(?:with|via) [`'\"]?-)"
)

_FEWEST_WORDS = 4
_LONGEST_BARE_REPORT = 400
_OPENING_CHARACTERS = 160

_WORK_DONE = (
    r"(?:added|implemented|created|completed|finished|refactored|redesigned|migrated|updated|improved|enhanced"
    r"|extended|wired|integrated|landed|shipped|merged|committed|wrote|rewrote|verified|validated|reviewed)"
)
_UNIT_OF_WORK = r"(?:task|step|phase|iteration|milestone|story|sprint|wave|slice)"
# "Added a cache", "Caching: added a cache" and "The view refactored to use tabs". Not "Added files are ignored".
_OPENS_WITH_WORK = re.compile(
    rf"(?i)(?:[^:.\n]{{1,60}}: )?{_WORK_DONE} (?!\w+ (?:is|are|go|get|have)\b)"
    rf"|(?:(?!(?:is|are|be|gets?|when|once|if)\b)\S+ ){{1,4}}{_WORK_DONE} (?:with|to|at|in|for)\b"
)
_NUMBERED_WORK = re.compile(rf"(?i)\b{_UNIT_OF_WORK}[ -]#?\d")
_ANNOUNCES_THE_END = re.compile(
    r"(?i)(?:(?!(?:when|once|if|until|after|before|only|mark|of|means?)\b)\S+ ){1,8}"
    r"(?:complete|completed|done|finished|passed|approved)(?:[:.;,!]| [-(\u2013\u2014]|$)"
)
_CHECKS_PASSED = re.compile(
    r"(?i)\b(?:all(?: \d+)?|\d+(?:/\d+)?)(?: \w+){0,2} (?:tests?|checks?|gates?) "
    r"(?:now |still )?(?:pass|green|are green)"
    r"|\b(?:build|lint|clippy|typecheck) (?:is )?(?:passe[sd]|clean|green|verified|succeeded)"
)
_TEACHES = re.compile(
    r"(?i)\b(?:because|must|never|always|should|avoid|prefer|unless|otherwise|requires?|do not|don't|cannot|gotcha"
    r"|beware|workaround|root cause|caused by|lesson|so that)\b|(?:^|[.:;] )(?:use|run|keep|call|set|see)\b"
)


class Worth(Enum):
    LESSON = "lesson"
    UNSURE = "unsure"
    ONE_OFF = "one-off"


def read_field(log: Memory, name: str) -> str:
    """The value of cmd, exit, error or next. Empty if the log has none."""
    match = re.search(rf"(?s)\b{name}=(.*?){_FIELD_END}", log.content[:_LONGEST_READ])
    if match is None:
        return ""
    return match[1].strip().strip("'\"")


def judge_log(log: Memory) -> Worth:
    error = read_field(log, "error")
    remedy = read_field(log, "next")
    if read_field(log, "exit") in _CANNOT_RUN or _says_program_is_missing(read_field(log, "cmd"), error):
        return Worth.LESSON
    is_about_the_tools = _ABOUT_THE_TOOLS.search(error) is not None
    changes_the_code = _CHANGES_THE_CODE.match(remedy) is not None
    if is_about_the_tools and remedy and not changes_the_code:
        return Worth.LESSON
    if _CALLS_IT_OTHERWISE.match(remedy):
        return Worth.LESSON
    if is_about_the_tools:
        return Worth.UNSURE
    if not remedy or changes_the_code or _ONLY_MOVES_ON.match(remedy):
        return Worth.ONE_OFF
    return Worth.UNSURE


def _says_program_is_missing(command: str, error: str) -> bool:
    """As "cargo not found" does for `cargo test`."""
    program = command.partition(" ")[0]
    if not program:
        return False
    pattern = rf"(?i)(?<![\w./-]){re.escape(program)}\W{{1,3}}(?:is |was )?(?:not found|missing|unavailable)"
    return re.search(pattern, error) is not None


def is_progress_report(memory: Memory) -> bool:
    """Whether it tells of work done, and gives neither a rule nor a reason."""
    text = memory.content
    if memory.memory_type in NOTE_TYPES or len(text.split(maxsplit=_FEWEST_WORDS)) < _FEWEST_WORDS:
        return False
    opening = text[:_OPENING_CHARACTERS]
    tells_of_work = (
        _OPENS_WITH_WORK.match(opening)
        or _ANNOUNCES_THE_END.match(opening)
        or (_NUMBERED_WORK.search(opening) and re.search(rf"(?i)\b{_WORK_DONE}\b", opening))
    )
    return bool(tells_of_work) and not _TEACHES.search(text)


def is_bare(report: Memory) -> bool:
    """Whether a progress report says little but that some work is finished and its checks pass."""
    text = report.content
    if report.memory_type in (MemoryType.DECISION, MemoryType.FIX) or len(text) > _LONGEST_BARE_REPORT:
        return False
    return bool(_ANNOUNCES_THE_END.match(text) and _CHECKS_PASSED.search(text))
