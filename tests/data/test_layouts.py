"""Folders as Kaggle, Hugging Face and people's own disks have them."""

import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise.data import SPLITS, AmbiguousData, DataError, open_dataset
from support.datasets import write_classes, write_photo


def write(root, *patterns, each=5):
    """Each pattern is a folder, with {} for the class."""
    folders = {pattern.format(name): each for pattern in patterns for name in ("cat", "dog")}
    return write_classes(root, **folders)


def homes(dataset, split):
    return {sample.name.split("/")[0] for sample in dataset.split(split)}


def labelled(dataset):
    return {sample.name: dataset.classes[sample.label] for split in SPLITS for sample in dataset.split(split)}


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set/{}", "test_set/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("train_images/{}", "test_images/{}"),
        ("TrainSet/{}", "TestSet/{}"),
        ("train/train/{}", "test/test/{}"),
        ("train/images/{}", "evaluation/{}"),
        ("train2017/{}/more", "test2017/{}"),
    ],
)
def test_splits_under_any_names_are_never_the_classes(tmp_path, train, test):
    dataset = open_dataset(write(tmp_path, train, test))
    assert dataset.classes == ("cat", "dog")
    assert (homes(dataset, "train"), homes(dataset, "test")) == ({train.split("/")[0]}, {test.split("/")[0]})
    assert f"Test images come from {test.split('/')[0]}/." in dataset.reading


@pytest.mark.parametrize(
    ("patterns", "extra", "skipped"),
    [
        (["train/train/{}"], {}, []),
        (["a/b/c/d/e/{}"], {}, []),
        (["seg_train/{}"], {"seg_test": 9}, ["seg_test: Its 9 images are in no class folder."]),
        (["images/{}"], {"meta": 1}, []),
        (["{}", "pets/{}"], {}, ["pets: The folder repeats the folders beside it."]),
        (["train/{}", "test/{}"], {"seg_pred/seg_pred": 9}, ["seg_pred: The folder is outside train, val and test."]),
        (["train/{}"], {"test": 9}, ["test: Its 9 images are in no class folder."]),
        (["{}", "{}/more"], {}, []),
        (["{}/images"], {}, []),
    ],
)
def test_wrappers_and_neighbours_are_not_classes(tmp_path, patterns, extra, skipped):
    dataset = open_dataset(write_classes(write(tmp_path, *patterns), **extra))
    assert (dataset.classes, list(dataset.skipped)) == (("cat", "dog"), skipped)


def test_a_folder_of_notes_beside_the_images_is_passed_over(tmp_path):
    (write(tmp_path, "images/{}") / "meta").mkdir()
    (tmp_path / "meta" / "lists.mat").write_bytes(b"MATLAB")
    assert open_dataset(tmp_path).classes == ("cat", "dog")


def test_splits_may_lie_inside_the_classes_or_beside_them(tmp_path):
    inside = open_dataset(write(tmp_path / "inside", "{}/train", "{}/test"))
    assert inside.classes == ("cat", "dog") and {s.name.split("/")[1] for s in inside.test} == {"test"}
    beside = open_dataset(write(tmp_path / "beside", "{}", "test/{}"))
    assert (homes(beside, "train"), homes(beside, "test")) == ({"cat", "dog"}, {"test"})


def test_classes_that_sound_like_splits_stay_classes(tmp_path):
    names = ["bullet_train", "car", "flask", "test_tube", "tram"]
    assert open_dataset(write_classes(tmp_path, **dict.fromkeys(names, 5))).classes == tuple(names)


