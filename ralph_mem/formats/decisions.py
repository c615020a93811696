"""Reading a decision record, in MADR's form or in Nygard's."""

import re

from ralph_mem.formats.fields import Fields, as_text
from ralph_mem.formats.sections import Section, sections_of, title_in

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
            if _name_of(section) == key:
                return section.body
        line = rf"(?im)^[ \t>*_#|+-]*{key}[*_ \t]*[:|][*_ \t]*(.+)"
        if match := re.search(line, self._opening()):
            return match[1].strip("| \t")
        return ""

    def background(self, decided: str) -> str:
        """All else that it says, without the headings and the lines that every record has."""
        texts = [section.body for section in self._sections if _name_of(section) not in ("status", "date")]
        return re.sub(_FORMALITY, "", "\n\n".join(text for text in texts if text not in decided))

    def _opening(self) -> str:
        """What stands around the title, and in a first section of formalities. A later line may be an example."""
        texts = []
        for section in self._sections:
            if section.level > 1 and not re.search(_FORMAL_HEADING, _name_of(section)):
                break
            texts.append(section.body)
        return "\n".join(texts)

    def decision(self) -> str | None:
        """What was decided, without the consequences below it. None if no heading says where that is."""
        for pattern in _DECISION_HEADINGS:
            for number, section in enumerate(self._sections):
                if section.level > 1 and re.fullmatch(pattern, _name_of(section)):
                    return self._with_subsections(number) or None
        return None

    def _with_subsections(self, number: int) -> str:
        first = self._sections[number]
        parts = [first.body]
        for section in self._sections[number + 1 :]:
            if section.level <= first.level or re.search("consequences|confirmation", _name_of(section)):
                break
            parts += [f"{'#' * section.level} {section.heading}", section.body]
        return "\n\n".join(filter(None, parts))


def _name_of(section: Section) -> str:
    return section.heading.lower().strip("*_:.0123456789 \t")
