"""The verdict's words, on margins that were worked out by hand."""

import pytest

from partwise.evaluation.report import Traits
from partwise.evaluation.traits import differences
from partwise.explain.results import Concept
from partwise.explain.story import Story


def story(margins, rival="Crow", probabilities=(0.8, 0.15, 0.0001), unfamiliar=False):
    names = ("head", "wing", "tail")
    concepts = [Concept(name, 1 / 3, 0, 0, True, False, "", 0, 0, m) for name, m in zip(names, margins, strict=True)]
    leaders = dict(zip(("Jay", "Crow", "Gull"), probabilities, strict=True))
    return Story(
        tuple(leaders.items()), rival, leaders[rival], tuple(concepts), unfamiliar, "the 3 birds that it knows"
    )


@pytest.mark.parametrize(
    ("margins", "summary", "stances"),
    [
        (
            (-3, 6.5, 0.5),
            "Jay rather than Crow, because of the wing. The head disagreed.",
            ["For Crow instead", "Strongly for Jay", "Made little difference"],
        ),
        (
            (4, 4, 2),
            "Jay rather than Crow, mainly because of the head and the wing.",
            ["Strongly for Jay", "Strongly for Jay", "For Jay"],
        ),
        ((0, 0, 0), "No part set Jay apart from Crow.", ["Made little difference"] * 3),
    ],
)
def test_the_sentence_names_what_decided_and_what_disagreed(margins, summary, stances):
    told = story(margins)
    assert (told.summary, [told.stance(concept) for concept in told.concepts]) == (summary, stances)
    assert told.claim == "80% sure, among the 3 birds that it knows."


def test_a_far_rival_is_called_far_and_nothing_is_said_to_disagree():
    next_one, picked = story((-3, 7, 0), probabilities=(0.999, 0.0009, 0.0001)), story((-3, 7, 0), rival="Gull")
    assert next_one.summary.startswith("No other class comes near.") and not next_one.runners_up
    assert picked.summary.startswith("Gull is far behind.")
    for told in (next_one, picked):
        assert "rather than" not in told.summary and "disagreed" not in told.summary


def test_an_unfamiliar_photo_is_never_said_to_have_no_rival():
    told = story((1, 1, 8), probabilities=(0.999, 0.0009, 0.0001), unfamiliar=True)
    assert told.summary.startswith("It guesses Jay rather than Crow")


def test_only_traits_that_differ_are_listed_and_a_colour_only_where_it_differs_most():
    seen = {"wing: red": (80, 0), "back: red": (40, 0), "bill: short": (90, 85), "eye: brown": (10, 60)}
    figures = {"by_class": [], "agreement": 0, "interval": (0, 0), "chance": 0}
    traits = Traits(**figures, attributes=[(text, 0) for text in seen], percent=list(zip(*seen.values(), strict=True)))
    assert differences(traits, 0, 1) == [("wing: red", (80, 0)), ("eye: brown", (10, 60))]
    assert differences(Traits(**figures), 0, 1) == []