@pytest.mark.parametrize("outer", [("lernen", "prüfen"), ("bus", "freight_train"), ("images", "masks")])
def test_two_readings_raise_a_question_and_each_answer_gives_its_reading(tmp_path, outer):
    write(tmp_path, *(f"{name}/{{}}" for name in outer))
    with pytest.raises(AmbiguousData, match="--classes-from") as asked:
        open_dataset(tmp_path)
    assert list(asked.value.choices) == ["outer", "inner", *(f"{name}/" for name in outer)]
    assert open_dataset(tmp_path, classes_from="outer").classes == outer
    inner, first = (open_dataset(tmp_path, classes_from=answer) for answer in ("inner", f"{outer[0]}/"))
    assert inner.classes == first.classes == ("cat", "dog")
    assert (len(labelled(inner)), len(labelled(first))) == (20, 10)
    with pytest.raises(DataError, match="no column or folder 'iner'"):
        open_dataset(tmp_path, classes_from="iner")


def test_flat_splits_are_refused_for_having_no_classes(tmp_path):
    with pytest.raises(DataError, match="splits but no classes"):
        open_dataset(write_classes(tmp_path, train_images=9, test_images=9))


def test_a_name_in_two_unicode_forms_or_letter_cases_is_one_class(tmp_path):
    decomposed = unicodedata.normalize("NFD", "é")
    layout = {"train/é": 5, "train/dog": 5, f"test/{decomposed}": 1, "test/Dog": 1, f"train/{decomposed}": 1}
    assert open_dataset(write_classes(tmp_path, **layout)).classes == ("dog", "é")


def test_letters_that_differ_only_in_case_may_be_classes(tmp_path):
    assert open_dataset(write_classes(tmp_path, A=5, a=5)).classes == ("A", "a")


words = st.sampled_from(["train", "seg_train", "Training Data", "test", "valid", "dev_set", "alpha", "2020", "rest"])


@settings(max_examples=25)
@given(st.lists(words, min_size=2, max_size=3, unique=True), st.integers(0, 2))
def test_classes_under_any_folders_give_the_classes_or_a_message(tmp_path_factory, outer, wrappers):
    root = tmp_path_factory.mktemp("any")
    write(root, *(f"{'w/' * wrappers}{name}/{{}}" for name in outer))
    try:
        assert open_dataset(root).classes == ("cat", "dog")
    except AmbiguousData as asked:
        assert asked.choices["inner"] == "cat, dog"
    except DataError as error:
        assert "no training images" in str(error)


PETS = {f"{n}.jpg": "cat" if n % 2 else "dog" for n in range(12)}


def table(header, row, pets=PETS):
    rows = (
        row.format(file=file, stem=file[:-4], pet=pet, cat=int(pet == "cat"), dog=int(pet == "dog"), n=n)
        for n, (file, pet) in enumerate(pets.items())
    )
    return "\n".join([*([header] if header else []), *rows]) + "\n"


TABLES = {
    "hugging face": ("images/metadata.csv", table("file_name,label", "{file},{pet}")),
    "json lines": (
        "images/metadata.jsonl",
        "".join(json.dumps({"file_name": f, "label": p}) + "\n" for f, p in PETS.items()),
    ),
    "kaggle ids": ("labels.csv", table("id,breed", "{stem},{pet}")),
    "paths": ("labels.csv", table("path,kind", "C:\\data\\images\\{file},{pet}")),
    "no header": ("labels.csv", table("", "{file},{pet}")),
    "from pandas": ("labels.csv", table(",file,label_id,label_name", "{n},{file},{cat},{pet}")),
    "one-hot": ("images/_classes.csv", table("filename, cat, dog", "{file}, {cat}, {dog}")),
    "spreadsheet": (
        "labels.csv",
        "\ufeffMy pets;\r\n;\r\n" + table("Photo;Class", "{file};{pet} ").replace("\n", "\r\n"),
    ),
}


@pytest.fixture
def flat(tmp_path):
    for file in PETS:
        write_photo(tmp_path / "images" / file)
    return tmp_path


@pytest.mark.parametrize("spelling", TABLES)
def test_every_table_gives_the_same_labels(flat, spelling):
    name, text = TABLES[spelling]
    (flat / name).write_bytes(text.encode())
    assert labelled(open_dataset(flat)) == {f"images/{file}": pet for file, pet in PETS.items()}
    assert open_dataset(flat / name).classes == ("cat", "dog")


