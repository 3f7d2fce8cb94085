"""Photos that give each other away stay on one side of a split, and no others are grouped."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from partwise.data import SPLITS, AmbiguousData, Sample, open_dataset
from partwise.data.copies import copy_groups, describe_copies, distinct, has_copy_in
from partwise.data.groups import with_bursts
from partwise.data.splits import complete_splits
from partwise.disk.tables import csv_file
from partwise.images import load_photo
from support.datasets import landscape, save, write_classes, write_photo
from support.portraits import SAMPLES

BIRDS = sorted((SAMPLES / "birds").iterdir())


def sides(dataset, key):
    """In how many splits each value of `key` lies."""
    found = [{key(sample.name) for sample in dataset.split(split)} for split in SPLITS]
    return {sum(value in own for own in found) for value in set().union(*found)}


def frame(scene, number):
    return scene.crop((6 * number, 2 * number, 120 + 6 * number, 120 + 2 * number))


def test_the_frames_of_a_pan_stay_together_whatever_their_names(tmp_path):
    for scene, bird in enumerate(BIRDS[:10]):
        whole = load_photo(bird, 320).resize((160, 160))
        for number in range(5):
            save(frame(whole, number), tmp_path / "ab"[scene % 2] / f"{number} {scene}.jpg")
    dataset = open_dataset(tmp_path)
    assert sides(dataset, lambda name: name[-5]) == {1}
    assert len(distinct(dataset.train + dataset.val + dataset.test)) == 10
    assert "50 photos, such as" in dataset.reading and "shots of 10 scenes" in dataset.reading


def test_different_photos_and_a_fixed_camera_make_no_bursts():
    fixed = [Image.blend(landscape(0), landscape(seed), 0.15) for seed in range(1, 21)]
    samples = [Sample(bird.name, 0, bird) for bird in BIRDS] + [
        Sample(str(n), 1, np.asarray(each)) for n, each in enumerate(fixed)
    ]
    grouped, sentence = with_bursts(samples)
    assert not sentence and not any(sample.group for sample in grouped)


def test_a_burst_across_given_splits_is_told_and_counted(tmp_path):
    for scene in range(12):
        save(frame(landscape(scene, (160, 160)), 0), tmp_path / "train" / "ab"[scene % 2] / f"{scene}.jpg")
    for scene in (0, 99):
        save(frame(landscape(scene, (160, 160)), 2), tmp_path / "test" / "ab"[scene % 2] / f"{scene}.jpg")
    dataset = open_dataset(tmp_path)
    assert has_copy_in(dataset.test, dataset.train).tolist() == [True, False]
    assert "But in a, training has seen the scene or the individual of 1 of the test photos" in dataset.reading


@pytest.mark.parametrize("header", ["individual_id", "Patient", "Lesion ID", "whaleId"])
@pytest.mark.parametrize("place", ["{}.jpg", "{1}/{0}.jpg"])
def test_a_column_of_individuals_keeps_each_together(tmp_path, header, place):
    rows = [(place.format(n, "ab"[n % 2]), f"no. {n % 12}", n % 5, "ab"[n % 2]) for n in range(48)]
    for name, *_ in rows:
        write_photo(tmp_path / name)
    (tmp_path / "labels.csv").write_bytes(csv_file([("image", header, "camera_id", "label"), *rows]))
    dataset, individual = open_dataset(tmp_path), {row[0]: row[1] for row in rows}
    assert sides(dataset, individual.get) == {1} and f"the same {header.lower()} stay together: 12" in dataset.reading
    assert describe_copies(dataset) == []


@pytest.mark.parametrize("place", ["{label}/{who}", "{label}/scans/{who}/{label}1", "{who}/{label}"])
def test_a_folder_for_each_individual_keeps_each_together(tmp_path, place):
    write_classes(tmp_path, **{place.format(label=label, who=f"p{n}"): 3 for label in "ab" for n in range(6)})
    dataset = open_dataset(tmp_path, classes_from="inner" if place.endswith("{label}") else "outer")
    assert sides(dataset, lambda name: name.split("p")[1][0]) == {1} and "each of 6 folders" in dataset.reading


def test_two_batches_are_no_individuals(tmp_path):
    dataset = open_dataset(write_classes(tmp_path, **{"a/old": 6, "a/new": 6, "b/x": 6, "b/y": 6}))
    assert len(distinct(dataset.train)) == len(dataset.train) == 16


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 5)), min_size=2, max_size=12), st.integers(0, 9))
def test_patients_with_photos_in_both_classes_stay_whole(counts, seed):
    labels = [[0] * sick + [1] * well for sick, well in [(1, 1)] * 3 + counts]
    photos = [(f"p{patient}", label) for patient, own in enumerate(labels) for label in own]
    samples = [Sample(str(n), label, np.asarray(landscape(n, (32, 32))), who) for n, (who, label) in enumerate(photos)]
    splits = complete_splits({"train": samples}, "ab", seed).values()
    assert all({sample.label for sample in split} == {0, 1} for split in splits)
    assert sum(len({sample.group for sample in split}) for split in splits) == len(labels)


@pytest.mark.parametrize("bird", BIRDS[:3], ids=lambda path: path.stem)
def test_one_photo_at_eight_jpeg_qualities_is_one_photo(bird):
    def at(quality):
        load_photo(bird, 400).save(file := io.BytesIO(), "JPEG", quality=quality)
        return Sample(str(quality), 0, file.getvalue())

    assert not copy_groups([at(quality) for quality in range(20, 100, 10)]).any()


def test_individuals_are_the_classes_only_if_the_user_says_so(tmp_path):
    rows = [(write_photo(tmp_path / f"{n}.jpg").name, n % 2) for n in range(10)]
    (tmp_path / "labels.csv").write_bytes(csv_file([("image", "patient_id"), *rows]))
    with pytest.raises(AmbiguousData, match="Which column"):
        open_dataset(tmp_path)
    assert open_dataset(tmp_path, classes_from="patient_id").classes == ("0", "1")
