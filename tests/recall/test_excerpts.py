"""A match deep in a long text is shown as the passage that matched."""

import asyncio

import pytest

from ralph_mem.mcp.server import build_server

FILLER = "".join(
    f"Paragraph {n} goes over the usual steps of a release. Nothing in it is special.\n\n" for n in range(150)
)
CURE = "Purge the varnish cache when the sitemap is stale."
QUESTION = "why is the sitemap stale in varnish"


@pytest.fixture
def runbook(folder):
    for number in range(60):
        folder.memory.add(f"Branch {number} went stale and was removed", "context")
    return folder.memory.add(f"{FILLER}{CURE}\n\n{FILLER}", "note", title="Runbook")


def test_prime_and_the_hook_give_the_passage_and_the_way_to_the_rest(folder, runbook):
    for text in (folder.memory.prime(QUESTION, budget=1000).text, folder.memory.hook("", prompt=QUESTION)):
        assert CURE in text
        assert f"excerpt; `ralph-mem show {runbook.id}` gives the rest" in text
        assert "Paragraph 0 " not in text
    [given] = folder.json("prime", QUESTION, "--budget", "1000")
    assert (given["excerpt"], CURE in given["content"]) == (True, True)


def test_search_shows_the_passage_and_its_data_stays_whole(folder, runbook):
    assert f"[excerpt] Runbook: … {CURE}" in folder.run("search", QUESTION).stdout.splitlines()[1]
    best = folder.json("search", QUESTION)[0]
    assert (best["content"], best["passage"]) == (runbook.content, f"… {CURE} …")
    answer = asyncio.run(build_server(folder.root).call_tool("search", {"query": QUESTION}))
    best = answer.structured_content["memories"][0]
    assert (best["id"], best["excerpt"], CURE in best["content"]) == (runbook.id, True, True)


def test_a_text_that_fits_is_given_whole(folder, runbook):
    assert folder.memory.prime(QUESTION).memories[0].content == runbook.content


def test_an_item_keeps_its_heading_and_the_line_that_leads_into_its_list(folder):
    items = "".join(f"- Skip step {n} of the checklist because it seems slow\n" for n in range(40))
    folder.memory.add(f"{FILLER}## In production\n\nNever do these:\n\n{items}- Truncate the ledger\n{items}", "note")
    text = folder.memory.hook("", prompt="truncate the ledger")
    assert text.index("In production") < text.index("Never do these:") < text.index("Truncate the ledger")


def test_a_notes_description_is_searched(folder):
    folder.write(folder.notes / "n.md", "---\ndescription: Rotating the kerberos keytab\n---\nAsk the platform team.\n")
    assert folder.found("keytab") == ["Ask the platform team."]
    assert "platform team" in folder.memory.hook("", prompt="rotate the kerberos keytab")


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("happy", "happiness"),
        ("hoping", "hope"),
        ("sensibility", "sensible"),
        ("max_size", "maxsize"),
        ("Café", "café"),
    ],
)
def test_the_passage_is_found_by_any_form_of_a_word(folder, written, asked):
    folder.memory.add("Nothing to see.\n\n" * 100 + f"Here it says {written}.\n\n" + "Nor here.\n\n" * 100, "note")
    [hit] = folder.memory.search(asked)
    assert written in hit.shown(100).content
