"""Changing a memory's type, votes and scope."""

import pytest

from ralph_mem import Scope


def test_a_change_of_type_moves_a_memory_between_files_with_its_id_and_votes(folder):
    memory = folder.memory.vote(folder.memory.add("Text", "fix").id, 1)
    for kind in ("note", "decision"):
        folder.memory.edit(memory.id, memory_type=kind)
        assert [(each.id, each.memory_type, each.votes) for each in folder.memory.list()] == [
            (memory.id, kind, memory.votes)
        ]


def test_a_notes_other_keys_survive_a_change_of_type_and_back(folder):
    folder.write(folder.notes / "n.md", "---\ntitle: T\nsource: paper\n---\nBody\n")
    as_entry = folder.memory.edit("n", memory_type="context")
    folder.memory.edit(as_entry.id, memory_type="note")
    assert "source: paper\n" in (folder.notes / f"{as_entry.id}.md").read_text()


def test_a_vote_replaces_one_from_the_same_source_and_zero_is_no_evaluation(folder):
    original = folder.write_records({"id": "PAT-001", "content": "x", "positives": 2, "evaluations": 2}).read_bytes()
    folder.memory.vote("PAT-001", 0, source="S1")
    assert folder.patterns.read_bytes() == original
    steps = [
        (1, "S1", (3, 0, 3)),
        (-1, "S1", (2, 1, 3)),
        (1, None, (3, 1, 4)),
        (1, None, (4, 1, 5)),
        (0, "S1", (4, 0, 4)),
    ]
    for value, source, counts in steps:
        assert folder.memory.vote("PAT-001", value, source=source).votes[:3] == counts


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
def test_promote_moves_a_memory_with_its_votes(folder, kind):
    memory = folder.memory
    added = (
        memory.pattern_add("Text", scope="personal") if kind == "record" else memory.add("Text", kind, scope="personal")
    )
    votes = memory.vote(added.id, 1).votes
    for scope in ("project", "global"):
        folder.run("promote", added.id)
        assert [(each.scope, each.votes) for name in Scope for each in memory.list(scope=name)] == [(scope, votes)]
