"""The merge driver's rules, each through real git."""

import random
from pathlib import PurePath

import pytest

from ralph_mem.merging.files import merge_file
from tests.driving import Folder, entry, memory_file

KINDS = pytest.mark.parametrize("kind", ["fix", "record", "note"])


def add(folder, kind, text, tags=()):
    return folder.memory.pattern_add(text, tags=tags) if kind == "record" else folder.memory.add(text, kind, tags)


def diverge(repo, ours, theirs):
    repo.commit()
    repo.git("switch", "--create", "other")
    theirs()
    repo.commit()
    repo.git("switch", "main")
    ours()
    repo.commit()


def merge(repo, ours, theirs, status=0, env=None):
    diverge(repo, ours, theirs)
    return repo.git("merge", "other", "--no-edit", status=status, env=env)


@KINDS
@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
def test_additions_are_kept_and_deletions_stay_deleted(repo, kind, command):
    first, second, _ = (add(repo, kind, text) for text in ("Apples first", "Bananas second", "Cherries stay"))
    diverge(
        repo,
        lambda: (repo.memory.delete(first.id), add(repo, kind, "Ours")),
        lambda: (repo.memory.delete(second.id), add(repo, kind, "Theirs")),
    )
    repo.git(command, "other")
    assert sorted(repo.texts()) == ["Cherries stay", "Ours", "Theirs"]


@KINDS
def test_tags_links_votes_and_text_combine(repo, kind):
    target, one, two = add(repo, kind, "Text", "kept,dropped"), repo.memory.add("One"), repo.memory.add("Two")
    memory = repo.memory
    memory.link(target.id, one.id)
    memory.vote(target.id, 1)
    merge(
        repo,
        lambda: (
            memory.edit(target.id, tags="kept,ours"),
            memory.unlink(target.id, one.id),
            memory.vote(target.id, 1, source="S"),
        ),
        lambda: (
            memory.edit(target.id, content="Edited", tags="kept,dropped,theirs"),
            memory.link(target.id, two.id),
            memory.vote(target.id, 1, source="S"),
        ),
    )
    merged = repo.get(target.id)
    assert (merged.content, set(merged.tags), merged.votes[:3]) == ("Edited", {"kept", "ours", "theirs"}, (3, 0, 3))
    assert [link.other for link in merged.links] == [two.id]


def test_a_change_of_type_and_a_change_of_text_combine(repo):
    memory = repo.memory.add("Before")
    merge(
        repo,
        lambda: repo.memory.edit(memory.id, content="After"),
        lambda: repo.memory.edit(memory.id, memory_type="fix"),
    )
    assert [(each.memory_type, each.content) for each in repo.memory.list()] == [("fix", "After")]


def test_counters_that_rai_changed_add_up(repo):
    def counted(up, down):
        return lambda: repo.write_records(
            {"id": "PAT-001", "content": "x", "positives": up, "negatives": down, "evaluations": up + down}
        )

    counted(2, 0)()
    merge(repo, counted(4, 0), counted(3, 1))
    assert repo.get("PAT-001").votes[:3] == (5, 1, 6)


def test_two_new_records_with_one_id_are_both_kept_and_a_later_vote_finds_its_own(repo):
    diverge(
        repo, *(lambda text=text: repo.write_records({"id": "PAT-002", "content": text}) for text in ("Ours", "Theirs"))
    )
    repo.git("switch", "other")
    repo.memory.vote("PAT-002", 1)
    repo.commit()
    repo.git("rebase", "main")
    ours, theirs = repo.memory.list()
    assert (ours.id, ours.content, ours.votes.positives) == ("PAT-002", "Ours", 0)
    assert (theirs.details["original_id"], theirs.content, theirs.votes.positives) == ("PAT-002", "Theirs", 1)


def test_two_new_entries_with_one_id_wait_for_doctor(repo):
    merge(
        repo,
        *(lambda text=text: repo.write(repo.file, memory_file(entry("a101", text))) for text in ("Ours", "Theirs")),
    )
    repo.run("doctor", status=1)
    repo.run("doctor", "--fix")
    assert (repo.texts(), len({memory.id for memory in repo.memory.list()})) == (["Ours", "Theirs"], 2)


