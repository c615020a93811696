"""The agent sees what the memory holds, and is asked to record what it learns."""

import json
import re

import pytest

from ralph_mem import InvalidInputError
from ralph_mem.hooks.reminders import is_correction
from tests.driving import entry, memory_file
from tests.events import Claude, Codex, Gemini

TRAP = "Totals in src/cart.py are integers of cents"
GUIDE = "This project keeps a memory, which you use through"


def lessons(count, tags="billing"):
    text = "Lesson {0} is about widget{0}, which " + "goes on and on " * 8
    return "".join(entry(f"{number:04x}", text.format(number), tags) for number in range(count))


def lines_of(briefing):
    return dict(re.findall(r"(?m)^- (\S+) (.*)", briefing.partition("=== CONTENTS ===")[2]))


def test_a_small_memory_comes_whole_and_once_more_at_its_file_but_not_for_a_prompt(repo):
    repo.write("src/cart.py", "x = 1\n")
    repo.memory.add(TRAP)
    repo.memory.add("failure: cmd=make, exit=2, error=zebra")
    repo.memory.add("Sign with the new key", supersedes=repo.memory.add("Sign with the old key").id)
    agent = Claude(repo)
    briefing = agent.start()
    assert [words in briefing for words in (TRAP, "new key", "old key", "zebra")] == [True, True, False, False]
    assert agent.prompt("are the cart totals integers of cents") == ""
    assert TRAP in agent.read("src/cart.py")
    assert agent.read("src/cart.py") == ""
    assert repo.memory.status().given.popitem()[1].times == 1


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini])
def test_a_larger_one_has_a_line_each_with_an_id_that_show_takes(repo, kind):
    twin = entry("0001", "Its id ends as another does").replace("1772400001", "1772400002")
    repo.write(repo.file, memory_file(lessons(50) + twin))
    titled = repo.memory.add("A long note " * 50, "note", title="Releasing", files="gone.py")
    agent = kind(repo)
    lines = lines_of(agent.start() + agent.prompt("hello"))
    shown = {short: detail.memory for short, detail in zip(lines, repo.memory.show(*lines), strict=True)}
    assert len(shown) == 52
    assert max(map(len, lines)) == len("1-0001")
    for short, memory in shown.items():
        assert lines[short] == "(in doubt) Releasing" if memory.id == titled.id else len(lines[short]) <= 86
    assert "Lesson 7 is about widget7" in agent.prompt("mend widget7")


@pytest.mark.parametrize("kind", [Claude, Gemini])
def test_where_not_all_fit_the_likeliest_come_first_and_the_rest_is_counted(repo, kind):
    repo.write("src/cart.py", "x = 1\n")
    repo.commit()
    old = repo.days_ago(900)
    old.add(TRAP)
    old.vote(old.add("Voted up long ago").id, 1)
    old.add("Never run `make clean`")
    repo.memory.add("Just learned")
    repo.memory.vote(repo.memory.add("Just voted down").id, -1)
    repo.memory.add("Pinned ёлка " * 40, tags="foundational")
    repo.replace(repo.file, "## Fixes\n", "## Fixes\n" + lessons(300))
    repo.write("src/cart.py", "x = 2\n")
    agent = kind(repo)
    briefing = agent.start() + agent.prompt("hello")
    lines = list(lines_of(briefing).values())
    assert 7800 < len(briefing.encode()) <= 8000
    assert briefing.index("Pinned") < briefing.index("CONTENTS")
    assert lines[:4] == ["Never run `make clean`", "Voted up long ago", TRAP, "Just learned"]
    assert re.match(rf"{305 - len(lines)} more .*billing", briefing.splitlines()[-1])


def test_the_contents_can_be_turned_off_and_leave_out_what_the_agent_loads(repo):
    repo.write(".claude/rules/style.md", "---\npaths: src/**\n---\n# Style\n\nIndent with seven spaces.\n")
    repo.memory.config_set("sources", ".claude/rules")
    assert "seven spaces" in Codex(repo).start()
    assert "seven spaces" not in Claude(repo).start()
    repo.memory.config_set("contents", False)
    assert "seven spaces" not in Codex(repo, "s2").start()


def test_the_guide_is_not_sent_to_an_agent_that_has_loaded_the_instructions(repo):
    repo.memory.setup("claude")
    assert len((repo.root / "CLAUDE.md").read_bytes()) < 1500
    assert (GUIDE in Claude(repo).start(), GUIDE in Codex(repo).start()) == (False, True)


def test_prime_judges_each_part_of_a_task_and_says_when_it_has_nothing(repo):
    repo.write(repo.file, memory_file(lessons(50)))
    lesson = repo.memory.add("The release script writes the changelog from the fragments, so leave that file alone")
    assert (
        repo.run("prime", "add the rate, tests, changelog, code style", "--format", "quiet").stdout == f"{lesson.id}\n"
    )
    nothing = repo.run("prime", "paint the shed")
    assert (nothing.stdout, "prime --contents" in nothing.stderr) == ("", True)
    assert len(lines_of(repo.run("prime", "--contents").stdout)) == 51


