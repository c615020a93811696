"""The data in the HTML page."""

import json
import re
from html import unescape

import pytest

from ralph_mem.model.memory import Memory
from ralph_mem.review.html import Renderer
from tests.driving import Folder


def page(folder, *options):
    with open(folder.json("view", *options)["path"], encoding="utf-8") as file:
        return json.loads(re.search(r'application/json"[^>]*>(.*?)</script>', file.read(), re.DOTALL)[1])


def by_id(data):
    return {memory["id"]: memory for memory in data["memories"]}


def rendered(text, memory_type="note"):
    return Renderer().html(Memory.new(memory_type, text), {})


def as_read(html):
    return unescape(re.sub("<[^>]*>", "", html)).strip()


def commit_as(folder, author):
    folder.git("add", "--all")
    folder.git("commit", "--message", "work", f"--author={author} <someone@example.invalid>")


@pytest.mark.parametrize(
    "text",
    [
        "__init__.py and _private_ and ~~x~~",
        "**/*.ts, src/**/test/**, *test* and f(**args, **more) or 2**3**4",
        "a * b * c",
        "C:\\dir\\*.txt, \\\\server\\_x and a last \\\nline",
        "&amp; <b> <https://x.invalid> handlers[0](https://x.invalid) [a](javascript:b)",
        ">>> 1\n>= 2",
        "[a]: https://x.invalid\n[a]",
        "a | b\n--|--\n1 | 2 | 3",
    ],
)
def test_a_note_reads_as_typed(text):
    assert as_read(rendered(text)) == text


def test_markdown_is_rendered_only_where_it_is_safe():
    html = rendered("# Top\n\n**Use `a`**, [docs](https://x.invalid/a_b)\n\n3. c\n7. d\n\na | b\n--|--\n1 | 2")
    for part in ("<h1>", "<strong>Use <code>a</code></strong>", 'href="https://x.invalid/a_b"', 'value="7"', "<td>2"):
        assert part in html
    assert rendered("- old\n+ new") is None
    assert rendered("- " * 30 + "deep") is None
    assert rendered("**a** `b`", "fix") is None
    snippet = rendered("# **a** `b`\n\n```py\n<c>\n```", "snippet")
    assert snippet.endswith("># **a** `b`</p><pre><code>&lt;c&gt;</code></pre>")


def test_html_grows_in_step_with_the_text():
    link = f"[a]: https://x.invalid/{'x' * 24_000}\n\n" + "[a] " * 6000
    table = "a|" * 5000 + "\n" + "-|" * 5000 + "\n" + "b\n" * 10_000
    for text in (link, table):
        assert len(rendered(text)) < 4 * len(text)


def test_the_review(folder):
    add = folder.days_ago(30).add
    title = add("Body", "note", title="Soil & health").id
    note = folder.memory.add("See [[soil & health]] and [[nothing]]", "note", title="Other").id
    old = add("Always run the migrations before the deploy to staging").id
    new = folder.days_ago(20).add("Never run the migrations before the deploy to staging").id
    first = add("The billing service rounds all invoice amounts to whole cents before it sends them").id
    second = folder.days_ago(20).add("The billing service rounds all invoice amounts to whole cents before it sends")
    retired = add("Use tabs").id
    successor = add("Indent with four spaces", supersedes=retired).id
    for memory_id in (title, retired):
        folder.run("vote", memory_id, "down", "--why", "wrong")
    data = page(folder)
    assert data["review"] == {
        "doubted": [title],
        "down_voted": [title],
        "repeats": [[second.id, first]],
        "contradictions": [[new, old]],
        "new": [note],
        "lost": [],
    }
    memories = by_id(data)
    assert memories[retired]["superseded_by"] == [successor]
    assert memories[title]["ballots"][0]["why"] == "wrong"
    assert memories[note]["references"] == {"[[soil & health]]": title}
    assert f'<a data-memory="{title}">soil &amp; health</a> and [[nothing]]' in memories[note]["html"]
    assert data["edges"] == [[note, title, None]]


def test_who_added_a_memory_outlasts_edits_and_folds(repo):
    memory = repo.memory
    repo.write(repo.file, "# Memories\n\n## Patterns\n\n- Written by hand\n")
    memory.config_set("pull_requests", True)
    memory.add("An entry")
    memory.add("A note", "note", title="Title")
    memory.pattern_add("A record")
    commit_as(repo, "first")
    repo.run("fold")
    for each in memory.list():
        if each.content != "Written by hand":
            memory.edit(each.id, content=f"{each.content}, edited")
    commit_as(repo, "second")
    memory.add("Not committed")
    authors = {each["content"]: each.get("added", {}).get("author") for each in page(repo)["memories"]}
    assert authors.pop("Not committed") is None
    assert list(authors.values()) == ["first"] * 4

    repo.git("clone", "--depth=1", repo.root.as_uri(), "../shallow")
    shallow = page(Folder(repo.root.parent / "shallow"))
    assert not any("added" in each for each in shallow["memories"])
    assert "shallow" in shallow["left_out"][0]


def test_a_page_to_share_has_nothing_private(repo):
    memory = repo.memory
    repo.write_records({"id": "PAT-1", "content": "Deploy on Mondays"}, {"id": "PAT-2", "content": "Other"})
    repo.commit()
    memory.add("SECRET that git threw away")
    repo.file.unlink()
    repo.write_records({"id": "PAT-1", "content": "SECRET deploy"}, path=".raise/rai/personal/patterns.jsonl")
    memory.link("PAT-1", "PAT-2", why="SECRET reason")
    memory.config_set("gc.judge", "SECRET", scope="personal")
    memory.config_set("auto_context", False, scope="personal")
    memory.config_set("sources", "SECRET/*.md", scope="global")
    memory.config_set("sources", "docs/*.md")
    repo.run("prime", "--budget", "1000")
    full = page(repo)
    assert [each["lost"] for each in full["review"]["lost"]] == ["the memory"]
    assert by_id(full)["PAT-2"]["given"]["times"] == 1
    assert not full["left_out"]
    for options in (("--scope", "project"), ("-o", "page.html")):
        shared = page(repo, *options)
        assert shared["is_shareable"]
        assert shared["left_out"]
        for private in ("SECRET", '"given"', "auto_context", str(repo.root)):
            assert private not in json.dumps(shared)
        # A command would take this id for the personal copy.
        assert by_id(shared)["PAT-1"]["can"] == []


def test_the_commands_take_every_id_that_the_page_offers(repo):
    memory = repo.memory
    odd_ids = ("-rf", "--purge", "it's $(x) y", "é", "a\x1bb", "twice", "twice")
    repo.write_records(*({"id": name, "content": f"Record {number}"} for number, name in enumerate(odd_ids)))
    repo.write(repo.file, "# Memories\n\n## Patterns\n\n- Written by hand\n")
    repo.write("docs/a.md", "# A document\n\nIts text.\n")
    memory.config_set("sources", "docs/*.md")
    memory.add("A note", "note", title="Title", scope="global")
    memory.emit_session("One")
    memory.emit_session("Two")
    memory.emit_calibration("S1", actual=45, estimated=60)
    data = page(repo)
    memories = data["memories"]
    assert [each["content"] for each in memories if each["memory_type"] == "session"] == ["Two", "One"]
    assert " ".join(data["profiles"][0]["shown"].values()).split() == repo.run("velocity").stdout.split("\n")[1].split()
    for action, command in (("verify", "verify"), ("remove", "delete")):
        repo.run(command, "--", *(each["id"] for each in memories if action in each["can"]))
    assert len(memory.list()) == len(["a\x1bb", "twice", "twice", "docs/a.md"])
