"""hidden.jsonl as an editor may save it."""

from codecs import BOM_UTF8

from tests.driving import PERSONAL


def test_a_bom_and_crlf_bring_no_hidden_memory_back(repo):
    memory = repo.worktree("other").memory.add("Skip the slow tests")
    repo.memory.hide(memory.id)
    path = repo.root / PERSONAL / "hidden.jsonl"
    path.write_bytes(BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert (repo.found("slow tests"), repo.warnings) == ([], [])
    repo.memory.restore(memory.id)
    assert repo.found("slow tests") == [memory.content]
