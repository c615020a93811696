"""Which files a memory cites, and when it is stale."""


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
    assert repo.run("doctor").stdout.count("is stale") == repo.memory.prime().text.count("stale)") == 2


def test_a_personal_memory_is_not_stale_while_any_worktree_has_its_file(repo):
    worktree = repo.worktree("loop")
    worktree.write("new.py", "")
    assert not repo.get(worktree.memory.add("About it", files="new.py", scope="personal").id).stale
