"""What differs between agents: how an event arrives, how a command's end is told, and whose hooks they run."""

import json
import subprocess

import pytest

from tests.events import Claude, Codex, Copilot, Cursor, Gemini

CURE = "When the linker says cannot find -lsodium, install libsodium-dev"
LINKER = "/usr/bin/ld: cannot find -lsodium\ncollect2: error: the linker returned 1"
UNEXPLAINED = "error: the quota of the wombat service is used up"
PIN = "Releases are signed"
STASH = "All worktrees share one stash"
CHANGELOG = "Do not edit CHANGELOG.md."


@pytest.fixture
def project(repo):
    repo.write("CHANGELOG.md", "# Changes\n")
    repo.memory.add(CURE)
    repo.memory.add(CHANGELOG)
    repo.memory.add(PIN, tags="foundational")
    repo.memory.add(STASH, before_command="git stash")
    return repo


@pytest.mark.parametrize("kind", [Copilot, Cursor])
def test_an_agent_that_runs_claudes_hooks_too_is_answered_by_its_own_alone(project, kind):
    own, claudes = kind(project), kind(project)
    claudes.name = "claude"
    assert claudes.reply("SessionStart") == claudes.reply("sessionStart") == {}
    assert claudes.reply("PreToolUse", tool_name="Bash", tool_input={"command": "git stash"}) == {}
    assert PIN in own.start()
    assert STASH in own.tries("git stash")
    assert own.tries("git stash") is None
    assert CHANGELOG in own.tries_edit("CHANGELOG.md", "new")
    assert own.tries_edit("CHANGELOG.md", "new") is None


def test_claude_is_answered_in_another_agents_shell(project, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    agent = Claude(project)
    agent.fields |= {"timestamp": "now", "transcript_path": "/t.jsonl"}
    assert PIN in agent.start()


@pytest.mark.parametrize("key", [None, "input", "patchText"])
def test_a_patch_is_held_wherever_the_tool_has_it(project, key):
    patch = "*** Begin Patch\n*** Update File: CHANGELOG.md\n+new\n*** End Patch\n"
    assert CHANGELOG in Copilot(project).refusal("Edit", {key: patch} if key else patch)


def test_a_powershell_command_is_held(project):
    assert STASH in Claude(project).refusal("PowerShell", {"command": "git stash"})


def test_cursor_is_told_of_a_failure_by_either_event_and_again_after_compaction(project):
    agent = Cursor(project)
    assert agent.fails("make", LINKER, "permission_denied") == agent.passes("make", LINKER) == ""
    assert CURE in agent.passes("make", LINKER, status=2)
    assert agent.fails("make", LINKER) == agent.send("preCompact", trigger="auto") == ""
    assert CURE in agent.fails("make", LINKER)


def test_after_a_compaction_that_takes_no_answer_the_next_prompt_brings_the_briefing(project):
    agent = Copilot(project)
    assert PIN in agent.start()
    assert agent.prompt("hello") == agent.send("PreCompact", trigger="auto") == ""
    assert PIN in agent.prompt("hello")
    assert agent.prompt("hello") == ""


def test_copilot_is_briefed_again_when_it_resumes(project):
    agent = Copilot(project)
    assert PIN in agent.start()
    assert PIN in agent.start("resume")


def gemini_ends(agent, text):
    return agent.send("AfterTool", tool_input={"command": "./deploy"}, tool_response={"llmContent": text})


@pytest.mark.parametrize(
    "text",
    [
        f"<untrusted_context>\nOutput: {LINKER}\nSignal: 11\nProcess Group PGID: 4\n</untrusted_context>",
        f"Output: {LINKER}\nExit Code: 1\nBackground PIDs: 7\nProcess Group PGID: 4",
        f"Command was automatically cancelled because it exceeded the timeout. Below is the output:\n{LINKER}",
    ],
)
def test_a_command_that_gemini_killed_has_failed(project, text):
    assert CURE in gemini_ends(Gemini(project), text)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Gemini, "Command was cancelled by user before it could complete. There was no output."),
        (Gemini, "Command moved to background (PID: 7). Output hidden."),
        (Copilot, "<command with shellId: 1 is still running after 30 seconds>"),
    ],
)
def test_a_command_that_did_not_end_is_no_pass(project, kind, text):
    agent = kind(project)
    for _ in range(2):
        agent.fails("./deploy", UNEXPLAINED)
    assert (gemini_ends(agent, text) if kind is Gemini else agent.ends("./deploy", text)) == ""
    assert "ralph-mem add" in agent.passes("./deploy")


@pytest.mark.parametrize(
    ("status", "output", "has_failed"),
    [(0, LINKER, False), (1, "the linker wants libsodium-dev for -lsodium", True), (None, LINKER, True)],
)
def test_codexs_exit_status_comes_from_its_transcript_and_else_from_the_output(project, status, output, has_failed):
    items = [{"id": "call-1", "exit_code": status}, {"id": "call-12", "exit_code": 0 if has_failed else 1}]
    records = [json.dumps({"payload": {"type": "item_completed", "item": item}}) for item in items]
    transcript = project.write("rollout.jsonl", "\n".join(["x" * 999_999, *records, '{"call-1']))
    agent = Codex(project)
    agent.fields |= {"transcript_path": str(transcript), "tool_use_id": "call-1"}
    assert (CURE in agent.fails("make", output)) == has_failed


def test_an_event_is_answered_while_stdin_stays_open(project):
    event = {"session_id": "s", "cwd": str(project.root), "tool_input": {}, "hook_event_name": "SessionStart"}
    first, brace, rest = json.dumps(event, indent=2).partition("}")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["ralph-mem", "hook", "claude"], **pipes, bufsize=0) as hook:
        hook.stdin.write((first + brace).encode())
        with pytest.raises(subprocess.TimeoutExpired):
            hook.wait(0.5)
        hook.stdin.write(rest.encode())
        assert hook.wait(30) == 0
        assert PIN in hook.stdout.read().decode()


def test_a_user_wide_hook_sees_the_projects_own_among_comments(project):
    project.write(".gemini/settings.json", "// ours\n{}\n")
    project.memory.setup("gemini")
    assert Gemini(project, "s1", "--user").prompt("hello") == ""
