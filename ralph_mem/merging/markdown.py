"""Merging three versions of a memories.md."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ralph_mem.errors import ConflictError
from ralph_mem.formats.blocks import Block, blocks_of
from ralph_mem.formats.entries import SEPARATOR, Entry
from ralph_mem.formats.fields import Fields
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.markdown_edits import revised_block
from ralph_mem.formats.text import join_lines, line_end, readable, terminated
from ralph_mem.merging.order import merge_order
from ralph_mem.merging.outcome import Outcome
from ralph_mem.merging.values import merge_fields, numbered, pick
from ralph_mem.model.memory import Memory
from ralph_mem.model.similarity import overlap
from ralph_mem.model.words import word_set

# A block without an id that shares this much with the one it replaces is that one, edited.
_SAME_BLOCK = 0.3
_TOP = ("top", 0)


class _Placed(NamedTuple):
    """A block, its section's key, and its source in the merged file's line ends."""

    block: Block
    home: Hashable
    source: bytes
    document: Document


_Version = dict[Hashable, _Placed]


def merge_markdown(base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    return _Merge(Document(base), Document(ours), Document(theirs)).run()


class _Merge:
    def __init__(self, base: Document, ours: Document, theirs: Document) -> None:
        self._outcome = Outcome()
        self._style = ours if ours.data else theirs
        self._newline = self._style.newline
        contested = _contested_ids(base, ours, theirs)
        if contested - _contested_ids(base, base, base):
            self._outcome.notices.append("different memories share an id; `ralph-mem doctor --fix` gives each its own")
        self._base, our, their = (self._keyed(document, contested) for document in (base, ours, theirs))
        self._ours, self._theirs = _paired(self._base, our, their), _paired(self._base, their, our)

    def run(self) -> Outcome:
        merged = {key: placed for key in self._ours | self._theirs if (placed := self._resolve(key))}
        # A section that one side removed stays if the other put something in it.
        for home in {placed.home for placed in merged.values()} - merged.keys() - {_TOP}:
            merged[home] = self._ours.get(home) or self._theirs[home]
        order = list(self._in_order(merged))
        data = b"".join(self._joined(order, merged))
        tail = self._style.data[line_end(self._style.data, len(self._style.data.rstrip())) :]
        self._outcome.data = self._style.encode(data + tail)
        if not self._outcome.conflicts:
            _verify(self._outcome.data, merged.values())
        return self._outcome

    def _keyed(self, document: Document, contested: set[str]) -> _Version:
        blocks = list(blocks_of(document))
        headings = iter(numbered(_section_name(block) for block in blocks if block.is_heading))
        home: Hashable = _TOP
        names: list[Hashable] = []
        placed = []
        for block in blocks:
            home = next(headings) if block.is_heading else home
            source = block.source
            if document.newline != self._newline:
                source = source.replace(b"\r\n", b"\n").replace(b"\n", self._newline)
            placed.append(_Placed(block, home, terminated(source, self._newline), document))
            if block.entry:
                memory = block.entry.memory
                names.append((memory.id, memory.content if memory.id in contested else None))
            else:
                names.append((home, b"" if block.is_heading else block.source.replace(b"\r\n", b"\n").rstrip()))
        keys = numbered(names)
        return {each.home if each.block.is_heading else key: each for key, each in zip(keys, placed, strict=True)}

    def _resolve(self, key: Hashable) -> _Placed | None:
        base, ours, theirs = self._base.get(key), self._ours.get(key), self._theirs.get(key)
        if ours is None or theirs is None:
            return self._one_sided(base, ours or theirs)
        home = pick(base and base.home, ours.home, theirs.home)
        if base and len({each.block.section.memory_type for each in (base, ours, theirs)}) == 3:
            self._outcome.kept_ours(_name(ours), ["type"])
        if ours.source == theirs.source or (base and base.source in (ours.source, theirs.source)):
            chosen = theirs if base and ours.source == base.source != theirs.source else ours
        elif ours.block.entry and theirs.block.entry:
            chosen = self._both_edited(
                base and base.block.entry, (ours, ours.block.entry), (theirs, theirs.block.entry)
            )
        elif base is None or ours.block.is_heading:
            chosen = ours
        else:
            chosen = ours._replace(
                source=self._outcome.conflict(_name(ours), ours.source, theirs.source, self._newline)
            )
        return chosen._replace(home=home)

    def _one_sided(self, base: _Placed | None, only: _Placed | None) -> _Placed | None:
        if base is None or only is None:
            return only
        old, new = base.block.entry, only.block.entry
        if old and new:
            # Writing an entry in Ralph's form dates it, which is not an edit worth undoing a deletion for.
            is_unchanged = replace(old.memory, created=None, title=None) == replace(
                new.memory, created=None, title=None
            )
        else:
            is_unchanged = base.source.strip() == only.source.strip()
        if is_unchanged:
            return None
        self._outcome.kept_edit(_name(only))
        return only

    def _both_edited(self, base: Entry | None, ours: tuple[_Placed, Entry], theirs: tuple[_Placed, Entry]) -> _Placed:
        merged = merge_fields(base and _fields(base), _fields(ours[1]), _fields(theirs[1]))
        carrier, entry = theirs if theirs[1].has_own_id and not ours[1].has_own_id else ours
        our_way, their_way = (_with_fields(entry.memory, fields) for fields in merged.versions)
        self._outcome.kept_ours(entry.memory.id, merged.overruled)

        def written(memory: Memory) -> bytes:
            return terminated(revised_block(carrier.document, entry, memory), self._newline)

        source = written(our_way)
        if our_way != their_way:
            source = self._outcome.conflict(entry.memory.id, source, written(their_way), self._newline)
        return carrier._replace(source=source, block=carrier.block._replace(entry=entry._replace(memory=our_way)))

    def _in_order(self, merged: _Version) -> Iterator[Hashable]:
        versions = [_by_home(version) for version in (self._base, self._ours, self._theirs)]
        survivors = _by_home(merged)

        def is_loose(key: Hashable) -> bool:
            """Prose and list items go above a new entry, or Ralph could read them into its text."""
            entry = merged[key].block.entry
            return entry is None or entry.is_list_item

        base, ours, theirs = ([home for home in version if home != _TOP] for version in versions)
        for home in [_TOP, *merge_order(base, ours, theirs, merged)]:
            yield from [] if home == _TOP else [home]
            inside = [version.get(home, []) for version in versions]
            yield from merge_order(inside[0], inside[1], inside[2], set(survivors.get(home, ())), is_loose)

    def _joined(self, order: list[Hashable], merged: _Version) -> Iterator[bytes]:
        neighbours = {*pairwise(self._ours), *pairwise(self._theirs)}
        for previous, key in pairwise([None, *order]):
            block, above = merged[key].block, merged[previous].block if previous is not None else None
            lead = self._newline * block.lead.count(b"\n") if merged[key].document is not self._style else block.lead
            if above and (previous, key) not in neighbours:
                is_item = block.entry is not None and block.entry.is_list_item
                is_loose = is_item or not (block.entry or block.is_heading)
                if is_loose and above.entry and above.entry.is_open_ended:
                    yield join_lines([SEPARATOR], self._newline)
                if above.entry and not (is_item and above.entry.is_list_item):
                    lead = lead or self._newline
            yield lead + merged[key].source


def _contested_ids(base: Document, ours: Document, theirs: Document) -> set[str]:
    """The ids that do not name one memory, whose entries are then told apart by their text."""
    texts = [{entry.memory.id: entry.memory.content for entry in each.entries} for each in (base, ours, theirs)]
    contested = {name for name, text in texts[1].items() if name not in texts[0] and texts[2].get(name, text) != text}
    for document in (base, ours, theirs):
        counts = Counter(entry.memory.id for entry in document.entries if entry.has_own_id)
        contested.update(name for name, count in counts.items() if count > 1)
    return contested


def _section_name(heading: Block) -> Hashable:
    return heading.section.title or (heading.section.memory_type, heading.source.lstrip().startswith(b"##"))


def _paired(base: _Version, side: _Version, other_side: _Version) -> _Version:
    """Give a block that has no id, and was edited, the key that it had in the base."""
    new_runs = _unmatched_runs(side, base)
    old_keys = {}
    for anchor, gone in _unmatched_runs(base, side).items():
        for old, new in zip(gone, new_runs.get(anchor, ()), strict=False):
            likeness = overlap(word_set(readable(base[old].source)), word_set(readable(side[new].source)))
            is_same_kind = (base[old].block.entry is None) == (side[new].block.entry is None)
            if likeness >= _SAME_BLOCK and is_same_kind and new not in other_side:
                old_keys[new] = old
    return {old_keys.get(key, key): placed for key, placed in side.items()}


def _unmatched_runs(version: _Version, other: _Version) -> dict[Hashable, list[Hashable]]:
    runs, anchor = defaultdict(list), None
    for key, (block, *_) in version.items():
        if key in other:
            anchor = key
        elif not (block.is_heading or (block.entry and block.entry.has_own_id)):
            runs[anchor].append(key)
    return runs


def _by_home(version: _Version) -> dict[Hashable, list[Hashable]]:
    homes: dict[Hashable, list[Hashable]] = {}
    for key, placed in version.items():
        homes.setdefault(placed.home, []).extend([] if placed.block.is_heading else [key])
    return homes


def _fields(entry: Entry) -> Fields:
    memory = entry.memory
    return {"content": memory.content, "tags": list(memory.tags), "created": memory.created, "title": memory.title}


def _with_fields(memory: Memory, fields: Fields) -> Memory:
    tags = tuple(fields["tags"] or ())
    return replace(memory, content=fields["content"], tags=tags, created=fields["created"], title=fields["title"])


def _name(placed: _Placed) -> str:
    entry = placed.block.entry
    return entry.memory.id if entry else repr(readable(placed.source).strip()[:40])


def _verify(data: bytes, merged: Iterable[_Placed]) -> None:
    """Blocks from two sides can combine into something else, as when half a fence comes from each."""
    expected = Counter(placed.block.entry.memory.content for placed in merged if placed.block.entry)
    if expected - Counter(entry.memory.content for entry in Document(data).entries):
        raise ConflictError("the two sides cannot be merged entry by entry")
