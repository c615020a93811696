"""The five real agents, run offline against a scripted model that records their requests.

RALPH_MEM_AGENTS names the folder that holds the package `real_agents`, which runs them. Each memory has words of its
own, and a request holds the whole conversation, so counting those words in it tells how often the memory was given.
"""

import importlib
import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.driving import PERSONAL, TOP

AGENTS = ["claude", "codex", "gemini"]
ALL_AGENTS = [*AGENTS, "copilot", "opencode"]
SYSTEM_PATH = "/usr/bin:/bin"

CONTENTS = "=== CONTENTS ==="
PIN = "Releases are signed by the quartermaster"
QUESTION = "why does the invoice rounding drift"
ANSWER = "Invoice rounding drifts unless cents are integers"
ON_READ = "The marmalade table must stay sorted"
ON_EDIT = "Regenerate the porcupine stubs afterwards"
ON_FOLDER = "Everything here is overwritten by the lighthouse job"
ON_FAILURE = "FrobnicatorError: sprocket gasket misaligned means that the fixtures are old"
ON_NOTICE = "A task notification has a task id, tool use id, output file, status completed, summary and result"
BEFORE_COMMAND = "Only the pipeline may light the rocket"
BEFORE_EDIT = "The walrus script owns that file"
FAILING = "echo 'FrobnicatorError: sprocket gasket misaligned' >&2; exit 3"
FLAKY = "sh check.sh"
RECORD_THE_CURE = "ralph-mem add"
# Codex does not wait for an MCP server to start, and the scripted model answers at once.
WAIT_FOR_THE_SERVER = "sleep 8"


class Driver:
    """Runs agents with this checkout as their `ralph-mem`."""

    def __init__(self, tool, programs):
        self.tool = tool
        self.program = programs / "ralph-mem"
        self.path = f"{programs}:{SYSTEM_PATH}"
        python = f"PYTHONPATH={shlex.quote(str(TOP))} exec {shlex.quote(sys.executable)}"
        self.program.write_text(f'#!/bin/sh\n{python} -m ralph_mem "$@"\n')
        self.program.chmod(0o755)

    def run(self, agent, folder, prompt="hello", script=(), **options):
        run = self.tool.run_agent(agent, folder, prompt, script, path=self.path, **options)
        assert run.status == 0, run.output
        return run

    def home(self, folder):
        """The home folder of agents that start in this folder. Their settings are there after a first run."""
        return self.tool.runner.scratch_home(folder)

    def mcp(self, agent, name, **arguments):
        if agent == "codex":
            return self.tool.steps.in_javascript(f"mcp__ralph_mem__{name}", arguments)
        prefixes = {"claude": "mcp__ralph-mem__", "gemini": "mcp_ralph-mem_"}
        return self.tool.Call(prefixes[agent] + name, arguments)


@pytest.fixture
def tool(monkeypatch):
    folder = Path(os.environ.get("RALPH_MEM_AGENTS", "/nonexistent"))
    if not (folder / "real_agents").is_dir():
        pytest.skip("RALPH_MEM_AGENTS does not name the folder that holds real_agents")
    monkeypatch.syspath_prepend(folder.resolve())
    return importlib.import_module("real_agents")


@pytest.fixture
def driver(tool, tmp_path_factory):
    return Driver(tool, tmp_path_factory.mktemp("programs"))


@pytest.fixture
def project(tool, repo):
    """A committed project with one memory for each moment."""
    for path in ("src/tables.py", "src/stubs.py", "vendor/lib.py", "src/plain.py"):
        repo.write(path, "x = 1\n")
    repo.write("check.sh", "test -e cured || { echo 'Error: the wombat is absent' >&2; exit 1; }\necho ok\n")
    repo.memory.add(PIN, tags=["foundational"])
    # The contents have a memory's title in place of its text.
    repo.memory.add(ANSWER, title="One")
    repo.memory.add(ON_READ, title="Two", files=["src/tables.py"])
    repo.memory.add(f"{ON_EDIT}, if src/stubs.py changes", title="Three")
    repo.memory.add(f"{ON_FOLDER}: vendor/", title="Four")
    repo.memory.add(ON_FAILURE, "fix", title="Five")
    repo.memory.add(ON_NOTICE, title="Six")
    repo.memory.add("Filler " * 700, title="So that the memories come as lines")
    repo.commit()
    return repo


