"""Any Markdown file: another memories.md, a decision record, a note, a rule, or an agent's instructions."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ralph_mem.files import read as reading
from ralph_mem.formats.documents.kinds import OUR_BLOCK, DocumentKind, DocumentText, classify, split_front_matter
from ralph_mem.formats.documents.lessons import Lesson, cut_lessons
from ralph_mem.formats.fields import as_text
from ralph_mem.formats.jsonl.side_file import SideFile
from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.notes.note import Note
from ralph_mem.formats.text import Span, Splice, readable, splice
from ralph_mem.imports.contents import MARKDOWN_SUFFIXES, WHOLE_FILE, Contents, ImportedFile
from ralph_mem.imports.renames import Renames
from ralph_mem.model import ids
from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType, Scope, text_key
from ralph_mem.store.layout import side_file_beside
from ralph_mem.text.dates import parse_date
from ralph_mem.text.markdown import MarkdownBlock, parse_sections

_NEVER_MARKDOWN_SUFFIXES = (".json", ".db", ".sqlite")
_INSTRUCTION_FILES = {"agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"}
# Front matter with one of these keys names the file, and so says that it is about one thing.
_NAMING_KEYS = {"id", "name", "title"}
_CLAUDES_INDEX = "MEMORY.md"
_INDEX_LINK = r"\[[^\]]*\]\([^):]+\.md\)(?:\s*[\u2013\u2014:-].*)?"
_TITLE_THAT_SAYS_NOTHING = r"(?i)(?:(?:agent|project|auto) )?memor(?:y|ies)(?: index)?|notes|\S+\.md"
_COMMENTS = r"(?s)(?:\s*+<!--(?:(?!-->).)*+-->)++\s*"
_INCLUDES = r"(?:@\S*[./]\w+\s*)+"
_OPENS_A_RULE = r"(?i)\W*(?:no|never|always|avoid|use|don.t) "
# The headings under which Cline's memory bank keeps the state of the work.
_PASSING_STATE = r"(?i)\W*(?:current (?:work|focus|status)|recent changes|next steps|what works|what.s left)\b"


def recognizes(file: ImportedFile) -> bool:
    is_other_format = file.is_json or b"\0" in file.text.data or file.suffix in _NEVER_MARKDOWN_SUFFIXES
    return file.suffix in MARKDOWN_SUFFIXES or not is_other_format


def read(file: ImportedFile) -> Contents:
    contents = Contents("a Markdown file")
    document = Document(file.raw)
    if any(entry.has_own_id for entry in document.entries):
        _read_memories_file(file, document, contents)
    else:
        _read_document(file, _skip_our_block(document.data, contents), contents)
    for warning in document.describe(file.path, document.warnings):
        file.warn(warning)
    return contents


def _read_memories_file(file: ImportedFile, document: Document, contents: Contents) -> None:
    side_path = side_file_beside(file.path)
    side_file = SideFile(reading.read(side_path) or b"")
    for row in side_file.rows:
        file.check_votes(f"{row.fields.get('id')} in {side_path.name}", row.fields)
    # A list item needs its surroundings, so it is read with the prose, unless it has votes or links to bring.
    entries = [entry for entry in document.entries if not entry.lacks_heading or entry.memory.id in side_file]
    memories = [side_file.apply(entry.memory) for entry in entries]
    renames = Renames()
    for memory in memories:
        renames.record(memory, _id_for_ralph(memory.id))
    contents.memories = [replace(renames.apply(memory), id=_id_for_ralph(memory.id)) for memory in memories]
    contents.places = {memory.id: memory.id for memory in contents.memories}

    body = document.outline.sections[0].body
    if body:
        contents.skip(1, "front matter", readable(document.data[:body]))
    rest = _blank_out(document.data, [Span(0, body), *(entry.span for entry in entries)])
    rest = re.sub(rf"(?m)^(?:{ralph.TITLE}|<!-- -->)\s*?$".encode(), b"", rest)
    for lesson in _find_lessons(file.path, _skip_our_block(rest, contents), contents):
        # Around Ralph's entries, prose is about the file.
        if lesson.has_list:
            _add_lesson(lesson, [], contents)
        else:
            contents.skip(lesson.line, "prose outside the entries", lesson.content)


def _id_for_ralph(memory_id: str) -> str:
    return memory_id if ralph.is_id(memory_id) else ids.derived_entry_id(memory_id, seconds=ids.seconds_in(memory_id))


def _read_document(file: ImportedFile, data: bytes, contents: Contents) -> None:
    path = file.path
    fields, body = split_front_matter(data)
    text = DocumentText(fields, body.replace("\xa0", " "))
    # Outside the project, only the nearest folder says what a file is.
    kind = classify(path.relative_to(file.root if path.is_relative_to(file.root) else path.parent.parent), text)
    note = Note(data, path.stem)
    is_claude_topic = path.parent.name == "memory" and path.name != _CLAUDES_INDEX
    is_claude_topic = is_claude_topic and path.with_name(_CLAUDES_INDEX).is_file()

    if kind in (DocumentKind.DECISION, DocumentKind.RETIRED):
        contents.kind = "a decision record"
        contents.withdrawn.add(WHOLE_FILE)
    if not kind.is_in_force:
        contents.skip(1, kind, readable(data))
    elif kind is DocumentKind.DECISION:
        _add_decision(path, text, readable(data), contents)
    elif fields.keys() & _NAMING_KEYS or is_claude_topic or _serena_name(path):
        file.check_votes("front matter", note.fields)
        _add_note(path, text, note, contents)
    else:
        if note.body:
            contents.skip(1, "front matter", readable(data[: note.body]).strip().strip("-"))
        ruled_files = _find_ruled_files(file, text)
        for lesson in _find_lessons(path, _blank_out(data, [Span(0, note.body)]), contents):
            _add_lesson(lesson, ruled_files, contents)


def _add_decision(path: Path, text: DocumentText, whole_file: str, contents: Contents) -> None:
    decided = f"{text.title or path.stem}\n\n{text.decision}" if text.decision else text.body.strip()
    content = text.undecided_label + decided
    memory = Memory(ids.derived_entry_id(MemoryType.DECISION, text_key(content)), MemoryType.DECISION, content)
    with suppress(ValueError):
        memory = replace(memory, created=parse_date(text.find_value("date")))
    contents.add(memory, WHOLE_FILE)
    kept = {"", *(line.strip("# \t") for line in content.splitlines())}
    if rest := [line for line in whole_file.replace("\xa0", " ").splitlines() if line.strip("# \t") not in kept]:
        contents.skip(1, "what stands around the decision", " ".join(rest))


def _add_note(path: Path, text: DocumentText, note: Note, contents: Contents) -> None:
    contents.kind = "a Markdown note"
    if note.damage:
        contents.skip(1, "front matter that is not YAML", readable(note.data[: note.body]))
    memory, fields = note.memory, text.fields
    title = as_text(fields.get("name")) or as_text(fields.get("title")) or _serena_name(path) or memory.title
    if memory.title and memory.title not in (title, note.name) and memory.title not in note.content:
        contents.skip(1, "a second title", memory.title)
    if "id" not in note.fields:
        memory = replace(memory, id=ids.derived_entry_id(note.name, memory.content))

    # What a reader must know from the front matter comes before the text.
    parts = [f"Marked stale: {text.stale_reason}"] if text.stale_reason else []
    description = as_text(fields.get("description"))
    if description and description not in memory.content:
        parts.append(description)
    memory = replace(memory, title=title, content="\n\n".join(filter(None, [*parts, memory.content])))

    # Claude has types of its own, such as "feedback". Its notes on the user are not for the team.
    metadata = fields.get("metadata")
    written_type = fields.get("type") or (metadata.get("type") if isinstance(metadata, dict) else None)
    subtype = (as_text(written_type) or "").lower()
    if subtype and subtype not in NOTE_TYPES:
        memory = replace(memory, subtype=memory.subtype or subtype)
    if subtype == "user":
        memory = replace(memory, scope=Scope.PERSONAL)
    contents.add(memory, WHOLE_FILE)


def _serena_name(path: Path) -> str | None:
    _, found, name = path.with_suffix("").as_posix().rpartition("/.serena/memories/")
    return name if found else None


def _find_ruled_files(file: ImportedFile, text: DocumentText) -> list[str]:
    """The globs to which a rule is limited, or the folder of a nested file of instructions."""
    if text.globs and not text.always_applies(file.path):
        return text.globs
    folder = file.path.parent
    is_nested = file.root in folder.parents and not folder.name.startswith(".")
    if is_nested and file.path.name.lower() in _INSTRUCTION_FILES:
        return [f"{folder.relative_to(file.root).as_posix()}/"]
    return []


def _add_lesson(lesson: Lesson, ruled_files: list[str], contents: Contents) -> None:
    content = lesson.content
    if ruled_files:
        content = f"In {', '.join(f'`{pattern}`' for pattern in ruled_files)}: {content}"
    memory_id = ids.derived_entry_id(lesson.memory_type, "", text_key(content))
    contents.add(lesson.to_memory(memory_id, content), place=" > ".join(lesson.headings))


def _find_lessons(path: Path, data: bytes, contents: Contents) -> list[Lesson]:
    """The lessons that hold knowledge. The rest of the text is named among the skipped."""
    sections = parse_sections(readable(data))
    # A title such as "CLAUDE.md" would otherwise begin every memory.
    if len(sections) > 1 and sections[1].level == 1 and re.fullmatch(_TITLE_THAT_SAYS_NOTHING, sections[1].heading):
        contents.skip(sections[1].line, "the file's title", sections[1].heading)
        sections[1] = sections[1]._replace(heading="")
    for index, section in enumerate(sections):
        blocks = [_skip_markup(path, block, contents) for block in section.blocks]
        sections[index] = section._replace(blocks=[block for block in blocks if block])

    lessons = []
    for lesson in cut_lessons(sections):
        if not lesson.content:
            continue
        if path.parent.name == "memory-bank" and any(re.match(_PASSING_STATE, each) for each in lesson.headings):
            contents.skip(lesson.line, "passing state", lesson.content)
        elif not lesson.text and not _is_statement(lesson.headings[-1]):
            contents.skip(lesson.line, "a heading with nothing below it", lesson.content)
        else:
            lessons.append(lesson)
    return lessons


def _skip_markup(path: Path, block: MarkdownBlock, contents: Contents) -> MarkdownBlock | None:
    """What is left of a block once comments, includes and the links of Claude's index are skipped."""
    if block.kind == "html_block" and re.fullmatch(_COMMENTS, block.text):
        contents.skip(block.line, "a comment", block.text)
        return None
    if block.kind == "paragraph" and re.fullmatch(_INCLUDES, block.text):
        contents.skip(block.line, "an include, which is imported only if you name it", block.text)
        return None
    if path.name.lower() != _CLAUDES_INDEX.lower() or block.kind != "bullet_list":
        return block
    items = []
    for item in block.items:
        if re.fullmatch(_INDEX_LINK, item.text):
            contents.skip(item.line, "a link to a topic file, which comes with its folder", item.text)
        else:
            items.append(item)
    if len(items) == len(block.items):
        return block
    text = "\n".join("- " + item.text.replace("\n", "\n  ") for item in items)
    return block._replace(text=text, items=items) if items else None


def _is_statement(heading: str) -> bool:
    """Whether a heading says something by itself, as "DO NOT COMMIT" does and "Release notes" does not."""
    words = len(heading.split())
    is_short_rule = words == 2 and (heading.isupper() or re.match(_OPENS_A_RULE, heading) is not None)
    return words > 2 or is_short_rule or not heading.isascii()


def _skip_our_block(data: bytes, contents: Contents) -> bytes:
    blocks = [Span(*match.span()) for match in re.finditer(OUR_BLOCK.encode(), data)]
    for start, end in blocks:
        contents.skip(data.count(b"\n", 0, start) + 1, "ralph-mem's own instructions", readable(data[start:end]))
    return _blank_out(data, blocks)


def _blank_out(data: bytes, spans: list[Span]) -> bytes:
    """All lines keep their numbers."""
    return splice(data, [Splice(start, end, b"\n" * data.count(b"\n", start, end)) for start, end in spans])
