"""What curation needs: merging by `add`, finding what lacks a cue, and the skill."""

import pytest

from ralph_mem.hooks.agents import AGENTS


@pytest.fixture
def originals(billing):
    billing.write("old.py", "code")
    one = billing.memory.add("Never run `git stash`", tags="git", files=["src/billing.py:1-2", "old.py"])
    two = billing.memory.add("Stashes are shared", tags="loops", before_edit="README.md")
    (billing.root / "old.py").unlink()
    return [one.id, two.id]


def test_a_merge_carries_tags_live_citations_guards_and_links(billing, originals):
    cause, effect = (billing.memory.add(text) for text in ("Loops run at once", "Commit early"))
    private = billing.memory.add("Mine", scope="personal")
    billing.memory.link(cause.id, originals[0], why="explains")
    billing.memory.link(originals[1], effect.id)
    billing.memory.link(*originals)
    billing.memory.link(private.id, originals[0])
    merged = billing.memory.add("Worktrees share one stash", supersedes=originals)
    assert (merged.tags, merged.files) == (("git", "loops"), ("src/billing.py:1-2",))
    assert (merged.before_command, merged.before_edit) == (("git stash",), ("README.md",))
    assert set(merged.links) == {(cause.id, "explains", True), (effect.id, None, False)}


def test_an_option_replaces_what_would_be_carried(billing, originals):
    merged = billing.memory.add("One stash", tags="own", before_command="git stash pop", supersedes=originals)
    assert (merged.tags, merged.before_command, merged.before_edit) == (("own",), ("git stash pop",), ("README.md",))


def test_a_pinned_merge_still_carries_the_tags(billing, originals):
    assert billing.memory.add("One stash", pin=True, supersedes=originals).tags == ("git", "loops", "foundational")


def test_one_supersession_carries_nothing(billing, originals):
    new = billing.memory.add("Stash freely", supersedes=[originals[0], originals[0][-4:]])
    assert (new.tags, new.files, new.before_command) == ((), (), ())


def test_nothing_is_carried_from_a_more_private_scope(folder):
    names = [folder.memory.add(scope, tags=scope, scope=scope).id for scope in ("personal", "global")]
    assert folder.memory.add("Merged", scope="global", supersedes=names).tags == ("global",)


def test_list_gives_the_current_memories_that_lack_a_cue(folder):
    old = folder.memory.add("Old")
    folder.memory.add("New", supersedes=old.id)
    folder.memory.add("Cued", when="other words")
    assert [each["content"] for each in folder.json("list", "--without", "when")] == ["New"]


@pytest.mark.parametrize("agent", AGENTS)
def test_setup_installs_the_skill_and_takes_it_away(repo, agent):
    repo.memory.setup(agent)
    skill = repo.root / AGENTS[agent].skills / "curate-project-memory/SKILL.md"
    assert skill.read_text().startswith("---\nname: curate-project-memory\n")
    repo.memory.setup(agent, remove=True)
    assert not skill.parent.exists()
