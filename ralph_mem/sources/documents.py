"""Documents as sources for the index: finding those that a path or a glob names, and reading them.

The search for them runs before every answer, and follows no symlink.
"""

import os
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from ralph_mem.files import read
from ralph_mem.files.signature import file_signature
from ralph_mem.formats.text import Page, Parsed, Text
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.index.sources import Source, Tier, owning_scope
from ralph_mem.model import ids
from ralph_mem.model.errors import GitError, LimitError, StorageError
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.sources.projects import cited_from
from ralph_mem.text.globs import is_glob, matches, with_folders

_DOCUMENT_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown", ".txt")
_NEVER_ENTERED = (".git", ".ralph", ".raise")
# Only a pattern that spells out such a folder, or a hidden one, reaches it.
_PASSED_OVER = "node_modules"


class Walk:
    """Finds files, and remembers where it looked."""

    def __init__(self) -> None:
        #: The signature of each folder that was listed and each name that was tried. A new match changes one of them.
        self.signatures: dict[str, str | None] = {}

    def watch(self, path: str | Path) -> str | None:
        found = self.signatures[os.fspath(path)] = file_signature(os.fspath(path))
        return found

    def files(self, base: str, pattern: str) -> list[str]:
        """The regular files that match, by their path from `base`. A folder stands for the documents below it."""
        parts = [part for part in pattern.split("/") if part not in ("", ".")]
        return self._match(os.path.join(base, ""), "", parts)

    def has_file(self, base: Path, name: str) -> bool:
        """Whether it is a regular file with no symlink on the way, even in a folder that no pattern enters."""
        path = base / name
        return self.watch(path) is not None and os.path.isfile(path) and path.resolve() == base.resolve() / name

    def _match(self, base: str, folder: str, parts: list[str]) -> list[str]:
        """`folder` is empty, or ends in a slash."""
        if parts in ([], ["**"]):
            files, folders = self._list(base + folder, with_hidden=False)
            found = [folder + name for name in files if name.lower().endswith(_DOCUMENT_SUFFIXES)]
            rest = parts
        else:
            part, *rest = parts
            files, folders = self._match_names(base + folder, part)
            found = [] if rest else [folder + name for name in files]
            if part == "**":
                found = self._match(base, folder, rest)
                rest = parts
        for name in folders:
            found += self._match(base, f"{folder}{name}/", rest)
        return found

    def _match_names(self, folder: str, part: str) -> tuple[list[str], list[str]]:
        """The names of the files and of the folders that one part of a pattern fits."""
        if is_glob(part) or "{" in part:
            files, folders = self._list(folder, with_hidden=part.startswith((".", "{")))
            return [name for name in files if matches(part, name)], [name for name in folders if matches(part, name)]
        path = folder + part
        self.watch(path)
        if part.lower() in _NEVER_ENTERED or os.path.islink(path):
            return [], []
        return [part] if os.path.isfile(path) else [], [part] if os.path.isdir(path) else []

    def _list(self, folder: str, *, with_hidden: bool) -> tuple[list[str], list[str]]:
        self.watch(folder)
        try:
            with os.scandir(folder) as listing:
                items = [item for item in listing if with_hidden or item.name[0] != "."]
            files = [item.name for item in items if item.is_file(follow_symlinks=False) and item.name != ".git"]
            folders = [item.name for item in items if item.is_dir(follow_symlinks=False)]
        except OSError:
            return [], []
        return files, [name for name in folders if name.lower() not in (*_NEVER_ENTERED, _PASSED_OVER)]


class DocumentFolder:
    """Documents of one tier, named by their paths from `base`. `root` and `checkout` are the project's."""

    def __init__(self, base: Path, names: Iterable[str], tier: int, root: Path, checkout: Checkout | None) -> None:
        self._base = base
        self._names = list(dict.fromkeys(names))
        self._tier = tier
        self._root = root
        self._top = checkout.top if checkout else root
        #: Where a committed setting names them, what this checkout ignores is left out.
        self._checkout = checkout if tier == Tier.DOCUMENTS else None

    def list_sources(self, walk: Walk) -> list[Source]:
        base = shown = os.path.join(self._base, "")
        if self._base.is_relative_to(self._top):
            shown = f"{Path(os.path.relpath(base, self._root)).as_posix()}/".removeprefix("./")
        rules = self._watch_ignore_rules(walk)
        scope = owning_scope(self._tier)
        sources = []
        for name in self._names:
            own = walk.watch(base + name)
            if own is not None:
                # An empty signature proves nothing, and so neither does one that it is part of.
                whole = f"{own} {rules}" if own and rules else ""
                reader = partial(self._read, name)
                sources.append(Source(base + name, None, scope, self._tier, whole, reader, shown + name))
        return sources

    def _watch_ignore_rules(self, walk: Walk) -> str:
        """A signature that differs after a change that could make git ignore a document. Empty if none can be given."""
        if self._checkout is None:
            return "no rules"
        from_top = Path(os.path.relpath(self._base, self._top))
        folders = sorted({name.rpartition("/")[0] for name in self._names})
        folders = with_folders([".", *((from_top / folder).as_posix() for folder in folders)])
        signatures = [walk.watch(self._top / folder / ".gitignore") for folder in folders]
        signatures.append(walk.watch(os.path.join(self._checkout.common_dir, "info", "exclude")))
        return "" if "" in signatures else str(ids.digest(*filter(None, signatures)))

    @cached_property
    def _ignored(self) -> set[str]:
        checkout = self._checkout and Checkout.around(self._base)
        if checkout is None:
            return set()
        ignored = queries.ignored(checkout, self._names, by_rules_alone=True)
        return ignored - set(queries.tracked(checkout)) if ignored else ignored

    def _read(self, name: str) -> Parsed:
        from ralph_mem.formats.documents.read import read_document, read_governance  # Loads yaml.

        path = self._base / name
        try:
            if name in self._ignored:
                return Parsed(Text(b""), [], [])
            data = read.read(path, MAX_SMALL_FILE_BYTES) or b""
        except (GitError, LimitError) as error:
            raise StorageError(f"The document {path} is left out. {error}") from None
        # The path from the repository's top is the same in every clone, worktree and package.
        lasting = path.relative_to(self._top) if path.is_relative_to(self._top) else path
        memory_id = f"doc-{ids.digest(lasting.as_posix()):012x}"
        key = f"{len(data)}:{ids.digest(data.decode('latin-1'))}"
        if self._tier == Tier.GOVERNANCE:
            # It is read at once, since only here can a fault leave out the file with a warning.
            try:
                memories = read_governance(data, memory_id, PurePosixPath(name))
            except ValueError as error:
                raise StorageError(f"The document {path} is left out. It is {error}.") from None
            page = Page(key, lambda _warnings: memories)
        else:
            page = Page(key, lambda _warnings: read_document(data, memory_id, PurePosixPath(name)))
        return Parsed(Text(b""), [], [cited_from(page, self._base, self._root)])
