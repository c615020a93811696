"""What goes where with `setup pull-requests`, and what a fold makes of it."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ralph_mem import MarkdownMemoryStore, Memory, MemoryWarning
from ralph_mem.model.errors import InvalidInputError
from tests.branches import add
from tests.driving import as_ralph_reads, entry, memory_file

KINDS = ["fix", "fact", "note", "record"]


def state(folder):
    """Every memory with all its fields. A new index must give the same as the one that followed each change."""

    def exported():
        return {each["id"]: each for each in folder.memory.export(scope="project")["memories"]}

    followed = exported()
    shutil.rmtree(folder.root / ".git/ralph-mem/cache", ignore_errors=True)
    assert exported() == followed
    return followed


def changed_paths(folder):
    return sorted(folder.git("status", "--porcelain", "--untracked-files=all").stdout.splitlines())


def folded(folder):
    before = state(folder)
    folder.memory.fold()
    folder.commit()
    assert state(folder) == before
    assert [path.name for path in folder.pending.iterdir()] == ["folded.jsonl"]
    return before


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_memory_is_one_readable_file_until_it_is_folded(team, kind):
    memory = add(team, kind, "Freeze the clock\n\nin login tests", ["auth"])
    assert changed_paths(team) == [f"?? .ralph/agent/pending/{memory.id}.md"]
    assert "Freeze the clock" in (team.pending / f"{memory.id}.md").read_text()
    assert team.get(memory.id) == memory
    assert team.found("clock") == [memory.content]
    assert add(team, kind, memory.content).id == memory.id
    assert team.json("status")["pending"] == 1
    folded(team)
    assert team.json("status")["pending"] == 0
    home = {"note": team.notes / f"{memory.id}.md", "record": team.patterns}.get(kind, team.file)
    assert "Freeze the clock" in home.read_text()
    assert team.memory.doctor() == []


def test_a_calibration_keeps_its_numbers_through_the_fold(team):
    team.memory.emit_calibration("S1", actual=30, estimated=60, name="Login --> out", scope="project")
    folded(team)
    record = json.loads(team.patterns.with_name("calibration.jsonl").read_text())
    assert (record["name"], record["actual_min"], record["ratio"]) == ("Login --> out", 30, 2)


@pytest.mark.parametrize("kind", KINDS)
def test_opinions_go_in_one_file_that_is_never_changed_once_committed(team, kind):
    one, other = add(team, kind, "One"), add(team, kind, "Other")
    folded(team)
    team.write("a.py", "pass\n")
    team.memory.vote(one.id, 1, source="ci")
    team.memory.link(one.id, other.id, why="because")
    team.memory.verify(one.id)
    team.memory.edit(one.id, files=["a.py:1"])
    [first] = team.pending.glob("changes-*")
    assert changed_paths(team) == [f"?? .ralph/agent/pending/{first.name}", "?? a.py"]
    team.commit()
    team.memory.vote(one.id, -1, source="ci")
    team.memory.unlink(one.id, other.id)
    assert [line[:2] for line in changed_paths(team)] == ["??"]
    now = team.get(one.id)
    assert (now.votes.positives, now.votes.negatives, now.links, now.files) == (0, 1, (), ("a.py:1",))
    folded(team)


def test_links_and_supersessions_that_were_folded_can_be_taken_back(team):
    old = team.memory.add("Use yarn")
    new = team.memory.add("Install with pnpm", supersedes=old.id)
    team.memory.link(new.id, old.id)
    folded(team)
    assert team.found("yarn") == []
    team.memory.unlink(new.id, old.id)
    team.memory.edit(new.id, supersedes="")
    assert (team.found("yarn"), team.memory.hubs()) == (["Use yarn"], [])
    folded(team)


@pytest.mark.parametrize("kind", KINDS)
def test_a_memory_that_is_not_committed_is_edited_and_deleted_in_its_own_file(team, kind):
    memory = add(team, kind, "Frist")
    team.memory.edit(memory.id, content="First", tags="a")
    assert len(changed_paths(team)) == 1
    assert "First" in (team.pending / f"{memory.id}.md").read_text()
    team.memory.vote(memory.id, 1)
    team.memory.delete(memory.id)
    assert changed_paths(team) == []
    [back] = team.memory.restore()
    assert (back.id, back.content, back.votes.positives) == (memory.id, "First", 1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_committed_pending_file_is_never_changed(team, kind):
    kept, gone = add(team, kind, "Kept"), add(team, kind, "Gone")
    team.commit()
    team.memory.edit(kept.id, content="Reworded")
    team.memory.delete(gone.id)
    assert [line[:2] for line in changed_paths(team)] == ["??"]
    assert (team.texts(), team.found("gone kept")) == (["Reworded"], [])
    team.commit()
    team.memory.restore(gone.id)
    assert sorted(each["content"] for each in folded(team).values()) == ["Gone", "Reworded"]


def test_entries_are_edited_and_deleted_in_place_except_where_a_fold_adds(team):
    team.write(team.file, memory_file(fixes=entry("a001", "Top") + entry("a002", "Middle") + entry("a003", "Last")))
    team.memory.vote("a002", 1)
    folded(team)
    team.memory.edit("a001", content="Still on top", tags="x")
    assert changed_paths(team) == [" M .ralph/agent/memories.md"]
    team.commit()
    for name in ("a001", "a002"):
        team.memory.delete(name)
        team.memory.restore()
        assert changed_paths(team) == []
    team.memory.delete("a003")
    team.memory.delete("a002")
    team.memory.delete("a001")
    assert [text for _, _, text, _ in as_ralph_reads(team.file.read_bytes())] == ["Still on top"]
    assert folded(team) == {}
    assert team.side_file.read_text() == ""


@pytest.mark.parametrize(("kind", "new_type"), [("fix", "note"), ("note", "decision"), ("record", "fix")])
@pytest.mark.parametrize("stage", ["new", "committed", "folded"])
def test_a_change_of_type_keeps_votes_and_links(team, kind, new_type, stage):
    memory, other = add(team, kind, "Moves"), team.memory.add("Points")
    team.memory.vote(memory.id, 1)
    team.memory.link(other.id, memory.id)
    {"new": team.texts, "committed": team.commit, "folded": lambda: folded(team)}[stage]()
    moved = team.memory.edit(memory.id, memory_type=new_type)
    now = folded(team)
    assert set(now) == {moved.id, other.id}
    assert (now[moved.id]["memory_type"], now[moved.id]["positives"]) == (new_type, 1)
    assert now[other.id]["links"] == [{"to": moved.id}]


@pytest.mark.parametrize("stage", ["new", "committed", "folded"])
def test_purge_leaves_no_text_in_any_file(team, stage):
    memory = team.memory.add("First secret", title="Titled secret")
    {"new": team.texts, "committed": team.commit, "folded": lambda: folded(team)}[stage]()
    team.memory.edit(memory.id, content="Second secret")
    team.memory.delete(memory.id)
    team.memory.delete(memory.id, purge=True)
    assert not [path for path, data in team.snapshot().items() if b"secret" in data]
    assert folded(team) == {}


def test_a_file_is_edited_by_hand_as_any_editor_saves_it(team):
    memory = team.memory.pattern_add("Typo hree", "technical", source="S1")
    path = team.pending / f"{memory.id}.md"
    path.write_bytes(path.read_text().replace("hree", "here").replace("\n", "\r\n").encode("utf-16"))
    team.write(team.pending / "idea.md", "# An idea\n\nTyped by a reviewer.\n")
    team.write(team.pending / "what's up.md", "An id that no note could have.\n")
    assert team.get(memory.id) == memory.revised(content="Typo here")
    assert team.get("idea").title == "An idea"
    assert len(folded(team)) == 3


def test_a_file_with_a_part_that_cannot_be_read_stays_through_a_fold(team):
    memory = team.memory.add("Lesson")
    team.memory.vote(memory.id, 1)
    for path in (team.pending / f"{memory.id}.md", *team.pending.glob("changes-*")):
        path.write_text(path.read_text() + "\nAn afterthought\n")
    team.memory.fold()
    team.memory.fold()
    assert (team.texts(), team.get(memory.id).votes.positives) == (["Lesson"], 1)
    assert len([path for path in team.pending.iterdir() if "afterthought" in path.read_text()]) == 2
    assert [finding.line for finding in team.memory.doctor()] == [7, 3]


def test_a_typed_change_cannot_break_out_of_its_line(team):
    memory = team.memory.add("Lesson")
    change = {"id": memory.id, "action": "change", "at": "2026-01-01", "change": "x"}
    hostile = [{"add": {"tags": ["a -->\n### mem-1-abcd"]}}, {"set": {"content": 5}}, {"set": 3}, {"at": 1}]
    team.write_records(*(change | each for each in hostile), path=team.pending / "changes-typed.jsonl")
    team.memory.fold()
    assert [each.line for each in team.memory.doctor()] == [1, 2, 3, 4]
    assert team.memory.list() == [memory]


@pytest.mark.parametrize(
    "change",
    [
        {"set": {"content": " "}},
        {"action": "restore"},
        {"drop": {"created": ["x"]}},
        {"at": "9999-12-31T23:59:59.999999"},
    ],
)
def test_a_typed_change_that_would_spoil_a_memory_is_skipped(team, change):
    memory = team.memory.add("Lesson")
    line = {"id": memory.id, "action": "change", "at": "2026-01-01", "change": "x"}
    team.write_records(line | change, path=team.pending / "changes-typed.jsonl")
    team.memory.fold()
    assert [each.line for each in team.memory.doctor()] == [1]
    assert team.memory.list() == [memory]


@pytest.mark.parametrize("tag", ["x" * 300, "a|b", "a\tb"], ids=["long", "bar", "tab"])
def test_a_record_with_a_tag_that_we_would_not_write_is_edited_and_restored(team, tag):
    team.write_records({"id": "PAT-1", "type": "process", "content": "Old", "context": [tag]})
    team.commit()
    team.memory.edit("PAT-1", content="New")
    assert folded(team)["PAT-1"]["content"] == "New"
    team.memory.delete("PAT-1")
    folded(team)
    team.memory.restore("PAT-1")
    assert folded(team)["PAT-1"]["tags"] == [tag]


def test_a_records_tag_stays_on_its_line_when_it_becomes_an_entry(team):
    record = {"id": "mem-1-abcd", "type": "process", "content": "Lesson", "created": "2026-01-01"}
    team.write_records(record | {"context": ["a\n### b"]})
    line = {"id": "mem-1-abcd", "action": "change", "at": "2026-01-01", "change": "x"}
    team.write_records(line | {"set": {"memory_type": "fix", "subtype": None}}, path=team.pending / "changes-1.jsonl")
    folded(team)
    assert as_ralph_reads(team.file.read_bytes()) == [("mem-1-abcd", "fix", "Lesson", ["a ### b"])]


def test_a_change_that_would_be_skipped_is_refused(team):
    record = {"id": "PAT-1", "type": "process", "content": "Old", "context": ["a|b"]}
    team.write_records(record)
    team.commit()
    with pytest.raises(InvalidInputError, match="contains"):
        team.memory.edit("PAT-1", content="New", memory_type="fix")
    assert (team.texts(), changed_paths(team)) == (["Old"], [])


@pytest.mark.parametrize("typo", ["id", '"url": "\\ud800", "id"'])
def test_a_record_with_unreadable_fields_is_not_doubled_by_a_fold(team, typo):
    memory = team.memory.pattern_add("Lesson")
    path = team.pending / f"{memory.id}.md"
    sound = path.read_text()
    team.replace(path, '"id"', typo)
    team.memory.fold()
    assert [each.line for each in team.memory.doctor() if each.is_fault] == [6]
    team.write(path, sound)
    assert list(folded(team)) == [memory.id]


def test_a_copied_file_gives_both_texts_whichever_was_read_first(team):
    memory = team.memory.add("First")
    state(team)
    team.write(team.pending / "copy.md", (team.pending / f"{memory.id}.md").read_text().replace("First", "Second"))
    assert sorted(each["content"] for each in folded(team).values()) == ["First", "Second"]


def test_the_latest_receipt_counts_whichever_was_read_last(team):
    path = team.pending / "idea.md"
    record = team.pending / "folded.jsonl"
    team.write(path, "First idea for the upload queue\n")
    folded(team)
    with record.open("a") as file:
        file.writelines(f'{{"id": "other-{number}", "changes": ["{number}"]}}\n' for number in range(1000))
    team.write(path, "Second idea for the upload queue\n")
    folded(team)
    team.write(record, " " + record.read_text())
    team.write(path, "Third idea for the upload queue\n")
    assert [each["content"] for each in state(team).values()] == ["Third idea for the upload queue"]


def test_with_the_setting_off_pending_changes_still_count_and_new_ones_go_in_place(team):
    waiting = team.memory.add("Waiting")
    team.commit()
    team.run("setup", "pull-requests", "--remove")
    assert team.memory.add("Waiting").id == waiting.id
    direct = team.memory.add("Direct")
    team.memory.vote(direct.id, 1)
    team.memory.edit(waiting.id, content="Waited")
    assert [text for _, _, text, _ in as_ralph_reads(team.file.read_bytes())] == ["Direct"]
    assert direct.id in team.side_file.read_text()
    assert sorted(each["content"] for each in folded(team).values()) == ["Direct", "Waited"]


def test_the_store_for_one_file_sees_and_makes_pending_changes(team):
    store = MarkdownMemoryStore.with_default_path(team.root)
    first = team.memory.add("From the command")
    team.memory.add("Not an entry", "note")
    team.commit()
    second = store.append(Memory.new("fix", "From the library"))
    store.update(first.id, content="Reworded")
    assert {memory.content for memory in store.load()} == {"Reworded", "From the library"}
    assert store.delete(first.id)
    assert (store.load(), store.delete(first.id)) == ([second], False)
    assert {line[:2] for line in changed_paths(team)} == {"??"}
    team.write(team.pending / "changes-damaged.jsonl", "{")
    with pytest.warns(MemoryWarning, match="changes-damaged.jsonl:1"):
        store.load()


@pytest.mark.parametrize("scope", ["personal", "global"])
def test_the_store_for_one_file_follows_the_setting_of_any_scope(repo, scope):
    repo.memory.add("Committed")
    repo.commit()
    repo.memory.config_set("pull_requests", True, scope=scope)
    before = repo.file.read_bytes()
    added = MarkdownMemoryStore.with_default_path(repo.root).append(Memory.new("fix", "From the library"))
    assert repo.file.read_bytes() == before
    assert "From the library" in (repo.pending / f"{added.id}.md").read_text()


def test_another_worktrees_pending_memories_are_seen_and_can_be_voted_on(team):
    shared = team.memory.add("Shared lesson")
    team.commit()
    loop = team.worktree("loop")
    theirs, dropped = loop.memory.add("Frist lesson"), loop.memory.add("Dropped lesson")
    loop.commit()
    loop.memory.edit(theirs.id, content="Their lesson")
    loop.memory.delete(dropped.id)
    loop.memory.edit(shared.id, content="Their version of the lesson")
    assert sorted(team.found("lesson")) == ["Shared lesson", "Their lesson"]
    assert team.memory.vote(theirs.id, 1).votes.positives == 1
    team.memory.delete(shared.id)
    assert team.found("lesson") == ["Their lesson"]
    folded(team)
    assert (team.get(theirs.id).branch, team.get(theirs.id).votes.positives) == ("loop", 1)
    loop.commit()
    team.git("merge", "loop", "--no-edit")
    assert folded(team)[theirs.id]["positives"] == 1


def test_wipe_takes_pending_memories_too_and_can_be_undone(team):
    memories = {add(team, kind, f"A {kind}").id for kind in KINDS}
    team.commit()
    assert {memory.id for memory in team.memory.wipe()} == memories
    assert state(team) == {}
    team.memory.restore()
    assert set(folded(team)) == memories


def test_writers_and_folds_at_once_lose_nothing(team):
    target = team.memory.add("Target")

    def work(number):
        team.memory.add(f"Lesson {number % 12}")
        team.memory.vote(target.id, 1)
        if number % 5 == 0:
            team.memory.fold()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(24)))
    now = folded(team)
    assert (len(now), now[target.id]["positives"]) == (13, 24)


KILLED_AT_WRITE = """
import os, sys
from ralph_mem import Workspace
from ralph_mem.files import replace

