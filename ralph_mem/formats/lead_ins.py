"""The words that lead into a list, such as "Never do these:". Without them an item may say the opposite."""

import re

_LONGEST = 300
# A whole line in bold or italics, or a heading below the level of entries.
_STANDS_OUT = r"\s*(?:#{4,6}\s+.+|(\*\*|__|\*|_).+\1:?)\s*"
_SENTENCE_END = r"(?<=[.!?])\s+"
_BAN = r"(?i)\b(?:never|not|no|avoid\w*|don['\u2019]?ts?|forbid\w*|prohibit\w*|ban(?:ned)?|anti-?patterns?)\b"


def lead_in_of(paragraph: list[str], *, touches_list: bool) -> str | None:
    """The last sentence of the lines above a list, ending in a colon. None if they do not lead into it."""
    if paragraph[-1].lstrip().startswith("|"):
        return None  # A table.
    if stands_out(paragraph[-1]):
        text = paragraph[-1]
    else:
        text = re.split(_SENTENCE_END, " ".join(paragraph).strip())[-1]
        if not (touches_list or text.rstrip("*_").endswith((":", "\uff1a")) or re.search(_BAN, text)):
            return None
    words = " ".join(text.split()).strip("#*_:\uff1a. ")
    if not words:
        return None
    if len(words) > _LONGEST:
        words = f"{words[: _LONGEST // 2]} … {words[-_LONGEST // 2 :]}"
    return f"{words}:"


def is_all_of(lead_in: str, text: str) -> bool:
    """Whether a lead-in has every word of the text that it was taken from."""
    return re.findall(r"[^\W_]+", lead_in) == re.findall(r"[^\W_]+", text)


def stands_out(line: str) -> bool:
    return re.fullmatch(_STANDS_OUT, line) is not None


def bears_on_meaning(title: str | None) -> bool:
    """Whether a text must not be read without this title. Ralph reads no titles, so it is given these in the text."""
    if not title:
        return False
    return title.endswith(":") or re.search(_BAN, title) is not None


def with_title(content: str, title: str | None) -> str:
    """An entry's quoted text, where `title` stands in its heading."""
    if bears_on_meaning(title):
        return f"{title}\n{content}"
    return content


def without_title(quoted: str, title: str | None) -> str:
    """The inverse of `with_title`."""
    first_line, _, rest = quoted.partition("\n")
    if rest.strip() and first_line.rstrip() == title and bears_on_meaning(title):
        return rest
    return quoted
