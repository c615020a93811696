"""The one memory that a decision record, a write-up, a rule or an instruction file stands for.

Reading a decision record, in MADR's form or in Nygard's.

What must always hold in a RaiSE project: its MUST guardrails, and the boundaries of its agent.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.formats.documents.kinds import PLACES, Genre, lenient_front_matter, listed, place_of
from ralph_mem.formats.fields import Fields, as_list, as_text, without_empty
from ralph_mem.formats.notes import front_matter
from ralph_mem.formats.text import Text
from ralph_mem.model import ids
from ralph_mem.model.globs import is_glob
from ralph_mem.model.memory import BACKGROUND, PIN_TAG, STALE_REASON, Memory, MemoryType, distinct_tags
from ralph_mem.text.dates import parse_date
from ralph_mem.text.markdown import Section, sections_of, table_rows, title_in

# adr-tools spells it with a c. "Supersedes" is said by the record that is in force.
_RETIRED = r"super[sc]eded|deprecated|rejected|obsolete|withdrawn|abandoned|declined|replaced\b|retired"
_RETIRED_LINE = rf"(?im)^[\W_]*(?:(?:now|was|is|this \w+ (?:is|was|has been))\s+)?(?:{_RETIRED})"
_THEN_RETIRED = r"(?i)^[\W_]*(?:accepted|approved)\b[^\n]{0,40}?[,;(.—–-]\s*(?:now |then |later )?super[sc]eded\b"  # noqa: RUF001
_UNDECIDED = r"(?i)[\W_]*(proposed|draft|on hold|pending|in review|under review)"
_DECISION_HEADINGS = (
    r"(?:the )?decisions?(?: outcomes?| made| and \w+)?",
    r"decision(?! drivers?| makers?| criteria| factors)\b.*",
    r"outcome|chosen .*|resolution|proposal|proposed .*|solution",
)
_FORMALITY = r"(?im)^[ \t>*_|+-]*(?:status|date|deciders)[*_ \t]*[:|].*"
_FORMAL_HEADING = r"^(?:status|date|meta|header|info)"
# What stands where a template is to be filled in, such as {title of option 1}.
_PLACEHOLDER = r"[{\[<].*[}\]>]"


class Record:
    def __init__(self, fields: Fields, body: str) -> None:
        self._fields = fields
        self._sections = sections_of(body)
        self.status = self.stated("status")

    @property
    def is_retired(self) -> bool:
        has_successor = any(self._fields.get(key) for key in ("superseded_by", "superseded-by"))
        return has_successor or bool(re.search(_RETIRED_LINE, self.status) or re.search(_THEN_RETIRED, self.status))

    @property
    def is_template(self) -> bool:
        return re.fullmatch(_PLACEHOLDER, title_in(self._sections) or "") is not None

    @property
    def undecided_status(self) -> str | None:
        if match := re.match(_UNDECIDED, self.status):
            return match[1].lower()
        return None

    def stated(self, key: str) -> str:
        """A value from the front matter, a section of that name, or a line such as `* Status: accepted`."""
        if value := as_text(self._fields.get(key)):
            return value
        for section in self._sections:
            if _decision_name(section) == key:
                return section.body
        line = rf"(?im)^[ \t>*_#|+-]*{key}[*_ \t]*[:|][*_ \t]*(.+)"
        if match := re.search(line, self._opening()):
            return match[1].strip("| \t")
        return ""

    def background(self, decided: str) -> str:
        """All else that it says, without the headings and the lines that every record has."""
        texts = [section.body for section in self._sections if _decision_name(section) not in ("status", "date")]
        return re.sub(_FORMALITY, "", "\n\n".join(text for text in texts if text not in decided))

    def _opening(self) -> str:
        """What stands around the title, and in a first section of formalities. A later line may be an example."""
        texts = []
        for section in self._sections:
            if section.level > 1 and not re.search(_FORMAL_HEADING, _decision_name(section)):
                break
            texts.append(section.body)
        return "\n".join(texts)

    def decision(self) -> str | None:
        """What was decided, without the consequences below it. None if no heading says where that is."""
        for pattern in _DECISION_HEADINGS:
            for number, section in enumerate(self._sections):
                if section.level > 1 and re.fullmatch(pattern, _decision_name(section)):
                    return self._with_subsections(number) or None
        return None

    def _with_subsections(self, number: int) -> str:
        first = self._sections[number]
        parts = [first.body]
        for section in self._sections[number + 1 :]:
            if section.level <= first.level or re.search("consequences|confirmation", _decision_name(section)):
                break
            parts += [f"{'#' * section.level} {section.heading}", section.body]
        return "\n\n".join(filter(None, parts))


def _decision_name(section: Section) -> str:
    return section.heading.lower().strip("*_:.0123456789 \t")


_INDEX_NAMES = ("readme", "index", "_index", "toc", "summary")
_TEMPLATE_NAME = r"(?i)[\W_]*(?:(?:adr|madr|decision|\d+|x+|n+)[-_. ]*)*template(?:[-_.](?:bare|minimal|short|full))*"
# Our own instructions for an agent, and Serena's.
_TOOLS_OWN_NAMES = ("ralph-mem", "memory_maintenance")
_OUR_BLOCK = ("<!-- ralph-mem:begin -->", "<!-- ralph-mem:end -->")
_INCLUDE_LINE = r"(?m)^@\S+[ \t]*$"
_GLOB_KEYS = ("globs", "applyto", "paths")
_SEARCHED_KEYS = ("symptoms", "applies_when", "module", "component", "root_cause")
_NUMBERED_NAME = r"(?i)(?:adr[-_]?)?\d+[-_]"


def memories_in(data: bytes, memory_id: str, path: PurePosixPath) -> list[Memory]:
    """One, or none for a template, an index, and a document that is empty or not in force."""
    if b"\0\0" in data or path.stem in _TOOLS_OWN_NAMES or re.fullmatch(_TEMPLATE_NAME, path.stem):
        return []
    fields, body = lenient_front_matter(data)
    body = _without_hidden_parts(body)
    genre = _genre_of(path, fields, body)
    title = as_text(fields.get("title")) or title_in(sections_of(body)) or _name_of(path)
    memory = Memory(
        memory_id,
        MemoryType.NOTE,
        _without_title(body, title),
        distinct_tags(listed(fields.get("tags"))),
        _date_in(as_text(fields.get("date")) or as_text(fields.get("created"))),
        title=title,
        details=_details(fields),
    )
    if not memory.content or _is_index(path, genre):
        return []
    if genre is Genre.DECISION:
        return _decision(memory, Record(fields, body))
    if genre is Genre.WRITE_UP:
        return [memory]
    return _rule(memory, path, fields, genre)


def _genre_of(path: PurePosixPath, fields: Fields, body: str) -> Genre:
    """By its place, or else by its looks."""
    if place := place_of(path):
        return PLACES[place]
    if any(key in fields for key in _GLOB_KEYS):
        return Genre.RULE
    record = Record(fields, body)
    if (record.status or re.match(_NUMBERED_NAME, path.name)) and record.decision():
        return Genre.DECISION
    return Genre.WRITE_UP


def _is_index(path: PurePosixPath, genre: Genre) -> bool:
    """A README that the user names outside the known places is a document like any other."""
    is_in_own_folder = re.match(_NUMBERED_NAME, path.parent.name) and genre is Genre.DECISION
    return path.stem.lower() in _INDEX_NAMES and place_of(path) is not None and not is_in_own_folder


def _decision(memory: Memory, record: Record) -> list[Memory]:
    if record.is_retired or record.is_template:
        return []
    memory = replace(memory, memory_type=MemoryType.DECISION, created=_date_in(record.stated("date")))
    if status := record.undecided_status:
        memory = replace(memory, title=f"[{status}, not decided] {memory.title}")
    if decided := record.decision():
        background = record.background(decided)
        memory = replace(memory, content=decided, details={**memory.details, BACKGROUND: background})
    return [memory]


def _rule(memory: Memory, path: PurePosixPath, fields: Fields, genre: Genre) -> list[Memory]:
    is_switched_off = ".clinerules" in path.parts and fields.get("paths") == []
    if is_switched_off or not re.sub(_INCLUDE_LINE, "", memory.content).strip():
        return []
    folder = _folder_ruled(path)
    globs = [glob for key in _GLOB_KEYS for glob in listed(fields.get(key)) if not glob.startswith("!")]
    citations = [_below(folder, glob) for written in globs for glob in _spelled_out(written)]
    if folder and genre is Genre.INSTRUCTIONS:
        citations = [folder]
    return [replace(memory, files=tuple(dict.fromkeys(citations)))]


def _folder_ruled(path: PurePosixPath) -> str:
    """The folder that a rule's globs start from: the one with `.cursor` or the like in it. Empty for the root."""
    if place_of(path) is None:
        return ""
    names = []
    for name in path.parent.parts:
        if name.startswith("."):
            break
        names.append(name)
    return "/".join(names)


