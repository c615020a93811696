"""Which headings and fields give a date."""

import calendar
from datetime import date

import pytest

from ralph_mem import MarkdownMemoryStore
from ralph_mem.text.dates import date_within, parse_date

PROSE = [
    "Use 2 separate 30 second timeouts",
    "Use 2 separate 2026 calendars",
    "Keep 3 decimal 10 digits",
    "Set 4 markers 20",
    "Grammar 2, 2026",
    "Codec 5 2024",
    "Maybe 3 2026",
    "Retry 3 may 50 times",
    "Retry 3 May 50 Times",
    "RETRY 3 MAY 50 TIMES",
    "Retry 3 may 2000 times",
    "Retry 3 may 5000 times",
    "2 march 30 steps",
    "Add 5 dec 10 places",
    "Add 5 dec 10",
    "Add 5 dec 1024 places",
    "Sprint 2 March 30",
    "Outage 2 Mar 10:30",
    "Traffic on 2 May 50% up",
    "Python 3.11.2",
    "Pin v1.2.2026",
    "Version 1.2.2026",
    "Driver 10.1.2.2026",
    "Driver 1.2.2026.4",
    "Upgrade PyCharm 2024.1.2",
    "Pin certifi==2024.12.14",
    "2024.1.2rc1 is broken",
    "Firmware 1.2.3456",
    "Ticket #20260302",
    "Commit a20260302f",
    "Split 1/1/1000",
    "12340101",
]
SPELLINGS = [
    "2026-03-02",
    "2026-3-2",
    "2026/03/02",
    "2026.03.02",
    "2026年3月2日",
    "20260302",
    "2026-03-02T10:30:00Z",
    "2.3.2026",
    "02.03.2026",
    "2 March 2026",
    "2 march 2026",
    "2nd Mar. 2026",
    "2 mars 2026",
    "Mar 2, 2026",
    "MARCH 2nd 2026",
    "2 Mar 26",
    "02 mar 26",
    "2-Mar-26",
]


@pytest.mark.parametrize("heading", PROSE)
def test_prose_is_not_a_date(heading):
    assert date_within(heading) is None


@pytest.mark.parametrize("written", SPELLINGS)
def test_a_date_is_read_alone_and_among_words(written):
    assert parse_date(written) == date(2026, 3, 2)
    for heading in ("{}", "{}: Retries", "{} standup", "Standup {}", "Retries ({})", "Fixed on {} by Ann"):
        assert date_within(heading.format(written)) == date(2026, 3, 2), heading


@pytest.mark.parametrize(
    "heading",
    [
        "2 mar 26",
        "2026.3.2",
        "Step 4 March 2, 2026",
        "Retry 3 may 50 times (2 Mar 26)",
        "PyCharm 2024.1.2 crashed on 2 March 2026",
        "Closed 7 bugs 2 Mar 26",
    ],
)
def test_other_numbers_do_not_hide_a_headings_date(heading):
    assert date_within(heading) == date(2026, 3, 2)


@pytest.mark.parametrize("month", range(1, 13))
def test_every_month_is_known_by_name_and_abbreviation(month):
    for name in (calendar.month_name[month], calendar.month_abbr[month]):
        assert parse_date(f"2 {name} 2026") == date(2026, month, 2)


@pytest.mark.parametrize(("written", "month"), [("Sept. 2, 2026", 9), ("2. Januar 2026", 1), ("2 octobre 2026", 10)])
def test_other_usual_names_are_months(written, month):
    assert parse_date(written) == date_within(written) == date(2026, month, 2)


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("2 separate 30", "is not a date"),
        ("Grammar 2, 2026", "is not a date"),
        ("2 Mar 10:30", "is not a date"),
        ("30 Feb 2026", "does not exist"),
        ("03/04/2026", "day or month first"),
    ],
)
def test_a_field_that_is_no_date_is_refused_with_the_reason(written, reason):
    with pytest.raises(ValueError, match=reason):
        parse_date(written)


def test_an_entry_under_a_prose_heading_has_its_sections_date_or_none(tmp_path):
    path = tmp_path / "memories.md"
    path.write_text(
        "## Patterns\n\n### Use 2 separate 30 second timeouts\nOne to connect, one to read.\n\n"
        "## 2 March 2026\n\n### Retry 3 may 50 times\nThen give up.\n"
    )
    assert [memory.created for memory in MarkdownMemoryStore(path).load()] == [None, date(2026, 3, 2)]
