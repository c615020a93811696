"""Cutting a prompt or a failed command's output into the parts that could each call for a memory.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import re

from ralph_mem.text.words import sentence_spans, stem, telling_stems, words

# Of a longer text, half of this is read from each end.
_MAX_CHARACTERS = 100_000
# Up to this many words are taken for one request, which is judged as a whole.
_SHORT_TEXT = 30
# Past that, some memory shares a few words with the whole by chance, and so it does with one of many pasted lines.
_PASTED_TRUST = 0.45
_WITH_COMMAND_TRUST = 0.6
_LINE_TRUST = 0.7
# A memory that has the name of what is missing needs no other word, if that name is rare.
_NAME_TRUST = 1.3
# Past this many lines, those that complain are judged without the others too.
_FEW_LINES = 8
_MAX_COMMAND_CHARACTERS = 300
_CLAUSE_END = r"[,;:\n]|[.!?&+]\s|\s(?:and|then|plus)\s"
# A longer task has something pasted in it, of which a short clause would match some memory by chance.
_MAX_LIST_CHARACTERS = 1000
# The share of a sentence's chunks that are plain words, if a person wrote it.
_PLAIN_SHARE = 0.7

# Of a long output, the lines that complain are kept, and this many others from each end.
_EDGE_LINES = 8
_MOST_COMPLAINTS = 12
_LONGEST_LINE = 300
# Of a longer one, half of this many lines are read from each end.
_MOST_LINES = 8000
_SIGNS_OF_FAILURE = (
    *("error", "fail", "fatal", "panic", "exception", "traceback", "abort", "segmentation fault", "killed", "err!"),
    *("cannot ", "can't ", "could not", "couldn't", "unable to", "not found", "no such ", "not allowed", "denied"),
    *("refused", "rejected", "timed out", "out of memory", "already in use", "no space left", "undefined ", "***"),
    *("invalid ", "unknown ", "unrecognized ", "unexpected ", "missing ", "exit code", "exit status"),
)
# Lines of a command that passed may have those words too.
_SIGNS_OF_SUCCESS = (
    " 0 fail",
    " 0 error",
    " no error",
    "failures: 0",
    "errors: 0",
    "failed: 0",
    "exit code: 0",
    " warning",
)
# What stands before or after the name of something that is missing.
_BEFORE_NAME = (
    *("no module named ", "cannot find module ", "cannot find package ", "cannot import name ", "can't resolve "),
    *("could not resolve ", "unable to locate package ", "undefined reference to ", "unresolved import ", "keyerror: "),
    *("no such table: ", "no such column: ", "no such module ", "has no attribute ", "cannot load such file -- "),
)
_AFTER_NAME = (": command not found", " is not defined")
_AROUND_NAME = "\"'`\u2018\u2019.,;:()"
_PASSING_ENDS = (" ok", " passed", "%]")


class Part:
    def __init__(self, stems: list[str], trust: float) -> None:
        #: In their order, without stop words.
        self.stems = stems
        #: What the evidence from this part is multiplied by.
        self.trust = trust


def split_prompt(text: str) -> list[Part]:
    """For what a person typed. Each of their sentences counts in full, wherever it stands among what they pasted."""
    text = _shorten(text)
    if len(text.split(maxsplit=_SHORT_TEXT)) <= _SHORT_TEXT and "\n" not in text.strip():
        return _make_parts([(text, 1.0)])
    distinct_lines = "\n".join(dict.fromkeys(text.splitlines()))
    sentences = [distinct_lines[start:end].rstrip() for start, end in sentence_spans(distinct_lines)]
    sentences = list(filter(None, sentences))
    pieces = [(text, _PASTED_TRUST)]
    for number, sentence in enumerate(sentences):
        # A question stands before or after what was pasted, and may be full of names from it.
        is_at_an_end = number in (0, len(sentences) - 1) and not sentence[0].isspace()
        for stretch in _stretches(sentence):
            pieces.append((stretch, 1.0 if is_at_an_end or _is_prose(stretch) else _PASTED_TRUST))
    return _make_parts(pieces)


def split_clauses(task: str) -> list[Part]:
    """For a task that lists several things to do, as "add the rate, tests, changelog" does."""
    clauses = re.split(_CLAUSE_END, task) if len(task) <= _MAX_LIST_CHARACTERS else []
    return _make_parts([(clause, 1.0) for clause in clauses]) if len(clauses) > 1 else []


def split_failure(command: str, output: str) -> list[Part]:
    """For a command that failed. Its own words only support the output's, since one command fails in many ways."""
    every_line = _distinct_lines(output)
    complaining = complaints(output)
    lines = list(dict.fromkeys([*every_line[:_EDGE_LINES], *every_line[-_EDGE_LINES:], *complaining]))
    whole = telling_stems("\n".join(lines))
    parts = [Part(whole, 1.0), Part(telling_stems(command[:_MAX_COMMAND_CHARACTERS]) + whole, _WITH_COMMAND_TRUST)]
    if len(lines) > _FEW_LINES:
        parts.append(Part(telling_stems("\n".join(complaining)), 1.0))
    parts += [Part(telling_stems(line), _LINE_TRUST) for line in lines]
    if name := missing_name(output):
        parts.append(Part(telling_stems(name), _NAME_TRUST))
    return [part for part in parts if part.stems]


