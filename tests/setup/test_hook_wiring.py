"""The hook commands that setup writes, and what becomes of those that an earlier version wrote."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from ralph_mem.hooks.agents import AGENTS

each_agent = pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])


def hooks_of(folder, agent):
    return json.loads((folder.root / AGENTS[agent].hooks.path).read_text())["hooks"]


def write_released_wiring(folder, agent):
    hooks = AGENTS[agent].hooks
    groups = [{"hooks": [{"type": "command", "command": f"ralph-mem hook {agent}", "timeout": hooks.timeout}]}]
    prompt_event = "BeforeAgent" if agent == "gemini" else "UserPromptSubmit"
    return folder.write(hooks.path, json.dumps({"hooks": {"SessionStart": groups, prompt_event: groups}}, indent=2))


@each_agent
def test_every_event_is_wired_with_its_matcher(folder, agent):
    folder.memory.setup(agent)
    matchers = {
        name: [group.get("matcher", "") for group in groups] for name, groups in hooks_of(folder, agent).items()
    }
    assert matchers == {event: [matcher] for event, (_, matcher) in AGENTS[agent].hooks.events.items()}


@each_agent
@pytest.mark.parametrize("program", [None, "#!/bin/sh\necho broken >&2\nexit 2\n", "#!/gone/python\n"])
def test_a_missing_or_broken_program_cannot_stop_the_agent(folder, agent, program):
    folder.memory.setup(agent)
    if program:
        folder.write("bin/ralph-mem", program).chmod(0o755)
    for (group,) in hooks_of(folder, agent).values():
        command = group["hooks"][0]["command"]
        done = subprocess.run(command, shell=True, env={"PATH": str(folder.root / "bin")}, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")


@each_agent
def test_released_wiring_shows_as_wired_and_is_upgraded(folder, agent):
    folder.memory.setup(agent)
    fresh = hooks_of(folder, agent)
    write_released_wiring(folder, agent)
    assert [each.name for each in folder.memory.wiring() if "hooks" in each.parts] == [agent]
    folder.memory.setup(agent)
    assert hooks_of(folder, agent) == fresh


@each_agent
def test_released_wiring_is_removed(folder, agent):
    path = write_released_wiring(folder, agent)
    folder.memory.setup(agent, remove=True)
    assert not path.exists()


def shown(folder, agent):
    return next(row for row in folder.json("setup") if row["name"] == agent)


@pytest.mark.parametrize("options", [[], ["--user"]], ids=["project", "user"])
def test_plain_setup_shows_when_a_hook_last_ran_and_what_to_do_until_it_has(repo, monkeypatch, options):
    monkeypatch.delenv("CODEX_HOME", raising=False)
    repo.run("setup", "codex", *options)
    before = repo.run("setup")
    assert before.stdout.count("never") == 1
    assert "codex: Its hook has never run here" in before.stderr
    assert shown(repo, "codex")["last_run"] is None
    assert "/hooks" in shown(repo, "codex")["advice"]

    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo.root), "source": "startup"}
    repo.run("hook", "codex", *options, "--root", str(repo.root), stdin=json.dumps(event))
    after = shown(repo, "codex")
    assert datetime.now(UTC) - datetime.fromisoformat(after["last_run"]) < timedelta(minutes=1)
    assert after["advice"] is None
    assert "never" not in repo.run("setup").stdout


def test_plain_setup_says_that_released_wiring_is_out_of_date(folder):
    write_released_wiring(folder, "gemini")
    assert "Run `ralph-mem setup gemini`" in shown(folder, "gemini")["advice"]
