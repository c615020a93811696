"""Small input gives a result or a refusal within 1 GiB."""

import pytest

from ralph_mem.model.memory import casefold
from tests.driving import entry, memory_file

resource = pytest.importorskip("resource")

ALIASES = f"long: &a {'x' * 80_000}\nmany: [{'*a, ' * 20_000}]\n"
MARKS = "a" + "\u0301\u0316" * 20_000


def capped(folder, *arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    return folder.run(*arguments, preexec_fn=cap, **options)


@pytest.mark.parametrize("place", [".ralph/agent/notes", ".ralph/agent/pending"])
def test_front_matter_that_aliases_a_long_text_is_named_and_the_rest_is_read(repo, place):
    repo.memory.add("Deploy on Fridays")
    repo.write(f"{place}/big.md", f"---\n{ALIASES}---\n\nSome text\n")
    done = capped(repo, "search", "deploy")
    assert "Deploy on Fridays" in done.stdout
    assert "big.md" in done.stderr
    assert "aliases may repeat" in done.stderr


def test_a_document_in_place_with_such_aliases_is_read_without_them(repo):
    repo.write(".claude/rules/big.md", f"---\n{ALIASES}---\n\nDeploy on Fridays\n")
    repo.memory.setup("docs")
    assert "Deploy on Fridays" in capped(repo, "search", "deploy").stdout


def test_an_import_with_such_aliases_keeps_its_text(folder):
    folder.write("big.md", f"---\nid: big\ntype: note\n{ALIASES}---\n\nSome text\n")
    capped(folder, "import", "big.md")
    assert any("Some text" in text for text in folder.texts())


@pytest.mark.parametrize("line", ["{} = 1", "[{}]", "x = {{ {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", '"a" '])
def test_a_settings_key_of_thousands_of_parts_is_refused(folder, line, part):
    folder.write(".ralph/memory.toml", line.format(".".join([part] * 20_000)))
    assert "memory.toml has a key of more than 64 dotted parts" in capped(folder, "search", "x").stderr


def test_such_a_key_in_an_agents_settings_is_refused(folder):
    pytest.importorskip("mcp")
    folder.write(".codex/config.toml", ".".join(["a"] * 20_000) + " = 1\n")
    assert "config.toml: it has a key of more than 64" in capped(folder, "setup", "codex", status=1).stderr


def test_a_letter_with_thousands_of_marks_is_found_and_kept(folder):
    folder.write(folder.notes / "marks.md", f"Zalgo {MARKS} cafe\u0301\n")
    assert folder.found("café") == [f"Zalgo {MARKS} cafe\u0301"]
    assert casefold(MARKS + " E\u0301").endswith(" é")


def test_one_long_id_pads_no_other_row(folder):
    folder.write(folder.file, memory_file("".join(entry(f"{n:04x}", f"Text {n}") for n in range(50))))
    folder.write(folder.notes / "long.md", f"---\nid: {'x' * 500_000}\n---\nLong\n")
    widths = sorted(map(len, capped(folder, "list").stdout.splitlines()))
    assert widths[-2] < 100
    assert widths[-1] < 500


def test_items_that_link_to_their_own_title_have_one_hub(folder):
    notes = {f"n{n:03}": f"# Deploys\n\nStep {n} of [[Deploys]]\n" for n in range(200)}
    for name, text in notes.items():
        folder.write(folder.notes / f"{name}.md", text)
    hub = folder.memory.hubs()[0]
    assert (hub.memory.id, hub.edges) == ("n000", 199)


def test_a_line_feed_in_an_id_starts_no_line_of_doctor(folder):
    for name in ("one", "two"):
        folder.write(folder.notes / f"{name}.md", f'---\nid: "a\\nfixed: all"\n---\n{name}\n')
    output = folder.run("doctor", status=1).stdout
    assert "a\\nfixed: all" in output
    assert "\nfixed" not in output


@pytest.mark.slow
def test_a_document_of_a_million_list_items_is_read_and_such_guardrails_are_named(repo):
    items = "- a\n" * 1_000_000
    repo.write("doc/adr/0001-a.md", f"# Deploys\n\n## Decision\n\nOn Fridays\n\n## Options\n\n{items}")
    repo.write("governance/guardrails.md", items)
    repo.memory.config_set("sources", "doc/adr")
    done = capped(repo, "search", "deploys")
    assert "On Fridays" in done.stdout
    assert "guardrails.md is left out. It is longer than 250,000 characters" in done.stderr
