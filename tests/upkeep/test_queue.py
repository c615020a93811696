"""One review queue, which `tidy`, `status` and `diff` show and `verify` settles."""

import json
from datetime import UTC, datetime

import pytest

from ralph_mem import Workspace

NEVER, ALWAYS = "Never log request bodies", "Always log request bodies"


def queue(folder):
    proposals = folder.memory.tidy()
    assert folder.memory.status().review["project"] == len(proposals)
    return {proposal.memory.content: proposal.kind for proposal in proposals}


@pytest.mark.parametrize("side", [0, 1])
def test_verifying_either_side_settles_a_pair_until_one_changes(repo, side):
    pair = [repo.days_ago(1).add(NEVER), repo.memory.add(ALWAYS)]
    assert queue(repo) == {NEVER: "disagreement"}
    assert "1 memory to review" in repo.run("status").stdout
    repo.memory.verify(pair[side].id)
    assert queue(repo) == {}
    assert not any(memory.disagrees_with for memory in repo.memory.prime("log request bodies").memories)
    repo.memory.edit(pair[1 - side].id, content=f"{pair[1 - side].content}.")
    assert list(queue(repo).values()) == ["disagreement"]


def test_a_verified_memory_returns_for_a_new_contradiction(repo):
    repo.memory.verify(repo.days_ago(1).add(NEVER).id)
    repo.memory.add(ALWAYS)
    assert queue(repo) == {NEVER: "disagreement"}


def test_verify_settles_every_kind_of_reason_and_can_be_taken_back(billing):
    old = billing.days_ago(60)
    retired = old.add("Round half up")
    old.add("Round half even", supersedes=retired.id)
    old.add("Phase 2 complete. All 41 tests pass.")
    billing.memory.vote(old.add("Cache the rates").id, -1)
    old.add("Reminders go out weekly", files="src/billing.py")
    billing.git("rm", "src/billing.py")
    billing.commit()
    before = queue(billing)
    assert len(before) == 4
    verified = billing.memory.verify(*(proposal.memory.id for proposal in billing.memory.tidy()))
    assert queue(billing) == {}
    for memory in verified:
        billing.memory.unverify(memory.id)
    assert queue(billing) == before


def test_an_edit_ends_a_verification(repo):
    memory = repo.memory.add("Cache the rates")
    repo.memory.vote(memory.id, -1)
    repo.memory.verify(memory.id)
    repo.memory.edit(memory.id, when="exchange rates")
    assert queue(repo) == {}
    repo.memory.edit(memory.id, content="Cache the rates for a day")
    assert queue(repo) == {"Cache the rates for a day": "doubt"}


def test_a_memory_with_two_reasons_is_there_once_and_doctor_is_silent(repo):
    old, new = repo.days_ago(1).add(NEVER), repo.memory.add(ALWAYS)
    repo.memory.vote(old.id, -1)
    [item] = repo.json("tidy")
    assert item["other"] == new.id
    assert "voted down" in item["reason"]
    assert repo.json("doctor") == []


@pytest.mark.parametrize("main_came_first", [True, False])
def test_diff_flags_a_contradiction_with_the_main_branch(repo, main_came_first):
    repo.memory.add("Retry three times")
    repo.memory.add("Retry five times")
    never = repo.memory.add(NEVER) if main_came_first else None
    repo.commit()
    repo.git("branch", "feature")
    never = never or repo.memory.add(NEVER)
    repo.commit()
    repo.git("switch", "feature")
    repo.memory.add(ALWAYS)
    repo.memory.add("Money is in cents")
    repo.commit()
    reason = f"disagrees with {never.id}: {NEVER}"
    assert {each["content"]: each.get("review") for each in repo.json("diff", "main")} == {
        ALWAYS: [reason],
        "Money is in cents": None,
    }
    repo.git("switch", "main")
    assert f"needs review: `{reason}`" in repo.run("diff", "main...feature", "--format", "markdown").stdout


def test_a_guard_that_agents_keep_passing_over_joins_the_queue(repo):
    memory = repo.memory.add("Stashes get lost", before_command="git stash")

    def converse(name, *commands):
        for command in commands:
            tool = {"tool_name": "Bash", "tool_input": {"command": command}}
            repo.run("hook", "claude", stdin=json.dumps({"session_id": name, "hook_event_name": "PreToolUse", **tool}))

    converse("heeded", "git stash", "git commit", "git stash")
    for name in ("one", "two"):
        converse(name, "git stash", "git stash", "git stash")
    assert repo.json("show", memory.id)["holds"] == {"held": 3, "passed": 2}
    assert queue(repo) == {}
    converse("three", "git stash", "git stash")
    assert queue(repo) == {memory.content: "passed-over"}
    repo.memory.edit(memory.id, before_command="git stash drop")
    assert queue(repo) == {}


def test_of_two_pending_memories_from_one_second_neither_is_called_newer(team):
    now = datetime.now(UTC)
    for text in (NEVER, ALWAYS):
        Workspace(team.root, clock=lambda: now).add(text)
    assert team.memory.tidy()[0].reason.endswith("which is as old")
