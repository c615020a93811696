"""Search, prime, staleness and the index."""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import time

import pytest

from tests.driving import entry, memory_file


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("The login tests timed out on CI", "why does the login test time out"),
        ("Call parseHTTPResponse first", "http response parsing"),
        ("Set max_retry_count low", "maxRetryCount"),
        ("See src/billing/invoice.py", "invoices"),
        ("寸法はミリメートルで指定する", "寸法の単位"),
        ("数据库连接超时", "库"),
        ("Größe des Cafés", "grosse cafe\u0301s"),
        ("Run pytest with -x", "ytes"),
    ],
)
def test_search_finds_by_words_and_their_parts(folder, text, query):
    for each in ("Unrelated advice about gardens", text, "Something else entirely"):
        folder.memory.add(each)
    assert folder.found(query) == [text]


def test_tags_titles_and_cited_files_count(folder):
    folder.write("src/ledger.py", "")
    folder.memory.add("Text", tags="docker", title="Networking", files="src/ledger.py")
    assert folder.found("docker") == folder.found("network") == folder.found("ledger") == ["Text"]


def test_in_a_small_file_more_matching_words_rank_higher(folder):
    for text in ("Login test timeout", "Login test data", "Flaky"):
        folder.memory.add(text)
    assert folder.found("flaky login test timeout")[0] == "Login test timeout"


@pytest.mark.parametrize(
    "query", ['"', "a AND", "NOT OR", "x:y*", "-", "(", "^", "\0", "NEAR(a b)", "\udc80", "é " * 50_000], ids=range(11)
)
def test_any_query_is_safe(folder, query):
    folder.memory.add("Needle")
    assert folder.found(f"{query} needle") == ["Needle"]
    assert folder.found(query) == []


def test_all_includes_every_substring_match_and_exact_nothing_else(folder):
    for text in ("Run pytest", "Test early", "Testing, testing", "A contest"):
        folder.memory.add(text)
    assert len(folder.found("test")) == 2
    assert len(folder.json("search", "test", "--all")) == 4
    assert folder.found("st ear", exact=True) == ["Test early"]
    assert len(folder.json("search", "test", "--limit", "1")) == 1


def test_votes_and_age_multiply_the_score(folder):
    old = folder.days_ago(400)
    ids = {name: old.add(f"Cache {name}").id for name in ("plain", "liked", "wrong")}
    old.add("Cache fixed", tags="foundational")
    folder.memory.add("Cache fresh")
    folder.memory.vote(ids["liked"], 1)
    folder.memory.vote(ids["wrong"], -1)
    hits = folder.json("search", "cache", "--explain")
    assert [hit["content"] for hit in hits] == [
        "Cache liked",
        "Cache fresh",
        "Cache fixed",
        "Cache plain",
        "Cache wrong",
    ]
    assert hits[3]["score"] == pytest.approx(hits[3]["explain"]["relevance"] * hits[3]["explain"]["recency"], abs=1e-3)
    assert [hit["explain"]["recency"] for hit in hits if hit["content"] == "Cache fixed"] == [1]


def primed(folder, *arguments, **options):
    return [memory.content for memory in folder.memory.prime(*arguments, **options).memories]


def test_prime_gives_pins_then_matches_and_no_filler_or_near_duplicates(folder):
    memory = folder.memory
    for ending in ("clock", "clock again"):
        memory.add(f"The flaky login test needs a frozen {ending}")
    memory.add("Invoices are rounded half up")
    memory.add("Never push to main", "context", "foundational")
    pin, match = primed(folder, "fix the flaky login test", budget=2000)
    assert (pin, match[:15]) == ("Never push to main", "The flaky login")
    text = memory.prime("fix the flaky login test").text
    assert text.index("Never push") < text.index("flaky")
    assert len(primed(folder)) == 4


def test_prime_without_a_task_goes_by_value(folder):
    log = "failure: cmd=make dist, exit=2, error=no such target"
    folder.memory.add(log, "fix")
    folder.memory.vote(folder.days_ago(200).add("Validated").id, 1)
    folder.days_ago(200).add("Old")
    folder.memory.add("Recent", "decision")
    folder.memory.emit_session("Earlier session")
    folder.memory.emit_session("Latest session")
    folder.memory.emit_calibration("S1", actual=5)
    order = primed(folder, budget=2000)
    assert (order[0], set(order[1:3]), order[3:]) == ("Latest session", {"Validated", "Recent"}, ["Old", log])
    assert primed(folder, "make dist has no such target") == [log]


def test_prime_weighs_named_and_changed_files(repo):
    repo.write("src/auth.py", "")
    repo.commit()
    for text in ("src/auth.py caches keys", "Auth is by token", "Unrelated"):
        repo.memory.add(text)
    assert [each["content"] for each in repo.json("prime", "--files", "x.py", "src/auth.py")][:1] == [
        "src/auth.py caches keys"
    ]
    assert primed(repo, changed=True, budget=100, hubs=False) != []
    repo.write("src/auth.py", "changed")
    assert primed(repo, changed=True)[0] == "src/auth.py caches keys"
    assert "Unrelated" not in primed(repo, changed=True)


def test_a_cut_says_how_many_were_left_out(folder):
    folder.write(
        folder.file, memory_file("".join(entry(f"{n:04x}", f"第{n}条 word{n} other{n} 🌱") for n in range(30)))
    )
    markdown = folder.run("prime", "--budget", "100").stdout
    assert len(markdown.encode()) <= 400
    assert markdown.endswith(f"<!-- truncated: {30 - markdown.count('###')} more left out -->\n")
    as_json = folder.run("prime", "--budget", "100", "--format", "json")
    assert f"{30 - len(json.loads(as_json.stdout))} more" in as_json.stderr
    tiny = folder.run("prime", "--budget", "1")
    assert (tiny.stdout, "30 more" in tiny.stderr) == ("", True)


