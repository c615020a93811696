"""Made-up memories of about 250 characters, with words as unevenly spread as in real language."""

import random
from itertools import accumulate

_COMMON = "the a to of in is and for with when not on it be that must use run before after".split()
_SYLLABLES = "ba co de fi gu ha ki lo mu ne or pa qui re sa ti ul ve wo xa yn zo tra ble con str".split()
_VOCABULARY_SIZE = 30_000
_SECTIONS = ("Patterns", "Decisions", "Fixes", "Context")


class Corpus:
    def __init__(self, seed=1):
        self.rng = random.Random(seed)
        words = {}
        while len(words) < _VOCABULARY_SIZE:
            words["".join(self.rng.choices(_SYLLABLES, k=self.rng.randint(2, 4)))] = None
        # Zipf's law, with the stop words at the top.
        self.words = _COMMON + list(words)
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def _draw(self, count):
        return self.rng.choices(self.words, cum_weights=self._weights, k=count)

    def text(self):
        words = self._draw(40)
        first, second = self.rng.sample(self.words[20:2000], 2)
        flourishes = [first + second.title(), f"{first}_{second}", f"src/{first}/{second}.py", "Größe", "寸法の単位"]
        words[self.rng.randrange(30)] = self.rng.choices(flourishes, [30, 30, 30, 5, 5])[0]
        return " ".join(words)[:255].rpartition(" ")[0] + "."

    def query(self):
        """Five words, drawn as they occur in the memories, and none of them a stop word."""
        return " ".join([word for word in dict.fromkeys(self._draw(40)) if word not in _COMMON][:5])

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
