"""What kind of document a Markdown file is, by its place, its front matter and its looks."""

import re
from enum import StrEnum
from functools import cached_property
from pathlib import PurePath

from ralph_mem.formats.fields import Fields, as_text, is_true
from ralph_mem.formats.memories_md.outline import front_matter as front_matter_outline
from ralph_mem.formats.notes import front_matter
from ralph_mem.formats.text import Text, readable
from ralph_mem.text.globs import matches
from ralph_mem.text.markdown import MarkdownSection, parse_sections


class DocumentKind(StrEnum):
    DECISION = "decision record"
    WRITE_UP = "write-up"
    LESSONS = "lesson"
    RULE = "rule"
    INSTRUCTIONS = "instruction file"
    # The rest hold no knowledge. Each value is the reason that `import` gives for skipping it.
    TEMPLATE = "a template or an index"
    RETIRED = "a decision that is not in force"
    SWITCHED_OFF = "a rule that its empty `paths` switch off"
    TOOLS_OWN = "a tool's own instructions"

    @property
    def is_in_force(self) -> bool:
        return self in PLACES.values()


#: Each may lie in any folder of a repository. The first that fits a path decides.
PLACES = {
    ".claude/rules/**/*.md": DocumentKind.RULE,
    ".cursor/rules/**/*.{mdc,md}": DocumentKind.RULE,
    ".github/instructions/**/*.instructions.md": DocumentKind.RULE,
    "{.windsurf,.devin}/rules/**/*.md": DocumentKind.RULE,
    ".clinerules/**/*.{md,txt}": DocumentKind.RULE,
    ".kiro/steering/**/*.md": DocumentKind.RULE,
    ".learnings/{LEARNINGS,ERRORS}.md": DocumentKind.LESSONS,
    ".claude/napkin.md": DocumentKind.LESSONS,
    "tasks/lessons.md": DocumentKind.LESSONS,
    "{adr,adrs,ADR,ADRs,decisions}/**/*.md": DocumentKind.DECISION,
    "{decision-records,decision_records,architecture-decisions}/**/*.md": DocumentKind.DECISION,
    "{doc,docs}/solutions/**/*.md": DocumentKind.WRITE_UP,
    ".serena/memories/**/*.md": DocumentKind.WRITE_UP,
    "memory-bank/{projectbrief,productContext,systemPatterns,techContext}.md": DocumentKind.WRITE_UP,
    ".github/copilot-instructions.md": DocumentKind.INSTRUCTIONS,
    "{AGENTS,CLAUDE,GEMINI}.md": DocumentKind.INSTRUCTIONS,
    "{.cursorrules,.windsurfrules,.clinerules}": DocumentKind.INSTRUCTIONS,
}
#: The instructions that `setup` writes into an agent's file.
OUR_BLOCK = r"(?ms)^<!-- ralph-mem:begin -->(?:(?!<!-- ralph-mem:begin).)*?<!-- ralph-mem:end -->"
#: Sections are sought only this far into a document. markdown-it can take 500 bytes of memory for each character.
MAX_PARSED_CHARACTERS = 250_000

_GLOB_KEYS = ("globs", "applyto", "paths", "filematchpattern")
_EVERY_FILE = {"**", "**/*"}
# The tools of these folders always load a rule that sets no condition.
_ALWAYS_BY_DEFAULT = (".claude/", ".clinerules/", ".kiro/")
_INDEX_NAMES = ("readme", "index", "_index", "toc", "summary")
_TEMPLATE_NAME = r"(?i)[\W_]*(?:(?:adr|madr|decision|\d+|x+|n+)[-_. ]*+)*+template(?:[-_.](?:bare|minimal|short|full))*"
# What stands where a template is to be filled in, such as {title of option 1}.
_PLACEHOLDER = r"[{\[<].*[}\]>]"
# A number, but not a date.
_NUMBERED_NAME = r"(?i)(?:adr[-_]?)?\d+[-_](?!\d\d-\d\d)"
# In the singular: a file with a section of decisions is not about one.
_ONE_DECISION = r"(?im)^[#*\d. \t]*decision(?: outcome)?[*: \t]*$|^#+ (?:the )?decision(?::|(?: made| and \w+)?$)"

