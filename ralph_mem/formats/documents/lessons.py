"""Cutting free Markdown into lessons, each of which is true when read alone.

A section is cut only where it is a plain list or table. In doubt it stays whole, since a long memory costs less
than a wrong one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ralph_mem.model.citations import paths_in
from ralph_mem.model.limits import MAX_TAGS
from ralph_mem.model.memory import Memory, MemoryType, distinct_tags
from ralph_mem.text.dates import date_within
from ralph_mem.text.globs import leaves_root
from ralph_mem.text.markdown import MarkdownBlock, MarkdownSection

# A label stands alone, or before a colon. Emphasis and emoji may surround it.
_LABEL = r"(?i)[\W_]*(?:the )?(?:%s)[*_ ]*(?:[:\uff1a]|\W*$)"
_PROBLEM = re.compile(_LABEL % r"(?:problem|issue|symptom|error|question)s?|step 1\b.*")
_SEQUEL = re.compile(
    _LABEL % r"(?:root )?causes?|solutions?|fix|cure|workarounds?|resolution|answer|prevention|symptoms?|reason"
    r"|rationale|why(?: (?:this|it) \w+)?|how to (?:apply|fix)|what didn.t work|examples?|exceptions?|instead"
    r"|good|bad|wrong|right|correct|incorrect|before|after|step (?!1\b)\d+.*"
)
_REFERS_BACK = re.compile(r"(?i)[*_]*(?:then|otherwise|instead|but|except|unless|finally|after that|to fix)\b")
_LEAD_IN = re.compile(r"(?s).*[:\uff1a][*_]*|\*\*[^*]+\*\*|__[^_]+__")
_TYPE_NAME = re.compile(r"(?ai)\W*(pattern|decision|fix|context)(?:e?s\b|\W*$)")
_BLOCK_START = re.compile(r"[-*+] |\d+[.)] |```|~~~|[|>#<]|    ")
# An item or a row that starts with its date. Such items are no series of steps, even if they are numbered.
_DATED = re.compile(r"(?:Date:)?\W*(\d{4}-\d\d-\d\d)")
# These parts show a record even where it is the first of its file.
_RECORD_PARTS = {"metadata", "suggested action", "suggested fix"}
_FIELD = r"(?im)^[-*+ ]*+(?:%s)[*_]*+:[*_]*+(.*)"
_SUMMARY = re.compile(r"(?im)^#++ summary\n\n((?:.++\n?)++)")
_LONGEST_TITLE = 200
# From this level down, a heading names one thing.
_LEVEL_OF_ONE_THING = 3
_SHORT_INTRODUCTION = 200


class Lesson(NamedTuple):
    #: The headings above it, the outermost first.
    headings: tuple[str, ...]
    #: The sentences that introduce it.
    lead_ins: tuple[str, ...]
    #: Empty for a heading with nothing below it.
    text: str
    line: int
    has_list: bool = False
    #: It is a section with parts, whose fields say what it is about.
    is_record: bool = False

    @property
    def memory_type(self) -> MemoryType:
        for heading in self.headings:
            if name := _TYPE_NAME.match(heading):
                return MemoryType(name[1])
        return MemoryType.CONTEXT

    @property
    def content(self) -> str:
        """The headings, the lead-ins and the text. A heading that only names the memory's type is left out."""
        only_type = rf"(?ai){self.memory_type}(?:e?s)?"
        path = " > ".join(heading.rstrip(":") for heading in self.headings if not re.fullmatch(only_type, heading))
        if not self.text:
            return "\n".join([*self.lead_ins, path]).strip()
        parts = [*self.lead_ins, self.text]
        if path:
            parts.insert(0, f"{path}:")
        needs_lines = any("\n" in part or _BLOCK_START.match(part) for part in parts)
        return ("\n" if needs_lines else " ").join(parts)

    def to_memory(self, memory_id: str, content: str) -> Memory:
        """A record's summary, files and tags become the memory's."""
        dated = _DATED.match(self.text) if "\n\n" not in self.text else None
        created = date_within(dated[1] if dated else " ".join(self.headings))
        if not self.is_record:
            return Memory(memory_id, self.memory_type, content, created=created)
        summary = _SUMMARY.search(self.text)
        title = " ".join(summary[1].split()) if summary else ""
        tags = re.findall(r"\w[\w.+#/-]{0,60}(?: \w[\w.+#/-]{0,60})?", self._find_field("tags"))
        files = paths_in(self._find_field("related files?"))
        return Memory(
            memory_id,
            self.memory_type,
            content,
            distinct_tags(tag for tag in tags if tag.lower() != "n/a")[:MAX_TAGS],
            date_within(self._find_field("logged|date")) or created,
            title=title if 0 < len(title) <= _LONGEST_TITLE else None,
            files=tuple(path for path in files if path.lower() != "n/a" and not leaves_root(path)),
        )

    def _find_field(self, name: str) -> str:
        return ", ".join(re.findall(_FIELD % name, self.text))


