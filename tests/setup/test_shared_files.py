"""Files that several agents read: each gets our block once, and loses nothing that it read before."""

import pytest

TEAM = "Be brief.\n"
OLD_BLOCK = "<!-- ralph-mem:begin -->\n## Project memory\n<!-- ralph-mem:end -->\n"


def blocks(folder):
    """How often our block is in each Markdown file at the top."""
    return {path.name: path.read_text().count("## Project memory") for path in folder.root.glob("*.md")}


@pytest.mark.parametrize(("agent", "file"), [("claude", "AGENTS.md"), ("opencode", "CLAUDE.md")])
def test_setup_does_not_switch_off_the_file_that_an_agent_falls_back_on(repo, agent, file):
    repo.write(file, TEAM)
    before = repo.snapshot()
    repo.memory.setup(agent)
    assert blocks(repo) == {file: 1}
    assert {step.action for step in repo.memory.setup(agent)} == {"unchanged"}
    repo.memory.setup(agent, remove=True)
    assert repo.snapshot() == before


def test_there_is_no_falling_back_where_claude_has_a_file_in_its_folder(folder):
    folder.write("AGENTS.md", TEAM)
    folder.write(".claude/CLAUDE.md", "Mine.\n")
    folder.memory.setup("claude")
    assert blocks(folder) == {"AGENTS.md": 0, "CLAUDE.md": 1}


@pytest.mark.parametrize(("agent", "file"), [("claude", "CLAUDE.md"), ("gemini", "GEMINI.md")])
@pytest.mark.parametrize("text", ["@AGENTS.md\n", "Mine.\r\n@./AGENTS.md\r\n", "See @AGENTS.md for the rules."])
def test_a_file_that_includes_agents_md_gets_the_block_through_it(folder, agent, file, text):
    folder.write("AGENTS.md", TEAM)
    folder.write(file, text)
    folder.memory.setup(agent)
    folder.memory.setup("codex")
    assert blocks(folder) == {"AGENTS.md": 1, file: 0}


def test_an_include_that_is_only_quoted_does_not_count(folder):
    folder.write("AGENTS.md", TEAM)
    folder.write("CLAUDE.md", "```\n@AGENTS.md\n```\n")
    folder.memory.setup("claude")
    assert blocks(folder) == {"AGENTS.md": 0, "CLAUDE.md": 1}


@pytest.mark.parametrize(
    "agents", [("claude", "codex"), ("codex", "claude"), ("codex", "opencode"), ("claude", "copilot")], ids="-".join
)
def test_what_two_agents_share_goes_with_the_last_of_them(repo, agents):
    first, last = agents
    repo.write("AGENTS.md", TEAM)
    before = repo.snapshot()
    repo.memory.setup(last)
    alone = repo.snapshot()
    repo.memory.setup(first)
    repo.memory.setup(first, remove=True)
    assert repo.snapshot() == alone
    repo.memory.setup(last, remove=True)
    assert repo.snapshot() == before


@pytest.mark.parametrize(
    ("left", "mended"),
    [
        (OLD_BLOCK, {"AGENTS.md": 1}),
        (f"@AGENTS.md\n\n{OLD_BLOCK}", {"AGENTS.md": 1, "CLAUDE.md": 0}),
        (f"{OLD_BLOCK}Mine.\n", {"AGENTS.md": 0, "CLAUDE.md": 1}),
    ],
)
def test_what_an_earlier_version_left_is_mended(folder, left, mended):
    folder.write("AGENTS.md", TEAM)
    folder.write("CLAUDE.md", left)
    assert [each.name for each in folder.memory.wiring() if "instructions" in each.parts] == ["claude"]
    folder.memory.setup("claude")
    assert blocks(folder) == mended


def test_a_file_that_agents_md_links_to_is_not_taken_for_a_leftover(folder):
    folder.write("CLAUDE.md", OLD_BLOCK)
    (folder.root / "AGENTS.md").symlink_to("CLAUDE.md")
    folder.memory.setup("claude")
    assert blocks(folder) == {"AGENTS.md": 1, "CLAUDE.md": 1}
