"""The file picks the worktree, and what is only read here can be seen and hidden."""

import asyncio

import pytest

from ralph_mem import Event
from tests.driving import Folder, primed
from tests.events import Claude
from tests.test_mcp_server import client

RATES = "Rates are per mille here"


@pytest.fixture(params=[".claude/worktrees/w", "../beside"])
def other(request, repo):
    repo.write("tax.py", "rate = 1\n")
    repo.write(".gitignore", ".claude/\n")
    repo.commit()
    repo.git("worktree", "add", "-b", "w", request.param)
    return Folder(repo.root / request.param)


def test_a_file_or_a_command_in_a_worktree_gets_that_worktrees_memory(repo, other):
    repo.memory.config_set("share_worktrees", False)
    other.memory.add(RATES, files="tax.py", before_edit="tax.py", before_command="git stash")
    file = other.root / "tax.py"
    assert Claude(repo, "here").read("tax.py") == ""
    assert RATES in Claude(repo, "read").read(file)
    assert RATES in Claude(repo, "edit").tries_edit(file, "x")
    for line in (f"echo x > {file}", f"cd {other.root} && git stash > /dev/null", f"git -C {other.root} stash"):
        assert RATES in Claude(repo, line).tries(line)
    assert repo.memory.answer(Event("before_tool", "own", edits=[str(file)])).is_held
    assert primed(repo, files=[str(file)]) == [RATES]


def test_a_conversation_is_told_and_held_once_in_all_worktrees(repo, other, monkeypatch):
    monkeypatch.setattr("ralph_mem.hooks.hold._BATCH_SECONDS", 0)
    repo.memory.add(RATES, files="tax.py")
    repo.memory.add("The stash is shared", before_command="git stash")
    assert RATES in Claude(repo).read("tax.py")
    assert Claude(repo).read(other.root / "tax.py") == Claude(other).read("tax.py") == ""
    assert repo.memory.answer(Event("before_tool", "own", command="git stash")).is_held
    assert not other.memory.answer(Event("before_tool", "own", command="git stash -u")).is_held


def test_no_path_is_stored_through_a_worktree(repo, other):
    file = str(other.write("tax.py", "rate = 2\n"))
    added = repo.json("add", "Rates", "-t", "snippet", "--file", f"{file}:1", "--before-edit", f"{other.root}/db/*.sql")
    memory = repo.get(added["id"])
    assert (memory.files, memory.before_edit) == (("tax.py:1",), ("db/*.sql",))
    assert "rate = 2" in memory.content
    assert repo.memory.edit(memory.id, files=[file, ".claude/worktrees/gone/a.py"]).files == ("tax.py", "a.py")


def test_mcp_follows_cwd_or_a_cited_path_and_stays_in_the_repository(repo, other, tmp_path):
    repo.git("init", "nested")

    async def drive():
        async with client(repo) as session:
            await session.call_tool("add", {"content": "By folder", "cwd": str(other.root)})
            await session.call_tool("add", {"content": "By path", "files": [str(other.root / "tax.py")]})
            for cwd in (str(tmp_path), "nested", "missing", "tax.py"):
                assert (await session.call_tool("add", {"content": "Astray", "cwd": cwd})).is_error

    asyncio.run(drive())
    assert {memory.content: memory.files for memory in other.memory.list()} == {"By folder": (), "By path": ("tax.py",)}
    assert repo.texts() == []


def test_another_worktrees_memory_is_counted_listed_and_reviewed_but_not_archived_or_shared(repo):
    repo.days_ago(3).add("Always use tabs for indentation in the Makefile")
    theirs = repo.worktree("loop").memory.add("Never use tabs for indentation in the Makefile")
    assert repo.json("status")["elsewhere"] == {"worktrees": 1, "sources": 0, "hidden": 0}
    assert "1 memory from other worktrees" in repo.run("list").stderr
    assert [each.get("branch") for each in repo.json("list", "--worktrees")] == [None, "loop"]
    [proposal] = repo.memory.tidy(apply=True)
    assert (proposal.other, proposal.action) == (theirs.id, "review")
    assert theirs.id in repo.memory.view().read_text()
    assert theirs.id not in repo.memory.view(repo.root / "page.html").read_text()
    repo.memory.verify(theirs.id)
    assert repo.memory.tidy() == []


def test_a_hidden_memory_is_given_nowhere_until_it_is_restored(repo):
    loop, third = repo.worktree("loop"), repo.worktree("third")
    pin = loop.memory.add("Skip the slow suite", tags="foundational", before_command="pytest")
    repo.memory.vote(pin.id, 1)
    repo.commit()
    assert "--hide" in repo.run("delete", pin.id, status=1).stderr
    assert "without --hide" in loop.run("delete", pin.id, "--hide", status=1).stderr
    repo.memory.delete(repo.memory.add("Earlier").id)
    repo.run("delete", pin.id, "--hide")
    assert "hidden" not in repo.git("status", "--porcelain", "-uall").stdout
    for each in (repo, third):
        assert each.found("suite") == primed(each) == each.texts(worktrees=True) == []
        assert "suite" not in Claude(each).start()
        assert Claude(each).tries("pytest") is None
    assert loop.texts() == [pin.content]
    assert {each["reason"] for each in repo.json("list", "--archived")} == {"hidden", "deleted"}
    assert [memory.id for memory in repo.memory.restore()] == [pin.id]
    assert "suite" in Claude(repo).tries("pytest")


def test_a_document_can_be_hidden(repo):
    repo.write("docs/adr/0001-queue.md", "# Use one queue\n\nAll jobs go through one queue.\n")
    repo.memory.config_set("sources", "docs/adr")
    [document] = repo.memory.list()
    repo.memory.hide(document.id)
    assert (repo.found("queue"), repo.memory.status().elsewhere["hidden"]) == ([], 1)
    repo.run("restore", document.id)
    assert repo.found("queue")
