"""A guard holds its action once in a conversation, through the real hook."""

import json
import time

import pytest

from ralph_mem import Event, InvalidInputError, SecretError, Workspace
from tests.events import Claude, Codex, Gemini

each_agent = pytest.mark.parametrize("kind", [Claude, Codex, Gemini])

STASH = "The stash is shared by all worktrees, so commit instead"
CHANGELOG = "Do not edit CHANGELOG.md. The release script writes it."


@pytest.fixture
def guarded(repo):
    repo.write("CHANGELOG.md", "# Changes\n")
    repo.stash = repo.memory.add(STASH, before_command="git stash")
    repo.memory.add(CHANGELOG)
    repo.commit()
    return repo


@each_agent
def test_a_command_is_held_once_even_if_the_memory_was_given(guarded, kind):
    agent = kind(guarded)
    assert STASH in agent.start() + agent.prompt("is the stash shared by worktrees")
    assert agent.tries("git status") is None
    reason = agent.tries("git stash")
    assert all(words in reason for words in (STASH, guarded.stash.id, "Nothing was run", "same call again"))
    assert agent.tries("git stash") is None
    assert agent.passes("git stash") == ""
    assert STASH in kind(guarded, "s2").tries("git -C . stash")


@each_agent
def test_an_edit_is_held_once_and_a_read_is_not(guarded, kind):
    agent = kind(guarded)
    assert CHANGELOG in agent.read("CHANGELOG.md")
    assert CHANGELOG in agent.tries_edit("CHANGELOG.md", "one")
    assert agent.tries_edit("CHANGELOG.md", "one") is None
    reason = kind(guarded, "s2").tries("git stash && echo x >> CHANGELOG.md")
    assert (STASH in reason, CHANGELOG in reason) == (True, True)


@pytest.mark.parametrize("count", [10, 18])
def test_long_memories_are_shortened_so_that_one_refusal_has_them_all(repo, count):
    texts = [" ".join(f"Rule{number}x{part} is true." for part in range(42)) for number in range(count)]
    added = [repo.memory.add(text, before_command="git stash") for text in texts]
    reason = Claude(repo).tries("git stash")
    assert all(memory.id in reason for memory in added)
    assert len(reason.encode()) <= 8000


def test_the_rest_of_a_batch_is_held_too_and_a_later_call_is_not(guarded):
    def tries(text):
        return guarded.memory.answer(Event("before_tool", "run", edits=["CHANGELOG.md"], change=text)).is_held

    assert [tries(text) for text in ("one", "two", "one", "two")] == [True, True, False, False]
    time.sleep(2.1)
    assert not tries("three")


def test_a_subagent_and_a_compacted_conversation_are_held_again(guarded):
    agent, child = Claude(guarded), Claude(guarded)
    child.fields["agent_id"] = "a1"
    assert agent.tries("git stash")
    assert child.tries("git stash")
    agent.start("resume")
    assert not agent.tries("git stash")
    agent.start("compact")
    assert agent.tries("git stash")


def test_what_could_never_pass_is_not_held(guarded):
    assert Claude(guarded, "").tries("git stash") is None
    Claude(guarded).start()
    [cached] = guarded.root.glob(".git/ralph-mem/cache/*hooks.db")
    cached.unlink()
    cached.mkdir()
    assert Claude(guarded).tries("git stash") is None


def test_a_memory_that_is_superseded_or_voted_down_never_holds_and_nor_does_a_document(guarded):
    guarded.write("docs/adr/0001-deploys.md", "# Deploys\n\nNever run `make deploy`.\n")
    guarded.memory.config_set("sources", "docs/adr")
    guarded.memory.vote(guarded.stash.id, -1)
    old = guarded.memory.add("Never run `make docs`")
    guarded.memory.add("The docs build is mended", supersedes=old.id)
    agent = Claude(guarded)
    assert [agent.tries(command) for command in ("git stash", "make docs", "make deploy")] == [None] * 3
    guarded.memory.vote(guarded.stash.id, 1)
    assert agent.tries("git stash")


def test_under_another_doubt_it_holds_and_shows_the_doubt(guarded):
    guarded.memory.edit(guarded.stash.id, files="scripts/save.sh")
    assert "scripts/save.sh is gone" in Claude(guarded).tries("git stash")


@each_agent
def test_with_guards_off_or_no_ban_the_text_comes_with_the_result(guarded, kind):
    guarded.memory.config_set("guards", False)
    guarded.memory.add("`alembic upgrade head` needs the database to be up")
    agent = kind(guarded)
    for command, words in (("git stash", STASH), ("uv run alembic upgrade head", "needs the database")):
        assert (agent.before(command) + agent.passes(command)).count(words) == 1
        assert agent.before(command) + agent.passes(command) == ""
    assert agent.before("alembic history") + agent.passes("alembic history") == ""


