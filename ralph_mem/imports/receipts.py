"""What earlier imports made of a file, and what has become of that: kept, edited, deleted or outdated."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from ralph_mem.formats.render import label
from ralph_mem.imports.contents import Contents
from ralph_mem.imports.plan import Plan, take_text
from ralph_mem.imports.renames import Renames
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.store.base import repeat_key
from ralph_mem.store.receipts import ImportReceipt, digest, read, write
from ralph_mem.text.similarity import overlap
from ralph_mem.text.words import word_set

# Higher than for other rewordings, since the lessons under one heading all begin with the same words.
_LEAST_SIMILARITY = 0.5
# A word that more new texts have than this tells none of them apart, and comparing them all would be slow.
_MOST_TEXTS_PER_WORD = 50

#: What each of a file's memories is here. None for one that has been deleted, and stays so.
Known = dict[Memory, Memory | None]


class Receipts:
    """Those of one scope."""

    def __init__(self, project: Project, scope: Scope, plan: Plan, *, again: bool) -> None:
        self._project = project
        self._scope = scope
        self._plan = plan
        self._again = again
        self._unsaved: dict[tuple[str, str], ImportReceipt] = {}
        self._by_source: defaultdict[str, dict[str, ImportReceipt]] = defaultdict(dict)
        self._by_text: defaultdict[str, list[ImportReceipt]] = defaultdict(list)
        #: By id, the texts that imports gave a memory. With any other, a person has edited it.
        self._written: defaultdict[str, set[str]] = defaultdict(set)
        for receipt in read(project.files[scope], project.warn):
            self._by_source[receipt.source][receipt.id] = receipt
            self._by_text[receipt.text].append(receipt)
            self._written[receipt.id].add(receipt.written)

    def compare(self, contents: Contents) -> Known:
        """Recognise the file's memories for this scope, and plan the updates that its changes call for."""
        memories = [memory for memory in contents.memories if (contents.scope or memory.scope) is self._scope]
        if not memories and self._scope is not (contents.scope or Scope.PROJECT):
            return {}
        source = self._digest_path(contents)
        texts = set(map(_digest_text, memories))
        vanished = [each for each in self._by_source[source].values() if each.place and each.text not in texts]
        known: Known = {}
        fresh = [memory for memory in memories if not self._recognise(source, contents, memory, known)]
        self._follow_changes(contents, fresh, vanished, known)
        for memory, ours in known.items():
            if ours is None:
                self._plan.deleted += 1
                self._project.notify(
                    f"Deleted since an earlier import, so only --again brings it back: {label(memory)}"
                )
        return known

    def record(self, contents: Contents, placed: list[tuple[Memory, Memory, bool]]) -> None:
        """Make a receipt for each memory that `Plan.add` has placed in this scope."""
        source = self._digest_path(contents)
        for incoming, ours, is_new in placed:
            # An export of this very store is a backup. Reading it must not keep it from being restored later.
            is_backup = not (is_new or incoming.id in contents.places or contents.has_derived_ids)
            if is_backup or ours.scope is not self._scope:
                continue
            written = _digest_text(ours)
            if not is_new and written not in self._written[ours.id]:
                earlier = self._by_source[source].get(ours.id)
                written = earlier.written if earlier else ""
            self._written[ours.id].add(written)
            self._keep(
                ImportReceipt(ours.id, source, _digest_place(contents, incoming), _digest_text(incoming), written)
            )

    def save(self, renames: Renames) -> None:
        receipts = [
            receipt._replace(id=renames.new_ids.get((self._scope, receipt.id), receipt.id))
            for receipt in self._unsaved.values()
        ]
        if receipts:
            store = self._project.store(self._scope)
            write(store.files, store.writer, receipts)

    def _keep(self, receipt: ImportReceipt) -> None:
        if self._by_source[receipt.source].get(receipt.id) != receipt:
            self._by_source[receipt.source][receipt.id] = receipt
            self._unsaved[receipt.source, receipt.id] = receipt

    def _digest_path(self, contents: Contents) -> str:
        """That of a file in the project is the same in every clone and worktree."""
        path = Path(os.path.realpath(contents.path))
        if path.is_relative_to(self._project.root):
            path = path.relative_to(self._project.root)
        return digest(path.as_posix())

    def _recognise(self, source: str, contents: Contents, incoming: Memory, known: Known) -> bool:
        """Whether this very text is here, or was imported before from any file."""
        here = self._plan.here
        if here.find_duplicate(replace(incoming, scope=self._scope), has_derived_id=contents.has_derived_ids):
            return True
        receipts = self._by_text[_digest_text(incoming)]
        if incoming.memory_type in SIGNAL_TYPES:
            # Two calibrations or sessions may well have the same text.
            receipts = [receipt for receipt in receipts if receipt.id == incoming.id]
        for receipt in receipts:
            if ours := here.get(self._scope, receipt.id):
                known[incoming] = ours
                return True
        if self._again or not contents.is_deleted.get(incoming.id, bool(receipts)):
            return False
        known[incoming] = None
        if receipts:
            self._keep(receipts[0]._replace(source=source, place=_digest_place(contents, incoming)))
        return True

    def _follow_changes(
        self, contents: Contents, fresh: list[Memory], vanished: list[ImportReceipt], known: Known
    ) -> None:
        """Work out what has become of each text that the file no longer has. A `fresh` one may be its new wording."""
        plan, path = self._plan, contents.path
        places = {memory: _digest_place(contents, memory) for memory in fresh if memory.id in contents.places}
        changed_places = {*places.values(), *map(digest, contents.withdrawn)}
        memories_at = Counter(_digest_place(contents, memory) for memory in contents.memories)
        olds = {receipt: plan.here.get(self._scope, receipt.id) for receipt in vanished}
        pairs = _pair_up(olds, places)
        for receipt, old in olds.items():
            incoming = pairs.get(receipt)
            is_edited = old is not None and _digest_text(old) not in self._written[old.id]
            if old is None:
                # In a list, the new item may have nothing to do with the deleted one.
                if incoming and memories_at[receipt.place] == 1 and not self._again:
                    known[incoming] = None
                    self._keep(receipt._replace(text=_digest_text(incoming)))
                else:
                    self._keep(receipt._replace(place=""))
            elif incoming and is_edited:
                known[incoming] = old
            elif incoming and _can_take_text(old, incoming):
                new = known[incoming] = plan.updated[old] = take_text(old, incoming)
                self._written[new.id].add(_digest_text(new))
                plan.here.remove(old)
                plan.here.add(new)
                plan.notify(f"{old.id} takes the text that {path} has now, in place of: {label(old)}")
            elif incoming or (not is_edited and receipt.place in changed_places):
                plan.retired.append(old)
                plan.here.remove(old)
                self._keep(receipt._replace(place="", text=""))
                plan.notify(f"{old.id} goes to the archive, since {path} has changed or withdrawn it: {label(old)}")
            else:
                self._keep(receipt._replace(place=""))
                plan.notify(f"{old.id} is no longer in {path}. It stays until you delete it: {label(old)}")


