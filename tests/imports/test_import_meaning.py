"""Each imported lesson is true when read alone, and nothing is left out unnamed."""

import random
import re

import pytest

from ralph_mem import StorageError
from ralph_mem.imports.readers.registry import read_file
from tests.driving import entry, memory_file

STEPS = "1. Close the desk.\n2. Run it."
CURE = "### Problem\n\nIt hangs.\n\n### Solution\n\n- Trim it\n- Retry"
CODE = "Run:\n\n```sh\n# not a heading\n\n- nor an item\n```"


def imported(folder, text, name="NOTES.md"):
    return [memory.content for memory in folder.memory.import_file(folder.write(name, text)).added]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never do these:\n- Force-push\n- Rebase\n", ["Never do these: Force-push", "Never do these: Rebase"]),
        ("**Never**\r\n\r\n• Force-push\r\n", ["**Never** Force-push"]),
        ("## Git\n### Never\n- Push\n- Pull\n", ["Git > Never:\n- Push\n- Pull"]),
        ("## Never\n- Push\n## Always\n- Push\n", ["Never: Push", "Always: Push"]),
        ("These are banned.\n\n- Push\n", ["These are banned.\n\n- Push"]),
        ("- Push\n\nAll of that is banned.\n", ["- Push\n\nAll of that is banned."]),
        ("- Never:\n- Push\n", ["- Never:\n- Push"]),
        ("- Never:\n  - Push\n- Be kind\n", ["Never:\n- Push", "Be kind"]),
        ("## Old\nUse none of these.\n### Moment\nParses dates.\n", ["Old > Moment: Use none of these. Parses dates."]),
        (f"# Releasing\n{STEPS}\n", [f"Releasing:\n{STEPS}"]),
        (f"## Scans\n{CURE}\n", ["Scans > Problem:\nIt hangs.\n\n### Solution\n\n- Trim it\n- Retry"]),
        ("- Problem: it hangs\n- Fix: retry\n", ["- Problem: it hangs\n- Fix: retry"]),
        (f"## Labels\n{CODE}\n", [f"Labels:\n{CODE}"]),
        ("## DO NOT COMMIT TO GIT\n## Notes\n", ["DO NOT COMMIT TO GIT"]),
        ("| Avoid | Use |\n|---|---|\n| pip | uv |\n", ["Avoid: pip; Use: uv"]),
        ("---\nglobs: *.ts,a/*.{b,c}\n---\nNo any.\n", ["In `*.ts`, `a/*.{b,c}`: No any."]),
        ("---\npaths: []\n---\nNo any.\n", []),
        ("- Mine\n\n<!-- ralph-mem:begin -->\n- Ours\n<!-- ralph-mem:end -->\n", ["Mine"]),
        ("## Status\nIn beta\n## Decisions\n- Use uv\n", ["Status: In beta", "Use uv"]),
        (memory_file(entry("a101", "Own") + "\nNever:\n- Push\n"), ["Own", "Never: Push"]),
    ],
)
def test_a_lesson_keeps_what_gives_it_its_meaning(folder, text, expected):
    assert imported(folder, text) == expected
    assert imported(folder, text) == []


SHAPES = [
    *(
        "# W",
        "## W",
        "## W W W",
        "### W",
        "#### W:",
        "## Solution",
        "## Problem",
        "## Fixes",
        "W\n===",
        "W\n---",
        "---",
    ),
    *("W W.", "W:", "**W**", "- W", "- W:", "* W\n  - W", "-", "1. W\n2. W", "  W", "    W", "> W", "- [ ] W", "• W"),
    *(
        "```W\nW\n\n# W\n```",
        "```",
        "<!-- W -->",
        "<!-- W\nW --> W",
        "<div>W</div>",
        "[W]: W",
        "@W.md",
        "- [W](W.md) — W",
    ),
    *("| W | W |\n|---|---|\n| W | W |", "| W |\n|---|\n| W | W |", "| W | W |\n|---|---|", "## Status\nAccepted W"),
    *("## Decision\nW", "<!-- ralph-mem:begin -->\nW\n<!-- ralph-mem:end -->"),
]
OPENINGS = [
    "",
    "",
    "",
    "---\nW: W\nglobs: *.W\n---\n",
    "---\nname: W\ntitle: W\ntype: W\nW: W\n---\n",
    "---\nname: W: W\n---\n",
]
ENTRIES = ["", "", "", "\n### mem-1772400001-a101 W\n> W\n<!-- tags: W | created: 2026-03-02 -->\n"]


@pytest.mark.parametrize("seed", range(4))
def test_every_word_is_in_a_memory_or_among_the_skipped(tmp_path, seed):
    chance = random.Random(seed)
    for _ in range(150):
        blocks = [shape + chance.choice(["\n", "\n\n"]) for shape in chance.choices(SHAPES, k=chance.randint(1, 12))]
        blocks.insert(chance.randint(0, len(blocks)), chance.choice(ENTRIES))
        first, *rest = (chance.choice(OPENINGS) + "".join(blocks)).split("W")
        text = first + "".join(f"w{number}x{part}" for number, part in enumerate(rest))
        path = tmp_path / chance.choice(["MEMORY.md", "CLAUDE.md", "0001-record.md"])
        path.write_text(text, newline=chance.choice(["\n", "\r\n"]))
        contents = read_file(path, [].append, tmp_path)
        kept = repr(contents.memories) + repr(contents.skipped)
        assert set(re.findall(r"w\d+x", text)) <= set(re.findall(r"w\d+x", kept)), text


