"""Whatever a person types into memories.md is a memory, or `doctor` says where it is."""

import tracemalloc

import pytest

from ralph_mem.formats.kinds import KINDS
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.merge import merge_markdown
from ralph_mem.model import ids
from tests.driving import entry, memory_file

TABLE = "| Error | Fix |\n|---|---|\n| EPIPE | no retry |"
CODE = "Set up\n```sh\n# install\nmake\n```"


def read(folder):
    return {(memory.memory_type.value, memory.title, memory.content, memory.tags) for memory in folder.memory.list()}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("typed", "title", "content", "tags"),
    [
        ("Restart the worker\nafter a deploy.", None, "Restart the worker\nafter a deploy.", ()),
        (TABLE, None, TABLE, ()),
        ("Run this:\n\n```\nmake\n```", None, "Run this:\n\n```\nmake\n```", ()),
        ("#### Worker\n\nRestart it.\n\n\n\nThen wait.", "Worker", "Restart it.\n\n\n\nThen wait.", ()),
        ("#### Restart the worker", None, "Restart the worker", ()),
        ("### Use pnpm", None, "Use pnpm", ()),
        ("### Use pnpm\n<!-- tags: js -->", None, "Use pnpm", ("js",)),
        ("> Restart it\n<!-- tags: ops -->", None, "Restart it", ("ops",)),
        ("- Restart it\n<!-- tags: foundational -->", None, "Restart it", ("foundational",)),
        ("- Restart it\n  <!-- tags: foundational -->", None, "Restart it", ("foundational",)),
        ("- Restart it <!-- tags: ops -->", None, "Restart it", ("ops",)),
        ("- Restart it\n  <!-- tags: a,\n  b -->", None, "Restart it", ("a", "b")),
        ("### mem-1-a101\n> Restart it\n<!-- tags: a,\n  b | created: 2026-03-02 -->", None, "Restart it", ("a", "b")),
        ("### mem-1-a101\n> Restart it\n<!--\ntags: a, b\ncreated: 2026-03-02\n-->", None, "Restart it", ("a", "b")),
        ("### Title\nSet up\n  ```sh\n# install\n  ```", "Title", "Set up\n  ```sh\n# install\n  ```", ()),
        ("- Set up\n  ```sh\n  # install\n  make\n  ```", None, CODE, ()),
    ],
)
def test_typed_text_is_a_memory_before_and_after_a_fix(folder, typed, title, content, tags, newline):
    folder.write(folder.file, memory_file(fixes=f"\n{typed}\n").replace("\n", newline).encode())
    expected = {("fix", title, content, tags)}
    assert read(folder) == expected
    (before,) = folder.memory.list()
    folder.memory.delete(before.id)
    assert read(folder) == set()
    folder.memory.restore()
    assert all(finding.is_fixed for finding in folder.memory.doctor(fix=True))
    assert read(folder) == expected
    assert folder.get(before.id).content == content


@pytest.mark.parametrize("heading", ["Fixes\n-----", "FIXES\n===", "##Fixes"])
def test_a_loose_heading_gives_the_type_and_keeps_the_released_id(folder, heading):
    folder.write(folder.file, f"# Memories\n\n{heading}\n\n- Restart it\n")
    assert read(folder) == {("fix", None, "Restart it", ())}
    assert folder.memory.list()[0].id == ids.derived_entry_id("pattern", "", "restart it")
    assert all(finding.is_fixed for finding in folder.memory.doctor(fix=True))
    assert read(folder) == {("fix", None, "Restart it", ())}


def test_the_fence_that_an_item_opens_hides_no_later_item():
    document = Document(b"## Fixes\n- ```\n  one\n  ```\n- two\n  ```\n  three\n- four\n  ```\n  five\n  ```\n")
    assert len(document.entries) == 3


def test_doctor_names_text_that_is_in_no_memory(folder):
    text = "# Memories\n\nAn introduction.\n\n## Fixes\n\n<!-- aside -->\n> A quote\n\nNever:\n- Guess\n"
    folder.write(folder.file, text + entry("a101", "Text") + "<!-- tags: stray -->\n")
    notes = [finding for finding in folder.memory.doctor() if finding.kind == "in-no-memory"]
    last_line = len(folder.file.read_text().splitlines())
    assert [(note.path, note.line, note.is_fault) for note in notes] == [
        (folder.file, line, False) for line in (3, 8, last_line)
    ]


def test_a_lead_in_does_not_become_a_memory_when_its_list_moves(folder):
    folder.write(folder.file, "## Git\n\nDo not do these.\n\n- Force-push\n")
    before = read(folder)
    folder.memory.doctor(fix=True)
    assert read(folder) == before == {("context", "Git / Do not do these:", "Force-push", ())}


def test_an_edited_line_keeps_its_line_end(folder):
    mixed = memory_file(fixes=entry("a101", "Old")).replace("\n", "\r\n", 1).encode()
    folder.write(folder.file, mixed)
    folder.memory.edit("a101", content="New")
    assert folder.file.read_bytes() == mixed.replace(b"Old", b"New")


def test_paragraphs_from_two_branches_stay_apart():
    merged = merge_markdown(b"## Fixes\n", b"## Fixes\nNever guess.\n", b"## Fixes\nAsk first.\n\n- Wait\n")
    assert {each.memory.content for each in Document(merged.data).entries} == {"Never guess.", "Ask first.", "Wait"}


def test_blank_lines_take_no_memory_of_their_own():
    count = 2**20
    data = b"## Fixes\n- One\n" + b"\n" * count + b"- Two\n"
    tracemalloc.start()
    document = Document(data)
    blocks = list(document.blocks())
    line = document.line_number(document.entries[1].span.start)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(blocks), line) == (3, count + 3)
    assert peak < 4 * count


def test_each_session_that_shares_an_id_gets_a_number_of_its_own():
    [sessions] = [kind for kind in KINDS if kind.memory_type == "session"]
    data = b"".join(b'{"id": "SES-001", "topic": "%s"}\n' % topic for topic in (b"one", b"two", b"three"))
    mended = sessions.examine(sessions.format.separate_ids(data, "index"), "index")
    assert [item.id for _, item in mended.items] == ["SES-001", "SES-002", "SES-003"]
