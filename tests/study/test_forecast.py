import numpy as np
import pytest

from partwise.study import report, usefulness
from partwise.study.forecast import forecast, sentences
from support.studies import simulated_judgements, simulated_responses, synthetic_study


def planned(people, images, each, **choices):
    frozen = synthetic_study(images, side=20, images_per_person=each, **choices)
    return frozen.protocol.design, frozen.items, people


def margin(estimates):
    return np.mean([(high - low) / 2 for low, high in (estimate.interval for estimate in estimates)])


def test_a_hand_worked_length():
    # 33 words in 10 s, two pages of 20 s, twelve rankings of 5 + 6 × 1.5 s, and eleven ratings of 5 + 6 × 0.5 s.
    assert forecast(*planned(30, 10, 10, consent="word " * 33)).minutes == pytest.approx((10 + 40 + 168 + 88) / 60)


@pytest.mark.parametrize("size", [(30, 40, 20), (10, 20, 8)])
def test_the_expected_widths_are_those_of_simulated_studies(size):
    rng = np.random.default_rng(0)
    ranked = [report.analyse(simulated_responses(rng, *size)) for _ in range(8)]
    judged = [usefulness.analyse(simulated_judgements(rng, *size)) for _ in range(20)]
    expected = forecast(*planned(*size)).margins | forecast(*planned(*size, kind="usefulness")).margins
    assert expected == pytest.approx(
        {
            "Mean rating": margin(each.rating for each in ranked),
            "Real less shuffled": margin(each.rating_gap for each in ranked),
            "Kendall's tau": margin(each.tau for each in ranked),
            "Gain in accuracy": margin(each.accuracy.gain for each in judged),
            "Gain in trust": margin(each.trust.gain for each in judged),
        },
        rel=0.25,
    )


def test_no_width_is_promised_where_there_will_be_no_interval():
    assert set(forecast(*planned(2, 10, 10)).margins.values()) == {None}
    assert set(forecast(*planned(30, 4, 4, kind="usefulness")).margins.values()) == {None}
    assert "Real less shuffled: too few answers" in sentences(*planned(30, 10, 10, shuffled_share=0))[1]