def _spelled_out(glob: str) -> list[str]:
    """Choices that span folders, or stand in a path with no wildcard, are beyond what a citation can hold."""
    choices = re.search(r"\{([^{}]*,[^{}]*)\}", glob)
    if choices is None or (is_glob(glob) and "/" not in choices[1]):
        return [glob]
    return [glob[: choices.start()] + choice + glob[choices.end() :] for choice in choices[1].split(",")]


def _below(folder: str, glob: str) -> str:
    glob = glob.removeprefix("./").lstrip("/")
    if not folder or glob.startswith(f"{folder}/"):
        return glob
    if "/" not in glob and is_glob(glob):
        return f"{folder}/**/{glob}"
    return f"{folder}/{glob}"


def _details(fields: Fields) -> Fields:
    searched = [text for key in _SEARCHED_KEYS for text in map(as_text, as_list(fields.get(key))) if text]
    details = {"description": as_text(fields.get("description")), BACKGROUND: "\n".join(searched) or None}
    if (as_text(fields.get("status")) or "").lower() == "stale":
        details[STALE_REASON] = as_text(fields.get("stale_reason")) or "no reason is given"
    return without_empty(details)


def _without_hidden_parts(body: str) -> str:
    """Without our own block of instructions, and the comments that start a line."""
    begin, end = _OUR_BLOCK
    before, _, rest = body.partition(begin)
    if end in rest:
        body = before + rest.partition(end)[2]
    kept, *others = f"\n{body}".split("\n<!--")
    parts = [kept]
    for part in others:
        _, closing, after = part.partition("-->")
        parts.append(after if closing else f"\n<!--{part}")
    return "".join(parts).strip()


