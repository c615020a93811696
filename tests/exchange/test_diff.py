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
