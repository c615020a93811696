"""What setup writes for each agent, and how it is removed again."""

import json
import tomllib

import pytest
import yaml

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
each_agent = pytest.mark.parametrize("agent", ["claude", "codex", "copilot", "cursor", "gemini", "opencode", "ralph"])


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


def test_setup_says_what_would_keep_the_wiring_from_working(folder):
    folder.write("AGENTS.override.md", "Mine.\n")
    folder.write("ralph.yml", "hooks:\n  enabled: false\n")
    assert "AGENTS.override.md" in folder.run("setup", "codex").stderr
    assert "turned hooks.enabled off" in folder.run("setup", "ralph", status=1).stderr


def test_copilot_and_opencode_get_their_own_formats(folder):
    before = {folder.write("opencode.json", '{"model": "x"}\n'): b'{"model": "x"}\n'}
    for agent in ("copilot", "opencode"):
        folder.run("setup", agent)
        assert {step.action for step in folder.memory.setup(agent)} == {"unchanged"}
    handlers = [{"type": "command", "command": "ralph-mem hook copilot; exit 0", "timeoutSec": 10}]
    written = json.loads((folder.root / ".github/hooks/ralph-mem.json").read_text())
    assert (written["version"], written["hooks"]["SessionStart"]) == (1, handlers)
    assert written["hooks"]["PostToolUse"] == [{"matcher": "Bash", **handlers[0]}]
    assert json.loads((folder.root / "opencode.json").read_text())["mcp"] == {
        "ralph-mem": {"type": "local", "command": ["ralph-mem", "mcp"]}
    }
    wired = {each.name: each.parts for each in folder.memory.wiring()}
    assert wired["copilot"] == ["hooks", "MCP server", "instructions", "skill"]
    assert wired["opencode"] == ["hooks", "MCP server", "instructions", "skill"]
    for agent in ("copilot", "opencode"):
        folder.memory.setup(agent, remove=True)
    assert folder.snapshot() == before
