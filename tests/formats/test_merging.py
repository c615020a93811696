"""The merge driver's rules, each through real git."""

import random
from pathlib import PurePath

import pytest

from ralph_mem.formats.notes.note import Note
from ralph_mem.upkeep.merge_driver import merge_file
from tests.branches import add, diverge, merge
from tests.driving import Folder

KINDS = pytest.mark.parametrize("kind", ["fix", "record", "note"])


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


@pytest.mark.parametrize("key", ["content", "content:", "see:"])
def test_a_header_key_of_a_note_keeps_its_name_through_a_merge(key):
    def note(value, owner):
        return f'---\nid: n\n"{key}": {value}\nowner: {owner}\n---\n\nText\n'.encode()

    merged = merge_file(PurePath(".ralph/agent/notes/n.md"), note("old", "a"), note("old", "b"), note("new", "a"))
    assert Note(merged.data, "n").fields == {"id": "n", key: "new", "owner": "b"}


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


@pytest.mark.slow
def test_four_clones_converge_on_what_a_simple_model_predicts(repo):
    """Only its author edits or deletes a memory, so no two edits meet. Anyone may vote."""
    rng, base = random.Random(1), repo.root.parent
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


def test_a_new_title_against_a_deletion_is_no_conflict(repo):
    memory = repo.memory.add("Text", title="Before")
    merge(repo, lambda: repo.memory.delete(memory.id), lambda: repo.memory.edit(memory.id, title="After"))
    assert repo.texts() == []


def test_a_record_padded_with_a_non_breaking_space_merges_by_id(repo):
    repo.write(repo.patterns, '{"id": "PAT-001", "content": "Before"}\xa0\n')
    merge(repo, lambda: repo.memory.edit("PAT-001", content="After"), lambda: repo.memory.vote("PAT-001", 1))
    assert [(each.content, each.votes.positives) for each in repo.memory.list()] == [("After", 1)]
    repo.memory.delete("PAT-001")
    assert repo.patterns.read_bytes() == b""
