"""What must hold for any input. RALPH_MEM_FUZZ=fuzz runs these for much longer, unseeded."""

import json
from collections import Counter
from dataclasses import replace
from datetime import date
from pathlib import PurePath

from hypothesis import assume, example, given
from hypothesis import strategies as st

from ralph_mem import ConflictError, Memory, MemoryType
from ralph_mem.formats.jsonl.edit import patch_object
from ralph_mem.formats.jsonl.records import read_record, write_record
from ralph_mem.formats.jsonl.table import Table
from ralph_mem.formats.kinds import KINDS
from ralph_mem.formats.memories_md import edit, ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import is_all_of
from ralph_mem.formats.notes.note import Note, write_note
from ralph_mem.formats.text import join_lines
from ralph_mem.recall.budget import Packer
from ralph_mem.recall.rank import Hit
from ralph_mem.upkeep.merge_driver import merge_file
from tests.driving import as_ralph_reads, is_one_insertion

LINES = [
    *("", "", "# Memories", "## Patterns", "## Fixes", "## fixes", "## Other (2026-01-02)", "---", "key: value"),
    *("### mem-1772400001-a101", "### mem-1772400002-a100", "### mem-1772400003-slug", "### A title", "###"),
    *("> quoted", "> more", ">", "plain", "- item", "- other item", "  indented", "1. first", "```", "~~~", "```sh"),
    *("<!-- tags: a, b | created: 2026-03-02 -->", "<!--tags:c-->", "<!-- note -->", "<!--", "-->", "<!-- -->"),
    *('{"id": "PAT-1", "content": "x"}', '{"id": "PAT-1", "content": "y", "positives": 2}', '{"content": 1}', "[1]"),
    *("id: n", "tags: [a, {b: c}]", "links: 3", "votes: [{id: x}]", "created: 2026-13-45", "\xa0", "\r"),
]
MARKERS = ["<<<<<<< HEAD", "||||||| base", "=======", ">>>>>>> other"]


def files_of(lines):
    ends = st.sampled_from(["\n", "\n", "\r\n"])
    return st.builds(lambda chosen, end: end.join(chosen).encode(), st.lists(st.sampled_from(lines), max_size=25), ends)


marks = st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"])
any_bytes = st.builds(bytes.__add__, marks, st.binary() | files_of(LINES + MARKERS))
texts = (st.text() | st.lists(st.sampled_from(LINES + MARKERS) | st.text(max_size=3)).map("\n".join)).filter(str.strip)
entry_types = st.sampled_from(list(ralph.SECTIONS))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abcd"), inner, max_size=3),
)


def memories_in(data):
    return [entry.memory for entry in Document(data).entries]


def with_entry(data, memory):
    document = Document(data)
    return edit.insert(document, [(memory.memory_type, join_lines(ralph.entry_lines(memory), document.newline))])


@given(any_bytes)
def test_any_bytes_parse_and_render_back_unchanged(data):
    for kind in KINDS:
        text, warnings, pages = kind.parse(data, "name")
        assert all(memory.id for page in pages for memory in page.read(warnings))
        assert text.spliced([]) == data


@given(files_of(LINES + MARKERS), entry_types, texts)
@example(ralph.BLANK_FILE, MemoryType.FIX, "ends in a return\r\n  \n")
def test_any_text_reads_back_equal_and_disturbs_nothing(data, kind, text):
    memory = Memory("mem-1800000000-ffff", kind, text, ("tag",), date(2027, 1, 15))
    after = with_entry(data, memory)
    assert is_one_insertion(data, after)
    assert Counter(memories_in(after)) == Counter([*memories_in(data), memory])
    assert [each for each in as_ralph_reads(after) if each[0] != memory.id] == as_ralph_reads(data)


@given(files_of(LINES), texts, st.integers(0))
def test_an_edit_changes_one_block(data, text, choice):
    document = Document(data)
    assume(document.entries)
    position = choice % len(document.entries)
    chosen = document.entries[position]
    assume(chosen.has_own_id or "\n" not in (chosen.memory.title or ""))
    edited = replace(chosen.memory, content=text, created=date(2027, 1, 15))
    after = edit.revise(document, {chosen.span: edited})
    assert Document(after).data.startswith(document.data[: chosen.span.start])
    assert Document(after).data.endswith(document.data[chosen.span.end :])
    expected = memories_in(data)
    expected[position] = edited
    assert memories_in(after) == expected