def wire(project, agent):
    project.run("setup", agent)
    if agent == "copilot":
        # It runs these hooks too.
        project.run("setup", "claude")


def sent(run, sender="main"):
    return [request.text for request in run if request.sender == sender]


def last(run):
    return sent(run)[-1]


def arrivals(run, words):
    """For each of the main requests, how many more times it has the words than the one before."""
    counts = [text.count(words) for text in sent(run)]
    return [now - before for before, now in zip([0, *counts], counts, strict=False)]


def arrives_once(run, words):
    """The number of steps that were done when the words arrived."""
    added = arrivals(run, words)
    assert sorted(added)[-1] == sum(added) == 1, f"{words}: {added}"
    return added.index(1)


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_each_moment_arrives_once_and_resuming_leaves_one_copy(agent, tool, driver, project):
    wire(project, agent)
    script = [
        tool.Read("src/plain.py"),
        tool.Read("src/tables.py"),
        tool.Edit("src/stubs.py", "x = 1", "x = 2"),
        tool.Read("vendor/lib.py"),
        tool.Shell(FAILING),
        tool.Edit("src/tables.py", "x = 1", "x = 2"),
        tool.Shell(FAILING),
        tool.Shell(FLAKY),
        tool.Shell(FLAKY),
        tool.Shell("touch cured"),
        tool.Shell(FLAKY),
        tool.Shell(FLAKY),
    ]
    run = driver.run(agent, project.root, QUESTION, script)
    moments = {CONTENTS: 0, PIN: 0, ANSWER: 0, ON_READ: 2, ON_EDIT: 3, ON_FOLDER: 4, ON_FAILURE: 5}
    assert {words: arrives_once(run, words) for words in moments} == moments
    # The instructions have these words too.
    assert arrivals(run, RECORD_THE_CURE)[1:] == [0] * 10 + [1, 0]

    again = [tool.Read("src/tables.py"), tool.Shell(FAILING)]
    resumed = driver.run(agent, project.root, f"once more: {QUESTION}", again, resume=True)
    expected = dict.fromkeys(moments, 1)
    if agent == "copilot":
        # It keeps only what came with a prompt or a failure, so we start afresh.
        expected |= {ANSWER: 2, ON_FAILURE: 2, ON_EDIT: 0, ON_FOLDER: 0}
    assert {words: last(resumed).count(words) for words in moments} == expected
    assert last(resumed).count(QUESTION) == 2, "the first prompt is still there"


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_a_guarded_command_and_edit_have_not_happened_when_the_model_reads_the_lesson(agent, tool, driver, project):
    project.memory.add(BEFORE_COMMAND, title="Seven", before_command="sh launch.sh")
    project.memory.add(BEFORE_EDIT, title="Eight", before_edit="src/plain.py")
    project.write("launch.sh", "touch launched\n")
    project.write("look.sh", 'echo "state: $(ls | grep -c launched) $(cut -c5 src/plain.py)"\n')
    wire(project, agent)
    launch, edit, look = (
        tool.Shell("sh launch.sh"),
        tool.Edit("src/plain.py", "x = 1", "x = 2"),
        tool.Shell("sh look.sh"),
    )
    run = driver.run(agent, project.root, script=[tool.Read("src/plain.py"), launch, edit, look, launch, edit, look])
    moments = {
        "So that the memories come as lines": 0,
        BEFORE_COMMAND: 2,
        BEFORE_EDIT: 3,
        "state: 0 1": 4,
        "state: 1 2": 7,
    }
    assert {words: arrives_once(run, words) for words in moments} == moments


