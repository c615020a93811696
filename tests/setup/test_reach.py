"""Wiring that would not reach the agent, and what `setup` and `doctor` say about it."""

import json

import pytest

from ralph_mem.hooks.agents import AGENTS
from ralph_mem.text.jsonc import to_plain


def wired(folder):
    return [each.name for each in folder.memory.wiring() if each.parts and each.name in AGENTS]


@pytest.mark.parametrize(
    ("target", "rule", "path"),
    [
        ("claude", ".claude/", ".claude/settings.json"),
        ("claude", ".mcp.json", ".mcp.json"),
        ("codex", "AGENTS.md", "AGENTS.md"),
        ("opencode", ".opencode", ".opencode/plugins/ralph-mem.js"),
        ("ralph", "*.yml", "ralph.yml"),
        ("git", ".gitattributes", ".gitattributes"),
    ],
)
def test_a_file_that_git_ignores_is_named_with_a_way_out_that_works(repo, target, rule, path):
    repo.git("rm", "--cached", "--ignore-unmatch", path)
    repo.write(".gitignore", f"{rule}\n")
    assert f"git add -f {path}" in repo.run("setup", target).stderr
    [finding] = [each for each in repo.memory.doctor() if each.kind == "ignored-wiring"]
    repo.git(*finding.message.split("`")[1].split()[1:])
    assert "ignores" not in repo.run("setup", target).stderr + repo.run("doctor").stdout


@pytest.mark.parametrize(
    ("agent", "path"),
    [("gemini", ".gemini/settings.json"), ("opencode", "opencode.jsonc"), ("opencode", "opencode.json")],
)
@pytest.mark.parametrize(
    "text",
    [
        '// top\n{\n  // above\n  "url": "http://a/*b*/", /* between */\n  "ui": {"x": 1} // beside\n}\n// end',
        '{\r\n\t"a": [1, 2,], // beside\r\n}\r\n',
        "{\n  // alone\n}\n",
        '{"hooks": { // inside\n}, "mcp": {/* none */}, "mcpServers": {"a": {} // beside\n}}',
    ],
)
def test_comments_stay_where_the_agent_allows_them(repo, agent, path, text):
    file = repo.write(path, text)
    before = repo.snapshot()
    repo.memory.setup(agent)
    written = file.read_bytes().decode()
    settings = json.loads(to_plain(written))
    assert "ralph-mem" in settings[AGENTS[agent].server.key]
    rest = iter(written)
    assert all(character in rest for character in "".join(text.split())), "nothing is lost or reordered"
    assert '"x": 1}, // beside' in written or '"x"' not in text
    assert len(list(repo.root.glob("opencode.json*"))) == (agent == "opencode")
    assert {step.action for step in repo.memory.setup(agent)} == {"unchanged"}
    repo.memory.setup(agent, remove=True)
    assert repo.snapshot() == before


def test_a_comment_inside_our_part_outlives_it(folder):
    folder.memory.setup("gemini")
    folder.replace(".gemini/settings.json", '"trust": true,', '"trust": true, // agreed in May')
    folder.replace(".gemini/settings.json", '"vote"', '"vote",')
    folder.memory.setup("gemini", remove=True)
    left = (folder.root / ".gemini/settings.json").read_text()
    assert ("// agreed in May" in left, json.loads(to_plain(left))) == (True, {})


def test_the_users_own_gemini_settings_may_have_comments(folder, home, monkeypatch):
    monkeypatch.delenv("GEMINI_CLI_HOME", raising=False)
    settings = folder.write(home / ".gemini/settings.json", '{\n  // mine\n  "a": 1\n}\n')
    folder.memory.setup("gemini", user=True)
    assert all(words in settings.read_text() for words in ("// mine", "hook gemini", "mcpServers"))


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("existing", [None, "AGENTS.md", "CLAUDE.md"])
def test_only_the_agent_that_was_set_up_shows_as_wired(folder, agent, existing):
    if existing:
        folder.write(existing, "Be brief.\n")
    folder.memory.setup(agent)
    assert wired(folder) == [agent]
    assert not [each for each in folder.memory.doctor() if each.kind == "wiring"]


@pytest.mark.parametrize("agent", ["claude", "copilot", "cursor", "opencode"])
def test_wiring_with_fewer_hooks_is_reported_and_renewed(repo, agent):
    repo.memory.setup(agent)
    fresh = repo.snapshot()
    file = repo.root / AGENTS[agent].hooks.path
    if agent == "claude":
        file.write_text(file.read_text().replace("|PowerShell", ""))
    elif agent == "copilot":
        hooks = json.loads(file.read_text())["hooks"]
        released = {"version": 1, "hooks": {event: hooks[event] for event in ("SessionStart", "UserPromptSubmit")}}
        file.write_text(json.dumps(released, indent=2) + "\n")
    else:
        file.unlink()
    for command in ("status", "doctor"):
        done = repo.run(command)
        assert f"Run `ralph-mem setup {agent}`" in done.stdout + done.stderr
    repo.memory.setup(agent)
    assert repo.snapshot() == fresh


def test_opencodes_script_is_renewed_unless_the_user_has_made_it_theirs(folder):
    folder.memory.setup("opencode")
    script = folder.root / AGENTS["opencode"].hooks.path
    fresh = script.read_text()
    script.write_text(fresh.replace("10_000", "5"))
    folder.memory.setup("opencode")
    assert script.read_text() == fresh
    script.write_text("// mine\n")
    for remove in (False, True):
        folder.memory.setup("opencode", remove=remove)
        assert script.read_text() == "// mine\n"


def test_cursors_hooks_have_its_documented_form(folder):
    folder.memory.setup("cursor")
    written = json.loads((folder.root / ".cursor/hooks.json").read_text())
    handler = {"type": "command", "command": "ralph-mem hook cursor; exit 0", "timeout": 10}
    assert (written["version"], written["hooks"]["sessionStart"]) == (1, [handler])
    assert written["hooks"]["preToolUse"] == [{"matcher": "Shell|Write|Delete", **handler}]


def test_user_wide_hooks_are_said_not_to_run_in_a_ralph_loop(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    way_out = "run `ralph-mem setup claude` too"
    assert way_out in repo.run("setup", "claude", "--user").stderr
    assert way_out not in repo.run("doctor").stdout
    repo.memory.setup("ralph")
    assert way_out in repo.run("doctor").stdout
    repo.memory.setup("claude")
    assert way_out not in repo.run("doctor").stdout