@pytest.mark.parametrize("kind", ["fix", "record"])
def test_an_edit_against_a_deletion_keeps_the_edit_and_says_so(repo, kind):
    memory = add(repo, kind, "Before")
    done = merge(repo, lambda: repo.memory.delete(memory.id), lambda: repo.memory.edit(memory.id, content="After"))
    assert repo.texts() == ["After"]
    assert "the edit is kept" in done.stderr


@KINDS
def test_two_edits_of_one_text_conflict_around_that_memory_alone(repo, kind):
    memory = add(repo, kind, "Before")
    merge(
        repo,
        lambda: (repo.memory.edit(memory.id, content="Our way"), add(repo, kind, "Unrelated one")),
        lambda: (repo.memory.edit(memory.id, content="Their way"), add(repo, kind, "Unrelated two")),
        status=1,
    )
    [path] = repo.git("diff", "--name-only", "--diff-filter=U").stdout.split()
    marked = (repo.root / path).read_text().partition("<<<<<<<")[2].partition(">>>>>>>")[0]
    assert ("Our way" in marked, "Their way" in marked, "Unrelated" in marked) == (True, True, False)
    assert "both sides edited" in repo.run("doctor", "--fix", status=1).stdout


def test_prose_and_hand_written_entries_survive_and_untouched_bytes_stay(repo):
    odd = "\n###  mem-1772400001-A101\n>As typed.\n<!--tags:x-->\n"
    repo.write(repo.file, f"# Memories\n\nIntro.\n\n## Patterns\n- Old bullet\n- Doomed bullet\n{odd}")
    merge(
        repo,
        lambda: repo.write(
            repo.file, f"# Memories\n\nIntro.\nOur prose.\n\n## Patterns\n- Old bullet\n- Our bullet\n{odd}"
        ),
        lambda: repo.write(
            repo.file,
            (
                "# Memories\n\nIntro.\nTheir prose.\n\n## Patterns\n- Old bullet\n"
                f"- Doomed bullet\n- Theirs\n{odd}\n## Team\n\nAsk.\n"
            ),
        ),
    )
    assert repo.file.read_text() == (
        "# Memories\n\nIntro.\nOur prose.\nTheir prose.\n\n## Patterns\n"
        f"- Old bullet\n- Our bullet\n- Theirs\n{odd}\n## Team\n\nAsk.\n"
    )


def test_two_edits_of_one_bullet_conflict():
    versions = (f"## Patterns\n- Keep\n- The port is {port} here\n".encode() for port in (1, 2, 3))
    merged = merge_file(PurePath("memories.md"), *versions)
    assert merged.data.count(b"The port") == 2
    assert len(merged.conflicts) == 1


def test_edits_to_different_lines_of_a_note_combine_and_keep_comments(repo):
    repo.write(repo.notes / "n.md", "---\nid: n\nowner: team\ntags: [a]\n---\n\nOne\n\nTwo\n")
    merge(
        repo,
        lambda: repo.memory.edit("n", content="First\n\nTwo", tags="a,b"),
        lambda: repo.write(repo.notes / "n.md", "---\nid: n\nowner: team  # ask\ntags: [a]\n---\n\nOne\n\nSecond\n"),
    )
    assert (repo.texts(), repo.get("n").tags) == (["First\n\nSecond"], ("a", "b"))
    assert "owner: team  # ask\n" in (repo.notes / "n.md").read_text()


def test_a_new_note_taken_for_a_rename_is_a_conflict(repo):
    text = "\n".join(f"A line that both notes have, number {number}." for number in range(20))
    old = repo.memory.add(text, "note")
    done = merge(
        repo,
        lambda: repo.memory.vote(old.id, 1),
        lambda: (repo.memory.delete(old.id), repo.memory.add(text + "\nMore.", "note")),
        status=1,
    )
    assert "different notes" in done.stderr


