"""What prime chooses, and in what order, within its budget."""

import json

from tests.driving import entry, memory_file, primed


def test_under_a_tight_budget_the_order_is_focus_pins_memories_hubs_guide(folder):
    memory = folder.memory
    focus, neighbour = memory.add("In focus", "node", title="Soil"), memory.add("", "node", title="Compost")
    memory.link(focus.id, neighbour.id)
    memory.add("Pinned rule", tags="foundational")
    memory.add("Ranked watering advice")
    marks = [
        "In focus",
        "Pinned rule",
        "Ranked watering",
        f'[NODE:{neighbour.id}:"Compost"] (edges: 1)',
        "ralph-mem vote",
    ]
    first_seen = {}
    for budget in range(5, 330, 5):
        text = memory.prime("watering", budget=budget, focus=focus.id, guide=True).text
        assert len(text.encode()) <= 4 * budget
        first_seen |= {mark: budget for mark in marks if mark in text and mark not in first_seen}
    assert list(first_seen) == marks
    assert text.startswith("This project keeps a memory")
    assert "=== BACKGROUND CONTEXT ===" in text
    assert "BACKGROUND" not in folder.run("prime", "--no-hubs").stdout
    memory.config_set("auto_context", "false")
    assert "BACKGROUND" not in memory.prime().text


def test_a_focus_that_does_not_fit_is_counted_once(folder):
    long = folder.memory.add("Long " * 100)
    folder.memory.add("Short")
    for format in ("markdown", "json"):
        assert folder.memory.prime(focus=long.id, budget=80, format=format).omitted == 1


def test_prime_gives_pins_then_matches_and_no_filler_or_near_duplicates(folder):
    memory = folder.memory
    for ending in ("clock", "clock again"):
        memory.add(f"The flaky login test needs a frozen {ending}")
    memory.add("Invoices are rounded half up")
    memory.add("Never push to main", "context", "foundational")
    pin, match = primed(folder, "fix the flaky login test", budget=2000)
    assert (pin, match[:15]) == ("Never push to main", "The flaky login")
    text = memory.prime("fix the flaky login test").text
    assert text.index("Never push") < text.index("flaky")
    assert len(primed(folder)) == 4


def test_prime_without_a_task_goes_by_value(folder):
    log = "failure: cmd=make dist, exit=2, error=no such target"
    folder.memory.add(log, "fix")
    folder.memory.vote(folder.days_ago(200).add("Validated").id, 1)
    folder.days_ago(200).add("Old")
    folder.memory.add("Recent", "decision")
    folder.memory.emit_session("Earlier session")
    folder.memory.emit_session("Latest session")
    folder.memory.emit_calibration("S1", actual=5)
    order = primed(folder, budget=2000)
    assert (order[0], set(order[1:3]), order[3:]) == ("Latest session", {"Validated", "Recent"}, ["Old", log])
    assert primed(folder, "make dist has no such target") == [log]


def test_prime_weighs_named_and_changed_files(repo):
    repo.write("src/auth.py", "")
    repo.commit()
    for text in ("src/auth.py caches keys", "Auth is by token", "Unrelated"):
        repo.memory.add(text)
    assert [each["content"] for each in repo.json("prime", "--files", "x.py", "src/auth.py")][:1] == [
        "src/auth.py caches keys"
    ]
    assert primed(repo, changed=True, budget=100, hubs=False) != []
    repo.write("src/auth.py", "changed")
    assert primed(repo, changed=True)[0] == "src/auth.py caches keys"
    assert "Unrelated" not in primed(repo, changed=True)


def test_a_cut_says_how_many_were_left_out(folder):
    folder.write(
        folder.file, memory_file("".join(entry(f"{n:04x}", f"第{n}条 word{n} other{n} 🌱") for n in range(30)))
    )
    markdown = folder.run("prime", "--budget", "100").stdout
    assert len(markdown.encode()) <= 400
    assert markdown.endswith(f"<!-- truncated: {30 - markdown.count('###')} more left out -->\n")
    as_json = folder.run("prime", "--budget", "100", "--format", "json")
    assert f"{30 - len(json.loads(as_json.stdout))} more" in as_json.stderr
    tiny = folder.run("prime", "--budget", "1")
    assert (tiny.stdout, "30 more" in tiny.stderr) == ("", True)


def test_a_log_that_shares_a_word_or_two_with_the_task_is_not_filler(folder):
    folder.memory.add("failure: cmd=cargo test, exit=1, error=add the mode flag")
    assert primed(folder, "add a dark mode toggle to the website") == []


def test_every_changed_file_counts_however_many_there_are(repo):
    repo.memory.add("zone/last.py must stay free of imports")
    for path in [*(f"app/part{number}.py" for number in range(400)), "zone/last.py"]:
        repo.write(path, "")
    assert primed(repo, changed=True) == ["zone/last.py must stay free of imports"]
