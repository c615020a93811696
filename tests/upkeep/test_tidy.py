"""What tidy proposes and applies."""

import os
import pty
import subprocess

import pytest

from tests.driving import entry, memory_file


def test_tidy_proposes_then_applies_and_never_merges_lookalikes(folder):
    log = "failure: cmd={}, exit=1, error={}".format
    alike = "When the shell says that {} is not found, check that the virtual environment is active".format
    entries = [
        entry("a001", "Twice", "x"),
        entry("a002", "Twice", "y"),
        entry("a003", alike("python")),
        entry("a004", alike("pytest")),
    ]
    entries += [entry("b001", log("ls gone", "missing")), entry("b002", log("ls pinned", "x"), "foundational")]
    entries += [entry(f"c00{n}", log("fmt --check", f"diff{n} in{n} file{n}")) for n in range(3)]
    folder.write(folder.file, memory_file("".join(entries) + entry("d001", "Wrong") + entry("d002", "Outdated")))
    folder.memory.add(log("make", "fresh"))
    folder.memory.add("Newer", supersedes="d002")
    for name in ("d001", "d001", "a002"):
        folder.memory.vote(name, 1 if name == "a002" else -1)
    before = folder.file.read_bytes()
    assert {each["id"][-4:]: each["kind"] for each in folder.json("tidy")} == {
        "a002": "repeat",
        "a004": "near-duplicate",
        "d001": "contradicted",
        "d002": "superseded",
        **dict.fromkeys(["b001", "c001", "c002"], "failure-log"),
    }
    assert folder.file.read_bytes() == before
    folder.run("tidy", "--apply")
    assert {alike("python"), alike("pytest")} <= set(folder.texts())
    assert (folder.get("a001").tags, folder.get("a001").votes.positives, len(folder.memory.archived())) == (
        ("x", "y"),
        1,
        5,
    )


def test_tidy_keeps_a_valid_copy_and_heeds_no_private_superseder(repo):
    for name in ("a.py", "b.py"):
        repo.write(name, "x = 1\n")
        repo.memory.add("Same", "snippet", files=f"{name}:1")
    repo.memory.add("My way", scope="personal", supersedes=repo.memory.add("The team's way").id)
    repo.commit()
    (repo.root / "b.py").unlink()
    repo.commit()
    assert [proposal.memory.files for proposal in repo.memory.tidy() if proposal.action == "archive"] == [("b.py:1",)]


def test_tidy_sends_a_bullet_typed_twice_to_doctor(folder):
    folder.write(folder.file, "- Use tabs\n- Use tabs\n")
    assert [proposal.reason for proposal in folder.memory.tidy()] == ["shares its id; run `ralph-mem doctor --fix`"]


def test_tidy_lists_a_correction_for_review_and_names_the_newer(folder):
    older = folder.memory.add("Sign the release tags")
    newer = folder.memory.add("Do not sign the release tags")
    folder.memory.add("Sign up for the release call on Mondays")
    [proposal] = folder.json("tidy", "--apply")
    assert (proposal["id"], proposal["kind"], proposal["action"]) == (older.id, "disagreement", "review")
    assert proposal["reason"] == f"disagrees with {newer.id}, which is newer"
    assert len(folder.texts()) == 3


def test_gc_counts_a_near_duplicate_as_redundant_but_not_a_correction(folder):
    text = "The report builder reads from the {} replica and writes its files to shared storage{}".format
    for content in (text("eastern", ""), text("western", ""), text("western", " nightly")):
        folder.memory.add(content, "fact")
    reasons = {each["content"]: each["reason"] for each in folder.json("gc", "--dry-run", "--keep", "0", "-t", "fact")}
    assert len(reasons) == 3
    assert [content for content in reasons if "nearly repeats" in reasons[content]] == [text("western", "")]


def actions(folder, *arguments):
    return {each["content"]: each["action"] for each in folder.json("tidy", *arguments)}


