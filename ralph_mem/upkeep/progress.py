"""Finding reports of work done that are written as prose. The rules know English only.

Such a report often describes the code as well, which may be worth keeping, so only a bare one is a sure case.
"""

import re

from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType

_FEWEST_WORDS = 4
_LONGEST_BARE_REPORT = 400
_OPENING_CHARACTERS = 160

_WORK_DONE = (
    r"(?:added|implemented|created|completed|finished|refactored|redesigned|migrated|updated|improved|enhanced"
    r"|extended|wired|integrated|landed|shipped|merged|committed|wrote|rewrote|verified|validated|reviewed)"
)
_UNIT_OF_WORK = r"(?:task|step|phase|iteration|milestone|story|sprint|wave|slice)"
# "Added a cache", "Caching: added a cache" and "The view refactored to use tabs". Not "Added files are ignored".
_OPENS_WITH_WORK = (
    rf"(?:[^:.\n]{{1,60}}: )?{_WORK_DONE} (?!\w+ (?:is|are|go|get|have)\b)"
    rf"|(?:(?!(?:is|are|be|gets?|when|once|if)\b)\S+ ){{1,4}}{_WORK_DONE} (?:with|to|at|in|for)\b"
)
_NUMBERED_WORK = rf"\b{_UNIT_OF_WORK}[ -]#?\d"
_ANNOUNCES_THE_END = (
    r"(?:(?!(?:when|once|if|until|after|before|only|mark|of|means?)\b)\S+ ){1,8}"
    r"(?:complete|completed|done|finished|passed|approved)(?:[:.;,!]| [-(\u2013\u2014]|$)"
)
_CHECKS_PASSED = (
    r"\b(?:all(?: \d+)?|\d+(?:/\d+)?)(?: \w+){0,2} (?:tests?|checks?|gates?) (?:now |still )?(?:pass|green|are green)"
    r"|\b(?:build|lint|clippy|typecheck) (?:is )?(?:passe[sd]|clean|green|verified|succeeded)"
)
_TEACHES = (
    r"\b(?:because|must|never|always|should|avoid|prefer|unless|otherwise|requires?|do not|don't|cannot|gotcha"
    r"|beware|workaround|root cause|caused by|lesson|so that)\b|(?:^|[.:;] )(?:use|run|keep|call|set|see)\b"
)


def is_progress_report(memory: Memory) -> bool:
    """Whether it tells of work done, and gives neither a rule nor a reason."""
    text = memory.content
    if memory.memory_type in NOTE_TYPES or len(text.split(maxsplit=_FEWEST_WORDS)) < _FEWEST_WORDS:
        return False
    opening = text[:_OPENING_CHARACTERS]
    tells_of_work = (
        _opens(_OPENS_WITH_WORK, opening)
        or _opens(_ANNOUNCES_THE_END, opening)
        or (_has(_NUMBERED_WORK, opening) and _has(rf"\b{_WORK_DONE}\b", opening))
    )
    return tells_of_work and not _has(_TEACHES, text)


def is_bare(report: Memory) -> bool:
    """Whether a progress report says little but that some work is finished and its checks pass."""
    text = report.content
    if report.memory_type in (MemoryType.DECISION, MemoryType.FIX) or len(text) > _LONGEST_BARE_REPORT:
        return False
    return _opens(_ANNOUNCES_THE_END, text) and _has(_CHECKS_PASSED, text)


def _opens(pattern: str, text: str) -> bool:
    return re.match(pattern, text, re.IGNORECASE) is not None


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
