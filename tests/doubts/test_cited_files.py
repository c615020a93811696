"""Which files a memory cites, and when it is stale."""

import pytest

from tests.driving import BILLING, primed
from tests.events import Claude


def move(folder, old, new):
    (folder.root / new).parent.mkdir(exist_ok=True)
    folder.git("mv", old, new)


def test_a_url_is_no_file_to_cite(folder):
    assert "--url" in folder.run("add", "Text", "--file", "https://example.org/a", status=1).stderr


def test_a_memory_is_stale_when_a_file_that_it_cites_is_gone(repo):
    for path in ("src/old.py", "src/kept.py", "named.txt"):
        repo.write(path, "x")
    repo.commit()
    repo.memory.add("Parser lives in `src/old.py:12`.")
    repo.memory.add("Parser notes", files="named.txt")
    for text in (
        "Parser uses src/kept.py and/or node.js, e.g. never/there.py",
        "Parser at https://x.dev/src/old.py too",
    ):
        repo.memory.add(text)
    assert not any(hit.memory.stale for hit in repo.memory.search("parser"))
    repo.git("rm", "src/old.py", "named.txt")
    for _ in range(2):
        assert [hit.memory.stale for hit in repo.memory.search("parser")] == [False, False, True, True]
        repo.commit()
    assert repo.run("tidy").stdout.count("stale:") == repo.memory.prime().text.count("stale)") == 2


def test_a_personal_memory_is_not_stale_while_any_worktree_has_its_file(repo):
    worktree = repo.worktree("loop")
    worktree.write("new.py", "")
    assert not repo.get(worktree.memory.add("About it", files="new.py", scope="personal").id).stale


@pytest.mark.parametrize("is_committed", [True, False], ids=["committed", "staged"])
def test_a_renamed_file_is_followed(billing, is_committed):
    cited = billing.memory.add("Amounts are in cents", files="src/billing.py")
    mentioned = billing.memory.add("Rounding happens once, in src/billing.py")
    billing.commit()
    move(billing, "src/billing.py", "lib/invoices.py")
    if is_committed:
        billing.commit()

    for memory in (cited, mentioned):
        shown = billing.get(memory.id)
        assert (shown.stale, shown.doubts) == (False, ())
        assert "src/billing.py is now lib/invoices.py" in billing.run("show", memory.id).stdout
    assert billing.get(cited.id).files == ("lib/invoices.py",)
    given = billing.run("prime", "--files", "lib/invoices.py").stdout
    assert cited.id in given
    assert mentioned.id in given
    assert billing.memory.tidy(apply=True) == []


def test_a_hook_gives_a_memory_for_the_new_name_of_its_file(billing):
    memory = billing.memory.add("Amounts are in cents", files="src/billing.py")
    claude = Claude(billing)
    assert memory.id in claude.read("src/billing.py")
    move(billing, "src/billing.py", "lib/invoices.py")
    billing.commit()
    assert memory.id in Claude(billing, "later").read("lib/invoices.py")


def test_a_file_is_followed_through_several_renames_to_its_deletion(billing):
    memory = billing.memory.add("Amounts are in cents", files="src/billing.py")
    for old, new in [("src/billing.py", "src/bills.py"), ("src/bills.py", "lib/invoices.py")]:
        move(billing, old, new)
        billing.commit()
    assert billing.get(memory.id).files == ("lib/invoices.py",)
    billing.git("rm", "lib/invoices.py")
    billing.commit()
    assert billing.get(memory.id).doubts == ("src/billing.py is gone",)


def test_a_rename_on_another_branch_counts_only_there(billing):
    memory = billing.memory.add("Amounts are in cents", files="src/billing.py")
    billing.commit()
    billing.git("switch", "-c", "topic")
    move(billing, "src/billing.py", "lib/invoices.py")
    billing.commit()
    assert billing.get(memory.id).files == ("lib/invoices.py",)
    billing.git("switch", "main")
    billing.git("rm", "src/billing.py")
    billing.commit()
    assert billing.get(memory.id).stale