@given(files_of(LINES), st.integers(0))
@example(b"### mem-1-a101\n### mem-1-a102\ntext\n<!--tags:a-->\n> quoted", 0)
@example(b"<!--\n### mem-1772400001-a101\n> quoted\n### A title\n-->", 0)
@example(b"### mem-1-a101\n> text\n\n- item\n\n> quoted", 1)
@example(b"- item\n### mem-1-a101\n> text\n<!--tags:a-->\nprose", 1)
@example(b"## Patterns\nsome plain words\n- item", 0)
def test_a_delete_takes_one_memory(data, choice):
    document = Document(data)
    assume(document.entries)
    expected = memories_in(data)
    chosen = document.entries[choice % len(expected)]
    del expected[choice % len(expected)]
    # The line that led into a list stays in the file, and is a paragraph once the list has gone.
    lead_in = (chosen.memory.title or "").rpartition(" / ")[2]
    left = memories_in(edit.remove(document, [chosen]))
    assert [memory for memory in left if memory in expected or not is_all_of(lead_in, memory.content)] == expected


@given(texts, st.text(st.characters(exclude_categories=("Cc", "Cs", "Zl", "Zp")), min_size=1).map(str.strip), texts)
@example("<<<<<<< a\n=======\n>>>>>>> b", "~", " padded ")
def test_a_note_reads_back_equal_before_and_after_an_edit(text, title, new_text):
    memory = Memory("n-1", MemoryType.NOTE, text, ("no", "1.10"), date(2026, 1, 2), title=title or None)
    note = Note(write_note(memory), "n-1")
    assert (note.memory, note.warnings) == (memory, [])
    edited = replace(memory, content=new_text, title="Another: title", tags=())
    assert Note(note.revised(edited), "n-1").memory == edited


@given(texts)
def test_a_pattern_reads_back_equal_from_one_ascii_line(text):
    memory = Memory("PAT-1", MemoryType.PATTERN, text, ("a",), date(2026, 1, 2), subtype="process")
    line = write_record(memory)
    assert len(line.decode("ascii").splitlines()) == 1
    assert read_record(MemoryType.PATTERN, Table(line).rows[0], []) == memory


@given(json_values, json_values, st.sampled_from([None, 2, "\t"]))
def test_a_json_patch_holds_the_new_value(old, new, indent):
    source = json.dumps(old, indent=indent)
    assert json.loads(patch_object(source, lambda _: new)) == new
    assert patch_object(source, lambda same: same) == source


@given(
    st.sampled_from(["memories.md", "patterns.jsonl", "memories.meta.jsonl", "notes/n.md"]),
    any_bytes,
    any_bytes,
    any_bytes,
)
def test_a_merge_of_any_bytes_keeps_what_one_side_added_or_says_that_it_cannot(name, base, ours, theirs):
    try:
        outcome = merge_file(PurePath(name), base, ours, theirs)
    except ConflictError:
        return
    if name == "memories.md" and not outcome.conflicts:
        old = memories_in(base)
        added = {m.content for side in (ours, theirs) for m in memories_in(side) if not old}
        assert added <= {memory.content for memory in memories_in(outcome.data)}


@given(files_of(LINES), st.lists(st.tuples(entry_types, texts, st.booleans()), max_size=6))
def test_a_merge_keeps_the_additions_of_both_sides(base, additions):
    sides, expected = [base, base], memories_in(base)
    for number, (kind, text, side) in enumerate(additions):
        expected.append(Memory(f"mem-1800000000-{number:04x}", kind, text, (), date(2027, 1, 15)))
        sides[side] = with_entry(sides[side], expected[-1])
    outcome = merge_file(PurePath("memories.md"), base, *sides)
    assert not outcome.conflicts
    assert Counter(memories_in(outcome.data)) == Counter(expected)


@given(
    st.lists(st.tuples(st.sampled_from(list(MemoryType)), texts | st.text("寸法🌱 \x1b", min_size=1), st.booleans())),
    st.integers(1, 200),
    st.sampled_from(["markdown", "json", "quiet"]),
)
def test_prime_never_exceeds_its_budget_and_holds_whole_entries(contents, budget, format):
    memories = [Memory.new(kind, text, ["foundational"] * is_pinned) for kind, text, is_pinned in contents]
    packer = Packer(format, budget * 4)
    hits = [Hit(memory, 1.0) for memory in memories]
    packer.add_hits(hits, among=hits)
    packer.add_guide()
    briefing = packer.finish()
    assert len(briefing.text.encode()) <= 4 * budget
    assert briefing.omitted in (0, len(memories) - len(briefing.memories))
    if format == "json":
        assert [each["content"] for each in json.loads(briefing.text)] == [m.content for m in briefing.memories]
    elif format == "markdown":
        assert briefing.text.count("\n<!-- tags: ") == len(briefing.memories)