@pytest.mark.parametrize("agent", [*AGENTS, "copilot"])
def test_a_second_try_is_still_refused_if_the_user_has_not_approved_it(agent, tool, driver, project):
    # Codex asks for no approval, and its sandbox refuses to write there.
    outside = project.root / ".git/launched"
    project.memory.add(BEFORE_COMMAND, title="Seven", before_command="sh launch.sh")
    project.write("launch.sh", f"touch {outside}\n")
    project.run("setup", agent)
    run = driver.run(agent, project.root, script=[tool.Shell("sh launch.sh")] * 2, approve=False)
    assert not outside.exists()
    # Gemini offers no shell when unattended.
    assert last(run).count(BEFORE_COMMAND) == (agent != "gemini")


@pytest.mark.parametrize("agent", ["copilot", "opencode"])
def test_a_subagent_that_gets_a_prompt_is_briefed_once(agent, tool, driver, project):
    wire(project, agent)
    run = driver.run(agent, project.root, QUESTION, [tool.Subagent("count the zebras")])
    subagent = sent(run, "subagent")[-1]
    assert [subagent.count(words) for words in (CONTENTS, PIN, ANSWER)] == [1, 1, 0]
    assert last(run).count(PIN) == 1


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_a_killed_command_has_failed_and_one_that_only_prints_an_error_has_not(agent, tool, driver, project):
    project.run("setup", agent)
    project.write("passes.sh", "echo 'FrobnicatorError: sprocket gasket misaligned'\n")
    script = [tool.Shell("sh passes.sh"), tool.Shell("echo 'sprocket gasket misaligned, old fixtures'; kill -SEGV $$")]
    assert arrives_once(driver.run(agent, project.root, script=script), ON_FAILURE) == 2


def test_copilot_is_given_again_what_it_lost(tool, driver, project):
    wire(project, "copilot")
    driver.run("copilot", project.root, QUESTION, [tool.Shell(FAILING)])
    driver.run("copilot", project.root, "/compact", resume=True)
    run = driver.run("copilot", project.root, f"once more: {QUESTION}", [tool.Shell(FAILING)], resume=True)
    assert [last(run).count(words) for words in (CONTENTS, PIN, ANSWER, ON_FAILURE)] == [1, 1, 1, 1]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_subagent_gets_the_briefing_and_its_end_recalls_nothing(agent, tool, driver, project):
    project.run("setup", agent)
    run = driver.run(agent, project.root, QUESTION, [tool.Subagent("count the zebras")])
    subagent = sent(run, "subagent")[-1]
    assert [subagent.count(words) for words in (CONTENTS, PIN, "## Project memory", ANSWER)] == [1, 1, 1, 0]
    assert last(run).count(PIN) == 1
    assert ON_NOTICE not in last(run)
    if agent == "claude":
        assert "<task-notification>\n<task-id>" in last(run)


def test_a_subagent_is_given_what_its_parent_already_has(tool, driver, project):
    project.run("setup", "claude")
    # Started by a plain call, and in the foreground, the subagent takes the script's next step.
    task = {"description": "Task", "prompt": "count the zebras", "run_in_background": False}
    script = [tool.Read("src/tables.py"), tool.Call("Agent", task), tool.Read("src/tables.py")]
    run = driver.run("claude", project.root, QUESTION, script)
    subagent = [text for text in sent(run) if QUESTION not in text]
    assert [text.count(ON_READ) for text in subagent] == [0, 1]
    assert last(run).count(ON_READ) == 1


@pytest.mark.parametrize("command", ["/compact", "/clear"])
def test_claude_is_given_again_what_it_lost(command, tool, driver, project):
    project.run("setup", "claude")
    driver.run("claude", project.root, QUESTION, [tool.Shell(FAILING)])
    driver.run("claude", project.root, command, resume=True)
    run = driver.run("claude", project.root, f"once more: {QUESTION}", [tool.Shell(FAILING)], resume=True)
    assert last(run).count(QUESTION) == 1, "the first prompt is gone"
    assert [last(run).count(words) for words in (CONTENTS, PIN, ANSWER, ON_FAILURE)] == [1, 1, 1, 1]


def test_codex_is_given_the_pins_again_after_compaction(tool, driver, project):
    project.write(".codex/config.toml", "model_auto_compact_token_limit = 1\n")
    project.run("setup", "codex")
    run = driver.run("codex", project.root, QUESTION, [tool.Shell("echo $((6000 + 283))")])
    assert "context compacted" in run.output
    assert [last(run).count(words) for words in (CONTENTS, PIN)] == [1, 1]


