"""What earlier imports made of a source, and what has become of that: kept, edited, deleted or outdated.

Telling which new piece of a changed source stands for which old one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from ralph_mem.imports.plan import MemoriesHere, Plan, Renames
from ralph_mem.imports.readers.contents import WHOLE_FILE, Contents
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType, Scope, casefold
from ralph_mem.project import Project
from ralph_mem.store.base import StoredEntry, repeat_key
from ralph_mem.store.receipts import Receipt, digest, read, write

_LEAST_LIKENESS = 0.6
# A word that more new pieces have than this tells none of them apart, and comparing them all would be slow.
_MOST_PIECES_PER_WORD = 50


def pair_up(olds: Mapping[Receipt, Memory | None], places: Mapping[Memory, str]) -> dict[Receipt, Memory]:
    """Pair the most alike first, and then an old and a new piece that are the only ones left at their place.

    `olds` has None for a memory that was deleted. `places` has the new pieces.
    """
    pairs: dict[Receipt, Memory] = {}
    paired = set()
    for _, receipt, piece in sorted(_alike(olds, places), key=itemgetter(0), reverse=True):
        if receipt not in pairs and piece not in paired:
            pairs[receipt] = piece
            paired.add(piece)
    left = defaultdict(list)
    for piece, place in places.items():
        if piece not in paired:
            left[place].append(piece)
    unpaired = [receipt for receipt in olds if receipt not in pairs]
    crowding = Counter(receipt.place for receipt in unpaired)
    for receipt in unpaired:
        if crowding[receipt.place] == 1 and len(left[receipt.place]) == 1:
            pairs[receipt] = left[receipt.place][0]
    return pairs


def holds(piece: Memory, fragment: Memory) -> bool:
    """Whether all the words of `fragment` stand in `piece`, in one run."""
    return f" {' '.join(words_in(fragment))} " in f" {' '.join(words_in(piece))} "


def _alike(olds: Mapping[Receipt, Memory | None], places: Mapping[Memory, str]) -> list[tuple[float, Receipt, Memory]]:
    """Each pair of an old and a new piece that share most of their words, with that share."""
    words = {piece: set(words_in(piece)) for piece in places}
    pieces_with = defaultdict(list)
    for piece in places:
        for word in words[piece]:
            pieces_with[word].append(piece)
    alike = []
    for receipt, old in olds.items():
        if old is None:
            continue
        old_words = set(words_in(old))
        candidates: list[Memory] = []
        for word in sorted(old_words):
            if len(pieces_with[word]) <= _MOST_PIECES_PER_WORD:
                candidates += pieces_with[word]
        for piece in dict.fromkeys(candidates):
            likeness = len(old_words & words[piece]) / max(len(old_words), len(words[piece]))
            if likeness >= _LEAST_LIKENESS:
                alike.append((likeness, receipt, piece))
    return alike


def words_in(memory: Memory) -> list[str]:
    return re.findall(r"\w+", casefold(memory.content))


@dataclass
class Changes:
    #: The memory here that each piece of the source became.
    known: dict[Memory, Memory] = field(default_factory=dict)
    #: The pieces whose memory has been deleted.
    deleted: list[Memory] = field(default_factory=list)
    #: Each memory whose piece has changed, and what it becomes.
    updated: dict[Memory, Memory] = field(default_factory=dict)
    #: The memories that other pieces have taken the place of.
    retired: list[Memory] = field(default_factory=list)
    #: The memories whose piece has left the source.
    orphaned: list[Memory] = field(default_factory=list)

    def extend(self, other: "Changes") -> None:
        self.deleted += other.deleted
        self.updated |= other.updated
        self.retired += other.retired


def with_text_of(memory: Memory, piece: Memory) -> Memory:
    """`memory` saying what `piece` says. Its id, votes and links stay."""
    changed = replace(
        memory,
        content=piece.content,
        title=piece.title,
        files=tuple(dict.fromkeys([*piece.files, *memory.files])),
        details={**memory.details, **piece.details},
        allowed_secrets=piece.allowed_secrets,
    )
    return changed.with_tags([*memory.tags, *piece.tags])


class EarlierImports:
    def __init__(self, project: Project, here: MemoriesHere, *, again: bool) -> None:
        self._project = project
        self._scopes = {scope: _ScopeImports(project, scope, here, again=again) for scope in Scope}

    def compare(self, path: Path, contents: Contents, scope: Scope | None) -> Changes:
        """What has changed since the source was last imported. `here` is updated as if the changes were made."""
        changes = Changes()
        for home in Scope:
            pieces = [piece for piece in contents.memories if (scope or piece.scope) is home]
            if pieces or home is (scope or Scope.PROJECT):
                self._scopes[home].compare(self._name_of(path), contents, pieces, changes)
        return changes

    def note(self, path: Path, contents: Contents, plan: Plan) -> None:
        """Make a receipt for each piece that has, or is about to have, a memory here."""
        new = set(plan.new)
        source = self._name_of(path)
        for piece, memory in plan.counterparts.items():
            # An export of this very store is a backup. Reading it must not keep it from being restored later.
            if memory in new or piece.id in contents.places or contents.has_derived_ids:
                receipt = Receipt(memory.id, source, _place_digest(contents, piece), _text_digest(piece), written="")
                self._scopes[memory.scope].note(receipt, memory, is_new=memory in new)

    def save(self, renames: Renames) -> None:
        for scope, known in self._scopes.items():
            receipts = [receipt._replace(id=renames.id_in(scope, receipt.id)) for receipt in known.unsaved.values()]
            if receipts:
                store = self._project.store(scope)
                write(store.files, store.door, receipts)

    def _name_of(self, path: Path) -> str:
        """A digest of the path. That of a file in the project is the same in every clone and worktree."""
        if path.is_relative_to(self._project.root):
            path = path.relative_to(self._project.root)
        return digest(path.as_posix())


class _ScopeImports:
    def __init__(self, project: Project, scope: Scope, here: MemoriesHere, *, again: bool) -> None:
        self._project = project
        self._scope = scope
        self._here = here
        self._again = again
        self.unsaved: dict[tuple[str, str], Receipt] = {}
        self._by_source: defaultdict[str, dict[str, Receipt]] = defaultdict(dict)
        self._by_text: defaultdict[str, list[Receipt]] = defaultdict(list)
        #: By id, the texts that imports gave a memory. With any other, a person has edited it.
        self._written: defaultdict[str, set[str]] = defaultdict(set)
        for receipt in read(project.files[scope], project.warn):
            self._by_source[receipt.source][receipt.id] = receipt
            self._by_text[receipt.text].append(receipt)
            self._written[receipt.id].add(receipt.written)

    def compare(self, source: str, contents: Contents, pieces: list[Memory], changes: Changes) -> None:
        receipts = list(self._by_source[source].values())
        texts = {_text_digest(piece) for piece in pieces}
        vanished = [receipt for receipt in receipts if receipt.place and receipt.text not in texts]
        fresh = [piece for piece in pieces if not self._recognise(source, contents, piece, changes)]
        if receipts:
            self._follow_changes(contents, fresh, vanished, changes)
        else:
            self._follow_former_cut(source, contents, fresh, changes)

    def note(self, receipt: Receipt, memory: Memory, *, is_new: bool) -> None:
        text = _text_digest(memory)
        earlier = self._by_source[receipt.source].get(receipt.id)
        if is_new or text in self._written[memory.id]:
            receipt = receipt._replace(written=text)
        elif earlier:
            receipt = receipt._replace(written=earlier.written)
        self._written[memory.id].add(receipt.written)
        self._keep(receipt)

    def _keep(self, receipt: Receipt) -> None:
        if self._by_source[receipt.source].get(receipt.id) != receipt:
            self._by_source[receipt.source][receipt.id] = receipt
            self.unsaved[receipt.source, receipt.id] = receipt

    def _memory_of(self, receipt: Receipt) -> Memory | None:
        return self._here.with_id(self._scope, receipt.id)

    def _is_as_imported(self, memory: Memory) -> bool:
        return _text_digest(memory) in self._written[memory.id]

    def _recognise(self, source: str, contents: Contents, piece: Memory, changes: Changes) -> bool:
        """Whether this very text is here, or was imported before from any source."""
        if self._here.twin_of(replace(piece, scope=self._scope), has_derived_id=contents.has_derived_ids):
            return True
        receipts = self._by_text[_text_digest(piece)]
        if piece.memory_type in SIGNAL_TYPES:
            # Two calibrations or sessions may well have the same text.
            receipts = [receipt for receipt in receipts if receipt.id == piece.id]
        for receipt in receipts:
            if memory := self._memory_of(receipt):
                changes.known[piece] = memory
                return True
        if self._again or not contents.is_deleted.get(piece.id, bool(receipts)):
            return False
        changes.deleted.append(piece)
        if receipts:
            self._keep(receipts[0]._replace(source=source, place=_place_digest(contents, piece)))
        return True

    def _follow_changes(
        self, contents: Contents, fresh: list[Memory], vanished: list[Receipt], changes: Changes
    ) -> None:
        places = {piece: _place_digest(contents, piece) for piece in fresh if piece.id in contents.places}
        crowding = Counter(_place_digest(contents, piece) for piece in contents.memories)
        olds = {receipt: self._memory_of(receipt) for receipt in vanished}
        pairs = pair_up(olds, places)
        changed_places = {*places.values(), *map(digest, contents.withdrawn)}
        for receipt, old in olds.items():
            piece = pairs.get(receipt)
            if piece and old:
                self._follow(old, piece, changes)
            elif piece and crowding[receipt.place] == 1 and not self._again:
                # In a list, the new item may have nothing to do with the deleted one.
                changes.deleted.append(piece)
                self._keep(receipt._replace(text=_text_digest(piece)))
            elif old and self._is_as_imported(old) and receipt.place in changed_places:
                self._retire(old, changes)
                self._keep(receipt._replace(place="", text=""))
            else:
                if old:
                    changes.orphaned.append(old)
                self._keep(receipt._replace(place=""))

    def _follow_former_cut(self, source: str, contents: Contents, fresh: list[Memory], changes: Changes) -> None:
        """Put whole pieces in place of the fragments that an import without receipts made of them."""
        fragments = [each for each in contents.former_cut if each.id not in self._written]
        olds = {each: old for each in fragments if (old := self._here.with_id(self._scope, each.id))}
        deleted = [each for each in fragments if each not in olds and each.id in self._archived_ids]
        unedited = {old for each, old in olds.items() if repeat_key(old) == repeat_key(each)}
        current = {repeat_key(piece) for piece in contents.memories}
        unclaimed = {each: old for each, old in olds.items() if repeat_key(old) not in current}
        for piece in fresh:
            parts = [unclaimed.pop(each) for each in list(unclaimed) if holds(piece, each)]
            edited = [old for old in parts if old not in unedited]
            if edited:
                changes.known[piece] = edited[0]
            elif parts:
                self._written[parts[0].id].add(_text_digest(parts[0]))
                self._follow(parts[0], piece, changes)
                for old in parts[1:]:
                    self._retire(old, changes)
            elif not self._again and any(holds(piece, each) for each in deleted):
                changes.deleted.append(piece)
                self._keep(Receipt(piece.id, source, _place_digest(contents, piece), _text_digest(piece), written=""))
        # What is left is now cut finer, or is the background and the rejected options of a decision record.
        fresh_words = {word for piece in fresh for word in words_in(piece)}
        for old in unclaimed.values():
            is_replaced = WHOLE_FILE in contents.withdrawn or fresh_words.issuperset(words_in(old))
            if is_replaced and old in unedited:
                self._retire(old, changes)

    def _follow(self, old: Memory, piece: Memory, changes: Changes) -> None:
        if not self._is_as_imported(old):
            changes.known[piece] = old
            return
        if not _can_become(old, piece):
            self._retire(old, changes)
            return
        new = with_text_of(old, piece)
        changes.known[piece] = changes.updated[old] = new
        self._written[new.id].add(_text_digest(new))
        self._here.forget([old])
        self._here.include([new])

    def _retire(self, old: Memory, changes: Changes) -> None:
        changes.retired.append(old)
        self._here.forget([old])

    @cached_property
    def _archived_ids(self) -> set[str]:
        archive = self._project.archive(self._scope)
        held = [item.held for removal in archive.removals() for item in archive.items(removal)]
        return {each.memory.id for each in held if isinstance(each, StoredEntry) and each.memory.scope is self._scope}


def _can_become(old: Memory, piece: Memory) -> bool:
    """Whether `old` can take the text of `piece` and keep its own type."""
    if piece.memory_type is MemoryType.DECISION:
        return old.memory_type is MemoryType.DECISION
    return (old.memory_type in NOTE_TYPES) == (piece.memory_type in NOTE_TYPES)


def _text_digest(memory: Memory) -> str:
    """A digest of what a memory says. Spacing and the encoding of accents do not count."""
    _memory_type, content, *_ = repeat_key(memory)
    return digest(memory.title or "", *content.split())


def _place_digest(contents: Contents, piece: Memory) -> str:
    if piece.id not in contents.places:
        return ""
    return digest(contents.places[piece.id])
