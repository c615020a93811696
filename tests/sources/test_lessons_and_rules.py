"""The files of lessons and the rules that agents and editors keep."""

import pytest

from tests.events import Claude, Codex


def learning(number, summary, files):
    return (
        f"## [LRN-{number}] correction\n\n**Logged**: 2026-01-0{number}T10:00:00Z\n**Status**: pending\n\n"
        f"### Summary\n{summary}\n\n### Details\nIt went wrong once.\n\n"
        f"### Metadata\n- Related Files: {files}\n- Tags: billing, `vat`\n\n---\n\n"
    )


FIRST = learning(1, "Discounts come before tax.", "`src/cart.py`, /etc/shop.conf")
SECOND = learning(2, "Receipts are in the shop's language.", "(N/A)")
TABLE = "# Napkin\n\n## Corrections\n| Mistake | Instead |\n|---|---|\n| Used floats | Use cents |\n"


def take(repo, how, path, text):
    repo.write(path, text)
    repo.run(*(["import", path] if how == "import" else ["setup", "docs"]))
    return repo.memory.list()


@pytest.mark.parametrize("how", ["import", "in place"])
@pytest.mark.parametrize("entries", [[FIRST], [FIRST, SECOND]])
def test_a_record_is_one_lesson_with_its_files_and_tags(repo, how, entries):
    repo.write("src/cart.py", "x = 1\n")
    first, *rest = take(repo, how, ".learnings/LEARNINGS.md", "# Learnings\n\n" + "".join(entries))
    assert (first.title, first.tags, first.files) == (
        "Discounts come before tax.",
        ("billing", "vat"),
        ("src/cart.py",),
    )
    assert str(first.created) == "2026-01-01"
    assert [memory.files for memory in rest] == [()] * (len(entries) - 1)
    assert "went wrong once" in Claude(repo).read("src/cart.py")


def test_siblings_with_the_same_subheadings_are_records(repo):
    text = "## {0}\n### Was geschah\n{0} klemmte.\n### Regel\nErst messen.\n"
    topics = "## Stil\n### Namen\nKurz.\n### Zeilen\nSchmal.\n"
    memories = take(repo, "in place", "tasks/lessons.md", text.format("Drucker") + text.format("Kasse") + topics)
    assert [memory.content.partition(":")[0] for memory in memories] == [
        "Drucker",
        "Kasse",
        "Stil > Namen",
        "Stil > Zeilen",
    ]


def test_a_lesson_keeps_its_votes_when_the_file_changes_around_it(repo):
    [memory] = take(repo, "in place", ".learnings/LEARNINGS.md", FIRST)
    repo.memory.vote(memory.id, 1)
    repo.write(".learnings/LEARNINGS.md", SECOND + FIRST.replace("pending", "resolved"))
    assert "resolved" in repo.get(memory.id).content
    assert repo.get(memory.id).votes.positives == 1


@pytest.mark.parametrize("how", ["import", "in place"])
@pytest.mark.parametrize(
    "row", ["\n| Slept | Fake it |\n", "\n| Slept | Fake it |\n---\n", "| Slept | `a | b` |\n", "| Slept |\n"]
)
def test_an_odd_row_does_not_join_the_others(repo, how, row):
    first, second = take(repo, how, ".claude/napkin.md", TABLE + row)
    assert first.content.endswith("Mistake: Used floats; Instead: Use cents")
    assert "Slept" in second.content
    assert "Mistake" in second.content


def test_a_numbered_list_is_cut_only_if_its_items_are_dated(repo):
    dated = "## Shell\n1. **[2026-03-01] Quote paths**\n   Do instead: use quotes.\n2. **[2026-03-02] No sudo** here\n"
    memories = take(repo, "in place", ".claude/napkin.md", dated + "## Release\n1. Tag\n2. Push\n")
    assert [memory.content for memory in memories] == [
        "Shell:\n**[2026-03-01] Quote paths**\nDo instead: use quotes.",
        "Shell: **[2026-03-02] No sudo** here",
        "Release:\n1. Tag\n2. Push",
    ]
    assert str(memories[1].created) == "2026-03-02"


@pytest.mark.parametrize("pattern", ['"src/**/*.ts"', '["lib/**", "src/*.ts"]'])
def test_a_kiro_rule_comes_with_its_files(repo, pattern):
    rule = f"---\ninclusion: fileMatch\nfileMatchPattern: {pattern}\n---\nExports are named.\n"
    take(repo, "in place", ".kiro/steering/ts.md", rule)
    assert Claude(repo).read("src/a.py") == ""
    assert "are named" in Claude(repo).read("src/a.ts")


@pytest.mark.parametrize(
    ("path", "fields", "is_given"),
    [
        (".cursor/rules/a.mdc", "globs:\nalwaysApply: true", True),
        (".windsurf/rules/a.md", "trigger: always_on", True),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', True),
        (".kiro/steering/a.md", "", True),
        (".claude/rules/a.md", "", True),
        (".clinerules/a.md", "", True),
        (".cursor/rules/a.mdc", "alwaysApply: false", False),
        (".kiro/steering/a.md", "inclusion: manual", False),
        (".claude/rules/a.md", "paths: src/**", False),
        ("web/.cursor/rules/a.mdc", "alwaysApply: true", False),
    ],
)
def test_a_rule_that_always_applies_is_in_the_briefing(repo, path, fields, is_given):
    repo.memory.add("Filler " * 700, title="So that the memories come as lines")
    take(repo, "in place", path, (f"---\n{fields}\n---\n" if fields else "") + "Amounts are whole cents.\n")
    assert ("whole cents" in Codex(repo).start()) == is_given
    assert ("whole cents" in repo.memory.prime(contents=True).text) == is_given
    assert ("whole cents" in Claude(repo, "s2").start()) == (is_given and not path.startswith(".claude"))


def test_such_rules_come_whole_and_leave_room_for_the_memory(repo):
    repo.memory.add("Deploy on Fridays")
    repo.write(".kiro/steering/long.md", "# Long rule\n\n" + "Much is said here. " * 500)
    take(repo, "in place", ".kiro/steering/a.md", "Be brief. " * 300 + "The end.\n")
    briefing = Claude(repo).start()
    assert briefing.count("Be brief.") == 300
    assert briefing.index("Long rule") < briefing.index("Deploy on Fridays")
    assert [memory.content for memory in repo.memory.prime("deploy").memories] == ["Deploy on Fridays"]


@pytest.mark.parametrize("path", ["app/[id]/page.tsx", "app/(shop)/cart.tsx", "app/[[...all]]/x.ts", "app/$id/x.tsx"])
def test_a_route_in_a_text_cites_its_file(repo, path):
    repo.write(path, "x\n")
    repo.write("app/robots.ts", "x\n")
    memory = repo.memory.add(f"The slug is decoded twice (see {path}).")
    repo.commit()
    assert Claude(repo).read("app/robots.ts") == ""
    assert "decoded twice" in Claude(repo).read(path)
    repo.memory.add(f"Do not edit `{path}`")
    assert Claude(repo).tries_edit(path, "y")
    assert not Claude(repo).tries_edit("app/robots.ts", "y")
    (repo.root / path).unlink()
    repo.commit()
    assert path in repo.get(memory.id).doubts[0]


def test_an_empty_note_is_no_memory(repo):
    for name, text in {"a": "", "b": "\ufeff \r\n", "c": "---\ntags: [x]\n---\n", "d": "---\ntitle: d\n---\n"}.items():
        repo.write(repo.notes / f"{name}.md", text)
    assert [memory.id for memory in repo.memory.list()] == ["d"]
