"""Private memory stays out of git."""

from tests.driving import PERSONAL


def test_git_sees_nothing_of_reads_locks_or_private_memory(repo):
    repo.memory.add("Mine", scope="personal")
    repo.memory.delete(repo.memory.add("Short-lived").id)
    repo.memory.task_start("A private request")
    for command in ("list", "search mine", "prime", "status", "doctor", "graph build", "view"):
        repo.run(*command.split())
    assert repo.git("status", "--porcelain").stdout == ""


def test_no_committed_file_names_a_private_memory(repo):
    shared, private = repo.memory.add("Shared"), repo.memory.add("Private zebra", scope="personal")
    promoted = repo.memory.add("Promoted", scope="personal")
    repo.memory.link(shared.id, private.id, why="zebra reasons")
    repo.memory.link(promoted.id, private.id)
    repo.memory.promote(promoted.id)
    repo.memory.task_start("zebra task")
    repo.memory.add("During the task")
    for command in ("graph build -o graph.json", "view -o page.html", "export -o all.json", "graph list -o list.md"):
        assert "left out" in repo.run(*command.split()).stderr
    repo.commit()
    repo.git("grep", "-e", "zebra", "-e", private.id, status=1)
    assert [link.inbound for link in repo.get(private.id).links] == [True, True]


def test_a_personal_file_that_git_tracks_is_not_written(repo):
    repo.memory.add("First", scope="personal")
    repo.git("add", "--force", f"{PERSONAL}/memories.md")
    assert "git rm --cached" in repo.run("add", "Second", "--scope", "personal", status=1).stderr
