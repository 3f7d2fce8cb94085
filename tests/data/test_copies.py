import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps

from partwise.data import SPLITS, Sample, open_dataset
from partwise.data.copies import copy_groups, describe_copies, distinct, has_copy_in
from support.datasets import landscape, save
from support.photos import saved

CHANGES = {
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
    "smaller": lambda image: image.resize((60, 60)),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.4),
    "gamma": lambda image: image.point(lambda value: 255 * (value / 255) ** 1.5),
    "grey": ImageOps.grayscale,
}


def samples(images, label=0):
    return [Sample(str(number), label, saved(image, "JPEG")) for number, image in enumerate(images)]


@settings(max_examples=15)
@given(st.integers(0, 39), st.lists(st.sampled_from(list(CHANGES)), min_size=1, max_size=3, unique=True))
def test_a_changed_copy_joins_its_original_and_no_other(original, changes):
    images = [landscape(seed) for seed in range(40)]
    copy = images[original]
    for change in changes:
        copy = CHANGES[change](copy)
    assert copy_groups(samples([*images, copy])).tolist() == [*range(40), original]


def test_photos_from_a_fixed_camera_are_not_copies_of_each_other():
    images = [Image.blend(landscape(0), landscape(seed), 0.15) for seed in range(1, 21)]
    assert copy_groups(samples([*images, ImageOps.mirror(images[3])])).tolist() == [*range(20), 3]


def test_in_another_class_only_the_same_file_is_a_copy():
    train, test = samples([landscape(0), landscape(1)]), samples([ImageOps.mirror(landscape(0)), landscape(1)], 1)
    assert has_copy_in(test, train).tolist() == [False, True]
    assert distinct(train + test) == [*train, test[0]]
    assert has_copy_in(test, []).tolist() == [False, False]


@pytest.mark.parametrize("seed", range(3))
def test_copies_stay_on_one_side_of_a_split_that_is_made(tmp_path, seed):
    for number in range(14):
        for name, change in CHANGES.items():
            save(change(landscape(number)), tmp_path / "ab"[number % 2] / f"{number} {name}.jpg")
    dataset = open_dataset(tmp_path, seed=seed)
    originals = [{sample.name.split()[0] for sample in dataset.split(split)} for split in SPLITS]
    assert list(map(len, originals)) == [10, 2, 2]


def test_copies_across_given_splits_stay_and_are_reported(tmp_path):
    for number in range(12):
        save(landscape(number), tmp_path / "train" / "ab"[number % 2] / f"{number}.jpg")
    save(ImageOps.mirror(landscape(0)), tmp_path / "test/a/copy.jpg")
    save(landscape(99), tmp_path / "test/b/new.jpg")
    dataset = open_dataset(tmp_path)
    assert has_copy_in(dataset.test, dataset.train).tolist() == [True, False]
    assert describe_copies(dataset) == [
        "train/a/0.jpg, test/a/copy.jpg are nearly the same image, in different splits."
    ]


def test_a_class_that_shows_two_scenes_again_and_again_is_still_split(tmp_path):
    for number in range(24):
        frame = np.asarray(landscape(number % 4)) + np.uint8(number)
        save(Image.fromarray(frame), tmp_path / "ab"[number % 2] / f"{number}.png")
    assert len(open_dataset(tmp_path).test) >= 2
