"""From words to the stems that the index holds.

English is stemmed by SQLite, which is loaded anyway. PyStemmer is loaded only for a word in another script.
"""

import sqlite3
from collections.abc import Iterable

from ralph_mem.text.words import STOP_WORDS

# By the first word of a letter's Unicode name.
_LANGUAGES = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_SCHEMA = """
    CREATE VIRTUAL TABLE words USING fts5 (text, tokenize='porter ascii', content='', columnsize=0);
    CREATE VIRTUAL TABLE stems USING fts5vocab (words, instance)
"""


class Stemmer:
    """It remembers each word's stem. A call for many new words costs little more than a call for one."""

    def __init__(self) -> None:
        self._stems = {word: word for word in STOP_WORDS}
        self._database: sqlite3.Connection | None = None

    def __del__(self) -> None:
        if self._database:
            self._database.close()

    def stems(self, words: list[str]) -> list[str]:
        self.learn(words)
        return [self._stems[word] for word in words]

    def learn(self, words: Iterable[str]) -> None:
        english = []
        by_language: dict[str, list[str]] = {}
        for word in set(words).difference(self._stems):
            self._stems[word] = word
            if word.isascii():
                if word.isalpha():
                    english.append(word)
            elif language := _language_of(word):
                by_language.setdefault(language, []).append(word)
        if english:
            self._stems.update(zip(english, self._english_stems(english), strict=True))
        for language, foreign in by_language.items():
            self._stems.update(zip(foreign, _foreign_stems(language, foreign), strict=True))

    def _english_stems(self, words: list[str]) -> list[str]:
        """SQLite offers its stemmer only inside FTS5, so the words go into a table and are read back."""
        if self._database is None:
            self._database = sqlite3.connect(":memory:", check_same_thread=False)
            self._database.executescript(_SCHEMA)
        self._database.execute("INSERT INTO words (rowid, text) VALUES (1, ?)", (" ".join(words),))
        stems = [stem for (stem,) in self._database.execute("SELECT term FROM stems ORDER BY offset")]
        self._database.rollback()
        return stems


def _language_of(word: str) -> str | None:
    import unicodedata

    script, _, _ = unicodedata.name(word[0], "").partition(" ")
    return _LANGUAGES.get(script)


def _foreign_stems(language: str, words: list[str]) -> list[str]:
    import Stemmer as snowball  # noqa: N813

    stems = snowball.Stemmer(language).stemWords(words)
    return [stem or word for stem, word in zip(stems, words, strict=True)]
