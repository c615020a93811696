"""Credentials are masked for agents, unless the user allowed them."""

import json

import pytest

from ralph_mem import Memory, MemoryType
from ralph_mem.model.memory import Link
from ralph_mem.model.secrets import masked
from tests.driving import Folder, entry, memory_file
from tests.edit.test_editor import editor

FIRST = "ghp_" + "k3Y" * 12
SECOND = "npm_" + "w8Z" * 12
BEGIN = "-----BEGIN EC " + "PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("Use ghp_", "k3Y" * 30, ". Then push"),
        ("sk-ant-", "api03-" + "aB_9" * 22, "。次に"),
        ("(eyJ", "hbGciOiJIUzI1.eyJzdWIiOiIx.c2lnbmF0dXJl-x_y", ")"),
        ("redis://cache:", "p@ss!", "@host/0"),
        ("secret_access_key = ", "/a+B" * 10, "\n"),
        ("AccountKey=", "Qw3+" * 21 + "==", ";Suffix=x"),
        (BEGIN, "\nMHcCAQEE\n  abc=\n", "-----END EC PRIVATE KEY----- is the key"),
        (BEGIN, "\n" + "MHcC" * 16 + "\nabc=", "\nwas cut short"),
    ],
)
def test_all_of_a_credential_is_masked_and_nothing_else(before, secret, after):
    stars = "".join(character if character.isspace() else "*" for character in secret)
    assert masked(Memory("a", MemoryType.FIX, before + secret + after)).content == before + stars + after


def test_every_text_is_masked_and_a_clean_memory_is_the_same_object():
    parts = {"title": FIRST, "url": FIRST, "files": (FIRST,), "links": (Link("b", FIRST),)}
    memory = Memory("a", MemoryType.NOTE, "x", (FIRST,), details={"env": [{"key": FIRST}]}, **parts)
    assert "k3Y" not in repr(masked(memory))
    clean = Memory("a", MemoryType.FIX, "See https://example.org/task-list")
    assert masked(clean) is clean


def test_show_masks_what_was_typed_in_and_doctor_names_it(folder):
    text = f"The label of this memory is cut inside the token {FIRST}"
    folder.write(folder.file, memory_file(entry("a101", f"Release\n{text}") + entry("a102", "See mem-1772400001-a101")))
    for format in ("table", "json", "markdown"):
        shown = folder.run("show", "a101", "a102", "--format", format).stdout
        assert "ghp_***" in shown
        assert "k3" not in shown
    assert FIRST not in folder.run("list").stdout
    assert FIRST in folder.run("export").stdout
    report = folder.run("doctor", status=1).stdout
    assert "memories.md:7: mem-1772400001-a101 holds" in report
    assert "k3Y" not in report


def test_changes_hubs_and_a_task_review_mask_what_was_typed_in(folder):
    folder.write(folder.file, memory_file(entry("a101", f"Release with {FIRST}") + entry("a102", "Tag it first")))
    folder.memory.link("a101", "a102")
    folder.memory.task_start("release")
    folder.memory.prime(budget=500)
    [hit] = folder.memory.search("release")
    assert "ghp_***" in hit.masked().memory.content
    for command in ("vote a101 up", "verify a101", "hubs", "task show", "edit a101 --tags ci", "delete a101"):
        assert "ghp_***" in folder.run(*command.split(), "--format", "json").stdout
    assert FIRST in folder.memory.restore()[0].content


@pytest.mark.parametrize("command", [("add",), ("add", "-t", "note"), ("pattern", "add")])
def test_an_allowance_travels_and_covers_only_what_was_allowed(folder, tmp_path, command):
    folder.run(*command, f"Sandbox {FIRST} LATER", "--allow-secret")
    [memory] = folder.memory.list()
    assert masked(memory) is memory
    assert [each.is_fault for each in folder.memory.doctor() if each.kind == "credential"] == [False]

    other = Folder(tmp_path / "other")
    other.memory.import_file(other.write("export.json", json.dumps(folder.memory.export())), allow_secret=True)
    assert other.get(memory.id).allowed_secrets == memory.allowed_secrets

    [path] = [path for path, data in folder.snapshot().items() if b"LATER" in data and path.suffix in (".md", ".jsonl")]
    folder.replace(path, "LATER", SECOND)
    assert folder.json("show", memory.id)["content"] == f"Sandbox {FIRST} npm_{'*' * 36}"
    assert [each.is_fault for each in folder.memory.doctor() if each.kind == "credential"] == [True]
    assert folder.memory.edit(memory.id, content="Sandbox").allowed_secrets == ()


def test_the_editor_and_promote_allow_only_the_memories_that_they_touch(folder):
    folder.write(folder.file, memory_file(entry("a101", f"Old {SECOND}") + entry("a102", "New HERE")))
    folder.run("edit", "--allow-secret", env=editor(folder, f'sed -i.bak s/HERE/{FIRST}/ "$1"'))
    assert FIRST in folder.run("show", "a102").stdout
    assert SECOND not in folder.run("show", "a101").stdout
    folder.run("promote", "a101", "--allow-secret")
    assert SECOND in folder.run("show", "a101").stdout
    folder.run("edit", env=editor(folder, f'sed -i.bak s/{FIRST}/gone/ "$1"'))
    assert folder.get("a102").allowed_secrets == ()


def test_an_allowance_made_without_a_change_merges_with_a_vote(repo):
    repo.write(repo.file, memory_file(entry("a101", f"Demo {FIRST}")))
    repo.memory.vote("a101", 1)
    repo.commit()
    branch = repo.worktree("allowing")
    branch.run("edit", "a101", "--allow-secret", env={"EDITOR": "true"})
    assert "allowed credentials" in branch.run("diff").stdout
    branch.commit()
    repo.memory.vote("a101", 1)
    repo.commit()
    repo.git("merge", "allowing")
    shown = repo.json("show", "a101")
    assert (shown["content"], shown["votes"]["positives"]) == (f"Demo {FIRST}", 2)
