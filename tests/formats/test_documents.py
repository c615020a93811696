from pathlib import PurePosixPath

import pytest

from ralph_mem.formats.documents.kinds import find_place, split_front_matter, split_list


@pytest.mark.parametrize(
    "path", ["doc/adr/0001-a.md", "web/.cursor/rules/ui/a.mdc", "docs/solutions/bugs/a.md", "AGENTS.md", ".cursorrules"]
)
def test_known_places_are_read_in_place(path):
    assert find_place(PurePosixPath(path))


@pytest.mark.parametrize("path", ["README.md", "CLAUDE.local.md", "doc/adr/diagram.png", "memory-bank/progress.md"])
def test_other_files_are_not(path):
    assert not find_place(PurePosixPath(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_front_matter_that_is_not_yaml(encoding, newline):
    text = "---\ndescription: Pages: layout\nglobs: *.tsx,web/*.{css,scss}\npaths:\n  - *.py\nempty: \n---\nBody\n"
    fields, body = split_front_matter(text.replace("\n", newline).encode(encoding))
    assert fields["description"] == "Pages: layout"
    assert split_list(fields["globs"]) == ["*.tsx", "web/*.{css,scss}"]
    assert fields["paths"] == ["*.py"]
    assert fields["empty"] is None
    assert body == "Body\n"
