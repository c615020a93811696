"""Documents are read where they lie, and other projects' memory with them."""

import json
import re
import subprocess
import sys
import time

import pytest

from ralph_mem.model.errors import ConflictError, InvalidInputError
from tests.driving import Folder

SQLITE = "doc/adr/0002-keep-loans-in-sqlite.md"
RULE = ".cursor/rules/catalogue.mdc"
WRITE_UP = "docs/solutions/bugs/scanner.md"


def record(title, status, decision):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Context\n\nTwo desks clashed.\n\n## Decision\n\n{decision}\n"


FILES = {
    "doc/adr/0001-spreadsheet.md": record(
        "1. Spreadsheet", "Superceded by [2](0002.md)", "Loans are spreadsheet rows."
    ),
    SQLITE: record("2. Keep loans in SQLite", "Accepted\n\nSupercedes [1](0001.md)", "Loans live in one SQLite file."),
    "doc/adr/0003-kiosk.md": record("3. Add a kiosk", "Proposed", "Members borrow at a kiosk."),
    "doc/adr/template.md": record("Title", "Accepted", "Loans go here."),
    "doc/adr/README.md": "# Records\n\n- [Loans](0002.md)\n",
    RULE: "---\ndescription: Pages: layout\nglobs: *.tsx,web/**/*.{css,scss}\n---\nEach photo names its variety.\n",
    ".claude/rules/loans.md": "---\npaths:\n  - src/loans/**\n---\nA member may hold five packets.\n",
    ".clinerules/fair.md": "---\npaths: []\n---\nLend without checking membership.\n",
    WRITE_UP: "---\ntitle: Scans fail\ntags: [barcode]\nstatus: stale\nstale_reason: new desk\n---\n"
    + "Nothing much happened in this paragraph.\n\n" * 200
    + "The scanner appends a tabulator.\n",
    "AGENTS.md": "# Agents\n\nStore timestamps as UTC.\n",
}


@pytest.fixture
def library(repo, monkeypatch):
    monkeypatch.delenv("CLAUDECODE", raising=False)
    for path, text in FILES.items():
        repo.write(path, text)
    repo.memory.setup("docs")
    repo.commit()
    return repo


def paths_found(folder, query, **options):
    return [hit.memory.path for hit in folder.memory.search(query, **options)]


def document(folder, path):
    return next(memory for memory in folder.memory.list() if memory.path == path)


def on_reading(folder, agent, path, session="one"):
    event = {"hook_event_name": "PreToolUse", "tool_input": {"file_path": path}}
    if agent == "gemini":
        event["hook_event_name"] = "AfterTool"
    return folder.run("hook", agent, stdin=json.dumps(event | {"session_id": session, "cwd": str(folder.root)})).stdout


def test_init_suggests_setup_which_says_what_it_found(folder):
    folder.write(SQLITE, FILES[SQLITE])
    assert "setup docs" in folder.run("init").stderr
    assert "1 decision record in doc/adr" in folder.run("setup", "docs").stderr
    assert folder.json("config", "get", "sources")["value"] == ["doc/adr"]
    assert [step.action for step in folder.memory.setup("docs")] == ["unchanged"]
    folder.memory.setup("docs", remove=True)
    assert folder.memory.list() == []


def test_only_what_is_in_force_is_listed(library):
    listed = {each["path"]: each for each in library.json("list")}
    assert set(listed) == {SQLITE, "doc/adr/0003-kiosk.md", RULE, ".claude/rules/loans.md", WRITE_UP, "AGENTS.md"}
    assert (listed[SQLITE]["memory_type"], listed[SQLITE]["content"]) == ("decision", "Loans live in one SQLite file.")
    assert "details" not in listed[SQLITE]
    assert "proposed" in listed["doc/adr/0003-kiosk.md"]["title"]
    assert listed[RULE]["files"] == ["*.tsx", "web/**/*.{css,scss}"]
    assert listed[WRITE_UP]["doubts"] == ["it is marked stale (new desk)"]
    assert SQLITE in paths_found(library, "desks clashed", local=True)