def test_a_competition_s_test_images_and_made_up_labels_are_left_out(tmp_path):
    for file in PETS:
        write_photo(tmp_path / "train_images" / file), write_photo(tmp_path / "test_images" / file)
    (tmp_path / "train.csv").write_text(table("image_id,label", "{stem},{pet}") + "99,cat\n")
    (tmp_path / "test.csv").write_text(table("image_id", "{stem}"))
    (tmp_path / "sample_submission.csv").write_text(table("image_id,label", "{stem},cat"))
    dataset = open_dataset(tmp_path)
    assert labelled(dataset) == {f"train_images/{file}": pet for file, pet in PETS.items()}
    assert dataset.skipped == (
        "test_images: 12 files have no label.",
        "train.csv, row 14: No one image is called '99'.",
    )


def test_each_split_may_have_its_own_table_or_the_table_a_split_column(tmp_path, flat):
    rows = [f"{file},{pet},{'test' if n < 2 else 'train'}" for n, (file, pet) in enumerate(PETS.items())]
    (flat / "all.csv").write_text("\n".join(["file,label,set", *rows]))
    assert [sample.name for sample in open_dataset(flat).test] == ["images/0.jpg", "images/1.jpg"]
    (flat / "all.csv").write_text("\n".join(["file,label,set", *rows]).replace("test", "tset", 1))
    with pytest.raises(DataError, match="row 2, the split is 'tset'"):
        open_dataset(flat)
    for split in ("train", "test"):
        for file in PETS:
            write_photo(tmp_path / "hub" / split / file)
        (tmp_path / "hub" / split / "metadata.csv").write_text(table("file_name,label", "{file},{pet}"))
    dataset = open_dataset(tmp_path / "hub")
    assert homes(dataset, "test") == {"test"} and len(dataset.test) == 12


@pytest.mark.parametrize("contents", ["", "file_name,label\n", "file_name,label\na.jpg,cat\nb.jpg,dog\n"])
def test_a_table_that_labels_no_image_is_named(flat, contents):
    (flat / "metadata.csv").write_text(contents)
    with pytest.raises(DataError, match=r"metadata\.csv labels none of the images"):
        open_dataset(flat)


def test_several_possible_columns_raise_a_question(flat):
    (flat / "labels.csv").write_text(table("file,pet,owner", "{file},{pet},x{cat}"))
    with pytest.raises(AmbiguousData) as asked:
        open_dataset(flat)
    assert list(asked.value.choices) == ["pet", "owner"]
    assert open_dataset(flat, classes_from="pet").classes == ("cat", "dog")


def test_folders_that_differ_from_the_table_raise_a_question(tmp_path):
    for n, file in enumerate(PETS):
        write_photo(tmp_path / f"part_{n // 6}" / file)
    (tmp_path / "metadata.csv").write_text(table("image_id,dx", "{stem},{pet}"))
    with pytest.raises(AmbiguousData, match=r"outer: part_0, part_1.*\n.*dx: cat, dog"):
        open_dataset(tmp_path)
    (tmp_path / "metadata.csv").write_text(table("image_id,photographer", "{stem},{pet}"))
    assert open_dataset(tmp_path).classes == ("part_0", "part_1")


def test_an_image_with_two_labels_is_left_out_and_a_table_in_another_encoding_is_named(flat):
    (flat / "labels.csv").write_text(table("file,label", "{file},{pet}") + "0.jpg,cat\n")
    assert open_dataset(flat).skipped == ("images/0.jpg: The image has several labels: cat, dog.",)
    (flat / "labels.csv").write_text(table("file,label", "{file},{pet}é"), encoding="cp1252")
    with pytest.raises(DataError, match=r"labels\.csv: The table is not UTF-8"):
        open_dataset(flat)
