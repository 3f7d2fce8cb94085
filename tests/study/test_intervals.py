import numpy as np
import pytest
from scipy import stats

from partwise.study.intervals import Estimate, Sample

WIDE = (-100, 100)


def crossed(people: int, images: int) -> tuple[np.ndarray, np.ndarray, Sample]:
    person, image = np.divmod(np.arange(people * images), images)
    return person, image, Sample(person.tolist(), image.tolist())


def test_unrelated_answers_get_about_the_t_interval():
    values = np.random.default_rng(0).normal(size=400)
    names = [str(index) for index in range(400)]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert Sample(names, names).mean(values, WIDE).interval == pytest.approx(tuple(expected), abs=1e-8)


def test_repeating_each_persons_answer_adds_no_certainty():
    calibrated = np.array([2.0, 3, 3, 4, 5])
    person, _, sample = crossed(5, 60)
    expected = stats.ttest_1samp(calibrated, 0).confidence_interval()
    assert sample.mean(calibrated[person], WIDE).interval == pytest.approx(tuple(expected), abs=1e-8)


def test_a_hand_worked_three_by_three():
    # Sums of residuals are -3, 0, 3 by person and -9, 0, 9 by image, and their squares sum to 60.
    # Variances: 18 / 81 * 3 / 2 = 1 / 3, 162 / 81 * 3 / 2 = 3, and 60 / 81 * 9 / 8 = 5 / 6.
    # 1 / 3 + 3 - 5 / 6 is less than the images' 3 alone, which is then used, with its 2 degrees of freedom.
    estimate = crossed(3, 3)[2].mean([1, 4, 7, 2, 5, 8, 3, 6, 9], WIDE)
    assert estimate.interval == pytest.approx((5 - 4.302653 * 3**0.5, 5 + 4.302653 * 3**0.5))


@pytest.mark.parametrize(("people", "images"), [(1, 20), (2, 20), (20, 2)])
def test_too_few_people_or_images_give_no_interval(people, images):
    values = np.arange(people * images)
    assert crossed(people, images)[2].mean(values, WIDE) == Estimate(values.mean())


def test_unanimous_answers_give_no_interval_rather_than_a_point():
    assert crossed(4, 4)[2].mean([4] * 16, (1, 5)) == Estimate(4)


def test_no_answers_give_no_estimate():
    assert crossed(3, 3)[2].contrast([(1, [1] * 9), (-1, [np.nan] * 9)], WIDE) == Estimate()


def test_an_interval_stays_on_the_scale():
    assert crossed(3, 3)[2].mean([5, 5, 5, 5, 5, 5, 1, 1, 1], (1, 5)).interval == (1, 5)


@pytest.mark.parametrize(
    ("people", "images", "person_spread", "image_spread"),
    [(30, 60, 0.5, 0.5), (30, 60, 0.7, 0), (30, 60, 0, 0), (10, 12, 0.5, 0.5)],
)
def test_intervals_cover_the_truth_95_times_in_100(people, images, person_spread, image_spread):
    rng = np.random.default_rng(1)
    person, image, sample = crossed(people, images)
    means, gaps = [], []
    for _ in range(500):
        level, effect = (
            rng.normal(0, person_spread, people)[person] + rng.normal(0, image_spread, images)[image] for _ in range(2)
        )
        control = rng.random(len(person)) < 0.25
        values = 4 + level - control * (1 + effect) + rng.normal(size=len(person))
        real, shuffled = np.where(control, np.nan, values), np.where(control, values, np.nan)
        means.append(sample.mean(real, WIDE).interval)
        gaps.append(sample.contrast([(1, real), (-1, shuffled)], WIDE).interval)
    assert 0.92 <= np.mean([low <= 4 <= high for low, high in means]) <= 0.99
    assert 0.92 <= np.mean([low <= 1 <= high for low, high in gaps]) <= 0.99