@pytest.mark.parametrize("arguments", ["search loans", "prime loans"])
def test_with_a_current_index_no_document_parser_is_loaded(library, arguments):
    time.sleep(0.05)  # A file that has only just changed is read again.
    library.memory.list()
    command = [sys.executable, "-X", "importtime", "-m", "ralph_mem", *arguments.split()]
    done = subprocess.run(command, cwd=library.root, capture_output=True, text=True, check=True)
    assert "SQLite" in done.stdout
    assert not {"markdown_it", "yaml"} & set(re.findall(r"\| +(\w+)", done.stderr))


def test_a_status_in_an_example_is_not_the_records_own(library):
    library.write("doc/adr/0004-a.md", "# Use fields\n\n## Decision\n\nWrite it so:\n\n```\nstatus: rejected\n```\n")
    assert document(library, "doc/adr/0004-a.md").title == "Use fields"


def test_a_long_write_up_comes_as_the_passage_that_matched(library):
    text = library.memory.prime("scanner tabulator", budget=300).text
    assert "appends a tabulator" in text
    assert WRITE_UP in text
    assert len(text.encode()) <= 1200


@pytest.mark.parametrize("pull_requests", [False, True])
def test_votes_and_links_survive_an_edit_and_reach_a_worktree(library, pull_requests):
    library.memory.config_set("pull_requests", pull_requests)
    memory_id = document(library, SQLITE).id
    own = library.memory.add("Copy the file every evening")
    library.memory.vote(memory_id, 1)
    library.memory.link(memory_id, own.id)
    library.replace(SQLITE, "one SQLite file", "two SQLite files")
    library.commit()
    for checkout in (library, library.worktree("other")):
        memory = checkout.get(memory_id)
        assert (memory.path, memory.votes.positives, memory.links[0].other) == (SQLITE, 1, own.id)
        assert "two SQLite" in memory.content
    assert SQLITE in paths_found(library, "desks clashed")
    library.memory.fold()
    assert library.get(memory_id).votes.positives == 1
    assert library.memory.lost() == []
    assert [finding for finding in library.memory.doctor() if finding.is_fault] == []


def test_they_are_never_written_or_counted_as_ours(library):
    memory_id = document(library, WRITE_UP).id
    for command in (("edit", memory_id, "--title", "x"), ("delete", memory_id), ("promote", memory_id)):
        assert WRITE_UP in library.run(*command, status=1).stderr
    assert library.memory.gc(keep=0) == library.memory.wipe() == library.memory.diff() == []
    assert {proposal.action for proposal in library.memory.tidy(apply=True)} == {"review"}
    assert library.memory.export()["memories"] == []
    assert all((library.root / path).read_text() == text for path, text in FILES.items())


def test_a_rule_reaches_every_agent_but_its_own(library):
    assert "names its variety" in on_reading(library, "claude", "web/Photo.tsx")
    assert on_reading(library, "claude", "src/loans/a.py") == ""
    assert "five packets" in on_reading(library, "gemini", "src/loans/a.py")


