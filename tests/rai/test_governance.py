"""The graph has RaiSE's ids, and marks what `rai` primes with."""

import os
import subprocess

import pytest

DOCUMENTS = {
    "governance/guardrails.md": (
        "### Code\n| ID | Level | Rule | Check |\n|---|---|---|---|\n| `MUST-1.a` | MUST | Type hints | `mypy` |\n"
        "| s-1 | SHOULD | Docstrings | Review |\n| b-1 | **MUST** | Bold | Review |\n| c-1 | MUST | No check | |\n"
    ),
    "framework/reference/constitution.md": "### §1. Máquinas Ejecutan\n\nPeople decide.\n\n### §2. Other\n\nText.\n",
    "framework/reference/glossary.md": "## Terms\n### Kata (Forma) [v2.1]\nA routine.\n## Changelog\n### v2\nNew.\n",
    "governance/architecture/system-design.md": (
        "---\ntype: architecture_design\nlayers:\n  - {name: core, modules: [db], description: Inner}\n---\nDesign\n"
    ),
    "governance/architecture/model.yaml": (
        "type: architecture_domain_model\nbounded_contexts:\n  - {name: meals, modules: [db], description: Food}\n"
        "shared_kernel: {modules: [db], description: Shared}\n"
    ),
    "governance/architecture/modules/db.yaml": "type: module\nname: db\npurpose: Storage\n",
    "work/discovery/components-validated.json": '[{"id": "comp-a", "content": "A button"}]',
    "work/epics/e1-auth/scope.md": (
        "# Auth\n| ID | Story | Size | Status |\n|---|---|---|---|\n| F1.1 | Form | S | Done |\n\n"
        "| ID | Size | Status | Time |\n|---|---|---|---|\n| F1.1 | S | Done | 5 min |\n"
    ),
    ".raise/rai/identity/core.yaml": (
        "values:\n  - {number: 1, name: Honesty}\nboundaries:\n  will: [push back]\n  wont: [skip the gates]\n"
    ),
}


@pytest.fixture
def tree(repo):
    for path, text in DOCUMENTS.items():
        repo.write(path, text)
    return repo


def nodes_of(tree):
    return {node.id: node for node in tree.memory.graph_list()}


def looked_up(tree, name):
    return [concept.node.id for concept in tree.memory.graph_query(name, lookup=True)]


def test_the_nodes_have_raises_ids(tree):
    always_on = {"guardrail-must-1.a", "principle-mquinas-ejecutan", "RAI-VAL-1", "RAI-BND-1", "RAI-BND-2"}
    others = """guardrail-s-1 guardrail-b-1 guardrail-c-1 principle-other term-kata arch-design arch-domain-model
        lyr-core bc-meals bc-shared-kernel mod-db comp-a epic-e1 story-f1-1""".split()
    nodes = nodes_of(tree)
    assert set(nodes) == always_on | set(others)
    assert {node.id for node in nodes.values() if node.metadata.get("always_on") is True} == always_on
    assert nodes["story-f1-1"].content.startswith("F1.1: Form")
    assert nodes["RAI-BND-2"].content == "Will not skip the gates"
    assert set(looked_up(tree, "mod-db")) == {"mod-db", "lyr-core", "bc-meals", "bc-shared-kernel"}


def test_a_node_keeps_a_title_that_bears_on_its_meaning(folder):
    memory = folder.memory.add("Force-push to main", title="Never do these:")
    assert nodes_of(folder)[memory.id].content == "Never do these:\nForce-push to main"


def test_a_damaged_file_is_named_and_the_rest_is_built(tree):
    tree.write("work/discovery/components-validated.json", "[{")
    result = tree.run("graph", "build")
    assert "components-validated.json is left out of the graph" in result.stderr
    assert "lyr-core" in nodes_of(tree)


@pytest.mark.skipif("RALPH_MEM_RAI" not in os.environ, reason="RALPH_MEM_RAI does not name the rai 2.4.1 command")
def test_the_real_rai_primes_the_same_after_either_build(tree):
    def rai(*arguments):
        env = os.environ | {"RAI_NO_UPDATE_CHECK": "1", "COLUMNS": "200"}
        command = [env["RALPH_MEM_RAI"], *arguments]
        return subprocess.run(command, cwd=tree.root, env=env, check=True, capture_output=True, text=True).stdout

    rai("session", "start", "--name", "Test", "--project", ".")
    rai("graph", "build")
    theirs = rai("session", "context", "-s", "governance", "--project", ".")
    tree.memory.graph_build()
    assert "guardrail-must-1.a: [MUST] Type hints" in theirs
    assert "People decide." in theirs
    assert rai("session", "context", "-s", "governance", "--project", ".") == theirs
