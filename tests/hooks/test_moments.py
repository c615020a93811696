"""What each moment gives, once in a conversation."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.events import Claude, Codex, Copilot, Cursor, Gemini

each_agent = pytest.mark.parametrize("kind", [Claude, Codex, Copilot, Cursor, Gemini])

TRAP = "Totals in src/shop/cart.py are integers of cents"
FOLDER_RULE = "Everything in src/shop/ must stay free of network calls"
CURE = "When the linker says cannot find -lsodium, install libsodium-dev"
LINKER = "gcc -o app main.o\n/usr/bin/ld: cannot find -lsodium\ncollect2: error: the linker returned 1"
OTHER_FAILURE = "error: the quota of the wombat service is used up"
PIN = "Never push to main"


@pytest.fixture
def shop(repo):
    for path in ("src/shop/cart.py", "src/shop/tax.py", "src/other.py"):
        repo.write(path, "x = 1\n")
    for text in (TRAP, FOLDER_RULE, CURE):
        repo.memory.add(text)
    repo.memory.add(PIN, tags="foundational")
    settle()
    return repo


def settle():
    """A file that has only just changed has no signature, and would keep the hook off its quick way."""
    time.sleep(0.03)


@each_agent
def test_a_file_brings_what_cites_it_or_its_folder_once(shop, kind):
    agent = kind(shop)
    assert agent.read("src/other.py") == ""
    given = agent.read("src/shop/cart.py")
    assert (TRAP in given, FOLDER_RULE in given, CURE in given) == (True, True, False)
    assert agent.edit("src/shop/cart.py") == agent.read("src/shop/tax.py") == ""
    elsewhere = kind(shop, "s2").edit("src/shop/tax.py")
    assert (TRAP in elsewhere, FOLDER_RULE in elsewhere) == (False, True)


@each_agent
def test_a_failure_brings_the_memory_that_explains_it_once(shop, kind):
    agent = kind(shop)
    assert agent.fails("make deploy", OTHER_FAILURE) == ""
    assert CURE in agent.fails("make", LINKER)
    assert agent.fails("make", LINKER) == ""
    noise = "".join(f"compiling unit{number}.c\n" for number in range(3000))
    assert CURE in kind(shop, "s2").fails("make", f"{noise}{LINKER}\n{noise.replace('unit', 'part')}")


def test_for_codex_an_error_in_a_file_that_is_only_read_is_no_failure(shop):
    assert Codex(shop).passes("cat build.log | tail -n 50", LINKER) == ""
    assert Codex(shop).passes("make", "linker: sodium found\n12 passed, 0 failed") == ""


@each_agent
def test_a_command_that_passes_after_two_unexplained_failures_asks_for_the_cure(shop, kind):
    agent = kind(shop)

    def struggle(command, failures, output=OTHER_FAILURE):
        for _ in range(failures):
            agent.fails(f"cd . && {command} 2>&1 | tail -5", output)
        return agent.passes(f"QUOTA=9 {command} --retry")

    assert struggle("./deploy", 1) == struggle("make", 2, LINKER) == struggle("make", 2, LINKER) == ""
    assert re.fullmatch(r"[^\n]*ralph-mem add[^\n]*\n", struggle("./deploy", 2))
    assert agent.passes("./deploy") == ""


def test_the_cure_is_asked_for_three_times_at_most_and_can_be_turned_off(shop):
    def asks(agent, command):
        agent.fails(command, OTHER_FAILURE)
        agent.fails(command, OTHER_FAILURE)
        return "ralph-mem add" in agent.passes(command)

    agent = Claude(shop)
    assert [asks(agent, command) for command in ("grep a b", "./a", "./b", "./c", "./d")] == [0, 1, 1, 1, 0]
    shop.memory.config_set("ask_for_cures", False)
    assert not asks(Claude(shop, "s2"), "./a")
    assert not [path for path in shop.root.glob(".git/ralph-mem/**/*.*") if b"wombat" in path.read_bytes()]


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_subagent_has_nothing_of_what_its_parent_was_given(shop, kind):
    parent, child = kind(shop), kind(shop)
    child.fields["agent_id"] = "a1"
    assert PIN in parent.start()
    assert TRAP in parent.read("src/shop/cart.py")
    opening = child.send("SubagentStart", agent_type="general")
    assert (PIN in opening, "ralph-mem search" in opening) == (True, True)
    assert TRAP in child.read("src/shop/cart.py")
    assert parent.read("src/shop/cart.py") == ""


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_resuming_repeats_nothing_and_compaction_forgets_all(shop, kind):
    agent = kind(shop)
    agent.start()
    agent.read("src/shop/cart.py")
    assert agent.start("resume") == agent.read("src/shop/cart.py") == ""
    shop.memory.add("Sign every release", tags="foundational")
    resumed = agent.start("resume")
    assert ("Sign every release" in resumed, PIN in resumed, "ralph-mem search" in resumed) == (True, False, False)
    assert PIN in agent.start("compact")
    assert TRAP in agent.read("src/shop/cart.py")


def test_gemini_gets_the_opening_with_a_prompt_and_again_when_it_has_lost_it(shop):
    shop.memory.config_set("contents", False)
    agent = Gemini(shop)
    assert agent.start() == ""
    first = agent.prompt("<hook_context>Totals in the cart are integers of cents</hook_context>\n\ninstall libsodium")
    assert (PIN in first, CURE in first, TRAP in first) == (True, True, False)
    assert TRAP in agent.read("src/shop/cart.py")
    agent.send("PreCompress", trigger="auto")
    assert agent.prompt("install libsodium") == ""

    assert agent.start("resume") == agent.read("src/shop/cart.py") == ""
    assert agent.prompt("install libsodium") == ""

    agent.send("PreCompress", trigger="manual")
    assert PIN in agent.prompt("carry on")
    assert TRAP in agent.read("src/shop/cart.py")


def test_a_notice_from_claude_code_is_no_prompt(shop):
    assert Claude(shop).prompt("<task-notification>\n<summary>install libsodium</summary>\n</task-notification>") == ""


def test_events_at_the_same_time_give_a_memory_once(shop):
    agent = Claude(shop)
    agent.start()
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(agent.read, ["src/shop/cart.py"] * 4))
    assert sum(TRAP in answer for answer in answers) == 1


@pytest.mark.parametrize("change", ["entry", "note", "global", "worktree"])
def test_a_change_by_hand_shows_in_the_very_next_event(shop, home, change):
    agent = Claude(shop)
    assert agent.read("src/other.py") == agent.read("src/other.py") == ""
    lesson = "Mind the lock in src/other.py"
    if change == "entry":
        shop.replace(shop.file, TRAP, lesson)
    elif change == "note":
        shop.write(shop.notes / "lock.md", lesson)
    elif change == "global":
        shop.write(home / ".rai/memories.md", f"- {lesson}\n")
    else:
        shop.worktree("loop").memory.add(lesson)
    assert lesson in agent.read("src/other.py")


@pytest.mark.parametrize("name", ["index.db", "hooks.db"])
def test_a_damaged_cache_costs_at_most_a_repeat(shop, name):
    Claude(shop).read("src/other.py")
    [cached] = shop.root.glob(f".git/ralph-mem/cache/*{name}")
    cached.write_bytes(b"garbage" * 999)
    assert TRAP in Claude(shop).read("src/shop/cart.py")


def test_a_tool_event_with_nothing_to_say_loads_next_to_nothing(shop):
    Claude(shop).read("src/shop/cart.py")
    Claude(shop).read("src/shop/cart.py")
    shell = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    for event in (
        {"hook_event_name": "PreToolUse", "tool_input": {"file_path": "src/other.py"}},
        {"hook_event_name": "PreToolUse", "tool_input": {"file_path": "src/shop/cart.py"}},
        {"hook_event_name": "PostToolUse", **shell},
        {"hook_event_name": "PostToolUseFailure", **shell, "error": OTHER_FAILURE},
    ):
        program = "import sys; from ralph_mem import hook; hook.run('claude'); print(*sys.modules)"
        given = json.dumps({"session_id": "s1", "cwd": str(shop.root), **event})
        done = subprocess.run([sys.executable, "-c", program], input=given, capture_output=True, text=True)
        assert "ralph_mem.hook" in done.stdout.split()
        assert not {"ralph_mem.workspace", "dataclasses", "pathlib", "click"}.intersection(done.stdout.split())


def test_an_empty_git_folder_in_a_subfolder_is_no_root(shop):
    (shop.root / "src/.git").mkdir()
    shop.run("add", "Added from a sandbox", cwd=shop.root / "src")
    assert "Added from a sandbox" in shop.texts()
    assert not (shop.root / "src/.ralph").exists()


def test_a_user_wide_hook_serves_projects_with_memory_and_leaves_others_alone(shop, tmp_path):
    shop.memory.add("A global pin", tags="foundational", scope="global")
    agent = Claude(shop, "s1", "--user")
    assert PIN in agent.start()

    plain = tmp_path / "plain"
    shop.git("init", str(plain))
    before = sorted(plain.rglob("*"))
    agent.fields["cwd"] = str(plain)
    assert agent.start() == agent.prompt("a global pin") == ""
    assert sorted(plain.rglob("*")) == before


def test_a_user_wide_hook_speaks_only_where_the_projects_own_does_not_run(shop):
    shop.memory.setup("claude")
    agent = Claude(shop, "s1", "--user")
    assert agent.start() == ""
    agent.fields["cwd"] = str(shop.root / "src")
    assert PIN in agent.start()