def cut_lessons(sections: list[MarkdownSection]) -> list[Lesson]:
    # A topic is a section, and the later ones that make no sense without it.
    topics = [[sections[0]]]
    records = _find_records(sections)
    for section in sections[1:]:
        first = topics[-1][0]
        is_part = first.level > 0 and first.line in records and section.level > first.level
        if is_part or _continues(topics[-1], section):
            topics[-1].append(section)
        else:
            topics.append([section])

    lessons = []
    # The sections that enclose the current one, each with the lead-in that it gives to those below.
    parents: list[tuple[MarkdownSection, str]] = []
    for index, (section, *sequels) in enumerate(topics):
        parents = [(parent, lead_in) for parent, lead_in in parents if parent.level < section.level]
        headings = tuple(filter(None, [*(parent.heading for parent, _ in parents), section.heading]))
        context = Lesson(headings, tuple(lead_in for _, lead_in in parents if lead_in), "", section.line)
        context = context._replace(is_record=bool(sequels) and section.line in records)

        has_subtopics = index + 1 < len(topics) and topics[index + 1][0].level > section.level
        lead_in = ""
        if has_subtopics and not sequels and _ends_with_introduction(section):
            lead_in = section.blocks[-1].text
            section = section._replace(blocks=section.blocks[:-1])
        parents.append((section, lead_in))

        if section.blocks or sequels:
            lessons += _cut_topic(section, sequels, context)
        elif section.heading and not has_subtopics:
            lessons.append(context)
    return lessons


def _find_records(sections: list[MarkdownSection]) -> set[int]:
    """The lines of the sections whose subheadings are parts of one lesson, since a sibling has most of them too."""
    parents: dict[int, int] = {}
    parts: defaultdict[int, set[str]] = defaultdict(set)
    enclosing = [0]
    for index, section in enumerate(sections[1:], start=1):
        while sections[enclosing[-1]].level >= section.level:
            enclosing.pop()
        parents[index] = enclosing[-1]
        parts[enclosing[-1]].add(section.heading.lower().strip("*_: "))
        enclosing.append(index)
    parts.pop(0, None)
    uses = Counter((parents[index], name) for index, names in parts.items() for name in names)
    records = set()
    for index, names in parts.items():
        repeated = sum(uses[parents[index], name] > 1 for name in names)
        if repeated >= max(2, len(names) / 2) or (sections[index].level > 1 and names & _RECORD_PARTS):
            records.add(sections[index].line)
    return records


def _continues(topic: list[MarkdownSection], section: MarkdownSection) -> bool:
    first, sequels = topic[0], topic[1:]
    if not first.level or section.level < first.level:
        return False
    if _SEQUEL.match(section.heading):
        return True
    if section.level == first.level:
        return False
    if _PROBLEM.match(first.heading) or any(section.level > sequel.level for sequel in sequels):
        return True
    return bool(first.blocks and not sequels and first.level > 1 and _PROBLEM.match(section.heading))


def _ends_with_introduction(section: MarkdownSection) -> bool:
    if not section.blocks or section.blocks[-1].kind != "paragraph":
        return False
    text = section.blocks[-1].text
    is_only_short_paragraph = len(section.blocks) == 1 and len(text) <= _SHORT_INTRODUCTION
    return bool(_LEAD_IN.fullmatch(text)) or (section.level > 1 and is_only_short_paragraph)


def _cut_topic(section: MarkdownSection, sequels: list[MarkdownSection], context: Lesson) -> list[Lesson]:
    blocks = list(section.blocks)
    if not sequels and section.level < _LEVEL_OF_ONE_THING:
        # No heading makes these paragraphs one topic.
        if not section.heading and all(block.kind == "paragraph" and _stands_alone(block) for block in blocks):
            return [context._replace(text=block.text, line=block.line) for block in blocks]
        if items := _cut_items(blocks, context):
            return items
    for sequel in sequels:
        blocks += [MarkdownBlock("heading", f"{'#' * sequel.level} {sequel.heading}", sequel.line), *sequel.blocks]
    text = "\n\n".join(block.text for block in blocks)
    has_list = any(block.kind.endswith("_list") for block in blocks)
    return [context._replace(text=text, line=blocks[0].line, has_list=has_list)]


def _cut_items(blocks: Sequence[MarkdownBlock], context: Lesson) -> list[Lesson]:
    """A lesson for each item or row, with its lead-in. Empty if the blocks hold anything else."""
    lessons = []
    lead_ins = context.lead_ins
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        is_lead_in = block.kind == "paragraph" and _LEAD_IN.fullmatch(block.text) and not _is_dependent(block.text)
        if is_lead_in and following and following.items:
            lead_ins = (*context.lead_ins, block.text)
        elif block.kind == "ordered_list" and not all(_DATED.match(item.text) for item in block.items):
            return []
        elif block.items and all(map(_stands_alone, block.items)):
            lessons += [Lesson(context.headings, lead_ins, item.text, item.line, has_list=True) for item in block.items]
        else:
            return []
    return [lesson for lesson in lessons if lesson.text]


def _stands_alone(block: MarkdownBlock) -> bool:
    return block.kind == "row" or not (_LEAD_IN.fullmatch(block.text) or _is_dependent(block.text))


def _is_dependent(text: str) -> bool:
    """Whether it needs the text before or after it, as a problem and its solution do."""
    return bool(_PROBLEM.match(text) or _SEQUEL.match(text) or _REFERS_BACK.match(text))
