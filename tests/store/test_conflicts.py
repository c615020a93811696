"""Reading and writing a file that holds conflict markers."""

from tests.branches import merge
from tests.driving import entry


def test_entries_that_share_a_conflicts_tags_comment_take_new_text_but_not_new_tags(no_driver):
    merge(no_driver, lambda: no_driver.memory.add("Ours"), lambda: no_driver.memory.add("Theirs"), status=1)
    for memory in no_driver.memory.list():
        no_driver.memory.edit(memory.id, content=f"{memory.content} edited")
        assert "doctor --fix" in no_driver.run("edit", memory.id, "--tags", "x", status=1).stderr
    no_driver.run("doctor", "--fix")
    assert (no_driver.texts(), no_driver.memory.doctor()) == (["Ours edited", "Theirs edited"], [])


def test_show_gives_both_sides_of_a_conflict(repo):
    memory = repo.memory.add("Before")
    merge(repo, *(lambda text=text: repo.memory.edit(memory.id, content=text) for text in ("Ours", "Theirs")), status=1)
    shown = repo.json("show", memory.id)
    assert [each["content"] for each in (shown, *shown["namesakes"])] == ["Ours", "Theirs"]
    assert {"Ours", "Theirs"} <= set(repo.run("show", memory.id).stdout.split())


def test_a_new_entry_does_not_rely_on_a_heading_that_one_side_of_a_conflict_lacks(folder):
    conflict = f"<<<<<<< HEAD\n{entry('a101', 'Ours')}=======\n## Fixes\n>>>>>>> other\n"
    folder.write(folder.file, f"## Patterns\n{conflict}")
    folder.memory.add("New", "fix")
    folder.replace(folder.file, conflict, "")
    assert folder.texts(types="fix") == ["New"]
