"""Finding a monorepo's packages: the folders below its top that have a store of their own.

Git has to walk the tree for that, so its answer is cached under the signatures of a few files. Git's index changes with
a package that is staged or pulled, and a command that runs in a package leaves word of it.
"""

import os
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

import orjson

from ralph_mem.files.signature import file_signature
from ralph_mem.formats.kinds import AGENT_FOLDER, RAISE_FOLDER, kind_at
from ralph_mem.git import queries
from ralph_mem.git.discover import read_line
from ralph_mem.git.repo import Checkout
from ralph_mem.model.errors import GitError
from ralph_mem.store.cache import Cache
from ralph_mem.text.globs import with_folders

#: What lies in these is someone else's, or only a sample.
FOREIGN_FOLDERS = frozenset(
    "node_modules vendor vendored third_party third-party fixtures __fixtures__ testdata test tests __tests__ "
    "templates examples".split()
)
_STORE_FOLDERS = (AGENT_FOLDER, RAISE_FOLDER)
_FOUND = "packages.json"
_VISITED = "packages-visited"


class Packages(NamedTuple):
    #: From the top.
    folders: list[str]
    #: Those of the files that the list rests on.
    signatures: dict[str, str | None]


def note_visit(checkout: Checkout, global_folder: str) -> None:
    """Tell the top to watch this project's folder, whose store may be new."""
    path = Cache(os.fspath(checkout.top), os.fspath(checkout.git_dir), global_folder).location(_VISITED)
    folder = checkout.root.relative_to(checkout.top).as_posix()
    if path and folder not in read_line(path).split("\0"):
        with suppress(OSError), open(path, "ab") as file:
            file.write(os.fsencode(f"\0{folder}\0"))


def find_packages(checkout: Checkout, cache: Cache) -> Packages:
    path, visited = cache.location(_FOUND), cache.location(_VISITED)
    folders: list[str] = []
    with suppress(ValueError, TypeError, AttributeError):
        folders, signatures = orjson.loads(read_line(path or ""))
        if all(known != "" and file_signature(name) == known for name, known in signatures.items()):
            return Packages(folders, signatures)

    top = checkout.top
    watched = [f"{checkout.git_dir}/index", f"{checkout.common_dir}/info/exclude", f"{top}/.gitignore", visited or ""]
    signatures = {name: file_signature(name) for name in watched}
    stores = {
        (folder, name): file_signature(name)
        for folder in filter(None, read_line(visited or "").split("\0"))
        for name in (os.path.join(top, folder, store) for store in _STORE_FOLDERS)
    }
    try:
        folders = _ask_git(checkout)
    except GitError:
        return Packages(folders, signatures)
    signatures |= {name: signature for (folder, name), signature in stores.items() if folder not in folders}
    for folder in with_folders(folders):
        # A new package mostly lies beside the others.
        for name in [f"{top}/{folder}/.gitignore", *([] if folder in folders else [f"{top}/{folder}"])]:
            signatures[name] = file_signature(name)
    if path:
        # A reader of half the file cannot parse it, and asks git.
        with suppress(OSError, orjson.JSONEncodeError), open(path, "wb") as file:
            file.write(orjson.dumps([folders, signatures]))
    return Packages(folders, signatures)


def _ask_git(checkout: Checkout) -> list[str]:
    """Git lists nothing that it ignores, or that lies in a submodule or a nested checkout."""
    folders = set()
    in_store = re.compile(f"(.+?)/((?:{'|'.join(map(re.escape, _STORE_FOLDERS))})/.+)")
    for path in queries.unignored_files(checkout.for_checks(None), *(f"*/{name}/*" for name in _STORE_FOLDERS)):
        found = in_store.fullmatch(path)
        if found and kind_at(PurePosixPath(found[2])) and FOREIGN_FOLDERS.isdisjoint(found[1].split("/")):
            folders.add(found[1])
    return sorted(folders)
