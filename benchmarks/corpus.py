"""Made-up memories of about 250 characters, with words as unevenly spread as in real language."""

import random
from itertools import accumulate

_STOP_WORDS = "the a to of in is and for with when not on it be that must use run before after".split()
_SYLLABLES = "ba co de fi gu ha ki lo mu ne or pa qui re sa ti ul ve wo xa yn zo tra ble con str".split()
_VOCABULARY_SIZE = 30_000
_MAX_CHARACTERS = 255
_QUERY_WORDS = 5
_SECTIONS = ("Patterns", "Decisions", "Fixes", "Context")


class Corpus:
    def __init__(self, seed=1):
        self.rng = random.Random(seed)
        # A dict drops repeats and, unlike a set, has the same order in every run.
        words = {}
        while len(words) < _VOCABULARY_SIZE:
            syllables = self.rng.choices(_SYLLABLES, k=self.rng.randint(2, 4))
            words["".join(syllables)] = None
        # Zipf's law, with the stop words at the top.
        self.words = _STOP_WORDS + list(words)
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def _draw(self, count):
        return self.rng.choices(self.words, cum_weights=self._weights, k=count)

    def text(self):
        """A sentence in which one word is an identifier, a path, or not ASCII."""
        words = self._draw(40)
        first, second = self.rng.sample(self.words[20:2000], 2)
        weights_by_word = {
            first + second.title(): 30,
            f"{first}_{second}": 30,
            f"src/{first}/{second}.py": 30,
            "Größe": 5,
            "寸法の単位": 5,
        }
        special_word = self.rng.choices(list(weights_by_word), list(weights_by_word.values()))[0]
        words[self.rng.randrange(30)] = special_word
        cut_text = " ".join(words)[:_MAX_CHARACTERS]
        whole_words = cut_text.rpartition(" ")[0]
        return f"{whole_words}."

    def query(self):
        """Five words, drawn as they occur in the memories, and none of them a stop word."""
        distinct_words = dict.fromkeys(self._draw(40))
        words = [word for word in distinct_words if word not in _STOP_WORDS]
        return " ".join(words[:_QUERY_WORDS])

    def write_memories(self, root, count):
        path = root / ".ralph/agent/memories.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        seconds = 1_790_000_000
        with path.open("w", encoding="utf-8") as file:
            file.write("# Memories\n")
            for section in _SECTIONS:
                file.write(f"\n## {section}\n")
                for _ in range(count // len(_SECTIONS)):
                    seconds -= self.rng.randint(1, 300)
                    tags = ", ".join(self.rng.sample(self.words[20:220], 2))
                    file.write(f"\n### mem-{seconds}-{self.rng.getrandbits(16):04x}\n> {self.text()}\n")
                    file.write(f"<!-- tags: {tags} | created: 2026-{self.rng.randint(1, 9):02}-15 -->\n")
        return path
