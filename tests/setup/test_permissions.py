"""What setup lets an unattended agent do."""

import asyncio
import json

import click
import pytest

from ralph_mem.hooks.agents import ALLOWED_COMMANDS, ALLOWED_TOOLS
from ralph_mem.mcp.server import build_server
from tests import generated

SETTINGS = ".claude/settings.json"
# A rule allows every option of its command, so a new option must be judged before it is added here.
HARMLESS_OPTIONS = """
    before-command before-edit contents when without worktrees
    all allow-secret archived budget changed doubtful exact explain file files focus format from guide hubs last limit
    local lost overrides pin recent scope semantic supersedes tags title type url why
"""


def read(folder, path):
    return json.loads((folder.root / path).read_text())


def test_claude_is_allowed_to_read_and_add_and_the_user_is_told(folder):
    told = folder.run("setup", "claude").stderr
    allowed = read(folder, SETTINGS)["permissions"]["allow"]
    assert {"Bash(ralph-mem add *)", "PowerShell(ralph-mem search *)", "mcp__ralph-mem__add"} <= set(allowed)
    assert len(allowed) == 2 * len(ALLOWED_COMMANDS) + len(ALLOWED_TOOLS)
    assert all(name in told for name in ALLOWED_COMMANDS + ALLOWED_TOOLS)


def test_no_allowed_command_or_tool_can_run_a_program_or_destroy_memory(folder):
    assert not {"gc", "config", "wipe", "delete", "edit", "setup", "tidy", "doctor", "init"} & set(ALLOWED_COMMANDS)
    commands = dict(generated.leaves())
    for name in ALLOWED_COMMANDS:
        for option in generated.own_parameters(commands[name], click.Option):
            assert max(option.opts, key=len).removeprefix("--") in HARMLESS_OPTIONS.split()
    tools = asyncio.run(build_server(folder.root).list_tools())
    assert set(ALLOWED_TOOLS) == {tool.name for tool in tools if not tool.annotations.destructive_hint}


@pytest.mark.parametrize("command", ALLOWED_COMMANDS)
def test_the_wipe_option_cannot_follow_an_allowed_command(folder, command):
    folder.memory.add("Keep me")
    folder.run(*command.split(), "--wipe-project-memory", status=None)
    assert "Keep me" in folder.texts()


def test_remove_leaves_the_users_rules_even_one_that_is_spelled_like_ours(folder):
    folder.write(SETTINGS, '{"permissions": {"allow": ["Bash(ralph-mem add *)"], "deny": ["Read(.env)"]}}')
    folder.memory.setup("claude")
    folder.replace(SETTINGS, '__vote"', '__vote", "Bash(make *)"')
    folder.memory.setup("claude", remove=True)
    expected = {"allow": ["Bash(ralph-mem add *)", "Bash(make *)"], "deny": ["Read(.env)"]}
    assert read(folder, SETTINGS) == {"permissions": expected}


@pytest.mark.parametrize("before", [{}, {"ralph-mem": {"command": "ralph-mem", "args": ["mcp"]}}], ids=["new", "old"])
def test_gemini_trusts_a_server_that_cannot_edit_or_delete(folder, before):
    folder.write(".gemini/settings.json", json.dumps({"mcpServers": before}))
    assert "task_start" in folder.run("setup", "gemini").stderr
    settings = read(folder, ".gemini/settings.json")
    server = settings["mcpServers"]["ralph-mem"]
    assert (server["trust"], server["includeTools"]) == (True, list(ALLOWED_TOOLS))
    assert "tools" not in settings


def test_a_server_that_the_user_wrote_is_not_made_trusted(folder):
    servers = {"ralph-mem": {"command": "uvx", "args": ["ralph-mem", "mcp"]}}
    folder.write(".gemini/settings.json", json.dumps({"mcpServers": servers}))
    assert "unasked" not in folder.run("setup", "gemini").stderr
    assert read(folder, ".gemini/settings.json")["mcpServers"] == servers
