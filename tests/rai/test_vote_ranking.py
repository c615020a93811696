"""An up-vote never lowers a memory, and a down-vote never raises it."""

import itertools

import pytest

from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.memory import Votes
from ralph_mem.recall.rank import approval

TALLIES = {"liked": (3, 0), "once": (1, 0), "unrated": (0, 0), "doubted": (0, 1), "disliked": (0, 3)}


@pytest.fixture
def rated(folder):
    folder.write_records(
        *(
            {
                "id": name,
                "content": f"Fixtures suit {name}",
                "positives": up,
                "negatives": down,
                "evaluations": up + down,
            }
            for name, (up, down) in sorted(TALLIES.items())
        )
    )
    return folder


def scores(folder, *arguments):
    return {concept["id"]: concept["score"] for concept in folder.json("graph", "query", *arguments)["concepts"]}


@pytest.mark.parametrize("weight", [approval, Votes.balance.fget])
def test_each_vote_moves_the_weight_its_own_way(weight):
    for up, down in itertools.product(range(40), repeat=2):
        assert weight(Votes(up, down + 1)) < weight(Votes(up, down)) < weight(Votes(up + 1, down))


def test_graph_query_measures_votes_against_a_pattern_with_none(rated):
    assert list(scores(rated, "fixtures").items()) == [
        ("liked", 1.4385),
        ("once", 1.2065),
        ("unrated", 1.0),
        ("doubted", 0.7935),
        ("disliked", 0.5615),
    ]


def test_search_has_the_same_order(rated):
    assert [hit.memory.id for hit in rated.memory.search("fixtures")] == list(TALLIES)


def test_the_formula_of_rai_lowers_whatever_has_votes(rated):
    expected = {"unrated": 1.0, "liked": 0.4385, "once": 0.2065, "doubted": 0.0, "disliked": 0.0}
    assert scores(rated, "fixtures", "--formula", "raise") == expected


def test_the_formula_of_rai_does_not_search_tags(folder):
    folder.write_records({"id": "PAT-001", "content": "Use fixtures", "context": ["testing"]})
    assert scores(folder, "testing fixtures") == {"PAT-001": 1.0}
    assert scores(folder, "testing fixtures", "--formula", "raise") == {"PAT-001": 0.65}


def test_an_unknown_formula_is_refused(rated):
    with pytest.raises(InvalidInputError, match="no formula 'wilson'"):
        rated.memory.graph_query("fixtures", formula="wilson")
