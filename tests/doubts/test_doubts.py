"""Doubts from changed lines, names that left the code and votes, and where they are shown."""

import time
from types import SimpleNamespace

import pytest

from ralph_mem.doubts.check import Doubts
from ralph_mem.model import citations
from ralph_mem.project import Patience
from tests.driving import BILLING, Folder, entry, memory_file
from tests.events import Claude

LESSON = "Always call `settle_invoice` before you send the invoice reminder"
GONE = "`settle_invoice` is no longer in the code"
CHANGED = "the lines src/billing.py:1-3 have changed"


def drop_the_name(folder):
    folder.replace("src/billing.py", "settle_invoice", "close_invoice")
    folder.commit()


def commit_on(folder, day):
    moment = f"{day}T12:00:00Z"
    folder.git("add", "--all")
    folder.git("commit", "--message", "work", env={"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment})


@pytest.fixture
def doubted(billing):
    memory = billing.memory.add(LESSON)
    billing.commit()
    drop_the_name(billing)
    return memory


def test_changed_lines_are_a_doubt_but_do_not_make_a_memory_stale(billing):
    memory = billing.memory.add("Rounds once", files="src/billing.py:1-3")
    billing.replace("src/billing.py", "Please pay", "Kindly pay")
    assert billing.get(memory.id).doubts == ()
    billing.replace("src/billing.py", "round(", "int(")
    assert (billing.get(memory.id).doubts, billing.get(memory.id).stale) == ((CHANGED,), False)


@pytest.mark.parametrize(
    "saved",
    [
        "import os\n\n" + BILLING,
        ("import os\n\n" + BILLING).replace("\n", "\r\n"),
        "class Bills:\n\n" + "".join(f"    {line}\n" for line in BILLING.splitlines()),
    ],
    ids=["lower", "crlf", "indented"],
)
def test_lines_that_only_moved_are_shown_where_they_are(billing, saved):
    memory = billing.memory.add("Rounds once", files="src/billing.py:1-3")
    billing.write("src/billing.py", saved)
    assert (billing.get(memory.id).doubts, billing.get(memory.id).files) == ((), ("src/billing.py:3-5",))


def test_lines_that_were_cited_without_a_fingerprint_are_compared_with_the_history(billing):
    billing.write(billing.file, memory_file(entry("aaaa", "Rounds once")))
    billing.write_records({"id": "mem-1772400001-aaaa", "files": ["src/billing.py:1-3"]}, path=billing.side_file)
    billing.commit()
    assert billing.get("mem-1772400001-aaaa").doubts == ()
    billing.replace("src/billing.py", "round(", "int(")
    billing.commit()
    assert billing.get("mem-1772400001-aaaa").doubts == (CHANGED,)


def test_a_name_that_left_the_code_is_a_doubt_until_it_is_back(billing, doubted):
    assert (billing.get(doubted.id).doubts, billing.get(doubted.id).stale) == ((GONE,), False)
    billing.write("lib/old.py", "settle_invoice = None")
    billing.commit()
    assert billing.get(doubted.id).doubts == ()


def test_a_name_that_moved_to_another_file_is_no_doubt_until_it_leaves_that_too(billing):
    memory = billing.memory.add(LESSON)
    billing.commit()
    billing.write("lib/settling.py", "def settle_invoice(): ...")
    drop_the_name(billing)
    assert billing.get(memory.id).doubts == ()
    billing.write("lib/settling.py", "def settle_invoices(): ...")
    billing.write("README.md", "settle_invoice is history")
    billing.commit()
    assert billing.get(memory.id).doubts == (GONE,)


def test_a_name_that_the_code_did_not_have_then_is_no_doubt(billing):
    never = billing.memory.add("Stripe calls this `capture_payment`")
    billing.commit()
    drop_the_name(billing)
    later = billing.memory.add(LESSON)
    assert billing.get(later.id).doubts == ()
    billing.commit()
    assert billing.get(never.id).doubts == billing.get(later.id).doubts == ()


@pytest.mark.parametrize("text", ["Use close_invoice instead of `settle_invoice`", "Never call settle_invoice()."])
def test_a_name_that_the_memory_wants_gone_is_no_doubt(billing, text):
    memory = billing.memory.add(text)
    billing.commit()
    drop_the_name(billing)
    assert billing.get(memory.id).doubts == ()


def test_a_memory_that_git_does_not_track_goes_by_its_date(folder):
    folder.git("init")
    folder.write(".gitignore", ".ralph/\n")
    folder.write("src/billing.py", BILLING)
    commit_on(folder, "2026-03-01")
    folder.replace("src/billing.py", "settle_invoice", "close_invoice")
    commit_on(folder, "2026-04-01")
    before, after = entry("aaaa", LESSON, created="2026-03-15"), entry("bbbb", LESSON + "!", created="2026-04-15")
    folder.write(folder.file, memory_file(before + after))
    assert folder.get("mem-1772400001-aaaa").doubts == (GONE,)
    assert folder.get("mem-1772400001-bbbb").doubts == ()


def test_a_name_in_a_file_outside_a_sparse_checkout_is_still_in_the_code(billing):
    memory = billing.memory.add(LESSON)
    billing.commit()
    billing.write("lib/settling.py", "def settle_invoice(): ...")
    drop_the_name(billing)
    billing.git("sparse-checkout", "set", ".ralph", "src")
    assert billing.get(memory.id).doubts == ()


def test_more_down_votes_than_up_is_a_doubt(billing):
    memory = billing.memory.add(LESSON)
    billing.run("vote", memory.id, "up")
    billing.run("vote", memory.id, "down")
    assert billing.get(memory.id).doubts == ()
    billing.run("vote", memory.id, "down")
    assert billing.get(memory.id).doubts == ("voted down more than up (2 to 1)",)


@pytest.mark.parametrize("command", [["search", "reminder"], ["prime"], ["prime", LESSON], ["list"]])
def test_the_reason_is_shown_with_the_memory(billing, doubted, command):
    assert f"may be out of date: {GONE}" in billing.run(*command).stdout
    assert GONE in billing.run(*command, "--format", "json").stdout


def test_show_and_the_hooks_give_the_reason(billing, doubted):
    assert GONE in billing.run("show", doubted.id).stdout
    assert f"may be out of date: {GONE}" in Claude(billing).prompt("why call settle_invoice before the reminder?")


def test_a_doubted_memory_ranks_below_its_equal(billing):
    sound = billing.days_ago(1).add("Retry the webhook around `send_reminder`")
    shaky = billing.memory.add("Retry the webhook around `settle_invoice`")
    billing.commit()
    assert [hit.memory.id for hit in billing.memory.search("retry webhook")] == [shaky.id, sound.id]
    drop_the_name(billing)
    assert [hit.memory.id for hit in billing.memory.search("retry webhook")] == [sound.id, shaky.id]


def test_a_shallow_clone_has_no_doubt_until_it_has_the_history(billing, doubted, tmp_path):
    billing.git("clone", "--depth", "1", billing.root.as_uri(), str(tmp_path / "shallow"))
    clone = Folder(tmp_path / "shallow")
    assert clone.get(doubted.id).doubts == ()
    clone.git("fetch", "--unshallow")
    assert clone.get(doubted.id).doubts == (GONE,)


def test_without_git_only_cited_files_and_lines_are_checked(folder):
    folder.write("src/billing.py", BILLING)
    named = folder.memory.add(LESSON)
    cited = folder.memory.add("Rounds once", files="src/billing.py:1-3")
    folder.replace("src/billing.py", "settle_invoice", "close_invoice")
    assert (folder.get(named.id).doubts, folder.get(cited.id).doubts) == ((), (CHANGED,))


def test_checks_that_run_out_of_time_give_no_doubt_and_are_left_for_later(billing, doubted):
    project = billing.memory._project(SimpleNamespace(deadline=time.monotonic))
    hurried = Doubts(project)
    assert (hurried.checked(doubted).doubts, hurried.is_complete) == ((), False)
    assert Doubts(billing.memory._project(Patience.THOROUGH)).checked(doubted).doubts == (GONE,)
    assert Doubts(project).checked(doubted).doubts == (GONE,)


def test_a_rewritten_history_is_read_afresh(billing, doubted):
    assert billing.get(doubted.id).doubts == (GONE,)
    billing.git("reset", "--hard", "HEAD~")
    assert billing.get(doubted.id).doubts == ()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Call `flush` and reset(), then RetryPolicy.max_tries", ["flush", "reset", "RetryPolicy", "max_tries"]),
        ("Plain words, HTTP and Python", []),
        ("See src/old_parser.py, old_parser.py and --dry_run", []),
    ],
)
def test_which_words_are_names(text, names):
    assert citations.names_in(text) == names


def test_a_verification_of_changed_lines_survives_a_merge_with_their_move(billing):
    memory = billing.memory.add("Reminds politely", files="src/billing.py:6-7")
    billing.commit()
    topic = billing.worktree("topic")
    topic.replace("src/billing.py", "Please", "Kindly")
    billing.write("src/billing.py", "import os\n" + BILLING)
    for side in (topic, billing):
        side.memory.verify(memory.id)
        side.commit()
    billing.git("merge", "topic")
    assert (billing.get(memory.id).doubts, billing.get(memory.id).files) == ((), ("src/billing.py:7-8",))
