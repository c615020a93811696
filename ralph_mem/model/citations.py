"""What a memory names in the repository: cited files, paths and code names in its text, and what it says of them."""

import re
from typing import NamedTuple

from ralph_mem.model.memory import Memory

# Web frameworks start a name with [id], [[...slug]] or (group).
_ROUTE = r"\[[\w.=-]++\]|\[\[[\w.=-]++\]\]|\([\w.-]++\)"
_PATH_LIKE = re.compile(
    r"(?<![\w./:@~\\-])"  # not in the middle of a word, an absolute path or an address
    r"[\w.-]*+"  # the first name
    rf"(?:(?:/(?:{_ROUTE}|[\w.@+$-])[\w.@+$-]*+)++"  # then further names, each after a slash
    r"|(?<=[\w.])(?![\w.-]*://))"  # or none, unless the name is a URL's scheme
)
_PATH_WITH_LINES = r"(?P<path>.+):(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?"

SHORTEST_NAME = 4
_NAME = r"""(?x)
    (`?) (?<![\w/\\-]) ([A-Za-z_][A-Za-z0-9_]*+)
    # It is no part of a path, an option or a file's name.
    (?! [\w/\\-] | \.(?:\w{1,2}|json|ya?ml|toml|tsx|jsx|swift|dart|java|cpp|txt)\b )
    ([(`]?)
"""
_SENTENCE_END = r"[.!?;]\s|\n"
_CONTEXT_CHARACTERS = 70
# What stands before something that the memory wants gone, or knows to be.
_BEFORE_UNWANTED = r"""(?ix)
    (?: (?:never|not|n't|avoid|stop|no\ longer)\ (?:\w+\ (?:or\ )?)?
        (?:commit|check(?:ing)?\ in|track|push|add|(?:re-?)?creat|restor|re-?introduc|bring|us[ei]|import|ship)\w*
      | \b(?:remov|delet|dropp?|deprecat|retir|renam|replac|mov)(?:e|ed|ing)?
      | instead\ of | rather\ than | in\ place\ of | formerly | previously | \bold | \bno
    )
    (?: \W+ (?:the|an?|old|legacy|unused|obsolete|dead|file|folder|function|method|class|back|to|from)
      | \W+ [\w./-]+ `? (?:,|\ and|\ or)
    )* \W*$
"""
_AFTER_UNWANTED = r"""(?ix)
    [^\w.]* (?:\w+\ )?
    (?: (?:was|were|is|are|has\ been|have\ been|got)\ (?:now\ |since\ )?
        (?: removed|deleted|dropped|deprecated|retired|renamed|replaced|moved
          | gone|obsolete|no\ longer|not\ found|missing )
      | (?:does|did|do)(?:\ not|n't)\ exist | no\ longer\ exists
      | (?:must|should|may)\ (?:not|never)\ (?:exist|be\ (?:committed|checked\ in|tracked|pushed|used|added|created))
      | (?:stays?\ )? out\ of\ (?:git|version\ control|the\ repo)
    )
"""
# The same of a file that is named elsewhere, or only cited.
_UNWANTED_FILE = r"""(?ix)
    (?:never|not|n't)\ (?:\w+\ or\ )? (?:commit|track|(?:re-?)?create|restore|re-?add|re-?introduce)
    \ (?:it|them|this\ (?:file|folder)|these\ files) (?:\s*$|[,.:;!]|\ again|\ to\ git)
"""
# "Never call it." forbids the name, and "never call it twice" relies on it.
_FORBIDDEN_CALL = r"(?i)(?:never|not|n't|avoid) call(?:ing)? \W*$"
_END_OF_CLAUSE = r"(?i)[`()]*\s*(?:$|[,.:;]|again|any ?more)"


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
        return cls(match["path"], int(match["first"]), int(match["last"]) if match["last"] else None)

    def __str__(self) -> str:
        return self.path + (f":{self.first}" if self.first else "") + (f"-{self.last}" if self.last else "")


def cited_paths(memory: Memory) -> list[str]:
    """The paths that a memory cites, then those in its text, each once. A package's pin cites the package."""
    named = [Citation.parse(citation).path.removeprefix("./").rstrip("/") for citation in memory.files]
    in_text = paths_in(memory.content)
    if memory.in_package and (folder := memory.origin):
        in_text = [f"{folder}/{path.removeprefix(f'{folder}/')}" for path in in_text if path != folder]
        in_text += [folder] if memory.pinned else []
    return list(dict.fromkeys([*named, *in_text]))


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


def names_in(text: str) -> list[str]:
    """The words that are written as code: in backticks, called, or in snake_case or camelCase."""
    names = []
    for opening, name, closing in re.findall(_NAME, text):
        is_marked = closing == "(" or (opening and closing)
        is_compound = "_" in name.strip("_") or not (name[1:].islower() or name.isupper())
        if len(name) >= SHORTEST_NAME and (is_marked or is_compound):
            names.append(name)
    return list(dict.fromkeys(names))


def expects_absence(text: str, word: str) -> bool:
    """Whether the text forbids this path or name, or reports that it is gone. Its absence is then no surprise."""
    if re.search(_UNWANTED_FILE, text):
        return True
    for match in re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", text):
        before = re.split(_SENTENCE_END, text[max(0, match.start() - _CONTEXT_CHARACTERS) : match.start()])[-1]
        after = text[match.end() : match.end() + _CONTEXT_CHARACTERS]
        if re.search(_BEFORE_UNWANTED, before) or re.match(_AFTER_UNWANTED, after):
            return True
        if re.search(_FORBIDDEN_CALL, before) and re.match(_END_OF_CLAUSE, after):
            return True
    return False
