"""What the readers of JSON Lines share."""

from collections.abc import Iterator

from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.formats.fields import Fields
from ralph_mem.formats.jsonl import Table
from ralph_mem.formats.text import readable


def records(table: Table, contents: Contents) -> Iterator[tuple[int, Fields]]:
    """Each object with the number of its line. Any other line that is not blank is named among the skipped."""
    rows = iter(table.rows)
    row = next(rows, None)
    end = 0
    for number, line in enumerate(table.data.split(b"\n"), start=1):
        end += len(line) + 1
        text = readable(line).strip()
        if row and row.span.start < end:
            yield number, row.fields
            row = next(rows, None)
        elif text.startswith("#"):
            contents.skip(number, "a comment", text)
        elif text:
            contents.skip(number, "not a JSON object", text)
            contents.has_refusals = True
