"""Input past a stated limit is refused or skipped, by a message that names the file and the limit."""

import json

import pytest

from ralph_mem.formats.kinds import MARKDOWN
from ralph_mem.model.errors import RalphMemError
from ralph_mem.model.limits import MAX_ENTRY_BYTES, MAX_FILE_BYTES, MAX_SMALL_FILE_BYTES, MAX_TEXT_BYTES
from tests.driving import entry, memory_file
from tests.test_runaway_input import capped

HUGE = "word " * (MAX_ENTRY_BYTES // 5 + 1)
OVERSIZED = "an entry is over the size limit of 8 MiB"
SMALL = entry("aaaa", "Deploy on Fridays")


@pytest.mark.parametrize(
    "huge",
    [entry("bbbb", HUGE), "\n### Log\n" + "x\n" * (MAX_ENTRY_BYTES // 2), f"\n- {HUGE}\n"],
    ids=["one line", "many lines", "list item"],
)
def test_an_oversized_entry_is_skipped_and_stays_in_the_file(folder, huge):
    folder.write(folder.file, memory_file(SMALL + huge + entry("cccc", "Deploy with care")))
    done = capped(folder, "search", "deploy")
    assert f"memories.md:9: skipped: {OVERSIZED}" in done.stderr
    assert "on Fridays" in done.stdout
    assert "with care" in done.stdout
    folder.memory.add("Lint first")
    folder.memory.delete("mem-1772400001-aaaa")
    assert folder.texts() == ["Lint first", "Deploy with care"]
    assert folder.file.read_text().count(huge) == 1


def test_a_section_may_be_larger_than_an_entry(folder):
    folder.write(
        folder.file, memory_file("".join(entry(f"{n:04x}", f"{n}") + f"<!-- {'x' * 1_000_000} -->\n" for n in range(9)))
    )
    assert len(folder.texts()) == 9
    assert not folder.warnings


def test_a_merge_keeps_an_oversized_entry():
    def version(fixes):
        return memory_file(SMALL + entry("bbbb", HUGE), fixes=fixes).encode()

    merged = MARKDOWN.format.merge(
        "memories", version(""), version(entry("cccc", "Ours")), version(entry("dddd", "Theirs"))
    )
    assert [merged.data.count(text.encode()) for text in (HUGE, "Ours", "Theirs")] == [1, 1, 1]


def test_an_oversized_record_is_skipped_and_stays_in_the_file(folder):
    folder.write_records({"id": "PAT-001", "content": HUGE}, {"id": "PAT-002", "content": "Deploy on Fridays"})
    before = folder.patterns.read_bytes()
    assert folder.texts() == ["Deploy on Fridays"]
    assert f"patterns.jsonl:1: skipped: {OVERSIZED}" in folder.warnings[0]
    folder.memory.delete("PAT-002")
    assert folder.patterns.read_bytes() == before.splitlines(keepends=True)[0]


def test_an_oversized_pending_note_is_skipped(folder):
    folder.write(folder.pending / "big.md", f"---\nid: big\n---\n{HUGE}\n")
    assert folder.texts() == []
    assert f"big.md:4: skipped: {OVERSIZED}" in folder.warnings[0]


@pytest.mark.parametrize("name", ["memories.md", "CLAUDE.md", "progress.txt", "export.json", "graph.jsonl"])
def test_an_import_with_an_oversized_entry_is_refused(folder, name):
    sources = {
        "memories.md": memory_file(entry("bbbb", HUGE)),
        "export.json": json.dumps([{"id": "a", "memory_type": "fix", "content": HUGE}]),
        "graph.jsonl": json.dumps({"type": "entity", "name": "a", "observations": [HUGE]}),
    }
    folder.write(name, sources.get(name, HUGE))
    error = capped(folder, "import", name, status=1).stderr
    assert f"{name}:" in error
    assert OVERSIZED in error


def test_a_commit_whose_file_is_too_large_is_refused_by_diff_and_passed_over_by_log(repo):
    repo.write(repo.file, memory_file(SMALL))
    repo.commit()
    with repo.file.open("ab") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    repo.git("-c", "core.compression=0", "commit", "--all", "--message", "too large")
    repo.write(repo.file, memory_file(SMALL))
    repo.commit()
    error = capped(repo, "diff", "HEAD~1", status=1).stderr
    assert "memories.md in git's history is over the size limit of 128 MiB" in error
    assert "cannot be compared" in error
    done = capped(repo, "log", "mem-1772400001-aaaa", "--format", "json")
    assert "over the size limit" in done.stderr
    assert len(json.loads(done.stdout)) == 1


def test_a_committed_note_that_is_too_large_does_not_stop_diff(repo):
    repo.write(repo.notes / "big.md", "x" * (MAX_SMALL_FILE_BYTES + 1))
    repo.commit()
    repo.memory.add("Deploy on Fridays")
    assert [difference.change for difference in repo.memory.diff("HEAD")] == ["added"]
    assert any("big.md in git's history is over the size limit of 4 MiB" in warning for warning in repo.warnings)


def test_an_add_that_would_cross_the_limit_of_the_file_is_refused(folder):
    with folder.write(folder.file, memory_file(SMALL)).open("ab") as file:
        file.truncate(MAX_FILE_BYTES - 10)
    with pytest.raises(RalphMemError, match=r"memories\.md would be over the size limit of 128 MiB"):
        folder.memory.add("Lint first", "fix")
    assert folder.file.stat().st_size == MAX_FILE_BYTES - 10
    assert not folder.warnings, "the file was indexed before the refusal"


def test_a_setting_is_not_written_to_a_file_that_is_too_large(folder):
    size = MAX_SMALL_FILE_BYTES + 1
    settings = folder.write(".ralph/memory.toml", "#" * (size - 1) + "\n")
    assert "over the size limit of 4 MiB" in folder.run("config", "set", "limits.fix", "5", status=1).stderr
    assert settings.stat().st_size == size


def test_doctor_names_an_oversized_entry_and_nothing_in_it(folder):
    folder.write(folder.file, memory_file(SMALL + entry("bbbb", HUGE)))
    [finding] = folder.memory.doctor()
    assert OVERSIZED in finding.message


def test_a_hook_names_the_limit_of_an_event(folder):
    done = folder.run("hook", "claude", stdin=json.dumps({"prompt": "x" * (32 << 20)}))
    assert "the event is over the size limit of 32 MiB" in done.stderr


def test_a_snippet_from_a_file_that_is_too_large_names_the_limit(folder):
    folder.write("big.sql", "select 1;\n" * (MAX_SMALL_FILE_BYTES // 9))
    with pytest.raises(RalphMemError, match=r"big\.sql: it is over the size limit of 4 MiB"):
        folder.memory.add("A query", "snippet", files="big.sql:1-2")


@pytest.mark.parametrize(
    ("name", "source", "status"),
    [
        ("long.md", memory_file(entry("bbbb", "x" * (MAX_TEXT_BYTES + 1))), 1),
        ("export.json", '[{"content": 5}]', 1),
        ("partly.md", memory_file(SMALL + entry("bbbb", "x" * (MAX_TEXT_BYTES + 1))), 0),
        ("comment.md", "<!-- Nothing yet -->\n", 0),
    ],
    ids=["too long", "damaged", "partly taken", "no knowledge"],
)
def test_an_import_fails_if_all_of_it_was_refused(folder, name, source, status):
    folder.write(name, source)
    assert folder.json("import", name, status=status)["skipped"]
