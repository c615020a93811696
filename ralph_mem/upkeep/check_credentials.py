"""Finding the credentials in a memory file, without ever quoting one."""

from collections.abc import Iterator
from pathlib import Path

from ralph_mem.formats.text import readable
from ralph_mem.model import credentials, masking
from ralph_mem.model.memory import Memory
from ralph_mem.stores.kinds import Examined
from ralph_mem.stores.scope import ScopeStore
from ralph_mem.upkeep.findings import Finding

_ADVICE = "Revoke it, then use `edit` or `delete --purge`"


def findings(store: ScopeStore, path: Path, file: Examined) -> list[Finding]:
    """One for each line with a credential.

    Prose is committed too, so every line counts. So do the parsed records, where escapes hide the text.
    """
    whole = readable(file.text.data)
    if not credentials.kind_in(whole) and path.suffix != ".jsonl":
        return []
    lines = dict(enumerate(whole.split("\n"), start=1))
    by_line: dict[int | None, Finding] = {}
    for memory, numbers in _holders(store, path, file, len(lines)):
        for finding in _in_memory(memory, path, {number: lines[number] for number in numbers}):
            if finding.is_fault or finding.line not in by_line:
                by_line[finding.line] = finding
    for number, line in lines.items():
        if number not in by_line and (kind := credentials.kind_in(line)):
            by_line[number] = Finding("credential", f"looks like a credential ({kind}). {_ADVICE}", path, number)
    return [by_line[number] for number in lines if number in by_line]


def _holders(store: ScopeStore, path: Path, file: Examined, last_line: int) -> list[tuple[Memory, range]]:
    """Each memory that holds a credential, with its extras, and the numbers of its lines up to the next memory."""
    holders = []
    for position, (offset, memory) in enumerate(file.memories):
        if not masking.credentials_in(memory):
            continue
        first = file.text.line_number(offset)
        end = last_line + 1
        if position + 1 < len(file.memories):
            next_offset, _ = file.memories[position + 1]
            end = file.text.line_number(next_offset)
        holders.append((memory, range(first, max(end, first + 1))))
    if holders and path == store.markdown.path:
        side = store.markdown.side_file()
        return [(side.annotate(memory), numbers) for memory, numbers in holders]
    return holders


def _in_memory(memory: Memory, path: Path, lines: dict[int, str]) -> Iterator[Finding]:
    name = masking.masked_text(memory.id)
    for kind, match in masking.credentials_in(memory):
        is_masked = masking.digest(match) not in memory.allowed_secrets
        message = f"{name} holds a credential ({kind}) that was stored with --allow-secret, so agents are given it"
        if is_masked:
            message = f"{name} holds what looks like a credential ({kind}), which is masked for agents. {_ADVICE}"
        opening = match[0].splitlines()[0]
        numbers = [number for number, line in lines.items() if opening in line]
        for number in numbers or [min(lines)]:
            yield Finding("credential", message, path, number, is_fault=is_masked)
