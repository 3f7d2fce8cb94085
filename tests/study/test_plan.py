from collections import Counter
from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise.errors import PartwiseError
from partwise.study.design import PRACTICE, Design
from partwise.study.plan import Role, Step, Task, make_plan
from support.studies import careless, synthetic_study


@cache
def synthetic_items(kind):
    return synthetic_study(images=12, kind=kind).items


ITEMS = synthetic_items("agreement")

quick = settings(derandomize=True, deadline=None, max_examples=40)
designs = st.builds(
    Design,
    images_per_person=st.integers(1, 12),
    shuffled_share=st.floats(0, 0.5),
    attention_checks=st.integers(0, 3),
    shown=st.sampled_from(["weight", "share"]),
    seed=st.integers(0, 1000),
)


def trials(plan: list[Step], task: Task) -> list[Step]:
    return [step for step in plan if (step.task, step.role) == (task, Role.TRIAL)]


@quick
@given(designs)
def test_no_weight_comes_before_the_last_ranking(design):
    plan = make_plan(design, ITEMS, 1, {})
    last_ranking = max(index for index, step in enumerate(plan) if step.task == Task.RANK)
    assert not any(step.weights for step in plan[: last_ranking + 1])
    assert [step.role for step in plan[:2]] == [Role.INSTRUCTIONS, Role.PRACTICE]


@quick
@given(designs)
def test_each_chosen_image_is_ranked_once_and_rated_once(design):
    plan = make_plan(design, ITEMS, 1, {})
    ranked, rated = (sorted(step.item for step in trials(plan, task)) for task in (Task.RANK, Task.RATE))
    assert ranked == rated
    assert len(set(ranked) - {PRACTICE}) == len(ranked) == design.images_per_person


@quick
@given(designs)
def test_images_are_seen_equally_often_to_within_one(design):
    load = Counter({(item.number, None): 0 for item in ITEMS[1:]})
    for arrival in range(1, 8):
        load.update((step.item, None) for step in trials(make_plan(design, ITEMS, arrival, load), Task.RANK))
        assert max(load.values()) - min(load.values()) <= 1


@quick
@given(designs)
def test_a_control_shows_the_same_weights_with_none_on_its_own_concept(design):
    for step in trials(make_plan(design, ITEMS, 1, {}), Task.RATE):
        real = ITEMS[step.item].shares if design.shown == "share" else ITEMS[step.item].weights
        assert step.weights == sorted(real.values(), reverse=True)
        in_place = [real[concept] == shown for concept, shown in zip(step.concepts, step.weights, strict=True)]
        assert in_place == [not step.shuffled] * len(real)


@quick
@given(designs)
def test_answering_by_habit_fails_every_check(design):
    checks = [step for step in make_plan(design, ITEMS, 1, {}) if step.role == Role.CHECK]
    assert [careless(step) != step.expected for step in checks] == [True] * 2 * design.fitted_to(12)[0].attention_checks


@quick
@given(designs, st.sampled_from(["agreement", "usefulness"]))
def test_every_check_follows_a_trial(design, kind):
    design = design.changed(kind=kind, images_per_person=design.images_per_person + design.images_per_person % 2)
    plan = make_plan(design, synthetic_items(kind), 1, {})
    assert {before.role for before, step in pairwise(plan) if step.role == Role.CHECK} <= {Role.TRIAL}


def test_a_plan_follows_from_the_seed_and_the_arrival():
    first, again, second, reseeded = (
        make_plan(Design(seed=seed), ITEMS, arrival, {}) for seed, arrival in [(0, 1), (0, 1), (0, 2), (1, 1)]
    )
    assert first == again
    assert second != first != reseeded


def test_the_heaviest_concept_is_shown_first_no_more_often_than_chance():
    steps = [s for arrival in range(100) for s in trials(make_plan(Design(), ITEMS, arrival, {}), Task.RANK)]
    heaviest = [max(item.weights, key=item.weights.get) for item in ITEMS]
    share = sum(step.concepts[0] == heaviest[step.item] for step in steps) / len(steps)
    assert share == pytest.approx(1 / 6, abs=0.03)


def test_the_share_of_controls_is_right_even_with_two_images_each():
    plans = [make_plan(Design(images_per_person=2), ITEMS, arrival, {}) for arrival in range(400)]
    controls = sum(step.shuffled for plan in plans for step in plan)
    assert controls / 800 == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    ("task", "answer"),
    [(Task.RANK, bad) for bad in (None, [], ["a"], ["a", "a"], ["a", "b", "c"], ["a", 1], "ab", 3)]
    + [(Task.RATE, bad) for bad in (None, 0, 6, 2.5, True, "3", ["a", "b"])]
    + [(Task.JUDGE, bad) for bad in (None, 0, 5, True, [], ["a", "b"])],
)
def test_a_malformed_answer_is_refused(task, answer):
    with pytest.raises(PartwiseError, match="incomplete"):
        Step(task, Role.TRIAL, 1, ["a", "b"]).validate(answer)


@pytest.mark.parametrize(
    ("choice", "sentence"),
    [
        ({"title": "  "}, "The study's title should have at least 1 character."),
        ({"rank_question": "?" * 501}, "The study's ranking question should have at most 500 characters."),
        ({"images_per_person": 0}, "The study's number of photos per person should be greater than or equal to 1."),
        ({"seed": 2**32}, "The study's seed should be less than or equal to 4294967295."),
        ({"consent": "a\0"}, "The study's consent text should be plain text."),
        ({"arms": []}, "The study's list of arms should have at least 1 item."),
        ({"shown": "area"}, "The study's choice of bars should be 'weight', 'share' or 'margin'."),
        (
            {"kind": "usefulness", "images_per_person": 3},
            "The number of photos per person must be even, since half of the verdicts are wrong.",
        ),
    ],
)
def test_a_bad_design_is_refused_in_plain_words(choice, sentence):
    with pytest.raises(PartwiseError) as caught:
        Design.of(**choice)
    assert str(caught.value) == sentence
