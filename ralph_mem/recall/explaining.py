"""In words, why `prime` gave each memory, and which came closest without passing the floor."""

from collections.abc import Sequence
from operator import attrgetter

from ralph_mem.formats import render
from ralph_mem.index.stemming import Stemmer
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.masking import masked
from ralph_mem.model.memory import Memory
from ralph_mem.model.paths import with_folders
from ralph_mem.model.words import words
from ralph_mem.recall.pipeline import Recalled
from ralph_mem.recall.ranking import Hit
from ralph_mem.recall.rarity import rarity

_CLOSEST = 3
_MOST_WORDS = 8


def explanation(given: list[Memory], recalled: Recalled, files: Sequence[str], focus: Memory | None) -> str:
    hits = {hit.memory.id: hit for hit in recalled.hits}
    lines = ["Nothing was given."]
    if given:
        lines = ["Why these:"]
    for memory in given:
        reasons = []
        if focus and memory.id == focus.id:
            reasons.append("the focus")
        if memory.pinned:
            reasons.append("pinned")
        hit = hits.get(memory.id)
        if hit and hit.evidence:
            reasons.append(_evidence(hit, files))
        lines.append(f"  {memory.id}: {'; '.join(reasons) or 'no task was named, so it ranks by its votes and age'}")
    missed = [hit for hit in recalled.below_floor if not hit.memory.pinned]
    if missed:
        lines.append(f"Closest without passing the floor of {recalled.needed:.2f}:")
    for hit in sorted(missed, key=attrgetter("evidence"), reverse=True)[:_CLOSEST]:
        lines.append(f"  {hit.memory.id} ({render.label(hit.memory)}): {_evidence(hit, files)}")
    return render.printable("\n".join(lines)) + "\n"


def _evidence(hit: Hit, files: Sequence[str]) -> str:
    places = set(with_folders(files))
    grounds = [f"citing {path}" for path in cited_paths(masked(hit.memory)) if path in places][:_CLOSEST]
    if shared := _shared_words(hit):
        grounds.append(f"the words {', '.join(shared)}")
    return f"evidence {hit.evidence:.2f}, from {' and '.join(grounds) or 'its meaning or the name of a file'}"


def _shared_words(hit: Hit) -> list[str]:
    """As the memory spells them, the rarest first."""
    memory = masked(hit.memory)
    details = (value for value in memory.details.values() if isinstance(value, str))
    spelled = words(" ".join([memory.title or "", memory.content, *memory.tags, *memory.files, *details]))
    spellings = dict(zip(Stemmer().stems(spelled), spelled, strict=True))
    shared = [stem for stem in hit.stems if stem in spellings and rarity(stem)]
    return [spellings[stem] for stem in sorted(shared, key=rarity, reverse=True)[:_MOST_WORDS]]
