"""How a memory names a file: as a citation, or as a path in its text."""

import re
from typing import NamedTuple

_PATH_LIKE = re.compile(r"(?<![\w./:@~\\-])[\w.-]*+(?:(?:/[\w.@+-]++)++|(?<=\w)(?![\w.-]*://))")


class Citation(NamedTuple):
    path: str
    first: int | None = None
    last: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Citation":
        match = re.fullmatch(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", text)
        if not match:
            return cls(text)
        return cls(match[1], int(match[2]), int(match[3]) if match[3] else None)

    def __str__(self) -> str:
        return self.path + (f":{self.first}" if self.first else "") + (f"-{self.last}" if self.last else "")


def paths_in(text: str) -> list[str]:
    """The words that could be paths. Only the repository's history can say which of them are."""
    words = (word for word in text.split() if "://" not in word and ("/" in word or "." in word[:-1]))
    found = (match.rstrip(".").removeprefix("./") for word in words for match in _PATH_LIKE.findall(word))
    return [path for path in dict.fromkeys(found) if "/" in path or "." in path]