def test_a_guard_that_is_typed_by_hand_holds_the_very_next_call(guarded):
    agent = Claude(guarded)
    time.sleep(0.03)
    assert agent.tries("make clean") is agent.tries("make clean") is None
    guarded.replace(guarded.file, "## Fixes\n", "## Fixes\n\n- Never run `make clean`.\n")
    assert agent.tries("make clean")
    guarded.memory.edit(guarded.stash.id, before_command=[])
    assert agent.tries("git stash") is None


def test_one_setting_or_variable_silences_everything(guarded, monkeypatch):
    def hears(session):
        agent = Claude(guarded, session)
        return [agent.start(), agent.prompt("remember: the stash is shared"), agent.tries("git stash")]

    monkeypatch.setenv("RALPH_MEM_HOOKS", "off")
    assert not any(hears("s1"))
    monkeypatch.delenv("RALPH_MEM_HOOKS")
    assert all(hears("s2"))
    guarded.run("config", "set", "hooks", "false")
    assert not any(hears("s3"))


@pytest.mark.parametrize("options", [{"before_command": "make"}, {"before_edit": "a.py"}, {"content": CHANGELOG}])
def test_an_agent_cannot_add_a_global_guard(repo, options):
    agent = Workspace(repo.root, for_agent=True)
    with pytest.raises(InvalidInputError, match="every project"):
        agent.add(**{"content": STASH} | options, scope="global")
    plain = agent.add("A global lesson", scope="global")
    with pytest.raises(InvalidInputError, match="every project"):
        agent.edit(plain.id, **options)
    with pytest.raises(InvalidInputError, match="every project"):
        agent.promote(agent.add(**{"content": STASH} | options).id)
    by_person = repo.memory.edit(plain.id, **options)
    assert agent.vote(by_person.id, 1).votes.positives == 1


@pytest.mark.parametrize("kind", ["pattern", "note"])
def test_a_cue_and_guards_are_fields_like_any_other(repo, tmp_path, kind):
    repo.write("src/gen/api.py", "")
    options = ["--when", "saving\nunfinished work", "--before-command", "git stash", "--before-command", "a b,c"]
    added = repo.json("add", STASH, "-t", kind, *options, "--before-edit", "gen/", cwd=repo.root / "src")
    fields = {"when": "saving unfinished work", "before_command": ["git stash", "a b,c"], "before_edit": ["src/gen"]}
    assert fields.items() <= added.items()
    assert all(words in repo.run("show", added["id"]).stdout for words in ("unfinished", "`git stash`", "src/gen"))
    assert repo.found("unfinished") == [STASH]
    for format in ("markdown", "json"):
        primed = repo.memory.prime("saving unfinished work", format=format).text
        assert (STASH in primed, "unfinished" in primed) == (True, False)

    backup = tmp_path / "backup.json"
    backup.write_text(json.dumps(repo.memory.export()))
    repo.memory.delete(added["id"], purge=True)
    repo.memory.import_file(backup)
    repo.commit()
    repo.git("switch", "--create", "topic")
    repo.run("edit", added["id"], "--when", "switching branches")
    repo.commit()
    repo.git("switch", "main")
    repo.run("edit", added["id"], "--before-edit", "")
    repo.commit()
    repo.git("merge", "topic")
    merged = repo.get(added["id"])
    assert (merged.when, merged.before_command, merged.before_edit) == (
        "switching branches",
        ("git stash", "a b,c"),
        (),
    )


def test_an_unfit_cue_or_guard_is_refused(repo):
    for options in ({"when": "use AKIAIOSFODNN7EXAMPLF"}, {"before_command": "login AKIAIOSFODNN7EXAMPLF"}):
        with pytest.raises(SecretError):
            repo.memory.add(STASH, **options)
    with pytest.raises(InvalidInputError, match="names no program"):
        repo.memory.add(STASH, before_command="--force")
    with pytest.raises(InvalidInputError, match="outside the project"):
        repo.memory.add(STASH, before_edit="../other")
    assert repo.texts() == []


def test_a_notes_own_when_stays_as_it_is(repo):
    note = repo.write(repo.notes / "launch.md", "---\nwhen: [monday, friday]\n---\nThe launch\n")
    repo.memory.vote("launch", 1)
    assert "when: [monday, friday]" in note.read_text()
