"""Building and validating RaiSE's index."""

import json

import pytest

DOCUMENTS = {
    "governance/prd.md": "### RF-01: Login\nUsers log in.\n",
    "governance/vision.md": "| Outcome | What |\n|---|---|\n| **Fast Feedback** | Quick tests |\n",
    "governance/guardrails.md": "### Code\n| ID | Rule |\n|---|---|\n| `MUST-1` | Type hints |\n",
    "governance/roadmap.md": "| ID | Name | Epics |\n|---|---|---|\n| REL-V1 | First | E1, E9 |\n",
    "governance/backlog.md": "# Backlog: shop\n| ID | Epic |\n|---|---|\n| E1 | Auth |\n| [KEY-2](x) | Billing |\n",
    "work/epics/e1-auth/scope.md": "# Auth\n| ID | Story |\n|---|---|\n| F1.1 | Form |\n| S1.2 | Tokens |\n",
    "dev/decisions/adr-001-jwt.md": "---\nid: ADR-001\ntitle: Use JWT\n---\n## Decision\nTokens.\n",
    ".claude/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Ship it\n---\n",
}


def test_the_index_merges_memory_and_documents_without_leaking(repo):
    for path, text in DOCUMENTS.items():
        repo.write(path, text)
    repo.commit()
    first, second = repo.memory.add("Mine", scope="global"), repo.memory.add("Linked", "note", scope="personal")
    repo.memory.link(first.id, second.id, why="because")
    repo.memory.graph_build()
    written = repo.patterns.with_name("index.json").read_text()
    index = json.loads(written)
    assert list(index) == ["directed", "multigraph", "graph", "nodes", "edges"]
    assert {node["id"] for node in index["nodes"]} == {first.id, second.id, "/deploy", "decision-adr-001"} | set(
        "req-rf-01 outcome-fast-feedback guardrail-must-1 rel-v1 project-shop".split()
        + "epic-e1 epic-key-2 story-f1-1 story-s1-2".split()
    )
    assert {(first.id, second.id), ("story-s1-2", "epic-e1"), ("epic-e1", "rel-v1")} <= {
        (edge["source"], edge["target"]) for edge in index["edges"]
    }
    assert str(repo.root.parent.parent) not in written
    assert repo.git("status", "--porcelain").stdout == ""
    assert [each.node.id for each in repo.memory.graph_query("rel-v1", lookup=True)] == ["rel-v1", "epic-e1"]


def module(name, depends_on):
    return f"governance/architecture/modules/{name}.md", f"---\nname: {name}\ndepends_on: [{depends_on}]\n---\n"


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ([(".raise/rai/memory/calibration.jsonl", "{oops\n")], "damage"),
        (
            [(".raise/rai/memory/calibration.jsonl", '{"id": "C", "story": "a"}\n{"id": "C", "story": "b"}\n')],
            "duplicate-id",
        ),
        ([module("a", "missing")], "dangling-edge"),
        ([module("a", "b"), module("b", "a")], "cycle"),
        ([(".ralph/agent/memories.md", "- Typed since the build\n")], "out-of-date"),
    ],
)
def test_validate_fails_on_each_kind_of_fault(folder, files, kind):
    folder.memory.graph_build()
    for path, text in files:
        folder.write(path, text)
    assert kind in [finding["kind"] for finding in folder.json("graph", "validate", status=1)]


@pytest.mark.parametrize(
    ("scope", "ralphs", "raises"),
    [
        ("project", ".ralph/agent", ".raise/rai/memory"),
        ("personal", ".raise/rai/personal", ".raise/rai/personal"),
        ("global", "~/.rai", "~/.rai"),
    ],
)
def test_a_node_names_the_usual_place_of_its_file(folder, scope, ralphs, raises):
    memory = folder.memory
    note = memory.add("A note", "note", scope=scope)
    expected = {
        note.id: f"{ralphs}/notes/{note.id}.md",
        memory.add("An entry", scope=scope).id: f"{ralphs}/memories.md",
        memory.pattern_add("A record", scope=scope).id: f"{raises}/patterns.jsonl",
        memory.emit_calibration("S1", actual=5, scope=scope).id: f"{raises}/calibration.jsonl",
        memory.emit_session("Work", scope=scope).id: f"{raises}/sessions/index.jsonl",
    }
    assert {node.id: node.source_file for node in memory.graph_list()} == expected
