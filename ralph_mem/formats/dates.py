"""Dates as people write them."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_SPELLINGS = (
    r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)",
    r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    rf"{_DAY}[\s-]{_MONTH},?[\s-](?P<year>\d{{4}}|\d\d)",
    rf"{_MONTH}\s{_DAY},?\s(?P<year>\d{{4}})",
    r"(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-](?P<year>\d{4})",
)


def parse_date(text: str) -> date:
    """The first date in `text`. Raises ValueError, with the reason, rather than guess."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    for spelling in _SPELLINGS:
        if match := re.search(rf"(?<![\d-]){spelling}(?!\d)", text, re.IGNORECASE):
            return _date_of(match)
    raise ValueError(f"{text[:40]!r} is not a date; write it as YYYY-MM-DD")


def date_within(heading: str) -> date | None:
    with suppress(ValueError):
        return parse_date(heading) if any(map(str.isdigit, heading)) else None
    return None


def _date_of(match: re.Match[str]) -> date:
    parts = match.groupdict()
    if "first" in parts:
        month, day = sorted((int(parts["first"]), int(parts["second"])))
        if month != day and day <= len(_MONTHS):
            raise ValueError(f"the date {match[0]!r} could be day or month first; write it as YYYY-MM-DD")
    else:
        name = parts["month"].casefold()
        month, day = _MONTHS.index(name) + 1 if name in _MONTHS else int(name), int(parts["day"])
    year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError(f"the date {match[0]!r} does not exist") from None
