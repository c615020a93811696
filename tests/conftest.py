import os
import shutil
import sysconfig
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.driving import BILLING, Folder

_AGENTS = ("CLAUDE", "CODEX_", "COPILOT_", "CURSOR_", "GEMINI_", "OPENCODE")
_OUTSIDE_SETTINGS = (
    "GIT_",
    "RAI_",
    "RALPH_WORKSPACE",
    "RALPH_MEM_HOOKS",
    "XDG_",
    "EDITOR",
    "VISUAL",
    "NO_COLOR",
    *_AGENTS,
)
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=150, derandomize=True, **_COMMON)
settings.register_profile("fuzz", max_examples=10_000, **_COMMON)
settings.load_profile(os.environ.get("RALPH_MEM_FUZZ", "quick"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the real home directory, or settings from the shell that started it."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(_OUTSIDE_SETTINGS):
            monkeypatch.delenv(name)
    # With this set, every command that a test starts would compile the package again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("RALPH_MEM_DEBUG", "1")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    (folder / ".gitconfig").write_text(
        "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        '[protocol "file"]\nallow = always\n[gc]\nauto = 0\n'
    )
    return folder


@pytest.fixture
def folder(tmp_path):
    """A project without git."""
    (tmp_path / "project").mkdir()
    return Folder(tmp_path / "project")


@pytest.fixture(scope="session")
def first_repo(tmp_path_factory):
    """Where the first `repo` of a process is kept. Copying it is much quicker than running git a dozen times."""
    return tmp_path_factory.mktemp("first") / "repo"


@pytest.fixture
def repo(folder, first_repo):
    """A repository with the merge driver and an empty memory file committed."""
    if first_repo.exists():
        shutil.copytree(first_repo, folder.root, dirs_exist_ok=True)
        folder.git("update-index", "--refresh")
        return folder
    folder.git("init")
    folder.memory.init()
    folder.commit()
    folder.notices.clear()
    shutil.copytree(folder.root, first_repo, ignore=shutil.ignore_patterns("*.sample"))
    return folder


@pytest.fixture
def no_driver(repo):
    repo.git("config", "--remove-section", "merge.ralph-mem")
    return repo


@pytest.fixture
def data():
    """Other projects' files, which are not ours to ship."""
    path = Path(os.environ.get("RALPH_MEM_DATA", "/nonexistent"))
    if not path.is_dir():
        pytest.skip("RALPH_MEM_DATA does not name the folder of outside data")
    return path.resolve()


@pytest.fixture
def billing(repo):
    """A repository with some code committed."""
    repo.write("src/billing.py", BILLING)
    repo.write("README.md", "Billing")
    repo.commit()
    return repo


@pytest.fixture
def team(folder):
    """A repository that is merged as a hosting site does it: with no driver and no attributes."""
    folder.memory.init()
    folder.git("init")
    folder.memory.setup("pull-requests")
    folder.commit()
    return folder
