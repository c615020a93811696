"""The project's own promises: a stable surface, old files that open, and docs that are true."""

import ast
import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import click
import pytest

from ralph_mem import Workspace
from tests import generated
from tests.driving import TOP, Folder
from tests.events import Claude

MODULES = sorted((TOP / "ralph_mem").rglob("*.py"))


def test_posix_only_modules_are_imported_only_where_they_are_used():
    for path in MODULES:
        at_top = (node for node in ast.parse(path.read_text(encoding="utf-8")).body if isinstance(node, ast.Import))
        assert not {"fcntl", "resource", "pwd", "termios"} & {alias.name for node in at_top for alias in node.names}


@pytest.mark.parametrize("path", generated.FILES)
def test_the_generated_files_have_not_drifted(path):
    assert (TOP / path).read_text(encoding="utf-8") == generated.FILES[path](), "run `make docs`, and read the diff"


def test_every_command_has_an_example_and_every_option_has_help():
    for name, command in generated.leaves():
        assert f"ralph-mem {name}" in command.epilog
        assert all(option.help for option in generated.own_parameters(command, click.Option))


@pytest.mark.parametrize("stored", sorted((TOP / "tests/stored").glob("format-?")), ids=lambda path: path.name)
def test_what_an_earlier_version_stored_opens_whole(stored, tmp_path, monkeypatch):
    copy = shutil.copytree(stored, tmp_path / "copy")
    monkeypatch.setenv("RAI_HOME", str(copy / "global"))
    workspace, expected = Workspace(copy / "project"), json.loads((copy / "export.json").read_text(encoding="utf-8"))
    assert workspace.export() == expected
    assert not [finding for finding in workspace.doctor() if finding.is_fault]
    assert workspace.config_get("limits.fact").value == 80
    assert [memory.content for memory in workspace.restore()] == ["An archived lesson"]
    assert len(Workspace(tmp_path / "empty").import_file(copy / "export.json", scope="project").added) == len(
        expected["memories"]
    )


def test_a_clone_of_format_2_opens_whole_with_its_history_journal_and_archive(folder):
    stored = TOP / "tests/stored/format-2-clone"
    folder.git("init")
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder.root, input=(stored / "commits.txt").read_bytes(), check=True
    )
    folder.git("reset")
    for part, place in (("project", "."), ("git", ".git")):
        for path in filter(Path.is_file, (stored / part).rglob("*")):
            data = path.read_bytes().replace(b"/srv/shop", bytes(folder.root))
            folder.write(place / path.relative_to(stored / part), data)
    expected = {path.stem: json.loads(path.read_bytes()) for path in stored.glob("*.json")}

    assert folder.json("export") == expected["export"]
    assert folder.json("list", "--lost") == expected["lost"]
    assert folder.json("log", expected["log"][0]["id"]) == expected["log"]
    assert folder.json("status")["given"]["times"] == 1
    assert [memory.content for memory in folder.memory.restore()] == ["An archived lesson"]
    assert len(folder.memory.restore_lost()) == len(expected["lost"])
    before = folder.memory.export()["memories"]
    folder.memory.fold()
    assert sorted(map(str, folder.memory.export()["memories"])) == sorted(map(str, before))


def test_a_stored_receipt_keeps_a_deleted_import_from_coming_back(tmp_path):
    project = shutil.copytree(TOP / "tests/stored/format-2/project", tmp_path / "project")
    report = Workspace(project).import_file(project / "LESSONS.md")
    assert (report.added, report.deleted) == ([], 1)


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (TOP / page).read_text(encoding="utf-8"))


def without_ids_and_dates(text):
    return re.sub(r"mem-\d+-\w+|\d{4}-\d\d-\d\d|/\S+(?=/\.ralph)", "…", text).strip()


@pytest.mark.parametrize("page", ["README.md", "docs/concepts.md"])
def test_the_sessions_give_the_output_that_they_show(folder, page):
    folder.git("init")
    setting_up, *_ = blocks("README.md", "sh")
    subprocess.run(["sh", "-ec", setting_up], cwd=folder.root, capture_output=True, check=True)
    steps = [step.partition("\n") for step in re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]]
    # One shell runs them all, so that a `cd` lasts.
    script = "".join(f"{command}\nprintf '\\0'\n" for command, _, _ in steps)
    done = subprocess.run(["sh", "-ec", script], cwd=folder.root, capture_output=True, text=True, check=True)
    printed = list(map(without_ids_and_dates, done.stdout.split("\0")[:-1]))
    assert printed == [without_ids_and_dates(shown) for _, _, shown in steps]


