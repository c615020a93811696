"""Reviewing what changed since a commit."""


def test_diff_lists_each_kind_of_change(repo):
    memory = repo.memory
    changed, voted, removed = memory.add("Changed", "note"), memory.add("Voted"), memory.pattern_add("Removed")
    memory.vote(memory.add("Untouched").id, 1)
    repo.commit()
    memory.edit(changed.id, tags="new")
    memory.vote(voted.id, 1)
    memory.delete(removed.id)
    memory.add("Added <img> @team")
    memory.add("Private", scope="personal")
    assert [(each["change"], each["content"].split()[0]) for each in repo.json("diff")] == [
        (word.lower(), word) for word in ("Added", "Changed", "Voted", "Removed")
    ]
    repo.commit()
    assert "(pattern): `Added <img> @team`" in repo.run("diff", "HEAD~", "--format", "markdown").stdout
    assert "Revision not found" in repo.run("diff", "nope", status=1).stderr


def test_diff_lists_what_the_branchs_code_put_in_doubt_and_then_its_verification(repo):
    repo.write("billing.py", "def settle_invoice(): ...\ndef send_reminder(): ...\ndef close_ledger(): ...\n")
    repo.commit()
    outdated = repo.memory.add("Always call `settle_invoice` first")
    repo.memory.add("`send_reminder` is slow")
    repo.memory.add("`close_ledger` is final")
    repo.commit()
    repo.replace("billing.py", "send_reminder", "remind")
    repo.commit()
    repo.git("branch", "work")
    repo.replace("billing.py", "close_ledger", "close")
    repo.commit()
    repo.git("switch", "work")
    repo.replace("billing.py", "settle_invoice", "settle")
    repo.commit()
    reason = "`settle_invoice` is no longer in the code"
    [found] = repo.json("diff", "main")
    assert (found["change"], found["id"], found["doubts"]) == ("doubted", outdated.id, [reason])
    assert reason in repo.run("diff", "main").stdout
    markdown = repo.run("diff", "main", "--format", "markdown").stdout
    assert "### Doubted" in markdown
    assert f"  - `` {reason} ``" in markdown
    repo.memory.verify(outdated.id)
    assert [each["change"] for each in repo.json("diff", "main")] == ["verified"]


def test_a_verification_that_follows_a_rename_is_no_edit(repo):
    repo.write("old.py", "x = 1\n")
    memory = repo.memory.add("About x", "note", files="old.py:1")
    repo.commit()
    repo.git("mv", "old.py", "new.py")
    repo.commit()
    repo.memory.verify(memory.id)
    assert [(each["change"], each["files"]) for each in repo.json("diff")] == [("verified", ["new.py:1"])]
