"""The memories in a commit's files, with each page of a file parsed only once.

Most commits change one page of one file. So what each page holds is cached, and two commits are compared only in the
memories on the pages that differ. A memory stays in its JSON form until somebody asks for it.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from ralph_mem.files.cache import Database
from ralph_mem.formats.changes.pending import parse_line
from ralph_mem.formats.fields import Fields, all_fields, apply_extras, blank_memory, extras_fields, from_fields
from ralph_mem.formats.items import Extras, Item, NewMemory, PendingChange, as_memory
from ralph_mem.formats.text import Page
from ralph_mem.git.log import Blob
from ralph_mem.git.repo import Checkout
from ralph_mem.history.versions import CommittedFiles
from ralph_mem.model.memory import Memory
from ralph_mem.store.assemble import FileVersion, assemble
from ralph_mem.store.pending.overlay import second_text_id

SCHEMA = """
    CREATE TABLE files (file TEXT PRIMARY KEY, pages BLOB);
    CREATE TABLE pages (page TEXT PRIMARY KEY, items BLOB)
"""

#: The version of each memory file in a commit, by path.
Tree = dict[str, Blob]
#: An item as it is cached: what it is, and its fields.
_Record = tuple[str, Fields]


class Version(NamedTuple):
    """One memory as some checkout, commit, stash or archive has it."""

    memory: Memory
    #: If not, `memory` is blank but for what the files keep for a memory that they lack, such as a vote on it.
    is_there: bool = True


def assemble_version(memory_id: str, items: list[Item]) -> Version:
    """The memory that the items add up to. Where a merge has left two with the id, the first stands for both."""
    whole = [memory for memory in assemble(items) if memory.id == memory_id]
    memory, *others = whole or [blank_memory(memory_id), *(as_memory(item) for item in items if item.id == memory_id)]
    for other in others:
        memory = apply_extras(memory, extras_fields(other))
    return Version(memory, is_there=bool(whole))


def load_version(stored: bytes) -> Version:
    fields, _ = orjson.loads(stored)
    return Version(from_fields(fields), is_there(stored))


def is_there(stored: bytes | None) -> bool:
    """`Version.is_there`, without loading the version."""
    return stored is not None and stored.endswith(b"true]")


class Trees:
    """`load` a tree's blobs before asking about it. A file that cannot be read counts as empty."""

    def __init__(self, checkout: Checkout, files: CommittedFiles, database: Database) -> None:
        self._checkout = checkout
        self._files = files
        self._database = database
        # The keys of each file's pages, with their positions.
        self._keys: dict[Blob, dict[str, int]] = {}
        # By key and then by id, what each page holds.
        self._pages: dict[str, dict[str, list[_Record]]] = {}
        # By id, the key of each page that is about it, with its file's path and place in a listing.
        self._mentions: dict[str, list[tuple[int, str, str]]] = defaultdict(list)

    def list_tree(self, commit: str) -> Tree:
        return {blob.path: blob for blob in self._files.list_blobs(commit)}

    def is_readable(self, blob: Blob) -> bool:
        return blob in self._keys

    def load(self, blobs: Iterable[Blob]) -> None:
        """Take these files from the cache, or else parse their new pages. That work is kept if time runs out."""
        unread = [blob for blob in dict.fromkeys(blobs) if blob not in self._keys and not self._load_file(blob)]
        new_files, new_pages = [], []
        try:
            for blob, file in self._files.read(unread):
                keys = []
                for key, page in _cut_into_pages(blob, file):
                    keys.append(key)
                    if not self._load_page(blob.path, key):
                        self._checkout.check_time()
                        items = _dump_page(page)
                        self._add_page(blob.path, key, items)
                        new_pages.append((key, zlib.compress(items, level=1)))
                self._keys[blob] = {key: position for position, key in enumerate(keys)}
                new_files.append((ascii(blob), zlib.compress(orjson.dumps(keys), level=1)))
                self._checkout.check_time()
        finally:
            if new_files or new_pages:
                with self._database.transaction() as database:
                    database.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", new_files)
                    database.executemany("INSERT OR IGNORE INTO pages VALUES (?, ?)", new_pages)

    def list_ids(self, blobs: Iterable[Blob]) -> set[str]:
        """The ids of which these files say anything."""
        return {memory_id for blob in blobs for key in self._keys.get(blob, ()) for memory_id in self._pages[key]}

    def compare(self, old: Tree, new: Tree) -> Iterator[tuple[str, bytes | None, bytes | None]]:
        """The id of each memory that differs, with both versions as `dump_version` gives them."""
        touched: set[str] = set()
        for path in {path for path, _ in old.items() ^ new.items()}:
            old_keys, new_keys = (self._keys.get(tree[path], {}) if path in tree else {} for tree in (old, new))
            went = self._gather(key for key in old_keys if key not in new_keys)
            came = self._gather(key for key in new_keys if key not in old_keys)
            touched.update(memory_id for memory_id in went | came if went.get(memory_id) != came.get(memory_id))
        for memory_id in list(touched):
            touched |= _second_text_ids(self._find(old, memory_id) + self._find(new, memory_id))
        for memory_id in touched:
            before, after = self.dump_version(old, memory_id), self.dump_version(new, memory_id)
            if before != after:
                yield memory_id, before, after

    def dump_version(self, tree: Tree, memory_id: str) -> bytes | None:
        """What a tree has of a memory, for `load_version`. None if it has nothing."""
        records = self._find(tree, memory_id)
        if len(records) == 1 and records[0][0] == "memory":
            return orjson.dumps([records[0][1], True])
        has_own_items = any(label != "second text" for label, _ in records)
        for other_id in _second_text_ids(records):
            records += self._find(tree, other_id)
        version = assemble_version(memory_id, [_load_item(*each) for each in records if each[0] != "second text"])
        if not (version.is_there or has_own_items):
            return None
        return orjson.dumps([all_fields(version.memory), version.is_there])

    def _find(self, tree: Tree, memory_id: str) -> list[_Record]:
        """What a tree's files say of a memory, in the order of a listing."""
        found = []
        for order, path, key in self._mentions.get(memory_id, ()):
            if path in tree and key in (keys := self._keys.get(tree[path], {})):
                found.append((order, path, keys[key], key))
        return [record for *_, key in sorted(found) for record in self._pages[key][memory_id]]

    def _gather(self, keys: Iterable[str]) -> dict[str, list[_Record]]:
        """What these pages hold, by id."""
        records: dict[str, list[_Record]] = defaultdict(list)
        for key in keys:
            for memory_id, on_page in self._pages[key].items():
                records[memory_id] += on_page
        return records

    def _load_file(self, blob: Blob) -> bool:
        for (stored,) in self._database.query("SELECT pages FROM files WHERE file = ?", (ascii(blob),)):
            keys = orjson.loads(zlib.decompress(stored))
            if all(self._load_page(blob.path, key) for key in keys):
                self._keys[blob] = {key: position for position, key in enumerate(keys)}
        return blob in self._keys

    def _load_page(self, path: str, key: str) -> bool:
        if key not in self._pages:
            for (stored,) in self._database.query("SELECT items FROM pages WHERE page = ?", (key,)):
                self._add_page(path, key, zlib.decompress(stored))
        return key in self._pages

    def _add_page(self, path: str, key: str, items: bytes) -> None:
        kind = self._files.kind_at(path)
        assert kind
        self._pages[key] = orjson.loads(items)
        for memory_id in self._pages[key]:
            self._mentions[memory_id].append((kind.listing_order, path, key))


