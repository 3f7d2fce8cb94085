import csv
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from partwise import PartwiseError
from partwise.cli import main
from partwise.explain import many
from support import tiny
from support.explanations import SAMPLES


@pytest.fixture
def album(tmp_path):
    """Two photos, one in a subfolder; a broken one; and what a real folder has beside them."""
    folder = tmp_path / "my [2024] photos"
    (folder / "later").mkdir(parents=True)
    tiny.toy("red toy", 50).save(folder / "=a é.PNG")
    tiny.toy("gold doll", 50).save(folder / "later" / "c.jpg", quality=95)
    for name in ("b.jpg", ".DS_Store", "Thumbs.db", "notes.txt", "earlier.csv"):
        (folder / name).write_bytes(b"")
    return folder


def test_a_folder_gives_a_row_for_each_photo_and_each_failure(toy_model, album):
    explained = toy_model.explain_many(album)
    frame, alone = explained.to_frame(), toy_model.explain(album / "later" / "c.jpg")
    assert [each.label for each in explained] == ["Red toy", "Gold doll"]
    assert list(frame.image) == [str(album / name) for name in ("=a é.PNG", "b.jpg", "later/c.jpg")]
    assert list(frame.label.isna()) == list(frame.error.notna()) == [False, True, False]
    assert explained.failures == [(frame.image[1], frame.error[1])] and "empty" in frame.error[1]
    assert frame.probability[2] == pytest.approx(alone.probability)
    assert [frame[f"{c.name} share"][2] for c in alone.concepts] == pytest.approx([c.share for c in alone.concepts])


def test_patterns_home_open_files_and_batches_are_taken(toy_model, album, monkeypatch):
    def labels(photos):
        return [each.label for each in toy_model.explain_many(photos)]

    def opened():
        for path in (album / "=a é.PNG", album / "later" / "c.jpg"):
            with path.open("rb") as file:
                yield file

    monkeypatch.setenv("HOME", str(album))
    batch = np.stack([tiny.toy(name, 50) for name in ("red toy", "gold doll")])
    for photos in ("~", opened(), batch, torch.from_numpy(batch).permute(0, 3, 1, 2) / 255):
        assert labels(photos) == ["Red toy", "Gold doll"]
    assert labels(batch[1]) == labels(str(shutil.copytree(album, album.with_name("plain")) / "**/c.*")) == ["Gold doll"]
    assert list(toy_model.explain_many([]).to_frame().columns)[:2] == ["image", "label"]


def test_a_mistyped_or_empty_folder_is_an_error(toy_model, tmp_path):
    for photos, cause in {
        tmp_path / "no": "does not exist",
        tmp_path: "no photos",
        tmp_path / "*.x": "matches",
    }.items():
        with pytest.raises(PartwiseError, match=cause):
            toy_model.explain_many(photos)


def test_explanations_past_those_kept_whole_have_the_same_numbers_and_mask(toy_model, monkeypatch):
    monkeypatch.setattr(many, "KEPT_WHOLE", 1)
    whole, packed = toy_model.explain_many([tiny.toy("red toy", 50)] * 2, hide=toy_model.card.concepts[0])[:]
    assert packed.to_json() == whole.to_json() and whole.concepts[0].hidden
    assert np.array_equal(packed.evidence.mask(), whole.evidence.mask())
    assert 0 < np.abs(np.asarray(packed.photo, float) - np.asarray(whole.photo)).mean() < 5


def test_the_command_writes_the_same_table_and_shows_its_progress(toy_model, album, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(album)
    status = main(["explain", ".", "--model", str(toy_model.folder), "--csv", str(tmp_path / "new" / "out.csv")])
    output, errors = capsys.readouterr()
    assert (status, output) == (1, "") and "3/3" in errors and "b.jpg: " in errors
    written, frame = pd.read_csv(tmp_path / "new" / "out.csv"), toy_model.explain_many(".").to_frame()
    assert list(written.columns) == list(frame.columns) and written.image[0] == "'=a é.PNG"
    pd.testing.assert_frame_equal(written.select_dtypes(float).filter(like=" "), frame.filter(like=" "))


def test_a_box_picks_one_of_two_faces_and_all_faces_get_a_row_each(tmp_path):
    def rows(*options):
        photo, table = SAMPLES / "faces" / "two-portraits.jpg", tmp_path / "out.csv"
        assert main(["explain", str(photo), "--model", "faces", "--csv", str(table), *options]) == 0
        return list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()))

    both, halves = rows("--all-faces"), rows("--box", "0,0,0.5,1") + rows("--box", "0.5, 0, 1, 1")
    assert [row["face"] for row in both] == ["1", "2"]
    assert sorted(row["probability"] for row in both) == sorted(row["probability"] for row in halves)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--box", "1,2", "four numbers"),
        ("--box", "10,10,200,200", "shares of the photo"),
        ("--csv", ".", "is a folder"),
        ("--csv", "b.jpg", "would be overwritten"),
        ("--csv", "notes.txt/out.csv", "cannot be written"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(toy_folder, album, capsys, monkeypatch, option, value, cause):
    monkeypatch.chdir(album)
    status = main(["explain", ".", "--model", str(toy_folder), option, value])
    output, errors = capsys.readouterr()
    assert (status, output, errors.count("\n")) == (1, "", 1) and cause in errors