def _without_title(body: str, title: str) -> str:
    first_line, _, rest = body.partition("\n")
    if first_line.lstrip("#").strip() == title and first_line.startswith("#") and rest.strip():
        return rest.strip()
    return body


def _name_of(path: PurePosixPath) -> str:
    return path.stem.removesuffix(".instructions").encode(errors="replace").decode()


def _date_in(text: str | None) -> date | None:
    with suppress(ValueError):
        return parse_date(text or "")
    return None


# An item is a bare verb phrase, so without these words a ban reads as an order.
_BOUNDARY_WORDS = {"will": "Will", "wont": "Will not"}
# A comment or a fenced example. One that is never closed runs to the end.
_NOT_IN_FORCE = r"(?ms)^<!--.*?(?:-->|\Z)|^(```|~~~).*?(?:^\1|\Z)"


class Guardrail(NamedTuple):
    name: str
    level: str = ""
    rule: str = ""
    verification: str = ""

    @classmethod
    def from_row(cls, cells: list[str]) -> "Guardrail":
        name, *others = [cell for cell in cells if cell] or [""]
        return cls(name.strip("*` "), *others[:3])

    @property
    def text(self) -> str:
        if not self.rule:
            return self.level
        if not self.verification:
            return f"[{self.level}] {self.rule}"
        return f"[{self.level}] {self.rule} — Verify: {self.verification}"


class Boundary(NamedTuple):
    kind: str
    text: str


def boundaries_in(identity: Fields) -> Iterator[Boundary]:
    boundaries = identity.get("boundaries")
    if not isinstance(boundaries, dict):
        return
    for kind, words in _BOUNDARY_WORDS.items():
        for item in as_list(boundaries.get(kind)):
            if text := _as_typed(item):
                yield Boundary(kind, f"{words} {text}")


def binding_memories_in(data: bytes, file_id: str, path: PurePosixPath) -> list[Memory]:
    """A pinned memory for each thing that must always hold. Raises ValueError for YAML that cannot be read."""
    if path.suffix == ".yaml":
        titled = _boundaries(data)
    else:
        titled = _guardrails(data)
    seen: Counter[str] = Counter()
    memories = []
    for title, text in titled:
        seen[title] += 1
        memory_id = f"doc-{ids.digest(file_id, title, str(seen[title])):012x}"
        memories.append(Memory(memory_id, MemoryType.NOTE, text, (PIN_TAG,), title=title, details={"always_on": True}))
    return memories


def _guardrails(data: bytes) -> Iterator[tuple[str, str]]:
    _, body = lenient_front_matter(data)
    for cells in table_rows(re.sub(_NOT_IN_FORCE, "", body)):
        guardrail = Guardrail.from_row(cells)
        level = " ".join(guardrail.level.strip("*_` ").upper().split())
        if guardrail.rule and level in ("MUST", "MUST NOT"):
            yield f"Guardrail {guardrail.name}", guardrail._replace(level=level).text


def _boundaries(data: bytes) -> Iterator[tuple[str, str]]:
    lines = [f"- {boundary.text}" for boundary in boundaries_in(front_matter.load(Text(data).data))]
    if lines:
        yield "The agent's boundaries", "\n".join(lines)


def _as_typed(item: object) -> str | None:
    """YAML takes an unquoted item with a colon in it for a mapping."""
    if isinstance(item, dict):
        return "; ".join(f"{key}: {value}" for key, value in item.items())
    return as_text(item)
