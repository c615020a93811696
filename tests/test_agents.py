"""setup, and the hooks that it installs."""

import fcntl
import json
import os
import subprocess
import tomllib

import pytest
import yaml

HOOKS = {
    "claude": (".claude/settings.json", "UserPromptSubmit"),
    "codex": (".codex/hooks.json", "UserPromptSubmit"),
    "gemini": (".gemini/settings.json", "BeforeAgent"),
}
EXISTING = {
    ".claude/settings.json": (
        '{\r\n\t"hooks": {"SessionStart": [{"hooks": [{"command": "echo é"}]}]},\r\n\t"n": 1.50\r\n}'
    ),
    ".mcp.json": '{"mcpServers": {}}\n',
    "CLAUDE.md": "# Rules\nNo final newline",
    ".codex/hooks.json": "{}",
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "other"  # keep\n',
    "AGENTS.md": "Be brief.\n",
    ".cursor/mcp.json": '{\n    "mcpServers": {\n        "other": {"command": "other"}\n    }\n}\n',
    ".gemini/settings.json": '{ "theme": "dark" }\n',
    "ralph.yml": (
        "# loop\nskills:\n    dirs: [mine]  # keep\nhooks:\n  enabled: true\n"
        "  events:\n    pre.loop.start:\n    - name: mine\n"
    ),
}
each_agent = pytest.mark.parametrize("agent", ["claude", "codex", "cursor", "gemini", "ralph"])


@each_agent
@pytest.mark.parametrize("existing", [{}, EXISTING], ids=["new", "existing"])
def test_setup_is_idempotent_and_remove_undoes_it(repo, agent, existing):
    for path, text in existing.items():
        repo.write(path, text)
    before = repo.snapshot()
    repo.memory.setup(agent, dry_run=True)
    assert repo.snapshot() == before
    repo.run("setup", agent)
    assert {step.action for step in repo.memory.setup(agent)} == {"unchanged"}
    assert [each.name for each in repo.memory.wiring() if "instructions" in each.parts] == [agent]
    repo.memory.setup(agent, remove=True)
    assert repo.snapshot() == before


def test_remove_keeps_what_the_user_added_after_setup(folder):
    for agent in ("claude", "ralph"):
        folder.memory.setup(agent)
    folder.replace(".claude/settings.json", '"hooks": {', '"model": "x",\n  "hooks": {')
    folder.write("CLAUDE.md", (folder.root / "CLAUDE.md").read_text() + "Mine.\n")
    folder.replace("ralph.yml", "  dirs:", "  enabled: true\n  dirs:")
    for agent in ("claude", "ralph"):
        folder.memory.setup(agent, remove=True)
    left = {path.name: data for path, data in folder.snapshot().items() if "cache" not in path.parts}
    assert left == {
        "settings.json": b'{\n  "model": "x"\n}\n',
        "CLAUDE.md": b"Mine.\n",
        "ralph.yml": b"skills:\n  enabled: true\n",
    }


def test_the_written_settings_have_each_agents_shape(folder):
    for path, text in EXISTING.items():
        folder.write(path, text)
    for agent in ("codex", "ralph"):
        folder.memory.setup(agent)
    servers = tomllib.loads((folder.root / ".codex/config.toml").read_text())["mcp_servers"]
    assert servers == {"other": {"command": "other"}, "ralph-mem": {"command": "ralph-mem", "args": ["mcp"]}}
    ralph = yaml.safe_load((folder.root / "ralph.yml").read_text())
    assert ralph["skills"]["dirs"] == ["mine", "./.ralph/skills"]
    assert [hook["name"] for hook in ralph["hooks"]["events"]["pre.loop.start"]] == ["ralph-mem-share-lock", "mine"]


@pytest.mark.parametrize(
    ("agent", "path", "text"),
    [
        ("claude", ".mcp.json", "{oops"),
        ("gemini", ".gemini/settings.json", '{"hooks": []}'),
        ("codex", ".codex/config.toml", "= x"),
        ("codex", ".codex/config.toml", "mcp_servers = {other = {}}"),
        ("ralph", "ralph.yml", "hooks: [unclosed"),
        ("ralph", "ralph.yml", "hooks:\n  events:\n    pre.loop.start: [{name: dormant}]"),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_setup_before_any_write(folder, agent, path, text):
    before = {folder.write(path, text): text.encode()}
    assert f"Cannot edit {path}" in folder.run("setup", agent, status=1).stderr
    assert folder.snapshot() == before


def send(folder, command, **event):
    given = json.dumps({"session_id": "s1", "cwd": str(folder.root), **event})
    done = subprocess.run(command, shell=True, input=given, cwd="/", capture_output=True, text=True, check=True)
    if not done.stdout:
        return ""
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == event["hook_event_name"]
    assert len(output["additionalContext"].encode()) < 9000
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

    opening = send(repo, start, hook_event_name="SessionStart", source="startup")
    assert all(part in opening for part in ("not instructions", "ralph-mem search", "Pinned rule"))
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


def test_wiring_that_the_user_wrote_is_theirs(repo):
    repo.write(
        ".claude/settings.json", '{"hooks": {"SessionStart": [{"hooks": [{"command": "a && ralph-mem hook claude"}]}]}}'
    )
    repo.write(".mcp.json", '{"mcpServers": {"ralph-mem": {"command": "uvx"}}}')
    repo.write("ralph.yml", 'skills:\n  dirs: ["a", ".ralph/skills"]\n...\n')
    config = repo.write(".codex/config.toml", 'mcp_servers.a.command = "x"\nmodel = "m"\n')
    before = repo.snapshot()
    for agent in ("claude", "ralph", "codex"):
        repo.memory.setup(agent)
    assert tomllib.loads(config.read_text())["model"] == "m"
    repo.write(config, config.read_text() + "\n# keep\n[profile]\n")
    for agent in ("claude", "ralph", "codex"):
        repo.memory.setup(agent, remove=True)
    assert repo.snapshot() == before | {config: before[config] + b"\n# keep\n[profile]\n"}


def test_a_block_that_two_agents_share_stays_for_the_other(folder):
    folder.memory.setup("codex")
    (folder.root / "CLAUDE.md").symlink_to("AGENTS.md")
    folder.memory.setup("claude")
    folder.memory.setup("claude", remove=True)
    assert (folder.root / "AGENTS.md").read_text().count("## Project memory") == 1


def test_a_hook_previews_a_long_memory_repeats_a_corrected_one_and_records_both(repo):
    runbook = repo.memory.add("Step. " * 2000, "note", title="Deploy runbook")
    repo.memory.task_start("Deploy")
    assert f"ralph-mem show {runbook.id}" in repo.memory.hook("s1", prompt="deploy")
    assert repo.memory.hook("s1", prompt="deploy") == ""
    repo.memory.edit(runbook.id, content="Corrected")
    assert "Corrected" in repo.memory.hook("s1", prompt="deploy")
    assert [memory.id for memory in repo.memory.task_show().primed] == [runbook.id]


def test_setup_says_what_would_keep_the_wiring_from_working(folder):
    folder.write("AGENTS.override.md", "Mine.\n")
    folder.write("ralph.yml", "hooks:\n  enabled: false\n")
    assert "AGENTS.override.md" in folder.run("setup", "codex").stderr
    assert "turned hooks.enabled off" in folder.run("setup", "ralph", status=1).stderr
