"""Private stays private: in every command and tool there is, and in what git would commit."""

import asyncio
import json
import shutil
import subprocess

import click
import mcp
import pytest

from ralph_mem import InvalidInputError, MarkdownMemoryStore, Workspace
from ralph_mem.mcp.server import build_server
from tests import generated
from tests.driving import Folder, entry, memory_file

SECRET = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
TOKEN = f"ghp_{SECRET}"
# A text may be cut, or lose its capitals, before it is shown.
TELLTALE = SECRET[:6].lower()
A, B, C, GONE = (f"mem-1772400001-{suffix}" for suffix in ("a101", "a102", "a103", "a104"))

# The arguments with which each command shows the most. A command that is not listed fails the test.
CALLS = {
    "add": [["Deploy with the token on staging today"], ["Again", "--supersedes", A]],
    "search": [["deploy"], ["deploy", "--explain"], ["ghp", "--exact"]],
    "prime": [[], ["deploy on staging", "--explain"], ["--focus", A, "--budget", "900"]],
    "list": [[], ["--doubtful"], ["--archived"], ["--lost"]],
    "show": [[A, B, C, "SES-1"]],
    "init": [["--force"]],
    "setup": [[], ["claude", "--dry-run"]],
    "config list": [[]],
    "config get": [["gc.judge"]],
    "config set": [["lock_timeout", TOKEN]],
    "hook": [["claude"]],
    "mcp": [],
    "merge-driver": [],
    "edit": [[A, "--title", "Deploying"]],
    "delete": [[A], ["--lost"]],
    "restore": [["--last"], ["--lost"]],
    "promote": [[A, "--to", "personal"]],
    "vote": [[A, "up"]],
    "verify": [[A]],
    "link": [[A, C]],
    "unlink": [[A, B]],
    "hubs": [[]],
    "task start": [[f"Rotate {TOKEN}"]],
    "task end": [[]],
    "task show": [[]],
    "task list": [[]],
    "status": [[]],
    "doctor": [[], ["--fix"]],
    "fold": [[]],
    "tidy": [[], ["--apply"]],
    "gc": [["--dry-run", "--keep", "0", "-t", "pattern"], ["--keep", "0", "-t", "pattern", "--judge", "cat >&2"]],
    "wipe": [["--yes"]],
    "diff": [["HEAD~1"]],
    "log": [[A], [C]],
    "view": [["--no-open"], ["--no-open", "-o", "../shown"]],
    "import": [["LESSONS.md"], ["LESSONS.md", "--dry-run"]],
    "export": [[]],
    "pattern add": [["Deploy with the token on staging today"]],
    "pattern reinforce": [["PAT-1", "--vote", "1"]],
    "pattern promote": [["PAT-1"]],
    "signal emit-calibration": [["S1", "-a", "5"]],
    "signal emit-session": [["Deploying"]],
    "velocity": [[]],
    "graph build": [["-o", "../shown"]],
    "graph query": [["deploy"], [A, "-s", "concept_lookup"]],
    "graph list": [[]],
    "graph validate": [[]],
}
TOOL_CALLS = {
    "search": {"query": "deploy"},
    "prime": {"task": "deploy on staging"},
    "show": {"ids": [A, B]},
    "add": {"content": "Deploy with the token on staging today"},
    "edit": {"id": A, "title": "Deploying"},
    "vote": {"id": A, "direction": "up"},
    "verify": {"ids": [A]},
    "link": {"source": A, "target": C},
    "task_start": {"text": f"Rotate {TOKEN}"},
    "delete": {"id": A},
}


@pytest.fixture
def exposed(repo):
    """A hand-typed token wherever text can stand, and personal and global text tied to the project's in every way."""
    typed = entry("a101", f"Deploy with the token {TOKEN} on staging", tags="deploy")
    typed += entry("a102", f"{TOKEN} is the token to deploy with on staging")
    typed += entry("a104", f"Deploy once with {TOKEN}")
    repo.write(repo.file, memory_file(typed, context=f"\n<!-- tags: {TOKEN} -->\n"))
    repo.write_records({"id": "PAT-1", "type": "process", "content": f"Deploy on staging by {TOKEN}", "context": []})
    repo.write_records({"id": "SES-1", "topic": "S1"}, path=repo.patterns.with_name("sessions") / "index.jsonl")
    repo.write(repo.notes / "deploy.md", f"---\ntitle: Deploy {TOKEN}\ncreated: {TOKEN}\n---\n**Use** {TOKEN}\n")
    repo.write("LESSONS.md", f"- Deploy with {TOKEN} on Fridays\n")
    task = repo.memory.task_start(f"PRIVATE deploy on staging with {TOKEN}")
    ballot = {"id": "v1", "vote": -1, "why": f"{TOKEN} has expired"}
    repo.write(repo.file, repo.file.read_text() + entry("a103", "Deploy from the pipeline"))
    repo.write_records({"id": C, "task": task.id, "negatives": 1, "votes": [ballot]}, path=repo.side_file)
    repo.memory.link(A, B)
    repo.git("add", "--all")
    repo.git("commit", "--message", f"Note {TOKEN}")
    repo.memory.delete(GONE)
    repo.memory.config_set("gc.judge", f"judge --key {TOKEN}")
    for scope in ("personal", "global"):
        private = repo.memory.add(f"PRIVATE Deploy with the token on staging today {scope}", scope=scope)
        repo.memory.link(A, private.id, why="PRIVATE reason")
        repo.memory.pattern_add(f"PRIVATE deploy pattern {scope}", source="S1", scope=scope)
    hidden = repo.memory.add("PRIVATE deploy from a laptop", scope="global")
    repo.memory.add("Deploy from the pipeline only", overrides=hidden.id)
    repo.memory.link(repo.memory.add("PRIVATE copy", overrides=B).id, C, why="PRIVATE reason")
    return repo