@pytest.mark.parametrize("budget", [10, 60, 200, 1000])
@pytest.mark.parametrize("format", ["markdown", "json"])
def test_prime_fills_what_is_left_of_its_budget_with_the_contents(repo, budget, format):
    repo.write(repo.file, memory_file(lessons(60)))
    briefing = repo.memory.prime("widget7", budget=budget, contents=True, format=format)
    assert 4 * budget - 350 < len(briefing.text.encode()) <= 4 * budget
    assert briefing.text.count("widget7,") <= 1
    assert len(briefing.memories) + len(briefing.contents) + briefing.omitted == 60
    if format == "json":
        assert all(each.get("excerpt") or "widget7" in each["content"] for each in json.loads(briefing.text))


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("No, don't touch the changelog", True),
        ("That’s wrong. We keep money in cents.", True),
        ("I already told you to use pnpm", True),
        ("You shouldn't have pushed that", True),
        ("Thanks. Please remember that staging is shared", True),
        ("From now on, squash before merging", True),
        ("Never do that again", True),
        ("No, thanks", False),
        ("Do you remember where the parser is?", False),
        ("Add a remember me checkbox", False),
        ("Stop the server and don't forget the tests", False),
        ("What's wrong with the build?", False),
    ],
)
def test_only_a_plain_correction_counts_as_one(prompt, expected):
    assert is_correction(prompt) == expected


def test_a_correction_brings_one_line_under_the_cap_and_the_setting_of_cures(repo):
    answers = [Claude(repo).prompt("No, don't do that") for _ in range(4)]
    assert [bool(re.fullmatch(r"[^\n]*ralph-mem add[^\n]*\n", each)) for each in answers] == [True] * 3 + [False]
    repo.memory.config_set("ask_for_cures", False)
    assert Claude(repo, "s2").prompt("No, don't do that") == ""


@pytest.mark.parametrize(
    "error",
    ["ModuleNotFoundError: No module named '{}'", "Error: Cannot find module '{}'", "sh: {}: command not found"],
)
def test_the_name_in_an_error_counts_for_more_than_the_words_that_all_such_errors_have(repo, error):
    repo.memory.add(f"The generator fails with {error.format('shop_utils')}; run it from the top")
    repo.memory.add("Do not rely on typing_extensions at runtime; it is only a dev dependency")
    assert Claude(repo).fails("./app", error.format("yaml")) == ""
    given = Claude(repo).fails("./app", error.format("typing_extensions"))
    assert ("dev dependency" in given, "generator" in given) == (True, False)
    assert "generator" in Claude(repo).fails("./app", error.format("shop_utils"))


def test_the_memories_about_the_lines_that_are_read_come_first(repo):
    repo.write("big.py", "".join(f"line{number}\n" for number in range(800)))
    for number, name in enumerate("ant bee cat dog eel fox gnu".split(), 1):
        repo.days_ago(9 - number).add(f"{name} {name * 2} {name * 3}", files=f"big.py:{number}00-{number}05")
    read = {"file_path": "big.py", "offset": 95, "limit": 20}
    assert "antant" in Claude(repo).send("PreToolUse", tool_name="Read", tool_input=read)
    assert "antant" in Codex(repo).before("sed -n '95,115p' big.py")
    assert "antant" not in Claude(repo, "s2").read("big.py")


@pytest.mark.parametrize("count", [32, 300])
def test_a_long_rule_comes_for_its_file_as_far_as_it_fits_even_after_a_passage_of_it(repo, count):
    filler = "".join(f"- Modules of group {number} keep their exports in one index file.\n" for number in range(count))
    rule = f'---\napplyTo: "src/**"\n---\n\nOn code.\n\n- Call the shared logger.\n\n{filler}\nMind the quokka.\n'
    repo.write(".github/instructions/code.instructions.md", rule)
    repo.memory.config_set("sources", ".github/instructions")
    agent = Claude(repo)
    agent.prompt("quokka")
    given = agent.read("src/a.ts")
    assert ("shared logger" in given, "group 31 " in given, len(given.encode()) <= 4000) == (True, True, True)
    assert agent.read("src/b.ts") == ""


def test_add_refuses_what_we_printed(repo):
    repo.memory.add(TRAP)
    recalled = [repo.memory.prime("cart totals").text, Claude(repo).start()]
    repo.write(repo.file, repo.file.read_text() + lessons(50))
    for text in (*recalled, repo.memory.prime(contents=True).text):
        with pytest.raises(InvalidInputError, match="stored twice"):
            repo.memory.add(f"Learned:\n{text}")


def test_wiring_without_a_hook_before_commands_is_reported_and_renewed(repo):
    repo.memory.setup("claude")
    assert repo.memory.doctor() == []
    repo.replace(".claude/settings.json", "NotebookEdit|Bash|PowerShell", "NotebookEdit")
    for command in ("status", "doctor"):
        assert "`ralph-mem setup claude`" in repo.run(command).stdout
    repo.memory.setup("claude")
    assert "NotebookEdit|Bash" in (repo.root / ".claude/settings.json").read_text()
    assert repo.memory.doctor() == []