def test_files_that_both_sides_created(folder):
    folder.git("init")
    folder.run("setup", "git")

    def side(name):
        return lambda: [folder.memory.vote(add(folder, kind, f"{name} {kind}").id, 1) for kind in ("fix", "record")]

    merge(folder, side("our"), side("their"))
    assert [memory.votes.positives for memory in folder.memory.list()] == [1] * 4
    assert folder.file.read_text().count("## Fixes") == 1


def test_an_emptied_side_file_stays_and_merges(repo):
    first, second = repo.memory.add("First"), repo.memory.add("Second")
    repo.memory.vote(first.id, 1)
    merge(repo, lambda: repo.memory.delete(first.id), lambda: repo.memory.vote(second.id, 1))
    assert [(memory.content, memory.votes.positives) for memory in repo.memory.list()] == [("Second", 1)]


def test_autostash_merges_past_a_running_loops_uncommitted_entries(repo):
    diverge(repo, lambda: repo.memory.add("Committed"), lambda: repo.memory.add("Theirs"))
    repo.memory.add("Not committed yet")
    assert "would be overwritten" in repo.git("merge", "other", status=None).stderr
    repo.git("merge", "other", "--no-edit", "--autostash")
    assert sorted(repo.texts()) == ["Committed", "Not committed yet", "Theirs"]


@pytest.mark.parametrize("script", ["exit 1", "exit 2", "kill -9 $$", "exec no-such-program"])
def test_a_failing_driver_gives_an_ordinary_conflict(repo, tmp_path, script):
    broken = repo.write(tmp_path / "bin/ralph-mem", f"#!/bin/sh\n{script}\n")
    broken.chmod(0o755)
    path = {"PATH": f"{broken.parent}:/usr/bin:/bin:/usr/local/bin"}
    merge(repo, lambda: repo.memory.add("Ours"), lambda: repo.memory.add("Theirs"), status=1, env=path)
    assert "<<<<<<<" in repo.file.read_text()
    assert sorted(repo.texts()) == ["Ours", "Theirs"]


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("kind", ["fix", "record"])
def test_without_the_driver_reads_and_writes_work_and_doctor_resolves(repo, style, kind):
    doomed, voted = add(repo, kind, "Doomed"), add(repo, kind, "Voted")
    repo.git("config", "--remove-section", "merge.ralph-mem")
    repo.git("config", "merge.conflictStyle", style)
    merge(
        repo,
        lambda: (repo.memory.delete(doomed.id), add(repo, kind, "Ours", "o"), repo.memory.vote(voted.id, 1)),
        lambda: (add(repo, kind, "Theirs", "t"), repo.memory.vote(voted.id, 1)),
        status=1,
    )
    assert {"Ours", "Theirs"} <= set(repo.texts())
    assert "conflict markers" in repo.warnings[-1]
    add(repo, kind, "Written during the conflict")
    assert "no-merge-driver" in [finding["kind"] for finding in repo.json("doctor", status=1)]
    repo.run("doctor", "--fix")
    assert sorted((each.content, each.tags, each.votes.positives) for each in repo.memory.list()) == [
        ("Ours", ("o",), 0),
        ("Theirs", ("t",), 0),
        ("Voted", (), 2),
        ("Written during the conflict", (), 0),
    ]
    assert repo.memory.doctor() == []