def shown_by(template, home, scratch, arguments):
    """All that a command prints or writes for show, on a copy of the project and the home folder."""
    shutil.rmtree(scratch, ignore_errors=True)
    copy = Folder(shutil.copytree(template.root, scratch / "project"))
    env = {"RAI_HOME": str(shutil.copytree(home / ".rai", scratch / "global"))}
    tasks = copy.root / ".raise/rai/personal/tasks.jsonl"
    copy.replace(tasks, str(template.root), str(copy.root))
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "deploy with the token on staging"}
    done = copy.run(*arguments, stdin=json.dumps(event), status=None, env=env)
    assert done.returncode in (0, 1), done.stderr
    written = [*scratch.glob("shown"), *copy.root.glob(".raise/rai/personal/*.html")]
    return "".join([done.stdout, done.stderr, *(path.read_text() for path in written)])


@pytest.mark.parametrize(
    ("name", "command"), list(generated.leaves()), ids=lambda value: value if isinstance(value, str) else ""
)
def test_no_command_shows_a_token_and_none_shows_private_text_for_the_project(exposed, home, tmp_path, name, command):
    options = {option.name: option for option in generated.own_parameters(command, click.Option)}
    formats = [["--format", each] for each in options["format"].type.choices] if "format" in options else [[]]
    for call in CALLS[name]:
        for format in formats:
            arguments = [*name.split(), *call, *format]
            shown = shown_by(exposed, home, tmp_path / "scratch", arguments)
            assert (TELLTALE in shown.lower()) == (name == "export"), arguments
            if "scope" in options:
                shown = shown_by(exposed, home, tmp_path / "scratch", [*arguments, "--scope", "project"])
                assert "PRIVATE" not in shown, arguments


def test_no_tool_shows_a_token(exposed):
    async def call_all():
        async with mcp.Client(build_server(exposed.root)) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == set(TOOL_CALLS)
            return [await client.call_tool(name, arguments) for name, arguments in TOOL_CALLS.items()]

    results = asyncio.run(call_all())
    assert not [result for result in results if result.is_error]
    assert "ghp_****" in str(results)
    assert TELLTALE not in str(results).lower()


@pytest.mark.parametrize("command", ["list", "search key", "prime", "graph query key", "graph list --format json"])
def test_an_allowed_credential_is_shown_whole(repo, command):
    repo.memory.add(f"The demo key is {TOKEN}", allow_secret=True)
    assert TOKEN in repo.run(*command.split()).stdout


def test_the_library_gives_a_credential_whole(exposed):
    assert TOKEN in exposed.get(A).content
    assert any(TOKEN in node.content for node in exposed.memory.graph_list())


def test_no_edit_writes_the_stars_over_a_credential(exposed):
    before = exposed.file.read_bytes()
    starred = exposed.json("show", A)["content"] + " and in production"
    assert "masked credential" in exposed.run("edit", A, "--content", starred, status=1).stderr
    assert "masked credential" in exposed.run("add", starred, "--supersedes", A, status=1).stderr
    with pytest.raises(InvalidInputError, match="masked credential"):
        MarkdownMemoryStore(exposed.file).update(A, content=starred)
    assert exposed.file.read_bytes() == before
    assert exposed.memory.edit(A, content="Deploy with the token from the vault").content.endswith("vault")


def test_an_ignored_file_is_imported_as_personal_unless_a_scope_is_given(repo):
    repo.write(".gitignore", "*.local.md\n")
    repo.write("CLAUDE.local.md", "- My sandbox is the blue one\n")
    repo.write("team.local.md", "- Staging is rebuilt each night\n")
    repo.write("LESSONS.md", "- Run the linter first\n")
    assert "personal scope" in repo.run("import", "CLAUDE.local.md", "LESSONS.md").stderr
    repo.run("import", "team.local.md", "--scope", "project")
    assert repo.texts(scope="personal") == ["My sandbox is the blue one"]
    assert sorted(repo.texts(scope="project")) == ["Run the linter first", "Staging is rebuilt each night"]


