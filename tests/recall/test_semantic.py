"""Search by meaning."""

import os

import pytest


def test_without_the_extra_the_flag_says_how_to_install_it(folder):
    missing = folder.write("missing/onnxruntime.py", "raise ImportError").parent
    refused = folder.run("search", "x", "--semantic", env={"PYTHONPATH": str(missing)}, status=1)
    assert 'pip install ".[semantic]"' in refused.stderr


@pytest.mark.skipif("RALPH_MEM_MODEL" not in os.environ, reason="RALPH_MEM_MODEL does not name the model's folder")
def test_semantic_search_finds_what_shares_no_word(repo):
    pytest.importorskip("onnxruntime")
    for text in ("The automobile will not start in cold weather", "Invoices are rounded half up"):
        repo.memory.add(text)
    assert repo.found("car trouble") == []
    repo.memory.config_set("semantic_model", os.environ["RALPH_MEM_MODEL"])
    repo.memory.config_set("semantic", True)
    first = repo.memory.search("car trouble")
    assert [hit.memory.content[:14] for hit in first] == ["The automobile"]
    next(repo.root.glob(".git/ralph-mem/cache/*vectors.db")).write_bytes(b"garbage" * 999)
    assert repo.memory.search("car trouble") == first
