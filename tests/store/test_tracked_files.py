"""Every write to a private file passes the guard against committing it."""

import pytest

from tests.driving import GIT_REFUSES, entry, memory_file

PERSONAL = ".raise/rai/personal"


def track_personal_files(repo):
    repo.git("add", "--force", PERSONAL)
    return repo.snapshot()


def refused(repo, *arguments, **options):
    return repo.run(*arguments, status=1, **options).stderr


def test_a_tracked_task_file_is_not_written(repo):
    repo.memory.task_start("First")
    before = track_personal_files(repo)
    assert "git tracks" in refused(repo, "task", "start", "private")
    assert "git tracks" in refused(repo, "task", "end")
    assert repo.snapshot() == before


@pytest.mark.parametrize("memory_type", ["note", "fix"])
@pytest.mark.parametrize("command", ["edit {} --content Private", "vote {} up", "edit {} --title Private"])
def test_a_tracked_personal_memory_is_not_changed(repo, memory_type, command):
    memory = repo.memory.add("Harmless", memory_type, scope="personal")
    before = track_personal_files(repo)
    assert "git tracks" in refused(repo, *command.format(memory.id).split())
    assert repo.snapshot() == before


def test_a_tracked_side_file_alone_is_enough_to_refuse(repo):
    memory = repo.memory.add("Harmless", scope="personal", title="First")
    repo.git("add", "--force", f"{PERSONAL}/memories.meta.jsonl")
    assert "memories.meta.jsonl" in refused(repo, "edit", memory.id, "--title", "Private")


def test_a_tracked_file_that_was_deleted_is_not_made_again(repo):
    repo.memory.add("Harmless", scope="personal")
    track_personal_files(repo)
    (repo.root / PERSONAL / "memories.md").unlink()
    assert "git tracks" in refused(repo, "add", "Private", "--scope", "personal")


def test_tracked_personal_settings_are_not_written(repo):
    repo.memory.config_set("auto_context", False, scope="personal")
    track_personal_files(repo)
    assert "git tracks" in refused(repo, "config", "set", "gc.judge", "my-model")


def test_doctor_does_not_mend_a_tracked_personal_file(repo):
    file = repo.write(f"{PERSONAL}/memories.md", memory_file(entry("aaaa", "One") + entry("aaaa", "Two")))
    before = track_personal_files(repo)[file]
    assert "git tracks" in refused(repo, "doctor", "--fix")
    assert file.read_bytes() == before


def test_where_git_cannot_say_what_it_tracks_only_private_writes_are_refused(repo):
    assert "safe.directory" in refused(repo, "add", "Private", "--scope", "personal", env=GIT_REFUSES)
    repo.run("add", "Shared", env=GIT_REFUSES)
    repo.run("add", "Everywhere", "--scope", "global", env=GIT_REFUSES)
    assert repo.texts() == ["Shared", "Everywhere"]


def test_a_personal_file_that_is_a_link_to_a_tracked_one_is_not_written(repo):
    tracked = repo.write("docs/memories.md", memory_file())
    repo.commit()
    (repo.root / PERSONAL).mkdir(parents=True)
    (repo.root / PERSONAL / "memories.md").symlink_to(tracked)
    assert "git tracks" in refused(repo, "add", "Private", "--scope", "personal")
