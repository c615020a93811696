"""Editing in the user's editor while loops go on writing."""

import pytest


def editor(folder, script):
    return {"EDITOR": f"sh {folder.write(folder.root.parent / 'editor.sh', script)}"}


def test_editing_the_whole_file_merges_with_what_loops_wrote_meanwhile(folder):
    folder.memory.add("Old wording")
    folder.write(folder.file, folder.file.read_text() + "- Unwanted\n")
    script = 'ralph-mem add Meanwhile -t fix && sed -i.bak -e "s/Old/New/" -e "/Unwanted/d" "$1"'
    folder.run("edit", env=editor(folder, script))
    assert folder.texts() == ["New wording", "Meanwhile"]
    assert [item.memory.content for item in folder.memory.archived()] == ["Unwanted"]


@pytest.mark.parametrize("whole_file", [True, False])
def test_the_users_text_is_kept_when_the_merge_conflicts(folder, whole_file):
    memory = folder.memory.add("Old wording")
    script = f'ralph-mem edit {memory.id} --content Theirs && sed -i.bak "s/Old/My/" "$1"'
    refused = folder.run("edit", *[memory.id] * (not whole_file), env=editor(folder, script), status=1).stderr
    assert "My wording" in (folder.root / refused.partition("kept in ")[2].strip()).read_text()
    assert folder.texts() == ["Theirs"]


def test_editing_one_memory_keeps_a_tag_added_meanwhile(folder):
    memory = folder.memory.add("Old")
    folder.run("edit", memory.id, env=editor(folder, f'ralph-mem edit {memory.id} --tags late && echo New > "$1"'))
    assert [(each.content, each.tags) for each in folder.memory.list()] == [("New", ("late",))]


def test_an_edit_outlives_a_deletion_made_while_the_editor_was_open(folder):
    memory = folder.memory.add("Old wording", tags="kept")
    script = f'ralph-mem delete {memory.id} && sed -i.bak "s/Old/My/" "$1"'
    assert "the edit is kept" in folder.run("edit", memory.id, env=editor(folder, script)).stderr
    assert folder.memory.list() == [memory.revised(content="My wording")]


def test_a_snippet_that_an_edit_saves_from_deletion_keeps_its_code(folder):
    snippet = folder.memory.add("Old", "snippet", code="x = 1")
    folder.run("edit", snippet.id, env=editor(folder, f'ralph-mem delete {snippet.id} && echo New > "$1"'))
    assert folder.texts() == ["New\n\n```\nx = 1\n```"]