def missing_name(text: str) -> str | None:
    """What an error says is missing. All errors of its sort have the same other words."""
    lowered = _shorten(text).lower()
    names = [lowered.partition(words)[2].split(maxsplit=1)[:1] for words in _BEFORE_NAME if words in lowered]
    names += [lowered.partition(words)[0].rsplit(maxsplit=1)[-1:] for words in _AFTER_NAME if words in lowered]
    return names[0][0].strip(_AROUND_NAME) if names and names[0] else None


def names_another(text: str, name: str) -> bool:
    """Whether a text quotes such an error about something else, and does not have the name."""
    return name not in text.lower() and missing_name(text) is not None


def split_names(names: list[str]) -> list[Part]:
    """For the names of files, each of which stands by itself."""
    return _make_parts([(name, 1.0) for name in dict.fromkeys(names)])


def search_stems(text: str) -> tuple[str, ...]:
    """The distinct stems of a search. Stop words count only where there is nothing else."""
    text = _shorten(text)
    return tuple(dict.fromkeys(telling_stems(text) or map(stem, words(text))))


def distinct_stems(parts: list[Part]) -> list[str]:
    return list(dict.fromkeys(each for part in parts for each in part.stems))


def complaints(output: str) -> list[str]:
    """The first few lines that speak of a failure."""
    lines = _distinct_lines(output)
    text = "\n".join(lines).lower()
    # Few signs occur at all, and looking for those alone keeps a long output quick.
    signs = [sign for sign in _SIGNS_OF_FAILURE if sign in text]
    found = []
    for line in lines:
        lowered = f" {line.lower().rstrip()}"
        if not any(sign in lowered for sign in signs) or any(sign in lowered for sign in _SIGNS_OF_SUCCESS):
            continue
        if "fail" in lowered or not lowered.endswith(_PASSING_ENDS):
            found.append(line)
        if len(found) == _MOST_COMPLAINTS:
            break
    return found


def _make_parts(pieces: list[tuple[str, float]]) -> list[Part]:
    return [Part(stems, trust) for text, trust in pieces if (stems := telling_stems(text))]


def _shorten(text: str) -> str:
    if len(text) <= _MAX_CHARACTERS:
        return text
    half = _MAX_CHARACTERS // 2
    return f"{text[:half]}\n{text[-half:]}"


def _stretches(sentence: str) -> list[str]:
    """A short sentence itself, or else overlapping stretches of it that are short. The last ends where it does."""
    chunks = sentence.split()
    if len(chunks) <= _SHORT_TEXT:
        return [sentence]
    length = _SHORT_TEXT // 2
    starts = [*range(0, len(chunks) - length, length // 2), len(chunks) - length]
    return [" ".join(chunks[start : start + length]) for start in starts]


def _is_prose(sentence: str) -> bool:
    chunks = [chunk.strip(",.;:?!\"'`()").replace("'", "") for chunk in sentence.split()]
    plain = [chunk for chunk in chunks if chunk.isalpha()]
    return not sentence[0].isspace() and len(plain) >= _PLAIN_SHARE * len(chunks)


def _distinct_lines(output: str) -> list[str]:
    lines = output.splitlines()
    half = _MOST_LINES // 2
    read = lines[:half] + lines[half:][-half:]
    return list(dict.fromkeys(line[:_LONGEST_LINE] for line in read if line.strip()))