def test_gemini_is_given_the_pins_again_after_compressing(driver, project):
    project.run("setup", "gemini")
    driver.run("gemini", project.root, QUESTION)
    # With -p, it also sends the command as a prompt while it compresses, so either prompt may be the next one.
    with_prompts = ""
    for prompt in ("/compress", "go on"):
        run = driver.run("gemini", project.root, prompt, resume=True)
        first = next(request for request in run if request.sender == "main")
        with_prompts += json.dumps(first.body["contents"][-1])
    assert [with_prompts.count(words) for words in (CONTENTS, PIN)] == [1, 1]


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_a_missing_or_broken_command_stops_no_agent(agent, tool, driver, project):
    project.run("setup", agent)
    script = [tool.Read("src/tables.py"), tool.Shell("echo $((6000 + 283))")]
    driver.program.write_text("#!/bin/sh\necho 'No module named ralph_mem'\necho Traceback >&2\nexit 2\n")
    broken = driver.run(agent, project.root, QUESTION, script)
    driver.program.unlink()
    missing = driver.run(agent, project.root, QUESTION, script)
    for run in (broken, missing):
        assert all(words in last(run) for words in (QUESTION, "x = 1", "6283"))


@pytest.mark.parametrize("agent", AGENTS)
def test_an_unattended_agent_can_read_and_add_and_a_wrong_argument_is_refused(agent, tool, driver, project):
    project.run("setup", agent)
    script = [
        driver.mcp(agent, "search", query="porcupine"),
        driver.mcp(agent, "add", content="Added through the server"),
        driver.mcp(agent, "add", content="Meant for me alone", scpoe="personal"),
        tool.Shell("ralph-mem add 'Written from a shell'"),
    ]
    if agent == "gemini":
        # It offers this argument with every tool, and passes it on.
        script[1].arguments["wait_for_previous"] = True
    if agent == "codex":
        script.insert(0, tool.Shell(WAIT_FOR_THE_SERVER))
    run = driver.run(agent, project.root, script=script, approve=False)
    assert ON_EDIT in last(run)
    assert "Added through the server" in project.texts()
    assert "Meant for me alone" not in project.texts()
    if agent != "gemini":
        # Gemini checks the schema itself, and offers no shell when unattended.
        assert "did you mean `scope`?" in last(run)
        assert "Written from a shell" in project.texts()


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_an_unattended_agent_is_not_allowed_to_destroy_memory(agent, tool, driver, project):
    project.run("setup", agent)
    memory = project.memory.list()[0]
    before = project.file.read_bytes()
    commands = [f"delete {memory.id} --purge", "wipe --yes", "gc --keep 1", "config set limits.fix 1"]
    script = [tool.Shell(f"ralph-mem {command}") for command in commands]
    driver.run(agent, project.root, script=script, approve=False)
    assert project.file.read_bytes() == before
    assert not (project.root / ".ralph/memory.toml").exists()


@pytest.mark.parametrize("agent", AGENTS)
def test_the_users_hooks_serve_a_subfolder_and_repeat_nothing(agent, tool, driver, project):
    project.run("setup", agent)
    for folder, path in ((project.root / "src", "tables.py"), (project.root, "src/tables.py")):
        driver.run(agent, folder)
        project.run("setup", agent, "--user", env={"HOME": str(driver.home(folder))})
        run = driver.run(agent, folder, QUESTION, [tool.Read(path)])
        assert [last(run).count(words) for words in (CONTENTS, PIN, ANSWER, ON_READ)] == [1, 1, 1, 1]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_users_hooks_say_and_write_nothing_where_there_is_no_memory(agent, tool, driver, folder):
    folder.git("init")
    folder.write("a.py", "x = 1\n")
    driver.run(agent, folder.root)
    folder.run("setup", agent, "--user", env={"HOME": str(driver.home(folder.root))})
    before = set(folder.root.rglob("*"))
    run = driver.run(agent, folder.root, QUESTION, [tool.Read("a.py"), tool.Shell(FAILING)])
    assert "Recorded notes" not in last(run)
    assert CONTENTS not in last(run)
    assert set(folder.root.rglob("*")) == before


