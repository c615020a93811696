"""What must always hold comes like a pin."""

import pytest

from ralph_mem.hooks.events import Event

PATH = "governance/guardrails.md"
IDENTITY = ".raise/rai/identity/core.yaml"
TABLE = """### Code
| ID | Level | Guardrail | Verification |
|---|---|---|---|
| `a-1` | MUST | Write `str | None`, not Optional \\| Union | `mypy` passes |
| a-2 | **must not** | Log patient data | |
| a-3 | SHOULD | Prefer short names | Review |

<!--
| ID | Level | Guardrail | Verification |
|---|---|---|---|
| a-4 | MUST | Retired rule | Review |
-->
"""
TEXTS = {"[MUST] Write `str | None`, not Optional | Union — Verify: `mypy` passes", "[MUST NOT] Log patient data"}


@pytest.fixture
def governed(folder):
    folder.write(".raise/rai/memory/patterns.jsonl", "")
    folder.write(PATH, TABLE)
    return folder


def primed(folder, budget=2000):
    return folder.memory.prime("an unrelated task", budget=budget)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_prime_gives_what_must_hold_with_its_file(governed, encoding, newline):
    (governed.root / PATH).write_bytes(TABLE.replace("\n", newline).encode(encoding))
    briefing = primed(governed)
    assert {memory.content for memory in briefing.memories} == TEXTS
    assert f"Guardrail a-1 (from {PATH})" in briefing.text


def test_a_hand_edit_shows_at_once(governed):
    primed(governed)
    governed.write(PATH, TABLE.replace("patient", "billing"))
    assert "Log billing data" in primed(governed).text
    (governed.root / PATH).unlink()
    assert primed(governed).memories == []


def test_a_long_guardrail_comes_whole_or_not_at_all(governed):
    governed.write(PATH, TABLE.replace("patient data", "patient data " * 200 + "unless it is synthetic"))
    assert "unless it is synthetic" in primed(governed).text
    tight = primed(governed, budget=400)
    assert "patient" not in tight.text
    assert tight.omitted == 1


def test_a_ban_does_not_read_as_an_order(governed):
    governed.write(IDENTITY, "boundaries:\n  will: [push back]\n  wont: [skip the gates]\n")
    assert primed(governed).memories[-1].content == "- Will push back\n- Will not skip the gates"


def test_a_damaged_identity_is_named_and_costs_no_guardrail(governed):
    governed.write(IDENTITY, "boundaries: [oops\n")
    result = governed.run("prime")
    assert "core.yaml is left out. It is not valid YAML" in result.stderr
    assert "Log patient data" in result.stdout


def test_a_symlink_is_not_followed(governed):
    (governed.root / PATH).rename(governed.root / "other.md")
    (governed.root / PATH).symlink_to("../other.md")
    assert primed(governed).memories == []


def test_each_conversation_hears_them_once(governed):
    def heard(kind, conversation, **fields):
        return {memory.content for memory in governed.memory.answer(Event(kind, conversation, **fields)).memories}

    assert heard("start", "one") == TEXTS
    assert heard("prompt", "one", prompt="may I log patient data") == set()
    assert heard("resume", "one") == set()
    assert heard("subagent", "one/sub") == TEXTS
