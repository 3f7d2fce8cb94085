import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from partwise.evaluation.confidence import Tally, accuracy_warnings, balanced


@given(st.integers(0, 50), st.integers(0, 50))
def test_the_interval_is_wilson_s(right, wrong):
    expected = binomtest(right, right + wrong + 1).proportion_ci(method="wilson")
    assert Tally(right, right + wrong + 1).estimate[1:] == pytest.approx(expected, abs=1e-4)


def test_the_balanced_interval_covers_the_truth_with_very_unequal_classes():
    draws = np.random.default_rng(0).binomial((45, 5), (0.95, 0.6), (1000, 2))
    estimates = [balanced([(0, 0, a), (0, 1, 45 - a), (1, 1, b), (1, 0, 5 - b)]) for a, b in draws]
    assert np.mean([low <= 0.775 <= high for _, low, high in estimates]) > 0.92


def test_a_model_that_never_names_the_rare_class_is_called_poor():
    said = " ".join(accuracy_warnings(["Gull", "Tern"], [(0, 0, 7), (1, 0, 1)], [(0, 0, 45), (1, 0, 5)]))
    assert "no better than guessing: it scores 50%" in said
    assert "misses Tern (0 of 5 found)" in said and "too few images to judge Tern (5)" in said


def test_three_test_images_prove_nothing_and_many_draw_no_warning():
    assert accuracy_warnings("abc", [(k, k, 1) for k in range(3)], None)[0].startswith("3 test images prove nothing")
    assert accuracy_warnings("abc", [(k, k, 20) for k in range(3)], None) == []