@pytest.mark.parametrize("seed", [1, 2])
def test_four_clones_converge_on_what_a_simple_model_predicts(repo, seed):
    """Only its author edits or deletes a memory, so no two edits meet. Anyone may vote."""
    rng, base = random.Random(seed), repo.root.parent
    repo.git("clone", "--bare", ".", str(base / "remote.git"))
    clones = [Folder(base / f"clone-{number}") for number in range(4)]
    for clone in clones:
        repo.git("clone", str(base / "remote.git"), str(clone.root))
        clone.memory.setup("git")
    texts, votes, authors, short_lived = {}, {}, {}, set()

    def pull(clone):
        clone.git("pull", rng.choice(["--rebase", "--no-rebase"]), "--no-edit")

    for step in range(200):
        clone = rng.choice(clones)
        action = rng.choices(["add", "edit", "vote", "delete", "pull", "push"], [5, 2, 4, 1, 2, 3])[0]
        here = sorted((memory.id for memory in clone.memory.list()), key=list(authors).index)
        own = [name for name in here if authors[name] is clone]
        # A vote on a deleted note is git's own conflict, so what may be deleted gets no votes.
        choices = {
            "edit": own,
            "delete": [n for n in own if n in short_lived],
            "vote": [n for n in here if n not in short_lived],
        }
        if action in ("pull", "push"):
            pull(clone)
            if action == "push":
                clone.git("push")
            continue
        if not choices.get(action):
            memory = add(clone, rng.choice(["fix", "pattern", "record", "node"]), f"Added at step {step}")
            texts[memory.id], votes[memory.id], authors[memory.id] = memory.content, 0, clone
            short_lived.update([memory.id] if rng.random() < 0.4 else [])
        elif (name := rng.choice(choices[action])) and action == "edit":
            texts[name] = clone.memory.edit(name, content=f"Edited at step {step}").content
        elif action == "vote":
            clone.memory.vote(name, 1)
            votes[name] += 1
        else:
            clone.memory.delete(name)
            del texts[name]
        clone.commit()
    for clone in clones * 2:
        pull(clone)
        clone.git("push")
    for clone in clones:
        stored = sorted((memory.id, memory.content, memory.votes.positives) for memory in clone.memory.list())
        assert stored == sorted((name, text, votes[name]) for name, text in texts.items())
        assert not clone.warnings


@pytest.mark.parametrize("kind", ["fix", "record"])
def test_a_vote_does_not_undo_a_deletion(repo, kind):
    memory = add(repo, kind, "Doomed")
    merge(repo, lambda: repo.memory.vote(memory.id, 1), lambda: repo.memory.delete(memory.id))
    assert repo.texts() == []


def test_two_different_additions_to_one_text_conflict(repo):
    memory = repo.memory.add("Text")
    edits = (lambda port=port: repo.memory.edit(memory.id, content=f"Text\nUse port {port}") for port in (80, 90))
    assert "conflict in" in merge(repo, *edits, status=1).stderr


def test_where_both_sides_change_a_type_ours_is_kept_with_a_message(repo):
    memory = repo.memory.add("Text")
    edits = (lambda kind=kind: repo.memory.edit(memory.id, memory_type=kind) for kind in ("fix", "decision"))
    assert "both sides changed the type" in merge(repo, *edits).stderr
    assert repo.texts(types="fix") == repo.texts() == ["Text"]


@pytest.fixture
def no_driver(repo):
    repo.git("config", "--remove-section", "merge.ralph-mem")
    return repo


def test_a_vote_cast_during_a_conflict_survives_doctor(no_driver):
    memory = no_driver.memory.add("Text")

    def vote():
        no_driver.memory.vote(memory.id, 1)

    vote()
    merge(no_driver, vote, vote, status=1)
    vote()
    no_driver.run("doctor", "--fix")
    assert no_driver.get(memory.id).votes.positives == 4


def test_doctor_combines_a_change_of_type_and_of_text_from_gits_stages(no_driver):
    edit, memory = no_driver.memory.edit, no_driver.memory.add("Before")
    merge(no_driver, lambda: edit(memory.id, content="After"), lambda: edit(memory.id, memory_type="fix"), status=1)
    no_driver.run("doctor", "--fix")
    assert [(each.id, each.memory_type, each.content) for each in no_driver.memory.list()] == [
        (memory.id, "fix", "After")
    ]


def test_entries_that_share_a_conflicts_tags_comment_take_new_text_but_not_new_tags(no_driver):
    merge(no_driver, lambda: no_driver.memory.add("Ours"), lambda: no_driver.memory.add("Theirs"), status=1)
    for memory in no_driver.memory.list():
        no_driver.memory.edit(memory.id, content=f"{memory.content} edited")
        assert "doctor --fix" in no_driver.run("edit", memory.id, "--tags", "x", status=1).stderr
    no_driver.run("doctor", "--fix")
    assert (no_driver.texts(), no_driver.memory.doctor()) == (["Ours edited", "Theirs edited"], [])


