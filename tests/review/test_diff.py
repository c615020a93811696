"""Reviewing what changed since a commit."""

import pytest

from ralph_mem.review.word_diff import changed_words
from tests.branches import diverge
from tests.cloning import cloned
from tests.driving import Folder


def test_diff_lists_each_kind_of_change(repo):
    memory = repo.memory
    changed, voted, removed = memory.add("Changed", "note"), memory.add("Voted"), memory.pattern_add("Removed")
    memory.vote(memory.add("Untouched").id, 1)
    repo.commit()
    memory.edit(changed.id, tags="new")
    memory.vote(voted.id, 1)
    memory.delete(removed.id)
    memory.add("Added <img> @team")
    memory.add("Private", scope="personal")
    assert [(each["change"], each["content"].split()[0]) for each in repo.json("diff")] == [
        (word.lower(), word) for word in ("Added", "Changed", "Voted", "Removed")
    ]
    repo.commit()
    assert "(pattern): `Added <img> @team`" in repo.run("diff", "HEAD~", "--format", "markdown").stdout
    assert "Revision not found" in repo.run("diff", "nope", status=1).stderr


def test_diff_lists_what_the_branchs_code_put_in_doubt_and_then_its_verification(repo):
    repo.write("billing.py", "def settle_invoice(): ...\ndef send_reminder(): ...\ndef close_ledger(): ...\n")
    repo.commit()
    outdated = repo.memory.add("Always call `settle_invoice` first")
    repo.memory.add("`send_reminder` is slow")
    repo.memory.add("`close_ledger` is final")
    repo.commit()
    repo.replace("billing.py", "send_reminder", "remind")
    repo.commit()
    repo.git("branch", "work")
    repo.replace("billing.py", "close_ledger", "close")
    repo.commit()
    repo.git("switch", "work")
    repo.replace("billing.py", "settle_invoice", "settle")
    repo.commit()
    reason = "`settle_invoice` is no longer in the code"
    [found] = repo.json("diff", "main")
    assert (found["change"], found["id"], found["doubts"]) == ("doubted", outdated.id, [reason])
    assert reason in repo.run("diff", "main").stdout
    markdown = repo.run("diff", "main", "--format", "markdown").stdout
    assert "### Doubted" in markdown
    assert f"  - `` {reason} ``" in markdown
    repo.memory.verify(outdated.id)
    assert [each["change"] for each in repo.json("diff", "main")] == ["verified"]


def test_a_verification_that_follows_a_rename_is_no_edit(repo):
    repo.write("old.py", "x = 1\n")
    memory = repo.memory.add("About x", "note", files="old.py:1")
    repo.commit()
    repo.git("mv", "old.py", "new.py")
    repo.commit()
    repo.memory.verify(memory.id)
    assert [(each["change"], each["files"]) for each in repo.json("diff")] == [("verified", ["new.py:1"])]


def changes(repo, *arguments):
    return [(each["change"], each["content"]) for each in repo.json("diff", *arguments)]


def test_diff_starts_at_the_merge_base_and_a_range_needs_no_checkout(repo):
    diverge(repo, lambda: repo.memory.add("On main"), lambda: repo.memory.add("On the branch"))
    repo.memory.add("Not committed")
    assert changes(repo, "main...other") == changes(repo, "...other") == [("added", "On the branch")]
    assert changes(repo, "main..other") == [("added", "On the branch"), ("removed", "On main")]
    assert changes(repo, "other") == [("added", "Not committed"), ("added", "On main")]
    assert "Revision not found: nope" in repo.run("diff", "main...nope", status=1).stderr


def test_a_shallow_clone_says_that_it_lacks_the_merge_base(repo):
    diverge(repo, lambda: repo.memory.add("On main"), lambda: repo.memory.add("On the branch"))
    clone = cloned(repo, "--depth=1", "--no-single-branch")
    assert "git fetch --unshallow" in clone.run("diff", "origin/other").stderr


