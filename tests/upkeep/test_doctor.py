"""What doctor reports and repairs in memories.md, the scopes and the checkout."""

import re

from tests.driving import CASES, PERSONAL, as_ralph_reads, entry, memory_file
from tests.hand_written import each_case


@each_case
def test_doctor_makes_every_case_readable_to_ralph_and_loses_no_word(folder, name):
    original = folder.write(folder.file, (CASES / name).read_bytes()).read_text()
    before = sorted((memory.memory_type, memory.content) for memory in folder.memory.list())
    assert {finding.kind for finding in folder.memory.doctor(fix=True) if not finding.is_fixed} <= {"in-no-memory"}
    assert sorted((memory.memory_type, memory.content) for memory in folder.memory.list()) == before
    without_blank_lines = sorted((kind, re.sub("\n+", "\n", text)) for kind, text in before)
    assert sorted(each[1:3] for each in as_ralph_reads(folder.file.read_bytes())) == without_blank_lines
    kept_lines = re.sub(r"(?m)^(/home|<<<<|>>>>).*", "", original)
    assert set(re.findall("[a-z]{3,}", kept_lines.lower())) <= set(
        re.findall("[a-z]{3,}", folder.file.read_text().lower())
    )


def test_doctor_does_not_put_an_entry_where_ralph_would_add_a_quote_to_it(folder):
    folder.write(folder.file, "## Patterns\n- One\n- Two\n\n> A motto\n\n- Three\n")
    folder.memory.doctor(fix=True)
    assert sorted(found[2] for found in as_ralph_reads(folder.file.read_bytes())) == ["One", "Three", "Two"]
    assert "> A motto" in folder.file.read_text()


def test_doctor_leaves_conflict_markers_that_a_note_is_about(folder):
    markers = "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other"
    folder.memory.add("An example", "snippet", code=markers)
    assert folder.memory.doctor() == []
    folder.write(folder.notes / "typed.md", markers)
    folder.memory.doctor(fix=True)
    assert all(markers in text for text in folder.texts())


def test_doctor_fails_on_faults_but_not_on_hand_written_entries(folder):
    folder.write(folder.file, (CASES / "bullets.md").read_bytes())
    assert "memories.md:6: Ralph cannot see" in folder.run("doctor").stdout
    folder.write(folder.file, (CASES / "one-id-two-memories.md").read_bytes())
    assert "memories.md:9: duplicate id" in folder.run("doctor", status=1).stdout
    folder.run("doctor", "--fix")
    assert folder.json("doctor") == []


def test_doctor_adopts_the_file_at_the_old_path(folder):
    folder.memory.add("Already here")
    old = folder.write(".agent/memories.md", memory_file(fixes=entry("a101", "From before")))
    assert folder.json("doctor", status=1)[0]["kind"] == "old-path"
    folder.run("doctor", "--fix")
    assert (folder.texts(), old.exists()) == (["Already here", "From before"], False)


def test_doctor_renumbers_a_private_record_that_hides_an_unrelated_one(folder):
    shared = folder.write_records({"id": "PAT-001", "content": "The team's"}).read_bytes()
    folder.write_records({"id": "PAT-001", "content": "Mine", "positives": 2}, path=f"{PERSONAL}/patterns.jsonl")
    assert folder.texts() == ["Mine"]
    assert "hides an unrelated" in folder.run("doctor", status=1).stdout
    folder.run("doctor", "--fix")
    mine, _ = folder.memory.list()
    assert (mine.details["original_id"], mine.votes.positives) == ("PAT-001", 2)
    assert folder.patterns.read_bytes() == shared


def test_doctor_finds_a_committed_symlink(folder):
    folder.git("init")
    folder.commit()
    folder.memory.add("Text")
    worktree = folder.linked_worktree("loop")
    worktree.commit()
    assert "committed-symlink" in [finding["kind"] for finding in worktree.json("doctor", status=1)]