def _pair_up(olds: Mapping[ImportReceipt, Memory | None], places: Mapping[Memory, str]) -> dict[ImportReceipt, Memory]:
    """Pair the most alike first, and then an old and a new text that are the only ones left at their place."""
    words = {memory: word_set(memory.content) for memory in places}
    by_word = defaultdict(list)
    for memory in places:
        for word in words[memory]:
            by_word[word].append(memory)
    alike = []
    for receipt, old in olds.items():
        old_words = word_set(old.content if old else "")
        telling = [by_word[word] for word in sorted(old_words) if len(by_word[word]) <= _MOST_TEXTS_PER_WORD]
        for memory in dict.fromkeys(memory for memories in telling for memory in memories):
            share = overlap(old_words, words[memory])
            if share >= _LEAST_SIMILARITY:
                alike.append((share, receipt, memory))

    pairs: dict[ImportReceipt, Memory] = {}
    unpaired = dict(places)
    for _, receipt, memory in sorted(alike, key=itemgetter(0), reverse=True):
        if receipt not in pairs and memory in unpaired:
            pairs[receipt] = memory
            del unpaired[memory]
    left = [receipt for receipt in olds if receipt not in pairs]
    olds_at = Counter(receipt.place for receipt in left)
    news_at = Counter(unpaired.values())
    only_new = {place: memory for memory, place in unpaired.items() if olds_at[place] == news_at[place] == 1}
    return pairs | {receipt: only_new[receipt.place] for receipt in left if receipt.place in only_new}


def _can_take_text(old: Memory, incoming: Memory) -> bool:
    """Whether `old` can keep its own type."""
    if incoming.memory_type is MemoryType.DECISION:
        return old.memory_type is MemoryType.DECISION
    return (old.memory_type in NOTE_TYPES) == (incoming.memory_type in NOTE_TYPES)


def _digest_text(memory: Memory) -> str:
    """Spacing and the encoding of accents do not count."""
    _memory_type, content, *_ = repeat_key(memory)
    return digest(memory.title or "", *content.split())


def _digest_place(contents: Contents, memory: Memory) -> str:
    return digest(contents.places[memory.id]) if memory.id in contents.places else ""
