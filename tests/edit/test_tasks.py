"""The current task."""


def test_each_worktree_has_its_own_task_which_prime_uses_and_records(repo):
    worktree, known = repo.worktree("loop"), repo.memory.add("Login needs a clock")
    repo.memory.add("Unrelated")
    task = repo.json("task", "start", "Fix the login")
    worktree.memory.task_start("Something else")
    assert [each["id"] for each in repo.json("prime")] == [known.id]
    added = repo.memory.add("Learned on the way")
    shown = repo.json("task", "show")
    assert ([each["id"] for each in shown["primed"] + shown["added"]], added.task) == ([known.id, added.id], task["id"])
    repo.run("task", "end")
    assert "No current task" in repo.run("task", "show", status=1).stderr
    assert ["ended" in each for each in repo.json("task", "list")] == [True, False]
