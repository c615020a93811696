"""The journal, the archive and the index outlive `git clean -x`, and work with a read-only `.git`."""

import os
import shutil
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.driving import PERSONAL, Folder
from tests.events import Claude

LOCAL = ".ralph/local"
needs_modes = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no read-only folders")


class Sandboxed(Folder):
    def _run(self, command, *arguments, **options):
        # Root may write anywhere, unless it gives that right up.
        without_rights = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
        return super()._run([*without_rights, *command], *arguments, **options)

    def add(self, text):
        return self.json("add", text)["id"]


@contextmanager
def sandbox(folder, read_only=None):
    read_only = read_only or folder.root / ".git"
    subprocess.run(["chmod", "-R", "a-w", read_only], check=True)
    try:
        yield Sandboxed(folder.root)
    finally:
        subprocess.run(["chmod", "-R", "u+w", read_only], check=True)


def archived(folder):
    return [each.memory.content for each in folder.memory.archived()]


def files_with(word, folder):
    return [path for path in folder.root.parent.rglob("*") if path.is_file() and word in path.read_bytes()]


def test_the_archive_outlives_git_clean(repo):
    repo.memory.add("Uncommitted lesson")
    repo.memory.wipe()
    repo.git("clean", "-fdx")
    assert archived(repo) == ["Uncommitted lesson"]
    repo.run("restore", "--last")
    assert (repo.texts(), archived(repo)) == (["Uncommitted lesson"], [])


@needs_modes
def test_only_its_owner_reads_the_archive(repo):
    repo.memory.delete(repo.memory.add("Mine", scope="personal").id)
    [removal] = repo.root.glob(".git/ralph-mem/*-archive/*")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (removal.parent, removal)] == [0o700, 0o600]


def test_any_command_carries_over_an_archive_in_the_personal_folder(folder):
    folder.memory.delete(folder.memory.add("From before").id)
    assert list(folder.root.glob(f"{PERSONAL}/archive/*.jsonl"))
    folder.git("init")
    folder.commit()
    folder.run("list")
    folder.git("clean", "-fdx")
    folder.run("restore", "--last")
    assert folder.texts() == ["From before"]


def test_a_committed_archive_is_read_and_not_moved(folder):
    folder.memory.delete(folder.memory.add("From before").id)
    folder.git("init")
    folder.git("add", "--force", f"{PERSONAL}/archive")
    folder.commit()
    assert archived(folder) == ["From before"]
    assert not folder.git("status", "--porcelain").stdout


@needs_modes
class TestReadOnlyGit:
    def test_journal_and_archive_work_and_are_taken_over(self, repo):
        with sandbox(repo) as inside:
            inside.run("delete", inside.add("Removed inside"))
            before = repo.file.read_bytes()
            inside.add("Thrown away")
            repo.file.write_bytes(before)
            assert "Thrown away" in inside.run("list", "--lost").stdout
            assert "Removed inside" in inside.run("list", "--archived").stdout
            assert "local" not in inside.git("status", "--porcelain", "--untracked-files=all").stdout
        repo.run("list")
        repo.git("clean", "-fdx")
        assert "Thrown away" in repo.run("list", "--lost").stdout
        assert archived(repo) == ["Removed inside"]

    def test_a_move_that_was_cut_short_doubles_nothing(self, repo, tmp_path):
        with sandbox(repo) as inside:
            memory_id = inside.add("Removed inside")
            inside.run("delete", memory_id)
        shutil.copytree(repo.root / LOCAL, tmp_path / "spare")
        events = repo.json("log", memory_id)
        shutil.copytree(tmp_path / "spare", repo.root / LOCAL, dirs_exist_ok=True)
        assert (repo.json("log", memory_id), archived(repo)) == (events, ["Removed inside"])

    def test_what_was_removed_outside_is_restored_inside_once(self, repo):
        for text in ("First", "Second"):
            repo.memory.delete(repo.memory.add(text).id)
        with sandbox(repo) as inside:
            inside.run("restore", "--last")
            assert "Second" not in inside.run("list", "--archived").stdout
        assert (repo.texts(), archived(repo)) == (["Second"], ["First"])

    def test_the_main_checkout_takes_over_from_a_worktree(self, repo):
        worktree = repo.worktree("loop")
        with sandbox(worktree, read_only=repo.root) as inside:
            inside.run("delete", inside.add("Removed in the loop"))
            inside.add("Learnt in the loop")
        repo.run("list")
        repo.git("worktree", "remove", "--force", worktree.root)
        assert "Learnt in the loop" in repo.run("list", "--lost").stdout
        assert archived(repo) == ["Removed in the loop"]

    def test_the_index_is_kept_and_hooks_remember(self, billing):
        billing.memory.add("Amounts in src/billing.py are in cents")
        with sandbox(billing) as inside:
            agent = Claude(inside)
            assert "cents" in agent.read("src/billing.py")
            assert agent.read("src/billing.py") == ""
            [index] = billing.root.glob(f"{LOCAL}/cache/*-index.db")
            assert b"cents" in index.read_bytes()

    @pytest.mark.parametrize("is_inside", [True, False])
    def test_a_purge_leaves_no_copy(self, repo, is_inside):
        repo.memory.add("Another, which git's folder knows")
        (repo.root / "package/.ralph").mkdir(parents=True)
        with sandbox(repo) as inside:
            memory_id = inside.add("The passphrase is marzipan")
            for root in (".", "package"):
                assert "marzipan" in inside.run("--root", root, "search", "marzipan").stdout
            inside.run("delete", memory_id)
            if is_inside:
                inside.run("delete", "--purge", memory_id)
        if not is_inside:
            repo.run("delete", "--purge", memory_id)
        assert files_with(b"marzipan", repo) == []

    def test_a_purge_that_cannot_reach_a_copy_changes_nothing(self, repo):
        memory = repo.memory.add("The passphrase is marzipan")
        with sandbox(repo) as inside:
            assert "nothing was purged" in inside.run("delete", "--purge", memory.id, status=1).stderr
        assert repo.texts() == [memory.content]

    @pytest.mark.parametrize("is_link", [False, True])
    def test_a_tracked_or_linked_folder_is_neither_read_nor_written(self, repo, is_link):
        with sandbox(repo) as inside:
            inside.run("delete", inside.add("Planted"))
        planted = repo.root / LOCAL
        if is_link:
            planted = planted.rename(repo.root.parent / "local")
            (repo.root / LOCAL).symlink_to(planted)
        else:
            repo.git("add", "--force", LOCAL)
        before = Folder(planted).snapshot()
        with sandbox(repo) as inside:
            inside.add("Later")
            assert "Later" in inside.run("search", "later").stdout
            assert inside.json("list", "--archived") == []
        assert archived(repo) == []
        assert Folder(planted).snapshot() == before
