"""Votes and links follow a list item that was reworded by hand."""

import pytest

from tests.driving import memory_file

OLD = "Restart the queue worker after each deploy"
NEW = "Restart the queue worker after every deploy"


def voted_and_linked(folder):
    folder.write(folder.file, memory_file(fixes=f"\n- {OLD}\n- Money is an integer\n"))
    old = next(memory for memory in folder.memory.list() if memory.content == OLD)
    other = folder.memory.add("Deploys run at night", "context")
    folder.memory.vote(old.id, 1)
    folder.memory.link(other.id, old.id)
    return other


def retype(folder, text):
    folder.write(folder.file, folder.file.read_text().replace(OLD, text))


def offers(folder):
    return [finding for finding in folder.memory.doctor() if finding.kind == "reworded"]


def assert_reattached(folder, other, text):
    assert len(offers(folder)) == 1
    folder.memory.doctor(fix=True)
    new = next(memory for memory in folder.memory.list() if memory.content == text)
    assert new.votes.positives == 1
    assert [link.other for link in folder.get(other.id).links] == [new.id]
    assert offers(folder) == []


def test_history_shows_what_an_item_was(repo):
    other = voted_and_linked(repo)
    repo.git("add", "-A")
    repo.git("commit", "-m", "Remember")
    retype(repo, NEW)
    assert_reattached(repo, other, NEW)


def test_the_journal_shows_what_an_item_was(repo):
    other = voted_and_linked(repo)
    retype(repo, NEW)
    assert_reattached(repo, other, NEW)


def test_an_item_that_moved_to_another_section_is_known_by_its_text(folder):
    other = voted_and_linked(folder)
    text = folder.file.read_text().replace(f"- {OLD}\n", "")
    folder.write(folder.file, text.replace("## Patterns\n", f"## Patterns\n- {OLD}\n"))
    assert_reattached(folder, other, OLD)


@pytest.mark.parametrize("text", ["Dates are local", f"{NEW}\n- Restart the queue worker after any deploy"])
def test_nothing_is_offered_without_one_clear_candidate(repo, text):
    voted_and_linked(repo)
    repo.git("add", "-A")
    repo.git("commit", "-m", "Remember")
    retype(repo, text)
    assert offers(repo) == []