def test_superseding_retires_and_a_close_memory_is_named(folder):
    old = folder.memory.add("Deploy with the blue green script")
    assert old.id in folder.run("add", "Deploy with the new blue green script", "--scope", "global").stderr
    folder.run("add", "Deploy by canary", "--supersedes", old.id)
    assert old.content not in folder.found("deploy") + primed(folder)
    assert old.content in folder.texts()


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


def test_an_edit_that_keeps_size_and_mtime_is_noticed(repo):
    repo.memory.add("Use port apple")
    time.sleep(0.05)
    assert repo.found("apple")
    before = repo.file.stat()
    with repo.file.open("r+b") as file:
        file.write(repo.file.read_bytes().replace(b"apple", b"melon"))
    os.utime(repo.file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (repo.found("apple"), repo.found("melon")) == ([], ["Use port melon"])


@pytest.mark.parametrize("trouble", ["garbage", "truncated", "version", "tables", "locked", "folder"])
def test_the_answers_are_the_same_whatever_befalls_the_index(repo, trouble):
    for text in ("Retry reads", "Retry writes twice"):
        repo.memory.add(text)
    expected = repo.memory.search("retry reads")
    [index] = repo.root.glob(".git/ralph-mem/cache/*index.db")
    other = sqlite3.connect(index, isolation_level=None)
    statement = {"version": "PRAGMA user_version = 999", "tables": "DROP TABLE words", "locked": "BEGIN EXCLUSIVE"}
    if trouble in statement:
        other.execute(statement[trouble])
    elif trouble == "folder":
        index.unlink()
        index.mkdir()
    else:
        index.write_bytes(b"garbage" * 999 if trouble == "garbage" else index.read_bytes()[:9000])
    assert repo.memory.search("retry reads") == expected
    other.close()


def test_an_index_kept_up_by_pages_answers_as_a_new_one_does(repo):
    rng, words = random.Random(7), [f"word{number}" for number in range(12)]
    entries = [entry(f"{n:02x}{'00' if n % 9 == 0 else '11'}", " ".join(rng.sample(words, 3))) for n in range(150)]
    repo.write(repo.file, memory_file("".join(entries[:100]), fixes="".join(entries[100:])))
    for step in range(25):
        chosen = rng.choice(repo.memory.list()).id
        rng.choice(
            [
                lambda name: repo.memory.delete(name),
                lambda name: repo.memory.edit(name, content=rng.choice(words), memory_type="decision"),
                lambda name: repo.memory.edit(name, title=rng.choice(words)),
                lambda name: repo.memory.vote(name, 1),
                lambda name: repo.memory.pattern_add(f"{rng.choice(words)} {name}"),
            ]
        )(chosen)
        if step % 8 == 0:
            warm = repo.memory.list(), [repo.memory.search(word) for word in words]
            next(repo.root.glob(".git/ralph-mem/cache/*index.db")).unlink()
            assert (repo.memory.list(), [repo.memory.search(word) for word in words]) == warm


@pytest.mark.parametrize("arguments", ["search lesson", "prime lesson --budget 100", "--help"])
def test_reading_imports_no_heavy_module(repo, arguments):
    repo.memory.vote(repo.memory.add("Lesson").id, 1)
    command = [sys.executable, "-X", "importtime", "-m", "ralph_mem", *arguments.split()]
    report = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=True).stderr
    heavy = {"filelock", "yaml", "frontmatter", "tomlkit", "markdown_it", "mcp", "numpy", "onnxruntime", "asyncio"}
    imported = set(re.findall(r"\| +(\w+)", report))
    assert "click" in imported
    assert not heavy & imported


def test_without_the_extra_the_flag_says_how_to_install_it(folder):
    missing = folder.write("missing/onnxruntime.py", "raise ImportError").parent
    refused = folder.run("search", "x", "--semantic", env={"PYTHONPATH": str(missing)}, status=1)
    assert 'pip install ".[semantic]"' in refused.stderr


@pytest.mark.skipif("RALPH_MEM_MODEL" not in os.environ, reason="RALPH_MEM_MODEL does not name the model's folder")
def test_semantic_search_finds_what_shares_no_word(repo):
    pytest.importorskip("onnxruntime")
    for text in ("The automobile will not start in cold weather", "Invoices are rounded half up"):
        repo.memory.add(text)
    assert repo.found("car trouble") == []
    repo.memory.config_set("semantic_model", os.environ["RALPH_MEM_MODEL"])
    repo.memory.config_set("semantic", True)
    first = repo.memory.search("car trouble")
    assert [hit.memory.content[:14] for hit in first] == ["The automobile"]
    next(repo.root.glob(".git/ralph-mem/cache/*vectors.db")).write_bytes(b"garbage" * 999)
    assert repo.memory.search("car trouble") == first


def test_saying_a_superseded_text_again_makes_it_current(folder):
    tabs = folder.memory.add("Indent with tabs")
    spaces = folder.memory.add("Indent with spaces", supersedes=tabs.id)
    folder.memory.add("Indent with tabs", supersedes=spaces.id)
    assert folder.found("indent") == ["Indent with tabs"]


def test_a_log_that_shares_a_word_or_two_with_the_task_is_not_filler(folder):
    folder.memory.add("failure: cmd=cargo test, exit=1, error=add the mode flag")
    assert primed(folder, "add a dark mode toggle to the website") == []


def test_a_query_may_look_like_a_short_option(folder):
    folder.memory.add("Build with -Werror")
    assert len(folder.json("search", "-Werror", "-tpattern")) == 1