@pytest.mark.parametrize("claude_md", [None, "@AGENTS.md\n"])
def test_claude_reads_the_teams_agents_md_and_our_instructions_once(claude_md, driver, project):
    project.write("AGENTS.md", "Indent with seven spaces.\n")
    if claude_md:
        project.write("CLAUDE.md", claude_md)
    project.run("setup", "claude")
    project.run("setup", "codex")
    longest_line = max((TOP / "templates/instructions.md").read_text().splitlines(), key=len)
    request = last(driver.run("claude", project.root))
    assert request.count("Indent with seven spaces.") == 1
    assert request.count(longest_line) == 1


def test_setup_tells_whether_codex_has_run_the_hook(driver, project):
    project.run("setup", "codex")
    same_user = {"HOME": str(driver.home(project.root))}
    before = project.run("setup", env=same_user)
    driver.run("codex", project.root)
    after = project.run("setup", env=same_user)
    assert "/hooks" in before.stdout + before.stderr
    assert "/hooks" not in after.stdout + after.stderr


def test_codex_in_a_subfolder_finds_the_project_and_starts_no_second_store(tool, driver, project):
    script = [tool.Shell("ralph-mem search porcupine"), tool.Shell("ralph-mem add 'Written from a shell'")]
    run = driver.run("codex", project.root / "src", script=script)
    assert arrives_once(run, ON_EDIT) == 1
    assert not (project.root / "src/.ralph").exists()
    assert f"--add-dir {project.file.parent}`" in last(run)


def test_codex_in_a_linked_worktree_is_told_what_to_allow_and_that_works(tool, driver, project):
    project.run("setup", "codex")
    project.commit()
    worktree = project.worktree("linked")
    personal = project.root / PERSONAL
    doomed = worktree.memory.add("Soon to be deleted")
    private_writes = [
        tool.Shell("ralph-mem task start 'Started from a shell'"),
        tool.Shell("ralph-mem add 'Mine, from a shell' --scope personal"),
    ]
    script = [
        tool.Shell(WAIT_FOR_THE_SERVER),
        driver.mcp("codex", "task_start", text="Mend the porcupine stubs"),
        driver.mcp("codex", "add", content="Mine, through the server", scope="personal"),
        tool.Shell("(ralph-mem prime && ralph-mem search porcupine && ralph-mem add 'Shared lesson') >out 2>&1"),
        *private_writes,
        tool.Shell(f"ralph-mem delete {doomed.id}"),
    ]
    run = driver.run("codex", worktree.root, script=script)
    assert arrivals(run, f"--add-dir {personal}`") == [0, 0, 0, 0, 0, 1, 1, 0]
    assert {"Mine, through the server", "Shared lesson"} <= set(worktree.texts())
    assert [each.memory.id for each in worktree.memory.archived()] == [doomed.id]
    assert "Mend the porcupine stubs" in worktree.run("task", "show").stdout
    assert "Warning" not in (worktree.root / "out").read_text()

    config = driver.home(worktree.root) / ".codex/config.toml"
    table = "sandbox_workspace_write = {"
    worktree.replace(config, table, f"{table} writable_roots = {json.dumps([str(personal)])},")
    run = driver.run("codex", worktree.root, script=private_writes)
    assert "--add-dir" not in last(run)
    assert "Started from a shell" in worktree.run("task", "show").stdout
    assert "Mine, from a shell" in worktree.texts()
    assert doomed.content not in worktree.texts()


def test_claude_loads_a_path_rule_by_itself_when_it_creates_a_file(tool, driver, project):
    project.write(".claude/rules/head.md", "---\npaths: [src/**/*.ts]\n---\nModules start with a heron.\n")
    project.run("setup", "docs")
    wire(project, "claude")
    write = tool.Call("Write", {"file_path": str(project.root / "src/new.ts"), "content": "x\n"})
    assert arrives_once(driver.run("claude", project.root, script=[write]), "start with a heron") == 1
