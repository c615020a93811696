"""Dates as people write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache

from ralph_mem.model.secrets import masked_text

# A line for each month: its English name and abbreviations, then the like names of neighbouring languages.
_MONTH_NAMES = (
    "january jan januar januari janvier janv janeiro",
    "february feb febr februar februari febrero",
    "march mar mars marts marzo",
    "april apr aprile",
    "may mayo",
    "june jun juni junio junho",
    "july jul juli julio julho",
    "august aug augusti augustus",
    "september sep sept septembre",
    "october oct octobre octubre",
    "november nov novembre novembro noviembre",
    "december dec decembre",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}

# Any short word. It is then looked up in `_MONTHS`, which is faster than compiling all the names.
_MONTH_NAME = r"(?<![a-z])(?P<month_name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4})"
# Two digits that do not begin a time, a longer number or a percentage.
_SHORT_YEAR = r"(?P<year>\d\d)(?![:.,]\d|%)"
_SPELLINGS = (
    rf"{_YEAR}[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)",  # 2026-3-2
    r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",  # 20260302
    rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",  # 2.3.2026
    rf"{_DAY}[\s-]{_MONTH_NAME},?[\s-]{_YEAR}",  # 2 March 2026
    rf"{_MONTH_NAME}\s{_DAY},?\s{_YEAR}",  # Mar 2, 2026
    rf"{_DAY}[\s-]{_MONTH_NAME},?[\s-]{_SHORT_YEAR}",  # 02-Mar-26
    rf"(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-]{_YEAR}",  # 13/3/2026 or 3/13/2026
)
_SHORT_YEARS_START = 2000

# The rest tells a date in a heading from prose and version numbers.
_LIKELY_YEARS = range(1900, 2100)
_ROUND_COUNTS = ("2000", "2048")
# The ends of a text after which digits are a version or a serial number.
_VERSION_LEAD = re.compile(
    r"(?i)(?:[a-z=@#]"  # v1.2.2026, pytz==2024.1.2, #20260302
    r"|\d\."  # 10.1.2.2026
    r"|\b(?:version|ver\.?|v|build):? )$"
)
# The start of a text that carries a version on: 1.2.2026.4, 2024.1.2rc1, 2024.1.2-beta.
_VERSION_TAIL = re.compile(r"\.\d|[-.]?(?:alpha|beta|rc|dev|post)(?![a-z])|[ab]\d")
# Words that own the number after them, as in "Sprint 2 March 30".
_NUMBERED_THINGS = "day iteration part phase round sprint step week".split()


def parse_date(text: str) -> date:
    """The first date in `text`, which is meant to be one. Raises ValueError, with the reason, rather than guess."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    match = next(_candidates(text), None)
    if match is None:
        raise ValueError(f"{masked_text(text)[:40]!r} is not a date; write it as YYYY-MM-DD")
    return _to_date(match)


def date_within(heading: str) -> date | None:
    """The date in a heading, if it has one. This is stricter than `parse_date`, since most headings are prose."""
    if not any(map(str.isdigit, heading)):
        return None
    dates = []
    with suppress(ValueError):
        dates.append(date.fromisoformat(heading))
    for match in _candidates(heading):
        if not _is_version(match) and not _is_counting(match):
            with suppress(ValueError):
                dates.append(_to_date(match))
    return next((found for found in dates if found.year in _LIKELY_YEARS), None)


@cache
def _patterns() -> list[re.Pattern[str]]:
    """Compiling them takes 2 ms, and most commands meet only ISO dates."""
    return [re.compile(rf"(?<![\d-]){spelling}(?!\d)", re.IGNORECASE) for spelling in _SPELLINGS]


def _candidates(text: str) -> Iterator[re.Match[str]]:
    """Everything in `text` that is spelled like a date, in the order of `_SPELLINGS`."""
    for pattern in _patterns():
        match = pattern.search(text)
        while match:
            name = match.groupdict().get("month_name")
            if name is None or name.casefold() in _MONTHS:
                yield match
            # Matches may overlap: in "2 bugs 12 Mar 26", the 12 ends one and begins the next.
            match = pattern.search(text, match.start() + 1)


def _text_before(match: re.Match[str]) -> str:
    """Enough to hold the previous word. More would make a heading full of numbers slow to read."""
    return match.string[max(0, match.start() - 20) : match.start()]


def _text_after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + 20]


def _is_version(match: re.Match[str]) -> bool:
    """Whether a date of only digits and dots is more likely a version or a serial number."""
    if not match[0].replace(".", "").isdigit():
        return False
    before = _text_before(match)
    if _VERSION_LEAD.search(before) or _VERSION_TAIL.match(_text_after(match)):
        return True
    # A product's version has no leading zeros, as in "PyCharm 2024.1.2".
    is_year_first = match.start("year") == match.start()
    is_unpadded = len(match["month"]) == 1 or len(match["day"]) == 1
    return is_year_first and is_unpadded and before.rstrip()[-1:].isalpha()


def _is_counting(match: re.Match[str]) -> bool:
    """Whether the numbers around a month's name are more likely counts, as in "Retry 3 may 50 times"."""
    parts = match.groupdict()
    if "month_name" not in parts:
        return False
    if len(parts["year"]) == 4 and parts["year"] not in _ROUND_COUNTS:
        return False
    # Counts are not written as in "02 Mar 26", "2nd Mar 26" or "2-Mar-26".
    if parts["day"].startswith("0") or (parts["ordinal"] or "").isalpha() or match[0].count("-") == 2:
        return False
    previous_word = _text_before(match).rstrip().rpartition(" ")[2].lower()
    if previous_word in _NUMBERED_THINGS:
        return True
    next_character = _text_after(match).lstrip()[:1]
    if parts["month_name"].islower():
        return previous_word[-1:].isalpha() or next_character.isalpha()
    # A capital marks the word as a month, unless the next word has one too.
    return next_character.isupper()


def _to_date(match: re.Match[str]) -> date:
    month, day = _month_and_day(match)
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += _SHORT_YEARS_START
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError(f"the date {match[0]!r} does not exist") from None


def _month_and_day(match: re.Match[str]) -> tuple[int, int]:
    parts = match.groupdict()
    if "month_name" in parts:
        return _MONTHS[parts["month_name"].casefold()], int(parts["day"])
    if "month" in parts:
        return int(parts["month"]), int(parts["day"])
    smaller, larger = sorted((int(parts["first"]), int(parts["second"])))
    if smaller != larger and larger <= len(_MONTH_NAMES):
        raise ValueError(f"the date {match[0]!r} could be day or month first; write it as YYYY-MM-DD")
    return smaller, larger
