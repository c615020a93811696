"""Changing memories.md without disturbing what Ralph, people and merges left in it."""

import csv
import warnings

import pytest

from ralph_mem import ConflictError, MarkdownMemoryStore, Memory
from tests.driving import CASES, as_ralph_reads, entry, is_one_insertion, memory_file
from tests.hand_written import each_case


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
def test_an_add_is_one_insertion_that_ralph_reads_as_meant(folder, name):
    check_adds(folder, (CASES / name).read_bytes())


def test_real_files_give_their_counts_and_take_adds(folder, data):
    with (data / "ralph-real/SOURCES.tsv").open() as sources:
        for source in csv.DictReader(sources, delimiter="\t"):
            original = (data / "ralph-real" / source["file"]).read_bytes()
            folder.write(folder.file, original)
            assert len(folder.memory.list()) == int(source["entries"])
            check_adds(folder, original)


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
    assert folder.texts() == ["Intro.", "Dates are local.", "New.", "Money is an integer.", "Ids are opaque."]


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


def test_ralph_reads_the_tags_that_a_repeat_gives_a_bullet(folder):
    folder.write(folder.file, "## Patterns\n- Use tabs\n")
    folder.memory.add("Use tabs", tags="style")
    assert [found[2:] for found in as_ralph_reads(folder.file.read_bytes())] == [("Use tabs", ["style"])]


def test_the_store_for_one_file_follows_a_link_to_a_folder_of_any_name(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "data").symlink_to(tmp_path / "disk")
    store = MarkdownMemoryStore(tmp_path / "data" / "lessons.md")
    added = store.append(Memory.new("fix", "Lint first"))
    assert store.update(added.id, content="Lint last").content == "Lint last"
    assert store.delete(added.id)
    assert sorted(path.name for path in (tmp_path / "disk").iterdir()) == ["lessons.md", "lessons.md.lock"]
