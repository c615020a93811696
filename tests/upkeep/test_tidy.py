"""What tidy proposes and applies."""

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
        6,
    )


def test_tidy_keeps_a_valid_copy_and_heeds_no_private_superseder(folder):
    for name in ("a.py", "b.py"):
        folder.write(name, "x = 1\n")
        folder.memory.add("Same", "snippet", files=f"{name}:1")
    folder.memory.add("My way", scope="personal", supersedes=folder.memory.add("The team's way").id)
    (folder.root / "b.py").unlink()
    assert [proposal.memory.files for proposal in folder.memory.tidy() if proposal.action == "archive"] == [("b.py:1",)]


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
