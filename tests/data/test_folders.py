import shutil
import subprocess
import sys
from collections import Counter

import pytest

from partwise.data import SPLITS, DataError, open_dataset
from support.datasets import write_classes, write_photo


def counts(dataset, split):
    return dict(Counter(dataset.classes[sample.label] for sample in dataset.split(split)))


def test_very_unequal_classes_each_reach_every_split(tmp_path):
    dataset = open_dataset(write_classes(tmp_path, moth=5, stag_beetle=100))
    assert (dataset.kind, dataset.labels, dataset.annotations) == ("folders", ("Moth", "Stag beetle"), None)
    assert counts(dataset, "train") == {"moth": 3, "stag_beetle": 70}
    assert counts(dataset, "val") == counts(dataset, "test") == {"moth": 1, "stag_beetle": 15}


def test_the_split_follows_the_seed_and_not_the_folders_place(tmp_path):
    here = write_classes(tmp_path / "here", a=10, b=10)
    there = shutil.copytree(here, tmp_path / "there")
    assert open_dataset(here).split_table() == open_dataset(there).split_table()
    assert open_dataset(here).split_table() != open_dataset(here, seed=1).split_table()


@pytest.mark.parametrize("names", [("train", "val", "test"), ("Train", "VALID", "Test")])
def test_given_splits_are_kept(tmp_path, names):
    for name in names:
        write_classes(tmp_path / name, a=2, b=2)
    for name, members in zip(names, open_dataset(tmp_path).split_table().values(), strict=True):
        assert members == [f"{name}/{photo}.jpg" for photo in ("a/0", "a/1", "b/0", "b/1")]


@pytest.mark.parametrize(("folder", "kept", "made"), [("test", "test", "val"), ("validation", "val", "test")])
def test_a_missing_split_comes_out_of_the_training_images(tmp_path, folder, kept, made):
    write_classes(tmp_path / "train", a=4, b=4)
    write_classes(tmp_path / folder, a=1, b=1)
    table = open_dataset(tmp_path).split_table()
    assert table[kept] == [f"{folder}/a/0.jpg", f"{folder}/b/0.jpg"]
    assert [name[:7] for name in table[made]] == ["train/a", "train/b"]


def test_a_class_may_be_called_train(tmp_path):
    assert open_dataset(write_classes(tmp_path, bus=5, train=5)).classes == ("bus", "train")


def test_an_untidy_unpacked_archive_opens(tmp_path):
    root = write_classes(tmp_path / "my photos", a=4, b=5)
    write_photo(root / "a" / "more" / "no ending")
    (root / "a" / "more" / "loop").symlink_to(root / "a")
    write_photo(tmp_path / "__MACOSX" / "a" / "0.jpg")
    for junk in (".DS_Store", "a/Thumbs.db", "a/._0.jpg", "b/notes.txt", "README.md"):
        (root / junk).write_bytes(b"junk")
    dataset = open_dataset(tmp_path)
    assert (dataset.classes, dataset.skipped) == (("a", "b"), ())
    assert sum(len(dataset.split(split)) for split in SPLITS) == 10


def test_what_is_left_out_is_named_with_its_cause(tmp_path):
    write_classes(tmp_path, a=6, b=5)
    (tmp_path / "a" / "0.jpg").write_bytes((tmp_path / "a" / "0.jpg").read_bytes()[:-300])
    (tmp_path / "c").mkdir()
    write_photo(tmp_path / "loose.jpg")
    dataset = open_dataset(tmp_path)
    assert dataset.skipped == (
        "a/0.jpg: The photo is damaged or cut short.",
        "c: The folder holds no images.",
        "loose.jpg: The file is not in a class folder.",
    )
    assert all("a/0.jpg" not in names for names in dataset.split_table().values())


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({}, "no class folder"),
        ({"a": 9}, "only the class 'a'"),
        ({"a": 9, "b": 4}, "'b' needs at least 5 usable images, and has 4"),
        ({"train": 9, "test": 9}, "splits but no classes"),
        ({"train/a": 9, "train/b": 9, "test/c": 9}, "'c' has test images but no training images"),
        ({"train/a": 9, "train/b": 1, "test/b": 9}, "'b' has too few"),
    ],
)
def test_too_little_data_is_refused_with_its_cause(tmp_path, layout, message):
    with pytest.raises(DataError, match=message):
        open_dataset(write_classes(tmp_path, **layout))


def test_a_class_left_too_small_by_a_broken_file_names_it(tmp_path):
    (write_classes(tmp_path, a=5, b=5) / "b" / "3.jpg").write_bytes(b"")
    with pytest.raises(DataError, match=r"has 4 \(b/3.jpg: The file is empty\)"):
        open_dataset(tmp_path)


def test_a_wrong_path_or_split_name_is_refused(tmp_path):
    with pytest.raises(DataError, match="does not exist"):
        open_dataset(tmp_path / "nothing")
    with pytest.raises(DataError, match="is a file"):
        open_dataset(write_photo(tmp_path / "photos.tar"))
    with pytest.raises(DataError, match="no split called 'dev'"):
        open_dataset(write_classes(tmp_path, a=5, b=5)).split("dev")


def test_reading_data_imports_no_heavy_library():
    code = "import sys, partwise.data, partwise.faces; print({'torch', 'pandas', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
