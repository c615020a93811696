"""Reading memories.md as Ralph, people and merges leave it."""

import pytest

from ralph_mem import ConflictError
from ralph_mem.formats.render import memory_json
from tests.driving import CASES, entry, is_one_insertion, memory_file
from tests.hand_written import EXPECTED, each_case


@each_case
def test_each_case_gives_its_entries(folder, name):
    folder.write(folder.file, (CASES / name).read_bytes())
    read = map(memory_json, folder.memory.list())
    assert [{key: got[key] for key in want} for got, want in zip(read, EXPECTED[name], strict=True)] == EXPECTED[name]


def test_an_unclosed_fence_hides_nothing(folder):
    folder.write(folder.file, memory_file(patterns="```sh\n" + entry("a101", "Still here")))
    assert folder.texts() == ["Still here"]
    assert folder.warnings == [f"{folder.file}:4: this code fence is never closed, so it is read as text"]


CLEAN = memory_file(fixes=entry("a101", "Café sizes\nare metric", "build, lint"))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("sizes\n", "sizes\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "  \n").encode(),
        CLEAN.replace("# ", "#\xa0").replace("> ", ">\xa0").replace(": ", ":\xa0").encode(),
        CLEAN.replace("## Fixes", "## FIXES").replace("tags:", "Tags:").encode(),
        CLEAN.replace("\n#", "\n\n\n#").replace("\n<!--", "\n\n<!--").encode(),
        ("Notes of the team\n\n" + CLEAN.rstrip()).encode(),
        *(
            CLEAN.replace("2026-03-02", day).encode()
            for day in ("2026/3/2", "2 March 2026", "Mar 2, 2026", "02.03.2026")
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(folder, saved):
    folder.write(folder.file, CLEAN)
    clean = folder.memory.list()
    folder.write(folder.file, saved)
    assert folder.memory.list() == clean
    added = folder.memory.add("Größe", "fix")
    assert is_one_insertion(saved, folder.file.read_bytes())
    assert set(folder.memory.list()) == {added, *clean}
    assert not folder.warnings


def test_an_ambiguous_date_is_reported_rather_than_guessed(folder):
    folder.write(folder.file, memory_file(patterns=entry("a101", "Text", created="03/04/2026")))
    assert str(folder.memory.list()[0].created) == "2026-03-01"
    assert ":7: the date '03/04/2026' could be day or month first" in folder.warnings[0]


def test_bytes_that_are_not_utf8_are_reported_and_survive(folder):
    folder.write(folder.file, memory_file(entry("a101", "Café"), "- Typed ö\n").encode("latin-1"))
    folder.memory.edit("a101", tags="x")
    folder.memory.doctor(fix=True)
    assert b"> Caf\xe9\n" in folder.file.read_bytes()
    assert b"> Typed \xf6\n" in folder.file.read_bytes()
    assert ":6: bytes that are not UTF-8" in folder.warnings[0]


def test_one_bullet_under_two_headings_is_two_memories(folder):
    original = "## Staging\n- Restart the queue\n\n## Production\n- Restart the queue\n"
    folder.write(folder.file, original)
    with pytest.raises(ConflictError, match="doctor --fix"):
        folder.memory.delete(folder.memory.list()[0].id)
    folder.memory.wipe()
    folder.memory.restore()
    assert folder.file.read_text() == original
    folder.memory.doctor(fix=True)
    assert sorted(memory.title for memory in folder.memory.list()) == ["Production", "Staging"]
    assert len({memory.id for memory in folder.memory.list()}) == 2


@pytest.mark.parametrize("indent", [" ", "  ", "   "])
def test_an_indented_file_reads_the_same(folder, indent):
    text = memory_file(fixes=entry("a101", "One\nTwo", "x") + entry("a102", "Three"))
    folder.write(folder.file, text)
    expected = folder.memory.list()
    folder.write(folder.file, "".join(indent + line for line in text.splitlines(keepends=True)))
    assert folder.memory.list() == expected
