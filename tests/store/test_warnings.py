"""A memory that is superseded or voted down says so, and a copy does not hide a pin."""

import pytest

from tests.driving import entry, memory_file, primed


def test_list_and_show_name_what_superseded_a_memory(repo):
    old = repo.memory.add("Builds run on Jenkins")
    repo.commit()
    new = repo.memory.add("Buildkite took over", supersedes=old.id)
    for command in (["list"], ["show", old.id]):
        for format in ("table", "markdown"):
            words = repo.run(*command, "--format", format).stdout.lower().replace(":", "").split()
            assert f"superseded by {new.id}" in " ".join(words)
    assert {each["id"]: each.get("superseded_by") for each in repo.json("list")} == {old.id: [new.id], new.id: None}
    assert repo.json("show", old.id)["superseded_by"] == [new.id]
    assert "superseded_by" not in repo.run("export").stdout
    assert [each["change"] for each in repo.json("diff")] == ["added"]
    repo.memory.delete(new.id)
    assert repo.get(old.id).superseded_by == ()


def test_one_scope_alone_is_not_superseded_from_another(folder):
    old = folder.memory.add("Indent with tabs")
    mine = folder.memory.add("I use spaces", scope="personal", supersedes=old.id)
    assert folder.get(old.id).superseded_by == (mine.id,)
    assert folder.memory.list(scope="project")[0].superseded_by == ()


def test_a_memory_that_is_voted_down_comes_with_a_warning(folder):
    memory = folder.memory.add("Restart the broker to clear stuck invoices")
    for value in (1, -1):
        folder.memory.vote(memory.id, value)
    assert "doubts" not in folder.json("search", "broker")[0]
    folder.memory.vote(memory.id, -1)
    warning = "may be out of date: voted down more than up (2 to 1)"
    assert f"### {memory.id} ({warning})" in folder.run("prime").stdout
    assert warning in folder.memory.hook("one", prompt="Restart the broker to clear the stuck invoices?")
    assert warning in folder.run("search", "broker").stdout
    assert folder.json("search", "broker")[0]["doubts"] == ["voted down more than up (2 to 1)"]


@pytest.mark.parametrize(("lower", "higher"), [("project", "personal"), ("global", "project")])
def test_a_copy_of_a_pin_counts_as_pinned(folder, lower, higher):
    folder.memory.add("Never rebase the release branch", tags="foundational", scope=lower)
    copy = folder.memory.add("never rebase the release branch", scope=higher)
    for task in (None, "paint the logo", "rebase the release branch"):
        assert [(each.id, each.pinned) for each in folder.memory.prime(task).memories] == [(copy.id, True)]
    assert copy.content in folder.memory.hook("one")
    assert not folder.get(copy.id, scope=higher).pinned


def test_a_copy_by_id_counts_as_pinned(folder):
    folder.write(folder.file, memory_file(entry("a101", "Sign every tag", tags="foundational")))
    folder.write(folder.memory.init(scope="personal"), memory_file(entry("a101", "Sign every tag with my key")))
    assert primed(folder, "paint the logo") == ["Sign every tag with my key"]


@pytest.mark.parametrize("text", ["Sign every tag", "I do not sign tags"])
def test_an_override_hides_the_pin(folder, text):
    pin = folder.memory.add("Sign every tag", tags="foundational")
    folder.memory.add(text, overrides=pin.id)
    assert primed(folder, "paint the logo") == []
    folder.memory.config_set("contents", False)
    assert text not in folder.memory.hook("one")
