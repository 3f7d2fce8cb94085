import json
import shutil

import pytest
from PIL import Image

from partwise.checkpoint.card import read_card
from partwise.checkpoint.splits import SPLIT_TABLE, open_as_trained, split_file
from partwise.data import SPLITS, AmbiguousData, DataError, open_dataset
from partwise.disk.folders import shipped_models
from support import tiny
from support.datasets import landscape, save, write_classes, write_cub, write_photo
from support.released import FIXTURES

BIRDS = shipped_models()["birds"]


@pytest.fixture
def pets(tmp_path):
    """A folder of photos, and as much of a model's folder as says how they were split: under another seed."""
    data = write_classes(tmp_path / "pets", cat=10, dog=10)
    dataset = open_dataset(data, seed=7)
    (tmp_path / SPLIT_TABLE).write_bytes(split_file(dataset))
    card = read_card(BIRDS).model_copy(update={"dataset": "folders", "classes": ("dog", "cat"), "labels": ("D", "C")})
    return data, dataset, card


@pytest.mark.parametrize("with_hashes", [True, False])
def test_each_image_keeps_its_split_and_a_new_one_is_a_test_image(pets, tmp_path, with_hashes):
    data, dataset, card = pets
    if not with_hashes:
        (tmp_path / SPLIT_TABLE).write_text(json.dumps({"version": 1} | dataset.split_table()))
    write_photo(data / "cat" / "new.jpg")
    again = open_as_trained(data, tmp_path, card)
    expected = dataset.split_table()
    expected["test"].append("cat/new.jpg")
    assert {split: sorted(names) for split, names in again.split_table().items()} == {
        split: sorted(names) for split, names in expected.items()
    }
    assert all(again.classes[s.label] == s.name[:3] for split in SPLITS for s in again.split(split))


def test_an_image_is_known_by_its_contents_and_not_by_its_name(pets, tmp_path):
    _, dataset, card = pets
    fresh = write_classes(tmp_path / "fresh", cat=10)
    shutil.copy(dataset.train[0].source, fresh / "cat" / "renamed.jpg")
    again = open_as_trained(fresh, tmp_path, card)
    assert ([sample.name for sample in again.train], len(again.test)) == (["cat/renamed.jpg"], 10)


def test_the_bird_model_takes_any_folder_and_names_what_it_does_not_know(tmp_path):
    card = read_card(BIRDS)
    write_classes(tmp_path, **{"087.Mallard": 2, "blue_jay": 1, "black footed albatross": 1, "dodo": 3})
    dataset = open_as_trained(tmp_path, BIRDS, card)
    assert [card.labels[s.label] for s in dataset.test] == ["Mallard", "Mallard", "Black-footed Albatross", "Blue Jay"]
    assert dataset.skipped == ("dodo: The model does not know this class (3 images).",)
    with pytest.raises(DataError, match="dodo, which this model does not know"):
        open_as_trained(write_classes(tmp_path / "other", dodo=1), BIRDS, card)


def test_a_published_data_set_keeps_its_own_splits(tmp_path):
    dataset = open_as_trained(write_cub(tmp_path), BIRDS, read_card(BIRDS))
    assert len(dataset.test) == 4 and all("/test_" in sample.name for sample in dataset.test)


def add_comment(path):
    path.write_bytes(b"\xff\xd8\xff\xfe\x00\x07hello" + path.read_bytes()[2:])


def save_again(path):
    Image.open(path).copy().save(path, quality=70)


def halve(path):
    Image.open(path).resize((200, 150), Image.Resampling.LANCZOS).save(path)


@pytest.mark.parametrize("change", [add_comment, save_again, halve])
def test_a_photo_is_known_by_its_picture_in_a_new_file_under_a_new_name(pets, tmp_path, change):
    photos = [save(landscape(n, (400, 300)), tmp_path / "own" / ("cat", "dog")[n % 2] / f"{n}.jpg") for n in range(14)]
    dataset = open_dataset(tmp_path / "own")
    (tmp_path / SPLIT_TABLE).write_bytes(split_file(dataset))
    for path in photos:
        change(path)
        path.rename(path.with_suffix(".jpeg"))
    again = open_as_trained(tmp_path / "own", tmp_path, pets[2]).split_table()
    assert again == {split: [n.replace("jpg", "jpeg") for n in names] for split, names in dataset.split_table().items()}


def test_a_list_without_thumbnails_opens_and_knows_a_changed_file_by_its_name(toys, tmp_path):
    stored = FIXTURES / "v2" / "models" / "frozen"
    data, saved = shutil.copytree(toys, tmp_path / "toys"), json.loads((stored / SPLIT_TABLE).read_bytes())
    retouched = data / saved["train"][0]
    retouched.write_bytes(retouched.read_bytes() + b"comment")
    tiny.toy("red toy", 99).save(data / "red toy" / "new.png")
    again = open_as_trained(data, stored, read_card(stored)).split_table()
    saved["test"].append("red toy/new.png")
    assert all(sorted(again[split]) == sorted(saved[split]) for split in SPLITS)


def test_a_list_without_thumbnails_does_not_take_other_photos_for_their_namesakes(tmp_path):
    stored = FIXTURES / "v2" / "models" / "frozen"
    for number in range(12):
        save(landscape(number), tmp_path / "red toy" / f"{number}.png")
    assert len(open_as_trained(tmp_path, stored, read_card(stored)).test) == 12


def test_the_model_s_classes_settle_a_folder_in_which_only_one_reading_has_them(pets, tmp_path):
    write_classes(tmp_path / "both", **{f"{day}/{pet}": 1 for day in ("mon", "tue") for pet in ("cat", "dog")})
    assert len(open_as_trained(tmp_path / "both", tmp_path, pets[2]).test) == 4


@pytest.mark.parametrize("guesses", [("cat", "dog") * 4, ("cat",) * 4 + ("dog",) * 3 + ("cat",)])
def test_a_table_that_contradicts_the_folders_is_a_question_even_if_it_knows_more_classes(pets, tmp_path, guesses):
    data = write_classes(tmp_path / "new", cat=4, fox=4)
    rows = [f"{('cat', 'fox')[n // 4]}/{n % 4}.jpg,{guess}" for n, guess in enumerate(guesses)]
    (data / "guesses.csv").write_text("\n".join(["image,label", *rows]))
    with pytest.raises(AmbiguousData, match=r"guesses\.csv differ"):
        open_as_trained(data, tmp_path, pets[2])
    assert {sample.label for sample in open_as_trained(data, tmp_path, pets[2], "outer").test} == {1}
