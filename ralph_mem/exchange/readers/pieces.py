"""Cutting sections into pieces, each of which is true when read alone.

A section is cut only where it is a plain list or table. In doubt it stays whole, since a long memory costs less
than a wrong one.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ralph_mem.exchange.readers.sections import Block, Section

_PROBLEM = r"(?:problem|issue|symptom|error|question)s?|step 1\b.*"
_SEQUEL = (
    r"(?:root )?causes?|solutions?|fix|cure|workarounds?|resolution|answer|prevention|symptoms?|reason|rationale"
    r"|why(?: (?:this|it) \w+)?|how to (?:apply|fix)|what didn.t work|examples?|exceptions?|instead"
    r"|good|bad|wrong|right|correct|incorrect|before|after|step (?!1\b)\d+.*"
)
# A label stands alone, or before a colon. Emphasis and emoji may surround it.
_LABEL = r"(?i)[\W_]*(?:the )?(?:%s)[*_ ]*(?:[:\uff1a]|\W*$)"
_OPENS_PROBLEM = re.compile(_LABEL % _PROBLEM)
_CONTINUES = re.compile(_LABEL % _SEQUEL)
_REFERS_BACK = re.compile(r"(?i)[*_]*(?:then|otherwise|instead|but|except|unless|finally|after that|to fix)\b")
_LEAD_IN = re.compile(r"(?s).*[:\uff1a][*_]*|\*\*[^*]+\*\*|__[^_]+__")
# From this level down, a heading names one thing.
_LEVEL_OF_ONE_THING = 3
_SHORT_INTRODUCTION = 200


class Piece(NamedTuple):
    #: The headings above it, the outermost first.
    headings: tuple[str, ...]
    #: The sentences that introduce it.
    lead_ins: tuple[str, ...]
    #: Empty for a heading with nothing below it.
    text: str
    line: int
    has_list: bool = False


@dataclass
class _Topic:
    """A section, with the later ones that make no sense without it."""

    section: Section
    sequels: list[Section] = field(default_factory=list)
    #: What introduces the topics below it.
    lead_in: str = ""


def pieces_of(sections: list[Section]) -> list[Piece]:
    topics = _topics(sections)
    pieces = []
    above: list[_Topic] = []
    for index, topic in enumerate(topics):
        section = topic.section
        while above and above[-1].section.level >= section.level:
            above.pop()
        lead_ins = tuple(parent.lead_in for parent in above if parent.lead_in)
        above.append(topic)
        headings = tuple(each.section.heading for each in above if each.section.heading)
        start = Piece(headings, lead_ins, "", section.line)
        has_subtopics = index + 1 < len(topics) and topics[index + 1].section.level > section.level
        if has_subtopics and _introduces_subtopics(topic):
            topic.lead_in = section.blocks.pop().text
        if section.blocks or topic.sequels:
            pieces += _cut(topic, start)
        elif section.heading and not has_subtopics:
            pieces.append(start)
    return pieces


def _topics(sections: list[Section]) -> list[_Topic]:
    topics = [_Topic(sections[0])]
    for section in sections[1:]:
        if _belongs_to(topics[-1], section):
            topics[-1].sequels.append(section)
        else:
            topics.append(_Topic(section))
    return topics


def _belongs_to(topic: _Topic, section: Section) -> bool:
    first = topic.section
    if not first.level or section.level < first.level:
        return False
    if _CONTINUES.match(section.heading):
        return True
    if section.level == first.level:
        return False
    if topic.sequels and section.level > min(sequel.level for sequel in topic.sequels):
        return True
    if _OPENS_PROBLEM.match(first.heading):
        return True
    return bool(first.blocks and not topic.sequels and first.level > 1 and _OPENS_PROBLEM.match(section.heading))


def _introduces_subtopics(topic: _Topic) -> bool:
    blocks = topic.section.blocks
    if topic.sequels or not blocks or blocks[-1].kind != "paragraph":
        return False
    if _LEAD_IN.fullmatch(blocks[-1].text):
        return True
    return topic.section.level > 1 and len(blocks) == 1 and len(blocks[0].text) <= _SHORT_INTRODUCTION


def _cut(topic: _Topic, start: Piece) -> list[Piece]:
    section = topic.section
    if topic.sequels or section.level >= _LEVEL_OF_ONE_THING:
        return [_whole(topic, start)]
    if _is_loose_paragraphs(section):
        return [start._replace(text=block.text, line=block.line) for block in section.blocks]
    return _items(section.blocks, start) or [_whole(topic, start)]


def _whole(topic: _Topic, start: Piece) -> Piece:
    blocks = list(topic.section.blocks)
    for sequel in topic.sequels:
        blocks.append(Block("heading", f"{'#' * sequel.level} {sequel.heading}", sequel.line))
        blocks += sequel.blocks
    return start._replace(
        text="\n\n".join(block.text for block in blocks),
        line=blocks[0].line,
        has_list=any(block.kind.endswith("_list") for block in blocks),
    )


def _is_loose_paragraphs(section: Section) -> bool:
    """Whether it is only paragraphs that stand alone, with no heading to make them one topic."""
    if section.heading:
        return False
    return all(block.kind == "paragraph" and _stands_alone(block) for block in section.blocks)


def _items(blocks: list[Block], start: Piece) -> list[Piece]:
    """A piece for each item or row, with its lead-in. Empty if the blocks hold anything else."""
    pieces = []
    lead_ins = start.lead_ins
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        if following and following.items and _is_lead_in(block):
            lead_ins = (*start.lead_ins, block.text)
        elif block.items and all(map(_stands_alone, block.items)):
            for item in block.items:
                pieces.append(Piece(start.headings, lead_ins, item.text, item.line, has_list=True))
        else:
            return []
    return [piece for piece in pieces if piece.text]


def _is_lead_in(block: Block) -> bool:
    if block.kind != "paragraph" or _depends_on_neighbour(block.text):
        return False
    return _LEAD_IN.fullmatch(block.text) is not None


def _stands_alone(block: Block) -> bool:
    if block.kind == "row":
        return True
    return not (_LEAD_IN.fullmatch(block.text) or _depends_on_neighbour(block.text))


def _depends_on_neighbour(text: str) -> bool:
    return bool(_OPENS_PROBLEM.match(text) or _CONTINUES.match(text) or _REFERS_BACK.match(text))
