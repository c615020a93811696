"""Reading and changing memories.md as Ralph, people and merges leave it."""

import csv
import json
import re
import warnings

import pytest

from ralph_mem import ConflictError, MarkdownMemoryStore, Memory
from ralph_mem.formats.render import memory_json
from tests.driving import CASES, as_ralph_reads, entry, is_one_insertion, memory_file

EXPECTED = json.loads((CASES / "expected.json").read_text())
each_case = pytest.mark.parametrize("name", EXPECTED)


def check_adds(folder, original):
    for kind in ("pattern", "decision", "fix", "context"):
        folder.write(folder.file, original)
        before = folder.memory.list()
        added = folder.memory.add("Something new\n## Fixes\nend", kind, ["a"])
        after = folder.file.read_bytes()
        assert is_one_insertion(original, after)
        assert [memory for memory in folder.memory.list() if memory != added] == before
        assert sorted(as_ralph_reads(after)) == sorted(
            [*as_ralph_reads(original), (added.id, kind, added.content, ["a"])]
        )


@each_case
def test_each_case_gives_its_entries(folder, name):
    folder.write(folder.file, (CASES / name).read_bytes())
    read = map(memory_json, folder.memory.list())
    assert [{key: got[key] for key in want} for got, want in zip(read, EXPECTED[name], strict=True)] == EXPECTED[name]


@each_case
def test_an_add_is_one_insertion_that_ralph_reads_as_meant(folder, name):
    check_adds(folder, (CASES / name).read_bytes())


def test_real_files_give_their_counts_and_take_adds(folder, data):
    with (data / "ralph-real/SOURCES.tsv").open() as sources:
        for source in csv.DictReader(sources, delimiter="\t"):
            original = (data / "ralph-real" / source["file"]).read_bytes()
            folder.write(folder.file, original)
            assert len(folder.memory.list()) == int(source["entries"])
            check_adds(folder, original)


@each_case
def test_doctor_makes_every_case_readable_to_ralph_and_loses_no_word(folder, name):
    original = folder.write(folder.file, (CASES / name).read_bytes()).read_text()
    before = sorted((memory.memory_type, memory.content) for memory in folder.memory.list())
    assert all(finding.is_fixed for finding in folder.memory.doctor(fix=True))
    assert sorted((memory.memory_type, memory.content) for memory in folder.memory.list()) == before
    without_blank_lines = sorted((kind, re.sub("\n+", "\n", text)) for kind, text in before)
    assert sorted(each[1:3] for each in as_ralph_reads(folder.file.read_bytes())) == without_blank_lines
    kept_lines = re.sub(r"(?m)^(/home|<<<<|>>>>).*", "", original)
    assert set(re.findall("[a-z]{3,}", kept_lines.lower())) <= set(
        re.findall("[a-z]{3,}", folder.file.read_text().lower())
    )


def test_a_new_entry_does_not_swallow_a_quote_in_a_later_custom_section(folder):
    check_adds(folder, b"## Patterns\n\n## Team\n\n> Ask first.\n")


def test_add_then_delete_gives_back_the_same_bytes(folder):
    original = folder.write(folder.file, (CASES / "front-matter-and-prose.md").read_bytes()).read_bytes()
    folder.memory.delete(folder.memory.add("Brief", "fix").id)
    assert folder.file.read_bytes() == original


def test_a_derived_id_survives_edits_elsewhere_and_its_own(folder):
    folder.write(folder.file, "## Patterns\n- Dates are UTC.\n- Money is cents.\n- Ids are opaque.\n")
    money = folder.memory.list()[1]
    folder.replace(folder.file, "- Dates are UTC.\n", "Intro.\n\n- Dates are local.\n- New.\n")
    folder.memory.edit(money.id, content="Money is an integer.")
    assert folder.get(money.id).content == "Money is an integer."
    assert folder.texts() == ["Dates are local.", "New.", "Money is an integer.", "Ids are opaque."]


def test_deleting_an_entry_does_not_join_its_neighbours(folder):
    folder.write(folder.file, "## Patterns\n### slug\nText.\n" + entry("a101", "Between") + "\n- A bullet\n")
    folder.memory.delete("a101")
    assert folder.texts() == ["Text.", "A bullet"]


def test_an_edit_of_tags_leaves_the_rest_of_the_entry_as_typed(folder):
    folder.write(folder.file, (CASES / "typed-by-hand.md").read_bytes())
    folder.memory.edit("a101", tags="ops")
    assert folder.file.read_text().endswith(
        "###  mem-1772400001-A101\n>Restart the worker after changing .env.\n<!-- tags: ops | created: 2026-03-02 -->\n"
    )


def test_a_change_of_type_moves_the_entry_to_its_section(folder):
    folder.write(folder.file, memory_file(patterns=entry("a101", "Move me", "x")))
    folder.memory.edit("a101", memory_type="fix")
    assert folder.file.read_text() == memory_file(fixes=entry("a101", "Move me", "x"))


def test_an_id_that_two_memories_share_is_neither_edited_nor_deleted(folder):
    original = folder.write(folder.file, (CASES / "one-id-two-memories.md").read_bytes()).read_bytes()
    for change in (lambda: folder.memory.delete("a101"), lambda: folder.memory.edit("a101", content="x")):
        with pytest.raises(ConflictError, match="doctor --fix"):
            change()
    assert folder.file.read_bytes() == original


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


def test_a_write_uses_the_files_line_ends(tmp_path):
    store = MarkdownMemoryStore(tmp_path / "memories.md")
    store.path.write_bytes((CASES / "windows.md").read_bytes())
    store.append(Memory.new("fix", "one\ntwo"))
    assert store.path.read_bytes().count(b"\n") == store.path.read_bytes().count(b"\r\n")


def test_the_store_warns_with_file_and_line():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        MarkdownMemoryStore(CASES / "conflict-markers.md").load()
    assert "conflict-markers.md:5: merge conflict markers" in str(caught[0].message)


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


def test_ralph_reads_the_tags_that_a_repeat_gives_a_bullet(folder):
    folder.write(folder.file, "## Patterns\n- Use tabs\n")
    folder.memory.add("Use tabs", tags="style")
    assert [found[2:] for found in as_ralph_reads(folder.file.read_bytes())] == [("Use tabs", ["style"])]


def test_doctor_does_not_put_an_entry_where_ralph_would_add_a_quote_to_it(folder):
    folder.write(folder.file, "## Patterns\n- One\n- Two\n\n> A motto\n\n- Three\n")
    folder.memory.doctor(fix=True)
    assert sorted(found[2] for found in as_ralph_reads(folder.file.read_bytes())) == ["One", "Three", "Two"]
    assert "> A motto" in folder.file.read_text()
