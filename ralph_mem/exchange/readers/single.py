"""A Markdown file that is about one thing, and so becomes one note."""

from dataclasses import replace
from pathlib import Path

from ralph_mem.exchange.readers.contents import WHOLE_FILE, Contents
from ralph_mem.formats.fields import Fields, as_text
from ralph_mem.formats.note import Note
from ralph_mem.formats.text import readable
from ralph_mem.model import ids
from ralph_mem.model.memory import NOTE_TYPES, Memory, Scope

# Front matter with one of these keys names the file, and so says that it is about one thing.
_NAMING_KEYS = {"id", "name", "title"}
_CLAUDES_INDEX = "MEMORY.md"


def is_note(path: Path, fields: Fields) -> bool:
    return bool(fields.keys() & _NAMING_KEYS) or _is_claude_topic(path) or _serena_name(path) is not None


def add_note(contents: Contents, path: Path, note: Note, fields: Fields) -> None:
    """`fields` is the front matter, read leniently."""
    contents.kind = "a Markdown note"
    if _serena_name(path) == "memory_maintenance":
        contents.skip(1, "Serena's own text", note.content)
        return
    if note.damage:
        contents.skip(1, "front matter that is not YAML", readable(note.data[: note.body]))
    contents.check_votes("front matter", note.fields)
    plain = _plain_memory(note)
    contents.former_cut.append(plain)
    title = as_text(fields.get("name")) or as_text(fields.get("title")) or _serena_name(path) or plain.title
    if note.memory.title and note.memory.title not in (title, note.name) and note.memory.title not in note.content:
        contents.skip(1, "a second title", note.memory.title)
    memory = replace(plain, title=title, content=_with_summary(plain.content, fields))
    kind = _own_kind(fields)
    if kind:
        memory = replace(memory, subtype=memory.subtype or kind)
    if kind == "user":
        # Claude's notes on the person are not for the team.
        memory = replace(memory, scope=Scope.PERSONAL)
    contents.add(memory, WHOLE_FILE)


def _plain_memory(note: Note) -> Memory:
    memory = replace(note.memory, title=as_text(note.fields.get("name")) or note.memory.title)
    if "id" in note.fields:
        return memory
    return replace(memory, id=ids.derived_entry_id(note.name, memory.content))


def _with_summary(content: str, fields: Fields) -> str:
    """The text, after what the front matter says that a reader must know."""
    parts = []
    if (as_text(fields.get("status")) or "").lower() == "stale":
        parts.append(f"Marked stale: {as_text(fields.get('stale_reason')) or 'no reason is given'}")
    description = as_text(fields.get("description"))
    if description and description not in content:
        parts.append(description)
    return "\n\n".join(filter(None, [*parts, content]))


def _own_kind(fields: Fields) -> str | None:
    """A `type` that is none of ours, such as Claude's "feedback"."""
    written = fields.get("type")
    metadata = fields.get("metadata")
    if written is None and isinstance(metadata, dict):
        written = metadata.get("type")
    kind = (as_text(written) or "").lower()
    if not kind or kind in NOTE_TYPES:
        return None
    return kind


def _is_claude_topic(path: Path) -> bool:
    return path.parent.name == "memory" and path.name != _CLAUDES_INDEX and path.with_name(_CLAUDES_INDEX).is_file()


def _serena_name(path: Path) -> str | None:
    _, found, name = path.with_suffix("").as_posix().rpartition("/.serena/memories/")
    if not found:
        return None
    return name
