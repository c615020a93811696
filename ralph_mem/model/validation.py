"""What may be stored: text that the formats can hold, within the limits, and no credentials."""

import re

from ralph_mem.model import secrets
from ralph_mem.model.errors import InvalidInputError, SecretError, Warn
from ralph_mem.model.limits import MAX_LABEL_CHARACTERS, MAX_TAG_CHARACTERS, MAX_TAGS, MAX_TEXT_BYTES, MEBIBYTE
from ralph_mem.model.memory import EXTRA_FIELDS, Memory, MemoryType, Scope

_LINE_BREAK_OR_CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028\u2029]"
#: What would end a tag, or the comment that holds it, in a memories.md.
UNFIT_FOR_TAG = rf"[,|]|-->|{_LINE_BREAK_OR_CONTROL}"
# Any other part is a label.
_MAX_CHARACTERS = {"tag": MAX_TAG_CHARACTERS, "text": MAX_TEXT_BYTES}
_ONE_LINE_PARTS = {extra.label for extra in EXTRA_FIELDS}


def check(memory: Memory, *, before: Memory | None = None, allow_secret: bool = False) -> Memory:
    """Return `memory` if it may be stored. What it already held `before` is not judged again."""
    already_held = set(before.texts() if before else ())
    for part, text in memory.texts():
        if (part, text) not in already_held:
            check_text(part, text, allow_secret=allow_secret)
    if before:
        refuse_stars(before, memory)
    if not memory.content.strip() and not _may_be_empty(memory, before):
        raise InvalidInputError("The text is empty. Give the text to remember, or - to read it from stdin.")
    if len(memory.tags) > max(MAX_TAGS, len(before.tags) if before else 0):
        raise InvalidInputError(f"{len(memory.tags)} tags are over the limit of {MAX_TAGS}.")
    return memory


def refuse_stars(stored: Memory, replacement: Memory) -> None:
    if secrets.has_stars_for_credential(stored, replacement):
        raise InvalidInputError(
            f"The stars in {stored.id} stand for a masked credential, which this would replace, so nothing "
            "was changed. Leave that part as it is, or write it without the stars to remove the credential."
        )


def check_remark(part: str, text: str) -> None:
    """Refuse a vote's or a link's text. No credential can be allowed there."""
    if secrets.kind_in(text) or secrets.seems_to_state_password(text):
        raise SecretError(f"The {part} looks like it holds a credential. Remove it.")
    check_text(part, text)


def admitted(memory: Memory, *, before: Memory | None = None, allow_secret: bool) -> Memory:
    """`memory`, checked, and with a record of the credentials that the user allows it to hold."""
    check(memory, before=before, allow_secret=allow_secret)
    if allow_secret:
        return secrets.allowing_all(memory)
    if memory.scope is Scope.PROJECT and _states_password(memory) and not (before and _states_password(before)):
        raise SecretError(
            "The text seems to hold a password, which would be committed. Remove it, or pass --allow-secret."
        )
    return secrets.without_unused_digests(memory)


def warn_of_password(stored: Memory, warn: Warn) -> None:
    """A password in a sentence has no shape to be sure of, so a private scope takes it, and the user is told."""
    if _states_password(stored):
        warn(
            f"{stored.id} seems to hold a password, which agents and anyone with the file can read. "
            f"If it does, run `ralph-mem delete --purge {stored.id}`."
        )


def _states_password(memory: Memory) -> bool:
    return any(secrets.seems_to_state_password(text) for _, text in memory.texts())


def _may_be_empty(memory: Memory, before: Memory | None) -> bool:
    """A node needs only a title. A memory that had no text may stay so, while it keeps its type and title."""
    if memory.memory_type is MemoryType.NODE and memory.title:
        return True
    if before is None or before.content:
        return False
    return before.memory_type == memory.memory_type and before.title == memory.title


def check_text(part: str, text: str, *, allow_secret: bool = False) -> None:
    """Refuse text that is unfit to be that `part` of a memory."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInputError(f"The {part} is not valid UTF-8. Convert it and try again.") from None
    if size > MAX_TEXT_BYTES:
        raise InvalidInputError(
            f"The {part} is over the limit of {MAX_TEXT_BYTES // MEBIBYTE} MiB. Cite a file with --file instead."
        )
    # Before the other refusals, which quote the text.
    if not allow_secret and (kind := secrets.kind_in(text)):
        raise SecretError(f"The {part} looks like it holds a credential ({kind}). Remove it, or pass --allow-secret.")
    longest = _MAX_CHARACTERS.get(part, MAX_LABEL_CHARACTERS)
    if len(text) > longest:
        raise InvalidInputError(f"The {part} is over the limit of {longest} characters.")
    if part == "tag" and (unfit := re.search(UNFIT_FOR_TAG, text)):
        raise InvalidInputError(f"The tag {text!r} contains {unfit[0]!r}, which the file format cannot hold.")
    if part in _ONE_LINE_PARTS and re.search(_LINE_BREAK_OR_CONTROL, text):
        raise InvalidInputError(f"The {part} must be one line, without control characters.")