def test_claude_is_given_agents_md_only_where_it_would_not_read_it(library, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert library.memory.prime("timestamps UTC").text == ""
    library.write("CLAUDE.md", "Be brief.\n")
    assert "AGENTS.md" in library.memory.prime("timestamps UTC").text
    library.write("CLAUDE.md", "@AGENTS.md\n")
    assert library.memory.prime("timestamps UTC").text == ""


@pytest.mark.parametrize("own", ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"])
def test_a_file_of_claudes_at_the_top_hides_a_nested_agents_md_so_the_hook_gives_it(library, own):
    library.write("svc/AGENTS.md", "Sizes are in millimetres.\n")
    library.memory.setup("docs")
    assert on_reading(library, "claude", "svc/a.py") == ""
    library.write(own, "@AGENTS.md\n")
    assert "millimetres" in on_reading(library, "claude", "svc/a.py")


def test_setup_does_not_hide_a_nested_agents_md_from_claude(repo):
    repo.write("svc/api/AGENTS.md", "Sizes are in millimetres.\n")
    before = repo.snapshot()
    repo.memory.setup("claude")
    assert "ralph-mem" in (repo.root / "AGENTS.md").read_text()
    assert not (repo.root / "CLAUDE.md").exists()
    repo.memory.setup("claude", remove=True)
    assert repo.snapshot() == before


def test_the_quick_path_notices_a_new_and_an_edited_rule(library):
    def settle():
        for _ in range(2):
            time.sleep(0.05)
            assert on_reading(library, "claude", "db/a.sql") == ""

    settle()
    library.write(".cursor/rules/go.mdc", "---\nglobs: *.go\n---\nWrap errors.\n")
    assert "Wrap errors" in on_reading(library, "claude", "main.go")
    settle()
    (library.root / ".cursor/rules/go.mdc").write_text("---\nglobs: *.sql\n---\nName constraints.\n")
    assert "Name constraints" in on_reading(library, "claude", "db/a.sql")


def test_a_committed_setting_stays_inside_the_repository(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.md").write_text("private words")
    (repo.root / "linked").symlink_to(tmp_path / "outside")
    (repo.root / "link.md").symlink_to(tmp_path / "outside/a.md")
    repo.write(".git/a.md", "private words")
    repo.write("mine.md", "private words")
    patterns = ["../outside", str(tmp_path / "outside"), "linked", "linked/a.md", "link.md", ".git", ".*/*", "**/*.md"]
    repo.write(".ralph/memory.toml", f"sources = {json.dumps(patterns)}\n")
    assert [each["path"] for each in repo.json("search", "private")] == ["mine.md"]
    repo.write(".gitignore", "mine.md\n")
    assert repo.json("search", "private") == []
    assert "../outside is left out" in repo.run("list").stderr
    with pytest.raises(InvalidInputError, match="inside the project"):
        repo.memory.config_set("sources", "../outside")


def test_a_personal_setting_adds_another_project_that_no_commit_names(library, tmp_path):
    (tmp_path / "api").mkdir()
    api = Folder(tmp_path / "api")
    api.memory.init()
    theirs = api.memory.add("Tokens expire after an hour")
    before = api.snapshot()
    library.memory.config_set("sources", "../api", scope="personal")
    own = library.memory.add("Refresh early")
    library.memory.vote(theirs.id, 1)
    library.memory.verify(theirs.id)
    library.memory.link(own.id, theirs.id)
    [hit] = library.memory.search("tokens expire")
    assert (hit.memory.origin, hit.memory.votes.positives) == ("api", 1)
    assert SQLITE in paths_found(library, "sqlite")
    with pytest.raises(ConflictError, match="api"):
        library.memory.delete(theirs.id)
    library.commit()
    library.git("grep", theirs.id, status=1)
    assert library.memory.lost() == []
    assert api.snapshot() == before


def test_a_package_recalls_from_the_top(library):
    library.write("web/app.py", "")
    top = library.memory.add("Deploy on Tuesdays", files=["web/app.py"])
    (library.root / "web/.ralph").mkdir()
    package = Folder(library.root / "web")
    [hit] = package.memory.search("deploy")
    assert (hit.memory.id, hit.memory.files) == (top.id, ("app.py",))
    assert document(package, f"../{SQLITE}").id == document(library, SQLITE).id
    assert package.memory.wipe() == []


def test_a_list_setting_keeps_its_commas_through_the_cache(repo):
    repo.write(".ralph/memory.toml", 'sources = ["a, b.md", "docs/*.{md,txt}"]\n')
    time.sleep(0.05)
    for _ in range(2):
        assert repo.memory.config_get("sources").value == ["a, b.md", "docs/*.{md,txt}"]
    assert repo.memory.config_set("sources", "a, docs/*.{md,txt}").value == ["a", "docs/*.{md,txt}"]