def test_a_conflict_in_front_matter_is_read_and_resolved(no_driver):
    note = no_driver.memory.add("Text", "note", "old")
    edits = (lambda tag=tag: no_driver.memory.edit(note.id, tags=["old", tag]) for tag in "ab")
    merge(no_driver, *edits, status=1)
    assert no_driver.get(note.id).tags == ("old", "a")
    no_driver.run("doctor", "--fix")
    assert no_driver.get(note.id).tags == ("old", "a", "b")


@pytest.mark.parametrize("is_written_to", [False, True])
def test_doctor_keeps_the_types_when_git_takes_a_heading_to_have_moved(no_driver, is_written_to):
    memory = no_driver.memory
    memory.add("Untouched", "fix")
    old = memory.add("Old", "fix", "x")
    merge(
        no_driver,
        lambda: (memory.delete(old.id), memory.add("New", "decision")),
        lambda: memory.edit(old.id, content="Edited"),
        status=1,
    )
    expected = [("decision", "New"), ("fix", "Edited"), ("fix", "Untouched")]
    if is_written_to:
        memory.add("Since", "pattern")
        expected.append(("pattern", "Since"))
    no_driver.run("doctor", "--fix")
    assert sorted((each.memory_type, each.content) for each in memory.list()) == expected
    assert no_driver.file.read_text().count("## Fixes") == 1


def test_a_new_title_against_a_deletion_is_no_conflict(repo):
    memory = repo.memory.add("Text", title="Before")
    merge(repo, lambda: repo.memory.delete(memory.id), lambda: repo.memory.edit(memory.id, title="After"))
    assert repo.texts() == []


def test_show_gives_both_sides_of_a_conflict(repo):
    memory = repo.memory.add("Before")
    merge(repo, *(lambda text=text: repo.memory.edit(memory.id, content=text) for text in ("Ours", "Theirs")), status=1)
    shown = repo.json("show", memory.id)
    assert [each["content"] for each in (shown, *shown["namesakes"])] == ["Ours", "Theirs"]
    assert {"Ours", "Theirs"} <= set(repo.run("show", memory.id).stdout.split())


def test_an_id_that_a_merge_leaves_on_an_entry_and_a_note_waits_for_doctor(repo):
    edit, memory = repo.memory.edit, repo.memory.add("Before")
    merge(repo, lambda: edit(memory.id, memory_type="note"), lambda: edit(memory.id, content="After"))
    assert "doctor --fix" in repo.run("delete", memory.id, status=1).stderr
    assert [finding["kind"] for finding in repo.json("doctor", status=1)] == ["duplicate-id"]
    repo.run("doctor", "--fix")
    assert (sorted(repo.texts()), len({each.id for each in repo.memory.list()})) == (["After", "Before"], 2)


@pytest.mark.parametrize("rule", ["*.md merge=union", "*.jsonl -merge"])
def test_a_later_attribute_that_overrules_the_driver_is_reported(repo, rule):
    repo.write(".gitattributes", (repo.root / ".gitattributes").read_text() + rule + "\n")
    assert "lines last in .gitattributes" in repo.run("setup", "git").stderr
    assert "lines last in .gitattributes" in repo.run("doctor").stdout


def test_a_new_entry_does_not_rely_on_a_heading_that_one_side_of_a_conflict_lacks(folder):
    conflict = f"<<<<<<< HEAD\n{entry('a101', 'Ours')}=======\n## Fixes\n>>>>>>> other\n"
    folder.write(folder.file, f"## Patterns\n{conflict}")
    folder.memory.add("New", "fix")
    folder.replace(folder.file, conflict, "")
    assert folder.texts(types="fix") == ["New"]


def test_a_record_padded_with_a_non_breaking_space_merges_by_id(repo):
    repo.write(repo.patterns, '{"id": "PAT-001", "content": "Before"}\xa0\n')
    merge(repo, lambda: repo.memory.edit("PAT-001", content="After"), lambda: repo.memory.vote("PAT-001", 1))
    assert [(each.content, each.votes.positives) for each in repo.memory.list()] == [("After", 1)]
    repo.memory.delete("PAT-001")
    assert repo.patterns.read_bytes() == b""