swap, left = replace._swap, int(sys.argv[1])

def swap_or_die(*arguments):
    global left
    left -= 1
    if left < 0:
        os._exit(9)
    return swap(*arguments)

replace._swap = swap_or_die
Workspace(".", on_warning=print).fold()
"""


def test_a_fold_that_is_killed_before_any_of_its_writes_is_finished_by_the_next(team):
    old = [add(team, kind, f"Old {kind}") for kind in ("fix", "note", "record", "decision")]
    folded(team)
    new = [add(team, kind, f"New {kind}") for kind in ("fix", "record")]
    team.commit()
    for memory in (old[2], new[0]):
        team.memory.edit(memory.id, content=f"{memory.content}, once")
        team.memory.edit(memory.id, content=f"{memory.content}, twice")
        team.memory.vote(memory.id, 1)
    team.memory.vote(old[0].id, 1)
    team.memory.edit(old[0].id, memory_type="note")
    team.memory.edit(old[1].id, memory_type="fix")
    team.memory.delete_many(old[3].id, new[1].id)
    team.commit()
    expected = state(team)
    for writes in range(100):
        done = subprocess.run([sys.executable, "-c", KILLED_AT_WRITE, str(writes)], cwd=team.root, check=False)
        assert set(state(team)) == set(expected)
        team.memory.fold()
        assert (state(team), len(team.texts())) == (expected, len(expected)), writes
        if done.returncode == 0:
            break
        team.git("reset", "--hard")
        team.git("clean", "-fd")
    assert 8 < writes < 99


@pytest.mark.parametrize("remote", ["git@github.com:shop/shop.git", "/srv/shop.git", None])
def test_init_and_setup_git_mention_the_setting_where_there_is_a_remote(folder, remote):
    folder.git("init")
    if remote:
        folder.git("remote", "add", "origin", remote)
    for command in (["init"], ["setup", "git"]):
        assert ("setup pull-requests" in folder.run(*command).stderr) == bool(remote)
    before = folder.snapshot()
    folder.run("setup", "pull-requests", "--dry-run")
    assert folder.snapshot() == before
    folder.run("setup", "pull-requests")
    assert "setup pull-requests" not in folder.run("setup", "git").stderr
    folder.run("setup", "pull-requests", "--remove")
    assert changed_paths(folder) == [
        "?? .gitattributes",
        "?? .ralph/agent/memories.md",
        "?? .ralph/agent/memories.meta.jsonl",
    ]
