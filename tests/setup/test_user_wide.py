"""setup --user."""

import json

import pytest

from ralph_mem import Workspace
from ralph_mem.hooks.agents import AGENTS
from ralph_mem.model.errors import InvalidInputError

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "copilot": ".copilot/hooks/ralph-mem.json",
    "gemini": ".gemini/settings.json",
}


@pytest.fixture(autouse=True)
def no_moved_folders(monkeypatch):
    for name in FILES:
        monkeypatch.delenv(AGENTS[name].home.variable, raising=False)


@pytest.mark.parametrize("agent", FILES)
def test_the_hooks_go_in_the_home_folder_and_nothing_in_the_project(folder, home, agent):
    path = home / FILES[agent]
    folder.memory.setup(agent, user=True, dry_run=True)
    assert not path.parent.exists()
    assert folder.json("setup", agent, "--user") == [{"path": str(path), "action": "created"}]
    assert [step.action for step in folder.memory.setup(agent, user=True)] == ["unchanged"]
    assert path.read_text().count(f'"ralph-mem hook {agent} --user; exit 0"') == len(AGENTS[agent].hooks.events)
    assert not {"permissions", "trust"} & set(path.read_text().split('"'))
    assert [each.name for each in folder.memory.wiring() if each.parts == ["user-wide hooks"]] == [agent]
    folder.memory.setup(agent, user=True, remove=True)
    assert not path.exists()
    assert list(folder.root.iterdir()) == []


@pytest.mark.parametrize(
    ("agent", "variable", "path"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("copilot", "COPILOT_HOME", "hooks/ralph-mem.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ],
)
def test_the_workspaces_environment_decides_the_folder(folder, tmp_path, agent, variable, path):
    environ = {"HOME": str(tmp_path / "home"), "USERPROFILE": str(tmp_path / "home")}
    Workspace(folder.root, environ=environ).setup(agent, user=True)
    assert (tmp_path / "home" / FILES[agent]).exists()
    Workspace(folder.root, environ=environ | {variable: str(tmp_path / "moved")}).setup(agent, user=True)
    assert (tmp_path / "moved" / path).exists()


@pytest.mark.parametrize("settings", ["{}\n", '{"model": "x"}'])
def test_a_link_to_the_users_dotfiles_is_followed_and_kept(folder, home, settings):
    kept = home / "claude.json"
    kept.write_text(settings)
    kept.chmod(0o600)
    link = home / FILES["claude"]
    link.parent.mkdir()
    link.symlink_to(kept)
    folder.memory.setup("claude", user=True)
    assert "hooks" in json.loads(kept.read_text())
    folder.memory.setup("claude", user=True, remove=True)
    assert (link.is_symlink(), kept.read_text(), kept.stat().st_mode & 0o777) == (True, settings, 0o600)


@pytest.mark.parametrize("name", ["git", "cursor", "opencode", "ralph"])
def test_only_some_agents_can_be_wired_user_wide(folder, name):
    with pytest.raises(InvalidInputError, match="--user is for claude"):
        folder.memory.setup(name, user=True)