def _cut_into_pages(blob: Blob, file: FileVersion) -> Iterator[tuple[str, Page]]:
    """The key has the path, since a note may take its id from its name, and each file has its own type of record."""
    for page in file.kind.parse(file.data, file.name).pages:
        yield f"{blob.path!a} {page.key}", page


def _dump_page(page: Page) -> bytes:
    records: dict[str, list[_Record]] = defaultdict(list)
    for item in page.read([]):
        records[item.id].append(_dump_item(item))
        # If a pending text clashes with another, it becomes a memory of its own. So each id depends on the other.
        if isinstance(item, NewMemory | PendingChange) and (other_id := second_text_id(item)):
            records[item.id].append(("second text", {"id": other_id}))
            records[other_id].append(("second text", {"id": item.id}))
    return orjson.dumps(records)


def _second_text_ids(records: list[_Record]) -> set[str]:
    return {fields["id"] for label, fields in records if label == "second text"}


def _dump_item(item: Item) -> _Record:
    match item:
        case Memory():
            return "memory", all_fields(item)
        case NewMemory():
            return "new", all_fields(item.memory)
        case Extras():
            return "extras", {**item.fields, "id": item.id}
        case _:
            return "line", item.as_fields()


def _load_item(label: str, fields: Fields) -> Item:
    match label:
        case "memory":
            return from_fields(fields)
        case "new":
            return NewMemory(fields["id"], from_fields(fields))
        case "extras":
            return Extras(fields["id"], fields)
        case _:
            return parse_line(fields)
