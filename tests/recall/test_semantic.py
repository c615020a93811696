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


@pytest.mark.skipif("RALPH_MEM_MODEL" not in os.environ, reason="RALPH_MEM_MODEL does not name the model's folder")
def test_the_hook_uses_a_model_that_is_on_disk(repo):
    pytest.importorskip("onnxruntime")
    repo.memory.add("The automobile will not start in cold weather")
    prompt = "my car has trouble when it is freezing"
    assert repo.memory.hook("", prompt=prompt) == ""
    repo.memory.config_set("semantic_model", os.environ["RALPH_MEM_MODEL"])
    repo.memory.config_set("semantic", True)
    assert "automobile" in repo.memory.hook("", prompt=prompt)
    assert repo.memory.hook("", prompt="sure, carry on") == ""


def test_the_hook_goes_by_words_rather_than_download_the_model(repo, tmp_path):
    repo.memory.add("Webhook handlers must be idempotent")
    repo.memory.config_set("semantic", True)
    event = '{"hook_event_name": "UserPromptSubmit", "prompt": "webhook handlers"}'
    hub = tmp_path / "hub"
    assert "idempotent" in repo.run("hook", "claude", stdin=event, env={"HF_HUB_CACHE": str(hub)}).stdout
    assert not hub.exists()
