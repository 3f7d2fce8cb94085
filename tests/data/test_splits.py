import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise.data import DataError, Sample
from partwise.data.splits import complete_splits


def sample(name, label, content):
    return Sample(name, label, np.random.default_rng(content).integers(0, 256, (16, 16), np.uint8))


copies_per_image = st.lists(st.integers(1, 4), min_size=3, max_size=30)


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.lists(copies_per_image, min_size=2, max_size=4), st.integers(0, 99))
def test_made_splits_hold_every_class_and_share_no_image(classes, seed):
    samples = [
        sample(f"{label}/{image}/{copy}", label, 100 * label + image)
        for label, images in enumerate(classes)
        for image, copies in enumerate(images)
        for copy in range(copies)
    ]
    splits = complete_splits({"train": samples}, "abcd", seed).values()
    assert sorted(s.name for split in splits for s in split) == sorted(s.name for s in samples)
    assert all({s.label for s in split} == set(range(len(classes))) for split in splits)
    assert sum(len({s.digest() for s in split}) for split in splits) == sum(map(len, classes))


@pytest.mark.parametrize("seed", range(8))
def test_an_image_with_a_copy_in_another_class_or_in_test_is_not_held_out(seed):
    train = [sample(f"a{n}", 0, n) for n in (1, 2, 3)] + [sample(f"b{n}", 1, n) for n in (1, 4)]
    splits = complete_splits({"train": train, "test": [sample("test", 0, 2)]}, "ab", seed)
    assert [s.name for s in splits["val"]] == ["a3", "b4"]


def test_a_class_of_copies_cannot_be_split():
    with pytest.raises(DataError, match="not copies"):
        complete_splits({"train": [sample(str(n), 0, n % 2) for n in range(9)]}, "a", 0)
