"""The receipts of imports: which text of which file became which memory.

Each import writes a file of its own and never changes another, so branches cannot conflict. A receipt holds digests
alone, since an imported file's path or a deleted text must not reach a committed file.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_mem.files import read as reading
from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.jsonl.table import Table, dump
from ralph_mem.formats.text import ParseWarning
from ralph_mem.model import ids
from ralph_mem.model.errors import Warn
from ralph_mem.store.layout import ScopeFiles, checked_folder, files_in
from ralph_mem.store.write import Writer

_FOLDER = "imports"


class ImportReceipt(NamedTuple):
    id: str
    #: The imported file's path.
    source: str
    #: Where in that file the text stood. Empty if a change there is not followed.
    place: str
    #: The text as the file last had it.
    text: str
    #: The memory as an import last wrote it. Empty if it was here before any import.
    written: str


def digest(*parts: str) -> str:
    return f"{ids.digest(*parts):012x}"


def read(files: ScopeFiles, warn: Warn) -> list[ImportReceipt]:
    """The latest receipt for each memory and source."""
    latest = {}
    for path in map(Path, files_in(_folder(files), ".jsonl")):
        table = Table(reading.read(path) or b"")
        for row in table.rows:
            try:
                receipt = ImportReceipt(*(str(row.fields[key]) for key in ImportReceipt._fields))
            except KeyError as error:
                table.warnings.append(ParseWarning(row.span.start, f"skipped: it has no {error}"))
                continue
            latest[receipt.id, receipt.source] = receipt
        for warning in table.describe(path, table.warnings):
            warn(warning)
    return list(latest.values())


def write(files: ScopeFiles, writer: Writer, receipts: Sequence[ImportReceipt]) -> None:
    """The file's name sorts after those that are here, whatever the clocks of other clones say."""
    folder = _folder(files)
    data = b"".join(dump(receipt._asdict()) + b"\n" for receipt in receipts)
    with writer.locked(folder):
        numbers = [Path(path).name.partition("-")[0] for path in files_in(folder, ".jsonl")]
        last = max((int(number) for number in numbers if number.isdecimal()), default=0)
        path = folder / f"{last + 1:06}-{digest(data.decode())}.jsonl"
        with as_storage_error("write", folder):
            folder.mkdir(exist_ok=True)
        writer.rewrite(path, lambda _old: data, lock=folder)


def _folder(files: ScopeFiles) -> Path:
    return checked_folder(files.side_file.with_name(_FOLDER), depth=2)