def test_a_doubt_is_for_review_unless_every_cited_file_is_gone_for_good(repo):
    for name in ("deleted", "kept", "renamed", "unsaved"):
        repo.write(f"{name}.py", f"def {name}_function():\n    return '{name}'\n")
    repo.commit()
    for text, files in {
        "Gone": ["deleted.py"],
        "Half": ["deleted.py", "kept.py"],
        "Moved": ["renamed.py"],
        "Uncommitted": ["unsaved.py"],
        "Call `deleted_function`": [],
    }.items():
        repo.memory.add(text, files=files)
    repo.memory.add("Pinned", tags="foundational", files="deleted.py")
    repo.commit()
    repo.git("rm", "deleted.py")
    repo.git("mv", "renamed.py", "other.py")
    repo.commit()
    (repo.root / "unsaved.py").unlink()
    for_review = dict.fromkeys(["Half", "Uncommitted", "Call `deleted_function`", "Pinned"], "review")
    assert actions(repo, "--apply") == {"Gone": "archive", **for_review}
    assert [item.memory.content for item in repo.memory.archived()] == ["Gone"]


def test_ids_apply_only_some_proposals(repo):
    logs = [entry(f"a00{number}", f"failure: cmd=make {number}, exit=1, error=red") for number in (1, 2)]
    repo.write(repo.file, memory_file("".join(logs) + entry("b001", "Doubted") + entry("c001", "Sound")))
    repo.memory.vote("b001", -1)
    assert "no proposal" in repo.run("tidy", "--apply", "a001", "c001", status=1).stderr
    assert len(repo.json("tidy", "a001")) == 1
    assert repo.memory.archived() == []
    assert "b001 is only for review" in repo.run("tidy", "--apply", "a001", "b001").stderr
    assert [item.memory.id[-4:] for item in repo.memory.archived()] == ["a001"]


def answered(folder, answers):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answers.encode())
    done = subprocess.run(["ralph-mem", "tidy", "-i"], cwd=folder.root, stdin=terminal, capture_output=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    return done


def test_in_a_terminal_the_proposals_are_gone_through_one_by_one(repo):
    texts = ["Archive me", "Verify that", "Keep this", "Take it too", "Quit here", "Never asked"]
    for age, text in enumerate(texts):
        repo.memory.vote(repo.days_ago(age).add(text).id, -1)
    assert "needs a terminal" in repo.run("tidy", "-i", status=2).stderr
    end_of_input = "\x04"
    assert answered(repo, f"a\n{end_of_input}").returncode != 0
    assert repo.memory.archived() == []

    done = answered(repo, "a\nwhat\nv\n\narchive\nq\n")
    assert (done.returncode, b"Never asked" in done.stderr) == (0, False)
    assert sorted(actions(repo)) == ["Keep this", "Never asked", "Quit here"]
    assert sorted(memory.content for memory in repo.memory.restore()) == ["Archive me", "Take it too"]


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("failure: cmd=cargo test, exit=1, error=cargo not found, use nix develop", None),
        ("failure: cmd=just ci, exit=127, error='no just', next=enter the dev shell", None),
        ("failure: cmd=gh pr view -j, exit=1, error='unknown flag -j', next=pass --json", None),
        ("failure: cmd=npm test --ci, exit=1, error='hangs', next=run npm test without --ci", None),
        ("failure: cmd=ls docs, exit=2, error='no docs folder', next=use the wiki", "review"),
        ("failure: cmd=pytest, exit=1, error='unknown option --dump', next=implement --dump", "review"),
        ("failure: cmd=pytest -k total, exit=1, error='expected 3, got 2', next=fix the rounding", "archive"),
        ("failure: cmd=cat a.txt, exit=1, error='a.txt not found', next=create it", "archive"),
        ("failure: cmd=make e2e, exit=1, error='old assets', next=kill the preview server first", "review"),
        ("Step 4 complete: all 31 tests pass, lint clean.", "archive"),
        ("Added a retry wrapper to the uploader and wired it into the CLI", "review"),
        ("CartView refactored to use the new tokens", "review"),
        ("Added a retry wrapper, because the bucket drops one upload in ten", None),
        ("Added files are ignored until the watcher restarts", None),
        ("The schema is updated with each release", None),
        ("A task is only done when all tests pass", None),
        ("Before a task is done, all tests pass", None),
        ("Definition of done: all tests pass and lint is clean", None),
    ],
)
def test_lessons_are_spared_and_what_is_unsure_is_for_review(repo, text, action):
    repo.days_ago(40).add(text)
    assert actions(repo).get(text) == action
