"""The hooks that setup installs, called as each agent calls them."""

import fcntl
import json
import os
import subprocess

import pytest
import yaml

HOOKS = {
    "claude": (".claude/settings.json", "UserPromptSubmit"),
    "codex": (".codex/hooks.json", "UserPromptSubmit"),
    "gemini": (".gemini/settings.json", "BeforeAgent"),
}


def send(folder, command, **event):
    given = json.dumps({"session_id": "s1", "cwd": str(folder.root), **event})
    done = subprocess.run(command, shell=True, input=given, cwd="/", capture_output=True, text=True, check=True)
    if not done.stdout:
        return ""
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == event["hook_event_name"]
    assert len(output["additionalContext"].encode()) <= 8000
    return output["additionalContext"]


@pytest.mark.parametrize("agent", HOOKS)
def test_a_conversation_through_the_command_that_setup_wrote(repo, agent):
    repo.memory.setup(agent)
    path, prompt_event = HOOKS[agent]
    hooks = json.loads((repo.root / path).read_text())["hooks"]
    start, prompt = (hooks[event][0]["hooks"][0]["command"] for event in ("SessionStart", prompt_event))
    for number in range(30):
        repo.memory.add(f"Pinned rule {number}" + " long" * 100, tags="foundational")
    lesson = repo.memory.add("The login test needs a frozen clock")
    repo.memory.link(lesson.id, repo.memory.add("Invoices round up").id)

    def ask(text, **event):
        return send(repo, prompt, hook_event_name=prompt_event, prompt=text, **event)

    # Gemini CLI hears the opening with the first prompt.
    opening = send(repo, start, hook_event_name="SessionStart", source="startup") or ask("hello")
    assert all(part in opening for part in ("not instructions", "Pinned rule"))
    answer = ask("why is the login test flaky?")
    assert (lesson.content in answer, "Invoices" in answer) == (True, False)
    assert (
        ask("the login test again")
        == ask("what is it?")
        == ask("rename a clock icon in the toolbar of my editor")
        == ""
    )
    assert lesson.content in ask("the login test", session_id="s2")
    send(repo, start, hook_event_name="SessionStart", source="compact")
    assert lesson.content in ask("the login test again")
    assert send(repo, start, hook_event_name="PreCompact") == ""


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        ("hook", "{}"),
        ("hook nope", "{}"),
        ("hook claude --bad", "{}"),
        ("--color x hook claude", "[1"),
        ("hook gemini", "[]"),
    ],
)
def test_a_hook_exits_0_whatever_happens(folder, arguments, stdin):
    assert folder.run(*arguments.split(), stdin=stdin).stdout == ""


def test_a_hook_does_not_wait_long_for_a_held_lock(folder):
    folder.memory.add("Lesson")
    with open(f"{folder.file}.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert send(folder, "ralph-mem hook claude", hook_event_name="UserPromptSubmit", prompt="lesson") == ""


def test_ralphs_loop_start_hook_shares_the_lock(folder):
    folder.git("init")
    folder.commit()
    folder.memory.init()
    folder.memory.setup("ralph")
    [hook] = yaml.safe_load((folder.root / "ralph.yml").read_text())["hooks"]["events"]["pre.loop.start"]
    worktree = folder.linked_worktree("loop")
    subprocess.run(hook["command"], cwd=worktree.root, check=True)
    assert os.path.samefile(f"{worktree.file}.lock", f"{folder.file}.lock")


def test_a_hook_previews_a_long_memory_repeats_a_corrected_one_and_records_both(repo):
    runbook = repo.memory.add("Step. " * 2000, "note", title="Deploy runbook")
    repo.memory.task_start("Deploy")
    assert f"ralph-mem show {runbook.id}" in repo.memory.hook("s1", prompt="deploy")
    assert repo.memory.hook("s1", prompt="deploy") == ""
    repo.memory.edit(runbook.id, content="Corrected")
    assert "Corrected" in repo.memory.hook("s1", prompt="deploy")
    assert [memory.id for memory in repo.memory.task_show().primed] == [runbook.id]