@pytest.mark.parametrize("citation", ["src", "src/", "src/*.py", "src/*.{js,py}", "**/billing.py"])
def test_a_folder_or_a_glob_cites_the_files_in_it(billing, citation):
    memory = billing.memory.add("Amounts are in cents", files=citation)
    assert billing.get(memory.id).doubts == ()
    assert memory.id in Claude(billing).read("src/billing.py")
    assert Claude(billing, "other").read("README.md") == ""
    assert primed(billing, files=["src/billing.py"]) == ["Amounts are in cents"]
    billing.git("rm", "-r", "src")
    billing.commit()
    assert billing.get(memory.id).stale


def test_a_renamed_folder_is_followed(billing):
    memory = billing.memory.add("Amounts are in cents", files="src")
    billing.git("mv", "src", "lib")
    billing.commit()
    assert (billing.get(memory.id).files, billing.get(memory.id).stale) == (("lib",), False)
    assert memory.id in Claude(billing).read("lib/billing.py")


@pytest.mark.parametrize("files", [[], ["build/out.js"]], ids=["mentioned", "cited"])
@pytest.mark.parametrize(
    "text",
    [
        "Never commit build/out.js",
        "Don't check in `build/out.js`, it is generated",
        "build/out.js must not be committed",
        "Never edit or commit build/out.js",
        "build/out.js should never be checked in",
        "build/out.js is generated; never commit it",
        "Keep build/out.js out of git",
        "We removed build/out.js in favour of a bundler",
        "build/out.js no longer exists",
    ],
)
def test_a_memory_is_not_stale_for_being_obeyed(billing, text, files):
    billing.write("build/out.js", "generated")
    billing.commit()
    obeyed = billing.memory.add(text, files=files)
    relying = billing.memory.add("The page loads build/out.js")
    billing.git("rm", "build/out.js")
    billing.commit()
    assert (billing.get(obeyed.id).doubts, billing.get(relying.id).doubts) == ((), ("build/out.js is gone",))


def test_an_ignored_file_is_not_missed(billing):
    billing.write("config/local.toml", "")
    billing.commit()
    cited = billing.memory.add("Holds the port", files="config/local.toml")
    mentioned = billing.memory.add("The port is in config/local.toml")
    billing.git("rm", "config/local.toml")
    billing.write(".gitignore", "config/local.toml\n")
    billing.commit()
    assert billing.get(cited.id).doubts == billing.get(mentioned.id).doubts == ()


def test_a_file_outside_a_sparse_checkout_is_not_missed(billing):
    memories = [
        billing.memory.add(text, files=citation)
        for text, citation in [("Cents", "src/billing.py:1-2"), ("Python only", "src"), ("Typed", "src/*.py")]
    ]
    billing.commit()
    billing.git("sparse-checkout", "set", ".ralph")
    assert not (billing.root / "src").exists()
    assert [billing.get(memory.id).doubts for memory in memories] == [(), (), ()]


def test_a_glob_follows_its_folder(billing):
    memory = billing.memory.add("Amounts are in cents", files="src/*.py")
    billing.git("mv", "src", "lib")
    billing.commit()
    assert (billing.get(memory.id).files, billing.get(memory.id).stale) == (("lib/*.py",), False)


def test_citing_lines_past_the_end_is_pointed_out(billing):
    assert "has only 7 lines" in billing.run("add", "Rounds once", "--file", "src/billing.py:900-901").stderr


def copy_first(folder):
    folder.write("lib/invoices.py", BILLING)
    folder.commit()


def rewrite_elsewhere(folder):
    folder.write("src/billing/__init__.py", "class Bills: ...")


def switch_branch(folder):
    folder.git("switch", "-c", "topic")


def vote_up(folder):
    folder.memory.vote(folder.memory.list()[0].id, 1)


@pytest.mark.parametrize("before_deleting", [copy_first, rewrite_elsewhere, switch_branch, vote_up])
def test_tidy_archives_nothing_for_a_file_that_may_live_on(billing, before_deleting):
    billing.memory.add("Amounts are in cents", files="src/billing.py")
    billing.commit()
    before_deleting(billing)
    billing.git("rm", "src/billing.py")
    billing.commit()
    assert [(each.kind, each.action) for each in billing.memory.tidy(apply=True)] == [("stale", "review")]
    assert billing.texts() == ["Amounts are in cents"]