# adr-tools spells it with a c. "Supersedes" is said by the record that is in force.
_RETIRED = r"super[sc]eded|deprecated|rejected|obsolete|withdrawn|abandoned|declined|replaced\b|retired"
_RETIRED_LINE = rf"(?im)^[\W_]*(?:(?:now|was|is|this \w+ (?:is|was|has been))\s+)?(?:{_RETIRED})"
_THEN_RETIRED = r"(?i)^[\W_]*(?:accepted|approved)\b[^\n]{0,40}?[,;(.—–-]\s*(?:now |then |later )?super[sc]eded\b"  # noqa: RUF001
_UNDECIDED = r"(?i)[\W_]*(proposed|draft|on hold|pending|in review|under review)"
# Where a record says what was decided, from the surest heading to the least sure.
_DECISION_HEADINGS = (
    r"(?:the )?decisions?(?: outcomes?| made| and \w+)?",
    r"decision(?! drivers?| makers?| criteria| factors)\b.*",
    r"outcome|chosen .*|resolution|proposal|proposed .*|solution",
)
_FORMAL_HEADING = r"status|date|meta|header|info"
_FORMAL_LINE = r"(?im)^[ \t>*_|+-]*(?:status|date|deciders)[*_ \t]*[:|].*"


class DocumentText:
    """A document's front matter and body. A decision record may be in MADR's form or in Nygard's."""

    def __init__(self, fields: Fields, body: str) -> None:
        self.fields = fields
        self.body = body

    @cached_property
    def sections(self) -> list[MarkdownSection]:
        return parse_sections(self.body[:MAX_PARSED_CHARACTERS])

    @property
    def heading(self) -> str:
        """The first heading, if it is of the top level."""
        return next((section.heading for section in self.sections[1:2] if section.level == 1), "")

    @property
    def title(self) -> str:
        return as_text(self.fields.get("title")) or self.heading

    @property
    def globs(self) -> list[str]:
        return [glob for key in _GLOB_KEYS for glob in split_list(self.fields.get(key))]

    def always_applies(self, path: PurePath) -> bool:
        """Whether the rule at this relative path is meant for every task."""
        mode = self.fields.get("trigger") or self.fields.get("inclusion")
        if is_true(self.fields.get("alwaysapply")) or mode in ("always", "always_on"):
            return True
        if self.globs:
            return not _EVERY_FILE.isdisjoint(self.globs)
        return not mode and (find_place(path) or "").startswith(_ALWAYS_BY_DEFAULT)

    @property
    def stale_reason(self) -> str | None:
        if (as_text(self.fields.get("status")) or "").lower() != "stale":
            return None
        return as_text(self.fields.get("stale_reason")) or "no reason is given"

    @property
    def is_retired(self) -> bool:
        if self.fields.get("superseded_by") or self.fields.get("superseded-by"):
            return True
        status = self.find_value("status")
        return bool(re.search(_RETIRED_LINE, status) or re.search(_THEN_RETIRED, status))

    @property
    def undecided_label(self) -> str:
        """What goes before the title of a record that is not decided yet. Empty for one that is."""
        undecided = re.match(_UNDECIDED, self.find_value("status"))
        return f"[{undecided[1].lower()}, not decided] " if undecided else ""

    def find_value(self, key: str) -> str:
        """A value from the front matter, a section of that name, or a line such as `* Status: accepted`."""
        if value := as_text(self.fields.get(key)):
            return value
        for section in self.sections:
            if _plain_heading(section) == key:
                return section.body
        # Such a line stands around the title, or in a first section of formalities. A later one may be an example.
        for section in self.sections:
            if section.level > 1 and not re.match(_FORMAL_HEADING, _plain_heading(section)):
                break
            if line := re.search(rf"(?im)^[ \t>*_#|+-]*{key}[*_ \t]*[:|][*_ \t]*(.+)", section.body):
                return line[1].strip("| \t")
        return ""

    @cached_property
    def decision(self) -> str:
        """What was decided, without the consequences below it. Empty if no heading says where that is."""
        for pattern in _DECISION_HEADINGS:
            for index, first in enumerate(self.sections):
                if first.level < 2 or not re.fullmatch(pattern, _plain_heading(first)):
                    continue
                parts = [first.body]
                for section in self.sections[index + 1 :]:
                    if section.level <= first.level or re.search("consequences|confirmation", _plain_heading(section)):
                        break
                    parts += [f"{'#' * section.level} {section.heading}", section.body]
                return "\n\n".join(filter(None, parts))
        return ""

    @property
    def background(self) -> str:
        """All that a record says besides its decision, without the headings and the lines that every record has."""
        texts = [section.body for section in self.sections if _plain_heading(section) not in ("status", "date")]
        return re.sub(_FORMAL_LINE, "", "\n\n".join(text for text in texts if text not in self.decision))


