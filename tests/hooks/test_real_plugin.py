"""The plugin, installed from this checkout in the real agents. `test_real_agents` says how they are run."""

import importlib
import os
import shutil
import subprocess

import pytest

from tests.driving import TOP
from tests.hooks import test_real_agents as real
from tests.hooks.test_real_agents import arrives_once, last, sent

tool, driver, project = real.tool, real.driver, real.project

AGENTS = ["claude", "codex", "copilot", "gemini"]
RESIDENT = ["claude", "codex"]
# Where a conversation finds it. The settings that name it are written only once.
FAKE_MODEL = "http://127.0.0.1:8400"
MISSING = "The ralph-mem plugin needs"


@pytest.fixture
def manage(tool, driver, tmp_path_factory):
    """Runs one of an agent's own commands as a conversation is run: in a scratch home, with no network."""
    source = tmp_path_factory.mktemp("marketplace")
    for name in (".claude-plugin", "plugins"):
        shutil.copytree(TOP / name, source / name)

    def run(agent, folder, line):
        home = driver.home(folder)
        job = tool.runner.Job(home=home, folder=folder, prompt="", resume=False, approve=False)
        _, env = importlib.import_module("real_agents.launch").LAUNCH[agent](job, FAKE_MODEL)
        command = [
            *tool.runner.UNSHARE,
            *tool.runner.installed(agent),
            *line.format(os.path.join(".", os.path.relpath(source, folder))).split(),
        ]
        env |= {"HOME": str(home), "PATH": driver.path}
        done = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def install(manage, agent, folder):
    if agent == "gemini":
        manage(agent, folder, "extensions install {}/plugins/gemini --consent")
    else:
        manage(agent, folder, "plugin marketplace add {}")
        manage(agent, folder, f"plugin {'add' if agent == 'codex' else 'install'} ralph-mem@ralph-mem")


def add(tool, driver, agent, content):
    names = {"claude": "mcp__plugin_ralph-mem_ralph-mem__add", "copilot": "ralph-mem-add"}
    return (
        tool.Call(names[agent], {"content": content}) if agent in names else driver.mcp(agent, "add", content=content)
    )


def test_the_validators_pass(manage, folder):
    manage("gemini", folder.root, "extensions validate {}/plugins/gemini")
    for line in ("plugin validate {}", "plugin validate {}/plugins/ralph-mem"):
        assert "Validation passed\n" in manage("claude", folder.root, line)


@pytest.mark.parametrize("agent", RESIDENT)
def test_every_moment_comes_through_the_server(agent, tool, driver, manage, project):
    project.memory.add(real.BEFORE_COMMAND, title="Seven", before_command="sh launch.sh")
    project.memory.add(real.BEFORE_EDIT, title="Eight", before_edit="src/plain.py")
    project.write("launch.sh", "touch launched\n")
    project.write("look.sh", 'echo "state: $(ls | grep -c launched) $(cut -c5 src/plain.py)"\n')
    starts = driver.program.with_name("starts")
    driver.program.write_text(driver.program.read_text().replace("\n", f'\necho "$1" >>{starts}\n', 1))
    install(manage, agent, project.root)
    tries = [tool.Shell("sh launch.sh"), tool.Edit("src/plain.py", "x = 1", "x = 2"), tool.Shell("sh look.sh")]
    script = [tool.Read("src/tables.py"), tool.Shell(real.FAILING), tool.Read("src/plain.py"), *tries, *tries]
    run = driver.run(agent, project.root, real.QUESTION, script)
    moments = {real.CONTENTS: 0, real.PIN: 0, real.ANSWER: 0, real.ON_READ: 1, real.ON_FAILURE: 2}
    moments |= {real.BEFORE_COMMAND: 4, "state: 0 1": 6, "state: 1 2": 9}
    assert {words: arrives_once(run, words) for words in moments} == moments
    assert real.arrivals(run, real.BEFORE_EDIT)[5] == 1
    assert sorted(starts.read_text().split()) == ["hook", "mcp"]
    assert all(skill in last(run) for skill in ("curate-project-memory", "recall-and-record-project-memory"))
    assert "mem__hook" not in str(run[-1].body)


@pytest.mark.parametrize("agent", AGENTS)
def test_it_serves_a_subfolder_of_a_worktree(agent, tool, driver, manage, project):
    worktree = project.worktree("linked")
    folder = worktree.root / "src"
    install(manage, agent, folder)
    script = [tool.Read("tables.py"), add(tool, driver, agent, "Added through the server")]
    if agent == "claude":
        settings = driver.home(folder) / ".claude/settings.json"
        allowed = '{"permissions": {"allow": ["Skill", "mcp__plugin_ralph-mem_ralph-mem__add"]},'
        settings.write_text(settings.read_text().replace("{", allowed, 1))
        script.append(tool.Call("Skill", {"skill": "ralph-mem:recall-and-record-project-memory"}))
    run = driver.run(agent, folder, real.QUESTION, script)
    assert [last(run).count(words) for words in (real.CONTENTS, real.PIN, real.ANSWER)] == [1, 1, 1]
    assert "Added through the server" in worktree.file.read_text(), last(run)[-1500:]
    assert agent != "claude" or "15 to 25 words on the tasks" in last(run)


@pytest.mark.parametrize("agent", RESIDENT)
def test_it_repeats_nothing_that_the_projects_hooks_give(agent, tool, driver, manage, project):
    project.run("setup", agent)
    install(manage, agent, project.root)
    run = driver.run(agent, project.root, real.QUESTION, [tool.Read("src/tables.py")])
    assert [last(run).count(words) for words in (real.CONTENTS, real.PIN, real.ANSWER, real.ON_READ)] == [1, 1, 1, 1]


@pytest.mark.parametrize("agent", RESIDENT)
def test_a_subagent_gets_the_briefing(agent, tool, driver, manage, project):
    install(manage, agent, project.root)
    run = driver.run(agent, project.root, real.QUESTION, [tool.Subagent("count the zebras")])
    assert sent(run, "subagent")[-1].count(real.PIN) == last(run).count(real.PIN) == 1


@pytest.mark.parametrize("agent", RESIDENT)
def test_it_says_and_writes_nothing_where_there_is_no_memory(agent, tool, driver, manage, folder):
    folder.git("init")
    folder.write("a.py", "x = 1\n")
    install(manage, agent, folder.root)
    before = set(folder.root.rglob("*"))
    script = [tool.Read("a.py"), tool.Shell(real.FAILING), add(tool, driver, agent, "Not here")]
    run = driver.run(agent, folder.root, real.QUESTION, script)
    assert "recorded notes" not in last(run).lower()
    assert set(folder.root.rglob("*")) == before


@pytest.mark.parametrize("agent", AGENTS)
def test_a_missing_command_is_named_once_and_blocks_nothing(agent, tool, driver, manage, project):
    install(manage, agent, project.root)
    driver.program.unlink()
    run = driver.run(agent, project.root, real.QUESTION, [tool.Shell("echo $((6000 + 283))")])
    assert last(run).count(MISSING) == 1
    assert "6283" in last(run)


def test_copilot_keeps_the_tools_of_a_server_that_starts_slowly(tool, driver, project):
    project.run("setup", "copilot")
    driver.program.write_text(driver.program.read_text().replace("\n", '\ntest "$1" = mcp && sleep 12\n', 1))
    driver.run("copilot", project.root, script=[add(tool, driver, "copilot", "Added through the server")])
    assert "Added through the server" in project.texts()
