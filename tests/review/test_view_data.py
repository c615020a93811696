"""The data in the HTML page."""

import json
import re
import shlex
from html import unescape

import pytest

from ralph_mem.model.memory import Memory
from ralph_mem.review.html import Renderer
from tests.driving import Folder


def page(folder, *options):
    with open(folder.json("view", *options)["path"], encoding="utf-8") as file:
        return json.loads(re.search(r'application/json"[^>]*>(.*?)</script>', file.read(), re.DOTALL)[1])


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


def test_references_become_links(folder):
    title = folder.memory.add("Body", "note", title="Soil & health").id
    note = folder.memory.add("See [[soil & health]] and [[nothing]]", "note", title="Other").id
    data = page(folder)
    assert data["details"][note]["references"] == {"[[soil & health]]": title}
    assert f'<a data-memory="{title}">soil &amp; health</a> and [[nothing]]' in data["details"][note]["html"]
    assert data["catalog"]["edges"] == [[note, title, None]]


def test_each_scopes_part_of_a_list_has_a_command_that_changes_nothing_else(folder):
    for scope in ("project", "personal"):
        folder.memory.config_set("sources", f"{scope}/*.md", scope=scope)
    before = folder.snapshot()
    rows = [row for row in page(folder)["catalog"]["settings"] if row["key"] == "sources"]
    assert {row["scope"]: row["value"] for row in rows} == {"project": "project/*.md", "personal": "personal/*.md"}
    for row in rows:
        folder.run(*shlex.split(row["command"])[1:])
    assert all(path.read_bytes() == data for path, data in before.items() if path.suffix == ".toml")


@pytest.mark.parametrize("is_committed", [False, True], ids=["a teammate's own", "the project's"])
def test_a_session_is_not_credited_with_the_patterns_of_another_of_its_number(folder, is_committed):
    folder.write_records({"id": "PAT-1", "content": "Theirs", "learned_from": "SES-001", "created": "2026-01-05"})
    mine = folder.memory.emit_session("Mine")
    learned = folder.memory.pattern_add("Learned", source=mine.id, scope="personal" if is_committed else "project")
    if is_committed:
        folder.memory.pattern_add("Theirs too, and of today", source="SES-001")
        folder.write_records({"id": "SES-001", "topic": "Old"}, path=".raise/rai/memory/sessions/index.jsonl")
    assert mine.id == "SES-001"
    assert page(folder)["catalog"]["learned"] == [[learned.id, mine.id]]
    assert [each.id for each in folder.memory.show(mine.id)[0].learned] == [learned.id]
    assert [edge.source for edge in folder.memory.graph_build().edges if edge.type == "learned_from"] == [learned.id]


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
    assert [each["added"]["author"] for each in page(repo)["history"].values()] == ["first"] * 4

    repo.git("clone", "--depth=1", repo.root.as_uri(), "../shallow")
    shallow = page(Folder(repo.root.parent / "shallow"))
    assert not shallow["history"]
    assert "shallow" in shallow["catalog"]["left_out"][0]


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
    for _ in range(10):
        memory.prime(budget=1000)
    full = page(repo)
    assert [each["reason"] for each in full["lost"]] == ["lost: the memory"]
    assert full["details"]["PAT-2"]["given"]["times"] == 10
    assert "given 10 times" in json.dumps(full["queue"])
    assert not full["catalog"]["left_out"]
    for options in (("--scope", "project"), ("-o", "page.html")):
        shared = page(repo, *options)
        assert shared["catalog"]["left_out"]
        for private in ("SECRET", '"given"', "10 times", "auto_context", str(repo.root)):
            assert private not in json.dumps(shared)