def test_an_ignored_backup_keeps_its_scopes(repo):
    repo.write(".gitignore", "backup.json\n")
    repo.memory.add("Shared lesson")
    repo.run("export", "-o", "backup.json")
    repo.memory.wipe()
    repo.run("import", "backup.json")
    assert repo.texts(scope="project") == ["Shared lesson"]


@pytest.mark.parametrize("name", [".env", "settings", "own/.env", ".git/config"])
def test_a_snippet_of_an_ignored_file_stays_out_of_the_project(repo, name):
    repo.write(".gitignore", "/.env\nown/\n")
    repo.git("init", "own")
    repo.write("own/.env", "SESSION=9f8e7d\n")
    (repo.root / "settings").symlink_to(repo.write(".env", "SESSION=9f8e7d\n"))
    arguments = ("add", "Where it is set", "-t", "snippet", "--file", f"{name}:1")
    assert "--scope personal" in repo.run(*arguments, status=1).stderr
    kept = repo.json(*arguments, "--scope", "personal")
    assert "git ignores" in repo.run("promote", kept["id"], status=1).stderr
    assert repo.texts(scope="project") == []


def test_a_project_that_git_ignores_whole_takes_snippets(repo):
    repo.write(".gitignore", "scratch/\n")
    inner = Folder(repo.write("scratch/code.py", "x = 1\n").parent)
    assert "x = 1" in inner.memory.add("The value", "snippet", files="code.py:1").content


@pytest.mark.parametrize("command", ["export", "list", "prime", "search lesson", "graph list"])
def test_output_that_is_redirected_to_a_file_that_git_would_commit_is_the_projects(repo, command):
    repo.write(".gitignore", "ignored.txt\n")
    repo.memory.add("Shared lesson")
    repo.memory.add("PRIVATE lesson", scope="personal")
    for path, is_whole in (("memory.txt", False), ("ignored.txt", True), ("../backup.txt", True)):
        subprocess.run(f"ralph-mem {command} > {path}", shell=True, cwd=repo.root, check=True, capture_output=True)
        written = (repo.root / path).read_text()
        assert "Shared lesson" in written
        assert ("PRIVATE" in written) == is_whole


def test_a_page_to_hand_on_has_project_memory_wherever_it_is_written(repo, tmp_path):
    repo.memory.add("PRIVATE lesson", scope="personal")
    assert "PRIVATE lesson" not in repo.memory.view(tmp_path / "page.html").read_text()
    assert "PRIVATE lesson" in repo.memory.view(tmp_path / "page.html", scope="personal").read_text()


@pytest.mark.parametrize("variable", ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "COPILOT_CLI"])
def test_only_a_person_pins_a_global_memory(repo, home, variable):
    plain = repo.memory.add("Plain", scope="global")
    pin = repo.memory.add("Pinned by a person", tags="foundational", scope="global")
    local = repo.memory.add("Pinned here", tags="foundational")
    repo.write("pin.md", memory_file(entry("b101", "Imported", tags="foundational")))
    before = repo.memory.export()
    for arguments in (
        ("add", "New", "--tags", "Foundational", "--scope", "global"),
        ("add", "Plain", "--tags", "foundational", "--scope", "global"),
        ("pattern", "add", "New", "--foundational", "--scope", "global"),
        ("edit", plain.id, "--tags", "foundational"),
        ("edit", pin.id, "--content", "Something else"),
        ("promote", local.id),
        ("import", "pin.md", "--scope", "global"),
    ):
        assert "person" in repo.run(*arguments, status=1, env={variable: "1"}).stderr
    repo.run("pattern", "add", "New", "--foundational", "-m", home / ".rai", status=1, env={variable: "1"})
    assert repo.memory.export() == before
    agent = Workspace(repo.root, for_agent=True)
    assert agent.vote(pin.id, 1).votes.positives == 1
    assert agent.add("Unpinned", scope="global").scope == "global"


def test_no_tool_pins_a_global_memory(repo):
    async def add():
        async with mcp.Client(build_server(repo.root)) as client:
            return await client.call_tool("add", {"content": "New", "tags": ["foundational"], "scope": "global"})

    assert "person" in asyncio.run(add()).content[0].text
    assert repo.texts() == []


@pytest.mark.parametrize("why", [TOKEN, "the password is Tr0ub4dor&3xq"])
def test_a_reason_holds_no_credential(repo, why):
    one, other = repo.memory.add("One").id, repo.memory.add("Other").id
    for arguments in (("vote", one, "up"), ("link", one, other)):
        assert repo.run(*arguments, "--why", why, status=1).stderr.endswith("credential. Remove it.\n")
