"""The stems of a question, a prompt or a command's output, in the parts that could each call for a memory.

The lines of a command's output that tell what went wrong.
"""

import re

from ralph_mem.text.stems import Stemmer
from ralph_mem.text.words import STOP_WORDS, words

# Of a longer text, half of this is read from each end.
_MAX_CHARACTERS = 100_000
# Up to this many words are taken for one request, which is judged as a whole.
_SHORT_TEXT = 30
# Past that, some memory shares a few words with the whole by chance, and so it does with one of many pasted lines.
_PASTED_TRUST = 0.45
_WITH_COMMAND_TRUST = 0.6
_LINE_TRUST = 0.7
# Past this many lines, those that complain are judged without the others too.
_FEW_LINES = 8
_MAX_COMMAND_CHARACTERS = 300
_SENTENCE_END = r"(?<=[.?!])\s+|[。？！]"  # noqa: RUF001
# The share of a sentence's chunks that are plain words, if a person wrote it.
_PLAIN_SHARE = 0.7


class Part:
    def __init__(self, stems: list[str], trust: float) -> None:
        #: In their order, without stop words.
        self.stems = stems
        #: What the evidence from this part is multiplied by.
        self.trust = trust


def parts_of_request(text: str) -> list[Part]:
    """For what a person typed. Each of their sentences counts in full, wherever it stands among what they pasted."""
    text = _bounded(text)
    whole = _telling_words(text)
    if len(text.split(maxsplit=_SHORT_TEXT)) <= _SHORT_TEXT and "\n" not in text.strip():
        return _stemmed([(whole, 1.0)])
    pieces = [(whole, _PASTED_TRUST)]
    sentences = _sentences(text)
    for number, sentence in enumerate(sentences):
        # A question stands before or after what was pasted, and may be full of names from it.
        is_at_an_end = number in (0, len(sentences) - 1) and not sentence[0].isspace()
        for stretch in _stretches(sentence):
            trust = _PASTED_TRUST
            if is_at_an_end or _is_prose(stretch):
                trust = 1.0
            pieces.append((_telling_words(stretch), trust))
    return _stemmed(pieces)


def parts_of_failure(command: str, output: str) -> list[Part]:
    """For a command that failed. Its own words only support the output's, since one command fails in many ways."""

    complaining = complaints(output)
    lines = list(dict.fromkeys([*ends(output), *complaining]))
    whole = _telling_words("\n".join(lines))
    pieces = [(whole, 1.0), (_telling_words(command[:_MAX_COMMAND_CHARACTERS]) + whole, _WITH_COMMAND_TRUST)]
    if len(lines) > _FEW_LINES:
        pieces.append((_telling_words("\n".join(complaining)), 1.0))
    pieces += [(_telling_words(line), _LINE_TRUST) for line in lines]
    return _stemmed(pieces)


def parts_of_names(names: list[str]) -> list[Part]:
    """For the names of files, each of which stands by itself."""
    return _stemmed([(_telling_words(name), 1.0) for name in dict.fromkeys(names)])


def stems_of_query(text: str) -> tuple[str, ...]:
    """The distinct stems of a search. Stop words count only where there is nothing else."""
    text = _bounded(text)
    return tuple(dict.fromkeys(Stemmer().stems(_telling_words(text) or words(text))))


def distinct_stems(parts: list[Part]) -> list[str]:
    return list(dict.fromkeys(stem for part in parts for stem in part.stems))


def _bounded(text: str) -> str:
    if len(text) <= _MAX_CHARACTERS:
        return text
    half = _MAX_CHARACTERS // 2
    return f"{text[:half]}\n{text[-half:]}"


def _sentences(text: str) -> list[str]:
    sentences = []
    for line in dict.fromkeys(text.splitlines()):
        sentences += re.split(_SENTENCE_END, line)
    return [sentence for sentence in sentences if sentence.strip()]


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


def _telling_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


def _stemmed(pieces: list[tuple[list[str], float]]) -> list[Part]:
    stemmer = Stemmer()
    stemmer.learn(word for piece, _ in pieces for word in piece)
    return [Part(stemmer.stems(piece), trust) for piece, trust in pieces if piece]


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
_PASSING_ENDS = (" ok", " passed", "%]")


def complaints(output: str) -> list[str]:
    """The first few lines that speak of a failure."""
    lines = _lines(output)
    text = "\n".join(lines).lower()
    # Few signs occur at all, and looking for those alone keeps a long output quick.
    signs = [sign for sign in _SIGNS_OF_FAILURE if sign in text]
    found = []
    for line in lines:
        if _complains(f" {line.lower().rstrip()}", signs):
            found.append(line)
            if len(found) == _MOST_COMPLAINTS:
                break
    return found


def ends(output: str) -> list[str]:
    """The first and the last few lines."""
    lines = _lines(output)
    return lines[:_EDGE_LINES] + lines[_EDGE_LINES:][-_EDGE_LINES:]


def _lines(output: str) -> list[str]:
    lines = output.splitlines()
    half = _MOST_LINES // 2
    read = lines[:half] + lines[half:][-half:]
    return list(dict.fromkeys(line[:_LONGEST_LINE] for line in read if line.strip()))


def _complains(line: str, signs: list[str]) -> bool:
    if not any(sign in line for sign in signs) or any(sign in line for sign in _SIGNS_OF_SUCCESS):
        return False
    return "fail" in line or not line.endswith(_PASSING_ENDS)
