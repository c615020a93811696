"""Of texts that are alike, only true repeats are dropped."""

import pytest

LONG = "The nightly export reads the replica of the {} database, compresses it with zstd and keeps it for {} days"


@pytest.mark.parametrize(
    ("older", "newer", "task"),
    [
        (
            "Caching inside the webhook handlers is safe",
            "Caching inside the webhook handlers is not safe",
            "webhook caching",
        ),
        (LONG.format("billing", 14), LONG.format("analytics", 14), "nightly export replica"),
        (LONG.format("billing", 14), LONG.format("billing", 90), "nightly export replica"),
    ],
)
@pytest.mark.parametrize("days_apart", [0, 30])
def test_a_correction_comes_first_and_both_say_that_they_disagree(folder, older, newer, task, days_apart):
    old = folder.days_ago(days_apart).add(older)
    folder.memory.vote(old.id, 1)
    new = folder.memory.add(newer)
    for text in (folder.memory.prime(task, budget=2000).text, folder.memory.hook("", prompt=task)):
        assert text.index(f"{new.id} (disagrees with {old.id})") < text.index(f"{old.id} (disagrees with {new.id})")
    assert [each["disagrees_with"] for each in folder.json("prime", task)] == [[old.id], [new.id]]


def test_where_only_one_fits_it_is_the_correction(folder):
    folder.days_ago(9).add(LONG.format("billing", 14), "decision")
    new = folder.memory.add(LONG.format("billing", 90), "fix")
    assert [memory.id for memory in folder.memory.prime("nightly export", budget=65).memories] == [new.id]


def test_a_true_repeat_is_given_once(folder):
    folder.memory.add("Webhook handlers must be idempotent")
    folder.memory.add("webhook handlers must be idempotent.", "decision")
    assert len(folder.memory.prime("webhook").memories) == 1