def _plain_heading(section: MarkdownSection) -> str:
    return section.heading.lower().strip("*_:.0123456789 \t")


def classify(path: PurePath, text: DocumentText) -> DocumentKind:
    """`path` is relative, since a project may itself lie below a folder named "adr"."""
    place = find_place(path)
    kind = PLACES[place] if place else _classify_by_looks(path, text)
    # Serena's, and the rule that `setup` writes.
    if path.stem == "memory_maintenance" or (place and path.stem == "ralph-mem"):
        return DocumentKind.TOOLS_OWN
    # A README is a document like any other outside the known places, and where a record has a folder of its own.
    has_own_folder = kind is DocumentKind.DECISION and re.match(_NUMBERED_NAME, path.parent.name)
    if re.fullmatch(_TEMPLATE_NAME, path.stem) or (place and path.stem.lower() in _INDEX_NAMES and not has_own_folder):
        return DocumentKind.TEMPLATE
    if kind is DocumentKind.DECISION and re.fullmatch(_PLACEHOLDER, text.heading):
        return DocumentKind.TEMPLATE
    if kind is DocumentKind.DECISION and text.is_retired:
        return DocumentKind.RETIRED
    # That is Cline's convention. Claude Code always loads such a rule.
    if text.fields.get("paths") == [] and (place is None or ".clinerules" in path.parts):
        return DocumentKind.SWITCHED_OFF
    return kind


def find_place(path: PurePath) -> str | None:
    """The key of `PLACES` that fits a relative path."""
    return next((place for place in PLACES if matches(f"**/{place}", path.as_posix())), None)


def _classify_by_looks(path: PurePath, text: DocumentText) -> DocumentKind:
    if any(key in text.fields for key in _GLOB_KEYS):
        return DocumentKind.RULE
    signs = (re.match(_NUMBERED_NAME, path.name), text.find_value("status"))
    if (any(signs) and re.search(_ONE_DECISION, text.body)) or (all(signs) and text.decision):
        return DocumentKind.DECISION
    return DocumentKind.WRITE_UP


def split_front_matter(data: bytes) -> tuple[Fields, str]:
    """The fields, with keys in lower case, and the body."""
    data = Text(data).data.replace(b"\r\n", b"\n")
    found = front_matter_outline(data)
    if found is None:
        return {}, readable(data)
    span, body_start = found
    source = data[span.start : span.end]
    # A title may stand above the front matter.
    above, _, _ = data[: span.start].rpartition(b"---")
    body = readable(above.rstrip(b"-") + data[body_start:])
    try:
        return front_matter.load(source), body
    except ValueError:
        return _parse_lines(readable(source)), body


def _parse_lines(source: str) -> Fields:
    """Split each line at its first colon. Editors write front matter that is not YAML, such as `globs: *.ts`."""
    fields: Fields = {}
    key = None
    for line in source.split("\n"):
        if pair := re.fullmatch(r"([\w-]+)[ \t]*:(.*)", line):
            key, value = pair[1].lower(), pair[2].strip()
            is_list = value.startswith("[") and value.endswith("]")
            fields[key] = split_list(value[1:-1]) if is_list else _unquote(value) or None
        elif key and (item := re.fullmatch(r"\s*-\s+(.*)", line)):
            if not isinstance(fields[key], list):
                fields[key] = []
            fields[key].append(_unquote(item[1]))
    return fields


def split_list(value: object) -> list[str]:
    """The items of a list, or of a text with commas between them. A comma inside `{a,b}` separates nothing."""
    texts = [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]
    items = [_unquote(item) for text in texts for item in re.findall(r"(?:\{[^{}]*\}|[^,])+", text)]
    return [item for item in items if item]


def _unquote(text: str) -> str:
    return text.strip().strip("\"'").strip()
