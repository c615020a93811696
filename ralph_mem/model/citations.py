"""How a memory names a file: as a citation, or as a path in its text."""

import re
from typing import NamedTuple

from ralph_mem.model.memory import Memory

_PATH_LIKE = re.compile(
    r"(?<![\w./:@~\\-])"  # not in the middle of a word, an absolute path or an address
    r"[\w.-]*+"  # the first name
    r"(?:(?:/[\w.@+-]++)++"  # then further names, each after a slash
    r"|(?<=\w)(?![\w.-]*://))"  # or none, unless the name is a URL's scheme
)
_PATH_WITH_LINES = r"(?P<path>.+):(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?"


class Citation(NamedTuple):
    """A file, or some of its lines: PATH, PATH:LINE or PATH:FIRST-LAST."""

    path: str
    first: int | None = None
    last: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Citation":
        match = re.fullmatch(_PATH_WITH_LINES, text)
        if not match:
            return cls(text)
        if not match["last"]:
            return cls(match["path"], int(match["first"]))
        return cls(match["path"], int(match["first"]), int(match["last"]))

    def __str__(self) -> str:
        text = self.path
        if self.first:
            text += f":{self.first}"
        if self.last:
            text += f"-{self.last}"
        return text


def cited_paths(memory: Memory) -> list[str]:
    """The paths that a memory cites, then those in its text, each once."""
    named = [Citation.parse(citation).path.removeprefix("./").rstrip("/") for citation in memory.files]
    return list(dict.fromkeys([*named, *paths_in(memory.content)]))


def paths_in(text: str) -> list[str]:
    """The words that could be paths. Only the repository's history can say which of them are."""
    paths = []
    for word in text.split():
        # A dot at the end of a word only ends a sentence.
        has_separator = "/" in word or "." in word[:-1]
        if not has_separator or "://" in word:
            continue
        for match in _PATH_LIKE.findall(word):
            path = match.rstrip(".").removeprefix("./")
            is_folder = word.partition(f"{match}/")[1] != ""
            if "/" in path or "." in path or (path and is_folder):
                paths.append(path)
    return list(dict.fromkeys(paths))
