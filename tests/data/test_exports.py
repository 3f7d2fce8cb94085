"""What labelling tools export, and what else lies beside people's photos."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from partwise.data import SPLITS, AmbiguousData, DataError, image_index, open_dataset
from partwise.data.folders import list_images
from partwise.disk.tables import csv_file
from support.datasets import landscape, save, write_classes, write_photo
from support.photos import LFS_POINTER

BIRDS = {
    f"{stem} {n}.jpg": kind
    for n in range(3)
    for stem, kind in {"a": "tit", "ü": "tit", "c+": "jay", "#": "jay"}.items()
}
EXPECTED = {f"shots/{name}": kind for name, kind in BIRDS.items()}
ENCODED = {name: "".join(f"%{byte:02X}" for byte in name[:-4].encode()) + ".jpg" for name in BIRDS}


def labelled(dataset):
    return {sample.name: dataset.classes[sample.label] for split in SPLITS for sample in dataset.split(split)}


def write_table(path, rows, header=("image", "label")):
    path.write_bytes(csv_file([header, *rows]))
    return path


@pytest.fixture
def root(tmp_path):
    for name in BIRDS:
        write_photo(tmp_path / "shots" / name)
    return tmp_path


def blob(number, colour=255, mode="L"):
    image = Image.new(mode, (120, 90))
    ImageDraw.Draw(image).ellipse((10 + 9 * number, 15, 50 + 9 * number, 70 - 5 * number), colour)
    return image


@pytest.mark.parametrize(
    ("name", "look"),
    [
        ("{}.png", {}),
        ("{}_outline.jpg", {}),
        ("masks/{}.png", {"colour": 1}),
        ("mask-{}.png", {"colour": "green", "mode": "RGB"}),
        ("{}_gt.png", {"colour": 0}),
    ],
)
def test_a_mask_beside_each_photo_is_skipped_and_named(tmp_path, name, look):
    for kind, offset in (("jay", 0), ("tit", 10)):
        for number in range(5):
            save(landscape(offset + number), tmp_path / kind / f"{number}.jpg")
            save(blob(number, **look), tmp_path / kind / name.format(number))
    dataset = open_dataset(tmp_path)
    assert sorted(labelled(dataset)) == [f"{kind}/{n}.jpg" for kind in ("jay", "tit") for n in range(5)]
    assert len(dataset.skipped) == 10 and f"jay/{name.format(0)}: The image is a mask, not a photo." in dataset.skipped


def test_drawings_and_photos_of_masks_are_no_masks(tmp_path):
    for number in range(5):
        save(blob(number), tmp_path / "circle" / f"{number}.png")
        save(blob(number + 1, 200), tmp_path / "circle" / f"{number}_b.png")
        save(landscape(number), tmp_path / "face" / f"{number}.jpg")
        save(landscape(number + 10), tmp_path / "face" / f"{number}_mask.jpg")
    assert open_dataset(tmp_path).skipped == ()


@pytest.mark.parametrize("name", ["no_label", "_unlabeled", "Unlabelled"])
def test_images_without_a_label_are_no_class(tmp_path, name):
    dataset = open_dataset(write_classes(tmp_path, jay=5, tit=5, **{name: 7}))
    assert (dataset.classes, dataset.skipped) == (("jay", "tit"), (f"{name}: Its 7 images have no label.",))


def test_bottles_may_have_a_label_or_no_label(tmp_path):
    assert open_dataset(write_classes(tmp_path, label=5, no_label=5)).classes == ("label", "no_label")


def test_a_clone_without_git_lfs_is_told_so(tmp_path):
    for path in write_classes(tmp_path, jay=5, tit=5).rglob("*.jpg"):
        path.write_bytes(LFS_POINTER)
    with pytest.raises(DataError, match="Git LFS"):
        open_dataset(tmp_path)


def test_a_teachable_machine_project_has_its_classes_in_the_files_names(root):
    with zipfile.ZipFile(root / "garden.tm", "w") as archive:
        archive.writestr("manifest.json", '{"type": "image"}')
        for number, (name, kind) in enumerate(BIRDS.items()):
            archive.write(root / "shots" / name, f"blue {kind}-!-{number}.jpg")
    found = labelled(open_dataset(root / "garden.tm"))
    assert len(found) == 12 and all(name.startswith(f"{kind}-!-") for name, kind in found.items())


@pytest.mark.parametrize("names", [("dev board", "eye test", "swab test"), ("steam train", "test tube")])
@pytest.mark.parametrize("inside", ["", "/images"])
@pytest.mark.parametrize("with_table", [False, True])
def test_classes_may_all_have_a_split_s_word_in_their_names(tmp_path, names, inside, with_table):
    write_classes(tmp_path, **{name + inside: 7 for name in names})
    if with_table:
        write_table(tmp_path / "all.csv", [(f"{name}{inside}/{n}.jpg", name) for name in names for n in range(7)])
    dataset = open_dataset(tmp_path)
    assert dataset.classes == names and len(dataset.train) == 5 * len(names)


@pytest.mark.parametrize(
    "address",
    [
        lambda name: f"/data/local-files/?d=shots/{ENCODED[name]}",
        lambda name: f"/data/local-files/?d=home%5Cshots%5C{ENCODED[name]}",
        lambda name: f"https://store.example/bucket/{ENCODED[name]}?expires=1&key=a/b",
        lambda name: f"/data/upload/12/0f3a9c1e-{name}",
        lambda name: "/data/upload/12/0f3a9c1e-" + name.replace(" ", "_").replace("+", "").replace("#", ""),
    ],
)
def test_label_studio_s_addresses_lead_to_the_photos(root, address):
    rows = [(1, kind, n, address(name)) for n, (name, kind) in enumerate(BIRDS.items())]
    write_table(root / "project-12.csv", rows, ("annotator", "choice", "id", "image"))
    assert labelled(open_dataset(root)) == EXPECTED


@pytest.mark.parametrize(
    "cell", [json.dumps, str, "|".join, lambda own: json.dumps({"choices": own}), lambda own: f"[{', '.join(own)}]"]
)
def test_a_list_gives_its_one_label_and_a_photo_with_none_or_several_is_skipped(root, cell):
    write_photo(root / "shots/both.jpg"), write_photo(root / "shots/neither.jpg")
    lists = {name: [kind] for name, kind in BIRDS.items()} | {"both.jpg": ["tit", "jay"], "neither.jpg": []}
    write_table(root / "export.csv", [(name, cell(own)) for name, own in lists.items()])
    dataset = open_dataset(root)
    assert labelled(dataset) == EXPECTED
    assert dataset.skipped == (
        "shots/both.jpg: The image has several labels: jay, tit.",
        "shots/neither.jpg: The file has no label.",
    )


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "#N/A", "#REF!"])
@pytest.mark.parametrize("style", ["{}", "{:.1f}", "{:.18e}"])
def test_numbers_are_classes_however_they_are_written_and_a_gap_is_none(root, gap, style):
    gaps = [(write_photo(root / "shots" / f"{n}.jpg").name, gap) for n in range(5)]
    write_table(root / "r.csv", [(name, style.format(12 * (kind == "jay"))) for name, kind in BIRDS.items()] + gaps)
    listing = list_images(root)
    assert (listing.classes, len(listing.entries), len(listing.skipped)) == (("0", "12"), 12, 5)


INDICES = {name[:-4]: ["tit", "jay"].index(kind) for name, kind in BIRDS.items()}


@pytest.mark.parametrize(
    "document",
    [
        {"classes": ["tit", "jay"], "labels": INDICES},
        {"classes": ["tit", "jay"], "labels": {stem: {"label": n, "confidence": 1} for stem, n in INDICES.items()}},
        {"classes": ["tit", "jay"], "labels": {stem: str(n) for stem, n in INDICES.items()}},
        {"classes": None, "labels": BIRDS},
        BIRDS,
        [{"image": name, "choice": kind} for name, kind in BIRDS.items()],
    ],
)
def test_labels_may_be_in_json(root, document):
    (root / "labels.json").write_text(json.dumps(document), encoding="utf-8-sig")
    assert labelled(open_dataset(root)) == EXPECTED
    assert labelled(open_dataset((root / "labels.json").rename(root / "export.json"))) == EXPECTED


def test_an_index_beyond_the_classes_is_named(root):
    (root / "labels.json").write_text(json.dumps({"classes": ["tit"], "labels": INDICES}))
    with pytest.raises(DataError, match=r"labels\.json: The label of 'c\+ 0' is 1, which is none of the 1 classes"):
        open_dataset(root)


values = st.sampled_from(["tit", "a 0.jpg", "a 1", "[", "{'label':", 0, None, 1.5])
keys = st.sampled_from(["classes", "labels", "label", "image", "a 0", "a 1"])


@settings(max_examples=60)
@given(st.recursive(values, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3)))
def test_any_json_gives_a_listing_or_a_message(tmp_path_factory, document):
    root = tmp_path_factory.getbasetemp() / "any json"
    write_photo(root / "a 0.jpg"), write_photo(root / "a 1.jpg")
    (root / "labels.json").write_text(json.dumps(document))
    try:
        assert len(list_images(root).entries) <= 2
    except DataError as error:
        assert "labels.json" in str(error)


def test_a_table_that_is_named_is_read_alone(root):
    others = [(write_photo(root / "shots" / f"{n}.jpg").name, "owl") for n in range(5)]
    write_table(root / "more.csv", others)
    assert labelled(open_dataset(write_table(root / "mine.csv", BIRDS.items()))) == EXPECTED
    assert open_dataset(root).classes == ("jay", "owl", "tit")


def test_tables_that_contradict_each_other_raise_a_question(root):
    write_table(root / "truth.csv", BIRDS.items())
    write_table(root / "guesses.csv", (BIRDS | {"a 0.jpg": "jay"}).items())
    with pytest.raises(AmbiguousData) as asked:
        open_dataset(root)
    assert list(asked.value.choices) == ["guesses.csv", "truth.csv"]
    assert labelled(open_dataset(root, classes_from="truth.csv")) == EXPECTED


def test_a_folder_for_each_case_takes_its_class_from_the_table_without_comparing_namesakes(tmp_path, monkeypatch):
    cases = {f"patient {n}/scans/left.jpg": ("ill", "well")[n % 2] for n in range(40)}
    for name in cases:
        write_photo(tmp_path / name)
    write_table(tmp_path / "cases.csv", cases.items())
    looks = []
    monkeypatch.setattr(image_index, "split_named", looks.append)
    assert {entry.name: entry.class_name for entry in list_images(tmp_path).entries} == cases
    assert len(looks) < 10 * len(cases)


def task(name, *annotations, **more):
    results = [[{"from_name": "kind", "value": {"choices": [each]}} for each in own] for own in annotations]
    answers = [{"completed_by": 1, "result": result} for result in results]
    return {"annotations": answers, "data": {"image": f"/data/upload/1/0f3a9c1e-{ENCODED[name]}"}, **more}


@pytest.mark.parametrize("given", ["", "project-1-at-2025.json"])
def test_label_studio_s_default_export_gives_people_s_answers_and_not_its_bookkeeping(root, given):
    guess = [{"result": [{"value": {"choices": ["owl"]}}]}]
    tasks = [task(name, [kind], updated_by=n // 6, predictions=guess) for n, (name, kind) in enumerate(BIRDS.items())]
    tasks[0]["annotations"].append(task("a 0.jpg", ["owl"])["annotations"][0] | {"was_cancelled": True})
    tasks[1], tasks[2] = task("ü 0.jpg", ["tit"], ["jay"]), task("c+ 0.jpg")
    (root / "project-1-at-2025.json").write_text(json.dumps(tasks))
    dataset = open_dataset(root / given)
    assert labelled(dataset) == {
        name: kind for name, kind in EXPECTED.items() if name[6:] not in ("ü 0.jpg", "c+ 0.jpg")
    }
    assert len(dataset.skipped) == 2


def test_who_labelled_a_photo_is_never_its_label(root):
    write_table(root / "export.csv", [(name, n % 2) for n, name in enumerate(BIRDS)], ("image", "annotator"))
    with pytest.raises(DataError, match="no column of labels"):
        open_dataset(root)


@pytest.mark.parametrize("folders", [("Train/0", "Train/1"), ("Train/00000", "Train/00001"), ("0", "1")])
@pytest.mark.parametrize("with_training_table", [False, True])
def test_a_flat_test_folder_takes_its_labels_from_a_table(tmp_path, folders, with_training_table):
    write_classes(tmp_path, Test=7, **dict.fromkeys(folders, 6))
    write_table(tmp_path / "Test.csv", [(n % 2, f"Test/{n}.jpg") for n in range(6)], ("ClassId", "Path"))
    if with_training_table:
        rows = [(label, f"{folder}/{n}.jpg") for label, folder in enumerate(folders) for n in range(6)]
        write_table(tmp_path / "Train.csv", rows, ("ClassId", "Path"))
    dataset = open_dataset(tmp_path)
    assert [(sample.name, sample.label) for sample in dataset.test] == [(f"Test/{n}.jpg", n % 2) for n in range(6)]
    assert len(dataset.train + dataset.val) == 12 and dataset.skipped == ("Test/6.jpg: The file has no label.",)


def plain_table(root, labels):
    rows = map(",".join, zip(BIRDS, labels, strict=False))
    (root / "labels.csv").write_text("\n".join(["image,label", *rows]), encoding="utf-8")


@pytest.mark.parametrize("gap", ["-1", "-1.0", "-1.000e+00", "\u22121", "?", "-999"])
@pytest.mark.parametrize("names", [("0", "1"), ("jay", "tit")])
def test_a_mark_for_no_label_yet_is_no_class(root, gap, names):
    plain_table(root, [*names * 5, gap, gap])
    dataset = open_dataset(root)
    assert dataset.classes == names and [line.split(":")[0] for line in dataset.skipped] == sorted([*EXPECTED][10:])


@pytest.mark.parametrize("names", [("-1", "1"), ("-1", "-2", "0")])
def test_negative_numbers_may_be_classes(root, names):
    plain_table(root, names * 6)
    assert list_images(root).classes == names


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False), ("1.0", "")])
@pytest.mark.parametrize("names", [("Blue Tit", "Jay"), ("A", "a")])
def test_one_hot_columns_give_the_classes_as_they_are_spelt(root, names, yes, no):
    rows = [f"{name}, {yes if kind == 'tit' else no}, {no if kind == 'tit' else yes}" for name, kind in BIRDS.items()]
    (root / "_classes.csv").write_text("\n".join([f"filename, {', '.join(names)}", *rows]), encoding="utf-8")
    assert labelled(open_dataset(root)) == {name: names[kind == "jay"] for name, kind in EXPECTED.items()}