def test_a_credential_is_named_among_the_skipped_but_not_shown(folder):
    key = "AKIA" + "Q7ZK3M9XW2B4N6PL"
    folder.write("a.md", f"- The deploy key is {key}\n\n<!-- {key} -->\n")
    done = folder.run("import", "a.md", "--format", "json", status=1)
    assert "The deploy key is" in done.stdout
    assert key not in done.stdout + done.stderr


def test_a_claude_memory_folder_gives_its_topics_and_not_its_links(folder):
    folder.write("memory/MEMORY.md", "# Memory index\n- [Me](me.md) — who\n- Staging is wiped\n")
    folder.write("memory/me.md", "---\nname: Me\ndescription: New to SQL\nmetadata:\n  type: user\n---\nExplain.\n")
    folder.write("memory/bare.md", "- One\n- Two\n")
    folder.write("memory/broken.jsonl", "nothing")
    folder.write("services/AGENTS.md", "Use millimetres.\n")
    done = folder.run("import", "memory", "services/AGENTS.md")
    assert {(each.scope, each.content) for each in folder.memory.list()} == {
        ("project", "Staging is wiped"),
        ("personal", "New to SQL\n\nExplain."),
        ("project", "- One\n- Two"),
        ("project", "In `services/`: Use millimetres."),
    }
    assert "broken.jsonl: skipped" in done.stderr
    assert "`ralph-mem setup docs` can read services/AGENTS.md" in done.stderr


def test_a_named_file_that_cannot_be_read_stops_the_import_before_any_write(folder):
    with pytest.raises(StorageError, match="no JSON line"):
        folder.memory.import_file([folder.write("a.md", "- One\n"), folder.write("b.jsonl", '{"a": 1}\n')])
    assert not folder.texts()


def test_mulch_gives_the_records_in_force(folder):
    common = {"classification": "tactical", "recorded_at": "2026-02-01T09:00:00.000Z"}
    path = folder.write_records(
        common | {"type": "convention", "content": "Six months", "id": "mx-1"},
        common | {"type": "convention", "content": "A year", "supersedes": ["mx-1"], "outcome": {"status": "success"}},
        common | {"type": "failure", "description": "Lent twice", "resolution": "Lock", "evidence": {"file": "a.py"}},
        common | {"type": "convention", "content": "Ring them", "status": "deprecated"},
        path="loans.jsonl",
    )
    report = folder.memory.import_file(path)
    year, fix = report.added
    assert (year.content, year.votes.positives, str(year.created)) == ("A year", 1, "2026-02-01")
    assert (fix.memory_type, fix.content, fix.files) == ("fix", "Lent twice\nFix: Lock", ("a.py",))
    assert len(report.skipped) == 2


def test_an_observation_of_the_mcp_server_keeps_its_subject(folder):
    text = (
        '{"type":"entity","name":"Printer","entityType":"device","observations":["Jams"]}\n{"type":\n'
        '{"type":"relation","from":"Desk","to":"Printer","relationType":"uses"}'
    )
    assert imported(folder, text, "memory.json") == ["Printer (device): Jams", "Desk uses Printer"]
    assert "line 2, not a JSON object" in folder.warnings[0]


def test_a_progress_log_gives_its_lessons_once(folder):
    text = (
        "## Codebase Patterns\n- Use forms\n---\n## Day 1\n- Added a form\n- **Learnings for future iterations:**\n"
        "  - Use forms\n  - Seed first\n- Tests pass\n---\n## Day 2\n**Learnings:**\n- Sort by key\n---\n"
    )
    assert imported(folder, text, "progress.txt") == ["Use forms", "Seed first", "Sort by key"]


def test_a_decision_record_is_one_decision_and_a_rejected_one_none(folder):
    record = (
        "---\nstatus: %s\n---\n# Count by packet\n## Considered Options\n* Use grams\n* Packets\n"
        '## Decision Outcome\nChosen option: "Packets", because it is quick.\n'
    )
    assert imported(folder, record % "rejected", "docs/decisions/0001-a.md") == []
    [text] = imported(folder, record % "accepted", "docs/decisions/0002-b.md")
    assert "Count by packet" in text
    assert "because it is quick" in text
    assert "grams" not in text
    assert folder.texts(types="decision") == [text]


@pytest.mark.parametrize(
    ("path", "status", "is_decision"),
    [
        ("docs/adr/xxxx-template.md", "Accepted", False),
        ("docs/adr/summary.md", "Accepted", False),
        ("docs/adr/0001-old.md", "Rejected", False),
        ("docs/adr/storage/sqlite.md", "Accepted", True),
        ("docs/adr/0002-storage/README.md", "Accepted", True),
        ("docs/storage.md", "Accepted", True),
    ],
)
def test_import_and_sources_agree_on_what_is_a_decision(repo, path, status, is_decision):
    source = repo.write(path, f"# Storage\n\n## Status\n\n{status}\n\n## Decision\n\nUse SQLite.\n")
    expected = ["decision"] * is_decision
    assert [memory.memory_type for memory in repo.memory.import_file(source, dry_run=True).added] == expected
    repo.memory.config_set("sources", "docs")
    assert [memory.memory_type for memory in repo.memory.list()] == expected
