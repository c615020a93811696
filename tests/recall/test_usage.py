"""The private counts of how often each memory is given."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from ralph_mem import Workspace

LESSON = "The invoice exporter needs a frozen clock"
TASK = "invoice exporter frozen clock"


def times(workspace, memory):
    [detail] = workspace.show(memory.id)
    return detail.given.times if detail.given else 0


def counts_file(repo):
    [path] = repo.root.glob(".git/ralph-mem/given-*.tsv")
    return path


@pytest.fixture
def lesson(repo):
    memory = repo.memory.add(LESSON)
    repo.commit()
    return memory


def test_show_and_status_report_what_prime_and_the_hook_gave(repo, lesson):
    other = repo.memory.add("Deploys go through Helm")
    assert repo.json("status")["given"] == {"memories": 0, "times": 0, "last": None, "most": []}
    repo.run("prime", TASK)
    repo.memory.hook("one", prompt=TASK)
    given = repo.json("show", lesson.id)["given"]
    assert given["times"] == 2
    assert (datetime.now(UTC) - datetime.fromisoformat(given["last"])).total_seconds() < 600
    assert "given" not in repo.json("show", other.id)
    assert repo.json("status")["given"] == {"memories": 1, **given, "most": [{"id": lesson.id, **given}]}
    assert f"2 times, last on {given['last'][:10]}" in repo.run("show", lesson.id).stdout
    assert "Given to agents: 1 memory, 2 times in all" in repo.run("status").stdout


def test_only_choosing_counts(repo, lesson):
    repo.memory.prime()
    repo.memory.search(TASK)
    assert times(repo.memory, lesson) == 0
    repo.memory.prime(budget=500)
    assert times(repo.memory, lesson) == 1


def test_worktrees_share_counts_that_hold_no_text_and_that_git_does_not_see(repo, lesson, tmp_path):
    repo.git("worktree", "add", str(tmp_path / "linked"))
    Workspace(tmp_path / "linked").prime(TASK)
    repo.memory.prime(TASK)
    assert times(repo.memory, lesson) == 2
    assert "invoice" not in counts_file(repo).read_text()
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=repo.root)


@pytest.mark.parametrize("place", ["repo", "folder"])
def test_counts_outlive_the_cache(place, request):
    workspace = request.getfixturevalue(place).memory
    lesson = workspace.add(LESSON)
    workspace.prime(TASK)
    workspace._project().cache.clear([])
    assert times(workspace, lesson) == 1


def test_counting_makes_no_project_of_a_bare_folder(folder, tmp_path):
    folder.memory.add(LESSON, scope="global")
    (tmp_path / "bare").mkdir()
    assert Workspace(tmp_path / "bare").prime(TASK).memories
    assert not list((tmp_path / "bare").iterdir())


def test_many_processes_give_at_once(repo, lesson):
    program = f"from ralph_mem import Workspace\nfor _ in range(20): Workspace('.').prime({TASK!r})"
    processes = [subprocess.Popen([sys.executable, "-c", program], cwd=repo.root) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert times(repo.memory, lesson) == 80


def test_damaged_lines_are_skipped(repo, lesson):
    repo.memory.prime(TASK)
    with counts_file(repo).open("ab") as file:
        file.write(b"\n\xff\x00\n" + f"{10**30}\t1\t{lesson.id}\n5\t-4\t{lesson.id}\n1772".encode())
    repo.memory.prime(TASK)
    assert repo.json("show", lesson.id)["given"]["times"] == 2


def test_a_long_file_is_summed_up_and_forgets_the_oldest(repo, lesson):
    repo.memory.prime(TASK)
    path = counts_file(repo)
    path.write_bytes(path.read_bytes() * 9000 + b"".join(b"\n%d\t1\tmem-%d-0000" % (n, n) for n in range(30_000)))
    repo.memory.prime(TASK)
    assert path.stat().st_size < 300_000
    assert times(repo.memory, lesson) == 9001
    assert not list(path.parent.glob(".*.tmp"))


def test_a_place_that_cannot_be_written_is_passed_over_in_silence(repo, lesson):
    repo.memory.prime(TASK)
    path = counts_file(repo)
    path.unlink()
    path.mkdir()
    for arguments in (("prime", TASK), ("show", lesson.id)):
        result = repo.run(*arguments)
        assert LESSON in result.stdout
        assert not result.stderr


def test_tidy_points_to_what_is_given_often_and_never_voted_up(repo, lesson):
    repo.memory.add("Answer in English", tags="foundational")
    liked = repo.memory.add("Deploys go through Helm")
    repo.memory.vote(liked.id, 1)
    for _ in range(9):
        repo.memory.prime(budget=500)
    assert repo.memory.tidy() == []
    repo.memory.prime(budget=500)
    [proposal] = repo.json("tidy", "--apply")
    assert (proposal["id"], proposal["kind"], proposal["action"]) == (lesson.id, "given-often", "review")
    assert proposal["reason"] == "given 10 times, and never voted up"
    assert LESSON in repo.texts()
