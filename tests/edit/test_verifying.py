"""Settling doubts: the review queue, verify, and mending citations."""

import pytest

from ralph_mem import InvalidInputError
from tests.branches import add, merge
from tests.driving import Folder

BILLING = "def settle_invoice():\n    return 1\n\n\ndef refund():\n    return 2\n"


@pytest.fixture
def billing(repo):
    repo.write("src/billing.py", BILLING)
    repo.commit()
    return repo


def doubtful(folder):
    return [memory.id for memory in folder.memory.list(doubtful=True)]


def test_the_queue_has_what_is_in_doubt_until_it_is_verified_and_again_after_the_next_change(billing):
    lines = billing.memory.add("It gives one", files="src/billing.py:1-2")
    named = billing.memory.add("Always call `settle_invoice` first", "note")
    sound = billing.memory.add("Refunds give two", files="src/billing.py:5-6")
    billing.commit()
    billing.replace("src/billing.py", "settle_invoice", "close_bill")
    billing.commit()
    queue = billing.json("list", "--doubtful")
    assert {each["id"] for each in queue} == {lines.id, named.id}
    assert [each["id"] for each in billing.json("list") if "doubts" not in each] == [sound.id]
    for command in (["list"], ["list", "--doubtful"], ["show", named.id], ["tidy"]):
        assert "`settle_invoice` is no longer in the code" in billing.run(*command).stdout

    assert "not found" in billing.run("verify", lines.id, "nope", status=1).stderr
    assert len(doubtful(billing)) == 2
    assert [each["id"] for each in billing.json("verify", lines.id, named.id)] == [lines.id, named.id]
    assert billing.run("list", "--doubtful").stdout == "No memories in doubt\n"
    assert "Verified:" in billing.run("show", named.id).stdout
    billing.replace("src/billing.py", "return 1", "return 3")
    assert doubtful(billing) == [lines.id]


def test_the_queue_is_filtered_before_it_is_cut_and_leaves_out_the_superseded(repo):
    older, replaced = repo.days_ago(2).add("Older"), repo.days_ago(1).add("Replaced")
    repo.memory.add("Newer", supersedes=replaced.id)
    for memory in (older, replaced):
        repo.memory.vote(memory.id, -1)
    assert [each["id"] for each in repo.json("list", "--doubtful", "--last", "1")] == [older.id]
    repo.run("list", "--doubtful", "--archived", status=2)


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
def test_verifications_merge_without_a_notice_and_are_exported(repo, kind, tmp_path):
    memory = add(repo, kind, "Still so")
    repo.memory.vote(memory.id, -1)
    later = []
    done = merge(repo, lambda: repo.days_ago(1).verify(memory.id), lambda: later.extend(repo.memory.verify(memory.id)))
    assert "ralph-mem" not in done.stdout + done.stderr
    assert (repo.get(memory.id).verified, doubtful(repo)) == (later[0].verified, [])
    repo.run("export", "-o", str(tmp_path / "export.json"))
    copy = Folder(tmp_path / "copy")
    copy.memory.import_file(tmp_path / "export.json")
    assert (copy.get(memory.id).verified, doubtful(copy)) == (later[0].verified, [])


def test_signals_can_be_verified(repo):
    for memory in (repo.memory.emit_session("Work"), repo.memory.emit_calibration("S1", actual=5)):
        assert repo.json("verify", memory.id)["verified"] == repo.get(memory.id).verified


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
def test_another_worktrees_memory_is_verified_here_and_meets_that_in_the_merge(repo, kind):
    worktree = repo.worktree("loop")
    memory = add(worktree, kind, "From the loop")
    worktree.commit()
    before = worktree.snapshot()
    [verified] = repo.memory.verify(memory.id)
    assert verified.verified
    assert worktree.snapshot() == before
    repo.commit()
    repo.git("merge", "loop", "--no-edit")
    assert repo.get(memory.id, local=True).verified == verified.verified


def test_a_notes_own_keys_with_the_names_of_ours_stay_its_own(repo):
    path = repo.write(repo.notes / "adr.md", "---\naccepted: 2024-05-01\nverified: by hand\n---\n\nUse queues\n")
    assert repo.get("adr").details == {"accepted": "2024-05-01", "verified": "by hand"}
    assert repo.memory.verify("adr")[0].verified
    repo.memory.vote("adr", -1)
    assert "Rename that key" in repo.run("verify", "adr", status=1).stderr
    assert "accepted: 2024-05-01\n" in path.read_text()


def test_edit_mends_and_clears_citations(billing):
    memory = billing.memory.add("Refunds give two", files="src/gone.py")
    assert doubtful(billing) == [memory.id]
    edited = billing.json("edit", memory.id, "--file", "billing.py:5-6", cwd=billing.root / "src")
    assert (edited["files"], doubtful(billing)) == (["src/billing.py:5-6"], [])
    billing.replace("src/billing.py", "return 2", "return 4")
    assert doubtful(billing) == [memory.id]
    assert "files" not in billing.json("edit", memory.id, "--file", "")
    assert (billing.get(memory.id).fingerprints, doubtful(billing)) == ((), [])


def test_a_folder_and_a_glob_are_cited_without_a_notice(billing):
    assert billing.run("add", "Sources", "--file", "src", "--file", "src/*.py").stderr == ""
    assert billing.json("add", "Here", "--file", "*.py", cwd=billing.root / "src")["files"] == ["src/*.py"]
    assert doubtful(billing) == []


def test_edit_supersedes_but_never_in_a_circle_or_a_private_memory(repo):
    first, second, third = (repo.memory.add(f"Timeout {word}") for word in ("one", "two", "three"))
    repo.run("edit", third.id, "--supersedes", second.id)
    repo.memory.edit(second.id, supersedes=first.id)
    assert repo.found("timeout") == ["Timeout three"]
    for target in (first, third, repo.memory.add("Mine", scope="personal")):
        with pytest.raises(InvalidInputError):
            repo.memory.edit(first.id, supersedes=target.id)
    repo.run("edit", third.id, "--supersedes", "")
    assert sorted(repo.found("timeout")) == ["Timeout three", "Timeout two"]
