"""Layered settings."""

import pytest

from tests.driving import PERSONAL


def test_settings_are_layered_and_keep_comments(folder):
    path = folder.write(".ralph/memory.toml", "# Team settings\r\nlock_timeout = 5  # slow disks\r\n")
    folder.run("config", "set", "lock_timeout", "7")
    folder.run("config", "set", "limits.fact", "9", "--scope", "global")
    assert path.read_bytes() == b"# Team settings\r\nlock_timeout = 7  # slow disks\r\n"
    folder.run("config", "set", "lock_timeout", "0.5", "--scope", "personal")
    assert folder.run("config", "get", "lock_timeout").stdout == "0.5\n"
    assert {"key": "limits.fact", "value": 9, "scope": "global"} in folder.json("config", "list")
    assert "true or false" in folder.run("config", "set", "auto_context", "maybe", status=1).stderr


@pytest.mark.parametrize("content", ["lock_timeout = ", 'lock_timeout = "soon"', "lock_timeout = " + "[" * 5000])
def test_a_damaged_setting_is_skipped_with_a_warning(folder, content):
    folder.write(".ralph/memory.toml", content)
    assert folder.memory.config_get("lock_timeout").value == 30
    assert "memory.toml" in folder.warnings[0]


@pytest.mark.parametrize("path", [".ralph/memory.toml", f"{PERSONAL}/memory.toml"])
def test_a_committed_settings_file_cannot_name_a_command(repo, path):
    repo.write(path, 'semantic = true\n[gc]\njudge = "touch ran"\n')
    repo.git("add", "--force", path)
    for text in ("One", "Two"):
        repo.memory.add(text, "fact")
    assert len(repo.memory.gc(keep=1)) == 1
    assert not (repo.root / "ran").exists()
    assert not repo.memory.config_get("semantic").value
