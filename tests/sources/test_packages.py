"""From a monorepo's top, each package's memory is recalled, applies within the package, and is changed there."""

import json
import time

import pytest

from ralph_mem.model.errors import ConflictError
from tests.driving import Folder, entry, memory_file
from tests.events import Claude


def package(repo, name):
    repo.write(f"{name}/src/app.js", "x\n")
    return Folder(repo.root / name)


def test_a_new_package_shows_at_once_with_its_folder(repo):
    agent = Claude(repo)
    web = package(repo, "pkg/web")
    assert agent.read("pkg/web/src/app.js") == ""
    web.memory.add("Keep src/app.js small")
    web.memory.add("Bundles stay under 200 kB", files=["*.js"])
    assert repo.json("search", "bundles")[0]["origin"] == "pkg/web"
    assert agent.read("src/app.js") == ""
    given = agent.read("pkg/web/src/app.js")
    assert "small" in given
    assert "200 kB" in given
    assert "from pkg/web" in Claude(repo, "s2").start()


def test_git_is_asked_for_packages_only_after_a_change(repo, tmp_path):
    time.sleep(0.05)
    assert repo.found("lesson") == []
    trace = tmp_path / "trace"
    trace.touch()
    repo.run("search", "lesson", env={"GIT_TRACE": str(trace)})
    assert "ls-files" not in trace.read_text()
    repo.write("api/.ralph/agent/memories.md", memory_file(entry("a101", "A lesson")))
    repo.git("add", "--all")
    assert repo.found("lesson") == ["A lesson"]


def test_what_is_ignored_vendored_or_a_source_is_no_package(repo):
    repo.write(".gitignore", "build/\n")
    repo.memory.config_set("sources", "docs")
    for name in ("build/web", "vendor/lib", "tests/fixtures/one", "docs/sample"):
        package(repo, name).memory.add("A lesson")
    assert repo.found("lesson") == []


def test_pins_and_guards_apply_only_within_each_package(repo):
    for name in ("web", "api"):
        memory = package(repo, name).memory
        memory.add("Never run `npm install`", before_edit="src")
        memory.add(f"The {name} team reviews everything", tags="foundational")
    assert repo.memory.prime("unrelated").memories == []
    agent = Claude(repo)
    given = agent.read("web/src/app.js")
    assert "web team" in given
    assert "api team" not in given
    assert agent.tries("npm install") is None
    assert agent.tries_edit("src/app.js", "y") is None
    assert "from web" in agent.tries("cd web && npm install")
    assert "from api" in agent.tries("npm --prefix api install")
    assert "from api" in agent.tries_edit("api/src/app.js", "y")


def test_changes_go_to_the_packages_own_files(repo):
    web = package(repo, "web")
    memory = web.memory.add("A lesson")
    before = repo.file.read_bytes()
    repo.run("vote", memory.id, "up")
    repo.run("edit", memory.id, "--content", "A better lesson", "--file", "web/src/app.js")
    repo.run("verify", memory.id)
    changed = web.get(memory.id)
    assert (changed.content, changed.files, changed.votes.positives) == ("A better lesson", ("src/app.js",), 1)
    assert changed.verified
    repo.run("delete", memory.id)
    assert web.texts() == []
    assert repo.file.read_bytes() == before
    assert memory.id not in repo.side_file.read_text()
    assert web.memory.restore()[0].id == memory.id


def test_an_id_that_two_packages_have_changes_neither(repo):
    for name in ("web", "api"):
        repo.write(f"{name}/.ralph/agent/memories.md", memory_file(entry("a101", f"About {name}")))
    repo.commit()
    with pytest.raises(ConflictError, match="api and web"):
        repo.memory.delete("a101")


def test_a_deletion_in_a_package_is_undone_from_the_top(repo):
    web = package(repo, "web")
    memory, own = web.memory.add("A lesson"), repo.memory.add("The top's lesson")
    web.memory.delete(web.memory.add("A private one", scope="personal").id)
    repo.memory.delete(memory.id)
    assert [(each.memory.id, each.memory.origin) for each in repo.memory.archived()] == [(memory.id, "web")]
    with pytest.raises(ConflictError, match="--root"):
        repo.memory.delete(memory.id, purge=True)
    repo.memory.restore(memory.id)
    assert web.texts() == ["A lesson"]
    for each in (own, memory):
        repo.memory.delete(each.id)
    assert [repo.memory.restore()[0].id for _ in range(2)] == [memory.id, own.id]
    assert (web.texts(), repo.texts()) == (["A lesson"], ["The top's lesson"])


def test_a_packages_memory_is_checked_against_its_code_from_the_top(repo):
    web = package(repo, "web")
    repo.write("web/src/old.js", "one\ntwo\n")
    memory = web.memory.add("A lesson", files=["src/app.js", "src/old.js", "*.vue"])
    repo.commit()
    repo.git("rm", "web/src/app.js")
    repo.git("mv", "web/src/old.js", "web/src/new.js")
    repo.commit()
    [hit] = repo.memory.search("lesson")
    assert hit.memory.doubts == web.memory.search("lesson")[0].memory.doubts != ()
    assert "web/src/new.js" in hit.memory.files
    assert [each.action for each in repo.memory.tidy(apply=True, ids=memory.id)] == ["review"]
    repo.memory.verify(memory.id)
    assert repo.memory.tidy() == []
    repo.memory.unverify(memory.id)
    assert repo.memory.search("lesson")[0].memory.doubts


def test_user_wide_hooks_answer_at_a_top_that_has_no_store(repo):
    repo.git("init", "../mono")
    top = Folder(repo.root.parent / "mono")

    def answer(**event):
        text = json.dumps({"session_id": "s1", "cwd": str(top.root), **event})
        return top.run("hook", "claude", "--user", stdin=text).stdout

    assert answer(hook_event_name="SessionStart", source="startup") == ""
    assert not (top.root / ".git/ralph-mem").exists()
    top.write("web/.ralph/agent/memories.md", memory_file(entry("a101", "Never run `npm install`")))
    top.commit()
    assert "from web" in answer(hook_event_name="SessionStart", source="startup")
    command = {"command": "cd web && npm install"}
    assert "deny" in answer(hook_event_name="PreToolUse", tool_name="Bash", tool_input=command)
    assert not (top.root / ".ralph").exists()
