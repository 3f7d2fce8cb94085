import numpy as np
import pytest
import torch

from partwise.evaluation import accuracy, parts
from partwise.evaluation.accuracy import ablation_curves
from partwise.evaluation.health import partition_warnings
from partwise.evaluation.traits import top_agreement
from partwise.model.familiarity import Familiarity
from partwise.model.head import Head
from partwise.training.concept_names import from_keypoints, from_places


def test_calibration_error_weighs_each_bin_by_its_images():
    confidence, right = torch.tensor([0.9, 0.9, 0.9, 0.5]), torch.tensor([True, True, False, True])
    assert accuracy.calibration(confidence, right).error == pytest.approx(0.75 * (0.9 - 2 / 3) + 0.25 * 0.5)


def test_the_paired_interval_covers_the_truth_about_95_times_in_100():
    generator, covered = torch.Generator().manual_seed(0), 0
    for _ in range(1000):
        draw = torch.rand(400, generator=generator)
        low, high = accuracy.compare(draw < 0.85, (draw > 0.08) & (draw < 0.9), "").interval
        covered += low <= 0.85 - 0.82 <= high
    assert 930 <= covered <= 975


def test_a_difference_matches_unless_its_interval_excludes_zero():
    images = torch.arange(100)
    outcomes = [accuracy.compare(images < right, images < 80, "").outcome for right in (60, 81, 95)]
    assert outcomes == ["trails", "matches", "beats"]


def test_no_match_is_claimed_while_a_loss_of_several_points_is_possible():
    images = torch.arange(600)
    ours = images < 420
    unsure = accuracy.compare(ours, (images >= 50) & (images < 486), "")
    assert unsure.interval[0] < -0.05 < 0 < unsure.interval[1] < 0.01 and "too few to tell" in unsure.sentence
    assert accuracy.compare(ours, (images >= 8) & (images < 430), "").sentence.startswith("It matches")


def test_nmi_and_ari_on_hand_worked_tables():
    same, unrelated, merged = np.eye(2) * 2, np.ones((2, 2)), np.array([[2, 0, 0], [0, 1, 1]])
    assert [parts.normalised_mutual_information(t) for t in (same, unrelated, merged)] == pytest.approx([1, 0, 0.8])
    assert [parts.adjusted_rand_index(t) for t in (same, unrelated, merged)] == pytest.approx([1, -0.5, 4 / 7])


def test_keypoint_error_is_the_distance_left_after_a_linear_fit():
    centroids = np.random.default_rng(0).random((20, 2))
    fitted = parts.Landmarks(None, centroids, (2 * centroids + 1)[:, None], np.ones((20, 1), bool), None, None)
    assert parts.keypoint_error(
        fitted, fitted._replace(keypoints=fitted.keypoints + np.array([0.3, 0.4]))
    ) == pytest.approx(0.5)


def test_trait_agreement_is_given_beside_chance():
    assert top_agreement(np.eye(3), 5 * np.eye(3)) == (3, pytest.approx(1 / 3))
    assert top_agreement(np.eye(3), np.roll(np.eye(3), 1, axis=1))[0] == 0


def test_curves_when_only_the_most_trusted_concept_knows_the_class():
    head, labels = Head(2, 1, 2).requires_grad_(False), torch.tensor([0, 1])
    head.experts.weight[0, :, 0] = torch.tensor([-1.0, 1.0])
    features, weights = torch.tensor([[[-1.0], [0]], [[1.0], [0]]]), torch.tensor([[0.9, 0.1]] * 2)
    curves = ablation_curves(head, features, torch.ones(2, 2, dtype=torch.bool), labels, weights, zeroed=False)
    assert (curves["own"].add, curves["own"].remove) == ([0.5, 1, 1], [1, 0.5, 0.5])
    assert (curves["reverse"].add, curves["reverse"].remove) == ([0.5, 0.5, 1], [1, 1, 0.5])


def test_the_warning_is_rare_on_known_classes_and_usual_elsewhere():
    torch.manual_seed(0)
    centres, labels = 4 * torch.randn(3, 16), torch.arange(900) % 3
    train, val, test = (centres[labels] + torch.randn(900, 16) for _ in range(3))
    warning = Familiarity(16, 3).fit(train, labels, val)
    assert 0.01 < warning.unfamiliar(test).float().mean() < 0.05
    assert warning.unfamiliar(torch.randn(100, 16)).all()


def maps(*rows):
    """One image of one row; each argument is a concept's occurrence along it."""
    concepts = torch.tensor(rows).float()
    return torch.cat([concepts, 1 - concepts.sum(dim=0, keepdim=True)])[None, :, None]


@pytest.mark.parametrize(
    ("occurrence", "losses", "expected"),
    [
        (maps([1, 0], [0, 1]), [2, 0.1], []),
        (maps([0.51, 0.49], [0.49, 0.51]), [], ["look alike"]),
        (maps([1] * 9 + [0], [0] * 9 + [1]), [], ["a takes 90%"]),
        (maps([1, 1], [0, 0]), [], ["a takes 100%", "b appears in only 0%"]),
        (maps([1, 0], [0, 1]), [2, 1.95], ["stalled"]),
    ],
)
def test_each_way_a_partition_fails_is_reported_with_what_to_try(occurrence, losses, expected):
    warnings = partition_warnings(occurrence, ["a", "b"], losses)
    assert all(words in warning and "Try" in warning for words, warning in zip(expected, warnings, strict=True))


def test_concepts_are_named_from_keypoints_or_from_places():
    keypoints = ["beak", "crown", "left eye", "left leg", "right leg", "tail"]
    counts = np.array([[9, 9, 9, 0, 0, 1], [0, 0, 0, 5, 5, 4], [1, 0, 0, 0, 0, 0], [0, 0, 0, 9, 9, 9]])
    assert from_keypoints(counts, keypoints) == ["head", "legs and tail", "other"]
    assert from_places(np.eye(3)[:, :, None].repeat(3, axis=2)) == ["upper part", "middle part", "lower part"]
