"""A ban typed as a list stays a ban, wherever its items are shown."""

import pytest

from ralph_mem.model import ids
from tests.driving import as_ralph_reads, memory_file

ITEMS = "- Force-push to main\n- Skip the review\n"


def titled(folder):
    return {memory.content: memory.title for memory in folder.memory.list()}


@pytest.mark.parametrize(
    ("above", "title"),
    [
        ("Never do these:\n", "Never do these:"),
        ("Never do these:\r\n\r\n", "Never do these:"),
        ("Some history. Whatever happens,\ndo not do these.\n\n", "Whatever happens, do not do these:"),
        ("**Off limits**\n\n", "Off limits:"),
        ("#### Off limits\n\n", "Off limits:"),
        ("> Off limits:\n\n", "Off limits:"),
        ("Nie wieder\n", "Nie wieder:"),
        ("## Git\n\nNever:\n\n", "Git / Never:"),
        ("Keep entries short.\n\n", None),
        ("Never:\n- Guess\n\nSome other prose.\n\n", None),
        ("```\nnever:\n```\n", None),
    ],
)
def test_what_leads_into_a_list_is_each_items_title(folder, above, title):
    folder.write(folder.file, memory_file(fixes=f"\n{above}{ITEMS}"))
    assert (titled(folder)["Force-push to main"], titled(folder)["Skip the review"]) == (title, title)


@pytest.mark.parametrize("above", ["Never do these:\n\n", "## Things we never do\n\n"])
def test_a_ban_reaches_agents_and_ralph_with_its_id_and_votes(folder, above):
    folder.write(folder.file, memory_file(context=f"\n{above}{ITEMS}"))
    memory_id = ids.derived_entry_id("context", "", "force-push to main")
    folder.memory.vote(memory_id, 1)
    before = folder.get(memory_id)
    for command in (["list"], ["search", "force-push"], ["prime"], ["show", memory_id]):
        assert "never" in folder.run(*command).stdout.lower()
    folder.memory.doctor(fix=True)
    after = folder.get(memory_id)
    assert (after.title, after.content, after.votes) == (before.title, before.content, before.votes)
    texts = [text for _, _, text, _ in as_ralph_reads(folder.file.read_bytes())]
    assert texts == [f"{before.title}\nForce-push to main", f"{before.title}\nSkip the review"]
    assert folder.memory.doctor() == []


def test_a_ban_outlasts_edits_to_its_list(folder):
    folder.write(folder.file, memory_file(fixes=f"\nNever:\n{ITEMS}- Guess\n"))
    first, second, _ = folder.memory.list()
    folder.memory.edit(first.id, content="Force-push")
    folder.memory.delete(second.id)
    folder.memory.add("Something new", "fix")
    folder.memory.restore()
    assert titled(folder) == {"Something new": None} | dict.fromkeys(["Force-push", second.content, "Guess"], "Never:")
    texts = {text for _, _, text, _ in as_ralph_reads(folder.file.read_bytes())}
    assert texts == {"Something new", "Never:\nForce-push", "Never:\nSkip the review"}
    assert folder.memory.edit(first.id, title="").content == "Force-push"
    assert folder.get(first.id).content == "Force-push"