def test_diff_shows_pins_supersessions_links_and_words(repo):
    old, edited = repo.memory.add("Money is a float"), repo.memory.add("Retry the upload three times")
    repo.commit()
    repo.memory.add("Money is in cents", tags="foundational", supersedes=old.id)
    repo.memory.edit(edited.id, content="Retry the upload five times", tags="foundational,net")
    repo.memory.link(edited.id, old.id, why="see <b>@team")
    below = [line.strip() for line in repo.run("diff").stdout.splitlines() if line.startswith("  ")]
    assert below == [
        "pinned",
        f"supersedes {old.id} Money is a float",
        "text: Retry the upload [-three-] {+five+} times",
        "pinned",
        "tagged net",
        f"linked to {old.id} Money is a float (see <b>@team)",
    ]
    markdown = repo.run("diff", "--format", "markdown").stdout
    assert f"  - linked to `{old.id} Money is a float (see <b>@team)`" in markdown
    assert [edit["part"] for edit in repo.json("diff")[1]["edits"]] == ["text", "pin", "tag", "link"]


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_votes_share_one_line_and_reasons_follow(repo, format):
    good, bad = repo.memory.add("Good"), repo.memory.add("Bad")
    repo.commit()
    repo.memory.vote(good.id, 1)
    repo.memory.vote(good.id, 1)
    repo.memory.vote(bad.id, -1, why="the flag is gone")
    shown = repo.run("diff", "--format", format).stdout.replace("`", "")
    assert f"{bad.id} (+1 down), {good.id} (+2 up)\n" in shown
    assert f"{bad.id} (Bad) down: the flag is gone" in shown


def test_a_change_of_id_is_one_change(repo):
    pattern = repo.memory.pattern_add("Kept text")
    repo.commit()
    moved = repo.memory.edit(pattern.id, memory_type="fix")
    [found] = repo.json("diff")
    assert (found["change"], found["before"]["id"], found["id"]) == ("changed", pattern.id, moved.id)


@pytest.mark.parametrize("subfolder", [".", "service"])
def test_history_is_read_through_a_filter_that_changes_sizes(folder, subfolder):
    folder.git("init")
    folder.git("config", "filter.sealed.clean", "gzip -n")
    folder.git("config", "filter.sealed.smudge", "gzip -d")
    folder.write(f"{subfolder}/.gitattributes", ".ralph/agent/** filter=sealed\n")
    project = Folder(folder.root / subfolder)
    kept, _ = project.memory.add("Sealed"), project.memory.add("A note", "note")
    folder.commit()
    project.memory.edit(kept.id, content="Still sealed")
    folder.commit()
    assert [each.change for each in project.memory.diff("HEAD~")] == ["changed"]
    assert [each.difference.memory.content for each in project.memory.log(kept.id)] == ["Sealed", "Still sealed"]


def test_a_file_whose_filter_is_missing_is_named(repo):
    repo.write(repo.file, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 3\n")
    repo.commit()
    assert "does not run Git LFS" in repo.run("diff", "HEAD~..HEAD").stderr


def test_an_ignored_file_is_left_out_and_an_untracked_one_is_named(folder):
    folder.git("init")
    folder.commit()
    folder.memory.add("Lesson")
    assert "does not track .ralph/agent/memories.md" in folder.run("diff").stderr
    assert changes(folder) == [("added", "Lesson")]
    folder.write(".gitignore", ".ralph/\n")
    assert "is ignored by git" in folder.run("diff").stderr
    assert changes(folder) == []


def test_a_symlinks_target_in_the_repository_is_what_is_compared(folder):
    folder.git("init")
    folder.write("docs/memories.md", "# Memories\n")
    folder.file.parent.mkdir(parents=True)
    folder.file.symlink_to("../../docs/memories.md")
    folder.memory.add("Old")
    folder.commit()
    folder.memory.add("New")
    assert changes(folder) == [("added", "New")]


def test_what_a_sparse_checkout_lacks_is_not_removed(repo):
    repo.memory.add("Lesson")
    repo.commit()
    repo.git("sparse-checkout", "set", "src")
    assert repo.memory.diff() == []


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("a b", "a  b\n", ""),
        ("a", "a a", "a {+a+}"),
        ("use tabs", "never use", "{+never+} use [-tabs-]"),
        ("w " * 50 + "x" + " w" * 50, "w " * 50 + "y" + " w" * 50, "… w w w w w w [-x-] {+y+} w w w w w w …"),
    ],
)
def test_changed_words(old, new, shown):
    assert changed_words(old, new) == shown


def test_all_lines_of_extras_about_one_memory_count(repo):
    memory = repo.memory.add("Lesson")
    repo.commit()
    lines = [f'{{"id": "{memory.id}", "url": "https://example.org"}}', f'{{"id": "{memory.id}", "title": "Title"}}']
    repo.write(".ralph/agent/memories.meta.jsonl", "\n".join(lines) + "\n")
    [difference] = repo.memory.diff()
    assert (difference.memory.url, difference.memory.title) == ("https://example.org", "Title")