def test_the_readmes_correction_holds_the_edit_with_the_words_that_it_shows(repo):
    recording = blocks("README.md", "console")[0].splitlines()[0].removeprefix("$ ")
    subprocess.run(["sh", "-ec", recording], cwd=repo.root, capture_output=True, check=True)
    reason = Claude(repo.worktree("later")).tries_edit("CHANGELOG.md", "- A feature")
    opening, lesson = blocks("README.md", "text")[0].split(" …")
    assert reason.startswith(opening)
    assert lesson in reason


def test_the_python_examples_run(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder.root)
    exec("\n".join(blocks("docs/library.md", "python")), {})
    assert capsys.readouterr().out


def test_each_place_of_a_missing_memory_shows_it_and_gives_it_back_with_the_commands_of_the_table(repo):
    ids = {place: repo.memory.add(f"About {place}").id for place in ("Superseded", "Archived", "In history")}
    repo.write("doc/adr/0001-queue.md", "# Use one queue\n\nAll jobs go through one queue.\n")
    repo.memory.config_set("sources", "doc/adr")
    repo.commit()
    clone = Folder(repo.root.parent / "clone")
    repo.memory.delete(ids["In history"])
    repo.commit()
    repo.git("clone", str(repo.root), str(clone.root))
    ids["Lost"] = clone.memory.add("Thrown away").id
    clone.git("reset", "--hard")
    ids["Hidden"] = clone.memory.hide(clone.memory.search("queue")[0].memory.id)[0].id
    clone.memory.delete(ids["Archived"])
    newer = clone.memory.add("Its replacement", supersedes=ids["Superseded"]).id

    table = (TOP / "docs/missing.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| \[?([\w ]+\w).*? \| .* \| `(.*?)`.* \| `(.*)` \|$", table)
    assert {place for place, _, _ in rows} == set(ids)
    for place, seeing, getting in rows:
        assert ids[place] not in clone.run("search", "--all", "--format", "quiet").stdout
        assert ids[place] in clone.run(*seeing.replace("COMMIT", "HEAD~").split()).stdout
        clone.run(*shlex.split(getting.replace("NEWER-ID", newer).replace("ID", ids[place])))
        assert ids[place] in clone.run("search", "--all", "--format", "quiet").stdout


def test_the_readme_lists_every_page():
    table = (TOP / "README.md").read_text(encoding="utf-8").partition("## Documentation")[2]
    assert [page.name for page in TOP.glob("docs/*.md") if f"(docs/{page.name})" not in table] == []


def test_links_between_pages_lead_somewhere():
    for page in [*TOP.glob("*.md"), *TOP.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = target or page.name
            assert (page.parent / target).exists(), f"{page}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"))
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_this_projects_own_memory_is_sound(tmp_path):
    for name in (".ralph", "ralph_mem", "tests", "docs", "templates", "benchmarks"):
        shutil.copytree(TOP / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    own = Folder(tmp_path)
    assert own.memory.list()
    assert own.memory.doctor() == []


@pytest.mark.parametrize("arguments", ["search lesson", "prime lesson --budget 100", "add Another", "--help"])
def test_the_everyday_commands_import_no_heavy_module(repo, arguments):
    repo.memory.vote(repo.memory.add("Lesson").id, 1)
    # A file that changed within a tick of the clock has no signature yet, and is read again under its lock.
    time.sleep(0.05)
    repo.memory.search("lesson")
    command = [sys.executable, "-X", "importtime", "-m", "ralph_mem", *arguments.split()]
    report = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=True).stderr
    heavy = {"filelock", "yaml", "frontmatter", "tomlkit", "markdown_it", "mcp", "numpy", "onnxruntime", "asyncio"}
    imported = set(re.findall(r"\| +(\w+)", report))
    assert "click" in imported
    # Only a write takes a lock while the index is current.
    assert heavy & imported == ({"filelock"} if arguments.startswith("add") else set())
